import { isCheckEffect } from './effect-ids';
import type { EventOf, RunEvent } from './events';
import type { Verdict } from './verdict';
import type { Reference } from './reference';
import type { ApprovedPlan, RecordedChange, RunState } from './state';

/** The newest plan, if it has not been approved yet. */
export function pendingPlan({ plan, approvedPlan }: RunState): EventOf<'plan_saved'> | undefined {
  return plan && plan.seq > (approvedPlan?.approval.seq ?? 0) ? plan : undefined;
}

/** Whether this is a run of `baton verify`, which has no agent and compares the files with a commit. */
export const isVerifyOnly = (plan: ApprovedPlan | undefined): boolean => plan?.approval.base !== undefined;

/** The last verdict, unless the files or the plan have changed since. */
export function currentVerdict({ verdict, changedAt }: RunState): Verdict | undefined {
  return verdict && verdict.seq > changedAt && !verdict.outdated ? verdict.verdict : undefined;
}

/** The last verdict no longer holds because none of the run's changes is left. `baton verify` has none to undo. */
export function isVerdictUndone(state: RunState, verdict = state.verdict?.verdict): boolean {
  if (!verdict || verdict.changed.length === 0 || isVerifyOnly(state.approvedPlan)) return false;
  return !currentVerdict(state) && !state.changes.some(isOwnChange);
}

/** The change under the approved plan has passed its verdict, or has been undone. */
export function isChangeFinished({ approvedPlan, verdict, changedAt, changes }: RunState): boolean {
  if (!approvedPlan || !verdict) return false;
  if (isVerifyOnly(approvedPlan)) return true;
  const own = changes.filter(({ seq, author }) => seq > approvedPlan.since && author !== 'unknown');
  return (
    (verdict.seq > changedAt && verdict.verdict.state !== 'failed') ||
    (own.length > 0 && own.every(({ undone }) => undone))
  );
}

/**
 * The approved plan that a new plan with this title revises. Once a change is finished, a different title starts a new
 * one. A plan that was taken back is revised while its changes stay, or what they broke would pass for an old failure.
 */
export function planRevisedBy(state: RunState, title: string): ApprovedPlan | undefined {
  const { approvedPlan, withdrawn, changes, changedAt } = state;
  if (!withdrawn) return title !== approvedPlan?.plan.title && isChangeFinished(state) ? undefined : approvedPlan;
  const { since, plan } = withdrawn.approvedPlan;
  const startsAnother = title !== plan.title && withdrawn.finishedAt === changedAt;
  const leftChanges = changes.some((change) => change.seq > since && isReviewed(change));
  return leftChanges && !startsAnother ? withdrawn.approvedPlan : undefined;
}

/** USD, or null when some call's price is unknown. */
export function runCost({ unpriced, spent }: RunState): number | null {
  return unpriced ? null : spent;
}

export function referenceKey({ kind, target, lines }: Reference): string {
  return `${kind}:${target}:${lines ?? ''}`;
}

/** Whether a change is the run's own work, and has not been undone. */
export function isOwnChange({ undone, author, byproduct }: RecordedChange): boolean {
  return !undone && !author && !byproduct;
}

/** Whether Undo reverts or reports a change. It passes over ignored files that a check made. */
export function isUndoable({ undone, author, byproduct }: RecordedChange): boolean {
  return !undone && !(author && byproduct);
}

/** Whether the review shows a change. One of unknown author is shown only while it is outside the plan. */
export function isReviewed(change: RecordedChange): boolean {
  return isOwnChange(change) || (!change.undone && change.outside === true);
}

/** Whether Redo would bring back an attempt that an escalation took back, and not something that the user undid. */
export function redoesFailedAttempt({ undos, events }: RunState): boolean {
  const before = events.slice(0, undos.at(-1)?.event.seq ?? 0);
  return before.findLast(({ type }) => type === 'escalated' || type === 'handoff')?.type === 'escalated';
}

/** A run's own events. Those before its last `branched` were copied from its parent. */
export function ownEvents(events: readonly RunEvent[]): readonly RunEvent[] {
  const branched = events.findLastIndex(({ type }) => type === 'branched');
  return events.slice(Math.max(0, branched));
}

/** The changes that the last Undo of each file took back. Files that the run has changed again since are left out. */
export function changesLastUndone({ changes }: RunState): RecordedChange[] {
  const newest = new Map(changes.map((change) => [change.path, change]));
  const live = new Set(changes.flatMap(({ path, undone }) => (undone ? [] : path)));
  return changes.filter(
    ({ path, undoneBy }) => undoneBy !== undefined && !live.has(path) && undoneBy === newest.get(path)?.undoneBy,
  );
}

/**
 * The changes that an Undo found gone already, and so did not write. A stash or a switch of branches takes changes away
 * only for a while, so they may be back.
 */
export function changesFoundGone(state: RunState): RecordedChange[] {
  const written = new Map(
    state.events.flatMap((event) =>
      event.type === 'reverted' ? [[event.seq, new Set(event.changes.map(({ path }) => path))] as const] : [],
    ),
  );
  const wasGone = ({ path, undoneBy = 0 }: RecordedChange): boolean => written.get(undoneBy)?.has(path) === false;
  return changesLastUndone(state).filter(wasGone);
}

/** All that Undo would try to take back. */
export const changesToUndo = (state: RunState): RecordedChange[] => [
  ...state.changes.filter(isUndoable),
  ...changesFoundGone(state),
];

/** An agent's command can change what no fingerprint covers, such as the installed dependencies. */
export function agentRanCommand(events: readonly RunEvent[], except: readonly string[] = []): boolean {
  return events.some(
    (event) =>
      event.type === 'effect_started' &&
      !isCheckEffect(event.id) &&
      (event.intent.kind === 'mcp' || (event.intent.kind === 'command' && !except.includes(event.intent.command))),
  );
}
