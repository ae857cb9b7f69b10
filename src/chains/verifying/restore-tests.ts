// "Restore the tests": puts back the lines that weakened tests, and leaves the rest of the change.
import { type ChangedBlock, changedBlocks, splitLines } from '../../checkout/line-diff';
import { recordWrite } from '../../checkout/revert';
import { currentVersion, type Version, withoutChanges } from '../../checkout/versions';
import type { TextChange } from '../../contract/change';
import { excludingPlanTests } from '../../contract/changed-lines';
import { findWeakenings } from '../../contract/weakening/weakening';
import { BatonError } from '../../core/baton-error';
import { isTestsEffect } from '../../core/effect-ids';
import { t } from '../../core/l10n';
import type { ApprovedPlan, RecordedChange } from '../../core/state';
import { isVerifyOnly } from '../../core/state-facts';
import type { Verdict } from '../../core/verdict';
import type { Weakening } from '../../core/weakening';
import { isStandIn, textOrStandIn } from '../../journal/changes';
import { notify, type RunContext, type TaskContext } from '../context';
import { applyRevert } from '../effects/reverts';
import { revert } from '../runs/undo';
import { type Differences, differencesOnDisk, inMemory } from './differences';
import { settleInWorkTree } from './settle';
import { successorsOf } from './successors';

interface MovedChange extends TextChange {
  /** The path at which the file had the text `before`. */
  from: string;
  isMovedByOthers: boolean;
}

/** Returns the files that it changed. */
export async function restoreTests(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  { weakened }: Verdict,
): Promise<string[]> {
  const open = weakened.filter(({ accepted, kind }) => !accepted && kind !== 'fewer_tests');
  if (open.length === 0 && weakened.some(({ accepted }) => !accepted))
    throw new BatonError(
      'usage',
      t('Fewer tests ran, but no line of a test can be put back. Review the changes, or accept them.'),
    );
  const differences = await differencesOnDisk(context.run, approvedPlan);
  const [restored, kept]: [string[], string[]] = [[], []];
  for (const file of await withMovesJoined(approvedPlan, differences, open)) {
    const own = open.filter(({ path }) => path === file.path || path === file.from);
    if (own.length === 0) continue;
    const isRestored = await restoreFile(context, approvedPlan, file, own);
    (isRestored ? restored : kept).push(file.path);
  }
  if (kept.length === 0) return restored;
  const refusal = t(
    'Baton cannot put the earlier lines back in {0} without the risk of losing or breaking a test. Edit the tests, or accept them.',
    kept.join(', '),
  );
  if (restored.length === 0) throw new BatonError('usage', refusal);
  notify(context, 'warning', refusal);
  return restored;
}

/** A test that has been renamed is restored under its new name, unless that name is what hides it. */
async function withMovesJoined(
  { plan }: ApprovedPlan,
  { files, renamed, blobs }: Differences,
  open: readonly Weakening[],
): Promise<MovedChange[]> {
  const deleted = files.flatMap(({ path, stored }) =>
    stored.before && !stored.after && !renamed.has(path) ? { path, after: stored.before } : [],
  );
  const moves = await successorsOf(
    deleted,
    files.map(({ stored }) => stored),
    blobs,
  );
  const sources = new Map([...moves].map(([to, { path }]) => [to, path]));
  for (const [from, to] of renamed) sources.set(to, from);
  const changes = new Map(excludingPlanTests(plan, files).map((change) => [change.path, change]));
  for (const [to, from] of sources) {
    const isHidden = changes.get(to)?.after === changes.get(from)?.before && open.some(({ path }) => path === from);
    if (isHidden) sources.delete(to);
  }
  const left = new Set(sources.values());
  return [...changes.values()].flatMap((change) => {
    const source = changes.get(sources.get(change.path) ?? '') ?? change;
    return left.has(change.path)
      ? []
      : {
          ...change,
          from: source.path,
          before: source.before,
          isMovedByOthers: source !== change && renamed.has(source.path),
        };
  });
}

async function restoreFile(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  { path, from, before, after, isMovedByOthers }: MovedChange,
  weakenings: readonly Weakening[],
): Promise<boolean> {
  const { run } = context;
  // If the run itself moved the file, its edits are not those of one path.
  const edited = from === path || isMovedByOthers ? from : undefined;
  const all = run.state.changes.filter((step) => step.path === edited && step.seq > approvedPlan.since && !step.undone);
  const steps = all.filter(({ effect }) => !isTestsEffect(effect));
  if (before !== null && !isStandIn(before) && (after === null || !isStandIn(after))) {
    const text = after === null ? before : await restoredText(run, { path, before, steps }, weakenings);
    if (text === undefined || text === after) return false;
    // This is journalled as a Revert, so that Redo can bring back any of the user's lines that it removes.
    const { left } = await run.exclusive(async () => {
      const change = recordWrite(await run.checkout.prepareWrite(run.checkout.locate(path), text), run.blobs);
      // A Revert that names nothing as undone counts as an edit of the run's, and this path is not the run's.
      const undone = isMovedByOthers ? all.map(({ seq }) => seq) : [];
      return applyRevert(context, { changes: [change], paths: [path], undone });
    });
    return left.length === 0;
  }
  // Only the whole file can be taken back, and a new file of the user's own tests is too much to take.
  const isNewTest = before === null && weakenings.some(({ kind }) => kind !== 'settings');
  if (from !== path || (isVerifyOnly(approvedPlan) && isNewTest)) return false;
  const { restored, deleted } = isVerifyOnly(approvedPlan)
    ? await settleInWorkTree(context, 'revert', [path])
    : await run.exclusive(() => revert(context, (change) => steps.includes(change)));
  return restored.length + deleted.length > 0;
}

/**
 * The file as it is now, unsaved text included, without these weakenings. `steps` are the run's edits of it. Undefined if
 * the lines have no clear place to go back to, or would replace a test that the run did not write.
 */
async function restoredText(
  run: RunContext,
  { path, before, steps }: { path: string; before: string; steps: readonly RecordedChange[] },
  weakenings: readonly Weakening[],
): Promise<string | undefined> {
  const blobs = inMemory(run.blobs);
  const textOf = ({ bytes }: Version): string | null => (bytes ? textOrStandIn(blobs, blobs.put(bytes)) : null);
  const { version: current } = await currentVersion(run.checkout, path);
  const now = textOf(current) ?? before;
  const { version, stuck } = withoutChanges(current, steps, blobs);
  if (stuck) return undefined;
  const withoutRun = textOf(version) ?? before;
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
  const after = byOthers.length > 0 ? withoutBlocks(before, text, byOthers) : text;
  const losesTest = findWeakenings([{ path, before: withoutRun, after }], []).some(
    ({ kind }) => kind === 'test_removed',
  );
  return losesTest ? undefined : after;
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
