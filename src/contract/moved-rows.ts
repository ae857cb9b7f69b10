import { groupBy } from '../core/group-by';
import type { TestResult } from '../core/test-report';
import type { Results } from './proof';
import type { CheckRun } from './test-results';

const testsOf = (runs: readonly CheckRun[]): TestResult[] => runs.flatMap(({ report }) => report?.tests ?? []);

/** The name of each row whose values tell it from all others. */
function namesByRow(tests: readonly TestResult[]): Map<string, string> {
  const names = new Map<string, string>();
  const rows = tests.filter(({ row }) => row !== undefined);
  for (const [row, [first, ...rest]] of groupBy(rows, ({ row = '' }) => row))
    if (first && rest.every(({ name }) => name === first.name)) names.set(row, first.name);
  return names;
}

/**
 * Gives the rows of a table, in all earlier runs, the names that they finally have. pytest names a row by its place, as
 * in `test_add[case2]`, so adding one would otherwise give each later row the past of its neighbour.
 */
export function withRowsFollowed(results: Results): Results {
  const final = namesByRow(testsOf(results.after));
  if (final.size === 0) return results;
  const renamed = (run: CheckRun): CheckRun => {
    if (!run.report) return run;
    const own = namesByRow(run.report.tests);
    const finalName = ({ row = '' }: TestResult): string | undefined => (own.has(row) ? final.get(row) : undefined);
    const taken = new Set(run.report.tests.map(finalName));
    const tests = run.report.tests.map((test) => ({
      ...test,
      name: finalName(test) ?? (taken.has(test.name) ? `${test.name} (before)` : test.name),
    }));
    return { ...run, report: { ...run.report, tests } };
  };
  // The other runs have the final tests.
  const { baseline, withTests, lateBaseline, unbuilt, othersAlone, control } = results;
  return {
    ...results,
    baseline: baseline.map(renamed),
    withTests: withTests.map(renamed),
    lateBaseline: lateBaseline?.map(renamed),
    unbuilt: unbuilt?.map(renamed),
    othersAlone: othersAlone?.map(renamed),
    control: control?.map(renamed),
  };
}
