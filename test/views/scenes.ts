// Each kind of row and card that the chat draws, with names and commands as long as those of real projects.
import type { Attempt } from '../../src/core/attempts';
import type { Plan } from '../../src/core/plan';
import type { Question } from '../../src/core/question';
import { Verdict } from '../../src/core/verdict';
import type { ItemDraft, ToolItem, VerdictItem } from '../../src/views/chat/items';
import type { Chip, RunView, Setup } from '../../src/views/chat/protocol';

/** With neither `items` nor `run`, the chat shows its welcome. */
export interface Scene {
  items?: ItemDraft[];
  run?: Partial<RunView>;
  setup?: Partial<Setup>;
  chips?: Chip[];
}

export const COMMAND = 'npx vitest run packages/checkout/test/rounding.test.ts --reporter=verbose';
const MODEL = 'gateway/anthropic/claude-sonnet-4-5-20250929';
const PATH = 'packages/checkout/src/cart-totals.ts';
const TEST = 'packages/checkout/test/rounding.test.ts';
const DIFF = '-return subtotal(items) * (1 + taxRate);\n+return cents(subtotal(items) * (1 + taxRate));';
const usage = { input: 41_200, output: 1900, cacheRead: 0, cacheWrite: 0 };
const call = { seq: 1, usage, cost: 0.0312 };

const plan: Plan = {
  title: 'Round totals to cents',
  summary: '`total()` multiplies by the tax rate and never rounds.',
  files: [
    { path: PATH, action: 'edit', lines: '15-18', why: 'the total is worked out here' },
    { path: 'src/money.ts', action: 'move', to: 'src/shared/money.ts' },
    { path: 'README.md', action: 'read' },
  ],
  steps: [
    { text: 'Add `cents()`.', done: true },
    { text: 'Round once, in `total()`, after the tax.', done: false },
  ],
  constraints: ['Keep the exported names.'],
  decisions: [],
  protect: ['package.json'],
  forbid: [],
  checks: ['npm test'],
  proof: [COMMAND],
  needs: ['network'],
  tests: `--- /dev/null\n+++ b/${TEST}\n@@ -0,0 +1,3 @@\n+test('rounds once', () => {\n+  expect(total(pins, 0.04)).toBe(0.31);\n+});\n`,
};

const tool = (name: string, subject: string, more: Partial<ToolItem> = {}): ItemDraft => ({
  kind: 'tool',
  name,
  subject,
  outcome: 'ok',
  output: 'Done.',
  ...more,
});

const reply = (text: string, leading = false): ItemDraft => ({
  kind: 'reply',
  agent: 'implementer',
  model: MODEL,
  leading,
  text,
  thinking: leading ? 'The tax comes last.' : '',
  state: 'end',
  call,
});

const handoff = (from: string, to: string, model: string): ItemDraft => ({
  kind: 'handoff',
  from,
  to,
  model,
  carry: 'brief',
  brief: 'Follow the plan.',
  decisions: ['Round after tax.'],
  attachments: [{ kind: 'file', target: PATH }],
  artifacts: [],
  actions: [],
  variables: {},
  plan: '.baton/plans/round-totals-to-cents.md',
});

const asks = (...questions: Question[]): Scene => ({
  run: { activity: 'waiting', questions: questions.map((question, seq) => ({ seq, question, onMessage: 'declines' })) },
});

function verdict(fields: Partial<Verdict>, item: Partial<VerdictItem> = {}): ItemDraft {
  const whole = Verdict.parse({
    state: 'clean',
    steps: [{ text: 'Round once.', ticked: true }],
    changed: [{ path: PATH, added: 12, removed: 3 }],
    untouched: [],
    outside: [],
    rules: [{ rule: 'protect: package.json', held: true }],
    checks: [{ command: 'npm test', exitCode: 0, output: 'ok', ran: 48 }],
    newErrors: [],
    refused: [],
    unchecked: [],
    ...fields,
  });
  return { kind: 'verdict', verdict: whole, status: 'current', repeatable: true, ...item };
}

const tests = { fixed: [`${TEST} > rounds once, after tax`], broken: [], still_failing: [], flaky: [], ran: 48 };
const proven = {
  proven: true,
  tests,
  proofs: [{ command: COMMAND, exitCode: 0, output: 'ok', ran: 1, failedBefore: true }],
};

const attempt = (model: string, more: Partial<Attempt>): Attempt => ({
  run: model,
  model,
  status: 'done',
  changed: { files: 1, added: 12, removed: 3 },
  cost: 0.0312,
  canApply: true,
  won: false,
  ...more,
});

const approval = {
  kind: 'approval',
  from: 'planner',
  to: 'implementer',
  model: MODEL,
  brief: 'Round the totals.',
  estimate: { tokens: 12_400, cost: 0.04 },
} as const;

export const SCENES: Record<string, Scene> = {
  welcome: {},
  'welcome with no model': {
    setup: { agents: [{ name: 'planner' }], installed: [{ id: 'claude', label: 'Claude Code' }], trusted: false },
  },
  'welcome with no sandbox': {
    setup: { noSandbox: 'The sandbox needs bwrap. Install the packages bubblewrap and util-linux.' },
  },
  conversation: {
    items: [
      { kind: 'user', text: 'Round the totals.', attachments: [{ kind: 'file', target: PATH }], queued: false },
      reply('I will read `total()` first.', true),
      tool('read_file', PATH, { path: PATH, lines: '10-40' }),
      { kind: 'plan', path: 'plan.md', plan, state: 'approved' },
      handoff('planner', 'implementer', MODEL),
      tool('search', 'total'),
      tool('read_file', PATH, { path: PATH }),
      tool('run_command', 'git log'),
      tool('edit_file', PATH, { path: PATH, changed: [PATH], input: { format: 'diff', text: DIFF }, call }),
      handoff('implementer', 'security-reviewer', 'ollama/qwen2.5-coder:32b-instruct'),
      {
        kind: 'task',
        agent: 'explorer',
        brief: 'Find each caller of total().',
        outcome: 'ok',
        result: '',
        refusals: 1,
      },
    ],
    run: { activity: 'working', steps: plan.steps, usage, spent: 0.0312, canApply: true },
    setup: { localOnly: true },
    chips: [{ key: 'a', kind: 'file', target: PATH, label: 'cart-totals.ts', tokens: 1200 }],
  },
  'single calls': {
    items: [
      tool('run_command', COMMAND, { outcome: 'error', exitCode: 1, input: { format: 'text', text: COMMAND } }),
      reply('Then:'),
      tool('run_command', COMMAND, { check: 'proof', outcome: 'error', exitCode: 1 }),
      reply('Then:'),
      tool('run_command', 'npm test', { check: 'baseline' }),
      reply('Then:'),
      tool('edit_file', PATH, { path: PATH, outcome: 'refused', output: 'The plan does not allow this file.' }),
      tool('request_scope', PATH, { outcome: 'cancelled' }),
      { kind: 'answer', question: { kind: 'command', command: COMMAND, private: false }, answer: { choice: 'yes' } },
      { kind: 'notice', level: 'warning', text: 'This file is too large to attach:', path: PATH },
    ],
    run: { activity: 'interrupted', usage, spent: 0.0312, unpriced: true, canRedo: true },
  },
  plan: asks({ ...approval, plan: { path: 'plan.md', text: '', plan }, escalate: ['anthropic/claude-opus-4-5'] }),
  'questions about commands': asks(
    { kind: 'command', command: COMMAND, prefix: 'npx vitest', access: 'work', network: true, private: false },
    { kind: 'unknown', what: COMMAND },
    { kind: 'trust', subject: 'mcp', name: 'github', detail: 'npx -y @modelcontextprotocol/server-github' },
    { kind: 'host', host: 'developer.mozilla.org', url: 'https://developer.mozilla.org/docs/Web/JavaScript' },
  ),
  'questions about files': asks(
    { kind: 'scope', why: 'The rate is kept there.', files: [{ path: PATH, action: 'edit' }], checks: [COMMAND] },
    { kind: 'write', path: PATH },
    { kind: 'save', path: PATH },
    { kind: 'readonly', path: PATH },
    { kind: 'stale', files: [{ path: PATH, change: 'changed', diff: DIFF }] },
  ),
  'other questions': asks(
    approval,
    { kind: 'question', agent: 'planner', text: 'How are halves rounded?', options: ['Up', 'To the even cent'] },
    { kind: 'human', from: 'triage', brief: 'Is this a refund?' },
    { kind: 'circle', path: ['planner', 'implementer', 'planner'] },
    { kind: 'rut', agent: 'implementer', tool: 'edit_file', error: 'The old text is not in the file.' },
  ),
  'limits and a release': asks(
    { kind: 'limit', limit: 'cost', message: 'The run has cost $2.00.', above: 2 },
    { kind: 'limit', limit: 'price', message: `The price of ${MODEL} is unknown.` },
    {
      kind: 'release',
      destination: MODEL,
      handoff: true,
      parts: [
        { id: 'brief', label: 'Brief', text: 'Sales rose by 4%.', editable: true },
        { id: 'artifact:a', label: 'reports/sales-by-region.csv', text: 'region,total\nnorth,4120', editable: false },
      ],
    },
  ),
  'race, held changes and a failure': {
    run: {
      activity: 'failed',
      error: { code: 'bad_key', message: 'Anthropic refused the key. Set a new one.', provider: 'anthropic' },
      unlanded: [
        { path: PATH, why: 'scope' },
        { path: 'package.json', why: 'protected' },
      ],
      race: [
        attempt(MODEL, { grade: 'proven', headline: 'Proven: 1 test failed before and passes now', won: true }),
        attempt('ollama/qwen2.5-coder:32b-instruct', { status: 'running' }),
      ],
    },
  },
  'proven verdict': {
    items: [
      verdict({ state: 'failed', reasons: ['tests', 'outside', 'errors'] }, { status: 'replaced' }),
      verdict(proven),
    ],
    run: { finished: true, usage, spent: 0.0312 },
  },
  'failed verdict': {
    items: [
      verdict({
        state: 'failed',
        reasons: ['check', 'tests', 'outside', 'rule', 'errors'],
        tests: {
          ...tests,
          fixed: [],
          broken: [`${TEST} > an empty cart costs nothing`],
          failing_without: [`${TEST} > tax`],
        },
        lostTests: [{ path: TEST, to: 'test/totals.test.js' }],
        checks: [{ command: COMMAND, exitCode: 1, output: 'no', outcome: 'failed', denied: [{ kind: 'network' }] }],
        weakened: [{ path: TEST, line: 4, kind: 'skipped', removed: ["test('a')"], added: ["test.skip('a')"] }],
        outside: [{ path: 'package-lock.json', command: 'npm install' }],
        rules: [{ rule: 'max_changed_lines: 10', held: false, detail: '15 lines changed' }],
        newErrors: [{ path: PATH, line: 16, message: "Cannot find name 'cents'." }],
      }),
    ],
  },
  'other verdicts': {
    items: [
      verdict(
        { unproven: 'passes_without', tests: { ...tests, fixed: [] }, rules: [], steps: [] },
        { unapplied: true },
      ),
      verdict({ state: 'unverified', checks: [], rules: [], steps: [] }, { status: 'undone' }),
      verdict(proven, { status: 'outdated' }),
    ],
  },
};
