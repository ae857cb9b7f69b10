import { refuseUnknownAgents } from '../../chains/calling/checked-choices';
import type { Run, RunOptions } from '../../core/engine';
import { usage } from '../arguments';
import { conclude } from '../conclude';
import { type Context, findRun } from '../context';
import { follow } from '../follow';
import { readMessage } from '../message';
import { oneOf, ordinal, runOptions } from '../options';
import type { Result } from '../outcome';
import { say } from '../terminal';
import { tellUndo } from './undo';

async function retry(context: Context, run: Run, seq: number, { models, ...rest }: RunOptions): Promise<Result> {
  refuseUnknownAgents(context.engine.catalog().agents, run.state.main.chain, models);
  const [model, ...others] = Object.values(models ?? {});
  if (!model || others.length > 0)
    throw usage('--retry needs one --model PROVIDER/MODEL, for the agent that takes over.');
  if (context.operands.length > 0 || context.flags.outside) throw usage('--retry takes no message and no --outside.');
  const branch = await run.retry(seq, model, rest);
  say(`Retrying from handoff #${seq} as run ${branch.state.id}.`);
  await follow(context, branch, async () => {});
  return conclude(context, branch.state);
}

export async function resume(context: Context): Promise<Result> {
  const { engine, flags } = context;
  const options = runOptions(flags);
  const outside = oneOf(flags.outside, 'outside', ['keep', 'revert']);
  const retryAt = ordinal(flags.retry, 'retry');
  const message = await readMessage(context);
  if (flags.file && !message.text) throw usage('--file goes with a message: baton resume MESSAGE --file PATH');
  const run = engine.open(findRun(engine, flags.run).id);
  if (retryAt !== undefined) return retry(context, run, retryAt, options);
  if (Object.keys(options).length > 0) await run.reconfigure(options);

  await follow(context, run, async () => {
    if (outside) tellUndo(await run.settleOutside(outside), say);
    if (message.text) await run.send(message);
    else if (!outside) await run.resume();
  });
  return conclude(context, run.state);
}
