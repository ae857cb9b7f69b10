import assert from 'node:assert/strict';
import { CART_REQUEST, cartScript } from '../support/cart-job';
import { type Script, toolsInForm } from '../support/script';
import { type Chat, startChat } from './chat-driver';
import { describeEditor } from './harness';
import { workbench } from './workbench';

/** Talks of its work until it is held to a form, and then writes its calls as JSON text. */
const talker: Script = async (request) => {
  const due = toolsInForm(request);
  if (!due) return { text: 'My steps:\n\n1. Open the cart.\n2. Round the total.' };
  if (request.results.length > 0) return { text: '{"answer": "The total is **rounded** now."}' };
  const { calls } = await cartScript({ ...request, turn: due.includes('submit_plan') ? 1 : 0 });
  return { text: JSON.stringify(calls![0]) };
};

describeEditor('a small local model in the editor', () => {
  let chat: Chat;
  before(async () => {
    chat = await startChat({ settings: { 'baton.models': { default: 'ollama/model' } } });
    await chat.resize(420);
  });
  after(() => chat?.close());

  it('is led to a clean verdict, and its JSON is shown as calls and words', async () => {
    await chat.begin('code', talker);
    await chat.send(CART_REQUEST);
    await chat.button('Hand off to implementer').click();
    await chat.card('Verdict: clean').waitFor();
    const log = chat.frame.getByRole('log');
    await log.locator('strong', { hasText: 'rounded' }).waitFor();
    assert.doesNotMatch(await log.innerText(), /"answer"|"arguments"/);
    await workbench(chat)
      .treeRow(/waits for you/)
      .waitFor({ state: 'hidden' });
    assert.deepEqual(chat.server.rejections, []);
    await chat.screenshot('chat-small-model');
  });
});
