// If the sandbox may have made a check fail, the user is asked: no repair can give a check the network.
import { type CheckRun, hasFailed, runsOf } from '../../contract/test-results';
import { commandsOf } from '../../core/headline';
import { t } from '../../core/l10n';
import { type Need, needsFor } from '../../core/sandbox';
import type { ApprovedPlan } from '../../core/state';
import type { Verdict } from '../../core/verdict';
import { isVerifyOnly } from '../../core/state-facts';
import { record, type TaskContext } from '../context';
import { amendPlan } from '../effects/own-files';
import { agreed, ask } from '../questions';

/** Asks once for what the failed checks may need. Returns true if the user grants it, and the checks then run again. */
export async function offerNeeds(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  verdict: Verdict,
  baseline: readonly CheckRun[],
): Promise<boolean> {
  // `baton verify` never asks.
  if (isVerifyOnly(approvedPlan)) return false;
  const { localOnly } = context.run.services.settings();
  const failed = commandsOf(verdict).filter(({ outcome }) => outcome === 'failed');
  // Many test runners read `.env` by default, so a denied private file counts only if the check failed before the
  // change too.
  const isLikely = (need: Need, command: string): boolean =>
    need === 'private' ? runsOf(baseline, command).some(hasFailed) : !localOnly;
  const wanted = failed.flatMap(({ command, denied }) =>
    needsFor(denied).flatMap((need) => (isLikely(need, command) ? need : [])),
  );
  const needs = [...new Set(wanted)].filter((need) => !context.run.state.approvedPlan?.plan.needs?.includes(need));
  if (needs.length === 0) return false;
  const why = t('A check failed, and the sandbox may be the cause.');
  const key = `needs:${approvedPlan.approval.seq}:${needs.join()}`;
  if (!agreed(await ask(context, key, { kind: 'scope', files: [], needs, why }))) return false;
  await amendPlan(context, [], { needs });
  record(context, { type: 'verifying' });
  return true;
}
