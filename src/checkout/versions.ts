import { sha256 } from '../core/hash';
import type { Blobs, FileChange, PendingWrite, Workspace } from '../core/workspace';
import { asBuffer } from './encoding';
import { contentOf, hashOf, isLinkMode } from './file-bytes';
import { type LiteralPath, literalPath } from './literal-path';
import { merge, mergeAround } from './merge';

/** One version of a path. `bytes` is undefined if there is no file, or its content was not kept. */
export interface Version {
  hash: string | null;
  mode: number | undefined;
  bytes: Buffer | undefined;
}

/** What is at a path now, unsaved text included. `write` is there if the change can go through the editor. */
export async function inspect(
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

/**
 * `current` without one path's `changes` (oldest first), as far back as later edits allow. `stuck` is the change that
 * one of them is in the way of. With `around`, lines that were edited since just stay, and the rest go.
 */
export function without(
  current: Version,
  changes: readonly FileChange[],
  blobs: Blobs,
  around = false,
): { version: Version; stuck?: FileChange } {
  const history = joined(changes);
  const [first] = history;
  // Someone has put the first content back, so only a mode can be left to revert.
  const back =
    first && isSame(current, { hash: first.before, mode: first.beforeMode }) && current.hash !== history.at(-1)?.after;
  let version = current;
  for (const change of back ? [first] : history.toReversed()) {
    const earlier = oneBack(version, change, blobs, around);
    if (!earlier) return { version, stuck: change };
    version = earlier;
  }
  return { version };
}

/** Changes that follow on from one another become one. */
function joined(changes: readonly FileChange[]): FileChange[] {
  const history: FileChange[] = [];
  for (const change of changes) {
    const last = history.at(-1);
    if (last?.after === change.before)
      history.splice(-1, 1, { ...last, after: change.after, afterMode: change.afterMode });
    else history.push(change);
  }
  return history;
}

function oneBack(version: Version, change: FileChange, blobs: Blobs, around: boolean): Version | undefined {
  const before = stored(change.before, change.beforeMode, blobs);
  const after = { hash: change.after, mode: change.afterMode };
  const mode = version.mode === (after.mode ?? version.mode) ? (before.mode ?? version.mode) : version.mode;
  if (isSame(version, before)) return { ...version, mode };
  if (isSame(version, after))
    return isLinkMode(version.mode) ? before : { ...before, mode: isLinkMode(before.mode) ? before.mode : mode };
  if (isSame(before, after)) return version.hash === null ? version : { ...version, mode };
  if ([before, after, version].some((side) => isLinkMode(side.mode))) return undefined;
  const base = stored(after.hash, after.mode, blobs).bytes;
  const target = around && before.hash === null ? Buffer.alloc(0) : before.bytes;
  if (!base || !target || !version.bytes) return undefined;
  const bytes = (around ? mergeAround : merge)(base, version.bytes, target);
  return bytes && { hash: sha256(bytes), mode, bytes };
}

export function stored(hash: string | null, mode: number | undefined, blobs: Blobs): Version {
  return { hash, mode, bytes: hash === null ? undefined : blobs.get(hash) };
}

export function isKept({ hash, bytes }: Version): boolean {
  return hash === null || bytes !== undefined;
}

export function isSame(a: Omit<Version, 'bytes'>, b: Omit<Version, 'bytes'>): boolean {
  return a.hash === b.hash && (a.hash === null || isLinkMode(a.mode) === isLinkMode(b.mode));
}

/** Both contents are in `blobs` on return, where they can be had. */
export function changeOf(path: string, from: Version, to: Version, blobs: Blobs): FileChange {
  return {
    path,
    before: from.bytes ? blobs.put(from.bytes) : from.hash,
    after: to.bytes ? blobs.put(to.bytes) : to.hash,
    ...(from.hash !== null && from.mode !== undefined && { beforeMode: from.mode }),
    ...(to.hash !== null && to.mode !== undefined && { afterMode: to.mode }),
  };
}
