import { writeFileSync } from 'node:fs';
import Mocha from 'mocha';

/** How many tests passed and failed in each file. */
export type Tally = Record<string, { passed: number; failed: number }>;

/** Mocha's usual report, and a tally in the file that `--reporter-option tally=FILE` names. */
class Reporter extends Mocha.reporters.Spec {
  constructor(runner: Mocha.Runner, options: Mocha.MochaOptions) {
    super(runner, options);
    const tally: Tally = {};
    const of = (test: Mocha.Runnable) => (tally[test.file ?? test.parent?.file ?? ''] ??= { passed: 0, failed: 0 });
    runner.on('pass', (test) => of(test).passed++);
    runner.on('fail', (test) => of(test).failed++);
    runner.on('end', () => writeFileSync(options.reporterOptions.tally, JSON.stringify(tally)));
  }
}

module.exports = Reporter;
