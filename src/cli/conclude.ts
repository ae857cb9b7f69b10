import { hasUnappliedChanges } from '../core/attempts';
import { MAIN_TASK } from '../core/events';
import { gradeOf, headline, lastHeadline } from '../core/headline';
import { whyUnlanded } from '../core/outside-agent';
import type { Question } from '../core/question';
import type { RunState } from '../core/state';
import { currentVerdict, isVerifyOnly, runCost } from '../core/state-facts';
import type { Verdict } from '../core/verdict';
import { masked, mayQuotePrivate, publicVerdict } from '../privacy/redact';
import type { Context } from './context';
import { describePlan, describeSpending } from './describe';
import { answerHint, describeQuestion } from './describe-question';
import { describeVerdict } from './describe-verdict';
import type { Result } from './outcome';
import { print, say } from './terminal';

const COLOURS = { proven: 'green', clean: 'bold', failed: 'red', unverified: 'yellow' } as const;
const PERMISSIONS: readonly Question['kind'][] = ['write', 'save', 'readonly', 'command', 'scope', 'host', 'trust'];

function statusOf(state: RunState, required: Context['required']): Result['status'] {
  if (state.status === 'failed') return 'failed';
  if (state.status !== 'done') return 'paused';
  const verdict = currentVerdict(state);
  const isEnough =
    required === 'proven'
      ? verdict?.proven
      : required === 'clean'
        ? verdict?.state === 'clean'
        : verdict?.state !== 'failed';
  return isEnough ? 'done' : 'failed';
}

function printVerdict(verdict: Verdict, { id, approvedPlan, checkout }: RunState): void {
  say(`\n${verdict.proven ? '✓ ' : ''}${headline(verdict)}`, COLOURS[gradeOf(verdict)]);
  say(describeVerdict(verdict));
  if (verdict.outside.length > 0)
    say(`Settle the changes outside the plan: baton resume --run ${id} --outside keep|revert`);
  if (verdict.reasons.includes('tests')) say(`Settle the weakened tests: baton resume --run ${id} --tests keep|revert`);
  if (verdict.reasons.includes('rule') || verdict.reasons.includes('errors'))
    say(`Waive the broken rules and new errors: baton resume --run ${id} --waive`);
  if (verdict.changed.length === 0 || isVerifyOnly(approvedPlan) || checkout !== undefined) return;
  if (verdict.state !== 'failed') say(`Commit it: baton commit --run ${id}`, 'dim');
  say(`Take it all back: baton undo --run ${id}`, 'dim');
}

function printUnlanded({ unlanded, id }: RunState): void {
  say('These changes of the outside agent were held back:', 'yellow');
  for (const change of unlanded.values()) {
    say(`  ${change.path}${change.after === null ? ' (deleted)' : ''}: ${whyUnlanded(change)}`);
    if (change.saved) say(`    ${change.saved}`, 'dim');
  }
  say(`To keep one: baton resume --run ${id} --keep FILE`);
}

async function printPause({ flags, guard }: Context, state: RunState, question: Question | undefined): Promise<void> {
  // At a terminal, the prompt has just shown the question.
  if (question && !process.stdin.isTTY) {
    const hidden = flags.json && mayQuotePrivate(question, state);
    say(
      hidden
        ? '\nThe question may quote private text, so --json leaves it out.'
        : `\n${describeQuestion(await masked(question, guard))}`,
    );
  }
  const command = `baton resume --run ${state.id} ${question ? answerHint(question) : ''}`.trimEnd();
  say(`${question ? 'Paused' : 'Stopped'}. To go on: ${command}`, 'yellow');
}

/** The last reply goes to stdout, unless the person has just watched it stream by. */
function printReply({ flags, startedAt }: Context, state: RunState): void {
  if (flags.json || (process.stdout.isTTY && process.stderr.isTTY)) return;
  const reply = state.events.findLast((event) => event.type === 'reply' && event.task === MAIN_TASK);
  if (reply?.type === 'reply' && reply.time >= startedAt && reply.text.trim()) print(reply.text.trim());
}

/** Prints the outcome of a run that has ended or paused, and what the user can do next. */
export async function conclude(context: Context, state: RunState): Promise<Result> {
  const { command, flags, guard } = context;
  const question = state.status === 'paused' ? state.questions.values().next().value?.question : undefined;
  const result: Result = {
    status: statusOf(state, context.required),
    run: state.id,
    seq: state.events.length,
    cost: runCost(state),
  };
  result.plan = state.plan?.path ?? (state.approvedPlan?.approval.path || undefined);
  const verdict = currentVerdict(state);
  if (verdict) result.verdict = await masked(flags.json ? publicVerdict(verdict, state) : verdict, guard);
  if (verdict) result.headline = headline(verdict);

  if (
    command === 'plan' &&
    state.plan &&
    (result.status === 'done' || question?.kind === 'approval' || question?.kind === 'release')
  ) {
    result.status = 'done';
    if (!(flags.json && state.plan.private)) say(`\n${describePlan(state.plan)}`);
    say(`To carry it out: baton implement ${state.plan.path}`);
    if (!flags.json) print(state.plan.path);
  } else if (result.status === 'paused') {
    if (question) result.waiting_for = PERMISSIONS.includes(question.kind) ? 'approval' : question.kind;
    await printPause(context, state, question);
  } else if (command === 'plan' && result.status === 'done') {
    // A script that gets exit 0 expects a plan.
    Object.assign(result, { status: 'paused', waiting_for: 'question' });
    printReply(context, state);
    say(`No plan was saved. To reply: baton resume --run ${state.id} MESSAGE`, 'yellow');
  } else if (state.status === 'failed' && state.error) {
    result.error = state.error;
  } else {
    printReply(context, state);
    if (result.verdict) printVerdict(result.verdict, state);
    else if (state.verdict) say(`\n${lastHeadline(state, state.verdict.verdict)}`, 'yellow');
    if (result.status === 'failed' && verdict?.state !== 'failed')
      say(`That is less than --require ${context.required}.`, 'red');
  }
  if (state.unlanded.size > 0) {
    result.unlanded = [...state.unlanded.values()].map(({ path, why, saved }) => ({ path, why, saved }));
    printUnlanded(state);
  }
  if (hasUnappliedChanges(state)) {
    result.checkout = context.engine.open(state.id).checkout().roots[0]?.path;
    say(`The changes are in the run's own checkout: ${result.checkout}`);
    say(`See them: baton diff --run ${state.id}\nMerge them into the workspace: baton apply --run ${state.id}`);
  }
  say(`Run ${state.id}: ${describeSpending(state)}`, 'dim');
  return result;
}
