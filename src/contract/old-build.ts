import type { Verdict } from '../core/verdict';
import { withDoubtAbout } from './doubtful';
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
  const doubtful = oldFailuresFromCopy(verdict, results).filter((name) => !confirmed.has(name));
  const doubted = withDoubtAbout(verdict, doubtful);
  if (doubtful.length === 0 || verdict.state === 'failed') return doubted;
  return { ...doubted, state: 'unverified', proven: false, unproven: 'build' };
}
