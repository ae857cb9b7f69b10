import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, type Script } from '../support/script';
import { type Chat, startChat } from './chat-driver';
import { describeEditor, eventually, writeFiles } from './harness';
import { edit, workbench } from './workbench';

const FILES = { 'a.txt': 'old\n' };
const plan = {
  title: 'Reword',
  summary: 'Why.',
  steps: ['Do it.'],
  files: [{ path: 'a.txt', action: 'edit' }],
  checks: ['true'],
};
const script =
  (more: object): Script =>
  ({ model, turn }) => {
    if (model === 'planner') return { calls: [call('submit_plan', { ...plan, ...more })] };
    return turn === 0 ? { calls: [edit('a.txt', 'old', `by ${model}`)] } : { text: 'Done.' };
  };

describeEditor('checkouts and races, in the editor', () => {
  let chat: Chat;
  const text = () => readFileSync(join(chat.folder, 'a.txt'), 'utf8');
  async function start(more = {}) {
    writeFiles(chat.folder, FILES);
    await chat.show();
    await chat.begin('code', script(more));
    await chat.send('Reword it');
  }

  before(async () => {
    chat = await startChat({
      copyOf: undefined,
      files: FILES,
      theme: 'high-contrast',
      models: ['planner', 'model', 'rival'],
      settings: {
        'baton.prices': Object.fromEntries(
          ['planner', 'model', 'rival'].map((name) => [`cloud/${name}`, { input: 1, output: 5 }]),
        ),
      },
    });
  });
  afterEach(() => chat.configure({ 'baton.escalate': undefined }));
  after(() => chat?.close());

  it('works in its own checkout, reviews the copy’s diff, and applies it from the tree', async () => {
    await start();
    await chat.button('Hand off in its own checkout').press('Enter');
    await chat
      .card(/^Clean/)
      .getByRole('button', { name: 'Apply' })
      .waitFor();
    await chat.button('Review changes').click();
    await chat.page
      .locator('.multiDiffEntry')
      .getByText(/by.model/)
      .waitFor();
    assert.equal(text(), 'old\n');

    const { tree, treeRow } = workbench(chat);
    await tree.getByText('1 ready').waitFor();
    await treeRow(/^Reword it.*clean · ready to apply/).waitFor();
    const row = treeRow('In its own checkout');
    await row.hover();
    await row.getByRole('button', { name: 'Apply changes to the workspace' }).click();
    await chat
      .card(/^Clean/)
      .getByRole('button', { name: 'Commit' })
      .waitFor();
    await chat.page.locator('.multiDiffEntry').waitFor({ state: 'detached' });
    assert.equal(text(), 'by model\n');
  });

  it('races a listed implementer, and shows the clean attempts side by side', async () => {
    await start();
    await chat.button('More implementers…').click();
    await chat.pick('Add an implementer');
    await chat.pick('cloud/rival');
    await chat.page.locator('.quick-input-list').getByText('1. cloud/rival').waitFor();
    await chat.pick('Done');
    await chat.button('Race it against cloud/rival').click();
    await chat.sees('No attempt is proven');
    assert.deepEqual([text(), await chat.violations()], ['old\n', []]);
    await chat.card('cloud/rival').getByRole('button', { name: 'Apply' }).press('Enter');
    await eventually(() => assert.equal(text(), 'by rival\n'));
    await chat.card('cloud/rival').getByText('won').waitFor();
  });

  it('escalates to a listed implementer, shows what each attempt cost, and names a conflict at Apply', async () => {
    await chat.configure({ 'baton.escalate': ['cloud/rival'] });
    await start({ proof: ['grep -q rival a.txt'], checks: [] });
    await chat.button('Race it against cloud/rival').waitFor();
    await chat.button('Hand off in its own checkout').click();
    const apply = chat.card(/^Proven/).getByRole('button', { name: 'Apply' });
    await apply.waitFor();
    await chat.sees('the changes are taken back and cloud/rival starts again');
    await chat.screenshot('escalated');

    writeFiles(chat.folder, { 'a.txt': 'mine\n' });
    await apply.click();
    await workbench(chat)
      .notice(/a\.txt/)
      .waitFor();
    await chat.page.locator('.tab.active', { hasText: 'a.txt' }).waitFor();
    assert.match(text(), /^<<<<<<<.*\nmine\n=======\nby rival\n>>>>>>>/);

    await chat.command('Baton: Show monitor');
    const monitor = chat.page
      .frameLocator('iframe.webview.ready:not([src*="webviewView"])')
      .frameLocator('#active-frame');
    await monitor.getByRole('row', { name: /cloud\/model.*Failed.*\$\d/ }).waitFor();
    await monitor.getByRole('row', { name: /cloud\/rival.*Proven.*\$\d/ }).waitFor();
    await chat.screenshot('escalated-monitor');
  });
});
