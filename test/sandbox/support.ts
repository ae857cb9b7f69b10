import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { SandboxSystem } from '../../src/commands/sandbox/policy';
import { findSandbox } from '../../src/commands/sandbox/probe';

export async function machineSandbox() {
  const store = mkdtempSync(join(tmpdir(), 'baton-probe-'));
  return findSandbox(store).finally(() => rmSync(store, { recursive: true, force: true }));
}

/** In a `describe`: skips it loudly where Linux has no sandbox, which under CI is a failure. */
export function needsSandbox(): () => SandboxSystem {
  let found: SandboxSystem;
  before(async function () {
    const { system, problem = 'These tests are for bubblewrap.' } = await machineSandbox();
    if (system?.name === 'bubblewrap') return void (found = system);
    assert.ok(!process.env.CI, problem);
    console.warn(`SKIPPED: "${this.test?.parent?.title}" was not tested. ${problem}`);
    this.skip();
  });
  return () => found;
}

/** The start of a command line that runs the rest as on a machine where bubblewrap is installed and cannot start. */
export const WITH_BROKEN_SANDBOX = ['bwrap', '--dev-bind', '/', '/', '--ro-bind', '/bin/false', '/usr/bin/bwrap'];

export const git = (cwd: string, ...args: string[]): string =>
  execFileSync(
    'git',
    ['-c', 'user.name=T', '-c', 'user.email=t@example.com', '-c', 'protocol.file.allow=always', ...args],
    {
      cwd,
      encoding: 'utf8',
      stdio: 'pipe',
    },
  );

export function commitAll(cwd: string, message = 'Save'): void {
  git(cwd, 'init', '-q');
  git(cwd, 'add', '-A');
  git(cwd, 'commit', '-qm', message);
}

/** In a `describe`: gives a setter of environment variables, which are put back after each test. */
export function useEnvironment(): (values: Record<string, string>) => void {
  const saved = new Map<string, string | undefined>();
  afterEach(() => {
    for (const [name, value] of saved) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    saved.clear();
  });
  return (values) => {
    for (const name of Object.keys(values)) if (!saved.has(name)) saved.set(name, process.env[name]);
    Object.assign(process.env, values);
  };
}

/** The ids of the processes that run `sleep` for this time, which a test makes unique. */
export function sleepingFor(seconds: string): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'latin1') === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  });
}
