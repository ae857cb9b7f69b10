import { pendingPlan } from '../../core/state-facts';
import { t } from '../../core/l10n';
import type { PlanVersion } from '../../core/plan';
import { cancelOpenWork } from '../drive';
import { saysTheSame } from '../handoffs/approval';
import { propose } from '../handoffs/handoff';
import { isIdle, record, type Work } from '../work';

/** Leaves a run at rest about to hand this plan file to the step `to`. */
export function proposePlan(work: Work, version: PlanVersion, to: string): void {
  const { state, privacy } = work.drive;
  // Approving the same plan again would start its limits afresh.
  const binds = !pendingPlan(state) && state.contract && saysTheSame(state.contract.plan, version.plan);
  if (binds && state.main.step === to && !isIdle(state)) return;
  cancelOpenWork(work.drive);
  if (!state.latestMessage) {
    record(work, { type: 'user_message', text: t('Carry out the plan in {0}.', version.path), references: [] });
    record(work, { type: 'delivered', skipRoutes: true });
  }
  if (!binds && pendingPlan(state)?.text !== version.text) {
    record(work, {
      type: 'plan_saved',
      ...version,
      by: 'user',
      private: privacy.isPrivate(version.path) || undefined,
    });
  }
  const { phase } = state.main;
  if (phase.kind !== 'handing' || phase.intent.to !== to) propose(work, to, 'user');
}
