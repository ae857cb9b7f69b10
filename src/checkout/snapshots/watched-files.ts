import { join, sep } from 'node:path';
import * as z from 'zod';
import { pace } from '../../core/pace';
import type { Root } from '../../core/workspace';
import { DEPENDENCY_FOLDERS } from '../folders';
import { entriesOf } from '../../core/fs';
import { trackedButIgnored } from '../git';
import { globMatcher, tidyGlob } from '../globs';
import { resolveLinks } from '../home';
import { type FolderRules, IgnoreRules, type OuterRules, readFolderRules, readOuterRules } from '../ignore-rules';
import { statOf } from '../locate';
import { foreignFolders, prefixOf } from '../roots';
import { isUnchanged, type Stamp, stampOf } from './entry-table';
import { crowdedFolders, isGeneratedFile, isGeneratedFolder, MAX_MIXED_ENTRIES } from './ignored-files';

const Texts = z.array(z.string());

/** Each root's ignore files as they were at one moment. */
export const FrozenRules = z.array(
  z.object({
    root: z.string(),
    outer: z.object({
      inRepository: z.boolean(),
      global: z.string(),
      parents: z.array(z.object({ below: z.string(), texts: Texts })),
    }),
    folders: z.array(z.tuple([z.string(), z.object({ repository: z.boolean(), texts: Texts })])),
    tracked: Texts,
    /** Folders whose ignored files are too many to watch. Where this is absent, no ignored file is watched. */
    crowded: Texts.optional(),
  }),
);
export type FrozenRules = z.infer<typeof FrozenRules>;

/** `plain` files are not ignored. `covered` ones are ignored, but match a glob of the scope. `extra` ones are the rest. */
type Tracking = 'plain' | 'covered' | 'extra';
const TRACKINGS: readonly Tracking[] = ['plain', 'covered', 'extra'];
const noPaths = (): Folder['paths'] => ({ plain: [], covered: [], extra: [] });

interface Folder {
  /** From the root, ending in `/`; empty for the root. */
  relative: string;
  absolute: string;
  /** Undefined in an ignored folder. */
  rules: IgnoreRules | undefined;
  watchesIgnored: boolean;
  stamp: Stamp | undefined;
  paths: Record<Tracking, string[]>;
  folders: Map<string, Folder>;
}

export function readRules(roots: readonly Root[], store: string): Promise<FrozenRules> {
  return Promise.all(
    roots.map(async (root) => {
      const outer = readOuterRules(root.path);
      const { folders, ignored, large } = await findIgnoreFiles(root.path, outer, foreignFolders(roots, root, [store]));
      const crowded = [...large, ...(await crowdedFolders(root.path, ignored))];
      const nested = folders
        .filter(([folder, { repository }]) => repository && folder !== '')
        .map(([folder]) => folder);
      const tracked: string[] = [];
      for (const folder of outer.inRepository ? ['', ...nested] : nested) {
        for (const path of await trackedButIgnored({ ...root, path: join(root.path, folder) }))
          tracked.push(folder + path);
      }
      return { root: root.name, outer, folders, tracked, crowded };
    }),
  );
}

/** Also gives the folders that these files ignore, and those too large to have their ignored files watched. */
async function findIgnoreFiles(
  root: string,
  outer: OuterRules,
  skip: readonly string[],
): Promise<{ folders: [string, FolderRules][]; ignored: string[]; large: string[] }> {
  const folders: [string, FolderRules][] = [];
  const [ignored, large]: [string[], string[]] = [[], []];
  const pending = [{ folder: '', above: IgnoreRules.above(outer) }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { folder, above } = next;
    const entries = entriesOf(join(root, folder));
    if (entries.length > MAX_MIXED_ENTRIES) large.push(folder);
    const own = readFolderRules(join(root, folder), new Set(entries.map(({ name }) => name)));
    if (own) folders.push([folder, own]);
    const rules = above.inside(folder, own);
    for (const { name } of entries.filter((entry) => entry.isDirectory())) {
      if (name === '.git' || DEPENDENCY_FOLDERS.has(name) || skip.includes(folder + name)) continue;
      if (rules.ignores(`${folder}${name}/`)) ignored.push(`${folder}${name}/`);
      else pending.push({ folder: `${folder}${name}/`, above: rules });
    }
    await pace();
  }
  return { folders, ignored, large };
}

/** The files of one root that a scope covers. A folder is listed again only when it has changed. */
export class WatchedFiles {
  private readonly prefix: string;
  private readonly foreign: string[];
  private readonly frozen: Map<string, FolderRules>;
  private readonly tracked: Set<string>;
  private readonly crowded: Set<string> | undefined;
  private readonly matches: (path: string) => boolean;
  /** Dependency folders are entered only on the way to a file that is tracked or named. */
  private readonly named: Set<string>;
  private readonly top: Folder;

  constructor(roots: readonly Root[], root: Root, rules: FrozenRules, always: readonly string[], store: string) {
    const own = rules.find((candidate) => candidate.root === root.name) ?? (roots.length === 1 ? rules[0] : undefined);
    this.prefix = prefixOf(roots, root);
    this.foreign = foreignFolders(roots, root, [store]);
    this.frozen = new Map(own?.folders);
    this.tracked = new Set(own?.tracked);
    this.crowded = own?.crowded && new Set(own.crowded);
    this.matches = globMatcher([...always, './.baton'], { loose: true });
    this.named = new Set([...always.map(tidyGlob), ...this.tracked].flatMap(dependencyFoldersOn));
    const above = IgnoreRules.above(own?.outer ?? { inRepository: false, global: '', parents: [] });
    this.top = this.folder('', resolveLinks(root.path), above, true);
  }

  absoluteOf(path: string): string {
    return this.top.absolute + sep + path.slice(this.prefix.length);
  }

  /** Whether a glob of the scope matches the path. Its content is then stored however large the workspace is. */
  isAlwaysCovered(path: string): boolean {
    return this.matches(path) || (this.prefix !== '' && this.matches(path.slice(this.prefix.length)));
  }

  holds(path: string): boolean {
    return path.startsWith(this.prefix);
  }

  isInBatonFolder(path: string): boolean {
    return path.startsWith(`${this.prefix}.baton/`);
  }

  /** Also answers for a file that is gone. */
  isIgnored(path: string): boolean {
    const relative = path.slice(this.prefix.length);
    if (this.tracked.has(relative) || this.isInBatonFolder(path)) return false;
    let folder = this.top;
    for (const name of relative.split('/').slice(0, -1)) folder = folder.folders.get(name) ?? this.child(folder, name);
    return folder.rules?.ignores(relative) ?? true;
  }

  async each(visit: (path: string, tracking: Tracking) => void): Promise<void> {
    const pending = [this.top];
    for (let folder = pending.pop(); folder; folder = pending.pop()) {
      const now = Date.now();
      const stats = statOf(folder.absolute);
      if (!stats?.isDirectory()) continue;
      if (!folder.stamp || !isUnchanged(folder.stamp, stats)) {
        folder.stamp = stampOf(stats, now);
        this.list(folder);
      }
      for (const child of folder.folders.values()) pending.push(child);
      for (const tracking of TRACKINGS) for (const path of folder.paths[tracking]) visit(path, tracking);
      await pace();
    }
  }

  private folder(relative: string, absolute: string, above: IgnoreRules | undefined, wanted: boolean): Folder {
    const rules = above?.inside(relative, this.frozen.get(relative));
    const watchesIgnored = wanted && this.crowded?.has(relative) === false;
    return { relative, absolute, rules, watchesIgnored, stamp: undefined, paths: noPaths(), folders: new Map() };
  }

  private child(parent: Folder, name: string): Folder {
    const relative = `${parent.relative}${name}/`;
    const ignored = DEPENDENCY_FOLDERS.has(name) || parent.rules?.ignores(relative);
    const wanted = parent.rules
      ? !(ignored && isGeneratedFolder(name))
      : parent.watchesIgnored && !isGeneratedFolder(name);
    return this.folder(relative, join(parent.absolute, name), ignored ? undefined : parent.rules, wanted);
  }

  private list(folder: Folder): void {
    const known = folder.folders;
    folder.paths = noPaths();
    folder.folders = new Map();
    for (const entry of entriesOf(folder.absolute)) {
      const { name } = entry;
      if (name === '.git') continue;
      const relative = folder.relative + name;
      // Unlike `+`, this gives one flat string, which does not hold on to its parts.
      const path = [this.prefix, folder.relative, name].join('');
      if (!entry.isDirectory()) {
        if (folder.rules?.ignores(relative) === false || this.tracked.has(relative)) folder.paths.plain.push(path);
        else if (this.isAlwaysCovered(path)) folder.paths.covered.push(path);
        else if (folder.watchesIgnored && !isGeneratedFile(name)) folder.paths.extra.push(path);
        continue;
      }
      const dependency = DEPENDENCY_FOLDERS.has(name);
      const wanted = !dependency || [path, relative, `**/${name}`].some((spelling) => this.named.has(spelling));
      if (!wanted || this.foreign.includes(relative)) continue;
      folder.folders.set(name, known.get(name) ?? this.child(folder, name));
    }
  }
}

function dependencyFoldersOn(path: string): string[] {
  const names = path.split('/');
  return names.flatMap((name, index) => (DEPENDENCY_FOLDERS.has(name) ? [names.slice(0, index + 1).join('/')] : []));
}
