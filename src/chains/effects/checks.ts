import { workspacePath } from '../../checkout/workspace-path';
import { t } from '../../core/l10n';
import type { CheckResult, Diagnostic, Verdict } from '../../core/verdict';
import type { Contract } from '../../core/state';
import { buildVerdict } from '../../contract/verdict';
import { isAllowed, suggestPrefix } from '../../commands/command-line';
import { agreed, ask } from '../questions';
import { mayRepeat, watchCommand } from './watched';
import { type Drive, isTainted, record, rulesOf, tell, type Work } from '../work';

/**
 * Runs the plan's checks once before the first change, so that old failures can be told from new ones. The
 * first call starts them; every write and command waits for it.
 */
export function baseline(work: Work): Promise<void> {
  const { drive } = work;
  const { contract } = drive.state;
  if (!contract || contract.baseline || contract.plan.checks.length === 0) return Promise.resolve();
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
  const checks: CheckResult[] = [];
  for (const [index, command] of contract.plan.checks.entries()) {
    const id = `baseline:${contract.approval.seq}:${index}`;
    const earlier = drive.state.effects.get(id);
    // A label is not worth asking the user about a check whose end is unknown.
    if (earlier && earlier.ended?.exitCode === undefined) continue;
    try {
      checks.push(await runCheck(work, contract, id, command, AbortSignal.any([drive.signal, skipped])));
    } catch (error) {
      if (!skipped.aborted || drive.signal.aborted) throw error;
      break;
    }
  }
  if (drive.state.contract === contract) record(work, { type: 'baseline', checks });
}

async function runCheck(
  work: Work,
  contract: Contract,
  id: string,
  command: string,
  signal: AbortSignal,
): Promise<CheckResult> {
  const { drive } = work;
  let ended = drive.state.effects.get(id)?.ended;
  if (ended?.output === undefined) {
    if (!(await mayRun(work, contract, command)) || !(await mayRepeat(work, id)))
      return { command, exitCode: null, output: '', refused: true };
    const tainted = isTainted(work);
    ended = await drive.exclusive(() => watchCommand(work, command, { id, tainted, masked: !tainted, signal }));
    if (ended.output === undefined) signal.throwIfAborted();
  }
  const isPrivate = (await drive.privacy.namedIn(command)) !== undefined || undefined;
  return { command, exitCode: ended.exitCode ?? null, output: ended.output ?? '', private: isPrivate };
}

/** Approval allows a plan's checks. Nobody approved those of a quick plan, so each asks, once. */
async function mayRun(work: Work, { approval }: Contract, command: string): Promise<boolean> {
  const { host } = work.drive.services;
  if (!host.trusted()) return false;
  const isPrivate = approval.private ?? false;
  if (!approval.quick || (!isPrivate && isAllowed(command, work.drive.services.settings().allow))) return true;
  const prefix = isPrivate ? undefined : suggestPrefix(command);
  return agreed(
    await ask(work, `check:${approval.seq}:${command}`, { kind: 'command', command, prefix, private: isPrivate }),
  );
}

/** The editor's errors, in these files or in all. */
export async function editorErrors({ services, workspace }: Drive, paths?: readonly string[]): Promise<Diagnostic[]> {
  const { intelligence } = services.host;
  if (!intelligence || paths?.length === 0) return [];
  const errors = await intelligence.errors(paths?.map((path) => workspace.locate(path).absolute));
  return errors.flatMap((error) => {
    const path = workspacePath(workspace, error.path);
    return path === undefined ? [] : { ...error, path };
  });
}

/** The engine's own account of the work. `round` names this run of the checks, so that none runs twice. */
export async function verify(work: Work, contract: Contract, round: number): Promise<Verdict> {
  const { drive } = work;
  const { state, workspace, blobs } = drive;
  await drive.baseline?.done;
  const checks: CheckResult[] = [];
  for (const [index, command] of contract.plan.checks.entries()) {
    checks.push(await runCheck(work, contract, `check:${round}:${index}`, command, drive.signal));
  }
  const rules = rulesOf(drive);
  const edited = rules.changes().filter(({ after, steps }) => after !== null && !steps.some((step) => step.outside));
  const errors = await editorErrors(
    drive,
    edited.map(({ path }) => path),
  ).catch(() => {
    tell(work, 'warning', t("The editor's errors could not be read, so the verdict leaves them out."));
    return [];
  });
  drive.signal.throwIfAborted();
  return record(work, {
    type: 'verdict',
    verdict: buildVerdict({ state, contract, rules, workspace, blobs, checks, errors }),
  }).verdict;
}
