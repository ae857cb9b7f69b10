import { refuseUnknownAgents } from '../../chains/calling/checked-choices';
import { isIdle } from '../../chains/context';
import { globMatcher } from '../../checkout/globs';
import type { Finding, Run, RunOptions, UserMessage } from '../../core/engine';
import { currentVerdict, isChangeFinished } from '../../core/state-facts';
import { usage } from '../arguments';
import { concludeAttempts } from '../attempts';
import { type Context, findRun } from '../context';
import { follow } from '../follow';
import { readMessage } from '../message';
import { oneOf, ordinal, runOptions } from '../options';
import type { Result } from '../outcome';
import { oneLine, say } from '../terminal';
import { restoreTests } from '../restore-tests';
import { printUndo } from './undo';

async function retry(context: Context, run: Run, seq: number, { models, ...rest }: RunOptions): Promise<Result> {
  refuseUnknownAgents(context.engine.catalog().agents, run.state.main.chain, models);
  const [model, ...others] = Object.values(models ?? {});
  if (!model || others.length > 0)
    throw usage('--retry needs one --model PROVIDER/MODEL, for the agent that takes over.');
  if (context.operands.length > 0 || context.flags.outside || context.flags.tests || context.flags.waive)
    throw usage('--retry takes no message, and no --outside, --tests or --waive.');
  const branch = await run.retry(seq, model, rest);
  say(`Retrying from handoff #${seq} as run ${branch.state.id}.`);
  await follow(context, branch, async () => {});
  return concludeAttempts(context, branch);
}

/** `/quick` asks for a plan, so after a finished change it begins a run of its own, on the same chain and models. */
async function newChange(context: Context, { state }: Run, message: UserMessage): Promise<Result> {
  const { models, limits, prices, isolate, escalate, main } = state;
  const run = await context.engine.create({
    models,
    limits,
    prices,
    isolate,
    escalate,
    chain: main.chain.name,
    title: oneLine(message.text, 80),
  });
  say(`This is a new change, in run ${run.state.id}.`);
  await follow(context, run, () => run.send(message));
  return concludeAttempts(context, run);
}

/** The held-back changes that `--keep` names. */
function pathsToKeep({ state }: Run, patterns: readonly string[]): string[] {
  const waiting = [...state.unlanded.keys()];
  return patterns.flatMap((pattern) => {
    const paths = waiting.includes(pattern) ? [pattern] : waiting.filter(globMatcher([pattern], { loose: false }));
    if (paths.length > 0) return paths;
    throw usage(`No change to ${pattern} is waiting to be kept. These are: ${waiting.join(', ') || 'none'}.`);
  });
}

export async function resume(context: Context): Promise<Result> {
  const { engine, flags } = context;
  const options = runOptions(flags);
  const outside = oneOf(flags.outside, 'outside', ['keep', 'revert']);
  const tests = oneOf(flags.tests, 'tests', ['keep', 'revert']);
  const retryAt = ordinal(flags.retry, 'retry');
  const message = await readMessage(context);
  if (flags.file && !message.text) throw usage('--file goes with a message: baton resume MESSAGE --file PATH');
  const run = engine.open(findRun(engine, flags.run).id);
  const kept = pathsToKeep(run, flags.keep ?? []);
  if (retryAt !== undefined && kept.length > 0) throw usage('--retry takes no --keep.');
  if (retryAt !== undefined) return retry(context, run, retryAt, options);
  if (Object.keys(options).length > 0) await run.reconfigure(options);

  if (message.text && isChangeFinished(run.state) && isIdle(run.state)) {
    if (/^\/quick\s/.test(context.operands.join(' '))) return newChange(context, run, message);
    say('This follows up on the approved plan. For a new change, with its own plan and verdict, use baton run.', 'dim');
  }

  await follow(context, run, async () => {
    // Each of these actions leads to a new verdict, which the next action must see.
    const settle = async (act: Promise<unknown>): Promise<void> => act.then(() => run.settled());
    if (kept.length > 0) await settle(run.keepUnlanded(kept).then(() => say(`Kept: ${kept.join(', ')}`)));
    if (tests === 'revert') {
      // After a Redo, the last verdict is the one in which the tests were whole.
      if (run.state.verdict?.verdict.weakened.length === 0 && !currentVerdict(run.state))
        await settle(run.checkAgain());
      await settle(restoreTests(run));
    }
    if (outside) await settle(run.keepOrRevertOutside(outside).then((result) => printUndo(result, say)));
    const broken = run.state.verdict?.verdict.reasons.includes('rule');
    const findings: Finding[] = [
      ...(tests === 'keep' ? [{ kind: 'tests' } as const] : []),
      ...(flags.waive || (outside === 'keep' && broken) ? [{ kind: 'rule' } as const] : []),
      ...(flags.waive ? [{ kind: 'errors' } as const] : []),
    ];
    if (findings.length > 0) await settle(run.accept(...findings));
    if (message.text) await run.send(message);
    else if (!outside && !tests && !flags.waive && !flags.keep) await run.resume();
  });
  return concludeAttempts(context, run);
}
