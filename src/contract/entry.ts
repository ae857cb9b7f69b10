import { BatonError } from '../core/baton-error';
import type { PlanFile } from '../core/plan';
import type { Workspace } from '../core/workspace';
import { isGlob } from '../checkout/globs';

/** The entry under its real path. Throws if it cannot be carried out as it says. */
export async function checkedEntry(entry: PlanFile, workspace: Workspace): Promise<PlanFile> {
  const file = workspace.locate(entry.path);
  const range = /^\D*(\d+)(?:\D+(\d+))?\D*$/.exec(entry.lines ?? '');
  const [first, last] = [Math.max(Number(range?.[1]), 1), Number(range?.[2])];
  const lines = range ? (last > first ? `${first}-${last}` : `${first}`) : undefined;
  if (file.kind === 'folder')
    return { ...entry, path: /^\.?$/.test(file.path) ? '**' : `${file.path}/**`, lines: undefined };
  if (file.kind === 'file') {
    if (entry.action !== 'create') return { ...entry, path: file.path, lines };
    throw new BatonError('tool', `${file.path} exists already: use the action "edit".`);
  }
  if (entry.action === 'create') return { ...entry, path: file.path, lines: undefined };
  if (isGlob(entry.path) && (await workspace.list({ glob: entry.path })).length > 0)
    return { ...entry, lines: undefined };
  throw new BatonError(
    'tool',
    `${entry.path} does not exist. Find the right path with list_files, or use the action "create".`,
  );
}
