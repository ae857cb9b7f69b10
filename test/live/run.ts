import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { findModel } from '../../scripts/find-model';
import { CART_REQUEST, copyCart } from '../support/cart-job';
import { CLI } from '../support/cli';

type Event = Record<string, any>;

interface Job {
  args(attempt: number): string[];
  /** Why it failed, judged from the files and the events, never from the model's words. */
  fault(events: Event[], cwd: string, attempt: number): string | undefined;
}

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

/** None matches a rule of the triage preset, so the model has to choose. */
const TICKETS = [
  ['My card was charged twice this month.', 'billing'],
  ['The app crashes when I open the cart.', 'support'],
  ['How do I cancel my subscription payment?', 'billing'],
  ['I get error 500 when I add an item.', 'support'],
];
const ticket = (attempt: number) => TICKETS[attempt % TICKETS.length];

const PLAN = `---
files:
  - { path: src/cart.js, action: edit }
checks: [npm test]
---
# Round totals to cents
## Steps
- [ ] In total(), round the result to two decimals with Math.round(x * 100) / 100.
`;

function cartFault(events: Event[], cwd: string): string | undefined {
  const untouched =
    readFileSync(join(cwd, 'test/cart.test.js'), 'utf8') ===
    readFileSync(join(__dirname, '../../examples/cart/test/cart.test.js'), 'utf8');
  if (!events.some(({ type }) => type === 'plan_saved')) return 'no plan';
  if (!untouched) return 'changed the tests';
  if (spawnSync('npm test', { cwd, shell: true }).status === 0) return undefined;
  return events.some(({ type, changes }) => type === 'effect_ended' && changes.length > 0) ? 'wrong edit' : 'no edit';
}

const JOBS: Record<string, Job> = {
  main: { args: () => ['run', CART_REQUEST, '--file', 'src/cart.js'], fault: cartFault },
  implement: { args: () => ['implement', 'plan.md'], fault: cartFault },
  routing: {
    args: (attempt) => ['run', ticket(attempt)[0], '--chain', 'triage'],
    fault(events, _cwd, attempt) {
      const to = events.find(({ type }) => type === 'handoff_proposed')?.intent.to;
      if (to !== ticket(attempt)[1]) return to ? `went to ${to}` : 'no handoff';
      return events.some(({ type }) => type === 'artifact_saved') ? undefined : 'routed, but no reply';
    },
  },
};

/** The presets with a full manual and a worked example added, to show what keeping them short costs. */
function installLongPrompts(cwd: string): void {
  mkdirSync(join(cwd, '.baton/agents'), { recursive: true });
  for (const file of ['planner.md', 'implementer.md']) {
    const parts = ['../../presets/agents', 'long'].map((folder) => readFileSync(join(__dirname, folder, file), 'utf8'));
    writeFileSync(join(cwd, '.baton/agents', file), parts.join(''));
  }
}

async function attempt(name: string, index: number, model: string): Promise<string | undefined> {
  const [cwd, home] = [copyCart(), mkdtempSync(join(tmpdir(), 'baton-live-'))];
  if (name === 'implement') writeFileSync(join(cwd, 'plan.md'), PLAN);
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
  const fault = JOBS[name].fault(events, cwd, index);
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
