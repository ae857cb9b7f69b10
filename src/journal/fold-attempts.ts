// Folds the events that say where a run works (the workspace or its own checkout), and its escalations and races.
import { byPath } from '../core/group-by';
import type { EventOf, RunEvent } from '../core/events';
import type { RecordedChange, RunState } from '../core/state';
import { addUpTo } from './changes';

export function foldAttempts(state: RunState, event: RunEvent): void {
  const { race } = state;
  switch (event.type) {
    case 'configured':
      state.isolate = event.isolate ?? state.isolate;
      state.escalate = event.escalate ?? state.escalate;
      state.rivals = event.race ?? state.rivals;
      break;
    case 'branched':
      state.race = undefined;
      break;
    case 'checkout_made':
      state.checkout = event.seq;
      // These were undone in the workspace, so Redo has nothing to bring back here.
      state.undos = [];
      break;
    case 'applying':
      state.applying = event;
      break;
    case 'applied':
      foldApplied(state, event);
      break;
    case 'checkout_discarded':
      foldDiscarded(state, event);
      break;
    case 'escalated':
      startAgain(state, event);
      break;
    case 'handoff':
      // What was undone before an escalation is not the user's doing, and the next model never saw it.
      if (isEscalating(state, event)) state.unreportedReverts.clear();
      break;
    case 'race_started':
      state.race = { seq: event.seq, handoff: event.handoff, attempts: event.attempts, launched: false };
      state.rivals = [];
      break;
    case 'race_won':
      if (race) Object.assign(race, { winner: event.run, applied: event.applied });
      break;
    default:
  }
  if (race && (event.type === 'checkout_made' || event.type === 'request')) race.launched = true;
}

function isEscalating({ events }: RunState, handoff: EventOf<'handoff'>): boolean {
  const cause = events.findLast(
    ({ type, task }) => task === handoff.task && /^(?:escalated|handoff_proposed)$/.test(type),
  );
  return cause?.type === 'escalated';
}

/** Removes the changes made in the checkout from the run's list, and returns those that had not been undone. */
function closeCheckout(state: RunState): RecordedChange[] {
  const since = state.checkout ?? Number.POSITIVE_INFINITY;
  const inCheckout = state.changes.filter(({ seq, undone }) => seq > since && !undone);
  state.changes = state.changes.filter(({ seq }) => seq <= since);
  Object.assign(state, { checkout: undefined, applying: undefined, reverting: undefined, undos: [] });
  return inCheckout;
}

/** From here on the run's changes are those that Apply made in the workspace, so that Undo takes back just those. */
function foldApplied(state: RunState, event: EventOf<'applied'>): void {
  const histories = byPath(closeCheckout(state));
  const applied = event.changes.flatMap((change): RecordedChange[] => {
    const steps = histories.get(change.path) ?? [];
    const { seq = event.seq, effect, command } = steps[0] ?? {};
    const outside = steps.some((step) => step.outside) || undefined;
    const whole = { ...change, seq, task: event.task, effect, command, outside, undone: false };
    // Baton itself has written each of them to the workspace, whoever made it in the checkout.
    const certain = { author: undefined, byproduct: undefined, movedIn: undefined };
    return steps.length > 0 && addUpTo(steps, change) ? steps.map((step) => ({ ...step, ...certain })) : [whole];
  });
  state.changes = [...state.changes, ...applied.sort((a, b) => a.seq - b.seq)];
  // No fingerprint is empty, so the verdict stays outdated until the checks have run in the workspace.
  if (state.verdict && event.needsSetUp) Object.assign(state.verdict, { files: '', outdated: true });
  else if (state.verdict && event.files !== undefined)
    Object.assign(state.verdict, { files: event.files, outdated: false });
  else if (state.verdict) state.verdict.outdated = true;
}

function foldDiscarded(state: RunState, { seq }: EventOf<'checkout_discarded'>): void {
  const lost = closeCheckout(state);
  if (lost.length === 0) return;
  for (const { path } of lost) state.unreportedReverts.add(path);
  state.changedAt = seq;
  if (state.approvedPlan) Object.assign(state.approvedPlan, { prepared: false, round: seq, ticks: new Set() });
}

/** The conversation goes back to just before the handoff. Only what the user has said since is kept. */
function startAgain(state: RunState, { seq, handoff, model, intent }: EventOf<'escalated'>): void {
  const { main, approvedPlan } = state;
  main.history = main.history.flatMap((entry) => {
    if (entry.event.seq < handoff) return entry;
    return entry.event.type === 'user_message' ? { ...entry, step: intent.from } : [];
  });
  main.threads.clear();
  main.compactions.clear();
  Object.assign(main, { step: intent.from, phase: { kind: 'handing', intent, seq }, trail: [], handoffs: [] });
  state.models = { ...state.models, [intent.to]: model };
  state.verdict = undefined;
  state.changedAt = seq;
  if (approvedPlan) Object.assign(approvedPlan, { prepared: false, round: seq, repairs: 0, refused: [] });
}
