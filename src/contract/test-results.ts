import type { TestReport, TestResult } from '../core/test-report';
import type { CheckResult, TestSummary } from '../core/verdict';

/** One run of a check or a proof, with what its test runners reported. */
export interface CheckRun extends CheckResult {
  report?: TestReport;
}

/** A test must fail this often to count as fixed or broken, so that a flaky failure does not decide. */
export const FAILURES_TO_CONFIRM = 2;

export const runsOf = (runs: readonly CheckRun[], command: string): CheckRun[] =>
  runs.filter((run) => run.command === command && !run.refused);

export const testsRun = ({ report }: CheckRun): TestResult[] =>
  report?.tests.filter(({ status }) => status !== 'skipped') ?? [];

export const failedTests = ({ report }: CheckRun): TestResult[] =>
  report?.tests.filter(({ status }) => status === 'failed') ?? [];

/** The report is checked as well as the exit code, because the code under test can set that. */
export function hasFailed(run: CheckRun): boolean {
  return run.exitCode !== 0 || failedTests(run).length > 0 || (run.report?.errors.length ?? 0) > 0;
}

/** Whether the runner reached every test, and any failure was that of a test and not of the build. */
export function isComplete({ exitCode, report }: CheckRun): boolean {
  return exitCode !== null && report !== undefined && report.errors.length === 0 && !report.partial;
}

export const ranNoTest = (run: CheckRun): boolean => isComplete(run) && testsRun(run).length === 0;

const NO_RUNNER = /No module named '?(?:pytest|tox|nose2?)\b|no test target named|Missing script/;

/** Whether the command never reached a test, because a program or script is missing or the runner found none. */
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

/**
 * Whether a failing test fails in a subtest that did not fail before. Rows move, and a label may hold a random value, so
 * a subtest is known by either its label or its place.
 */
export function failsInNewSubtest({ failedSubtests: now = [] }: TestResult, before: TestResult | undefined): boolean {
  const old = before?.failedSubtests ?? [];
  const [labels, places] = [new Set(old.map(({ label }) => label)), new Set(old.map(({ index }) => index))];
  return now.length > old.length || now.some(({ label, index }) => !labels.has(label) && !places.has(index));
}

export interface Observations {
  /** Runs without the change, whatever the tests were then. */
  earlier: readonly (readonly CheckRun[])[];
  /** Runs without the change, with the tests as they are now. */
  without: readonly CheckRun[];
  /** Runs from before the plan's tests were applied. They are used for the tests that the plan did not alter. */
  beforeTests: readonly CheckRun[];
  after: readonly CheckRun[];
  isNewOrAltered: (test: TestResult) => boolean;
}

/** Sorts the tests into fixed, broken, still failing and flaky. Undefined if no runner's output is understood. */
export function summarizeTests({
  earlier,
  without,
  beforeTests,
  after,
  isNewOrAltered,
}: Observations): TestSummary | undefined {
  if (!after.some((run) => run.report)) return undefined;
  const [now, before] = [tally(after), tally(without)];
  for (const [name, counts] of tally(beforeTests))
    if (!before.has(name) && counts.failed > 0 && !isNewOrAltered(counts.test)) before.set(name, counts);
  const past = [before, ...earlier.map(tally)];
  const unloadable = testsThatCouldNotLoad(without, after);
  const summary: TestSummary = { fixed: [], broken: [], still_failing: [], flaky: [], ran: now.size };
  const disagrees = (counts: Tally | undefined): boolean =>
    counts !== undefined && counts.passed > 0 && counts.failed > 0;
  for (const [name, counts] of now) {
    const seen = before.get(name);
    if (disagrees(counts) || past.some((each) => disagrees(each.get(name)))) summary.flaky.push(name);
    else if (counts.failed > 0) {
      const known = past.map((each) => each.get(name)).find(Boolean);
      const failsAsBefore = ({ test }: Tally): boolean =>
        !counts.test.failedSubtests ||
        after.flatMap(failedTests).some((each) => each.name === name && !failsInNewSubtest(each, test));
      const failedBefore = known
        ? known.failed > 0 && failsAsBefore(known)
        : unloadable.has(name) && isNewOrAltered(counts.test);
      summary[failedBefore ? 'still_failing' : 'broken'].push(name);
    } else if (seen ? seen.failed >= FAILURES_TO_CONFIRM : unloadable.has(name) && isNewOrAltered(counts.test))
      summary.fixed.push(name);
  }
  return summary;
}

/** The tests of each command that, without the change, always stopped at a build or import error. */
function testsThatCouldNotLoad(without: readonly CheckRun[], after: readonly CheckRun[]): Set<string> {
  const names = after.flatMap((run) => {
    const runs = runsOf(without, run.command);
    // A build that fails before the runner starts leaves no report at all.
    const stopped = runs.every((each) => (each.report ? each.report.errors.length > 0 : Boolean(each.exitCode)));
    return runs.length >= FAILURES_TO_CONFIRM && stopped ? testsRun(run).map(({ name }) => name) : [];
  });
  return new Set(names);
}
