import assert from 'node:assert/strict';
import { CART_REQUEST, cartScriptWithTests } from '../support/cart-job';
import { call } from '../support/script';
import { type Chat, gate, startChat } from './chat-driver';
import { closedPort, describeEditor, eventually, shareEditor } from './harness';
import { edit, workbench } from './workbench';

describeEditor('Baton in VS Code’s own views', () => {
  let chat: Chat;
  let user: ReturnType<typeof workbench>;
  shareEditor();
  beforeEach(async () => {
    chat = await startChat({
      models: ['planner', 'model', 'claude-opus-4-5', 'claude-sonnet-4-5'],
      settings: { 'terminal.integrated.defaultProfile.linux': 'bash' },
    });
    user = workbench(chat);
  });
  afterEach(async () => {
    await chat?.close();
  });

  it('leads from a first message and a key to a proven verdict, through hand edits and a reload', async () => {
    const { page, server } = chat;
    server.script = cartScriptWithTests;
    await chat.configure({
      'baton.models': {},
      'baton.endpoints': { anthropic: server.urls.anthropic, ollama: `http://127.0.0.1:${await closedPort()}` },
    });
    await chat.open('src/cart.js');
    await page.keyboard.press('ControlOrMeta+Home');
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Shift+End');
    await chat.command('Baton: Add to Baton context');
    await user.treeRow(/^cart.js:2.*\d+ tokens/).waitFor();
    await page.keyboard.press('ControlOrMeta+Home');
    await page.keyboard.insertText('// 1\n// 2\n// 3\n');
    await page.keyboard.press('ControlOrMeta+s');
    await user.say(CART_REQUEST);
    await chat.pick('Anthropic');
    await page.locator('.quick-input-box input[type=password]').waitFor();
    await user.answerInput(server.key);
    await chat.pick('Use the proposed models');
    await chat.button('Hand off to implementer').waitFor();
    assert.match(server.requests[0].text, /lines="5"[^>]*>\nfunction addItem/);

    await chat.button('Open the plan file').click();
    await user.code.getByText('files:').click();
    await page.keyboard.press('ControlOrMeta+End');
    await page.keyboard.insertText('\n## Decisions\n- Unsaved words.\n');
    await chat.sees('Unsaved words.');
    await chat.button('Hand off to implementer').click();
    const verdict = chat.card(/^Proven: /);
    await verdict.getByRole('button', { name: 'rounding happens once, after tax' }).click();
    await page.locator('.tab.active', { hasText: 'rounding.test.js' }).waitFor();
    await page.locator('.statusbar').getByText('Ln 5, Col 1').waitFor();
    await verdict.getByRole('button', { name: 'Show all test results (4)' }).click();
    await page.locator('.test-output-peek-tree').getByText('the total is rounded to cents').first().waitFor();
    await chat.screenshot('native-test-results');

    await chat.command('Baton: Show monitor');
    await verdict.getByRole('button', { name: 'Review changes' }).click();
    await page.locator('.multiDiffEditor').getByText('Math').first().waitFor();
    await chat.reload();
    await page.locator('.multiDiffEditor').getByText('Math').first().waitFor();
    await chat.command('Baton: Show monitor');
    await page.locator('.tab.active', { hasText: 'Baton monitor' }).waitFor();
    await eventually(async () => assert.equal(await page.getByRole('tab', { name: 'Baton monitor' }).count(), 1));

    await chat.command('Baton: Open chat in an editor tab');
    await page.locator('.tab.active', { hasText: 'Baton chat' }).waitFor();
    await eventually(async () => {
      const verdicts = page.frames().map((frame) => frame.getByRole('group', { name: /^Proven: / }).count());
      assert.equal((await Promise.all(verdicts)).filter(Boolean).length, 2);
    });
    await page.locator('.editor-group-container.locked').waitFor();
    await chat.screenshot('native-chat-tab');
  });

  it('plans a fix for a failed terminal command, counts open runs, and marks findings at their lines', async () => {
    const { page, server } = chat;
    const command = `node -e "fs.appendFileSync('AGENTS.md', 'Stray.')"`;
    const files = ['src/cart.js', 'test/cart.test.js'].map((path) => ({ path, action: 'edit' }));
    const plan = { title: 'Mend', summary: 'Mend it.', files, steps: ['Mend.'], checks: ['true'] };
    const work = [edit('test/cart.test.js', '4)), 18);', '4)), 19);'), call('run_command', { command, writes: true })];
    const never = gate();
    server.script = ({ text, tools, turn }) => {
      if (text.includes('Think for ever')) return never.opened.then(() => ({}));
      if (tools.includes('submit_plan')) return { calls: [call('submit_plan', plan)] };
      return turn === 0 ? { calls: work } : { text: 'Done.' };
    };
    await chat.send('Think for ever');
    await chat.command('Terminal: Focus on Terminal View');
    await page.locator('.terminal-command-decoration').first().waitFor();
    // The editor passes on output only some time after a command has begun, so this one waits for a key.
    await page.keyboard.type('sh -c "expr 7000 + 1; read key; expr 6000 + 42; exit 3"\n');
    await page.locator('.xterm-rows').getByText('7001').waitFor();
    await page.keyboard.press('Enter');
    await page.locator('.part.panel').getByRole('button', { name: 'Plan a fix for the failed command' }).click();
    await eventually(async () => assert.match(await chat.box.inputValue(), /exit code 3.*exit 3"\n.*6042\n```$/s));
    await chat.screenshot('native-terminal');
    await chat.box.press('Enter');
    await chat.button('Hand off to implementer').click();
    await chat.card('Run this command?').waitFor();
    await chat.sees('Sending a message declines the request above.');
    await user.tree.getByText('1 waiting · 1 working').waitFor();
    await chat.screenshot('native-two-runs');
    await chat.button('Run').click();

    await user.verdict('failed');
    await chat.command('Problems: Focus on Problems View');
    const problem = (text: RegExp) => page.locator('.markers-panel .monaco-list-row').filter({ hasText: text });
    await problem(/outside the plan.*Ln 6,/).waitFor();
    await problem(/An expected value was changed.*Ln 13,/).click();
    await page.locator('.squiggly-warning').first().waitFor();
    await chat.screenshot('native-marks');
  });
});
