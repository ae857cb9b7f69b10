// Which submodules differ from a commit of the repository around them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Root } from '../core/workspace';
import { plainGit, SUBMODULE_MODE } from './git';

/**
 * As paths from the root. git would run a submodule's own filters to see whether its files have changed, so
 * `hasEdits` is asked instead.
 */
export async function changedSubmodules(
  root: Root,
  commit: string,
  hasEdits: (submodule: Root, commit: string) => Promise<boolean>,
): Promise<string[]> {
  const git = plainGit(root);
  // Listing the index takes time in a large repository, and most have no submodule.
  if (!(await git?.(['cat-file', '-e', ':.gitmodules']))) return [];
  const index = (await git?.(['ls-files', '-z', '--stage']))?.toString() ?? '';
  const changed = new Set<string>();
  for (const [, staged, path = ''] of index.matchAll(
    new RegExp(`(?<=^|\0)${SUBMODULE_MODE} (\\w+) \\d\t([^\0]*)`, 'g'),
  )) {
    const submodule: Root = { name: root.name, path: join(root.path, path) };
    const isCheckedOut = existsSync(join(submodule.path, '.git'));
    const before = await idOf(root, `${commit}:./${path}`);
    const now = isCheckedOut ? await idOf(submodule, 'HEAD') : staged;
    const differs =
      now !== before ||
      (isCheckedOut &&
        now !== undefined &&
        ((await hasEdits(submodule, now)) || (await changedSubmodules(submodule, now, hasEdits)).length > 0));
    if (differs) changed.add(path);
  }
  return [...changed];
}

async function idOf(root: Root, name: string): Promise<string | undefined> {
  return (await plainGit(root)?.(['rev-parse', '--verify', '--quiet', name]))?.toString().trim();
}
