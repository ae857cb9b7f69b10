import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Chat, startChat } from '../test/editor/chat-driver';
import { CART_REQUEST, cartScript } from '../test/support/cart-job';

const folder = resolve(__dirname, '../docs/images');

async function shoot({ page }: Chat, name: string): Promise<void> {
  await page.mouse.move(900, 700);
  // Nothing tells when the editor has finished colouring and laying out.
  await page.waitForTimeout(3000);
  await page.screenshot({ path: join(folder, `${name}.png`) });
}

/** Plays the cart job on the scripted model in the real editor. */
async function main(): Promise<void> {
  mkdirSync(folder, { recursive: true });
  const models = { planner: 'cloud/planner', default: 'ollama/implementer' };
  const chat = await startChat({ settings: { 'baton.models': models, 'editor.wordWrap': 'on' } });
  try {
    await chat.resize(480);
    await chat.page.getByRole('button', { name: /Context and runs/i }).click();
    await chat.begin('code', cartScript);
    await chat.send(CART_REQUEST);
    await chat.button('Hand off to implementer').waitFor();
    await chat.open('.baton/plans/round-totals-to-cents.md');
    await shoot(chat, 'plan');
    await chat.button('Hand off to implementer').click();
    await chat.card('Verdict: clean').waitFor();
    await chat.command('View: Close All Editors');
    await chat.card('Verdict: clean').getByRole('button', { name: 'Review changes' }).click();
    await shoot(chat, 'verdict');
    await chat.command('Baton: Show monitor');
    await shoot(chat, 'monitor');
  } finally {
    await chat.close();
  }
}

void main();
