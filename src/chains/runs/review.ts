import { BatonError } from '../../core/baton-error';
import type { ChangedFile, UndoResult } from '../../core/engine';
import { shortHash } from '../../core/hash';
import { t } from '../../core/l10n';
import type { RecordedChange } from '../../core/state';
import { isReviewed } from '../../core/state-facts';
import type { Hunk } from '../../core/workspace';
import { netChanges } from '../../journal/changes';
import { inMemory } from '../verifying/differences';
import { unsettledChanges } from '../verifying/evidence';
import { changedBlocks, placedHunks, splitLines } from '../../checkout/line-diff';
import { withLf } from '../../checkout/encoding';
import { literalPath } from '../../checkout/literal-path';
import { planHunkRevert } from '../../checkout/revert';
import { currentVersion, isSameContent, storedVersion, type Version, withoutChanges } from '../../checkout/versions';
import { amendPlan } from '../effects/own-files';
import { applyRevert } from '../effects/reverts';
import { revert } from './undo';
import { type RunContext, record, type TaskContext } from '../context';
import { type BaseCommits, changesSinceBase } from '../../checkout/git-base';

type Reviewed = Pick<RunContext, 'state' | 'checkout' | 'blobs'>;

/** The file as it is now, and as it would be without the run's lines. All that the user has written is in both. */
async function sides(
  { checkout, blobs }: Reviewed,
  steps: readonly RecordedChange[],
  path: string,
): Promise<{ base: Version; now: Version; stuck: boolean }> {
  const { version: now } = await currentVersion(checkout, path);
  const { version: base, stuck } = withoutChanges(now, steps, blobs, true);
  return { base, now, stuck: stuck !== undefined };
}

const textOf = ({ checkout }: Reviewed, path: string, { bytes }: Version): string =>
  (bytes && checkout.decode(path, bytes)) ?? '';

/**
 * The file's hunks, each with the key under which a Keep is stored. A hunk's id changes when the user adds a line above
 * it. Its key does not, because it counts lines in the file as it was before the run.
 */
function keyedHunks(
  run: Reviewed,
  path: string,
  [first]: readonly RecordedChange[],
  { base, now }: { base: Version; now: Version },
): { hunk: Hunk; key: string }[] {
  const linesOf = (version: Version): string[] => splitLines(withLf(textOf(run, path, version)));
  const userEdits = changedBlocks(linesOf(storedVersion(first?.before ?? null, undefined, run.blobs)), linesOf(base));
  return placedHunks(textOf(run, path, base), textOf(run, path, now)).map(({ hunk, block }) => {
    const above = userEdits.findLast(({ newTo }) => newTo <= block.from);
    const line = block.from + (above ? above.to - above.newTo : 0);
    return { hunk, key: shortHash(JSON.stringify([line, hunk.removed, hunk.added])) };
  });
}

export async function changedFiles(run: Reviewed): Promise<ChangedFile[]> {
  const { state, checkout } = run;
  const commits = state.approvedPlan?.approval.base;
  if (commits) return verifiedFiles(run, commits);
  const outside = new Map(unsettledChanges(state, checkout).map(({ path, command }) => [path, command]));
  const files: ChangedFile[] = [];
  for (const { path, steps } of netChanges(state, state.checkout)) {
    const reviewed = steps.filter(isReviewed);
    const found = await sides(run, reviewed, path).catch((error: unknown) => {
      // Its folder is no longer open.
      if (!(error instanceof BatonError)) throw error;
    });
    if (!found) continue;
    const { base, now, stuck } = found;
    const isReverted = isSameContent(base, now) && base.mode === now.mode && !stuck;
    // Someone else has deleted or renamed it since, which must not show as the run's work.
    const isGone = now.hash === null && reviewed.at(-1)?.after !== null;
    if ((isReverted || isGone) && !outside.has(path)) continue;
    const keyed = keyedHunks(run, path, reviewed, found);
    const hunks = keyed.map(({ hunk }) => hunk);
    const isKept = (key: string): boolean => state.kept.has(path) || state.kept.has(`${path}#${key}`);
    const open = keyed.flatMap(({ hunk, key }) => (isKept(key) ? [] : hunk));
    files.push({
      path,
      absolute: literalPath(checkout.roots, path).absolute,
      kind: now.hash === null ? 'deleted' : base.hash === null ? 'created' : 'edited',
      beforeText: base.hash === null ? undefined : textOf(run, path, base),
      added: hunks.reduce((sum, hunk) => sum + hunk.added.length, 0),
      removed: hunks.reduce((sum, hunk) => sum + hunk.removed.length, 0),
      hunks: open,
      kept: state.kept.has(path) || (hunks.length > 0 && open.length === 0),
      outside: outside.get(path),
    });
  }
  return files;
}

/** Changes that were only verified are the user's own, so they are shown with nothing to keep or revert. */
async function verifiedFiles(run: Reviewed, commits: BaseCommits): Promise<ChangedFile[]> {
  const { checkout, state } = run;
  const blobs = inMemory(run.blobs);
  const sizes = new Map(state.verdict?.verdict.changed.map((file) => [file.path, file]));
  const changes = await changesSinceBase(checkout, commits, blobs, (path) => sizes.has(path));
  return changes.flatMap(({ path, before, after }): ChangedFile[] => {
    const size = sizes.get(path);
    if (!size) return [];
    const kind = after === null ? 'deleted' : before === null ? 'created' : 'edited';
    const beforeText = before === null ? undefined : textOf(run, path, storedVersion(before, undefined, blobs));
    return [{ ...size, absolute: literalPath(checkout.roots, path).absolute, kind, beforeText, hunks: [], kept: true }];
  });
}

/** Takes back all that Review shows of the file, even around lines that the user has edited since. */
export function revertFile(context: TaskContext, path: string): Promise<UndoResult> {
  return revert(context, (change) => change.path === path && isReviewed(change), { around: true, named: true });
}

export async function revertHunk(context: TaskContext, path: string, hunk: string): Promise<UndoResult> {
  const { run } = context;
  const steps = run.state.changes.filter((change) => change.path === path && isReviewed(change));
  const { base, now } = await sides(run, steps, path);
  if (isSameContent(base, now)) throw new BatonError('usage', t('This run has no change left in {0}.', path));
  const change = await planHunkRevert(run.checkout, run.blobs, path, base, hunk);
  return applyRevert(context, { changes: [change], paths: [path] });
}

/** Keeping a change that was outside the plan amends the plan. */
export async function keep(context: TaskContext, path: string, hunk?: string): Promise<void> {
  const net = netChanges(context.run.state).find((change) => change.path === path);
  const isOutside = net?.steps.some((step) => step.outside);
  if (hunk !== undefined && isOutside) {
    const open = (await changedFiles(context.run)).find((file) => file.path === path)?.hunks;
    if (open?.length === 1 && open[0]?.id === hunk) return keep(context, path);
  }
  if (hunk === undefined && net && isOutside) {
    await amendPlan(context, [
      { path, action: net.after === null ? 'delete' : net.before === null ? 'create' : 'edit' },
    ]);
  }
  record(context, { type: 'kept', path, hunk: hunk && (await keyOfHunk(context.run, path, hunk)) });
}

async function keyOfHunk(run: Reviewed, path: string, id: string): Promise<string> {
  const steps = run.state.changes.filter((change) => change.path === path && isReviewed(change));
  const found = keyedHunks(run, path, steps, await sides(run, steps, path)).find(({ hunk }) => hunk.id === id);
  if (found) return found.key;
  throw new BatonError('conflict', t('That part of {0} has changed since. Review the file again.', path));
}
