import type { Verdict } from '../core/verdict';
import { withRowsFollowed } from './moved-rows';
import type { Results } from './proof';
import { failedTests } from './test-results';

/** The tests that count as failing already only because they failed in a scratch copy. */
export function oldFailuresFromCopy({ tests }: Verdict, results: Results): string[] {
  const { baseline, withTests, lateBaseline = [] } = withRowsFollowed(results);
  const inPlace = new Set([...baseline, ...withTests].flatMap(failedTests).map(({ name }) => name));
  const inCopy = new Set(lateBaseline.flatMap(failedTests).map(({ name }) => name));
  return tests?.still_failing.filter((name) => inCopy.has(name) && !inPlace.has(name)) ?? [];
}

/**
 * A scratch copy has the ignored builds as they are now, which may be builds of the change. A failure there is an old
 * one only if it also happens without them, as those in `confirmed` do.
 */
export function withoutDoubtfulFailures(verdict: Verdict, results: Results, confirmed: ReadonlySet<string>): Verdict {
  const doubtful = new Set(oldFailuresFromCopy(verdict, results).filter((name) => !confirmed.has(name)));
  if (!verdict.tests || doubtful.size === 0) return verdict;
  const tests = { ...verdict.tests, still_failing: verdict.tests.still_failing.filter((name) => !doubtful.has(name)) };
  if (verdict.state === 'failed') return { ...verdict, tests };
  return { ...verdict, tests, state: 'unverified', proven: false, unproven: 'build' };
}
