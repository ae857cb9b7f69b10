import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { machineSandbox, WITH_BROKEN_SANDBOX } from '../sandbox/support';
import { CART_REQUEST, cartScript } from '../support/cart-job';
import { type StrictServer, startModelServer } from '../support/model-server';
import { PROJECT } from './code-server';
import { describeEditor, type Editor, eventually, startEditor } from './harness';
import { prompts } from './setup-driver';

describeEditor('the first minute, from an empty profile on a machine with no sandbox', () => {
  let server: StrictServer;
  let editor: Editor;
  let ui: ReturnType<typeof prompts>;

  const step = (id: string) => editor.page.locator(`.getting-started-step[data-step-id$="#${id}"]`);
  const ticked = (id: string) => step(id).locator('.codicon.complete').waitFor();
  // The sandbox of macOS cannot be taken away.
  const warned = async (text: RegExp) =>
    process.platform === 'darwin' || editor.chat().getByText(text).first().waitFor();
  const press = async (id: string, button: string) => {
    await step(id).locator('.step-title').click();
    await step(id).getByText(button, { exact: true }).last().click();
  };

  before(async () => {
    server = await startModelServer({ script: cartScript, models: ['small:1b', 'coder:14b'] });
    editor = await startEditor({
      launcher: (await machineSandbox()).system?.name === 'bubblewrap' ? WITH_BROKEN_SANDBOX : [],
      copyOf: join(PROJECT, 'examples/cart'),
      // A cloned repository cannot choose the user's models.
      files: { '.vscode/settings.json': JSON.stringify({ 'baton.models': { default: 'ollama/small:1b' } }) },
      settings: { 'baton.endpoints': { ollama: undefined } },
      env: { OLLAMA_HOST: new URL(server.urls.ollama).host },
    });
    ui = prompts(editor);
  });
  after(async () => {
    await editor?.close();
    await server.close();
  });

  it('looks for Ollama only once Baton is opened, offers its models, and leads to a proven change', async () => {
    await editor.command('Baton: Get started');
    await step('models').waitFor();
    assert.deepEqual(server.traffic, []);
    await editor.page.getByRole('tab', { name: /^Baton/ }).click();
    const offer = ui.toast('Ollama is running, with small:1b, coder:14b');
    await offer.waitFor();
    await editor.screenshot('first-minute-offer');
    await offer.getByRole('button', { name: 'Use Ollama' }).click();
    await ticked('models');
    assert.equal(ui.settings()['baton.endpoints'].ollama, server.urls.ollama);
    await ui.dismiss();

    // It leads through the walkthrough to a verified change.
    await press('plan', 'Open chat');
    await warned(/^There is no sandbox.*(user namespaces|Install the packages|WSL 2)/);
    await editor.screenshot('first-minute-no-sandbox');
    await ui.send(CART_REQUEST);
    await ticked('plan');
    await warned(/^There is no sandbox, so the checks run with your full rights\.$/);
    await press('handoff', 'Hand off to implementer');
    await ticked('handoff');
    await editor
      .chat()
      .getByText(/^Proven: /)
      .first()
      .waitFor({ timeout: 60_000 });
    await editor.screenshot('first-minute-verdict');

    await press('review', 'Review changes');
    await editor.page.locator('.multiDiffEditor, .monaco-diff-editor').first().waitFor();
    await eventually(() => assert.match(readFileSync(join(editor.folder, 'src/cart.js'), 'utf8'), /Math\.round/));
    assert.deepEqual([...new Set(server.requests.map(({ model }) => model))], ['coder:14b']);
    assert.deepEqual(server.rejections, []);
  });
});
