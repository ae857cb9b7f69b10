import { type ChangedBlock, changedBlocks, splitLines } from '../../checkout/line-diff';
import { recordWrite } from '../../checkout/revert';
import { currentVersion, type Version, withoutChanges } from '../../checkout/versions';
import { errorKey, ruleKeys, weakeningKey } from '../../contract/accepted';
import { excludingPlanTests } from '../../contract/changed-lines';
import { BatonError } from '../../core/baton-error';
import type { Finding, UndoResult } from '../../core/engine';
import { isTestsEffect } from '../../core/effect-ids';
import { t } from '../../core/l10n';
import type { ApprovedPlan } from '../../core/state';
import type { Verdict } from '../../core/verdict';
import type { Weakening } from '../../core/weakening';
import { isVerifyOnly } from '../../core/state-facts';
import { isStandIn, textOrStandIn } from '../../journal/changes';
import { applyRevert, undoResult } from '../effects/reverts';
import { revert } from '../runs/undo';
import { record, type RunContext, type TaskContext } from '../context';
import { differencesOnDisk, inMemory } from './differences';
import { planRevert } from '../../checkout/revert-plan';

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

/** Restores the lines that weakened tests, and leaves the rest of the change. Returns the files that it wrote. */
export async function restoreTests(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  { weakened }: Verdict,
): Promise<string[]> {
  const { run } = context;
  const { checkout, blobs } = run;
  const open = weakened.filter(({ accepted, kind }) => !accepted && kind !== 'fewer_tests');
  if (open.length === 0 && weakened.some(({ accepted }) => !accepted))
    throw new BatonError(
      'usage',
      t('Fewer tests ran, but no line of a test can be put back. Review the changes, or accept them.'),
    );
  const restored: string[] = [];
  for (const { path, before, after } of excludingPlanTests(
    approvedPlan.plan,
    (await differencesOnDisk(run, approvedPlan)).files,
  )) {
    const own = open.filter((each) => each.path === path);
    if (own.length === 0) continue;
    const isWhole = before === null || isStandIn(before) || (after !== null && isStandIn(after));
    if (isWhole && isVerifyOnly(approvedPlan)) await settleInWorkTree(context, 'revert', [path]);
    else if (isWhole) {
      await run.exclusive(() =>
        revert(
          context,
          (change) => change.path === path && change.seq > approvedPlan.since && !isTestsEffect(change.effect),
        ),
      );
    } else {
      const text = after === null ? before : await restoredText(run, approvedPlan, path, before, own);
      // This is journalled as a Revert, so that Redo can bring back any of the user's lines that it removes.
      const { left } = await run.exclusive(async () => {
        const change = recordWrite(await checkout.prepareWrite(checkout.locate(path), text), blobs);
        return applyRevert(context, { changes: [change], paths: [path] });
      });
      if (left.length > 0) continue;
    }
    restored.push(path);
  }
  return restored;
}

/** The file as it is now, unsaved text included, without these weakenings. */
async function restoredText(
  run: RunContext,
  { since }: ApprovedPlan,
  path: string,
  before: string,
  weakenings: readonly Weakening[],
): Promise<string> {
  const blobs = inMemory(run.blobs);
  const textOf = ({ bytes }: Version): string | null => (bytes ? textOrStandIn(blobs, blobs.put(bytes)) : null);
  const { version: current } = await currentVersion(run.checkout, path);
  const steps = run.state.changes.filter(
    (change) => change.path === path && change.seq > since && !change.undone && !isTestsEffect(change.effect),
  );
  const now = textOf(current) ?? before;
  const withoutRun = textOf(withoutChanges(current, steps, blobs, true).version) ?? before;
  // Compared with the start, a line that someone else wrote beside a weakened one would be in its block, and go with it.
  const isByOthers = (each: Weakening): boolean =>
    withoutRun === now || blocksWith(before, withoutRun, [each]).length > 0;
  const byRun = weakenings.filter((each) => !isByOthers(each) || blocksWith(withoutRun, now, [each]).length > 0);
  const text = byRun.length > 0 ? withoutBlocks(withoutRun, now, byRun) : now;
  // One weakening can span lines of both authors. Of the others' part, only what took a line away is then sure to weaken.
  const byOthers = weakenings.flatMap((each) => {
    if (!byRun.includes(each)) return each;
    const rest = { ...each, added: [] };
    return blocksWith(before, text, [rest]).length > 0 ? rest : [];
  });
  return byOthers.length > 0 ? withoutBlocks(before, text, byOthers) : text;
}

/** The changed blocks that hold a line of one of the weakenings. */
function blocksWith(before: string, after: string, weakenings: readonly Weakening[]): ChangedBlock[] {
  const trimmed = (lines: readonly string[]): string[] => lines.map((line) => line.trim());
  const [old, now] = [trimmed(splitLines(before)), trimmed(splitLines(after))];
  // A line with only brackets appears in many blocks, so it identifies none.
  const holds = (lines: readonly string[], side: 'removed' | 'added'): boolean =>
    weakenings.some((each) => trimmed(each[side]).some((line) => /\w/.test(line) && lines.includes(line)));
  return changedBlocks(old, now).filter(
    ({ from, to, newFrom, newTo }) =>
      holds(old.slice(from, to), 'removed') || holds(now.slice(newFrom, newTo), 'added'),
  );
}

function withoutBlocks(before: string, after: string, weakenings: readonly Weakening[]): string {
  const [old, now] = [splitLines(before), splitLines(after)];
  const marked = blocksWith(before, after, weakenings);
  // Half of a wrapper, such as `try {` without its `catch`, would not parse.
  const opens = (lines: readonly string[]): number =>
    lines.join('').replace(/[^({[]/g, '').length - lines.join('').replace(/[^)}\]]/g, '').length;
  const balance = marked.reduce(
    (sum, { from, to, newFrom, newTo }) => sum + opens(old.slice(from, to)) - opens(now.slice(newFrom, newTo)),
    0,
  );
  if (marked.length === 0 || balance !== 0) return before;
  let text = now;
  for (const { from, to, newFrom, newTo } of marked.toReversed())
    text = text.toSpliced(newFrom, newTo - newFrom, ...old.slice(from, to));
  return text.join('');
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
