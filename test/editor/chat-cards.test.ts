import assert from 'node:assert/strict';
import type { Answer, Question } from '../../src/core/question';
import type { Verdict } from '../../src/core/verdict';
import { chainOf, type Draft, longRun, PLAN, reply, request, result, said } from '../support/chat-events';
import { type Chat, startChat } from './chat-driver';
import { describeEditor, eventually } from './harness';

const VERDICT: Verdict = {
  state: 'failed',
  proven: false,
  reasons: ['check', 'tests', 'outside', 'rule', 'errors'],
  unfinished: [],
  failedTasks: [],
  weakened: [{ path: 'test/cart.test.js', line: 4, kind: 'skipped', removed: ['test()'], added: ['test.skip()'] }],
  proofs: [{ command: 'node --test', exitCode: 0, output: '', failedBefore: true }],
  tests: { fixed: ['a > rounds'], broken: ['a > adds'], still_failing: ['a > taxes'], flaky: ['a > waits'], ran: 4 },
  steps: [
    { text: 'Round once.', ticked: true },
    { text: 'Add a test.', ticked: false },
  ],
  changed: [{ path: 'src/cart.js', added: 3, removed: 1 }],
  untouched: ['test/cart.test.js'],
  outside: [{ path: 'package-lock.json', command: 'npm install' }],
  rules: [{ rule: 'max_changed_lines: 2', held: false, detail: '4 changed' }],
  checks: [
    { command: 'npm test', exitCode: 1, output: '1 failing', failedBefore: true },
    { command: 'npm run lint', exitCode: null, output: '', refused: true },
  ],
  newErrors: [{ path: 'src/cart.js', line: 16, message: 'Cannot find name "rund".' }],
  refused: ['edit_file: package.json is protected.'],
  unchecked: ['Keep the exported names.'],
};

interface Case {
  question: Question;
  title: string;
  /** Typed into the fields of that name. */
  fill?: Record<string, string>;
  press: string;
  answer: Answer;
}

const yes: Answer = { choice: 'yes' };
const CASES: Case[] = [
  {
    question: {
      kind: 'approval',
      from: 'planner',
      to: 'implementer',
      model: 'cloud/model',
      brief: '',
      plan: { path: 'plan.md', text: '# Plan\n- [ ] Round once.\n', plan: PLAN },
      previous: '# Plan\n- [ ] Round twice.\n',
      estimate: { tokens: 12_400, cost: null },
    },
    title: 'Round totals',
    press: 'Not now',
    answer: { choice: 'no' },
  },
  {
    question: { kind: 'question', agent: 'planner', text: 'Which rounding?', options: ['Half up', 'Half even'] },
    title: 'planner asks',
    press: 'Half even',
    answer: { choice: 'text', text: 'Half even' },
  },
  {
    question: { kind: 'human', from: 'triage', brief: 'A lawyer wrote.' },
    title: 'triage needs a person',
    fill: { 'Your answer': 'Refund it.' },
    press: 'Answer',
    answer: { choice: 'text', text: 'Refund it.' },
  },
  {
    question: { kind: 'command', command: 'npm run lint \u202e', prefix: 'npm run lint', private: true },
    title: 'Run this command?',
    press: 'Always allow',
    answer: { choice: 'always' },
  },
  {
    question: { kind: 'scope', files: [{ path: 'src/tax.js', action: 'create' }], why: 'Tax needs a home.' },
    title: 'Add these files',
    press: 'Allow',
    answer: yes,
  },
  { question: { kind: 'write', path: 'notes.md' }, title: 'Let agents edit', press: 'Deny', answer: { choice: 'no' } },
  { question: { kind: 'save', path: 'src/cart.js' }, title: 'Save your unsaved', press: 'Allow', answer: yes },
  {
    question: { kind: 'host', host: 'docs.invalid', url: 'https://docs.invalid/a' },
    title: 'Fetch from docs.invalid',
    press: 'Deny',
    answer: { choice: 'no' },
  },
  {
    question: { kind: 'trust', subject: 'mcp', name: 'files', detail: 'node server.js' },
    title: 'Start the MCP server files',
    press: 'Deny',
    answer: { choice: 'no' },
  },
  {
    question: { kind: 'stale', files: [{ path: 'src/cart.js', change: 'changed', diff: '@@ -1 +1 @@\n-a\n+b\n' }] },
    title: 'Files have changed',
    press: 'Plan again',
    answer: { choice: 'replan' },
  },
  {
    question: {
      kind: 'release',
      destination: 'cloud/model',
      handoff: true,
      parts: [
        { id: 'brief', label: 'Brief', text: 'Badge-E1 earns most.', editable: true },
        { id: 'table', label: 'pay.csv', text: 'team,mean\nA,3', editable: false },
      ],
    },
    title: 'Release to cloud/model',
    fill: { Brief: 'One person earns most.' },
    press: 'Release',
    answer: { choice: 'yes', edits: { brief: 'One person earns most.' } },
  },
  {
    question: { kind: 'unknown', what: 'npm publish' },
    title: 'This was interrupted',
    press: 'Skip it',
    answer: { choice: 'skip' },
  },
  {
    question: { kind: 'limit', limit: 'cost', message: 'The cap of $1 is near.' },
    title: 'A limit was reached',
    fill: { 'New limit, in USD': '$2,50' },
    press: 'Raise the limit',
    answer: { choice: 'yes', text: '2.5' },
  },
  {
    question: { kind: 'limit', limit: 'price', message: 'No price is known.', model: 'cloud/x' },
    title: 'The price is unknown',
    fill: { 'USD per million input tokens': '0.5', 'USD per million output tokens': '2' },
    press: 'Use this price',
    answer: { choice: 'yes', text: '0.5,2' },
  },
  { question: { kind: 'circle', path: ['a', 'b', 'a'] }, title: 'going in a circle', press: 'Go on', answer: yes },
  {
    question: { kind: 'rut', agent: 'worker', tool: 'edit_file', error: 'path is missing' },
    title: 'worker keeps failing',
    press: 'Go on',
    answer: yes,
  },
];

const MARKDOWN = [
  '## Findings',
  'The **total** is off, see [the cart](src/cart.js#L15) and https://docs.invalid/rounding.',
  '1. Round `once`\n2. Test it',
  '```js\n// Half up\nexport const cents = (x) => Math.round(x * 100) + "c";\n```',
  '| Item | Price |\n| --- | ---: |\n| Tea | 4.50 |',
].join('\n\n');

/** One of everything. A task has one open question at most, so each question gets a task. */
const GALLERY: Draft[] = [
  ...said('Show me everything'),
  request(),
  reply(MARKDOWN, [
    ['c1', 'write_file', { path: 'package.json', content: '{}' }],
    ['c2', 'issue_tracker__list_pull_request_review_comments', { number: 12 }],
  ]),
  result('c2', 'Not allowed.', 'refused'),
  result('c1', 'package.json is protected.', 'refused'),
  { type: 'notice', level: 'warning', text: 'A credential was masked.' },
  { type: 'verdict', verdict: VERDICT },
  ...CASES.flatMap(({ question }, index): Draft[] => [
    {
      type: 'task_started',
      task: `t${index}`,
      parent: 'main',
      chain: chainOf('worker'),
      brief: `Task ${index}`,
      readOnly: true,
    },
    { type: 'asked', task: `t${index}`, key: `k${index}`, question },
  ]),
  { type: 'status', status: 'paused' },
];

describeEditor('the chat’s cards', () => {
  let chat: Chat;
  before(async () => {
    chat = await startChat();
    chat.store('Gallery', GALLERY);
  });
  after(() => chat?.close());

  it('tells all that a verdict holds', async () => {
    await chat.openRun('Gallery');
    const text = await chat.card(/^Failed: /).innerText();
    for (const expected of [
      /package-lock\.json\s+changed while npm install ran\s+Keep\s+Revert/,
      /npm test exit 1\s+failed before the change too/,
      /npm run lint not allowed to run/,
      /src\/cart\.js:16 Cannot find name/,
      /src\/cart\.js\s+\+3 −1/,
      /Planned, but not touched\s+test\/cart\.test\.js/,
      /At most 2 changed lines\s+4 changed/,
      /Refused calls\s+edit_file/,
      /as ticked by the model\s+Round once/,
      /Not machine-checked\s+Keep the exported names/,
    ]) {
      assert.match(text, expected);
    }
  });

  it('colours code, and copies it as it is', async () => {
    await chat.openRun('Gallery');
    await chat.frame.locator('.hljs-keyword', { hasText: 'export' }).waitFor();
    await chat.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await chat.button('Copy code').press('Enter');
    await eventually(async () =>
      assert.match(await chat.page.evaluate('navigator.clipboard.readText()'), /^\/\/ Half up\nexport .* "c";$/),
    );
  });

  it('shows refusals, unknown costs, a revision’s diff and hidden characters without a click', async () => {
    await chat.openRun('Gallery');
    await chat.sees('package.json is protected.');
    await chat.button('120 tokens · cost unknown').waitFor();
    assert.match(
      await chat.card('Round totals').innerText(),
      /-- \[ \] Round twice\.\s+\+- \[ \] Round once\..*12\.4K tokens · cost unknown/s,
    );
    assert.match(await chat.card('Run this command?').innerText(), /npm run lint \\u\{202e\}/);
  });

  for (const [theme, kind] of [
    ['Light Modern', 'vscode-light'],
    ['Dark High Contrast', 'vscode-high-contrast'],
    ['Dark Modern', 'vscode-dark'],
  ]) {
    it(`fits 250 px with no axe-core violation in ${theme}`, async () => {
      await chat.openRun('Gallery');
      await chat.command('Preferences: Color Theme');
      await chat.page.getByPlaceholder(/Color Theme/).fill(theme);
      await chat.pick(theme);
      await chat.frame.locator(`body.${kind}`).waitFor();
      await chat.resize(250);
      await eventually(async () => assert.ok((await chat.frame.locator('body').boundingBox())!.width <= 252));
      assert.equal(await chat.frame.getByRole('log').evaluate((log) => log.scrollWidth - log.clientWidth), 0);
      await chat.box.fill('@car');
      await chat.frame.getByRole('option').first().waitFor();
      assert.deepEqual(await chat.violations(), []);
      await chat.box.fill('');
      assert.deepEqual(await chat.violations(), []);
    });
  }

  it('takes no Enter from an input method in a card’s text boxes', async () => {
    await chat.openRun('Gallery');
    for (const [name, text] of [
      ['Your answer', '환불'],
      ['New limit, in USD', '3'],
    ]) {
      const field = chat.frame.getByRole('textbox', { name }).first();
      await field.fill(text);
      await field.dispatchEvent('keydown', { key: 'Enter', isComposing: true });
      await field.dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });
    }
    await chat.openRun('Gallery');
    await chat.card('planner asks').waitFor();
    await chat.card('A limit was reached').waitFor();
  });

  for (const [index, { question, title, fill = {}, press, answer }] of CASES.entries()) {
    it(`answers “${title}”`, async () => {
      const events = chat.store(`Case ${index}.`, [
        { type: 'asked', key: 'k', question },
        { type: 'status', status: 'paused' },
      ]);
      await chat.openRun(`Case ${index}.`);
      const card = chat.card(title);
      for (const [name, text] of Object.entries(fill)) await card.getByRole('textbox', { name }).fill(text);
      await card.getByRole('button', { name: press, exact: true }).press('Enter');
      await eventually(() => assert.deepEqual(events().find((event) => event.type === 'answered')?.answer, answer));
    });
  }

  it('draws hostile Markdown as text, and loads nothing', async () => {
    const requested: string[] = [];
    chat.page.on('request', (each) => requested.push(each.url()));
    const leak = `${chat.server.url}/leak`;
    const hostile = [
      `<img src="${leak}" onerror="document.title='owned'"><script>document.title='owned'</script>`,
      `![logo](${leak}) ![ref][r] <iframe src="${leak}"></iframe>`,
      '[a](javascript:alert(1)) [b](command:baton.undo) [c](vscode://file/x) [d](data:text/html,x) [e](//docs.invalid)',
      '```html"><b>\n</code><img src=x>\n```',
      '[safe](https://docs.invalid/page) plan.md',
      `[r]: ${leak}`,
    ].join('\n\n');
    chat.store('Hostile', [...said(hostile), request(), reply(hostile)]);
    await chat.openRun('Hostile');
    const drawn = chat.frame.locator('.reply .markdown', { hasText: '<script>' });
    await drawn.waitFor();
    assert.equal(await chat.frame.locator('main').locator('img, script, iframe, b').count(), 0);
    const links = await drawn.getByRole('link').evaluateAll((all) => all.map((link) => link.getAttribute('href')));
    assert.deepEqual(
      links.filter((link) => !link?.startsWith(leak)),
      ['https://docs.invalid/page'],
    );
    assert.deepEqual(
      requested.filter((url) => url.includes('/leak')),
      [],
    );
  });

  it('draws the end of a long run, and earlier parts on request', async () => {
    chat.store('Long', longRun(10_000));
    await chat.openRun('Long');
    await chat.sees('Answer 1250:');
    assert.equal(await chat.frame.locator('.user').count(), 10);
    await chat.button('Show earlier').click();
    await eventually(async () => assert.equal(await chat.frame.locator('.user').count(), 20));
    const log = (await chat.frame.getByRole('log').boundingBox())!;
    const { y } = (await chat.frame.getByText('Question 1241').boundingBox())!;
    assert.ok(y > log.y && y < log.y + 100, 'what was at the top stays there');
  });
});
