import type { ScratchCopy } from '../../checkout/copy';
import { suggestPrefix } from '../../commands/command-line';
import { type CheckRun, hasFailed, ranNoTest, SIGHTINGS } from '../../contract/test-results';
import type { Contract } from '../../core/state';
import { TestReport } from '../../core/test-report';
import { isPreallowed } from '../effects/allowed-commands';
import { mayRepeat, watchCommand } from '../effects/watched';
import { agreed, ask } from '../questions';
import { type Drive, isTainted, type Work } from '../work';

/** `id` is its effect's, by which the journal finds it again. */
export interface RecordedRun extends CheckRun {
  id: string;
}

export interface Check {
  id: string;
  command: string;
  signal: AbortSignal;
  copy?: ScratchCopy;
}

/** Runs a check or a proof, unless the journal has its result under this id. */
export async function runCheck(
  work: Work,
  contract: Contract,
  { id, command, signal, copy }: Check,
): Promise<RecordedRun> {
  const { drive } = work;
  const refused = { id, command, exitCode: null, output: '', refused: true };
  if (drive.state.effects.get(id)?.ended?.output === undefined) {
    if (!(await mayRun(work, contract, command)) || !(await mayRepeat(work, id))) return refused;
    const tainted = isTainted(work);
    const check = { cwd: copy?.cwd, env: copy?.env };
    const ended = await drive.exclusive(() =>
      watchCommand(work, command, { id, tainted, masked: !tainted, signal, check }),
    );
    if (ended.output === undefined) signal.throwIfAborted();
  }
  return (await recordedRuns(drive, [id]))[0] ?? refused;
}

/** A failure is run again, since one sighting may be chance. */
export async function runAndConfirm(work: Work, contract: Contract, check: Check): Promise<RecordedRun[]> {
  const runs = [await runCheck(work, contract, check)];
  const isFailure = (run: CheckRun): boolean => run.exitCode !== null && hasFailed(run) && !ranNoTest(run);
  while (runs.length < SIGHTINGS && runs.every(isFailure))
    runs.push(await runCheck(work, contract, { ...check, id: `${check.id}:${runs.length}` }));
  return runs;
}

/** The results of those of these effects that came to an end. */
export async function recordedRuns({ state, blobs, privacy }: Drive, ids: readonly string[]): Promise<RecordedRun[]> {
  const runs: RecordedRun[] = [];
  for (const id of ids) {
    const { started, ended } = state.effects.get(id) ?? {};
    if (started?.intent.kind !== 'command' || ended?.output === undefined) continue;
    const { command } = started.intent;
    const stored = ended.report === undefined ? undefined : blobs.get(ended.report);
    runs.push({
      id,
      command,
      exitCode: ended.exitCode ?? null,
      output: ended.output,
      private: (await privacy.namedIn(command)) !== undefined || undefined,
      report: stored && TestReport.parse(JSON.parse(stored.toString('utf8'))),
    });
  }
  return runs;
}

/** Approval allows a plan's checks. Nobody approved those of a quick plan, so each asks, once. */
async function mayRun(work: Work, { approval }: Contract, command: string): Promise<boolean> {
  const { host } = work.drive.services;
  if (!host.trusted()) return false;
  const isPrivate = approval.private ?? false;
  if (!approval.quick || (!isPrivate && (await isPreallowed(work.drive.services, command)))) return true;
  const prefix = isPrivate ? undefined : suggestPrefix(command);
  const { answers, events } = work.drive.state;
  // A yes stands. A no does until the user wants the change checked again.
  const first = `check:${approval.seq}:${command}`;
  const keys = [
    first,
    ...events.flatMap((event) => (event.type === 'verifying' && event.anew ? `${event.seq}:${first}` : [])),
  ];
  if (keys.flatMap((key) => answers.get(key) ?? []).some(agreed)) return true;
  return agreed(await ask(work, keys.at(-1) ?? first, { kind: 'command', command, prefix, private: isPrivate }));
}
