// Finds where the user has moved files and folders since a copy of the workspace was made.
import { posix } from 'node:path';
import { groupBy } from '../core/group-by';
import { sha256 } from '../core/hash';
import { pace } from '../core/pace';
import type { FileChange, Workspace } from '../core/workspace';
import { literalPath } from './literal-path';
import { currentHash } from './revert';

const EMPTY = sha256('');

/** Outermost first, each with its closing slash. */
const foldersOf = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));

/** The new path in `target` of each file of `made` that was moved there, alone or with a folder. Doubt gives none. */
export async function renamedSince(
  copy: Workspace,
  target: Workspace,
  made: readonly FileChange[],
): Promise<Map<string, string>> {
  const isGone = (path: string): boolean => !literalPath(target.roots, path.replace(/\/$/, '')).stats;
  const missing = made.filter(({ path, before }) => isGone(path) && (before !== null || foldersOf(path).some(isGone)));
  const renamed = new Map<string, string>();
  if (missing.length === 0) return renamed;

  const startHashes = new Map(made.map(({ path, before }) => [path, before]));
  const copied = new Set(
    [...(await copy.list()), ...startHashes.keys()].filter((path) => startHashes.get(path) !== null),
  );
  const arrived = (await target.list()).filter((path) => !copied.has(path) && !startHashes.has(path));
  const holdsSame = (from: string, to: string): boolean =>
    currentHash(target, to) === (startHashes.get(from) ?? currentHash(copy, from));
  const folders = new Map<string, string | undefined>();
  const withFolder = (path: string): string | undefined => {
    for (const folder of foldersOf(path).filter(isGone)) {
      if (!folders.has(folder)) folders.set(folder, newFolder(folder, [...copied], arrived, holdsSame));
      const now = folders.get(folder);
      if (now !== undefined) return now + path.slice(folder.length);
    }
    return undefined;
  };
  let byContent: Map<string, string[]> | undefined;
  const alone = ({ before, after }: FileChange): string | undefined => {
    // To rename a file says that it is wanted, so its deletion does not follow it.
    if (before === null || before === EMPTY || after === null) return undefined;
    byContent ??= groupBy(arrived, (path) => currentHash(target, path) ?? '');
    const same = byContent.get(before);
    return same?.length === 1 ? same[0] : undefined;
  };

  for (const change of missing) {
    await pace();
    const to = withFolder(change.path) ?? alone(change);
    if (to !== undefined && !startHashes.has(to)) renamed.set(change.path, to);
  }
  const claims = groupBy([...renamed.values()], (to) => to);
  return new Map([...renamed].filter(([, to]) => claims.get(to)?.length === 1));
}

/** The one folder that now has most of this folder's files under their old names, at least one of them unchanged. */
function newFolder(
  folder: string,
  copied: readonly string[],
  arrived: readonly string[],
  holdsSame: (from: string, to: string) => boolean,
): string | undefined {
  const names = copied.flatMap((path) => (path.startsWith(folder) ? path.slice(folder.length) : []));
  const namesakes = groupBy(arrived, (path) => posix.basename(path));
  const matches = names.flatMap((name) =>
    (namesakes.get(posix.basename(name)) ?? [])
      .filter((path) => `/${path}`.endsWith(`/${name}`))
      .map((path) => ({ name, place: path.slice(0, -name.length) })),
  );
  const likely = [...groupBy(matches, ({ place }) => place)].filter(
    ([place, found]) =>
      found.length * 2 > names.length && found.some(({ name }) => holdsSame(folder + name, place + name)),
  );
  return likely.length === 1 ? likely[0]?.[0] : undefined;
}
