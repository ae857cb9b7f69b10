import { groupBy } from '../core/group-by';
import type { TestResult } from '../core/test-report';
import type { Weakening } from '../core/weakening';
import type { TestPatch } from './plan-tests';
import { type CheckRun, hasFailed, isComplete, runsOf, tally } from './test-results';

/** Whether a test's title is in lines that the plan's `## Tests` add (`+`) or remove (`-`), or its file is. */
function inPatches(patches: readonly TestPatch[], mark: '+' | '-'): (test: TestResult) => boolean {
  const lines = patches.flatMap(({ patch }) => patch.hunks.flatMap((hunk) => hunk.lines));
  const text = lines.filter((line) => line.startsWith(mark)).join('\n');
  const files = patches.filter((patch) => (mark === '+' ? patch.creates : patch.deletes)).map(({ path }) => path);
  return ({ title, file }) =>
    new RegExp(`(?<!\\w)${title.replace(/\W/g, '\\$&')}(?!\\w)`).test(text) ||
    (file !== undefined && files.some((path) => path === file || path.endsWith(`/${file}`)));
}

/**
 * The tests that a command ran before the change and no longer runs, for whatever reason. A test that was moved or
 * renamed does not count. `baseline` is from before the plan's `## Tests`, which may add and remove tests freely.
 */
export function fewerTests(
  { baseline, withTests, after }: Record<'baseline' | 'withTests' | 'after', readonly CheckRun[]>,
  patches: readonly TestPatch[],
): Weakening[] {
  const lost = new Map<string, TestResult>();
  const [isApprovedLoss, isApprovedGain] = [inPatches(patches, '-'), inPatches(patches, '+')];
  for (const command of new Set(after.map((run) => run.command))) {
    const runs = runsOf(after, command);
    // An interrupted run fails anyway, and says nothing about the tests that it did not reach.
    if (runs.length === 0 || runs.some((run) => hasFailed(run) && !isComplete(run))) continue;
    const now = tally(runs);
    // Some runners list a suite as a test only while it fails, so its absence is no loss.
    const parents = new Set(
      [...now.keys()].flatMap((name) => [...name.matchAll(/ > /g)].map(({ index }) => name.slice(0, index))),
    );
    const skipped = new Set(runs.flatMap((run) => run.report?.tests ?? []).map(({ name }) => name));
    for (const earlier of [baseline, withTests]) {
      const before = tally(runsOf(earlier, command));
      const isOld = earlier === baseline;
      const gone = [...before.values()].filter(
        ({ test }) => !now.has(test.name) && !parents.has(test.name) && !(isOld && isApprovedLoss(test)),
      );
      if (gone.length === 0) continue;
      const fresh = [...now.values()].filter(({ test }) => !before.has(test.name) && !(isOld && isApprovedGain(test)));
      const titles = new Set(fresh.map(({ test }) => test.title));
      const missing = gone.filter(({ test }) => !titles.has(test.title));
      const renamed = gone.length <= fresh.length;
      for (const { test } of missing) if (!renamed || skipped.has(test.name)) lost.set(test.name, test);
    }
  }
  const byFile = groupBy([...lost.values()], ({ file = '' }) => file);
  return [...byFile].map(([path, tests]) => ({
    path,
    kind: 'fewer_tests',
    removed: tests.map(({ name }) => name).sort(),
    added: [],
  }));
}
