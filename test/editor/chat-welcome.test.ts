import assert from 'node:assert/strict';
import { type Chat, startChat } from './chat-driver';
import { describeEditor } from './harness';

describeEditor('the chat, before there is anything to run on', () => {
  let chat: Chat;
  afterEach(() => chat?.close());

  it('leads to a folder, and keeps what was typed', async () => {
    chat = await startChat({ noFolder: true });
    await chat.button('Open a folder').waitFor();
    await chat.box.fill('Fix the totals');
    await chat.box.press('Enter');
    await chat.frame.getByRole('alert').getByRole('button', { name: 'Open a folder' }).waitFor();
    assert.equal(await chat.box.inputValue(), 'Fix the totals');
    assert.deepEqual(await chat.violations(), []);
  });

  it('leads to a model, and explains Restricted Mode', async () => {
    chat = await startChat({ trust: false, theme: 'light', settings: { 'baton.models': {}, 'baton.endpoints': {} } });
    await chat.button('Manage workspace trust').waitFor();
    assert.deepEqual(await chat.violations(), []);
    await chat.screenshot('chat-first-run');
    await chat.button('Set up models').click();
    await chat.page.locator('.quick-input-list .monaco-list-row', { hasText: 'Anthropic' }).waitFor();
  });
});
