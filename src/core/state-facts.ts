import type { EventOf } from './events';
import type { Verdict } from './verdict';
import type { Reference } from './reference';
import type { RunState } from './state';

/** The newest plan, if it is not the one that binds. */
export function pendingPlan({ plan, contract }: RunState): EventOf<'plan_saved'> | undefined {
  return plan && plan.seq > (contract?.approval.seq ?? 0) ? plan : undefined;
}

/** The last verdict, unless the files or the plan have changed since. */
export function currentVerdict({ verdict, changedAt }: RunState): Verdict | undefined {
  return verdict && verdict.seq > changedAt ? verdict.verdict : undefined;
}

/** USD, or null when some call's price is unknown. */
export function runCost({ unpriced, spent }: RunState): number | null {
  return unpriced ? null : spent;
}

export function referenceKey({ kind, target, lines }: Reference): string {
  return `${kind}:${target}:${lines ?? ''}`;
}
