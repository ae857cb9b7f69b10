import { BatonError } from '../../core/baton-error';
import type { ChangedFile, UndoResult } from '../../core/engine';
import { t } from '../../core/l10n';
import type { RecordedChange } from '../../core/state';
import type { FileChange } from '../../core/workspace';
import { netChanges } from '../../journal/changes';
import { withTick } from '../../contract/plan-file';
import { unsettledChanges } from '../verifying/outside';
import { hunksOf } from '../../checkout/line-diff';
import { decodeText } from '../../checkout/encoding';
import { literalPath } from '../../checkout/literal-path';
import { applyChange, planHunkRevert } from '../../checkout/revert';
import { planRevert } from '../../checkout/revert-plan';
import { inspect, isSame, type Version, without } from '../../checkout/versions';
import { amendPlan, updatePlanFile } from '../effects/own-files';
import { type Drive, record, type Work } from '../work';

type Reviewed = Pick<Drive, 'state' | 'workspace' | 'blobs'>;

/** A change of unknown author is shown only while the user has to settle it. */
export const isReviewed = ({ undone, author, outside }: RecordedChange): boolean =>
  !undone && (!author || outside === true);

/** The file as it is now, and as it would be without the run's lines. All that the user has written is in both. */
async function sides(
  { workspace, blobs }: Reviewed,
  steps: readonly RecordedChange[],
  path: string,
): Promise<{ base: Version; now: Version; stuck: boolean }> {
  const { version: now } = await inspect(workspace, path);
  const { version: base, stuck } = without(now, steps, blobs, true);
  return { base, now, stuck: stuck !== undefined };
}

const textOf = ({ bytes }: Version): string => (bytes && decodeText(bytes)?.text) ?? '';

export async function changedFiles(run: Reviewed): Promise<ChangedFile[]> {
  const { state, workspace } = run;
  const outside = new Map(unsettledChanges(state, workspace).map(({ path, command }) => [path, command]));
  const files: ChangedFile[] = [];
  for (const { path, steps } of netChanges(state)) {
    const found = await sides(run, steps.filter(isReviewed), path).catch((error: unknown) => {
      // Its folder is no longer open.
      if (!(error instanceof BatonError)) throw error;
    });
    if (!found) continue;
    const { base, now, stuck } = found;
    if (isSame(base, now) && base.mode === now.mode && !stuck && !outside.has(path)) continue;
    const beforeText = textOf(base);
    const hunks = hunksOf(beforeText, textOf(now));
    const open = state.kept.has(path) ? [] : hunks.filter(({ id }) => !state.kept.has(`${path}#${id}`));
    files.push({
      path,
      absolute: literalPath(workspace.roots, path).absolute,
      kind: now.hash === null ? 'deleted' : base.hash === null ? 'created' : 'edited',
      beforeText: base.hash === null ? undefined : beforeText,
      added: hunks.reduce((sum, hunk) => sum + hunk.added.length, 0),
      removed: hunks.reduce((sum, hunk) => sum + hunk.removed.length, 0),
      hunks: open,
      kept: state.kept.has(path) || (hunks.length > 0 && open.length === 0),
      outside: outside.get(path),
    });
  }
  return files;
}

/** Takes back the live changes that `chosen` picks. Done twice, as after a crash, it changes nothing more. */
export async function revert(
  work: Work,
  chosen: (change: RecordedChange) => boolean,
  since?: number,
): Promise<UndoResult> {
  const { drive } = work;
  const steps = drive.state.changes.filter((change) => !change.undone && chosen(change));
  if (steps.length === 0) return { restored: [], conflicts: [] };
  const planned = await planRevert(drive.workspace, drive.blobs, steps);
  const conflicts = planned.left.map(({ path }) => path);
  const changes: FileChange[] = [];
  for (const change of planned.changes) {
    try {
      await applyChange(drive.workspace, drive.blobs, change);
      changes.push(change);
    } catch (error) {
      if (!(error instanceof BatonError) || error.code === 'disk') throw error;
      conflicts.push(change.path);
    }
  }
  const paths = [...new Set(steps.map(({ path }) => path))].filter((path) => !conflicts.includes(path));
  const undone = [...new Set(steps.map(({ seq }) => seq))];
  record(work, {
    type: 'reverted',
    changes,
    paths,
    undone,
    conflicts,
    since: conflicts.length > 0 ? undefined : since,
  });
  return { restored: changes.map(({ path }) => path), conflicts };
}

export async function undo(work: Work, since: number): Promise<UndoResult> {
  const result = await revert(work, ({ seq }) => seq > since, since);
  const { contract, changes, events } = work.drive.state;
  if (contract && !changes.some(({ undone, seq }) => !undone && seq > contract.approval.seq)) {
    const unticked = (text: string): string => text.replace(/\[x\]/gi, '[ ]');
    await updatePlanFile(work, (text) =>
      unticked(text) === unticked(contract.approval.text) ? contract.approval.text : text,
    );
  } else if (contract) {
    const lost = events
      .slice(contract.approval.seq)
      .flatMap((event) => (event.type === 'step_ticked' && !contract.ticks.has(event.step) ? event.step : []));
    await updatePlanFile(work, (text) => lost.reduce((now, step) => withTick(now, step, false), text));
  }
  return result;
}

export async function revertHunk(work: Work, path: string, hunk: string): Promise<UndoResult> {
  const { drive } = work;
  const steps = drive.state.changes.filter((change) => change.path === path && isReviewed(change));
  const { base, now } = await sides(drive, steps, path);
  if (isSame(base, now)) throw new BatonError('usage', t('This run has no change left in {0}.', path));
  const change = await planHunkRevert(drive.workspace, drive.blobs, path, base, hunk);
  await applyChange(drive.workspace, drive.blobs, change);
  record(work, { type: 'reverted', changes: [change], paths: [path], undone: [], conflicts: [] });
  return { restored: [path], conflicts: [] };
}

/** Keeping a change that was outside the plan amends the plan. */
export async function keep(work: Work, path: string, hunk?: string): Promise<void> {
  const net = netChanges(work.drive.state).find((change) => change.path === path);
  if (hunk === undefined && net?.steps.some((step) => step.outside)) {
    await amendPlan(work, [{ path, action: net.after === null ? 'delete' : net.before === null ? 'create' : 'edit' }]);
  }
  record(work, { type: 'kept', path, hunk });
}
