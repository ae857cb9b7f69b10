import { constants, rmSync } from 'node:fs';
import { BatonError, messageOf } from '../core/baton-error';
import { sha256 } from '../core/hash';
import { t } from '../core/l10n';
import type { Blobs, FileChange, PendingWrite, Workspace } from '../core/workspace';
import { linkAtomic, writeAtomic } from './atomic';
import { asBuffer, decodeText } from './encoding';
import { contentOf, hashOf, isLinkMode } from './file-bytes';
import { placedHunks } from './line-diff';
import { filesBelow, type LiteralPath, literalPath, removeEmptyParents, removeEmptyTree } from './literal-path';
import { joinLines, linesOf, merge } from './merge';

/** One version of a path. `bytes` is undefined if there is no file, or its content was not kept. */
interface Version {
  hash: string | null;
  mode: number | undefined;
  bytes: Buffer | undefined;
}

export function recordWrite({ file, before, after, mode }: PendingWrite, blobs: Blobs): FileChange {
  const fileMode = mode === undefined ? undefined : mode | constants.S_IFREG;
  return {
    path: file.path,
    before: before && blobs.put(before),
    after: after && blobs.put(after),
    ...(before && fileMode !== undefined && { beforeMode: fileMode }),
    ...(after && fileMode !== undefined && { afterMode: fileMode }),
  };
}

/** The SHA-256 of the file on disk, or of a symlink's target; null if there is neither. */
export function currentHash(workspace: Workspace, path: string): string | null {
  const { absolute, stats } = literalPath(workspace.roots, path);
  return stats?.isFile() || stats?.isSymbolicLink() ? hashOf(absolute, stats) : null;
}

/** Works out how to take back `changes` (oldest first) and keep later edits. Apply the result in its order. */
export async function planRevert(
  workspace: Workspace,
  blobs: Blobs,
  changes: readonly FileChange[],
): Promise<{ changes: FileChange[]; conflicts: string[] }> {
  const planned: FileChange[] = [];
  const conflicts: string[] = [];
  for (const [path, history] of histories(changes)) {
    try {
      const { version: current } = await inspect(workspace, path);
      const target = reverted(current, history, blobs);
      if (target && isSame(current, target) && current.mode === (target.mode ?? current.mode)) continue;
      if (target && isKept(current) && isKept(target)) planned.push(changeOf(path, current, target, blobs));
      else conflicts.push(path);
    } catch (error) {
      if (!(error instanceof BatonError) || error.code === 'disk') throw error;
      conflicts.push(path);
    }
  }

  // Removals go first: they free the names that a file and a folder swapped.
  const removals = planned.filter(({ after }) => after === null);
  const removed = new Set(removals.map(({ path }) => path));
  const writes: FileChange[] = [];
  for (const change of planned.filter(({ after }) => after !== null)) {
    const { absolute, stats, blocker } = literalPath(workspace.roots, change.path);
    const inTheWay = stats?.isDirectory() ? filesBelow(absolute).map((file) => `${change.path}/${file}`) : [];
    if ([...inTheWay, ...(blocker ? [blocker] : [])].every((path) => removed.has(path))) writes.push(change);
    else conflicts.push(change.path);
  }
  return { changes: [...removals, ...writes], conflicts };
}

/** Takes back one of the hunks that `hunksOf` finds between the content `beforeHash` and the file as it is now. */
export async function planHunkRevert(
  workspace: Workspace,
  blobs: Blobs,
  path: string,
  beforeHash: string | null,
  hunkId: string,
): Promise<FileChange> {
  const { version: current } = await inspect(workspace, path);
  const before = stored(beforeHash, undefined, blobs);
  const oldBytes = before.bytes ?? Buffer.alloc(0);
  const newBytes = current.bytes ?? Buffer.alloc(0);
  const [old, now] = [oldBytes, newBytes].map(linesOf);
  if (!old || !now || !isKept(before) || !isKept(current) || isLinkMode(current.mode)) {
    throw new BatonError('usage', t('{0} cannot be reverted in parts. Revert the whole file.', path));
  }
  const hunks = placedHunks(decodeText(oldBytes)?.text ?? '', decodeText(newBytes)?.text ?? '');
  const block = hunks.find(({ hunk }) => hunk.id === hunkId)?.block;
  if (!block) throw new BatonError('conflict', t('That part of {0} has changed since. Review the file again.', path));
  if (hunks.length === 1) return changeOf(path, current, { ...before, mode: current.mode }, blobs);
  if (old.family !== now.family) {
    throw new BatonError('usage', t('{0} cannot be reverted in parts. Revert the whole file.', path));
  }
  const { from, to, newFrom, newTo } = block;
  const bytes = joinLines(now, [
    ...now.bytes.slice(0, newFrom),
    ...old.bytes.slice(from, to),
    ...now.bytes.slice(newTo),
  ]);
  return changeOf(path, current, { hash: sha256(bytes), mode: current.mode, bytes }, blobs);
}

/** Lands a planned change; again if need be. Throws `conflict` if the path holds neither of its contents. */
export async function applyChange(workspace: Workspace, blobs: Blobs, change: FileChange): Promise<void> {
  const { path } = change;
  const { place, version: current, write } = await inspect(workspace, path);
  const target = stored(change.after, change.afterMode, blobs);
  if (current.hash === null && target.hash === null) return;
  if (place.blocker !== undefined || (current.hash !== change.before && current.hash !== change.after)) {
    throw new BatonError('conflict', t('{0} has changed in the meantime, and was left as it is. Try again.', path));
  }
  if (!isKept(target)) {
    throw new BatonError(
      'conflict',
      t('The earlier content of {0} is no longer stored, so it was left as it is.', path),
    );
  }
  const { bytes, mode } = target;
  try {
    if (write && !isLinkMode(mode)) {
      const afterText = (bytes && decodeText(bytes)?.text) ?? '';
      await workspace.apply({ ...write, after: bytes ?? null, afterText, mode: mode ?? write.mode });
    } else if (!bytes) {
      rmSync(place.absolute, { force: true });
    } else {
      if (place.stats?.isDirectory()) removeEmptyTree(place.absolute);
      if (isLinkMode(mode)) linkAtomic(place.absolute, bytes);
      else writeAtomic(place.absolute, bytes, mode);
    }
  } catch (error) {
    if (error instanceof BatonError) throw error;
    throw new BatonError('disk', t('{0} could not be restored: {1}', path, messageOf(error)));
  }
  if (!bytes) removeEmptyParents(place);
}

/** What is at a path now, unsaved text included. `write` is there if the change can go through the editor. */
async function inspect(
  workspace: Workspace,
  path: string,
): Promise<{ place: LiteralPath; version: Version; write?: PendingWrite }> {
  const place = literalPath(workspace.roots, path);
  const { absolute, stats } = place;
  if (!stats?.isFile() && !stats?.isSymbolicLink()) {
    return { place, version: { hash: null, mode: undefined, bytes: undefined } };
  }
  const onDisk = contentOf(absolute, stats);
  const write =
    onDisk && stats.isFile() && isSpellable(workspace, place, path)
      ? await workspace.prepareDelete({ path, spelled: path, absolute, kind: 'file' })
      : undefined;
  const bytes = write?.before ? asBuffer(write.before) : onDisk;
  return { place, write, version: { hash: bytes ? sha256(bytes) : hashOf(absolute, stats), mode: stats.mode, bytes } };
}

/** A command can make names that file tools refuse or read otherwise, such as one with a backslash. */
function isSpellable(workspace: Workspace, { absolute }: LiteralPath, path: string): boolean {
  try {
    return workspace.locate(path).absolute === absolute;
  } catch {
    return false;
  }
}

/** Each path's changes, with those that follow on from one another joined. */
function histories(changes: readonly FileChange[]): Map<string, FileChange[]> {
  const byPath = new Map<string, FileChange[]>();
  for (const change of changes) {
    const history = byPath.get(change.path) ?? [];
    const last = history.at(-1);
    if (last?.after === change.before)
      history.splice(-1, 1, { ...last, after: change.after, afterMode: change.afterMode });
    else history.push(change);
    byPath.set(change.path, history);
  }
  return byPath;
}

/** Undefined where a later edit is in the way. */
function reverted(current: Version, history: readonly FileChange[], blobs: Blobs): Version | undefined {
  const [first] = history;
  let version = current;
  // With the first content back in place, only a mode can be left to revert.
  const back = first && isSame(current, { hash: first.before, mode: first.beforeMode });
  for (const change of back ? [first] : history.toReversed()) {
    const before = stored(change.before, change.beforeMode, blobs);
    const after = stored(change.after, change.afterMode, blobs);
    const mode = version.mode === (after.mode ?? version.mode) ? (before.mode ?? version.mode) : version.mode;
    if (isSame(version, before)) version = { ...version, mode };
    else if (isSame(version, after))
      version = isLinkMode(version.mode) ? before : { ...before, mode: isLinkMode(before.mode) ? before.mode : mode };
    else if (isSame(before, after) && version.hash !== null) version = { ...version, mode };
    else if (isSame(before, after)) continue;
    else {
      const links = [before, after, version].some((side) => isLinkMode(side.mode));
      const bytes =
        !links && before.bytes && after.bytes && version.bytes && merge(after.bytes, version.bytes, before.bytes);
      if (!bytes) return undefined;
      version = { hash: sha256(bytes), mode, bytes };
    }
  }
  return version;
}

function stored(hash: string | null, mode: number | undefined, blobs: Blobs): Version {
  return { hash, mode, bytes: hash === null ? undefined : blobs.get(hash) };
}

function isKept({ hash, bytes }: Version): boolean {
  return hash === null || bytes !== undefined;
}

function isSame(a: Omit<Version, 'bytes'>, b: Omit<Version, 'bytes'>): boolean {
  return a.hash === b.hash && (a.hash === null || isLinkMode(a.mode) === isLinkMode(b.mode));
}

function changeOf(path: string, from: Version, to: Version, blobs: Blobs): FileChange {
  return {
    path,
    before: from.bytes ? blobs.put(from.bytes) : null,
    after: to.bytes ? blobs.put(to.bytes) : null,
    ...(from.bytes && from.mode !== undefined && { beforeMode: from.mode }),
    ...(to.bytes && to.mode !== undefined && { afterMode: to.mode }),
  };
}
