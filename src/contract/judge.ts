import { posix } from 'node:path';
import { lineChanges } from '../checkout/line-diff';
import type { PlanFile } from '../core/plan';
import type { TestResult } from '../core/test-report';
import type { Diagnostic, JudgedCheck, Reason, TestSummary, Verdict } from '../core/verdict';
import { errorKey, weakeningKey } from './accepted';
import type { TextChange } from './change';
import { excludingPlanTests, moveSources, patchesOf } from './changed-lines';
import { fewerTests } from './fewer-tests';
import { withRowsFollowed } from './moved-rows';
import { withoutDoubtfulFailures } from './old-build';
import {
  type Comparison,
  commandsOfPlan,
  newOrAlteredTests,
  proves,
  type Results,
  runsWithoutChange,
  testsWereAltered,
} from './proof';
import { ruleFindings } from './rule-findings';
import { entriesFor, namesMany } from './scope';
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
import { isTestPath } from './weakening/paths';
import { findWeakenings } from './weakening/weakening';

/** Everything that a verdict is based on. Its plan includes the amendments and the user's own `protect` list. */
export interface Evidence extends Comparison {
  /** The `files` entries that must be carried out. Those that an amendment added only permit a change. */
  required: readonly PlanFile[];
  /** The change that is judged, `## Tests` included. */
  changes: readonly TextChange[];
  /** Files that nothing but the plan's own checks changed, as a formatter does. */
  changedByChecks: ReadonlySet<string>;
  /** The paths and globs of `required` for which there is a file now. */
  existing: ReadonlySet<string>;
  /** Lines that the user typed between two of the run's edits. They may be in `changes`, but break no rule. */
  typedLines: ReadonlySet<string>;
  /** Locked test files that someone else has renamed or deleted. */
  lostTests: NonNullable<Verdict['lostTests']>;
  results: Results;
  errors: { before: readonly Diagnostic[]; now: readonly Diagnostic[] };
  /** Keys of the findings that the user has accepted. */
  accepted: ReadonlySet<string>;
  /** These are copied into the verdict unchanged. */
  noted: Pick<Verdict, 'outside' | 'failedTasks' | 'refused' | 'steps' | 'byOthers'>;
}

const MAX_FAILURES_SHOWN = 20;

/** Turns a plan, a change and the results of its commands into a verdict. It reads nothing and runs nothing. */
export function judge(given: Evidence): Verdict {
  const evidence: Evidence = { ...given, results: withRowsFollowed(given.results) };
  const { plan, changes, differences, accepted, noted } = evidence;
  const work = excludingPlanTests(plan, differences);
  const changed = new Set(changes.map(({ path }) => path));
  const differing = differences.filter(({ path, before, after }) => before !== after || changed.has(path));
  const unchanged = isUnchanged(evidence, differing, changed);
  const { checks, proofs, tests, shown, unproven } = judgeCommands(evidence);
  const weakened = (unchanged && changes.length === 0 ? [] : weakenings(evidence, work)).map((each) =>
    accepted.has(weakeningKey(each)) ? { ...each, accepted: true } : each,
  );
  const rules = judgeRules(evidence, changed);
  const unfinished = unfinishedFiles(evidence);
  const newErrors: Verdict['newErrors'] = errorsSince(evidence).map((error) =>
    accepted.has(errorKey(error)) ? { ...error, accepted: true } : error,
  );

  const found: [Reason, boolean][] = [
    ['check', checks.some(({ outcome }) => outcome === 'failed')],
    ['proof', proofs.some(({ outcome }) => outcome === 'failed' || outcome === 'empty')],
    ['unchanged', unchanged],
    ['unfinished', unfinished.length + noted.failedTasks.length > 0],
    ['tests', weakened.some((each) => !each.accepted)],
    ['outside', noted.outside.length > 0],
    ['rule', rules.some(({ held, waived }) => !held && !waived)],
    ['errors', newErrors.some((error) => !error.accepted)],
  ];
  const reasons = found.flatMap(([reason, holds]) => (holds ? reason : []));
  const outcomes = [...proofs, ...checks].map(({ outcome }) => outcome);
  const verified = !outcomes.includes('refused') && outcomes.some((outcome) => outcome !== 'empty');
  const state = reasons.length > 0 ? 'failed' : verified ? 'clean' : 'unverified';
  const lostTests = evidence.lostTests.filter(({ path }) => isMissed(path, [...proofs, ...checks], weakened));
  const planned = new Set(differing.flatMap(({ path }) => entriesFor(plan.files, path)));
  const verdict: Verdict = {
    ...noted,
    state,
    proven: state === 'clean' && shown,
    reasons,
    tests,
    unproven: state === 'clean' && !shown ? unproven : undefined,
    changed: changes.map(({ path, before, after }) => {
      const { added, removed } = lineChanges(before ?? '', after ?? '');
      return { path, added: added.length, removed: removed.length };
    }),
    untouched: plan.files.filter((file) => file.action !== 'read' && !planned.has(file)).map(({ path }) => path),
    ...(lostTests.length > 0 && { lostTests }),
    unfinished,
    weakened,
    rules,
    checks,
    proofs,
    newErrors,
    unchecked: plan.constraints,
  };
  const { results } = evidence;
  if (!results.unbuilt) return verdict;
  const confirmed = new Set(tally(failingAlike(results.unbuilt, results.after)).keys());
  return withoutDoubtfulFailures(verdict, results, confirmed);
}

/** Whether the verdict may have failed for want of this test file. A runner may well find it under its new name. */
function isMissed(path: string, commands: readonly JudgedCheck[], weakened: Verdict['weakened']): boolean {
  const { name } = posix.parse(path);
  const needsIt = ({ command, outcome, failures }: JudgedCheck): boolean =>
    (outcome === 'failed' || outcome === 'empty') && (!failures || command.includes(name));
  return commands.some(needsIt) || weakened.some((each) => each.path === path && !each.accepted);
}

function isUnchanged(
  { plan, changedByChecks }: Evidence,
  differing: readonly TextChange[],
  changed: ReadonlySet<string>,
): boolean {
  const patches = patchesOf(plan);
  // A plan that only adds tests is carried out by its `## Tests`.
  if (plan.files.every(({ path, action }) => action === 'read' || (patches.has(path) && isTestPath(path))))
    return patches.size > 0 && !differing.some(({ path }) => patches.has(path));
  return !excludingPlanTests(plan, differing).some(
    ({ path }) => !changedByChecks.has(path) && (changed.has(path) || entriesFor(plan.files, path).length > 0),
  );
}

/** The user's own edit never breaks a rule, but it can fix one that the run broke. */
function judgeRules(
  { plan, changes, differences, typedLines, accepted }: Evidence,
  changed: ReadonlySet<string>,
): Verdict['rules'] {
  const recorded = ruleFindings(plan, changes, typedLines, accepted);
  if (recorded.every(({ held }) => held)) return recorded;
  const onDisk = differences.filter(({ path }) => changed.has(path));
  const now = ruleFindings(plan, onDisk, typedLines, accepted);
  return recorded.map((finding, index) => (!finding.held && now[index]?.held ? now[index] : finding));
}

interface CommandFindings extends Pick<Verdict, 'checks' | 'proofs' | 'tests' | 'unproven'> {
  /** Some command failed without the change and passes with it. */
  shown: boolean;
}

function judgeCommands(evidence: Evidence): CommandFindings {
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
  const shown =
    !passesAnyway &&
    commandsOfPlan(plan).some((command) => proves(runsOf(without, command), runsOf(after, command), tests, fresh.any));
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
    shown,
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
function failingAlike(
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

function weakenings(
  { plan, changes, results, testCommands }: Evidence,
  work: readonly TextChange[],
): Verdict['weakened'] {
  const patches = patchesOf(plan);
  const late = results.lateBaseline?.filter(({ command }) => runsOf(results.baseline, command).length === 0);
  const baseline = [...results.baseline, ...(late ?? [])];
  const judged = new Set([...changes.map(({ path }) => path), ...patches.keys()]);
  // The user may have renamed a file that is gone, and its tests are then in a new file that the run never touched.
  const isGone = work.some(({ path, after }) => judged.has(path) && after === null);
  const inSource = findWeakenings(
    work.filter(({ path, before }) => judged.has(path) || (isGone && before === null)),
    testCommands,
  );
  return [...inSource, ...(changes.length > 0 ? fewerTests({ ...results, baseline }, [...patches.values()]) : [])];
}

/** The entries that were not carried out. A glob only permits changes, but a folder to delete or move must be gone. */
function unfinishedFiles({ plan, required, existing }: Evidence): string[] {
  // Another entry for the same path may put a new file in its place, or remove a temporary one.
  const isAlone = ({ path, action }: PlanFile): boolean =>
    entriesFor(plan.files, path).every((other) => other.action === action || other.action === 'edit');
  const isUnfinished = (entry: PlanFile): boolean => {
    const { path, action, to } = entry;
    if (action === 'create') return !namesMany(path) && !existing.has(path) && isAlone(entry);
    if (action !== 'delete' && action !== 'move') return false;
    const remains = existing.has(path) && !namesMany(path.replace(/\/\*\*$/, '')) && path !== '**' && isAlone(entry);
    return remains || (to !== undefined && !existing.has(to));
  };
  return required.filter(isUnfinished).map(({ path }) => path);
}

/** The editor's new errors. Edits shift lines, so errors are matched by file and message, and follow a moved file. */
function errorsSince({ plan, changes, errors: { before, now } }: Evidence): Diagnostic[] {
  const movedTo = new Map([...moveSources(plan, changes)].map(([to, from]) => [from.path, to.path]));
  const old = new Map<string, number>();
  for (const error of before) {
    const key = errorKey({ ...error, path: movedTo.get(error.path) ?? error.path });
    old.set(key, (old.get(key) ?? 0) + 1);
  }
  return now.filter((error) => {
    const left = old.get(errorKey(error)) ?? 0;
    old.set(errorKey(error), left - 1);
    return left <= 0;
  });
}
