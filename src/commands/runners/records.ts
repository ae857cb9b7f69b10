import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../core/json';
import { TestResult } from '../../core/test-report';
import type { Run } from './runner';

const file = z.string().optional();
const callers = z.array(z.object({ pid: z.number(), command: z.string(), cwd: z.string() })).optional();
const Entry = z.discriminatedUnion('type', [
  z.object({ type: z.literal('start'), runner: z.string(), file, callers }),
  TestResult.pick({ status: true, file: true, line: true, message: true, row: true, failedSubtests: true }).extend({
    type: z.literal('test'),
    group: z.string().optional(),
    path: z.array(z.string()),
    title: z.string().optional(),
  }),
  z.object({ type: z.literal('error'), file, message: z.string() }),
  z.object({ type: z.literal('partial') }),
  z.object({ type: z.literal('end'), callers }),
  z.object({ type: z.literal('script-failed'), pid: z.number(), script: z.string(), hasNextScript: z.boolean() }),
]);
type Entry = z.infer<typeof Entry>;

export interface FailedScript {
  pid: number;
  script: string;
  /** Whether the package manager had another script to run after it, such as `posttest`. */
  hasNextScript: boolean;
}

/** What the scripts in `reporters/` wrote, in the order in which the runners started. */
export async function readRecords(folder: string): Promise<{ runs: Run[]; failedScripts: FailedScript[] }> {
  const runs: Run[] = [];
  const failedScripts: FailedScript[] = [];
  for (const name of (await readdir(folder).catch(() => [])).filter((name) => name.endsWith('.jsonl')).sort()) {
    const [first, ...rest] = (await readFile(join(folder, name), 'utf8')).split('\n').filter(Boolean).map(parse);
    if (first?.type === 'script-failed') failedScripts.push(first);
    if (first?.type !== 'start') continue;
    const run: Run = { runner: first.runner, tests: [], errors: [], callers: first.callers };
    for (const entry of rest) {
      if (entry.type === 'test') run.tests.push(entry);
      else if (entry.type === 'error') run.errors.push(entry);
      else if (entry.type === 'partial') run.partial = true;
      else if (entry.type === 'end') run.callers ??= entry.callers;
    }
    if (!rest.some(({ type }) => type === 'end')) {
      run.partial = true;
      run.errors.push({ file: first.file, message: `${run.runner} ended before its tests had finished.` });
    }
    runs.push(run);
  }
  return { runs, failedScripts };
}

const parse = (line: string): Entry => Entry.safeParse(parseJson(line)).data ?? { type: 'partial' };
