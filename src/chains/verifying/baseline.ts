import { commandsOfPlan } from '../../contract/proof';
import type { Contract } from '../../core/state';
import { scopeOf } from '../effects/watched';
import { record, rulesOf, type Work } from '../work';
import { type RecordedRun, recordedRuns, runAndConfirm } from './checks';

/**
 * Runs the plan's checks before the first change, so that old failures can be told from new ones. The
 * first call starts them; every write and command waits for it.
 */
export function baseline(work: Work): Promise<void> {
  const { drive } = work;
  const { contract } = drive.state;
  if (!contract || contract.hasBaseline || commandsOfPlan(contract.plan).length === 0) return Promise.resolve();
  if (drive.baseline?.approval !== contract.approval.seq) {
    const skip = new AbortController();
    const done = runBaseline(work, contract, skip.signal).finally(() => {
      if (drive.baseline?.skip === skip) drive.baseline = undefined;
    });
    drive.baseline = { approval: contract.approval.seq, done, skip };
  }
  return drive.baseline.done;
}

async function runBaseline(work: Work, contract: Contract, skipped: AbortSignal): Promise<void> {
  const { drive } = work;
  // A revised plan keeps the first baseline: the files as they were then are gone.
  const isUnchanged = rulesOf(drive)
    .changes()
    .every(({ steps }) => steps.every((step) => step.author === 'unknown'));
  const scope = await scopeOf(drive);
  const start =
    isUnchanged && !contract.start ? { scope, snapshot: await drive.services.snapshots.take(scope) } : undefined;
  const known = new Set((await recordedRuns(drive, contract.baseline)).map(({ command }) => command));
  const signal = AbortSignal.any([drive.signal, skipped]);
  const runs: RecordedRun[] = [];
  for (const [index, command] of contract.plan.checks.entries()) {
    const id = `baseline:${contract.approval.seq}:${index}`;
    if (!isUnchanged || known.has(command)) continue;
    const attempts = [id, `${id}:1`];
    // A label is not worth asking the user about a check whose end is unknown.
    if (
      attempts.some(
        (each) => drive.state.effects.has(each) && drive.state.effects.get(each)?.ended?.exitCode === undefined,
      )
    ) {
      runs.push(...(await recordedRuns(drive, attempts)));
      continue;
    }
    try {
      runs.push(...(await runAndConfirm(work, contract, { id, command, signal })));
    } catch (error) {
      if (!skipped.aborted || drive.signal.aborted) throw error;
      runs.push(...(await recordedRuns(drive, attempts)));
      break;
    }
  }
  if (drive.state.contract === contract) record(work, { type: 'baseline', runs: runs.map(({ id }) => id), start });
}
