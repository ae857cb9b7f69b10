import assert from 'node:assert/strict';
import type { Browser, Page } from 'playwright-core';
import { Verdict } from '../../src/core/verdict';
import { describeEditor } from '../editor/harness';
import { type Draft, PLAN, reply, request, result, said } from '../support/chat-events';
import { launchBrowser, openChatPage } from './chat-page';
import { SCENES } from './scenes';

const MODEL = 'gateway/anthropic/claude-sonnet-4-5-20250929';
let calls = 0;

function called(name: string, args: object, ...between: ((id: string) => Draft)[]): Draft[] {
  const id = `c${++calls}`;
  return [request(), reply('', [[id, name, args]]), ...between.map((draft) => draft(id)), result(id, 'Done.')];
}

const verdict = (fields: Partial<Verdict> = {}): Draft => ({
  type: 'verdict',
  verdict: Verdict.parse({
    steps: [],
    untouched: [],
    outside: [],
    rules: [],
    newErrors: [],
    refused: [],
    unchecked: [],
    state: 'clean',
    proven: true,
    tests: { fixed: ['test/cart.test.js > rounds'], broken: [], still_failing: [], flaky: [], ran: 4 },
    checks: [{ command: 'npm test', exitCode: 0, output: 'ok', ran: 4 }],
    changed: [{ path: 'src/cart.js', added: 1, removed: 1 }],
    ...fields,
  }),
});

const edit = {
  path: 'src/cart.js',
  old_text: '  {\n    return sum;\n  }',
  new_text: '  {\n    return cents(sum);\n  }',
};
const JOB: Draft[] = [
  ...said('Round the totals'),
  { type: 'plan_approved', path: 'plan.md', text: '', plan: PLAN, quick: false, rules: '', errors: [] },
  {
    type: 'handoff',
    from: 'planner',
    to: 'implementer',
    agent: 'implementer',
    model: MODEL,
    via: 'next',
    carry: 'brief',
    brief: 'Go.',
    decisions: [],
    files: [],
    references: [],
    artifacts: [],
    actions: [],
    variables: {},
  } as Draft,
  ...[1, 2, 3, 4, 5, 6].flatMap((file) => called('read_file', { path: `src/file${file}.js` })),
  ...called('run_command', { command: 'ls' }),
  ...called('run_command', { command: 'git log' }),
  ...called('edit_file', edit, (id) => ({
    type: 'effect_ended',
    id,
    changes: [{ path: 'src/cart.js', before: 'a', after: 'b' }],
  })),
  ...called('complete_step', { step: 1 }),
  request(),
  reply('It rounds now.'),
];

const cutTexts = (page: Page) =>
  page
    .locator('.clip:not(.wide-only), .verb, button, .scroller')
    .evaluateAll((all) =>
      all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.textContent),
    );

describeEditor('the chat page, 260 pixels wide', () => {
  let browser: Browser;
  const open = () => openChatPage(browser, { width: 260, height: 640 });
  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser?.close());

  it('gives a handoff and a run of calls one line each, shows an edit’s diff, and cuts nothing', async () => {
    const { page, add } = await open();
    await add([...JOB, verdict()]);
    const folded = page.getByRole('button', { name: 'Read 6 files, ran 2 commands' });
    for (const row of [folded, page.locator('.handoff'), page.locator('.totals')])
      assert.ok((await row.boundingBox())!.height < 32);
    assert.equal(await page.locator('.edit .diff').textContent(), ' {\n-  return sum;\n+  return cents(sum);\n }\n');
    assert.match(
      await page.locator('.models').innerText(),
      /planner\s+claude-opus-4-5\s+implementer\s+claude-sonnet-4-5$/,
    );
    assert.deepEqual(await cutTexts(page), []);
    assert.equal(await page.getByText('src/file6.js').count(), 0);
    await folded.press('Enter');
    await page.getByRole('button', { name: 'Read src/file6.js' }).waitFor();
  });

  it('shows a reply’s cost and actions on hover and on keyboard focus, and not before', async () => {
    const { page, add } = await open();
    await add(JOB);
    const last = page.locator('.reply').last();
    const opacity = () => last.locator('.hover-actions').evaluate((each) => getComputedStyle(each).opacity);
    assert.equal(await opacity(), '0');
    await last.hover();
    assert.equal(await opacity(), '1');
    await page.mouse.move(0, 0);
    await last.getByRole('button', { name: 'Copy reply' }).press('Tab');
    assert.equal(await opacity(), '1');
    await page.keyboard.press('Enter');
    assert.equal(await page.evaluate('intents.at(-1).command[0]'), 'baton.showSent');
  });

  it('keeps following when a long verdict collapses under the next one', async () => {
    const { page, add } = await open();
    const changed = Array.from({ length: 40 }, (_, file) => ({ path: `${file}.js`, added: 1, removed: 0 }));
    const long = [request(), reply('Line.\n\n'.repeat(30))];
    await add([...JOB, verdict({ changed }), ...long]);
    await add([verdict(), ...long]);
    await add(long);
    const fromEnd = await page.getByRole('log').evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
    assert.ok(fromEnd < 2, String(fromEnd));
  });

  it('gives the green tick only to a proven verdict whose files have not changed', async () => {
    const { page, show } = await open();
    const ticks = () => page.locator('.card-head .codicon-pass-filled.good').count();
    const counts = [];
    for (const name of ['proven verdict', 'failed verdict', 'other verdicts']) {
      await show(SCENES[name]);
      counts.push(await ticks());
    }
    assert.deepEqual(counts, [1, 0, 0]);
  });

  it('shows that /quick begins a new change, even after Follow up was chosen', async () => {
    const { page, show } = await open();
    await show(SCENES['proven verdict']);
    const chosen = (name: string) => page.getByRole('button', { name, pressed: true }).waitFor();
    await page.getByRole('button', { name: 'Follow up' }).press('Enter');
    await chosen('Follow up');
    await page.locator('#message').fill('/quick Mend the title');
    await chosen('New change');
  });

  it('refuses a new cost limit that is no higher, and says what it must exceed', async () => {
    const { page, show } = await open();
    await show(SCENES['limits and a release']);
    const field = page.getByRole('textbox', { name: 'New limit, in USD' });
    const sent = await page.evaluate('intents.length');
    await field.fill('1.5');
    await field.press('Enter');
    await page.getByRole('alert').getByText('The new limit must be above $2.').waitFor();
    assert.equal(await page.evaluate('intents.length'), sent);
  });

  it('keeps the heading of a question that has been answered', async () => {
    const { page, add } = await open();
    await add([
      { type: 'asked', key: 'k', question: { kind: 'human', from: 'triage', brief: 'Help.' } },
      ...said('Yes'),
    ]);
    await page.getByRole('heading', { name: 'triage needs a person' }).waitFor();
  });

  it('offers no reply to a run that only verified changes, as a message there starts a new run', async () => {
    const { page, show } = await open();
    const box = page.getByRole('textbox', { name: 'Message' });
    for (const activity of ['idle', 'working'] as const) {
      await show({ run: { activity, agent: 'verify', onlyVerified: true } });
      assert.equal(await box.getAttribute('placeholder'), 'Describe a new change');
    }
    await page.close();
  });

  it('keeps an unsent message while runs are opened and closed', async () => {
    const { page, show } = await openChatPage(browser, { width: 400, height: 800 });
    const box = page.getByRole('textbox', { name: 'Message' });
    await box.fill('Not sent yet');
    for (const scene of [{ run: {} }, { run: {} }, {}, { run: {} }]) {
      await show(scene);
      assert.equal(await box.inputValue(), 'Not sent yet');
    }
    await page.close();
  });
});
