import type { TestReport, TestResult } from '../core/test-report';
import type { CheckResult, TestAccount } from '../core/verdict';

/** One run of a check or a proof, with what its test runners reported. */
export interface CheckRun extends CheckResult {
  report?: TestReport;
}

/** A failure that makes a test fixed or broken must be seen this often, so that chance does not decide. */
export const SIGHTINGS = 2;

export const runsOf = (runs: readonly CheckRun[], command: string): CheckRun[] =>
  runs.filter((run) => run.command === command && !run.refused);

export const testsRun = ({ report }: CheckRun): TestResult[] =>
  report?.tests.filter(({ status }) => status !== 'skipped') ?? [];

export const failedTests = ({ report }: CheckRun): TestResult[] =>
  report?.tests.filter(({ status }) => status === 'failed') ?? [];

/** The report counts beside the exit code, which the code under test can set. */
export function hasFailed(run: CheckRun): boolean {
  return run.exitCode !== 0 || failedTests(run).length > 0 || (run.report?.errors.length ?? 0) > 0;
}

/** Every test had its turn, and nothing failed but tests. */
export function isComplete({ exitCode, report }: CheckRun): boolean {
  return exitCode !== null && report !== undefined && report.errors.length === 0 && !report.partial;
}

export const ranNoTest = (run: CheckRun): boolean => isComplete(run) && testsRun(run).length === 0;

const NO_RUNNER = /No module named '?(?:pytest|tox|nose2?)\b|no test target named|Missing script/;

/** It never reached a test, for want of a program, a script or a test that its runner can find. */
export const didNotStart = (run: CheckRun): boolean =>
  ranNoTest(run) || (testsRun(run).length === 0 && (run.exitCode === 127 || NO_RUNNER.test(run.output)));

export const hasPassed = (run: CheckRun): boolean => !hasFailed(run) && !ranNoTest(run);

export interface Tally {
  test: TestResult;
  passed: number;
  failed: number;
}

/** How often each test passed and failed, by name. */
export function tally(runs: readonly CheckRun[]): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  for (const test of runs.flatMap(testsRun)) {
    const counts = tallies.get(test.name) ?? { test, passed: 0, failed: 0 };
    counts[test.status === 'passed' ? 'passed' : 'failed'] += 1;
    tallies.set(test.name, counts);
  }
  return tallies;
}

export interface Observations {
  /** Runs without the change, whatever the tests were then. */
  earlier: readonly (readonly CheckRun[])[];
  /** Runs without the change, with the tests as they are now. */
  without: readonly CheckRun[];
  /** Runs from before the plan's tests were applied. They speak for the tests that those left as they were. */
  beforeTests: readonly CheckRun[];
  after: readonly CheckRun[];
  isNewOrAltered: (test: TestResult) => boolean;
}

/** Sorts the tests by what became of them. Undefined where no runner's output is understood. */
export function accountForTests({
  earlier,
  without,
  beforeTests,
  after,
  isNewOrAltered,
}: Observations): TestAccount | undefined {
  if (!after.some((run) => run.report)) return undefined;
  const [now, before] = [tally(after), tally(without)];
  for (const [name, counts] of tally(beforeTests))
    if (!before.has(name) && counts.failed > 0 && !isNewOrAltered(counts.test)) before.set(name, counts);
  const past = [before, ...earlier.map(tally)];
  const unloadable = testsThatCouldNotLoad(without, after);
  const account: TestAccount = { fixed: [], broken: [], still_failing: [], flaky: [], ran: now.size };
  const disagrees = (counts: Tally | undefined): boolean =>
    counts !== undefined && counts.passed > 0 && counts.failed > 0;
  for (const [name, counts] of now) {
    const seen = before.get(name);
    if (disagrees(counts) || past.some((each) => disagrees(each.get(name)))) account.flaky.push(name);
    else if (counts.failed > 0) {
      const known = past.map((each) => each.get(name)).find(Boolean);
      const failedBefore = known ? known.failed > 0 : unloadable.has(name) && isNewOrAltered(counts.test);
      account[failedBefore ? 'still_failing' : 'broken'].push(name);
    } else if (seen ? seen.failed >= SIGHTINGS : unloadable.has(name) && isNewOrAltered(counts.test))
      account.fixed.push(name);
  }
  return account;
}

/** The tests of each command that, without the change, always stopped at a build or import error. */
function testsThatCouldNotLoad(without: readonly CheckRun[], after: readonly CheckRun[]): Set<string> {
  const names = after.flatMap((run) => {
    const runs = runsOf(without, run.command);
    // A build that fails before the runner starts leaves no report at all.
    const stopped = runs.every((each) => (each.report ? each.report.errors.length > 0 : Boolean(each.exitCode)));
    return runs.length >= SIGHTINGS && stopped ? testsRun(run).map(({ name }) => name) : [];
  });
  return new Set(names);
}
