import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import type { Access } from '../../core/sandbox';

/** What this machine's sandbox was seen to do. */
export interface SandboxSystem {
  name: 'bubblewrap' | 'sandbox-exec';
  /** Whether a look can write, with its writes thrown away. If not, the workspace is read-only to it. */
  overlays: boolean;
  /** Root needs no user namespace, and in one could not write other users' files. */
  privileged: boolean;
}

/** What one command may reach, besides the system's programs and the user's toolchains. Paths are absolute. */
export interface Policy extends Access {
  system: SandboxSystem;
  /** A folder of Baton's own, for the sandbox's files. */
  store: string;
  /** Commands with the same name here share their loopback and `/tmp`. */
  group: string;
  /** The workspace's folders, or those of a copy. */
  folders: readonly string[];
  readable?: readonly string[];
  /** Also to a look. */
  writable?: readonly string[];
  /** Never written. One that does not exist cannot be made either. */
  locked?: readonly string[];
  /** Files that are renamed, and so have no effect, if the command makes them. */
  forbidden?: readonly string[];
  /** Private files and folders, which cannot be read. */
  hidden?: readonly string[];
  /** Private settings such as `.env`. They read as empty, so that a program's wish for them can be noticed. */
  blanked?: readonly string[];
  /** Hidden as well, but never named to the model or the user: Baton's home, and git's files with private content. */
  concealed?: readonly string[];
  /** Settings files that are shown without their passwords and tokens. */
  redacted?: readonly string[];
  /** The command sees `source` at `path`, and cannot write it. macOS cannot do this. */
  replaced?: readonly { path: string; source: string }[];
  /** Whether the command may use the passwords and tokens in package managers' settings. */
  logins?: boolean;
  docker?: boolean;
}

/** What a command finds at a real path and below it, unless a rule for a deeper path says otherwise. */
export type Rule = { path: string } & (
  | { access: 'read' | 'write' | 'hidden' }
  /** Writes succeed and are thrown away. */
  | { access: 'overlay' }
  /** A new, empty folder in its place. */
  | { access: 'empty'; writable: boolean }
  | { access: 'replaced'; source: string; writable: boolean }
);

/** With links resolved, also where its last parts do not exist. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

export const userHome = (): string => realPath(homedir());

/** The folders above a path, the nearest first. */
export function parentsOf(path: string): string[] {
  return dirname(path) === path ? [] : [dirname(path), ...parentsOf(dirname(path))];
}

/** The file system as one command sees it. A later rule for a path takes the place of an earlier one. */
export class View {
  private readonly byPath = new Map<string, Rule>();
  /** The symbolic links through which the rules' paths were named, and where each leads. */
  readonly links = new Map<string, string>();

  /**
   * The writable folders above a path that is locked or hidden. They cannot be renamed, which would take that path out
   * of the next command's rules, or make room for another of its name.
   */
  get fixedFolders(): string[] {
    const guarded = this.rules.filter(({ access }) => access !== 'write');
    const above = new Set(guarded.flatMap(({ path }) => parentsOf(path)));
    return [...above].filter((path) => this.ruleFor(path)?.access === 'write').sort((a, b) => a.length - b.length);
  }

  add(rule: Rule): void {
    const path = realPath(rule.path);
    this.byPath.set(path, { ...rule, path });
    if (path === rule.path) return;
    for (const part of [rule.path, ...parentsOf(rule.path)]) {
      if (existsSync(part) && lstatSync(part).isSymbolicLink())
        this.links.set(join(realPath(dirname(part)), basename(part)), realPath(part));
    }
  }

  ruleFor(real: string): Rule | undefined {
    for (const path of [real, ...parentsOf(real)]) if (this.byPath.has(path)) return this.byPath.get(path);
    return undefined;
  }

  /** Whether the command sees the user's own file at this real path. */
  shows(real: string): boolean {
    return ['read', 'write', 'overlay'].includes(this.ruleFor(real)?.access ?? '');
  }

  /** Each folder before what is in it. */
  get rules(): Rule[] {
    return [...this.byPath.values()].sort((a, b) => a.path.length - b.path.length);
  }
}
