import { quote } from 'shell-quote';
import { currentVerdict } from '../../core/state-facts';
import { conclude } from '../conclude';
import type { Context } from '../context';
import { follow } from '../follow';
import { oneOf } from '../options';
import type { Result } from '../outcome';
import { restoreTests } from '../restore-tests';
import { say } from '../terminal';

export async function verify(context: Context): Promise<Result> {
  const { engine, flags, operands } = context;
  const tests = oneOf(flags.tests, 'tests', ['keep', 'revert']);
  const run = await engine.verify({ plan: operands[0], base: flags.base, checks: flags.check, proof: flags.proof });
  await follow(context, run, async () => {
    await run.resume();
    await run.settled();
    if (!tests || !currentVerdict(run.state)?.reasons.includes('tests')) return;
    if (tests === 'keep') await run.accept({ kind: 'tests' });
    else await restoreTests(run);
  });
  const result = await conclude(context, run.state);
  if (result.verdict?.nothingToCompare && flags.base === undefined)
    say('No file differs from HEAD. To verify a branch, name the one that it is to be merged into: --base main');
  if (result.verdict?.checks.length === 0 && result.verdict.proofs.length === 0) {
    const [command = 'COMMAND'] = await engine.testCommands();
    say(`No tests were run. To run them: baton verify --check ${quote([command])}`, 'yellow');
  }
  return result;
}
