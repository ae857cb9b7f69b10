import type { Plan } from '../core/plan';
import type { TestResult } from '../core/test-report';
import type { TestSummary } from '../core/verdict';
import type { TextChange } from './change';
import { excludingPlanTests, joinMoves } from './changed-lines';
import {
  type CheckRun,
  failedTests,
  hasFailed,
  hasPassed,
  ranNoTest,
  runsOf,
  FAILURES_TO_CONFIRM,
  tally,
  testsRun,
} from './test-results';
import { alteredTestTitles, altersTests } from './weakening/test-files';

/** All runs of the plan's checks and proofs that the verdict uses. */
export interface Results {
  /** On the files before any change, and before the plan's `## Tests`. */
  baseline: readonly CheckRun[];
  /** On the files before any change, with the plan's `## Tests`. */
  withTests: readonly CheckRun[];
  /** In one scratch copy that has the final tests: first without the change, then with it. */
  copy?: { without: readonly CheckRun[]; with: readonly CheckRun[] };
  /** In a scratch copy of the files before any change, for checks that have no baseline. */
  lateBaseline?: readonly CheckRun[];
  /** The same again after the copy's ignored builds were removed. Present if it had any, and a test failed there. */
  unbuilt?: readonly CheckRun[];
  /** In a scratch copy that has what others changed meanwhile, and neither the change nor the plan's tests. */
  othersAlone?: readonly CheckRun[];
  /** In the same copy with all files as at the start. Present if an agent's command may have affected the copy. */
  control?: readonly CheckRun[];
  /** On the files as they finally are. */
  after: readonly CheckRun[];
}

/** A plan, and how the files differ from those that it started from. */
export interface Comparison {
  plan: Plan;
  /** The changed and the planned files and the tests, as they were at the start and are now, hand edits included. */
  differences: readonly TextChange[];
  /** The plan's commands, and those of the scripts behind them. A file that one of them runs counts as a test. */
  testCommands: readonly string[];
}

export const commandsOfPlan = ({ proof = [], checks }: Plan): string[] => [...new Set([...proof, ...checks])];

/** The commands that are to fail without the change: the proof, or where there is none, the checks. */
export const provingCommands = ({ proof, checks }: Plan): string[] => [...new Set(proof?.length ? proof : checks)];

/** Whether the tests differ from the approved ones. If so, their failure before the change proves nothing. */
export function testsWereAltered({ plan, differences, testCommands }: Comparison): boolean {
  return excludingPlanTests(plan, differences).some((change) => altersTests(change, testCommands));
}

/**
 * The runs that had the final tests but not the change. A scratch copy counts only for commands that can pass in it.
 */
export function runsWithoutChange(comparison: Comparison, results: Results): CheckRun[] {
  const { plan } = comparison;
  const { baseline, withTests, copy } = results;
  const inPlace = testsWereAltered(comparison) ? [] : plan.tests ? withTests : [...baseline, ...withTests];
  const works = (command: string): boolean =>
    runsOf([...(copy?.without ?? []), ...(copy?.with ?? [])], command).some(hasPassed);
  return commandsOfPlan(plan).flatMap((command) => runsOf(copy && works(command) ? copy.without : inPlace, command));
}

/** Tells the tests that the plan or the change added or altered from those that were there before, moved or not. */
export function newOrAlteredTests(
  { plan, differences, testCommands }: Comparison,
  baseline: readonly CheckRun[],
): { any: boolean; includes: (test: TestResult) => boolean } {
  const files = joinMoves(plan, differences).filter((change) => altersTests(change, testCommands));
  const altered = files.map((change) => ({ ...change, ...alteredTestTitles(change) }));
  const known = tally(baseline);
  const knownFiles = new Set([...known.values()].map(({ test }) => test.file));
  return {
    any: altered.some(({ titles }) => titles.size > 0),
    includes({ name, title, file }) {
      const own = altered.find(({ path }) => path === file || path.endsWith(`/${file}`));
      if (!own) return (file === undefined || !known.has(name)) && altered.some(({ titles }) => titles.has(title));
      if (own.retitled.has(title)) return false;
      // A title that is made at run time is not in the source.
      return own.before === null || own.titles.has(title) || (knownFiles.has(file) && !known.has(name));
    },
  };
}

/** Whether one command's runs show the change to work: it failed each time without it, and passes each time with it. */
export function proves(
  { atStart, without, after }: Record<'atStart' | 'without' | 'after', readonly CheckRun[]>,
  tests: TestSummary | undefined,
  hasNewTests: boolean,
): boolean {
  const failed = without.length >= FAILURES_TO_CONFIRM && without.every((run) => hasFailed(run) && !ranNoTest(run));
  if (!failed || after.length === 0 || !after.every(hasPassed)) return false;
  const fixed = new Set(tests?.fixed);
  if (after.flatMap(testsRun).some(({ name }) => fixed.has(name))) return true;
  // If the runner named failing tests, one of them must now pass. A test that has merely gone proves nothing.
  if (without.some((run) => failedTests(run).length > 0)) return false;
  // The same tests passed at the start, so they fail to load only because they have followed a move.
  if (atStart.some((run) => run.report && hasPassed(run))) return false;
  return !(hasNewTests && after.some((run) => run.report)) && !without.some((run) => run.report && !after[0]?.report);
}
