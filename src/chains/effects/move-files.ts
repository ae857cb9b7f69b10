import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { sha256, shortHash } from '../../core/hash';
import { landWrite } from './writes';
import { join, posix } from 'node:path';
import { isGlob } from '../../checkout/globs';
import { currentHash } from '../../checkout/revert';
import { type Move, movedFiles, resolveMove, splitGlob } from '../../contract/moves';
import { BatonError } from '../../core/baton-error';
import { pace } from '../../core/pace';
import type { PendingWrite } from '../../core/workspace';
import type { PrivacyFilter } from '../../privacy/filter';
import type { TaskContext } from '../context';
import { type Permit, refuse } from './permit';

const MOST_FILES = 5000;

/**
 * Moves a file, or the files of a folder or glob. All moves are checked before the first one is made. Each is two
 * ordinary writes, a copy and then a deletion, so a crash loses nothing and repeating the call finishes the job.
 */
export async function moveFiles(
  context: TaskContext,
  callId: string,
  asked: Move,
  { filter, permit }: { filter: PrivacyFilter; permit: Permit },
): Promise<string> {
  const { checkout, state, boundary } = context.run;
  const move = resolveMove(asked, checkout);
  const many = isGlob(move.path);
  const files = await movedFiles(move, checkout);
  const idOf = ({ path }: Move, half: 'copy' | 'delete'): string => `${callId}:${half}:${shortHash(path)}`;
  const resumed = [...state.effects.keys()].some((id) => id.startsWith(`${callId}:delete:`));
  if (files.length === 0 && !resumed)
    throw new BatonError('tool', `${asked.path} holds no file to move. Find the right path with list_files.`);
  if (files.length > MOST_FILES)
    throw new BatonError('tool', `One call moves ${MOST_FILES} files at most. Move its folders one by one.`);

  const isCopied = (file: Move): boolean =>
    state.effects.get(idOf(file, 'copy'))?.ended?.changes[0]?.after === currentHash(checkout, file.to);
  async function prepare(file: Move): Promise<PendingWrite> {
    const removal = await checkout.prepareDelete(checkout.locate(file.path));
    const target = checkout.locate(file.to);
    if (target.kind !== 'missing') throw targetExists(file);
    const { before: after, beforeText: afterText, mode, savesUserText } = removal;
    const copy = { ...(await checkout.prepareWrite(target, '')), after, afterText, mode, savesUserText };
    if (copy.before !== null) throw targetExists(file);
    permit.checkMove(removal, copy);
    return copy;
  }

  const targets = new Set<string>();
  for (const file of files) {
    await pace();
    try {
      if (targets.has(file.to)) throw targetExists(file);
      targets.add(file.to);
      if (!isCopied(file)) await prepare(file);
    } catch (error) {
      if (error instanceof BatonError && !filter.includeName(file.path))
        refuse(`${asked.path} holds a private file that cannot be moved there, so nothing was moved. Tell the user.`);
      throw error;
    }
  }
  if (move.path.endsWith('/**')) markFolders(context, move, files);
  for (const file of files) {
    await pace();
    if (!isCopied(file))
      await landWrite(context, idOf(file, 'copy'), async () => {
        const copy = await prepare(file);
        boundary.beforeMove(file.path, file.to);
        return copy;
      });
    await landWrite(
      context,
      idOf(file, 'delete'),
      async () => {
        const removal = await checkout.prepareDelete(checkout.locate(file.path));
        if (removal.before && sha256(removal.before) === currentHash(checkout, file.to)) return removal;
        const name = filter.includeName(file.path) ? file.path : 'A private file';
        throw new BatonError('tool', `${name} changed while it was moved, so it is now at both paths. Tell the user.`);
      },
      { moving: true },
    );
  }
  if (!many) return `Moved ${move.path} to ${move.to}.`;
  const folder = move.path.replace(/\/\*\*$/, '');
  const emptied = isGlob(folder) || move.to.startsWith(`${folder}/`) || removeIfEmpty(checkout.locate(folder).absolute);
  const left = emptied ? '' : ` Links and dependency folders are not moved, and are still in ${folder}.`;
  return `Moved ${move.path} to ${move.to}.${left}`;
}

/** Marks the new path of a private folder, which hides its file names and covers files that are added later. */
function markFolders({ run: { privacy, checkout } }: TaskContext, move: Move, files: readonly Move[]): void {
  const [[from], [to]] = [splitGlob(move.path), splitGlob(move.to)];
  const folders = files.flatMap(({ path }) => {
    const names = posix.relative(from, path).split('/');
    return names.map((_, depth) => names.slice(0, depth).join('/'));
  });
  const isPrivate = (folder: string): boolean => privacy.isPrivate(posix.join(folder, 'file'));
  for (const folder of new Set(folders)) {
    const target = posix.join(to, folder);
    // A folder that exists already holds other files, which must not become private.
    if (isPrivate(posix.join(from, folder)) && !isPrivate(target) && checkout.locate(target).kind === 'missing')
      privacy.mark(target);
  }
}

function targetExists({ path, to }: Move): BatonError {
  return new BatonError('tool', `${path} cannot move to ${to}, which is taken. A move never replaces a file.`);
}

/** Removes the folder's empty subfolders, and the folder itself if it is then empty. Returns whether it is gone. */
function removeIfEmpty(folder: string): boolean {
  if (!existsSync(folder)) return true;
  const kept = readdirSync(folder, { withFileTypes: true }).filter(
    (entry) =>
      !entry.isDirectory() || /^(?:\.git|node_modules)$/.test(entry.name) || !removeIfEmpty(join(folder, entry.name)),
  );
  if (kept.length === 0) rmdirSync(folder);
  return kept.length === 0;
}
