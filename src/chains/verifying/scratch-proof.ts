import { copyWorkspace, type ScratchCopy } from '../../checkout/copy';
import { provingCommands } from '../../contract/proof';
import { hasPassed, runsOf } from '../../contract/test-results';
import { withoutTheChange } from '../../contract/weakening/test-files';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { Contract } from '../../core/state';
import { tell, type Work } from '../work';
import { type RecordedRun, runAndConfirm, runCheck } from './checks';
import type { Differences } from './differences';

export interface CopyRuns {
  without: RecordedRun[];
  with: RecordedRun[];
}

/**
 * Runs the proof in a scratch copy that has the final tests and not the change. With `thenWithChange`, a proof that
 * failed there runs again with the change put back, to show that the copy was not the cause.
 */
export async function proveInCopy(
  work: Work,
  contract: Contract,
  { files, testCommands, blobs }: Differences,
  { thenWithChange }: { thenWithChange: boolean },
): Promise<CopyRuns> {
  const { workspace, services, signal, state } = work.drive;
  const runs: CopyRuns = { without: [], with: [] };
  const commands = provingCommands(contract.plan);
  const changed = files
    .map((file) => ({ ...file, without: withoutTheChange(file, testCommands) }))
    .filter(({ without, after, stored }) => without !== after || stored.beforeMode !== stored.afterMode);
  if (changed.length === 0) return runs;
  const bytesOf = (path: string, hash: string | null): Buffer | null => {
    const bytes = hash === null ? null : blobs.get(hash);
    if (bytes === undefined) throw new BatonError('disk', t('{0} was too large to keep.', path));
    return bytes;
  };
  // Runs in two copies say nothing of each other, so none is taken from the journal after a crash.
  const id = `copy:${state.events.length}`;
  let copy: ScratchCopy | undefined;
  try {
    copy = await copyWorkspace(workspace, { folder: services.copiesFolder, signal });
    for (const { path, before, after, without, stored } of changed) {
      if (without === before) await copy.put(path, bytesOf(path, stored.before), stored.beforeMode);
      else if (without !== after)
        await copy.put(path, without === null ? null : Buffer.from(without), stored.afterMode);
    }
    for (const [index, command] of commands.entries())
      runs.without.push(
        ...(await runAndConfirm(work, contract, { id: `${id}:without:${index}`, command, signal, copy })),
      );
    if (!thenWithChange) return runs;
    for (const { path, stored } of changed) await copy.put(path, bytesOf(path, stored.after), stored.afterMode);
    for (const [index, command] of commands.entries()) {
      if (!runsOf(runs.without, command).some(hasPassed))
        runs.with.push(await runCheck(work, contract, { id: `${id}:with:${index}`, command, signal, copy }));
    }
  } catch (error) {
    if (!(error instanceof BatonError) || signal.aborted) throw error;
    tell(work, 'warning', t('The tests could not be run without the change. {0}', error.message));
  } finally {
    await copy?.remove();
  }
  return runs;
}
