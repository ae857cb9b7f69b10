import type { JudgedCheck, Verdict } from '../core/verdict';

/** Withdraws the claim that these tests were failing already. No check is then known to fail only in old failures. */
export function withDoubtAbout(verdict: Verdict, names: readonly string[]): Verdict {
  const { tests } = verdict;
  if (!tests || names.length === 0) return verdict;
  const doubtful = new Set([...(tests.doubtful ?? []), ...names]);
  const doubted = (check: JudgedCheck): JudgedCheck =>
    check.outcome === 'excused' ? { ...check, outcome: 'doubtful', failedBefore: undefined } : check;
  return withDoubtAboutCommands({
    ...verdict,
    tests: {
      ...tests,
      still_failing: tests.still_failing.filter((name) => !doubtful.has(name)),
      doubtful: [...doubtful],
    },
    checks: verdict.checks.map(doubted),
  });
}

/** Withdraws the claim that the commands which fail now failed before the change too. */
export function withDoubtAboutCommands(verdict: Verdict): Verdict {
  return { ...verdict, checks: verdict.checks.map(notKnownToBeOld), proofs: verdict.proofs.map(notKnownToBeOld) };
}

function notKnownToBeOld(check: JudgedCheck): JudgedCheck {
  return check.outcome === 'failed' && check.failedBefore ? { ...check, failedBefore: undefined } : check;
}
