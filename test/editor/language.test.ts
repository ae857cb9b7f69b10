import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startModelServer } from '../support/model-server';
import type { ModelServer } from '../support/script';
import { describeEditor, type Editor, eventually, startEditor } from './harness';
import { edit, job, localModels, workbench } from './workbench';

const PLAN = '.baton/plans/greet.md';
const FILES = {
  'src/greeting.js': "export const greeting = 'Hello';\n",
  [PLAN]: '---\nfiles:\n  - { path: src/greting.js, action: edit }\n---\n# Greet in Korean\n## Steps\n- Change it.\n',
  '.baton/agents/helper.md': '---\nmodel: \n---\nHelp.\n',
  '.baton/chains/mine.yaml': 'steps:\n  helper: { next: implmenter }\n',
};

describeEditor('plan, agent and chain files in the editor', () => {
  let server: ModelServer;
  let editor: Editor;
  const squiggles = () => editor.page.locator('.editor-group-container.active .squiggly-error');

  async function goTo(line: number, column: number) {
    await editor.page.keyboard.press('Control+G');
    await workbench(editor).answerInput(`:${line}:${column}`);
  }

  async function hoverShows(text: string) {
    await editor.command('Show or Focus Hover');
    await editor.page.locator('.monaco-hover').getByText(text).first().waitFor();
  }

  before(async () => {
    server = await startModelServer({ script: job('', {}, [edit('src/greeting.js', 'Hello', '안녕')]) });
    editor = await startEditor({ files: FILES, settings: localModels(server) });
  });
  after(async () => {
    await editor?.close();
    await server?.close();
  });

  it('marks an unknown agent in a chain, and names the likely one', async () => {
    await editor.open('.baton/chains/mine.yaml');
    await squiggles().first().waitFor({ timeout: 60_000 });
    await goTo(2, 22);
    await hoverShows('Did you mean "implementer"?');
    await editor.page.keyboard.press('Escape');
  });

  it("completes a model from the provider's live list", async () => {
    await editor.open('.baton/agents/helper.md');
    await goTo(2, 8);
    await editor.page.keyboard.type('ollama/rev');
    await editor.command('Trigger Suggest');
    await editor.page.locator('.suggest-widget .monaco-list-row', { hasText: 'ollama/reviewer' }).waitFor();
    await editor.screenshot('language-completion');
    await editor.page.keyboard.press('Enter');
    await workbench(editor).code.getByText('ollama/reviewer').waitFor();
  });

  it('mends a misspelt path by quick fix, previews the file, and hands the plan off from its code lens', async () => {
    await editor.open(PLAN);
    await squiggles().first().waitFor();
    await goTo(3, 18);
    await editor.command('Quick Fix...');
    await editor.page.locator('.action-widget').getByText('Change to "src/greeting.js"').waitFor();
    await editor.screenshot('language-quick-fix');
    await editor.page.keyboard.press('Enter');
    await squiggles().first().waitFor({ state: 'detached' });
    await goTo(3, 18);
    await hoverShows('Hello');
    await editor.screenshot('language-hover');
    await editor.page.keyboard.press('Escape');

    const lens = editor.page.locator('.codelens-decoration').getByText('Hand off to implementer');
    await lens.waitFor();
    await editor.screenshot('language-lens');
    await lens.click();
    await eventually(() => assert.match(readFileSync(join(editor.folder, 'src/greeting.js'), 'utf8'), /안녕/), 60_000);
  });
});
