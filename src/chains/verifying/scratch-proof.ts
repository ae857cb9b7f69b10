import { reversed } from '../../checkout/apply';
import { copyWorkspace, type ScratchCopy } from '../../checkout/copy';
import { commandsOfPlan, provingCommands } from '../../contract/proof';
import { hasPassed, runsOf } from '../../contract/test-results';
import { withoutTheChange } from '../../contract/weakening/test-files';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { ApprovedPlan } from '../../core/state';
import type { Blobs, FileChange } from '../../core/workspace';
import { notify, type TaskContext } from '../context';
import { type RecordedRun, runAndConfirm, runCheck } from './checks';
import type { Differences } from './differences';

export interface CopyRuns {
  without: RecordedRun[];
  with: RecordedRun[];
}

/**
 * Runs the proof in a scratch copy that has the final tests and not the change. With `thenWithChange`, a proof that
 * failed there runs again with the change put back, to show that the copy was not the cause. `baseline` is what has
 * just run in this copy on the files as they were before.
 */
export async function proveInCopy(
  scratch: Scratch,
  approvedPlan: ApprovedPlan,
  { files, testCommands, blobs }: Differences,
  { thenWithChange, baseline = [] }: { thenWithChange: boolean; baseline?: readonly RecordedRun[] },
): Promise<CopyRuns | undefined> {
  const { context } = scratch;
  const { signal, state } = context.run;
  const runs: CopyRuns = { without: [], with: [] };
  const commands = provingCommands(approvedPlan.plan);
  const all = files.map((file) => ({ ...file, without: withoutTheChange(file, testCommands) }));
  const changed = all.filter(
    ({ without, after, stored }) => without !== after || stored.beforeMode !== stored.afterMode,
  );
  if (changed.length === 0) return undefined;
  const holdsOldFiles = scratch.copy !== undefined;
  // Results from different copies cannot be compared, so after a crash a new id keeps old ones from being reused.
  const id = `copy:${state.events.length}`;
  await inCopy(scratch, async (copy) => {
    for (const { path, before, after, without, stored } of holdsOldFiles ? all : changed) {
      if (without === before) await copy.put(path, bytesOf(blobs, path, stored.before), stored.beforeMode);
      else if (without !== after)
        await copy.put(path, without === null ? null : Buffer.from(without), stored.afterMode);
      else if (holdsOldFiles) await copy.put(path, bytesOf(blobs, path, stored.after), stored.afterMode);
    }
    // With no new tests and no other command to build first, the baseline was such a run already.
    const first = baseline.length === 1 && all.every(({ without, before }) => without === before) ? baseline : [];
    for (const [index, command] of commands.entries()) {
      const check = { id: `${id}:without:${index}`, command, signal, copy };
      runs.without.push(...(await runAndConfirm(context, approvedPlan, check, first[index])));
    }
    if (!thenWithChange) return;
    for (const { path, stored } of changed) await copy.put(path, bytesOf(blobs, path, stored.after), stored.afterMode);
    for (const [index, command] of commands.entries()) {
      if (!runsOf(runs.without, command).some(hasPassed))
        runs.with.push(await runCheck(context, approvedPlan, { id: `${id}:with:${index}`, command, signal, copy }));
    }
  });
  return runs;
}

/** Runs all of the plan's commands in a copy of the files from before any change, since one may build for the next. */
export async function baselineInCopy(
  scratch: Scratch,
  approvedPlan: ApprovedPlan,
  { files, blobs }: { files: readonly { stored: FileChange }[]; blobs: Blobs },
): Promise<RecordedRun[]> {
  const { context } = scratch;
  const { signal, state } = context.run;
  const id = `copy:${state.events.length}:baseline`;
  const runs: RecordedRun[] = [];
  await inCopy(scratch, async (copy) => {
    for (const { path, before, beforeMode } of files.map(({ stored }) => stored))
      await copy.put(path, bytesOf(blobs, path, before), beforeMode);
    for (const [index, command] of commandsOfPlan(approvedPlan.plan).entries())
      runs.push(await runCheck(context, approvedPlan, { id: `${id}:${index}`, command, signal, copy }));
  });
  return runs;
}

/** Runs the baseline again without the copy's ignored builds, which may hold the change. Undefined if it has none. */
export async function unbuiltInCopy(
  scratch: Scratch,
  approvedPlan: ApprovedPlan,
  differences: Differences,
): Promise<RecordedRun[] | undefined> {
  let hadBuild = true;
  await inCopy(scratch, async (copy) => {
    hadBuild = await copy.removeBuiltCode();
  });
  return hadBuild ? baselineInCopy(scratch, approvedPlan, differences) : undefined;
}

/**
 * Runs the plan's commands with only what others have changed. The copy holds whatever an agent's commands installed or
 * built, so `withControl` first runs them with no change at all, to show what fails for that reason.
 */
export async function othersAloneInCopy(
  scratch: Scratch,
  approvedPlan: ApprovedPlan,
  { files, ofRunAlone = files, sinceStart, blobs }: Differences,
  { withControl }: { withControl: boolean },
): Promise<{ othersAlone?: RecordedRun[]; control?: RecordedRun[] }> {
  const runOn = (versions: readonly { stored: FileChange }[]): Promise<RecordedRun[]> =>
    baselineInCopy(scratch, approvedPlan, { files: versions, blobs });
  if (!withControl) return { othersAlone: await runOn(ofRunAlone) };
  const control = await runOn([...files, ...sinceStart.map((stored) => ({ stored }))]);
  if (control.length === 0) return {};
  const asNow = sinceStart.map((change) => ({ stored: reversed(change) }));
  return { control, othersAlone: await runOn([...asNow, ...ofRunAlone]) };
}

function bytesOf(blobs: Blobs, path: string, hash: string | null): Buffer | null {
  const bytes = hash === null ? null : blobs.get(hash);
  if (bytes === undefined) throw new BatonError('disk', t('{0} was too large to keep.', path));
  return bytes;
}

/** A copy of the checkout, which is made when it is first needed, and then used again. */
interface Scratch {
  context: TaskContext;
  copy?: ScratchCopy;
}

export async function withScratchCopy<Result>(
  context: TaskContext,
  use: (scratch: Scratch) => Promise<Result>,
): Promise<Result> {
  const scratch: Scratch = { context };
  try {
    return await use(scratch);
  } finally {
    await scratch.copy?.remove();
  }
}

async function inCopy(scratch: Scratch, use: (copy: ScratchCopy) => Promise<void>): Promise<void> {
  const { checkout, services, signal } = scratch.context.run;
  try {
    scratch.copy ??= await copyWorkspace(checkout, { folder: services.copiesFolder, signal });
    await use(scratch.copy);
  } catch (error) {
    if (!(error instanceof BatonError) || signal.aborted) throw error;
    notify(scratch.context, 'warning', t('The tests could not be run without the change. {0}', error.message));
  }
}
