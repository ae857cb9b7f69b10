import { posix } from 'node:path';
import { lineChanges } from '../checkout/line-diff';
import type { PlanFile } from '../core/plan';
import type { Diagnostic, JudgedCheck, Reason, Verdict } from '../core/verdict';
import type { Weakening } from '../core/weakening';
import { errorKey, weakeningKey } from './accepted';
import type { TextChange } from './change';
import { excludingPlanTests, moveSources, patchesOf } from './changed-lines';
import { fewerTests } from './fewer-tests';
import { failingAlike, judgeCommands } from './judge-commands';
import { withRowsFollowed } from './moved-rows';
import { withoutDoubtfulFailures } from './old-build';
import { type Original, unverifiedIfOriginalsRan } from './originals';
import type { Comparison, Results } from './proof';
import { ruleFindings } from './rule-findings';
import { entriesFor, namesMany } from './scope';
import { runsOf, tally } from './test-results';
import { type Uncompared, withUncompared } from './uncompared';
import { isTestPath } from './weakening/paths';
import { findWeakenings } from './weakening/weakening';

/** Everything that a verdict is based on. Its plan includes the amendments and the user's own `protect` list. */
export interface Evidence extends Comparison {
  /** The `files` entries that must be carried out. Those that an amendment added only permit a change. */
  required: readonly PlanFile[];
  /** The change that is judged, `## Tests` included. Unlike `differences`, it lacks what others did meanwhile. */
  changes: readonly TextChange[];
  /** Files that nothing but the plan's own checks changed, as a formatter does. */
  changedByChecks: ReadonlySet<string>;
  /** The paths and globs of `required` for which there is a file now. */
  existing: ReadonlySet<string>;
  /** Where the files of `changes` are that have been renamed since. A private name stays out of the verdict. */
  renamed: ReadonlyMap<string, { to: string; isPrivate: boolean }>;
  /** Lines that the user typed between two of the run's edits. They may be in `changes`, but break no rule. */
  typedLines: ReadonlySet<string>;
  /** Locked test files that someone else has renamed or deleted. */
  lostTests: NonNullable<Verdict['lostTests']>;
  results: Results;
  errors: { before: readonly Diagnostic[]; now: readonly Diagnostic[] };
  /** Keys of the findings that the user has accepted. */
  accepted: ReadonlySet<string>;
  /** Only in a run's own checkout. */
  originals?: readonly Original[];
  /** Absent while the engine only asks which commands it must still run. */
  uncompared?: Uncompared;
  /** These are copied into the verdict unchanged. */
  noted: Pick<Verdict, 'outside' | 'failedTasks' | 'refused' | 'steps' | 'byOthers'>;
}

/** Turns a plan, a change and the results of its commands into a verdict. It reads nothing and runs nothing. */
export function judge(given: Evidence): Verdict {
  const evidence: Evidence = { ...given, results: withRowsFollowed(given.results) };
  const { plan, changes, differences, accepted, noted } = evidence;
  const work = excludingPlanTests(plan, differences);
  const changed = new Set(changes.map(({ path }) => path));
  const differing = differences.filter(({ path, before, after }) => before !== after || changed.has(path));
  const unchanged = isUnchanged(evidence, differing, changed);
  const { checks, proofs, tests, failedThenPassed, unproven } = judgeCommands(evidence);
  const weakened = (unchanged && changes.length === 0 ? [] : weakenings(evidence, work)).map((each) =>
    isAccepted(each, evidence) ? { ...each, accepted: true } : each,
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
  const lostTests = evidence.lostTests.filter(({ path }) => mayExplainFailure(path, [...proofs, ...checks], weakened));
  const planned = new Set(differing.flatMap(({ path }) => entriesFor(plan.files, path)));
  const verdict: Verdict = {
    ...noted,
    state,
    proven: state === 'clean' && failedThenPassed,
    reasons,
    tests,
    unproven: state === 'clean' && !failedThenPassed ? unproven : undefined,
    changed: changes.map(({ path, before, after }) => {
      const { added, removed } = lineChanges(before ?? '', after ?? '');
      const moved = evidence.renamed.get(path);
      return {
        path,
        ...(moved?.isPrivate === false && { to: moved.to }),
        added: added.length,
        removed: removed.length,
      };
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
  return withBlindSpots(verdict, evidence);
}

/** Weakens the verdict where the commands may have run on other code than it is about. */
function withBlindSpots(verdict: Verdict, { results, originals, uncompared }: Evidence): Verdict {
  const confirmed = results.unbuilt && new Set(tally(failingAlike(results.unbuilt, results.after)).keys());
  const afterBuilds = confirmed ? withoutDoubtfulFailures(verdict, results, confirmed) : verdict;
  const afterOriginals = originals ? unverifiedIfOriginalsRan(afterBuilds, originals) : afterBuilds;
  return uncompared ? withUncompared(afterOriginals, uncompared) : afterOriginals;
}

/** What the user has accepted stays so when its file is renamed. */
function isAccepted(weakening: Weakening, { accepted, renamed }: Evidence): boolean {
  const earlier = [...renamed].flatMap(([from, { to }]) => (to === weakening.path ? from : []));
  return [weakening.path, ...earlier].some((path) => accepted.has(weakeningKey({ ...weakening, path })));
}

/** Whether the verdict may have failed for want of this test file. A runner may well find it under its new name. */
function mayExplainFailure(path: string, commands: readonly JudgedCheck[], weakened: Verdict['weakened']): boolean {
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
  { plan, changes, differences, renamed, typedLines, accepted }: Evidence,
  changed: ReadonlySet<string>,
): Verdict['rules'] {
  const recorded = ruleFindings(plan, changes, typedLines, accepted);
  if (recorded.every(({ held }) => held)) return recorded;
  const texts = new Map(differences.map(({ path, after }) => [path, after]));
  const onDisk = differences.flatMap((file) =>
    changed.has(file.path) ? { ...file, after: texts.get(renamed.get(file.path)?.to ?? file.path) ?? null } : [],
  );
  const now = ruleFindings(plan, onDisk, typedLines, accepted);
  return recorded.map((finding, index) => (!finding.held && now[index]?.held ? now[index] : finding));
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
