import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestReport } from '../core/test-report';
import { withPipefail } from './pipefail';
import { childEnvironment, type CommandOptions, type CommandResult, maskable, runCommand } from './process';
import { RUNNERS } from './runners';
import { readRecords } from './runners/records';
import { toReport } from './runners/report';

/** Runs a check. `report` is undefined if no test runner was understood. */
export async function runTests(options: CommandOptions): Promise<CommandResult & { report?: TestReport }> {
  const root = await realpath(options.cwd).catch(() => options.cwd);
  const scratch = await mkdtemp(join(tmpdir(), 'baton-tests-'));
  try {
    const env = {
      ...childEnvironment(options.secrets),
      ...options.env,
      BATON_REPORTS: scratch,
      BATON_PID: String(process.pid),
    };
    for (const runner of RUNNERS) Object.assign(env, await runner.prepare?.({ root, scratch, env }));
    const result = await runCommand({ ...options, command: withPipefail(options.command), env });
    const { runs } = await readRecords(scratch);
    if (runs.length === 0) return result;
    const partial = result.exitCode === null || runs.some((run) => run.partial);
    return { ...result, report: { ...toReport(runs, root, maskable(options.secrets)), ...(partial && { partial }) } };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
