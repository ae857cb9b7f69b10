import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Chat, startChat } from '../test/editor/chat-driver';
import { CART_REQUEST, cartScriptWithTests } from '../test/support/cart-job';

const folder = resolve(__dirname, '../docs/images');

async function shoot({ page }: Chat, name: string): Promise<void> {
  await page.mouse.move(200, 15);
  // Nothing tells when the editor has finished colouring and laying out.
  await page.waitForTimeout(3000);
  await page
    .locator('.statusbar')
    .getByText(/Activating|Analyzing|Initializing/)
    .waitFor({ state: 'hidden' });
  await page.screenshot({ path: join(folder, `${name}.png`) });
}

/** Plays the cart job on the scripted model in the real editor. */
async function main(): Promise<void> {
  mkdirSync(folder, { recursive: true });
  process.env.BATON_SCREENSHOTS = folder;
  const chat = await startChat({
    builtIns: 'all',
    models: ['scripted-large', 'scripted-small'],
    settings: {
      'baton.models': { planner: 'cloud/scripted-large', default: 'ollama/scripted-small' },
      'baton.prices': { 'cloud/scripted-large': { input: 3, output: 15 } },
      'editor.wordWrap': 'on',
      'editor.fontSize': 13,
      'editor.lightbulb.enabled': 'off',
      'editor.stickyScroll.enabled': false,
      'editor.scrollBeyondLastLine': false,
      'breadcrumbs.enabled': false,
    },
  });
  try {
    await chat.page.setViewportSize({ width: 1400, height: 1000 });
    await chat.resize(500);
    await chat.page.getByRole('button', { name: /Context and runs/i }).click();
    await chat.begin('code', cartScriptWithTests);
    await chat.send(CART_REQUEST);
    await chat.button('Open the plan file').click();
    await chat.page.locator('.monaco-editor[data-uri$=".md"] .view-line [class^=mtk]:not(.mtk1)').first().waitFor();
    await shoot(chat, 'plan');
    await chat.button('Hand off to implementer').click();
    await chat.button('Check again').waitFor({ timeout: 120_000 });
    await shoot(chat, 'verdict');
    await chat.command('View: Close All Editors');
    await chat.command('Baton: Show monitor');
    await chat.command('View: Toggle Primary Side Bar Visibility');
    const monitor = chat.page
      .frameLocator('iframe.webview.ready:not([src*="webviewView"])')
      .frameLocator('#active-frame');
    await monitor.getByText('most expensive model').waitFor();
    await shoot(chat, 'monitor');
  } finally {
    await chat.close();
  }
}

void main();
