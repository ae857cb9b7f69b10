import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { call, type Script } from '../support/script';
import { type Chat, gate, startChat } from './chat-driver';
import { describeEditor, eventually, writeFiles, submit } from './harness';
import { edit, job, workbench } from './workbench';

/** The id of the run on show, as the workbench has stored it for this workspace. */
const STORED_RUN = `(async () => {
  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const { name } = (await indexedDB.databases()).find(({ name }) => /^vscode-web-state-db-(?!global)/.test(name));
  const database = await result(indexedDB.open(name));
  const state = await result(database.transaction('ItemTable').objectStore('ItemTable').get('baton.baton'));
  database.close();
  return JSON.parse(state).run;
})()`;

describeEditor('when a run does not go straight through', () => {
  let chat: Chat;
  let user: ReturnType<typeof workbench>;
  const badge = () => chat.page.locator('.activitybar .badge-content:visible');
  const handOff = () => chat.button('Hand off to implementer').click();

  /** Plans to change `NAME.txt` from `old` to `new`. */
  async function planChange(name: string, script?: Script) {
    const path = `${name}.txt`;
    writeFiles(chat.folder, { [path]: 'old\n' });
    await chat.begin('code', script ?? job(name, { [path]: 'edit' }, [edit(path, 'old', 'new')]));
    await chat.send(`Change ${name}`);
    await chat.button('Hand off to implementer').waitFor();
  }

  /** Leaves the implementer after its edit, with its last reply held back. */
  async function holdAfterEdit(name: string) {
    const { open, opened } = gate();
    const script = job(name, { [`${name}.txt`]: 'edit' }, [edit(`${name}.txt`, 'old', 'old+')]);
    let held = false;
    await planChange(name, async (request) => {
      held ||= request.turn > 0;
      if (request.turn > 0) await opened;
      return script(request);
    });
    await handOff();
    await eventually(() => assert.ok(held));
    return open;
  }

  before(async () => {
    chat = await startChat({
      files: { 'pay.csv': 'team,pay\nnorth,5200\nsouth,6100\n', '.baton/config.yaml': 'private: [pay.csv]\n' },
    });
    user = workbench(chat);
    await chat.resize(420);
  });
  afterEach(() => assert.deepEqual(chat.server.rejections.splice(0), []));
  after(() => chat?.close());

  it('badges a run that waits, with the chat closed or another run on show, until it is deleted', async () => {
    await planChange('badge');
    await chat.command('File: Focus on Files Explorer');
    await chat.reload();
    await badge().getByText('1').waitFor();
    await chat.show();
    await chat.send('/new');
    await user.status.getByText('Baton').waitFor();
    await badge().getByText('1').waitFor();
    await user.menu(user.treeRow(/^Change badge.*waits for you/), 'Delete run');
    await user.dialogButton('Delete').click();
    await badge().waitFor({ state: 'detached' });
  });

  it('retries on another model from the handoff in the chat', async () => {
    await planChange('retry', (request) =>
      job('retry', { 'retry.txt': 'edit' }, [edit('retry.txt', 'old', request.model)])(request),
    );
    await handOff();
    await user.verdict('unverified');
    await chat.button('Retry with another model').click();
    await chat.pick('cloud/reviewer');
    await chat.sees('This run branches off here.');
    await user.verdict('unverified');
    assert.equal(user.read('retry.txt'), 'reviewer\n');
    await chat.screenshot('recovery-retry');
  });

  it('goes on with a stale plan, or plans again', async () => {
    await planChange('stale');
    writeFiles(chat.folder, { 'stale.txt': 'old\nmine\n' });
    await handOff();
    await chat.card('Files have changed since the plan was made').getByText('+mine').waitFor();
    assert.equal(await chat.button('Hand off to implementer').count(), 0);
    await chat.screenshot('recovery-stale');
    await chat.button('Go on with the current text').click();
    await user.verdict('unverified');
    assert.equal(user.read('stale.txt'), 'new\nmine\n');

    await planChange('replan');
    writeFiles(chat.folder, { 'replan.txt': 'old\nmine\n' });
    await handOff();
    await chat.button('Plan again').click();
    await eventually(() => assert.match(chat.server.requests.at(-1)!.text, /submit a revised plan.*\+mine/s));
    await chat.button('Not now').click();
    await chat.button('Not now').waitFor({ state: 'detached' });
    assert.equal(user.read('replan.txt'), 'old\nmine\n');
    await handOff();
    await user.verdict('unverified');
    assert.equal(user.read('replan.txt'), 'new\nmine\n');
  });

  it('checks again what the user has mended by hand, and offers to save it first', async () => {
    writeFiles(chat.folder, { 'check.js': 'process.exit(1);\n' });
    const files = [{ path: 'again.txt', action: 'edit' }];
    const plan = { title: 'again', summary: 'As asked.', files, steps: ['Change it.'], checks: ['node check.js'] };
    await planChange('again', ({ tools, turn }) => {
      if (tools.includes('submit_plan')) return { calls: [call('submit_plan', plan)] };
      return turn === 0 ? { calls: [edit('again.txt', 'old', 'new')] } : { text: 'That is all that I can do.' };
    });
    await handOff();
    await chat.button('Check again').waitFor();
    await chat.screenshot('recovery-failed');
    const calls = chat.server.requests.length;
    await chat.open('check.js');
    await chat.page.keyboard.press('ControlOrMeta+Home');
    await chat.page.keyboard.insertText('// ');
    await chat.page.locator('.tab.dirty', { hasText: 'check.js' }).waitFor();
    await chat.button('Check again').click();
    await user.dialogButton('Save All').click();
    await user.verdict('clean');
    assert.equal(chat.server.requests.length, calls);
  });

  it('shows Local only, keeps a message off the cloud, and turns off from its indicator', async () => {
    await chat.begin('planner', () => ({ text: 'From the cloud.' }));
    await chat.command('Baton: Turn local only on or off');
    const indicator = chat.button('Local only: nothing leaves this machine');
    await indicator.waitFor();
    await user.status.getByText('local only').waitFor();
    await submit(chat.box, 'Hello');
    await chat.button('Turn off local only').waitFor();
    await chat.screenshot('recovery-local-only');
    assert.equal(chat.server.requests.length, 0);
    await indicator.click();
    await indicator.waitFor({ state: 'detached' });
    await chat.box.press('Enter');
    await chat.sees('From the cloud.');
    await chat.command('Notifications: Clear All Notifications');
  });

  it('releases a file that was born private, by right-click', async () => {
    const query = call('query_data', { path: 'pay.csv', sql: 'select avg(pay) from data', save_as: 'mean.csv' });
    await chat.begin('data-prep', ({ turn }) => (turn === 0 ? { calls: [query] } : { text: 'Saved.' }));
    await chat.send('Find the mean');
    await chat.button('.baton/artifacts/mean.csv').click();
    await chat.page.getByRole('tab', { name: 'mean.csv' }).waitFor();
    await chat.command('File: Reveal Active File in Explorer View');
    const mark = user.explorerRow('mean.csv').locator('.monaco-icon-label[aria-label*="Private"]');
    await mark.waitFor();
    await user.menu(user.explorerRow('mean.csv'), 'Release');
    await user.dialogButton('Release').click();
    await mark.waitFor({ state: 'detached' });
    await chat.show();
  });

  it('lets a second window follow a run, and not work on it too', async () => {
    const letGo = await holdAfterEdit('shared');
    const second = await chat.secondWindow();
    try {
      const other = workbench(second);
      await second.command('Baton: Search runs');
      await second.pick(/Change shared.*working/);
      await second.chat().getByText('implementer is working in another window or terminal').waitFor();
      await other.say('Me too');
      await second.chat().getByText('is working on this run').waitFor();
      await second.screenshot('recovery-second-window');
      letGo();
      await other.verdict('unverified');
      await user.verdict('unverified');
      assert.equal(user.read('shared.txt'), 'old+\n');
    } finally {
      await second.page.close();
    }
  });

  it('lists a run as interrupted after a crash, and goes on with no edit repeated', async () => {
    const letGo = await holdAfterEdit('crash');
    await chat.send('/new');
    await user.treeRow(/^Change crash.*working/).waitFor();
    // The run's lock names this editor's extension host.
    const lock = readdirSync(chat.home, { recursive: true, encoding: 'utf8' }).find((path) => /\block\.\d/.test(path))!;
    // The run on show would go on by itself after the reload, and the editor stores which that is only every few seconds.
    await eventually(async () => assert.equal(await chat.page.evaluate(STORED_RUN), undefined));
    process.kill(Number(basename(lock).split('.')[1]), 'SIGKILL');
    await chat.page.reload();
    letGo();
    await chat.show();
    const row = user.treeRow(/^Change crash.*interrupted/);
    await row.waitFor();
    await user.tree.getByText(/\d waiting/).waitFor();
    await badge().waitFor();
    await row.click();
    await chat.button('Go on').waitFor();
    await chat.screenshot('recovery-crash');
    await chat.send('/new');
    await user.status.getByText('Baton').waitFor();
    await user.rowAction(/^Change crash/, 'Resume run', () => user.treeRow(/^Change crash.*unverified/).isVisible());
    await user.verdict('unverified');
    assert.equal(readFileSync(join(chat.folder, 'crash.txt'), 'utf8'), 'old+\n');
  });
});
