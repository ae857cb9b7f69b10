import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { childEnvironment } from './process';

const TIME_LIMIT_MS = 120_000;
const MAX_OUTPUT_BYTES = 400 * 2 ** 20;

/**
 * For programs that Baton runs outside the sandbox. A project's own folders on PATH are passed over, since the workspace
 * or a command could have put a program of that name there.
 */
export function findProgram(name: string): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  return (process.env.PATH ?? '')
    .split(delimiter)
    .filter(
      (folder) => isAbsolute(folder) && !folder.includes('node_modules') && !existsSync(join(folder, '../pyvenv.cfg')),
    )
    .map((folder) => join(folder, file))
    .find(isExecutable);
}

export function isExecutable(absolute: string): boolean {
  try {
    accessSync(absolute, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

interface ProgramOptions {
  cwd: string;
  signal?: AbortSignal;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
  timeoutMs?: number;
}

/** Runs a program without a shell. `code` is null if it did not start, or passed a limit. Rejects only on abort. */
export function runProgram(
  program: string,
  args: readonly string[],
  { cwd, signal, env, input, timeoutMs = TIME_LIMIT_MS }: ProgramOptions,
): Promise<{ code: number | null; stdout: Buffer; stderr: string }> {
  return new Promise((resolve, reject) => {
    const limits = { timeout: timeoutMs, maxBuffer: MAX_OUTPUT_BYTES };
    const options = { cwd, signal, env: env ?? childEnvironment([]), windowsHide: true, ...limits };
    const child = execFile(program, args, { ...options, encoding: 'buffer' }, (error, stdout, stderr) => {
      const code = error ? (typeof error.code === 'number' ? error.code : null) : 0;
      if (signal?.aborted) reject(signal.reason as Error);
      else resolve({ code, stdout, stderr: stderr.toString().slice(-4000) });
    });
    child.stdin?.on('error', () => undefined).end(input);
  });
}
