import type { EventOf } from '../core/events';
import type { RunState } from '../core/state';
import { isOwnChange } from '../core/state-facts';

export function foldReverted(state: RunState, event: EventOf<'reverted'>): void {
  state.reverting = undefined;
  const [seqs, paths] = [new Set(event.undone), new Set(event.paths)];
  for (const change of state.changes) {
    if (change.undone || !seqs.has(change.seq) || !paths.has(change.path)) continue;
    change.undone = true;
    change.undoneBy = event.seq;
  }
  // A reverted hunk undoes only part of a change, so it is recorded as a change of its own.
  if (seqs.size === 0) {
    for (const change of event.changes)
      state.changes.push({ ...change, seq: event.seq, task: event.task, undone: false });
  }
  for (const { path } of event.changes) paths.add(path);
  for (const path of paths) state.unreportedReverts.add(path);
  const { changedAt } = state;
  if (paths.size > 0) state.changedAt = event.seq;
  const ticked = [...(state.approvedPlan?.ticks ?? [])];
  if (!state.changes.some(isOwnChange)) state.approvedPlan?.ticks.clear();
  else if (event.since !== undefined) untickAfter(state, event.since);
  const ticks = ticked.filter((step) => !state.approvedPlan?.ticks.has(step));
  const prepared = state.approvedPlan?.prepared ?? false;
  if (event.changes.length + ticks.length + (event.index?.length ?? 0) > 0)
    state.undos.push({ event, paths, ticks, prepared, changedAt });
}

export function foldRedone(state: RunState, event: EventOf<'redone'>): void {
  state.reverting = undefined;
  const paths = new Set(event.paths);
  for (const change of state.changes) {
    if (!paths.has(change.path)) continue;
    if (change.undoneBy === event.of) Object.assign(change, { undone: false, undoneBy: undefined });
    if (change.seq === event.of) change.undone = true;
  }
  for (const path of paths) if (!state.unreportedReverts.delete(path)) state.unreportedReverts.add(path);
  const undo = state.undos.find((each) => each.event.seq === event.of);
  // An Undo that found everything gone left nothing to redo, but its changes can come back by themselves.
  if (!undo) return;
  for (const path of paths) undo.paths.delete(path);
  // Step numbers belong to one plan, so ticks come back only if no other plan has been approved since.
  const { approvedPlan } = state;
  if (approvedPlan && approvedPlan.approval.seq < event.of) {
    for (const step of undo.ticks) approvedPlan.ticks.add(step);
    approvedPlan.prepared ||= undo.prepared && event.conflicts.length === 0 && undo.paths.size === 0;
  }
  if (undo.paths.size === 0) state.undos = state.undos.filter((each) => each !== undo);
  // A verdict from before the Undo is current again, unless its files are then found to differ.
  const { verdict } = state;
  const isAsBefore = undo.paths.size === 0 && state.changedAt === event.of;
  state.changedAt = isAsBefore && verdict?.files !== undefined && verdict.seq < event.of ? undo.changedAt : event.seq;
}

function untickAfter({ approvedPlan, events }: RunState, since: number): void {
  if (!approvedPlan) return;
  const earlier = new Set(
    events.slice(approvedPlan.approval.seq, since).flatMap((event) => (event.type === 'step_ticked' ? event.step : [])),
  );
  for (const step of approvedPlan.ticks)
    if (!earlier.has(step) && !approvedPlan.approval.plan.steps[step - 1]?.done) approvedPlan.ticks.delete(step);
}
