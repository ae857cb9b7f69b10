import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CART_REQUEST, cartScript } from '../support/cart-job';
import { startModelServer } from '../support/model-server';
import { call, type ModelServer } from '../support/script';
import { PROJECT } from './code-server';
import { describeEditor, type Editor, eventually, startEditor, writeFiles } from './harness';
import { searchFiles } from './setup-driver';
import { workbench } from './workbench';

const PLAN = '.baton/plans/round-totals-to-cents.md';
const PRICE = { input: 1, output: 5 };

/** Runs in every frame, and reports what the extension posts to a webview. */
const TAP_MESSAGES = `
  const data = Object.getOwnPropertyDescriptor(MessageEvent.prototype, 'data').get;
  if (window !== top) Object.defineProperty(MessageEvent.prototype, 'data', {
    get() {
      const value = data.call(this);
      if (location.pathname.includes('/webview/')) window.sawMessage?.(JSON.stringify(value) ?? '');
      return value;
    },
  });
`;

describeEditor('the main job, in the installed extension', () => {
  let server: ModelServer;
  let editor: Editor;
  let user: ReturnType<typeof workbench>;
  const webviewMessages: string[] = [];
  const examplePasses = () => spawnSync(process.execPath, ['--test'], { cwd: editor.folder }).status === 0;

  before(async () => {
    server = await startModelServer({ script: cartScript });
    editor = await startEditor({
      builtIns: 'all',
      copyOf: join(PROJECT, 'examples/cart'),
      settings: {
        // Or the Explorer selects a file anew once it has opened, and drops what was selected with it meanwhile.
        'explorer.autoReveal': false,
        'baton.endpoints': { openai: { url: server.urls.openai }, anthropic: { url: server.urls.anthropic } },
        'baton.prices': { 'openai/planner': PRICE, 'openai/implementer': PRICE, 'anthropic/planner': PRICE },
      },
      async prepare(page) {
        await page.exposeFunction('sawMessage', (text: string) => webviewMessages.push(text));
        await page.addInitScript(TAP_MESSAGES);
      },
    });
    user = workbench(editor);
    assert.equal(examplePasses(), false);
  });
  after(async () => {
    await editor?.close();
    await server?.close();
  });

  it('leads from an empty profile to a proven change on two providers, undoes it, and leaks no key', async function () {
    this.timeout(900_000);
    // It shows a chat and a tree in the activity bar.
    await editor.page.getByRole('tab', { name: 'Baton' }).click();
    await editor.chat().locator('.composer textarea').waitFor();
    await user.tree.getByRole('button', { name: 'Set up models' }).waitFor();
    await editor.screenshot('first-look');

    // It takes keys through a password box, and a model for each agent from the live lists.
    const enterKey = async (provider: string) => {
      await editor.command('Baton: Set API key');
      await editor.pick(provider);
      await editor.page.locator('.quick-input-box input[type=password]').waitFor();
      await user.answerInput(server.key);
    };
    await enterKey('OpenAI');
    await editor.pick('Choose them myself');
    await editor.pick('openai/planner');
    await editor.pick('openai/implementer');
    await user.notice('Baton is ready').waitFor();
    await enterKey('Anthropic');
    await user.notice('accepted the key').waitFor();
    await editor.command('Baton: Choose a model for an agent');
    await editor.pick(/^planner/);
    await editor.pick('anthropic/planner');
    await editor.chat().getByTitle('Model for planner: anthropic/planner').waitFor();
    await editor.command('Notifications: Clear All Notifications');

    // It adds files, a folder, a tab and a selection to the context, with token counts.
    const { page } = editor;
    await editor.command('File: Focus on Files Explorer');
    await user.explorerRow('package.json').click();
    await user.explorerRow('test').click({ modifiers: ['ControlOrMeta'] });
    await page.locator('.explorer-folders-view .monaco-list-row.selected').nth(1).waitFor();
    await user.menu(user.explorerRow('package.json'), 'Add to Baton context');
    await editor.open('AGENTS.md');
    await user.menu(page.getByRole('tab', { name: 'AGENTS.md' }), 'Add to Baton context');
    await editor.open('src/cart.js');
    await page.keyboard.press('ControlOrMeta+Home');
    for (let line = 0; line < 3; line++) await page.keyboard.press('Shift+ArrowDown');
    await user.menu(user.code.getByText('addItem').first(), 'Add to Baton context');

    await page.keyboard.press('ControlOrMeta+k');
    await page.keyboard.press('b');
    for (const label of ['package.json', 'test/', 'AGENTS.md', 'cart.js:1-3']) {
      await user.treeRow(new RegExp(`^${label}.*[1-9]\\d* tokens`)).waitFor();
      await editor.chat().locator('.chips').getByText(label.replace('/', '')).waitFor();
    }
    await editor.screenshot('context');
    await user.rowAction(
      'AGENTS.md',
      'Remove from context',
      async () => (await editor.chat().locator('.chips li').count()) === 3,
    );

    // It completes a symbol, once the editor's TypeScript has read the project.
    await editor.goToSymbol('subtotal');
    await editor.chat().locator('.composer textarea').fill('@subtot');
    await editor
      .chat()
      .getByRole('option', { name: /^subtotal/ })
      .first()
      .waitFor();

    // It saves the plan, shows it as a card, and opens its references at their lines.
    await user.say(CART_REQUEST);
    await user.chatButton('Hand off to implementer').waitFor();
    assert.match(user.read(PLAN), /# Round totals to cents/);
    assert.match(server.requests[0].text, /function addItem/);
    assert.ok(!server.requests[0].tools.some((tool) => /edit|write|delete|move/.test(tool)));
    await user.status.getByText('planner waits for you').waitFor();
    await editor.chat().getByText('src/cart.js:15-18').click();
    await editor.page
      .locator('.statusbar')
      .getByText(/^Ln 18, Col 2 \(\d+ selected\)/)
      .waitFor();
    await editor.screenshot('plan');

    // It still waits for approval after a reload.
    const calls = server.requests.length;
    await editor.reload();
    await user.status.getByText('planner waits for you').waitFor();
    await editor.command('Baton: Open chat');
    await user.chatButton('Hand off to implementer').waitFor();
    assert.equal(server.requests.length, calls);

    // It shows an edit of the plan file on the card.
    writeFiles(editor.folder, { [PLAN]: user.read(PLAN).replace('Keep the exported names.', 'KEEP-7731 holds.') });
    await editor.chat().getByText('KEEP-7731 holds.').waitFor();
    assert.ok(server.requests.every(({ wire }) => wire === 'anthropic'));

    // It hands off to another provider, asks for a command outside the plan, and ends with a clean verdict.
    server.script = async (request) => {
      const reply = await cartScript(request);
      const version = call('run_command', { command: 'node --version', writes: true });
      return request.turn === 0 ? { ...reply, calls: [...reply.calls!, version] } : reply;
    };
    await editor.command('Baton: Hand off to implementer');
    await user.chatButton('Run').click();
    await user.verdict('proven');
    await editor.screenshot('verdict');

    const first = server.requests.find(({ wire }) => wire === 'openai')!;
    for (const carried of [CART_REQUEST, 'KEEP-7731', 'Round after tax', 'return subtotal(items) * (1 + taxRate);']) {
      assert.ok(first.text.includes(carried), carried);
    }
    assert.equal(examplePasses(), true);
    assert.deepEqual(server.rejections, []);

    // It lists the plan, changes, agents, handoff and references in the tree.
    await user.withTree(async () => {
      await user.treeRow(/^Totals come out.*proven/).waitFor();
      await user.treeRow(/^Plan1\/1/).waitFor();
      await user.treeRow(/^cart.js\+1 −1/).waitFor();
      for (const group of ['References', 'Handoffs', 'Agents']) await user.expand(group);
      await user.treeRow(/^planner.*anthropic\/planner/).waitFor();
      await user.treeRow(/planner → implementer.*openai\/implementer/).waitFor();
      await user.treeRow('package.json').waitFor();
      await user.menu(user.treeRow('planner → implementer'), 'Show what was sent');
      await user.code.getByText(server.urls.openai).waitFor();
      await editor.screenshot('tree');
    });

    // It gives a follow-up to the implementer.
    server.script = () => ({ text: 'Because cents are whole.' });
    await user.chatButton('Follow up').click();
    await user.say('Why round at all?');
    await editor.chat().getByText('Because cents are whole.').waitFor();
    assert.equal(server.requests.at(-1)!.model, 'implementer');

    // It shows the diff, and undoes the run.
    await user.chatButton('Review changes').click();
    await editor.page.locator('.multiDiffEditor').getByText('round').first().waitFor();
    await editor.screenshot('review');
    await user.chatButton('Undo').click();
    await user.dialogButton('Undo').click();
    const original = readFileSync(join(PROJECT, 'examples/cart/src/cart.js'), 'utf8');
    await eventually(() => assert.equal(user.read('src/cart.js'), original));

    // It has put the key in no file, log or webview message.
    const { files, holders } = await searchFiles(server.key, dirname(editor.folder));
    assert.ok(files.some((file) => file.endsWith('Baton.log')) && files.some((file) => file.startsWith(editor.home)));
    assert.deepEqual(holders, []);
    assert.ok(webviewMessages.some((message) => message.includes('KEEP-7731')));
    assert.ok(!webviewMessages.some((message) => message.includes(server.key)));
  });
});
