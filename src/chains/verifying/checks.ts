import type { ScratchCopy } from '../../checkout/copy';
import { type CheckRun, hasFailed, ranNoTest, FAILURES_TO_CONFIRM } from '../../contract/test-results';
import type { Access } from '../../core/sandbox';
import type { ApprovedPlan } from '../../core/state';
import { TestReport } from '../../core/test-report';
import type { Blobs } from '../../core/workspace';
import { permitCommand } from '../effects/command-permission';
import { mayRepeat, watchCommand } from '../effects/watched';
import { agreed } from '../questions';
import { type RunContext, isTainted, type TaskContext } from '../context';

/** One run of a check or a proof. `id` is that of its effect in the journal. */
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
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  { id, command, signal, copy }: Check,
): Promise<RecordedRun> {
  const { run } = context;
  const refused = { id, command, exitCode: null, output: '', refused: true };
  if (run.state.effects.get(id)?.ended?.output === undefined) {
    const access = await permitCheck(context, approvedPlan, command);
    if (!access || !(await mayRepeat(context, id))) return refused;
    // A check must pass because of the files, and not because of a server that an agent left running.
    await run.commands.stopAll('checks');
    const tainted = isTainted(context);
    const check = { cwd: copy?.cwd, env: copy?.env };
    const ended = await run.exclusive(() =>
      watchCommand(context, command, { id, tainted, masked: !tainted, signal, access, check }),
    );
    if (ended.output === undefined) signal.throwIfAborted();
  }
  return (await recordedRuns(run, [id]))[0] ?? refused;
}

/** Runs a check, and runs it again if it fails, because a single failure may be flaky. `first` saves the first run. */
export async function runAndConfirm(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  check: Check,
  first?: RecordedRun,
): Promise<RecordedRun[]> {
  const runs = [first ?? (await runCheck(context, approvedPlan, check))];
  const isFailure = (check: CheckRun): boolean => check.exitCode !== null && hasFailed(check) && !ranNoTest(check);
  while (runs.length < FAILURES_TO_CONFIRM && runs.every(isFailure))
    runs.push(await runCheck(context, approvedPlan, { ...check, id: `${check.id}:${runs.length}` }));
  return runs;
}

/** The journalled results of these effects. Those that were interrupted are left out. */
export async function recordedRuns(
  { state, blobs, privacy }: RunContext,
  ids: readonly string[],
): Promise<RecordedRun[]> {
  const runs: RecordedRun[] = [];
  for (const id of ids) {
    const { started, ended } = state.effects.get(id) ?? {};
    if (!started || !('command' in started.intent) || ended?.output === undefined) continue;
    const { command } = started.intent;
    runs.push({
      id,
      command,
      exitCode: ended.exitCode ?? null,
      output: ended.output,
      private: (await privacy.namedIn(command)) !== undefined || undefined,
      denied: ended.exitCode === 0 ? undefined : ended.denied,
      report: storedReport(blobs, ended.report),
    });
  }
  return runs;
}

export function storedReport(blobs: Blobs, hash: string | undefined): TestReport | undefined {
  const stored = hash === undefined ? undefined : blobs.get(hash);
  return stored && TestReport.parse(JSON.parse(stored.toString('utf8')));
}

/** Approval allows a plan's checks. Nobody approved those of a quick plan, so each asks, once. */
async function permitCheck(
  context: TaskContext,
  { approval }: ApprovedPlan,
  command: string,
): Promise<Access | undefined> {
  const { services, state } = context.run;
  if (!services.host.trusted()) return undefined;
  // A yes lasts. A no lasts only until the user asks to check the change again.
  const first = `check:${approval.seq}:${command}`;
  const later = state.events.flatMap((event) =>
    event.type === 'verifying' && event.anew ? `${event.seq}:${first}` : [],
  );
  const wasAgreed = (key: string): boolean => agreed(state.answers.get(key) ?? { choice: 'no' });
  const key = [first, ...later].find(wasAgreed) ?? later.at(-1) ?? first;
  const requester = { key, isCheck: true, tainted: approval.private ?? false, readsPrivate: isTainted(context) };
  const permission = await permitCommand(context, { command, writes: true }, requester);
  return 'access' in permission ? permission.access : undefined;
}
