import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { startModelServer } from '../support/model-server';
import type { ModelServer } from '../support/script';
import { describeEditor, type Editor, eventually, startEditor, writeFiles } from './harness';
import { edit, job, localModels, workbench } from './workbench';

const handTyped = (path: string) =>
  `---\nfiles:\n  - { path: ${path}, action: edit }\n---\n# Change ${path}\n## Steps\n- [ ] Do it.\n`;

describeEditor('commands', () => {
  let server: ModelServer;
  let editor: Editor;
  let user: ReturnType<typeof workbench>;

  before(async () => {
    server = await startModelServer();
    editor = await startEditor({
      settings: localModels(server),
      builtIns: ['json-language-features'],
      files: {
        '.env': 'API_TOKEN=CANARY-12345\n',
        'pay.txt': 'Who earns what.\n',
        'broken.json': '{ "a": 1 "b": 2 }\n',
        'seen.txt': 'a\n',
        'unseen.txt': 'a\n',
        '.baton/plans/seen.md': handTyped('seen.txt'),
        '.baton/plans/unseen.md': handTyped('unseen.txt'),
      },
    });
    user = workbench(editor);
  });
  afterEach(async () => {
    await editor.command('View: Close All Editors');
  });
  after(async () => {
    await editor?.close();
    await server?.close();
  });

  it('marks a file private with a badge that outlasts a reload, and releases it', async () => {
    const badge = (name: string) => user.explorerRow(name).locator('.monaco-icon-label[aria-label*="Private"]');
    await editor.command('File: Focus on Files Explorer');
    await user.menu(user.explorerRow('pay.txt'), 'Mark as private');
    await badge('pay.txt').waitFor();
    await editor.reload();
    await badge('pay.txt').waitFor();
    await badge('.env').waitFor();
    assert.equal(await badge('broken.json').count(), 0);
    await editor.screenshot('private');
    await user.menu(user.explorerRow('pay.txt'), 'Release private file');
    await badge('pay.txt').waitFor({ state: 'detached' });
    await user.menu(user.explorerRow('.env'), 'Release private file');
    await user.notice('private by its name').waitFor();
    await editor.command('Notifications: Clear All Notifications');
  });

  it("hands off a plan typed by hand from its editor's title, with no further question", async () => {
    server.script = job('', {}, [edit('seen.txt', 'a', 'b')]);
    await user.newRun();
    await editor.open('.baton/plans/seen.md');
    await editor.page.locator('.editor-actions').getByRole('button', { name: 'Hand off to implementer' }).click();
    await user.verdict('unverified');
    assert.equal(user.read('seen.txt'), 'b\n');
  });

  it('shows a plan that is not on screen for approval first, and uses a model chosen meanwhile', async () => {
    server.script = job('', {}, [edit('unseen.txt', 'a', 'b')]);
    await user.newRun();
    const calls = server.requests.length;
    await editor.command('Baton: Hand off to implementer');
    await editor.pick('unseen');
    await user.chatButton('Hand off to implementer').waitFor();
    assert.equal(server.requests.length, calls);

    await editor.chat().getByTitle('Model for implementer: ollama/implementer').click();
    await editor.pick('ollama/reviewer');
    await editor.chat().getByTitle('Model for implementer: ollama/reviewer').waitFor();
    await editor.page.keyboard.press('ControlOrMeta+k');
    await editor.page.keyboard.press('h');
    await user.verdict('unverified');
    assert.deepEqual([user.read('unseen.txt'), server.requests.at(-1)!.model], ['b\n', 'reviewer']);
    await editor.configure();
  });

  it('plans a fix for a diagnostic', async () => {
    server.script = () => ({ text: 'A comma is missing.' });
    await editor.open('broken.json');
    await editor.page.locator('.squiggly-error').first().waitFor();
    await editor.page.keyboard.press('F8');
    await editor.page.keyboard.press('ControlOrMeta+.');
    await editor.page.locator('.action-widget').getByText('Plan a fix with Baton').waitFor();
    await editor.page.keyboard.press('Enter');
    await editor.chat().getByText('A comma is missing.').waitFor();
    const { text, model } = server.requests.at(-1)!;
    assert.equal(model, 'planner');
    assert.match(text, /broken\.json:1: Expected comma/);
    assert.match(text, /"a": 1 "b": 2/);
  });

  it('renames, finds, exports and deletes a run', async () => {
    server.script = () => ({ text: 'An answer worth keeping.' });
    await user.newRun();
    await user.say('A question');
    await editor.chat().getByText('An answer worth keeping.').waitFor();
    await editor.command('Baton: Rename run');
    await editor.page.locator('.quick-input-title', { hasText: 'Rename run' }).waitFor();
    await user.answerInput('Keeper');
    await user.treeRow(/^Keeper/).waitFor();

    await editor.command('Baton: New run');
    await editor.chat().getByText('An answer worth keeping.').waitFor({ state: 'detached' });
    await editor.command('Baton: Search runs');
    await editor.pick('Keeper');
    await editor.chat().getByText('An answer worth keeping.').waitFor();

    await editor.command('Baton: Export run as Markdown');
    await editor.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
    await eventually(() => {
      const exported = readdirSync(editor.folder).find((name) => name.startsWith('baton-run-'))!;
      assert.match(user.read(exported), /An answer worth keeping/);
    });

    await user.rowAction(/^Keeper/, 'Delete run', () => user.dialogButton('Delete').isVisible());
    await user.dialogButton('Delete').click();
    await user.treeRow(/^Keeper/).waitFor({ state: 'detached' });
    await editor.chat().getByText('An answer worth keeping.').waitFor({ state: 'detached' });
  });

  it('starts an agent and a chain from templates, and applies a saved edit without a reload', async () => {
    server.script = () => ({ text: 'At your service.' });
    for (const [kind, name, file] of [
      ['agent', 'scribe', 'scribe.md'],
      ['chain', 'relay', 'relay.yaml'],
    ]) {
      await editor.command(`Baton: New ${kind}`);
      await editor.page.locator('.quick-input-title', { hasText: `new ${kind}` }).waitFor();
      await user.answerInput(name);
      await editor.page.getByRole('tab', { name: file }).waitFor();
    }
    const path = '.baton/agents/scribe.md';
    writeFiles(editor.folder, { [path]: `${user.read(path)}\nSign with MOTTO-9.\n` });
    await editor.command('Baton: Choose chain or agent');
    await editor.page.locator('.quick-input-title', { hasText: 'Start the next run' }).waitFor();
    await editor.page.locator('.quick-input-box input').fill('scribe');
    await editor.pick(/^scribe/);
    await user.say('Hello');
    await editor.chat().getByText('At your service.').waitFor();
    assert.match(server.requests.at(-1)!.system, /MOTTO-9/);
    await user.say('/chain code');
    await user.chatButton('Chain: code').waitFor();
  });

  it('opens the walkthrough', async () => {
    await editor.command('Baton: Get started');
    await editor.page.getByText('From a request to a change that tests prove').first().waitFor();
    const picture = editor.page
      .frameLocator('iframe.webview.ready:not([src*=webviewView])')
      .frameLocator('#active-frame');
    await picture.locator('svg').first().waitFor();
    await editor.screenshot('walkthrough');
  });
});
