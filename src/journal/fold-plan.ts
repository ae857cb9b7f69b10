import { isCheckEffect } from '../core/effect-ids';
import type { Change, EventOf, RunEvent } from '../core/events';
import { amended } from '../core/plan';
import type { RunState } from '../core/state';
import { isChangeFinished } from '../core/state-facts';
import { foldRedone, foldReverted } from './fold-undo';
import { approvedPlanAfter } from './fold-verdict';

/** Folds the events about plans, approvals, effects and changes to files. */
export function foldPlan(state: RunState, event: RunEvent): void {
  const { approvedPlan } = state;
  switch (event.type) {
    case 'plan_saved':
      if (state.plan?.text !== event.text) noteProgress(state);
      state.plan = event;
      break;
    case 'artifact_saved':
      if (state.artifacts.get(event.path)?.hash !== event.hash) noteProgress(state);
      state.artifacts.set(event.path, event);
      break;
    case 'plan_approved':
      state.approvedPlan = { ...approvedPlanAfter(state, event), previous: approvedPlan };
      state.withdrawn = undefined;
      state.verdict = undefined;
      state.changedAt = event.seq;
      break;
    case 'rewound':
      if (event.approvals) withdrawApprovals(state, event);
      break;
    case 'plan_released':
      if (state.plan) state.plan = { ...state.plan, private: undefined };
      if (approvedPlan && approvedPlan.approval.seq > (state.plan?.seq ?? 0))
        approvedPlan.approval = { ...approvedPlan.approval, private: undefined };
      break;
    case 'plan_amended':
      if (approvedPlan) approvedPlan.plan = amended(approvedPlan.plan, event);
      break;
    case 'step_ticked':
      approvedPlan?.ticks.add(event.step);
      break;
    case 'tool_result':
      if (event.outcome === 'refused') approvedPlan?.refused.push(`${event.name}: ${event.text.split('\n', 1)[0]}`);
      break;
    case 'note':
      if (approvedPlan && event.repair) approvedPlan.repairs += 1;
      if (event.undo) state.unreportedReverts.clear();
      for (const id of event.commands ?? []) state.backgroundCommands.delete(id);
      break;
    case 'delivered':
      if (approvedPlan) approvedPlan.repairs = 0;
      break;
    case 'effect_started':
      state.effects.set(event.id, { started: event });
      if ('background' in event.intent && event.intent.background) state.backgroundCommands.add(event.id);
      break;
    case 'process_started': {
      const effect = state.effects.get(event.id);
      if (effect) effect.process = event;
      break;
    }
    case 'effect_ended':
      endEffect(state, event);
      break;
    case 'kept':
      state.kept.add(event.hunk === undefined ? event.path : `${event.path}#${event.hunk}`);
      if (event.hunk !== undefined) break;
      for (const change of state.changes) {
        if (change.path !== event.path || !change.outside) continue;
        change.outside = false;
        state.changedAt = event.seq;
      }
      break;
    case 'reverting':
      state.reverting = event;
      break;
    case 'reverted':
      foldReverted(state, event);
      break;
    case 'redone':
      foldRedone(state, event);
      break;
    default:
  }
}

function withdrawApprovals(state: RunState, { message, seq }: EventOf<'rewound'>): void {
  const { approvedPlan } = state;
  const finishedAt = isChangeFinished(state) ? seq : undefined;
  while (state.approvedPlan && state.approvedPlan.approval.seq > message) {
    state.approvedPlan = state.approvedPlan.previous;
    state.verdict = undefined;
    state.changedAt = seq;
  }
  if (approvedPlan && !state.approvedPlan) state.withdrawn = { approvedPlan, finishedAt };
}

/** Something has changed, so the handoffs so far do not count as going in a circle. */
function noteProgress(state: RunState): void {
  for (const task of state.tasks.values()) task.trail = [];
}

function endEffect(state: RunState, event: EventOf<'effect_ended'>): void {
  const effect = state.effects.get(event.id);
  if (effect) effect.ended = event;
  if (event.stoppedBy === 'agent') state.backgroundCommands.delete(event.id);
  if (event.changes.length === 0) return;
  // Journals of version 1 do not name authors. An effect with no exit code was found open after a crash.
  const unknown = isCheckEffect(event.id) || (event.exitCode === undefined && !event.shutdown);
  for (const change of event.changes) {
    const author = unknown && change.command !== undefined ? 'unknown' : change.author;
    state.changes.push({ ...change, author, seq: event.seq, task: event.task, effect: event.id, undone: false });
    state.kept.delete(change.path);
  }
  const isArtifact = ({ path, command }: Change): boolean => command === undefined && state.artifacts.has(path);
  if (!event.changes.every((change) => change.byproduct || isArtifact(change))) state.changedAt = event.seq;
  noteProgress(state);
}
