// The part of the judge that reads the runs of the proof and the checks: what is fixed, what broke, and what is excused.
import type { TestResult } from '../core/test-report';
import type { JudgedCheck, TestSummary, Verdict } from '../core/verdict';
import {
  type Comparison,
  commandsOfPlan,
  newOrAlteredTests,
  proves,
  type Results,
  runsWithoutChange,
  testsWereAltered,
} from './proof';
import {
  summarizeTests,
  type CheckRun,
  failedTests,
  hasFailed,
  hasPassed,
  isComplete,
  ranNoTest,
  runsOf,
  tally,
} from './test-results';

const MAX_FAILURES_SHOWN = 20;

interface CommandFindings extends Pick<Verdict, 'checks' | 'proofs' | 'tests' | 'unproven'> {
  /** Some command failed without the change and passes with it. */
  failedThenPassed: boolean;
}

export function judgeCommands(evidence: Comparison & { results: Results }): CommandFindings {
  const { plan, results } = evidence;
  const { baseline, withTests, copy, after } = results;
  const without = runsWithoutChange(evidence, results);
  const fresh = newOrAlteredTests(evidence, baseline);
  const known = tally(baseline);
  const isNew = ({ name }: TestResult): boolean => !known.has(name);
  const othersAlone = soundRunsOfOthers(plan.checks, results);
  // A test that someone else has added, and that fails in the same way without the change, is not the run's to pass.
  // The control has no such test, so it cannot show that an agent's command did not break it.
  const late = [
    ...failingAlike(results.lateBaseline ?? [], after),
    ...failingAlike(results.control ? [] : othersAlone, after, isNew),
  ];
  const earlier = [withTests, baseline, late];
  const beforeTests = testsWereAltered(evidence) || copy ? [] : baseline;
  const tests = summarizeTests({ earlier, without, beforeTests, after, isNewOrAltered: fresh.includes });
  const judged = (commands: readonly string[], excusesOld: boolean): JudgedCheck[] =>
    commands.flatMap((command) => {
      const before = [without, ...earlier].map((runs) => runsOf(runs, command)).find((runs) => runs.length > 0);
      const check = judgeCommand(
        after.filter((run) => run.command === command),
        excusesOld ? oldFailures(command, [...baseline, ...late], tests) : new Set(),
      );
      return check ? { ...check, failedBefore: before?.every(hasFailed) } : [];
    });

  const proofs = judged(plan.proof ?? [], false);
  const passesWithout = (command: string): boolean => runsOf(without, command).some(hasPassed);
  // Old failures are excused only if a proof holds, as nothing else says which failure the plan was meant to fix.
  const proofHolds =
    proofs.length > 0 && proofs.every(({ command, outcome }) => outcome === 'passed' && !passesWithout(command));
  const checks = judged(plan.checks, proofHolds).map((check) =>
    check.outcome === 'failed' && othersBroke(check.command, { ...results, othersAlone }, proofHolds)
      ? { ...check, failsWithout: true }
      : check,
  );
  const passesAnyway = (plan.proof ?? []).some(passesWithout) || passesByOtherMeans(results, tests, fresh.includes);
  const failedThenPassed =
    !passesAnyway &&
    commandsOfPlan(plan).some((command) => {
      const atStart = runsOf([...baseline, ...(results.lateBaseline ?? [])], command);
      return proves({ atStart, without: runsOf(without, command), after: runsOf(after, command) }, tests, fresh.any);
    });
  const tried = copy?.without.map(({ command }) => command) ?? [];
  const copyFailed = copy !== undefined && !copy.with.some(hasPassed) && !copy.without.some(hasPassed);
  const passed = passesAnyway || (tried.length > 0 && tried.every(passesWithout));
  const byOthers = failuresByOthers(checks, { ...results, othersAlone });
  const added = countNew(tests?.broken ?? [], results);
  return {
    checks,
    proofs,
    tests: tests && {
      ...tests,
      ...(added > 0 && { broken_new: added }),
      ...(byOthers.length > 0 && { failing_without: byOthers }),
    },
    failedThenPassed,
    unproven: copyFailed ? 'copy' : passed ? 'passes_without' : undefined,
  };
}

/** How many of these tests are run by a command that ran to its end before the change, and did not have them then. */
function countNew(names: readonly string[], { baseline, lateBaseline = [], withTests, after }: Results): number {
  const before = [...baseline, ...lateBaseline];
  const seen = tally([...before, ...withTests]);
  const comparable = tally(after.filter(({ command }) => runsOf(before, command).some(isComplete)));
  return names.filter((name) => comparable.has(name) && !seen.has(name)).length;
}

/** The checks' runs with only others' changes, except where the control shows that the copy itself makes one fail. */
function soundRunsOfOthers(checks: readonly string[], { baseline, othersAlone = [], control }: Results): CheckRun[] {
  const isSound = (command: string): boolean => {
    if (!control) return true;
    const old = new Set(failuresOf(baseline, command));
    return runsOf(control, command).length > 0 && failuresOf(control, command).every((failure) => old.has(failure));
  };
  return othersAlone.filter(({ command }) => checks.includes(command) && isSound(command));
}

/** The tests of failed checks that began to fail after the start, and fail alike with only others' changes. */
function failuresByOthers(checks: readonly JudgedCheck[], { baseline, othersAlone = [], after }: Results): string[] {
  const old = new Set(baseline.flatMap(failedTests).map(({ name }) => name));
  const comparable = checks
    .filter(({ command, outcome }) => outcome === 'failed' && runsOf(baseline, command).length > 0)
    .flatMap(({ command }) => runsOf(othersAlone, command));
  const alike = failingAlike(comparable, after, ({ name }) => !old.has(name));
  return [...tally(alike).keys()];
}

/**
 * Whether a test that failed at first now passes without the change, so that something else, such as its set-up, fixed
 * it.
 */
function passesByOtherMeans(
  { baseline, withTests, copy }: Results,
  tests: TestSummary | undefined,
  isNewOrAltered: (test: TestResult) => boolean,
): boolean {
  const [first, approved, flaky] = [tally(baseline), tally(withTests), new Set(tests?.flaky)];
  return [...tally(copy?.without ?? [])].some(([name, { test, failed }]) => {
    const earlier = approved.get(name) ?? (withTests.length > 0 && isNewOrAltered(test) ? undefined : first.get(name));
    return failed === 0 && earlier?.passed === 0 && !flaky.has(name);
  });
}

/**
 * The tests that were already failing before the change. Failures that the sandbox may have caused are left out,
 * because they could hide that the change broke the test.
 */
function oldFailures(command: string, baseline: readonly CheckRun[], tests: TestSummary | undefined): Set<string> {
  const broken = new Set(tests?.broken);
  // Two checks may run one test with different settings, so it is no old failure if this command saw it pass.
  const own = tally(runsOf(baseline, command));
  const names = baseline.flatMap(failedTests).map(({ name }) => name);
  const denied = tally(baseline.filter((run) => run.denied));
  return new Set(names.filter((name) => !broken.has(name) && !denied.get(name)?.failed && own.get(name)?.failed !== 0));
}

/**
 * Keeps the failures in a scratch copy whose messages match the real ones, ignoring numbers. The copy may cause others.
 */
export function failingAlike(
  inCopy: readonly CheckRun[],
  after: readonly CheckRun[],
  only: (test: TestResult) => boolean = () => true,
): CheckRun[] {
  return inCopy.flatMap((run) => {
    const real = new Set(runsOf(after, run.command).flatMap(failedTests).map(keyOf));
    const tests = failedTests(run).filter((test) => real.has(keyOf(test)) && only(test));
    return run.report && tests.length > 0 ? { ...run, report: { ...run.report, tests } } : [];
  });
}

const withoutNumbers = (text: string): string => text.replace(/\d+/g, '');
const keyOf = ({ name, message = '' }: TestResult): string => `${name}\n${withoutNumbers(message)}`;

/** A key for each failure of a command: a test, an error, or else its whole output. */
function failuresOf(runs: readonly CheckRun[], command: string): string[] {
  return runsOf(runs, command)
    .filter(hasFailed)
    .flatMap((run) => {
      const errors = run.report?.errors.map(({ file, message }) => withoutNumbers(`${file}\n${message}`)) ?? [];
      const named = [...failedTests(run).map(keyOf), ...errors];
      return named.length > 0 && !run.report?.partial ? named : [...named, withoutNumbers(run.output)];
    });
}

/** Whether all that fails in this check began to fail after the start, and fails alike with only others' changes. */
function othersBroke(command: string, { baseline, othersAlone = [], after }: Results, excusesOld: boolean): boolean {
  const [old, alone] = [new Set(failuresOf(baseline, command)), new Set(failuresOf(othersAlone, command))];
  const now = failuresOf(after, command);
  const added = now.filter((failure) => !old.has(failure));
  // Without a proof, an old failure may be the very one that the plan was meant to fix.
  const isComparable = runsOf(baseline, command).length > 0 && (excusesOld || old.size === 0);
  return isComparable && added.length > 0 && added.every((failure) => alone.has(failure));
}

/** `runs` has a second entry when a new failure was run again, to tell it from a flaky test. */
function judgeCommand(runs: readonly CheckRun[], old: ReadonlySet<string>): JudgedCheck | undefined {
  const last = runs.at(-1);
  if (!last) return undefined;
  const { report, ...result } = last;
  if (last.refused) return { ...result, outcome: 'refused' };
  const counts = tally(runs);
  const failures = [...counts.values()].filter(({ test, passed }) => passed === 0 && !old.has(test.name));
  const onlyTestsFailed = (run: CheckRun): boolean => isComplete(run) && failedTests(run).length > 0;
  const excused = failures.length === 0 && (!hasFailed(last) || onlyTestsFailed(last));
  const outcome = ranNoTest(last) ? 'empty' : runs.every(hasPassed) ? 'passed' : excused ? 'excused' : 'failed';
  return {
    ...result,
    outcome,
    ran: report && counts.size,
    ...(report && report.errors.length > 0 && { errored: true }),
    failures: failures.length > 0 ? failures.slice(0, MAX_FAILURES_SHOWN).map(({ test }) => test) : undefined,
  };
}
