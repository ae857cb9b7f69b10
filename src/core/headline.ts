import { t } from './l10n';
import type { RunState } from './state';
import { currentVerdict, isVerdictUndone } from './state-facts';
import type { JudgedCheck, Reason, Verdict } from './verdict';
import type { Weakening } from './weakening';

/** A verdict's state, with `proven` told apart from `clean`. */
export type Grade = Verdict['state'] | 'proven';

export const gradeOf = ({ state, proven }: Verdict): Grade => (proven ? 'proven' : state);

/** The proofs, then the checks that are not also proofs. */
export function commandsOf({ proofs, checks }: Verdict): JudgedCheck[] {
  return [...proofs, ...checks.filter((check) => !proofs.some(({ command }) => command === check.command))];
}

/** Verdicts from journals of version 1 have only the exit code. */
export function outcomeOf({ outcome, refused, exitCode }: JudgedCheck): NonNullable<JudgedCheck['outcome']> {
  return outcome ?? (refused ? 'refused' : exitCode === 0 ? 'passed' : 'failed');
}

/** Whether every check that fails does so without the run's change too, because of what others changed meanwhile. */
function othersFailChecks({ checks }: Verdict): boolean {
  const failed = checks.filter((check) => outcomeOf(check) === 'failed');
  return failed.length > 0 && failed.every(({ failsWithout }) => failsWithout);
}

/** The reasons that another try of the implementer could remove. It cannot put back a locked test. */
export function ownReasons(verdict: Verdict): Reason[] {
  if (verdict.lostTests) return [];
  return verdict.reasons.filter((reason) => reason !== 'check' || !othersFailChecks(verdict));
}

/** The result in one line. It holds counts and no names, so it can be shown wherever private text cannot. */
export function headline(verdict: Verdict): string {
  const grade = gradeOf(verdict);
  const clauses = [...findings(verdict, grade), ...caveats(verdict)].filter((clause) => clause !== false).join('; ');
  if (grade === 'proven') return t('Proven: {0}.', clauses);
  if (grade === 'clean') return t('Clean: {0}.', clauses);
  return grade === 'failed' ? t('Failed: {0}.', clauses) : t('Unverified: {0}.', clauses);
}

type Clause = string | false;

const counted = (count: number, one: string, many: string): Clause => count > 0 && (count === 1 ? one : many);

function findings(verdict: Verdict, grade: Grade): Clause[] {
  if (grade === 'failed') return failures(verdict);
  if (grade === 'unverified') {
    if (verdict.unproven === 'checkout') return [t('the change could not be verified in its checkout')];
    if (verdict.unproven === 'subfolder') return [t('this folder holds only a part of the project')];
    if (verdict.unproven === 'submodule' || verdict.unproven === 'packages' || verdict.unproven === 'build')
      return [t('it is not known whether the failing tests failed before')];
    const outcomes = commandsOf(verdict).map(outcomeOf);
    if (outcomes.includes('refused')) return [t('a check was not allowed to run')];
    return [outcomes.length === 0 ? t('the plan has no checks') : t('no test ran')];
  }
  const { tests } = verdict;
  const [fixed, old] = [tests?.fixed.length ?? 0, tests?.still_failing.length ?? 0];
  const passed = verdict.nothingToCompare
    ? t('the checks pass')
    : t('the checks pass, but nothing shows that the change works');
  const shown =
    grade === 'clean'
      ? passed
      : counted(fixed, t('1 test failed before and passes now'), t('{0} tests failed before and pass now', fixed)) ||
        t('a command failed before and passes now');
  return [
    shown,
    tests ? grade === 'proven' && t('none broken') : t('judged by exit code'),
    counted(old, t('1 was failing already'), t('{0} were failing already', old)),
    verdict.checks.some((check) => outcomeOf(check) === 'empty') && t('a check found no test'),
    verdict.weakened.length > 0 && t('you accepted weakened tests'),
    verdict.rules.some((rule) => rule.waived) && t('you waived a rule'),
    verdict.newErrors.length > 0 && t('you accepted new errors'),
  ];
}

function failures(verdict: Verdict): Clause[] {
  const has = (reason: Reason): boolean => verdict.reasons.includes(reason);
  const [broken, still] = [verdict.tests?.broken.length ?? 0, verdict.tests?.still_failing.length ?? 0];
  const proofFails = verdict.proofs.some((proof) => ['failed', 'empty'].includes(outcomeOf(proof)));
  const checkFails = verdict.checks.some((check) => outcomeOf(check) === 'failed');
  const added = verdict.tests?.broken_new ?? 0;
  const byTest = [
    counted(broken - added, t('1 test broke'), t('{0} tests broke', broken - added)),
    counted(added, t('1 new test fails'), t('{0} new tests fail', added)),
    counted(still, t('1 test still fails'), t('{0} tests still fail', still)),
  ];
  const testsTell = (proofFails || checkFails) && broken + still > 0;
  return [
    verdict.lostTests !== undefined && t('a test file of the plan was renamed or deleted'),
    has('unchanged') && t('nothing was changed'),
    has('proof') && (proofFails ? t('the proof does not pass') : t('the proof passes without the change')),
    checkFails && !proofFails && broken === 0 && t('a check fails'),
    // No list of tests holds such an error, so an old failure would otherwise look like the cause.
    commandsOf(verdict).some(({ errored }) => errored) &&
      t('there is an error outside any test (such as a failed import)'),
    ...(testsTell ? byTest : []),
    ...(proofFails || checkFails ? partOfOthers(verdict, proofFails) : []),
    has('unfinished') && t('the plan is not finished'),
    has('tests') && t('tests were weakened'),
    verdict.outside.length > 0 && t('files changed outside the plan'),
    has('rule') && t('a rule is broken'),
    has('errors') && t('there are new errors'),
  ];
}

/** What is known of the part that others' changes have in a failure. */
function partOfOthers(verdict: Verdict, proofFails: boolean): Clause[] {
  if (!proofFails && othersFailChecks(verdict)) return [t('the same happens without this run’s change')];
  const alike = verdict.tests?.failing_without?.length ?? 0;
  const isOpen = verdict.byOthers !== undefined && !verdict.lostTests && (proofFails || alike === 0);
  return [
    counted(
      alike,
      t('1 of these fails in the same way without this run’s change'),
      t('{0} of these fail in the same way without this run’s change', alike),
    ),
    isOpen && t('changes that this run did not make may be the cause'),
  ];
}

function caveats(verdict: Verdict): Clause[] {
  const { tests, refused, reasons, nothingToCompare = false, notCompared = 0, submodulesNotCompared = 0 } = verdict;
  const flaky = tests?.flaky.length ?? 0;
  const commands = new Set(refused.filter((call) => call.startsWith('run_command'))).size;
  return [
    nothingToCompare && !reasons.includes('unchanged') && t('there were no changes to compare'),
    counted(flaky, t('1 test is flaky'), t('{0} tests are flaky', flaky)),
    counted(commands, t('1 command was refused'), t('{0} commands were refused', commands)),
    counted(
      notCompared,
      t('1 changed file outside this folder was not compared'),
      t('{0} changed files outside this folder were not compared', notCompared),
    ),
    counted(
      submodulesNotCompared,
      t('1 changed submodule was not compared'),
      t('{0} changed submodules were not compared', submodulesNotCompared),
    ),
  ];
}

/** Why passing tests did not prove the change, in the cases that `Verdict.unproven` lists. */
export function whyUnproven({ unproven }: Verdict): string | undefined {
  if (unproven === 'checkout')
    return t(
      'In the checkout, the checks may load your original files and not the changed ones. Apply the change, then check again.',
    );
  if (unproven === 'subfolder') return t('To judge the whole change, verify it in the top folder of the repository.');
  if (unproven === 'submodule') return t('The tests were not run with the submodules as they were before the change.');
  if (unproven === 'packages')
    return t('The change may need other packages, and the tests were run only with those that are installed now.');
  if (unproven === 'build')
    return t(
      'The failing tests use a build that git ignores, which may hold the change. Add the build to the command that runs them.',
    );
  if (unproven === 'passes_without') return t('The tests, as they are now, also pass without the change.');
  return (
    unproven &&
    t('The tests could not be run in a scratch copy, so it is not known whether they fail without the change.')
  );
}

/** What to do about each locked test file that is gone. */
export function lostTestsInWords({ lostTests = [] }: Verdict): string[] {
  return lostTests.map(({ path, to }) =>
    to === undefined
      ? t('The plan’s test {0} is gone. Put it back and check again, or revise the plan.', path)
      : t('The plan’s test {0} is now {1}. Rename it back and check again, or revise the plan.', path, to),
  );
}

/** A change that appeared while a command ran may have come from any program. */
export function doubtAboutOutside({ outside }: Verdict): string | undefined {
  if (!outside.some(({ command }) => command)) return undefined;
  return t('Baton cannot tell a command’s changes from those of another program. Keep any that are yours.');
}

export function weakeningInWords(kind: Weakening['kind']): string {
  return {
    test_removed: t('A test was removed'),
    assertion_removed: t('An assertion was removed'),
    skipped: t('A test is skipped'),
    focused: t('Other tests are left out'),
    expected_failure: t('A test is expected to fail'),
    expectation_changed: t('An expected value was changed'),
    snapshot: t('A snapshot or fixture was rewritten'),
    settings: t('The way that tests run was changed'),
    fewer_tests: t('These tests no longer run'),
  }[kind];
}

/** The headline of a run's last verdict, after a word on whether it still holds. */
export function lastHeadline(state: RunState, verdict: Verdict): string {
  if (currentVerdict(state)) return headline(verdict);
  const isUndone = isVerdictUndone(state, verdict);
  return `${isUndone ? t('These changes have been undone.') : t('Files have changed since this verdict.')} ${headline(verdict)}`;
}
