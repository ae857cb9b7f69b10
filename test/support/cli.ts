import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { join, resolve } from 'node:path';
import { sharedFolder } from './folders';

export const CLI = resolve(__dirname, '../../dist/cli.js');

export interface CliOptions {
  cwd: string;
  /** Must hold `BATON_HOME`. The developer's own keys, service addresses and proxies are never passed on. */
  env: Record<string, string | undefined>;
  input?: string;
  /** The start of a command line that runs the CLI. */
  launcher?: string[];
}

export interface CliResult {
  /** Null when a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
  /** The lines of stdout that are JSON objects. */
  events: Record<string, any>[];
}

/** A launch is over too soon for optimising its code, or collecting its garbage often, to pay. */
const NODE_FLAGS = ['--no-opt', '--min-semi-space-size=16', '--require', join(__dirname, 'keep-compiled.cjs')];

const PERSONAL = /_API_KEY$|_BASE_URL$|^OLLAMA_|^BATON_|_PROXY$|^NODE_OPTIONS$|^FORCE_COLOR$/i;

function jsonLines(text: string): CliResult['events'] {
  return text.split('\n').flatMap((line) => {
    try {
      return line.startsWith('{') ? [JSON.parse(line)] : [];
    } catch {
      return [];
    }
  });
}

/** Starts the built CLI, for tests that signal it or close its pipes. */
export function startBaton(
  args: string[],
  { cwd, env, input, launcher = [] }: CliOptions,
): { child: ChildProcessWithoutNullStreams; finished: Promise<CliResult> } {
  if (!env.BATON_HOME) throw new Error('Set BATON_HOME, so that the test leaves the real one alone.');
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !PERSONAL.test(name)));
  const [program, ...words] = [...launcher, process.execPath, ...NODE_FLAGS, CLI, ...args];
  const child = spawn(program, words, {
    cwd,
    env: { ...inherited, COMPILED_FOLDER: sharedFolder('cli'), ...env },
  });
  let stdout = '';
  let stderr = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
  // The CLI may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const finished = new Promise<CliResult>((done, fail) => {
    child.on('error', fail).on('close', (code) => done({ code, stdout, stderr, events: jsonLines(stdout) }));
  });
  return { child, finished };
}

/** Runs the built CLI to its end, with a stdin that is no terminal. */
export function baton(args: string[], options: CliOptions): Promise<CliResult> {
  return startBaton(args, options).finished;
}
