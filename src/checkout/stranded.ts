import { posix } from 'node:path';
import type { Root } from '../core/workspace';
import { isInOpenFolder, literalPath } from './literal-path';
import { isGeneratedFolder } from './snapshots/ignored-files';
import { entriesOf } from '../core/fs';

/**
 * What stays behind when Undo moves a folder's files back: its dependency folders, build folders and `.git`, none of
 * which are watched.
 */
export function strandedFolders(roots: readonly Root[], moves: readonly { path: string; from?: string }[]): string[] {
  const folders = new Map<string, string>();
  for (const move of moves) {
    let { path, from } = move;
    while (from !== undefined && posix.basename(from) === posix.basename(path)) {
      [from, path] = [posix.dirname(from), posix.dirname(path)];
      if ([from, path].some((folder) => folder === '.' || !isInOpenFolder(roots, folder))) break;
      folders.set(path, from);
    }
  }
  const watched = new Set(
    moves.flatMap(({ path }) => path.split('/').map((_, depth, names) => names.slice(0, depth).join('/'))),
  );
  return [...folders].flatMap(([folder, source]) => {
    if (literalPath(roots, source).stats) return [];
    return entriesOf(literalPath(roots, folder).absolute)
      .filter((entry) => entry.name === '.git' || (entry.isDirectory() && isGeneratedFolder(entry.name)))
      .map(({ name }) => `${folder}/${name}`)
      .filter((path) => !watched.has(path));
  });
}
