import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { DRAIN_MS, waitAtMost } from './process';
import { endMarked, endOnWindows, markOf, processIdentity, SEEN, signalGroup, signalTree } from './process-tree';
import { startingFolder } from './start-folder';

const KEPT_ERROR_OUTPUT = 2000;

/** A program that Baton talks to over its standard input and output. */
export interface PipedProcess {
  pid: number;
  identity: string;
  stdin: Writable;
  stdout: Readable;
  /** Resolves to the exit code, or the name of the signal that ended it. */
  exited: Promise<string>;
  /** The end of what it wrote to stderr. */
  errorOutput(): string;
  /** Closes its input, gives it this long to exit, and then kills it and all that it started. */
  end(graceMs: number): Promise<void>;
}

export async function startPiped(command: string, folder: string, env: NodeJS.ProcessEnv): Promise<PipedProcess> {
  const windows = process.platform === 'win32';
  const cwd = startingFolder(folder);
  const began = Date.now();
  // The first line of input names a variable that all of its descendants inherit, by which they are found and ended.
  const child = windows
    ? spawn(command, { cwd, env, shell: true, windowsHide: true })
    : spawn('/bin/sh', ['-c', 'read -r mark && export "$mark=1" && eval "$0"', command], { cwd, env, detached: true });
  const closed = new Promise((resolve) => child.once('close', resolve));
  const exited = new Promise<string>((resolve) =>
    child.once('exit', (code, signal) => resolve(String(code ?? signal))),
  ).finally(() => waitAtMost(DRAIN_MS, closed));
  await once(child, 'spawn');
  const { pid, stdin, stdout, stderr } = child;
  if (pid === undefined) throw new Error('A process that has started has an id.');
  const identity = processIdentity(pid) ?? `${SEEN}${Date.now()}`;
  const mark = markOf(pid, identity);
  let errorOutput = '';
  stderr
    .setEncoding('utf8')
    .on('data', (text: string) => (errorOutput = (errorOutput + text).slice(-KEPT_ERROR_OUTPUT)));
  // A write to a program that has exited fails, and `exited` tells of that.
  stdin.on('error', () => undefined);
  if (!windows) stdin.write(`${mark}\n`);

  const kill = (): void => {
    if (child.exitCode === null && child.signalCode === null) signalTree(pid, 'SIGKILL');
    signalGroup(pid, 'SIGKILL');
    endMarked(mark);
  };
  process.on('exit', kill);
  return {
    pid,
    identity,
    stdin,
    stdout,
    exited,
    errorOutput: () => stripVTControlCharacters(errorOutput).trim(),
    async end(graceMs) {
      stdin.end();
      await waitAtMost(graceMs, exited);
      kill();
      process.off('exit', kill);
      await exited;
      for (const stream of [stdin, stdout, stderr]) stream.destroy();
      await endOnWindows(pid, identity, began);
    },
  };
}
