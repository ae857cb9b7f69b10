import { sha256 } from '../core/hash';
import type { Blobs, FileChange, PendingWrite, Workspace } from '../core/workspace';
import { asBuffer } from './encoding';
import { contentOf, hashOf, isLinkMode } from './file-bytes';
import { type LiteralPath, literalPath } from './literal-path';
import { tryLocate } from './locate';
import { merge, mergeAround } from './merge';

/** One version of a path. `bytes` is undefined if there is no file, or its content was not kept. */
export interface Version {
  hash: string | null;
  mode: number | undefined;
  bytes: Buffer | undefined;
}

/** What is at a path now, unsaved text included. `write` is there if the change can go through the editor. */
export async function currentVersion(
  workspace: Workspace,
  path: string,
): Promise<{ place: LiteralPath; version: Version; write?: PendingWrite }> {
  const place = literalPath(workspace.roots, path);
  const { absolute, stats } = place;
  if (!stats?.isFile() && !stats?.isSymbolicLink()) {
    return { place, version: { hash: null, mode: undefined, bytes: undefined } };
  }
  const onDisk = contentOf(absolute, stats);
  // A command can create names that file tools refuse or misread, such as one with a backslash.
  const write =
    onDisk && stats.isFile() && tryLocate(workspace, path)?.absolute === absolute
      ? await workspace.prepareDelete({ path, spelled: path, absolute, kind: 'file' })
      : undefined;
  const bytes = write?.before ? asBuffer(write.before) : onDisk;
  return { place, write, version: { hash: bytes ? sha256(bytes) : hashOf(absolute, stats), mode: stats.mode, bytes } };
}

/**
 * Takes one path's `changes` (oldest first) out of `current`, newest first. It stops at a change that conflicts with a
 * later edit, and returns that as `stuck`. With `around`, only the conflicting lines stay, and it goes on.
 */
export function withoutChanges(
  current: Version,
  changes: readonly FileChange[],
  blobs: Blobs,
  around = false,
): { version: Version; stuck?: FileChange } {
  const history = combined(changes);
  const [first] = history;
  // Someone has put the first content back, so only a mode can be left to revert.
  const back =
    first &&
    isSameContent(current, { hash: first.before, mode: first.beforeMode }) &&
    current.hash !== history.at(-1)?.after;
  let version = current;
  for (const change of back ? [first] : history.toReversed()) {
    const earlier = revertOne(version, change, blobs, around);
    if (!earlier) return { version, stuck: change };
    version = earlier;
  }
  return { version };
}

/** Combines consecutive changes where nobody else edited the file in between. */
function combined(changes: readonly FileChange[]): FileChange[] {
  const history: FileChange[] = [];
  for (const change of changes) {
    const last = history.at(-1);
    if (last?.after === change.before)
      history.splice(-1, 1, { ...last, after: change.after, afterMode: change.afterMode });
    else history.push(change);
  }
  return history;
}

function revertOne(version: Version, change: FileChange, blobs: Blobs, around: boolean): Version | undefined {
  const before = storedVersion(change.before, change.beforeMode, blobs);
  const after = { hash: change.after, mode: change.afterMode };
  const mode = version.mode === (after.mode ?? version.mode) ? (before.mode ?? version.mode) : version.mode;
  if (isSameContent(version, before)) return { ...version, mode };
  if (isSameContent(version, after))
    return isLinkMode(version.mode) ? before : { ...before, mode: isLinkMode(before.mode) ? before.mode : mode };
  if (isSameContent(before, after)) return version.hash === null ? version : { ...version, mode };
  if ([before, after, version].some((side) => isLinkMode(side.mode))) return undefined;
  const base = storedVersion(after.hash, after.mode, blobs).bytes;
  const target = around && before.hash === null ? Buffer.alloc(0) : before.bytes;
  if (!base || !target || !version.bytes) return undefined;
  const bytes = (around ? mergeAround : merge)(base, version.bytes, target);
  return bytes && { hash: sha256(bytes), mode, bytes };
}

export function storedVersion(hash: string | null, mode: number | undefined, blobs: Blobs): Version {
  return { hash, mode, bytes: hash === null ? undefined : blobs.get(hash) };
}

/** Whether this version can be written back: its content is at hand, or it is the absence of a file. */
export function isKept({ hash, bytes }: Version): boolean {
  return hash === null || bytes !== undefined;
}

export function isSameContent(a: Omit<Version, 'bytes'>, b: Omit<Version, 'bytes'>): boolean {
  return a.hash === b.hash && (a.hash === null || isLinkMode(a.mode) === isLinkMode(b.mode));
}

/** Also stores both contents in `blobs`, where they are available. */
export function changeOf(path: string, from: Version, to: Version, blobs: Blobs): FileChange {
  return {
    path,
    before: from.bytes ? blobs.put(from.bytes) : from.hash,
    after: to.bytes ? blobs.put(to.bytes) : to.hash,
    ...(from.hash !== null && from.mode !== undefined && { beforeMode: from.mode }),
    ...(to.hash !== null && to.mode !== undefined && { afterMode: to.mode }),
  };
}
