// Baton's main job, in the order in which it happens: plan, approve, implement, judge, repair.
// Every other chain runs through the same loop, and skips the stages that need a plan.
import { judge } from '../contract/judge';
import { hasPassed } from '../contract/test-results';
import { BatonError } from '../core/baton-error';
import { HUMAN } from '../core/definitions';
import { ownReasons } from '../core/headline';
import { t } from '../core/l10n';
import { pace } from '../core/pace';
import type { ApprovedPlan, PhaseOf } from '../core/state';
import { currentVerdict } from '../core/state-facts';
import type { Reason } from '../core/verdict';
import { verdictText } from '../prompt/verdict-text';
import { callModel } from './calling/model-call';
import { modelOf } from './calling/model-choice';
import { windowFor } from './calling/model-window';
import { agentOf, record, type TaskContext } from './context';
import { reportEndedCommands, stopCommandsForPrivacy } from './effects/agent-commands';
import { runCalls } from './effects/tool-calls';
import {
  askApproval,
  needsApproval,
  planToApprove,
  recordApproval,
  replan,
  resolveStalePlan,
} from './handoffs/approval';
import { askHuman, declineHandoff, recordHandoff } from './handoffs/handoff';
import { releaseIfPrivate } from './handoffs/release';
import { finishesImplementing, routeMessage, routeReply } from './handoffs/routing';
import { deliverMessages, reportReverts } from './inbox';
import { checkCallLimits, checkHandoffLimits } from './limits';
import { landChanges } from './outside-agents/landing';
import { briefOutsideAgent } from './outside-agents/turn';
import { escalate, takeBackFailedAttempt } from './runs/escalation';
import { enterCheckout } from './runs/isolation';
import { startRace } from './runs/race';
import { endsWork, needsVerdict, recordVerdict, runAfterChange, runWithoutChange } from './verifying/after-change';
import * as before from './verifying/before-change';
import { differencesOnDisk } from './verifying/differences';
import { gatherEvidence } from './verifying/evidence';
import { findBlindSpots } from './verifying/blind-spots';
import { offerNeeds } from './verifying/needs';

/**
 * Each pass reads the task's phase from the run's state, and records the events that move it on. Nothing else is
 * remembered, so going on after a question or a crash is just calling this again.
 */
export async function runTask(context: TaskContext): Promise<void> {
  const { run, task } = context;
  for (;;) {
    await pace();
    run.signal.throwIfAborted();
    const { phase } = task;
    if (task.agentTurn?.type === 'agent_finished') await landChanges(context, task.agentTurn);
    else if (task.parent === undefined && run.state.inbox.length > 0 && phase.kind !== 'acting')
      await deliverMessages(context);
    else if (phase.kind === 'idle') return;
    else if (phase.kind === 'routing') routeMessage(context);
    else if (phase.kind === 'thinking') await think(context);
    else if (phase.kind === 'acting') await act(context, phase);
    else if (phase.kind === 'closing') await endTurn(context, phase);
    else if (phase.kind === 'handing') await approveAndHandOff(context, phase);
    else await judgeChange(context, phase);
  }
}

// 1. Plan. The planner reads the code, and calls `submit_plan`, which saves the plan and ends its turn.

/** One model call of the active agent. The tools that its reply calls are run by `runCalls`. */
async function think(context: TaskContext): Promise<void> {
  await briefOutsideAgent(context);
  await startRace(context);
  await enterCheckout(context);
  const approvedPlan = before.planToPrepare(context);
  if (approvedPlan) return prepareToImplement(context, approvedPlan);
  before.startBaseline(context);
  reportReverts(context);
  reportEndedCommands(context);
  await checkCallLimits(context);
  await callModel(context);
  await stopCommandsForPrivacy(context);
}

async function act(context: TaskContext, reply: PhaseOf<'acting'>): Promise<void> {
  // An isolated run that waited for an answer here may have lost its checkout meanwhile.
  await enterCheckout(context);
  await runCalls(context, reply);
}

// 2. Approve. This is the only place where a plan is approved for agents, whether a card, a flag or `/quick` says yes.

async function approveAndHandOff(context: TaskContext, handoff: PhaseOf<'handing'>): Promise<void> {
  const { run } = context;
  run.boundary.refreshMarks();
  if (handoff.intent.to === HUMAN) return askHuman(context, handoff);
  await takeBackFailedAttempt(context, handoff);
  await checkHandoffLimits(context, handoff.intent);
  const model = await modelOf(context, handoff.intent.to);

  const saved = await planToApprove(context, handoff);
  if (needsApproval(context, handoff, saved) && !(await askApproval(context, handoff, model, saved)))
    return declineHandoff(context);
  if (saved && !run.services.host.trusted())
    throw new BatonError('untrusted', t('Nothing can be edited in Restricted Mode. Trust this workspace, then go on.'));
  const plan = saved && (await resolveStalePlan(context, handoff.seq, saved));
  if (plan && 'replan' in plan) return replan(context, plan.replan);

  const outgoing = await releaseIfPrivate(context, handoff, model, plan);
  if (!outgoing) return declineHandoff(context);
  if (plan) await recordApproval(context, saved, plan, outgoing.released);
  await recordHandoff(context, outgoing, model);
}

// 3. Implement. The implementer thinks and calls tools as the planner did; `Permit` holds each call to the plan.

/** Before the implementer's first model call, the plan's tests are applied and must be seen to fail. */
async function prepareToImplement(context: TaskContext, approvedPlan: ApprovedPlan): Promise<void> {
  await before.runBaseline(context);
  if (!(await before.applyPlanTests(context, approvedPlan))) return;
  const proof = await before.runProof(context, approvedPlan);
  const passed = proof.runs.filter((run) => approvedPlan.plan.proof?.includes(run.command) && hasPassed(run));
  if (passed.length > 0) return before.rejectPassingProof(context, approvedPlan, passed);
  if (!(await before.returnUnstartedProof(context, approvedPlan, proof.runs))) await before.startWork(context, proof);
}

/** A reply with no tool calls ends the turn. The implementer's work is judged before anything else happens. */
async function endTurn(context: TaskContext, turn: PhaseOf<'closing'>): Promise<void> {
  const { approvedPlan } = context.run.state;
  if (approvedPlan && finishesImplementing(context, turn)) {
    if (await needsVerdict(context, approvedPlan, turn.reply)) return void record(context, { type: 'verifying' });
    const wasWorking = endsWork(context, approvedPlan, turn.reply);
    if (wasWorking && ((await sendBackForRepair(context, approvedPlan)) || (await escalate(context, approvedPlan))))
      return;
  }
  await routeReply(context, turn);
}

// 4. Judge. The engine gathers the evidence, and the pure function `judge` gives the verdict. No model has a say.

async function judgeChange(context: TaskContext, phase: PhaseOf<'verifying'>): Promise<void> {
  const { approvedPlan } = context.run.state;
  if (!approvedPlan) throw new Error('There is no approved plan to verify.');
  const tested = await runAfterChange(context, approvedPlan, phase);
  const differences = await differencesOnDisk(context.run, approvedPlan);
  const evidence = await gatherEvidence(context, approvedPlan, differences);
  const results = await runWithoutChange(context, approvedPlan, { tested, differences, evidence });
  const verdict = judge({ ...evidence, ...(await findBlindSpots(context.run, evidence)), results });
  if (!(await offerNeeds(context, approvedPlan, verdict, results.baseline)))
    recordVerdict(context, verdict, tested.files, results);
}

// 5. Repair. A failed verdict goes back to the implementer, whose next reply is judged again.
// If that does not help and the user has listed more models, `escalate` starts again on the next one.

/**
 * How often each reason goes back. A weakened test may be needed, so the implementer is asked once to restore it or
 * say why. A change outside the plan is the user's to settle, and an agent that changed nothing has said why.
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
const REPAIR_OUTPUT_TOKENS = 4000;

/** Returns false if the verdict has nothing that the implementer should fix. */
async function sendBackForRepair(context: TaskContext, approvedPlan: ApprovedPlan): Promise<boolean> {
  const { run } = context;
  const verdict = currentVerdict(run.state);
  if (!verdict || !ownReasons(verdict).some((reason) => approvedPlan.repairs < REPAIRS[reason])) return false;
  const model = await modelOf(context);
  const filter = run.boundary.filter(model);
  const room = Math.min(REPAIR_OUTPUT_TOKENS, windowFor(model, agentOf(context)).capacity / 6);
  const text = `${verdictText(filter, verdict, room)}\nRepair this within the plan, then reply again. If you cannot, say why.`;
  record(context, { type: 'note', text, repair: true, private: filter.tainted || undefined });
  return true;
}
