import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CART_REQUEST, cartScript } from '../support/cart-job';
import { baton } from '../support/cli';
import { startModelServer } from '../support/model-server';

export type Event = Record<string, any>;

interface Job {
  prepare?(cwd: string): void;
  args(attempt: number): string[];
  /** Why it failed, judged from the files and the events, never from the model's words. */
  fault(events: Event[], cwd: string, attempt: number): string | undefined | Promise<string | undefined>;
}

/** None matches a rule of the triage preset, so the model has to choose. */
const TICKETS = [
  ['My card was charged twice this month.', 'billing'],
  ['The app crashes when I open the cart.', 'support'],
  ['How do I cancel my subscription payment?', 'billing'],
  ['I get error 500 when I add an item.', 'support'],
];
const ticket = (attempt: number) => TICKETS[attempt % TICKETS.length];

const planWith = (step: string) => `---
files:
  - { path: src/cart.js, action: edit }
checks: [npm test]
---
# Round totals to cents
## Steps
- [ ] ${step}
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

/** A plan is usable if a scripted implementer that makes the right edit gets a clean verdict under it. */
async function planFault(events: Event[], cwd: string): Promise<string | undefined> {
  const path = events.findLast(({ type }) => type === 'plan_saved')?.path;
  if (!path) return 'no plan';
  const [server, home] = [await startModelServer({ script: cartScript }), mkdtempSync(join(tmpdir(), 'baton-judge-'))];
  try {
    const env = { ...server.env, BATON_HOME: home };
    const judged = await baton(['implement', path, '--model', 'openai/model', '--yes', '--json'], { cwd, env });
    const verdict = judged.events.at(-1)?.verdict;
    if (verdict?.changed.length === 0) return 'bars the right edit';
    if (verdict?.state !== 'clean') return verdict?.state === 'unverified' ? 'no checks' : 'fails the right edit';
    return verdict.checks.some((check: Event) => check.failedBefore) ? undefined : 'checks miss the fault';
  } finally {
    await server.close();
    rmSync(home, { recursive: true, force: true });
  }
}

const implementing = (step: string): Job => ({
  prepare: (cwd) => writeFileSync(join(cwd, 'plan.md'), planWith(step)),
  args: () => ['implement', 'plan.md'],
  fault: cartFault,
});

export const JOBS: Record<string, Job> = {
  main: { args: () => ['run', CART_REQUEST, '--file', 'src/cart.js'], fault: cartFault },
  plan: { args: () => ['plan', CART_REQUEST, '--file', 'src/cart.js'], fault: planFault },
  implement: implementing('In total(), round the result to two decimals with Math.round(x * 100) / 100.'),
  // For models that so seldom work out the edit that `implement` could not tell two prompts apart.
  apply: implementing(
    'In total(), replace `subtotal(items) * (1 + taxRate)` with `Math.round(subtotal(items) * (1 + taxRate) * 100) / 100`.',
  ),
  routing: {
    args: (attempt) => ['run', ticket(attempt)[0], '--chain', 'triage'],
    fault(events, _cwd, attempt) {
      const to = events.find(({ type }) => type === 'handoff_proposed')?.intent.to;
      if (to !== ticket(attempt)[1]) return to ? `went to ${to}` : 'no handoff';
      return events.some(({ type }) => type === 'artifact_saved') ? undefined : 'routed, but no reply';
    },
  },
};
