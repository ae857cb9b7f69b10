import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { findModel } from '../../scripts/find-model';
import { copyCart } from '../support/cart-job';
import { CLI } from '../support/cli';
import { type Event, JOBS } from './jobs';

const { values: options } = parseArgs({
  options: {
    model: { type: 'string' },
    job: { type: 'string', multiple: true },
    times: { type: 'string', default: '5' },
    minutes: { type: 'string', default: '10' },
    calls: { type: 'string' },
    long: { type: 'boolean', default: false },
    keep: { type: 'boolean', default: false },
  },
});

/** The presets' tools with a full manual for instructions, to show what keeping them short costs. */
function installLongPrompts(cwd: string): void {
  mkdirSync(join(cwd, '.baton/agents'), { recursive: true });
  for (const file of ['planner.md', 'implementer.md']) {
    const read = (folder: string) => readFileSync(join(__dirname, folder, file), 'utf8');
    const [header] = /^---.*?\n---\r?\n/s.exec(read('../../presets/agents'))!;
    writeFileSync(join(cwd, '.baton/agents', file), header + read('long'));
  }
}

async function attempt(name: string, index: number, model: string): Promise<string | undefined> {
  const [cwd, home] = [copyCart(), mkdtempSync(join(tmpdir(), 'baton-live-'))];
  JOBS[name].prepare?.(cwd);
  if (options.long) installLongPrompts(cwd);
  const cap = model.startsWith('ollama/') ? [] : ['--max-cost', '0.50'];
  const flags = ['--model', model, '--yes', '--trust', '--json', ...cap];
  const child = spawn(process.execPath, [CLI, ...JOBS[name].args(index), ...flags], {
    cwd,
    env: { ...process.env, BATON_HOME: home },
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: Number(options.minutes) * 60_000,
  });
  const events: Event[] = [];
  const calls = () => events.filter(({ type }) => type === 'reply').length;
  let limit = 'timed out';
  createInterface(child.stdout).on('line', (line) => {
    events.push(JSON.parse(line));
    if (child.killed || events.at(-1)!.type !== 'request' || calls() < Number(options.calls ?? Infinity)) return;
    limit = 'out of calls';
    child.kill();
  });
  const started = Date.now();
  await once(child, 'close');
  const result = events.at(-1);
  const fault = await JOBS[name].fault(events, cwd, index);
  const ending = child.killed
    ? limit
    : (result?.waiting_for ?? result?.error?.code ?? result?.verdict?.state ?? result?.status);
  console.log(
    `${name} ${index + 1}: ${fault ?? 'succeeded'} (${ending}; ${calls()} calls, ${Math.round((Date.now() - started) / 1000)} s)${options.keep ? ` ${home}` : ''}`,
  );
  // A clean verdict that the files do not bear out would be the engine's fault, not the model's.
  if (fault && result?.verdict?.state === 'clean')
    console.log(
      `  The verdict was clean: its checks were ${JSON.stringify(result.verdict.checks.map((check: Event) => check.command))}.`,
    );
  if (result?.error?.code === 'internal') process.exitCode = 1;
  if (!options.keep) for (const folder of [cwd, home]) rmSync(folder, { recursive: true, force: true });
  return fault;
}

async function main(): Promise<void> {
  const model = options.model ?? findModel({ cwd: tmpdir(), env: process.env });
  if (!model)
    throw new Error(
      'Found no model. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, start Ollama with a model, or give --model.',
    );
  const names = options.job ?? Object.keys(JOBS);
  const stranger = names.find((name) => !(name in JOBS));
  if (stranger) throw new Error(`There is no job "${stranger}". Choose from ${Object.keys(JOBS).join(', ')}.`);
  console.log(`Live runs on ${model}${options.long ? ', with the long prompts' : ''}`);
  const totals: string[] = [];
  for (const name of names) {
    let succeeded = 0;
    for (let index = 0; index < Number(options.times); index += 1)
      if ((await attempt(name, index, model)) === undefined) succeeded += 1;
    totals.push(`${name}: ${succeeded} of ${options.times} succeeded`);
    if (succeeded === 0) process.exitCode = 1;
  }
  console.log(totals.join('\n'));
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 2;
});
