import { rmdirSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { BatonError } from '../core/baton-error';
import type { Root } from '../core/workspace';
import { statOf } from './locate';
import { pathBelow, prefixOf } from './roots';
import { entriesOf } from '../core/fs';

/** A path from the journal. Unlike with `locate`, no symlink is followed, as Undo must restore the link itself. */
export interface LiteralPath {
  root: Root;
  relative: string;
  absolute: string;
  /** Undefined if nothing is there. */
  stats: Stats | undefined;
  /** The workspace path of a file or symlink that stands where one of its folders should be. */
  blocker: string | undefined;
}

export function literalPath(roots: readonly Root[], path: string): LiteralPath {
  const root = roots.find((candidate) => path.startsWith(prefixOf(roots, candidate)));
  const prefix = root ? prefixOf(roots, root) : '';
  const relative = path.slice(prefix.length);
  const absolute = join(root?.path ?? '', relative);
  if (!root || pathBelow(root.path, absolute) !== relative) {
    throw new BatonError('refused', `${path} is not in the folders that are open now. Open its folder again.`);
  }
  const names = relative.split('/');
  for (let depth = 1; depth < names.length; depth++) {
    const folder = names.slice(0, depth).join('/');
    const stats = statOf(join(root.path, folder));
    if (!stats?.isDirectory()) return { root, relative, absolute, stats: undefined, blocker: stats && prefix + folder };
  }
  return { root, relative, absolute, stats: statOf(absolute), blocker: undefined };
}

/** False for a file of a workspace folder that has been closed. */
export const isInOpenFolder = (roots: readonly Root[], path: string): boolean =>
  !path.startsWith('../') && roots.some((root) => path.startsWith(prefixOf(roots, root)));

/** The files and links below a folder, as relative paths. Folders with a name in `skip` are not entered. */
export function filesBelow(absolute: string, skip?: ReadonlySet<string>): string[] {
  return entriesOf(absolute).flatMap((entry) => {
    if (!entry.isDirectory()) return entry.name;
    return skip?.has(entry.name)
      ? []
      : filesBelow(join(absolute, entry.name), skip).map((path) => `${entry.name}/${path}`);
  });
}

/** File times can lag behind `Date.now()` by this much. */
const STAMP_LAG_MS = 20;

/** Whether the file was there, under any name, before that time. */
export function isOlderThan({ birthtimeMs, mtimeMs }: Stats, time: number): boolean {
  return (birthtimeMs || mtimeMs) < time - STAMP_LAG_MS;
}

/** Fails if a file is left anywhere below. */
export function removeEmptyTree(absolute: string): void {
  for (const entry of entriesOf(absolute)) if (entry.isDirectory()) removeEmptyTree(join(absolute, entry.name));
  rmdirSync(absolute);
}

/** As git does when it removes a folder's last file. */
export function removeEmptyParents({ root, relative }: LiteralPath): void {
  try {
    for (let folder = posix.dirname(relative); folder !== '.'; folder = posix.dirname(folder)) {
      rmdirSync(join(root.path, folder));
    }
  } catch {
    // This one is not empty.
  }
}
