import { BatonError, messageOf } from '../../core/baton-error';
import { attributeChanges, beginWatch, notYetRecorded, plannedPaths, waitForEditor } from './authors';
import { type Change, type EffectIntent, type EventOf, StoppedBy } from '../../core/events';
import { shortHash } from '../../core/hash';
import type { Access } from '../../core/sandbox';
import type { CommandOutput } from '../../commands/command-output';
import { t } from '../../core/l10n';
import type { WatchScope } from '../../core/workspace';
import { runCommand } from '../../commands/process';
import { runTests } from '../../commands/run-tests';
import type { TestReport } from '../../core/test-report';
import { patchesOf } from '../../contract/changed-lines';
import { isOnlyFormatted } from '../../contract/locked-lines';
import { commandsOfPlan } from '../../contract/proof';
import { blobText } from '../../journal/changes';
import { gitChange, gitState } from '../../checkout/git-state';
import { isLinkMode } from '../../checkout/file-bytes';
import { markLosses } from './losses';
import { canChangeCheckout, sandboxFor, withRelativePaths } from './sandboxing';
import { ask } from '../questions';
import { Shutdown } from '../unwinding';
import { type RunContext, record, notify, type TaskContext } from '../context';
import { rulesOf } from '../plan-progress';

const MAX_NAMED = 20;

type Action = { kind: 'command'; command: string; background?: boolean } | { kind: 'mcp' | 'agent'; tool: string };
type Started = EventOf<'effect_started'> & { intent: Extract<EffectIntent, { snapshot: string }> };

export interface WatchOptions {
  id: string;
  /** What it changes becomes private. */
  tainted: boolean;
  /** Mask its output before storing it, because a cloud model will read it. */
  masked: boolean;
  /** A check or a proof, whose test reports are read. It is not meant to change anything. */
  check?: { cwd?: string; env?: Record<string, string> };
  signal: AbortSignal;
  /** By default, it may write the workspace but not use the network. */
  access?: Access;
  /** Absolute. */
  cwd?: string;
  timeoutSeconds?: number;
  output?: CommandOutput;
  /** For a background command. It takes the `run.exclusive` lock by itself, and only while it starts and ends. */
  background?: { onStart(): void };
}

/** How a command ended. `output` is absent if it was interrupted. */
type End = Pick<EventOf<'effect_ended'>, 'exitCode' | 'output' | 'denied' | 'stoppedBy'> & { tests?: TestReport };

const nameOf = (action: { command: string } | { tool: string }): string =>
  'command' in action ? action.command : action.tool;

const isBackground = (intent: EffectIntent | Action): boolean => 'background' in intent && intent.background === true;

/** Foreground commands run one at a time, so they share the run's id. Each background command has its own. */
export function watchIdOf(
  { state }: RunContext,
  { id, intent }: { id: string; intent: EffectIntent | Action },
): string {
  return isBackground(intent) ? `${state.id}-${shortHash(id)}` : state.id;
}

/** Runs a command or an MCP call, and compares the workspace before and after. The caller holds `run.exclusive`. */
export async function watch(
  context: TaskContext,
  action: Action,
  options: WatchOptions,
  start: () => Promise<End>,
): Promise<EventOf<'effect_ended'>> {
  const { run } = context;
  const { id, signal, tainted } = options;
  const watchId = watchIdOf(run, { id, intent: action });
  // A background command or an outside agent runs for so long that what changes meanwhile may be the user's own work.
  const writes = !options.check && !options.background && action.kind !== 'agent';
  const inTurn = <Value>(act: () => Promise<Value>): Promise<Value> =>
    options.background ? run.exclusive(act) : act();
  const [root] = run.checkout.roots;
  try {
    const { started, gitBefore } = await inTurn(async () => {
      signal.throwIfAborted();
      await run.boundary.beforeCommand(nameOf(action));
      const scope = await scopeOf(run);
      const [snapshot, git] = await Promise.all([
        beginWatch(run, scope, writes, watchId),
        writes && root ? gitState(root) : undefined,
      ]);
      run.tookSnapshots = true;
      signal.throwIfAborted();
      const intent = { ...action, snapshot, scope };
      return { started: { ...record(context, { type: 'effect_started', id, intent }), intent }, gitBefore: git };
    });
    const end = await endOf(start, signal);
    return await inTurn(async () => {
      const [changes, gitAfter] = await Promise.all([
        changesDuring(context, started, { tainted, writes, commit: gitBefore?.head.commit }),
        gitBefore && root && gitState(root),
      ]);
      await run.boundary.afterCommand(changes);
      const git = gitBefore && gitAfter && gitChange(gitBefore, gitAfter);
      return recordEnd(context, nameOf(action), options, { ...end, changes, git });
    });
  } finally {
    // An effect that is still open is recovered later, and others must keep logging their writes until then.
    const effect = run.state.effects.get(id);
    if (!effect || effect.ended) run.checkout.watches.end(watchId);
  }
}

/** The one path by which a permitted command runs: an agent's, a check or a proof. */
export async function watchCommand(
  context: TaskContext,
  command: string,
  options: WatchOptions,
): Promise<EventOf<'effect_ended'>> {
  const { id, signal, access } = options;
  const background = options.background && true;
  const start = (): Promise<End> => execute(context, command, options);
  if (await canChangeCheckout(context, options))
    return watch(context, { kind: 'command', command, background }, options, start);
  // Nothing can have changed, so no snapshots are compared.
  await context.run.boundary.beforeCommand(command);
  signal.throwIfAborted();
  const intent = { kind: 'look', command, background, network: access?.network } as const;
  record(context, { type: 'effect_started', id, intent });
  return recordEnd(context, command, options, { ...(await endOf(start, signal)), changes: [] });
}

async function execute(context: TaskContext, command: string, options: WatchOptions): Promise<End> {
  const { services, checkout } = context.run;
  const { id, signal, check, background } = options;
  const seconds = options.timeoutSeconds ?? (background ? Infinity : services.settings().commandTimeoutSeconds);
  const sandbox = await sandboxFor(context, options);
  const launch: typeof runTests = check ? runTests : runCommand;
  const { exitCode, output, timedOut, report, denied } = await launch({
    command,
    cwd: check?.cwd ?? options.cwd ?? checkout.roots[0]?.path ?? '.',
    env: { ...checkout.env, ...check?.env },
    timeoutMs: seconds * 1000,
    signal,
    secrets: services.keys.values,
    sandbox,
    onStart(pid, identity) {
      record(context, { type: 'process_started', id, pid, identity });
      background?.onStart();
    },
    onOutput: outputListener(context, id),
    output: options.output,
  });
  if (signal.aborted && exitCode === null)
    return background ? { exitCode, output, stoppedBy: StoppedBy.parse(signal.reason) } : { exitCode };
  return {
    exitCode,
    output: timedOut ? `${output}\n[Stopped after ${seconds} s.]` : output,
    tests: report,
    denied: withRelativePaths(context, denied, sandbox),
  };
}

/** Streams a command's output to the views. */
export function outputListener({ run: { recorder }, task }: TaskContext, id: string): (text: string) => void {
  return (text) => recorder.announce({ type: 'output', task: task.id, id, text: recorder.redact(text) });
}

async function endOf(start: () => Promise<End>, signal: AbortSignal): Promise<End> {
  try {
    return await start();
  } catch (error) {
    if (error instanceof BatonError && error.code === 'disk') throw error;
    return signal.aborted ? { exitCode: null } : { exitCode: 1, output: messageOf(error) };
  }
}

async function recordEnd(
  context: TaskContext,
  name: string,
  { id, signal, masked, background }: WatchOptions,
  { tests, changes, git, ...end }: End & Pick<EventOf<'effect_ended'>, 'changes' | 'git'>,
): Promise<EventOf<'effect_ended'>> {
  if (background) context.run.boundary.filesChanged();
  if (masked && end.output) end.output = await maskOutput(context, end.output, name);
  return record(context, {
    type: 'effect_ended',
    id,
    changes,
    git,
    ...(signal.reason instanceof Shutdown && end.output === undefined ? { shutdown: true } : end),
    ...(tests && { report: await storeReport(context.run, tests, masked, name) }),
  });
}

/** Journals what background commands have changed so far, so that it is told apart from the change that comes next. */
export async function recordBackgroundChanges({ run }: TaskContext): Promise<void> {
  for (const [id] of run.commands.running()) {
    await run.exclusive(async () => {
      const { started, ended } = run.state.effects.get(id) ?? {};
      const task = started && run.state.tasks.get(started.task);
      if (!task || ended || started.intent.kind !== 'command') return;
      const context = { run, task };
      const changes = await changesDuring(
        context,
        { ...started, intent: started.intent },
        { tainted: false, writes: false },
      );
      if (changes.length === 0) return;
      await run.boundary.afterCommand(changes);
      record(context, { type: 'effect_ended', id: `${id}:${run.state.events.length}`, changes, exitCode: null });
    });
  }
}

/** Whether an effect may run, or run again. If it was interrupted and may have done something, the user is asked. */
export async function mayRepeat(context: TaskContext, id: string): Promise<boolean> {
  const effect = context.run.state.effects.get(id);
  if (!effect || effect.started.intent.kind === 'write' || effect.ended?.exitCode !== undefined) return true;
  const { intent, seq } = effect.started;
  if (intent.kind === 'look' && !intent.network) return true;
  const answer = await ask(context, `unknown:${seq}`, { kind: 'unknown', what: nameOf(intent) });
  return answer.choice === 'rerun';
}

async function maskOutput(context: TaskContext, output: string, source: string): Promise<string> {
  const gate = await context.run.boundary.gate();
  const masked = await gate.text(output, source);
  if (gate.hits.size > 0)
    notify(context, 'warning', t('Withheld from the output of {0}: {1}.', source, [...gate.hits].join(', ')));
  return masked;
}

/** Stores a test report with its messages masked. Test names stay, because they match tests across runs. */
async function storeReport(run: RunContext, report: TestReport, masked: boolean, command: string): Promise<string> {
  const gate = await run.boundary.gate();
  for (const each of masked ? [...report.tests, ...report.errors] : [])
    each.message &&= await gate.text(each.message, command);
  return run.blobs.put(JSON.stringify(report));
}

export async function scopeOf(run: RunContext): Promise<WatchScope> {
  const { approvedPlan } = run.state;
  const tests = approvedPlan ? patchesOf(approvedPlan.plan).keys() : [];
  const anywhere = rulesOf(run).protectedGlobs.flatMap((glob) => [glob, `**/${glob}`, `${glob.replace(/\/$/, '')}/**`]);
  return {
    rules: approvedPlan?.approval.rules ?? (await run.checkout.snapshots.freezeRules()),
    always: [...plannedPaths(run), ...tests, ...anywhere, '**/.env', '**/.env.*'],
  };
}

/**
 * What changed while a command ran, without what others are known to have done. Each change is checked against the
 * plan.
 */
export async function changesDuring(
  context: TaskContext,
  started: Started,
  { tainted, writes, commit = 'HEAD' }: { tainted: boolean; writes: boolean; commit?: string },
): Promise<Change[]> {
  const { run } = context;
  const { checkout, blobs, state } = run;
  const { intent, time, seq } = started;
  const all = await checkout.snapshots.changesSince(intent.snapshot, intent.scope, blobs);
  const found = isBackground(intent) ? notYetRecorded(run, all, seq) : all;
  const watchId = watchIdOf(run, started);
  await waitForEditor(run, found, watchId);
  const changes = attributeChanges(run, found, { watchId, began: time, writes, tainted });
  if (tainted) for (const { path } of changes) run.boundary.noteWrite(path, true);
  await markLosses(run, changes, intent.scope, commit);
  const destroyed = changes.flatMap((change) => (change.destroyed ? change.path : []));
  if (destroyed.length > 0) {
    const names = destroyed.slice(0, MAX_NAMED).join(', ') + (destroyed.length > MAX_NAMED ? ', …' : '');
    notify(
      context,
      'warning',
      t('Content that is not in git was deleted or overwritten while a command ran: {0}', names),
    );
  }
  const rules = rulesOf(run);
  // A formatter among the approved checks may reformat the locked tests.
  const isCheck = state.approvedPlan !== undefined && commandsOfPlan(state.approvedPlan.plan).includes(nameOf(intent));
  const breaksScope = (path: string, before: string | null, after: string | null): boolean =>
    isCheck && rules.isLocked(path)
      ? !isOnlyFormatted({ path, before: blobText(blobs, before), after: blobText(blobs, after) })
      : rules.whyOutOfScope(path, before !== null, after !== null) !== undefined;
  // `forbid` and `max_changed_lines` are left to the verdict, which names the broken rule.
  const isOutside = ({ path, before, after, afterMode, destroyed: isLoss }: Change): boolean =>
    rules.whyProtected(path) !== undefined ||
    breaksScope(path, before, after) ||
    (state.approvedPlan !== undefined && (isLoss === true || isLinkMode(afterMode)));
  return changes.map((change) => ({
    ...change,
    command: nameOf(intent),
    outside: (!change.byproduct && isOutside(change)) || undefined,
  }));
}
