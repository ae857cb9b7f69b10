import type { Run } from '../core/engine';
import type { EventOf, LiveEvent, RunEvent } from '../core/events';
import type { Question } from '../core/question';
import type { RunState } from '../core/state';
import { isUndoable } from '../core/state-facts';

export function isStored(event: RunEvent | LiveEvent): event is RunEvent {
  return 'seq' in event;
}

export function isWorking(run: Run): boolean {
  return run.busy && run.state.status === 'running';
}

export function activeAgent({ main }: RunState): string {
  return main.chain.steps[main.step]?.agent ?? main.step;
}

/** The conversation's own handoffs, not those inside delegated tasks. */
export function handoffsOf({ main }: RunState): EventOf<'handoff'>[] {
  return main.history.flatMap(({ event }) => (event.type === 'handoff' ? [event] : []));
}

export function hasChanges(state: RunState): boolean {
  return state.changes.some(isUndoable);
}

export function pendingApproval(
  state: RunState,
): (Extract<Question, { kind: 'approval' }> & { seq: number }) | undefined {
  for (const { seq, question } of state.questions.values()) {
    if (question.kind === 'approval') return { ...question, seq };
  }
  return undefined;
}
