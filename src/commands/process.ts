import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SHORTEST_KEY } from '../core/constants';
import { BatonError, messageOf } from '../core/baton-error';
import type { Denial } from '../core/sandbox';
import { CommandOutput } from './command-output';
import {
  endMarked,
  endOnWindows,
  endProcess,
  markOf,
  processIdentity,
  SEEN,
  signalGroup,
  signalTree,
} from './process-tree';
import type { Policy } from './sandbox/policy';
import { openSandbox, type Sandbox } from './sandbox/sandbox';
import { startingFolder } from './start-folder';

export { endProcess, processIdentity };

export interface CommandOptions {
  command: string;
  cwd: string;
  timeoutMs: number;
  signal: AbortSignal;
  secrets: readonly string[];
  /** Added to Baton's own environment. An undefined value removes the variable. */
  env?: NodeJS.ProcessEnv;
  /** Without it, the command has all of the user's rights. */
  sandbox?: Policy;
  onOutput?: (text: string) => void;
  /** Collects the output, for a caller that reads it while the command runs or afterwards. It replaces `onOutput`. */
  output?: CommandOutput;
  /** All of the output, uncut and with keys unmasked. */
  onRawOutput?: (text: string) => void;
  /** Outside Windows the command waits until this has returned, and never starts if it throws. */
  onStart?: (pid: number, identity: string) => void;
}

export interface CommandResult {
  /** Null if the command was stopped, timed out or ended by a signal. */
  exitCode: number | null;
  output: string;
  timedOut: boolean;
  denied?: Denial[];
}

const MODEL_KEY_NAME = /_API_KEY$|^ANTHROPIC_AUTH_TOKEN$|^OPENAI_ADMIN_KEY$/i;
/** Time for a stopped command to remove its lock files. */
const STOP_GRACE_MS = 500;
/** Time for the last output to arrive while a background process holds the pipe open. */
export const DRAIN_MS = 200;
const MAX_TIMER_MS = 2 ** 31 - 1;
const setAll = (names: string, value?: string): NodeJS.ProcessEnv =>
  Object.fromEntries(names.split(' ').map((name) => [name, value]));
/** Nobody is there to close an editor or a pager, or to answer a prompt. */
const UNATTENDED = {
  ...setAll('EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR GH_EDITOR HGEDITOR SVN_EDITOR JJ_EDITOR KUBE_EDITOR', 'true'),
  ...setAll('PAGER GIT_PAGER GH_PAGER MANPAGER SYSTEMD_PAGER', 'cat'),
  ...setAll('NO_COLOR GH_PROMPT_DISABLED PIP_NO_INPUT', '1'),
  // `CDPATH` would send a `cd` somewhere else than the folder that it was judged for.
  ...setAll('SSH_ASKPASS SUDO_ASKPASS CDPATH', undefined),
  // An empty value also turns off `core.askPass`.
  GIT_ASKPASS: '',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  DEBIAN_FRONTEND: 'noninteractive',
  // Or npm spends longer on looking for its own next version than on a small test suite.
  npm_config_update_notifier: 'false',
};

/** This process's environment without model keys, found by name and by value. */
export function childEnvironment(secrets: readonly string[]): NodeJS.ProcessEnv {
  const keys = maskable(secrets);
  return Object.fromEntries(
    Object.entries(process.env).filter(
      ([name, value = '']) =>
        // The editor sets this for its extension host; an Electron program that inherits it does not start.
        name !== 'ELECTRON_RUN_AS_NODE' && !MODEL_KEY_NAME.test(name) && !keys.some((key) => value.includes(key)),
    ),
  );
}

export const posixShell = (): string => ['/bin/bash', '/usr/bin/bash'].find((path) => existsSync(path)) ?? '/bin/sh';

export function shellInvocation(
  command: string,
  platform: NodeJS.Platform,
  env: NodeJS.ProcessEnv,
  launcher: readonly string[] = [],
): { program: string; args: string[] } {
  if (platform === 'win32') return { program: env.ComSpec ?? 'cmd.exe', args: ['/d', '/s', '/c', `"${command}"`] };
  const shell = posixShell();
  // `read` waits until Baton has journalled the pid. If Baton dies first, it fails and nothing runs.
  const start = 'read -r mark && export "$mark=1" && exec "$@" </dev/null 2>&1';
  return { program: '/bin/sh', args: ['-c', start, 'sh', ...launcher, shell, '-c', command] };
}

/** Runs a shell command with no input. What it leaves running in the background ends with it. */
export async function runCommand(options: CommandOptions): Promise<CommandResult> {
  const { command, cwd, signal } = options;
  if (signal.aborted) return { exitCode: null, output: '', timedOut: false };
  const env = { ...childEnvironment(options.secrets), ...UNATTENDED, ...options.env };
  if (!options.sandbox) return runProcess(options, env);
  const sandbox = await openSandbox(options.sandbox, cwd, env);
  try {
    const result = await runProcess({ ...options, cwd: sandbox.cwd }, { ...env, ...sandbox.env }, sandbox);
    if (result.exitCode !== null && !signal.aborted && !sandbox.started())
      throw new BatonError('tool', `The sandbox could not start the command: ${result.output.trim()}`);
    return { ...result, denied: sandbox.denials({ command, output: result.output, failed: result.exitCode !== 0 }) };
  } finally {
    await sandbox.close();
  }
}

async function runProcess(options: CommandOptions, env: NodeJS.ProcessEnv, sandbox?: Sandbox): Promise<CommandResult> {
  const { command, signal, secrets } = options;
  const cwd = startingFolder(options.cwd);
  const windows = process.platform === 'win32';
  const { program, args } = shellInvocation(command, process.platform, process.env, sandbox?.launcher);
  const notStarted = (error: unknown): BatonError =>
    new BatonError('tool', `The command could not be started in ${cwd}: ${messageOf(error)}`);

  const began = Date.now();
  let child;
  try {
    child = spawn(program, args, { cwd, env, detached: !windows, windowsHide: true, windowsVerbatimArguments: true });
  } catch (error) {
    throw notStarted(error);
  }
  const { pid, stdin, stdout, stderr } = child;
  if (pid === undefined) throw notStarted(await new Promise((resolve) => child.once('error', resolve)));

  const output = options.output ?? new CommandOutput(maskable(secrets), options.onOutput);
  for (const stream of [stdout, stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output.add(text);
      options.onRawOutput?.(text);
    });
  }
  stdin.on('error', () => undefined);
  const exited = new Promise<number | null>((resolve) => child.once('exit', resolve));
  const closed = new Promise((resolve) => child.once('close', resolve));
  const identity = processIdentity(pid) ?? `${SEEN}${Date.now()}`;
  const mark = markOf(pid, identity);
  const inBubblewrap = options.sandbox?.system.name === 'bubblewrap';
  const kill = (): void => {
    signalTree(pid, 'SIGKILL');
    endMarked(mark);
  };

  let stop: (reason: 'stopped' | 'timedOut') => void = () => undefined;
  const interrupted = new Promise<'stopped' | 'timedOut'>((resolve) => (stop = resolve));
  const onAbort = (): void => stop('stopped');
  const timer = setTimeout(() => stop('timedOut'), Math.min(options.timeoutMs, MAX_TIMER_MS));
  signal.addEventListener('abort', onAbort);
  process.on('exit', kill);
  try {
    options.onStart?.(pid, identity);
    stdin.end(windows || signal.aborted ? '' : `${mark}\n`);
    const end = await Promise.race([exited, interrupted]);
    if (typeof end === 'string') await stopTree(pid, closed, inBubblewrap);
    await waitAtMost(DRAIN_MS, closed);
    return { exitCode: typeof end === 'string' ? null : end, output: output.finish(), timedOut: end === 'timedOut' };
  } catch (error) {
    kill();
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onAbort);
    process.off('exit', kill);
    // A process that lived on could change files after Baton has looked for the command's changes.
    signalGroup(pid, 'SIGKILL');
    // Nothing outlives bubblewrap, and the search reads every process of the machine.
    if (!inBubblewrap) endMarked(mark);
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
    await endOnWindows(pid, identity, began);
  }
}

/** When bubblewrap ends, all inside it is killed at once, with no time to tidy up. So it is spared the first signal. */
async function stopTree(leader: number, closed: Promise<unknown>, spareLeader: boolean): Promise<void> {
  const members = signalTree(leader, 'SIGTERM', spareLeader).map((pid) => ({ pid, identity: processIdentity(pid) }));
  await waitAtMost(STOP_GRACE_MS, closed);
  for (const { pid, identity } of members) if (identity !== undefined) endProcess(pid, identity);
}

export const waitAtMost = (milliseconds: number, event: Promise<unknown>): Promise<unknown> =>
  Promise.race([event, sleep(milliseconds, undefined, { ref: false })]);

/** The keys that are long enough to mask. A short one would also match ordinary text. */
export function maskable(secrets: readonly string[]): string[] {
  return secrets.map((secret) => secret.trim()).filter((secret) => secret.length >= SHORTEST_KEY);
}
