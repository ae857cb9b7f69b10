import { isCheckEffect, isTestsEffect } from '../../core/effect-ids';
import type { EventOf, RunEvent } from '../../core/events';
import type { Contract } from '../../core/state';
import { currentVerdict } from '../../core/state-facts';
import type { Reason } from '../../core/verdict';
import { Audience } from '../../privacy/audience';
import { verdictText } from '../../prompt/verdict-text';
import { modelOf } from '../calling/model-choice';
import { windowFor } from '../calling/model-window';
import { agentOf, record, type Work } from '../work';
import { compareWithVerdict } from './verify';

const REPAIR_OUTPUT_TOKENS = 4000;

/**
 * How often each reason goes back to the implementer. A weakened test may be needed, so it is asked once to restore
 * it or say why. What lies outside the plan is the user's to settle, and an agent that changed nothing has said why.
 */
const REPAIRS: Record<Reason, number> = {
  check: 2,
  proof: 2,
  errors: 2,
  unfinished: 1,
  tests: 1,
  rule: 1,
  outside: 0,
  unchanged: 0,
};

/** An agent changed or ran something, or was asked to repair. */
const isWork = (event: RunEvent): boolean =>
  (event.type === 'effect_started' &&
    !isCheckEffect(event.id) &&
    !isTestsEffect(event.id) &&
    !event.id.startsWith('output:')) ||
  (event.type === 'note' && event.repair === true);

/** Whether this reply ends work, and is not just an answer to a question about an earlier verdict. */
function endsWork({ drive: { state } }: Work, contract: Contract, reply: EventOf<'reply'>): boolean {
  const earlier = state.events.findLast(
    (event) => event.type === 'verdict' && event.seq < reply.seq && event.seq > contract.approval.seq,
  );
  return !earlier || state.events.slice(earlier.seq).some(isWork);
}

export async function needsVerdict(work: Work, contract: Contract, reply: EventOf<'reply'>): Promise<boolean> {
  const { state } = work.drive;
  if (state.verdict && state.verdict.seq > reply.seq) return state.verdict.seq < state.changedAt;
  if (endsWork(work, contract, reply)) return true;
  await compareWithVerdict(work.drive);
  return currentVerdict(state) === undefined;
}

/** Tells the implementer what the verdict found, if that is its to mend. */
export async function sentBackForRepair(work: Work, contract: Contract, reply: EventOf<'reply'>): Promise<boolean> {
  const { drive } = work;
  const verdict = currentVerdict(drive.state);
  // What the user took back is not the agent's to put in again.
  if (!verdict || !endsWork(work, contract, reply)) return false;
  if (!verdict.reasons.some((reason) => contract.repairs < REPAIRS[reason])) return false;
  const model = await modelOf(work);
  const audience = new Audience(drive, model.local);
  const room = Math.min(REPAIR_OUTPUT_TOKENS, windowFor(model, agentOf(work)).capacity / 6);
  const text = `${verdictText(audience, verdict, room)}\nRepair this within the plan, then reply again. If you cannot, say why.`;
  record(work, { type: 'note', text, repair: true, private: audience.tainted || undefined });
  return true;
}
