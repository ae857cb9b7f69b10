import { planRevert } from '../../checkout/revert-plan';
import { errorKey, ruleKeys, weakeningKey } from '../../contract/accepted';
import type { Finding, UndoResult } from '../../core/engine';
import type { Verdict } from '../../core/verdict';
import { record, type TaskContext } from '../context';
import { applyRevert, undoResult } from '../effects/reverts';
import { differencesOnDisk } from './differences';

/** Accepts the findings of the last verdict. Findings that appear later must be accepted separately. */
export function accept(context: TaskContext, { weakened, rules, newErrors }: Verdict, finding: Finding): void {
  const keys = {
    tests: () => weakened.filter((each) => !each.accepted).map(weakeningKey),
    errors: () => newErrors.filter((error) => !error.accepted).map(errorKey),
    rule: () =>
      rules.filter(({ rule, held, waived }) => !held && !waived && (finding.rule ?? rule) === rule).flatMap(ruleKeys),
  }[finding.kind]();
  if (keys.length > 0) record(context, { type: 'accepted', keys });
}

/** Keep or Revert for files outside the plan, when the work tree is verified. What Revert replaces, Redo brings back. */
export async function settleInWorkTree(
  context: TaskContext,
  choice: 'keep' | 'revert',
  paths: string[],
): Promise<UndoResult> {
  const { run } = context;
  const { approvedPlan } = run.state;
  if (choice === 'keep' || !approvedPlan) {
    for (const path of paths) record(context, { type: 'kept', path });
    return undoResult([], []);
  }
  const { files, blobs } = await differencesOnDisk(run, approvedPlan);
  const steps = files.flatMap(({ stored }) => (paths.includes(stored.path) ? stored : []));
  for (const hash of steps.flatMap(({ before, after }) => [before, after])) {
    const content = blobs.get(hash ?? '');
    if (content) run.blobs.put(content);
  }
  return run.exclusive(async () => {
    const { changes, left } = await planRevert(run.checkout, run.blobs, steps, { named: true });
    return applyRevert(context, { changes, left, paths });
  });
}
