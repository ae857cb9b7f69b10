import * as fs from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { systemCode } from '../core/baton-error';
import { pace } from '../core/pace';
import { CopyThreads } from './copy-threads';
import { entriesOf } from '../core/fs';
import { resolveLinks } from './home';
import { pathBelow } from './roots';

const MAX_SCRIPT_BYTES = 2 ** 20;
const GONE_OR_UNREADABLE = new Set(['ENOENT', 'EACCES']);

export type Found = (path: string, stats: fs.Stats) => void;

/** Copies and links files from the `sources` to the same places below `home`. A `path` is always that of an original. */
export class Mirror {
  /** The folder above all sources, so that they keep their names and their places relative to each other. */
  private readonly top: string;
  private readonly shared = new Set<string>();

  constructor(
    readonly sources: readonly string[],
    readonly home: string,
    readonly signal: AbortSignal,
  ) {
    let top = dirname(sources[0] ?? home);
    while (top !== dirname(top) && !sources.every((source) => pathBelow(top, source))) top = dirname(top);
    this.top = top;
  }

  to(path: string): string {
    // Much quicker than the general case, and this runs for every file.
    if (path.startsWith(this.top + sep)) return this.home + path.slice(this.top.length);
    // On Windows, a source on another drive has no relative path.
    return join(this.home, pathBelow(this.top, path) ?? path.replace(':', ''));
  }

  from(copy: string): string {
    return join(this.top, relative(this.home, copy));
  }

  /** As `to`, but it follows links, and gives undefined for a path outside the sources. */
  counterpart(path: string): string | undefined {
    const inside = [path, join(resolveLinks(dirname(path)), basename(path)), resolveLinks(path)].find((spelling) =>
      this.sources.some((source) => pathBelow(source, spelling) !== undefined),
    );
    return inside === undefined ? undefined : this.to(inside);
  }

  folder(path: string): void {
    fs.mkdirSync(this.to(path), { recursive: true });
  }

  /** Copies each path that `list` finds, while it is still looking. A folder must come before what it holds. */
  async copyAll(list: (found: Found) => Promise<void>): Promise<void> {
    const threads = new CopyThreads(this.signal);
    const others: string[] = [];
    try {
      await list((path, stats) => {
        if (stats.isDirectory()) this.folder(path);
        else if (stats.isFile()) threads.add([path, this.to(path), stats.mtimeMs]);
        else others.push(path);
      });
      for (const path of [...others, ...(await threads.finish()).map(([from]) => from)]) await this.copy(path);
    } finally {
      await threads.stop();
    }
  }

  /** A file, a symlink or a whole folder. Times are kept, so that what is built stays as fresh or stale as it was. */
  async copy(path: string, copy = this.to(path)): Promise<void> {
    this.signal.throwIfAborted();
    try {
      const stats = fs.lstatSync(path);
      if (stats.isSymbolicLink()) this.link(path, fs.readlinkSync(path), copy);
      else if (stats.isDirectory()) {
        fs.mkdirSync(copy, { recursive: true });
        for (const { name } of entriesOf(path))
          if (name !== '.git') await this.copy(join(path, name), join(copy, name));
      } else if (stats.isFile()) {
        await fs.promises.copyFile(path, copy, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
        fs.utimesSync(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
      }
    } catch (error) {
      if (!GONE_OR_UNREADABLE.has(systemCode(error) ?? '')) throw error;
    }
  }

  /** Copies a launcher or the record of an editable install, and makes the paths in it lead into the copy. */
  async copyRedirected(path: string): Promise<void> {
    await this.copy(path);
    const copy = this.to(path);
    const stats = fs.lstatSync(copy, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES) return;
    const text = fs.readFileSync(copy, 'utf8');
    if (text.includes('\0') || text.includes('\uFFFD')) return;
    const sources = this.sources.map((source) => source.replace(/[^\w/]/g, '\\$&')).join('|');
    const redirected = text
      // A `#!` line cannot hold a space, and on macOS Baton's home has one.
      .replace(/^#!(\/\S+\/python[\d.]*)\n/, `#!/bin/sh\n'''exec' "$1" "$$0" "$$@"\n' '''\n`)
      .replace(new RegExp(`(?<![\\w.-])(?:${sources})(?![\\w.-])`, 'g'), (source) => this.to(source));
    fs.rmSync(copy);
    fs.writeFileSync(copy, redirected, { mode: stats.mode });
  }

  /** A link into the sources leads into the copy, and any other leads where it did. */
  link(path: string, text: string, copy = this.to(path)): void {
    const target = resolve(dirname(path), text);
    const inside = this.counterpart(target);
    const same = inside === resolve(dirname(copy), text);
    symlink(same ? text : (inside ?? target), copy, target);
  }

  /** Shares an installed dependency with the user, by a link in place of a copy. */
  async share(path: string, copy = this.to(path)): Promise<void> {
    await pace(this.signal);
    symlink(path, copy, path);
    this.shared.add(copy);
  }

  /** Replaces a link that `share` made by a copy, which can be written to. False if `copy` is no such link. */
  unshare(copy: string): boolean {
    if (!this.shared.delete(copy)) return false;
    const original = fs.readlinkSync(copy);
    fs.unlinkSync(copy);
    fs.cpSync(original, copy, { recursive: true, preserveTimestamps: true });
    return true;
  }
}

/** Without special rights, Windows links folders only by junctions, and files not at all. */
function symlink(text: string, copy: string, original: string): void {
  if (process.platform === 'win32' && fs.statSync(original, { throwIfNoEntry: false })?.isFile())
    fs.copyFileSync(original, copy);
  else fs.symlinkSync(text, copy, 'junction');
}
