import { join } from 'node:path';
import type { UndoOptions, UndoResult } from '../../core/engine';
import type { RecordedChange } from '../../core/state';
import { changesFoundGone, changesLastUndone, isOwnChange } from '../../core/state-facts';
import type { GitChange, LeftFile } from '../../core/undo';
import { isCommitted } from '../../checkout/commit';
import { gitState, leftInGit, planUnstaging } from '../../checkout/git-state';
import { isInOpenFolder, isOlderThan, literalPath } from '../../checkout/literal-path';
import { currentHash } from '../../checkout/revert';
import { planRevert, type RevertOptions, type Step } from '../../checkout/revert-plan';
import { strandedFolders } from '../../checkout/stranded';
import { withTick } from '../../contract/plan-file';
import { byPath } from '../../core/group-by';
import { updatePlanFile } from '../effects/own-files';
import { applyRevert, undoResult } from '../effects/reverts';
import { leaveCheckoutForUndo } from './isolation';
import { createdThenMoved } from './moved-files';
import type { RunContext, TaskContext } from '../context';

interface RevertScope extends Pick<RevertOptions, 'around' | 'named'> {
  /** Set when all that followed this event is taken back. */
  since?: number;
  /** Changes that anyone may have made, which are left in place and named. */
  unknown?: readonly RecordedChange[];
  /** Changes from before the run's checkout was made, which are left in place and named. */
  inWorkspace?: readonly RecordedChange[];
  /** Changes that count as undone, but are in the files again. */
  returned?: ReadonlySet<RecordedChange>;
}

/** Takes back those of the run's changes that `chosen` picks. A second call changes nothing more. */
export async function revert(
  context: TaskContext,
  chosen: (change: RecordedChange) => boolean,
  { since, unknown = [], inWorkspace = [], returned, ...options }: RevertScope = {},
): Promise<UndoResult> {
  const { run } = context;
  const { checkout, blobs, state } = run;
  // Changes from before the run's checkout was made are in the workspace, and cannot be taken back in the copy.
  const steps = state.changes.filter(
    (change) => (!change.undone || returned?.has(change)) && change.seq > (state.checkout ?? 0) && chosen(change),
  );
  const staying = unknown.filter(({ byproduct }) => !byproduct);
  const planned = await planRevert(checkout, blobs, markMovedIn(run, steps), { ...options, staying });
  const left = new Map(withSavedVersions(run, planned.left, steps).map((each) => [each.path, each]));
  const histories = byPath([...steps, ...unknown].sort((a, b) => a.seq - b.seq));
  for (const path of new Set(unknown.map((change) => change.path))) {
    const isAsBefore =
      isInOpenFolder(checkout.roots, path) && currentHash(checkout, path) === histories.get(path)?.[0]?.before;
    if (!isAsBefore && !left.has(path)) left.set(path, { path, reason: 'unknown' });
  }
  for (const { path, reason } of left.values())
    if (reason !== 'only_copy' && isToolOutput(histories.get(path) ?? [])) left.delete(path);
  for (const path of await createdThenMoved(run, steps))
    if (!left.has(path)) left.set(path, { path, reason: 'edited', missing: true });
  for (const path of strandedFolders(checkout.roots, steps)) left.set(path, { path, reason: 'unwatched' });
  for (const { path } of inWorkspace) if (!left.has(path)) left.set(path, { path, reason: 'in_workspace' });

  const paths = [...new Set(steps.map(({ path }) => path))];
  const { index, git } = await gitChangesToUndo(run, since, paths);
  if (steps.length + index.length + git.length + left.size === 0) return undoResult([], []);
  const undone = [...new Set(steps.map(({ seq }) => seq))];
  return applyRevert(context, { changes: planned.changes, left: [...left.values()], paths, undone, since, index, git });
}

/** An ignored file that a tool created, such as a log. If Undo leaves it, the user need not be told. */
const isToolOutput = (history: readonly RecordedChange[]): boolean =>
  history[0]?.before === null && history.every(({ byproduct }) => byproduct);

/** Journals of version 1 do not say which files were moved in from a place that is not watched. Their age does. */
function markMovedIn({ state, checkout }: RunContext, steps: readonly RecordedChange[]): Step[] {
  return steps.map((step) => {
    if (!isInOpenFolder(checkout.roots, step.path)) return step;
    const ended = state.events[step.seq - 1];
    if (step.before !== null || step.command === undefined || step.from || ended?.type !== 'effect_ended') return step;
    const started = state.effects.get(ended.id)?.started;
    const { stats } = literalPath(checkout.roots, step.path);
    const isOld = started && started.seq < step.seq && stats?.nlink === 1 && isOlderThan(stats, started.time);
    return isOld ? { ...step, movedIn: true } : step;
  });
}

/** For each file that could not be restored, adds where its earlier version is stored. */
function withSavedVersions(
  { blobs, recorder }: RunContext,
  left: readonly LeftFile[],
  steps: readonly Step[],
): LeftFile[] {
  const histories = byPath(steps);
  return left.map((each) => {
    const hash =
      each.reason === 'only_copy' || each.reason === 'failed' ? undefined : histories.get(each.path)?.[0]?.before;
    return hash && blobs.get(hash) ? { ...each, detail: join(recorder.journal.folder, 'blobs', hash) } : each;
  });
}

/** What the run's commands staged, and in words what else they left in git. Without `since`, only `paths` count. */
async function gitChangesToUndo(
  { state, checkout }: RunContext,
  since: number | undefined,
  paths: readonly string[],
): Promise<{ index: GitChange['index']; git: string[] }> {
  let changes: GitChange[] = [];
  let beforeCheckout: GitChange[] = [];
  for (const event of state.events.slice(since)) {
    if (event.type === 'effect_ended' && event.git) changes.push(event.git);
    // A checkout has a repository of its own, which goes with it.
    if (event.type === 'checkout_made') [beforeCheckout, changes] = [changes, []];
    if (event.type === 'applied' || event.type === 'checkout_discarded') changes = beforeCheckout;
  }
  const [root] = checkout.roots;
  const now = root && changes.length > 0 ? await gitState(root) : undefined;
  if (!root || !now) return { index: [], git: [] };
  const lead = checkout.inFirstRoot('');
  const wanted = new Set(paths.flatMap((path) => (path.startsWith(lead) ? now.prefix + path.slice(lead.length) : [])));
  const index = changes.flatMap((change) => change.index).filter(({ path }) => since !== undefined || wanted.has(path));
  return {
    index: planUnstaging(now, index).length > 0 ? index : [],
    git: since === undefined ? [] : await leftInGit(root, now, changes),
  };
}

/**
 * The undone changes that have come back: those that Undo found gone, as after `git stash pop`, and committed ones, as
 * after `git restore`. The same lines in a file that is not committed are the work of whoever wrote them again.
 */
export async function returnedChanges({ state, checkout, blobs }: RunContext): Promise<Set<RecordedChange>> {
  const undone = changesLastUndone(state).filter(({ seq }) => seq > (state.checkout ?? 0));
  const gone = new Set(changesFoundGone(state).map(({ path }) => path));
  const paths = new Set<string>();
  for (const { path } of (await planRevert(checkout, blobs, undone)).changes)
    if (gone.has(path) || (await isCommitted(literalPath(checkout.roots, path).absolute))) paths.add(path);
  return new Set(undone.filter(({ path }) => paths.has(path)));
}

/** Journals such changes as redone, so that the verdict and Review count them as the run's again. */
export async function recordReturnedChanges(run: RunContext): Promise<void> {
  const { state, recorder } = run;
  const seen = state.events.length;
  const returned = [...(await returnedChanges(run))];
  if (returned.length === 0) return;
  recorder.holding(() => {
    // Whatever the run has done meanwhile may have changed these files again.
    if (state.events.length !== seen || state.reverting) return;
    for (const of of new Set(returned.flatMap(({ undoneBy }) => undoneBy ?? []))) {
      const paths = [...new Set(returned.flatMap(({ path, undoneBy }) => (undoneBy === of ? path : [])))];
      recorder.record({ type: 'redone', of, changes: [], paths, conflicts: [] });
    }
  });
}

export async function undo(
  context: TaskContext,
  since: number,
  { paths, unknown }: UndoOptions = {},
): Promise<UndoResult> {
  const { state } = context.run;
  await leaveCheckoutForUndo(context, since);
  const named = new Set(paths);
  const isInRange = ({ seq, path }: RecordedChange): boolean => seq > since && (!paths || named.has(path));
  const isRequested = ({ author, byproduct, before }: RecordedChange): boolean =>
    !author || paths !== undefined || (unknown === true && !(byproduct && before === null));
  const result = await revert(context, (change) => isInRange(change) && isRequested(change), {
    since: paths ? undefined : since,
    named: paths !== undefined,
    unknown: state.changes.filter((change) => !change.undone && isInRange(change) && !isRequested(change)),
    inWorkspace: state.changes.filter(
      (change) => isOwnChange(change) && isInRange(change) && change.seq < (state.checkout ?? 0),
    ),
    returned: await returnedChanges(context.run),
  });
  const { approvedPlan, changes, events } = state;
  if (approvedPlan && !changes.some((change) => isOwnChange(change) && change.seq > approvedPlan.approval.seq)) {
    const unticked = (text: string): string => text.replace(/\[x\]/gi, '[ ]');
    await updatePlanFile(context, (text) =>
      unticked(text) === unticked(approvedPlan.approval.text) ? approvedPlan.approval.text : text,
    );
  } else if (approvedPlan) {
    const lost = events
      .slice(approvedPlan.approval.seq)
      .flatMap((event) => (event.type === 'step_ticked' && !approvedPlan.ticks.has(event.step) ? event.step : []));
    await updatePlanFile(context, (text) => lost.reduce((now, step) => withTick(now, step, false), text));
  }
  const foundGone = result.restored.length + result.deleted.length === 0 && changesFoundGone(state).length > 0;
  return foundGone ? { ...result, foundGone } : result;
}

/** Brings back what the newest Undo or Revert took. If later edits block all of that, the one before it is tried. */
export async function redo(context: TaskContext): Promise<UndoResult> {
  const { run } = context;
  const left: LeftFile[] = [];
  for (const { event, paths, ticks } of run.state.undos.toReversed()) {
    const steps = event.changes.filter(({ path }) => paths.has(path));
    const planned = await planRevert(run.checkout, run.blobs, steps);
    left.push(...withSavedVersions(run, planned.left, steps));
    if (planned.changes.length === 0 && planned.left.length > 0 && planned.left.length === paths.size) continue;
    const index = event.index ?? [];
    const intent = { redoes: event.seq, changes: planned.changes, left, paths: [...paths], index };
    const result = await applyRevert(context, intent);
    const back = ticks.filter((step) => run.state.approvedPlan?.ticks.has(step));
    await updatePlanFile(context, (text) => back.reduce((now, step) => withTick(now, step), text));
    return result;
  }
  return undoResult([], left);
}
