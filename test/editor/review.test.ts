import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { held } from '../chains/rig';
import { startModelServer } from '../support/model-server';
import { call, type ModelServer } from '../support/script';
import { describeEditor, type Editor, eventually, startEditor, writeFiles } from './harness';
import { duringRedraw, LOST_CLICKS, withSlowLine } from './slow-line';
import { edit, job, localModels, workbench } from './workbench';

const LINES = `${'one two three four five six seven eight nine ten eleven twelve'.replaceAll(' ', '\n')}\n`;

describeEditor('changes in the editor', () => {
  let server: ModelServer;
  let editor: Editor;
  let user: ReturnType<typeof workbench>;
  const becomes = (path: string, text: string) => eventually(() => assert.equal(user.read(path), text));
  const exists = (path: string) => existsSync(join(editor.folder, path));
  const question = () => editor.page.locator('.quick-input-title', { hasText: 'Which one did you mean?' });

  /** A command's first use waits for the extension host to answer, so this must come before a `duringRedraw` with it. */
  async function asksForRow(name: string) {
    await editor.page.locator('.part.statusbar').focus();
    await editor.page.keyboard.press(
      LOST_CLICKS.find(({ command }) => command === name)!.key.replace('Ctrl', 'Control'),
    );
    await question()
      .waitFor()
      .catch(() => assert.fail(`${name} asked nothing.`));
    await editor.page.locator('.quick-input-box input').press('Escape');
    await question().waitFor({ state: 'hidden' });
  }

  before(async () => {
    server = await startModelServer();
    const settings = { ...localModels(server), 'files.trimTrailingWhitespace': true };
    editor = await startEditor({
      settings,
      theme: 'light',
      prepare: withSlowLine,
      keybindings: LOST_CLICKS,
      files: { 'typed.txt': 'a  \nb\n', 'racing.txt': 'a\nb\n' },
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

  it('keeps and reverts by hunk in the multi-file diff, and by file in the tree', async () => {
    writeFiles(editor.folder, { 'a.txt': LINES, 'b.txt': 'b\n', 'old.txt': 'old\n' });
    server.script = job('Shout', { 'a.txt': 'edit', 'b.txt': 'edit', 'new.txt': 'create', 'old.txt': 'delete' }, [
      edit('a.txt', 'two', 'TWO'),
      edit('a.txt', 'eleven', 'ELEVEN'),
      edit('b.txt', 'b', 'B'),
      call('write_file', { path: 'new.txt', content: 'new\n' }),
      call('delete_file', { path: 'old.txt' }),
    ]);
    await user.implement('Shout a little');
    await editor.command('Baton: Review changes');
    const diff = editor.page.locator('.multiDiffEntry').filter({ hasText: 'a.txt' });
    const lenses = (name: string) => diff.locator('.codelens-decoration a').filter({ hasText: new RegExp(`${name}$`) });
    await eventually(async () => assert.equal(await lenses('Keep').count(), 2));
    await editor.screenshot('review-light');

    await lenses('Keep').first().click();
    await eventually(async () => assert.equal(await lenses('Revert').count(), 1));
    await lenses('Revert').dblclick();
    await becomes('a.txt', LINES.replace('two', 'TWO'));
    assert.equal(await user.notice(/a\.txt/).count(), 0);

    await editor.page.locator('.multiDiffEntry', { hasText: 'old.txt' }).getByText('Revert file').click();
    await becomes('old.txt', 'old\n');

    await user.withTree(async () => {
      await user.treeRow(/^old.txt/).waitFor({ state: 'detached' });
      await user.treeRow(/^Files have changed since/).waitFor();
      await user.rowAction(/^b.txt/, 'Keep changes to this file', () => user.treeRow(/^b.txt.*kept/).isVisible());
      await editor.screenshot('tree-light');
      await user.rowAction(/^new.txt/, 'Revert changes to this file', () => !exists('new.txt'));
    });
    assert.equal(user.read('b.txt'), 'B\n');
  });

  it('drops a change from the tree when another program takes it out, and then has nothing to undo', async () => {
    writeFiles(editor.folder, { 'stashed.txt': 'old\n' });
    server.script = job('Stash', { 'stashed.txt': 'edit' }, [edit('stashed.txt', 'old', 'new')]);
    await user.implement('Change it for a while');
    await user.treeRow(/^stashed.txt/).waitFor();
    const count = editor.chat().getByRole('button', { name: /files: 1/i });
    await count.waitFor();
    writeFiles(editor.folder, { 'stashed.txt': 'old\n' });
    await user.treeRow(/^stashed.txt/).waitFor({ state: 'detached' });
    await count.waitFor({ state: 'detached' });
    await editor.command('Baton: Undo changes');
    await user.dialogButton('Undo').click();
    await user.notice('If they are in a stash').waitFor();
    await editor.command('Notifications: Clear All Notifications');
  });

  it('takes a click on a row that is being redrawn, and asks if a button has lost its row', async () => {
    const paths = ['first.txt', 'second.txt', 'third.txt'];
    writeFiles(editor.folder, Object.fromEntries(paths.map((path) => [path, 'old\n'])));
    const change = (path: string) => edit(path, 'old', 'new');
    const start = job('Busy', Object.fromEntries(paths.map((path) => [path, 'edit'])), paths.slice(0, 2).map(change));
    const later = [edit('first.txt', 'new', 'new\nmore'), change('third.txt')].map((one) => held({ calls: [one] }));
    server.script = (request) => later[request.turn - 1]?.reply() ?? start(request);
    await user.plan('Keep busy');
    await user.chatButton('Hand off to implementer').click();
    await user.withTree(async () => {
      await user.treeRow(/^second.txt/).waitFor();
      await duringRedraw(editor.page, later[0].release, /change\/first\.txt".*\+2/, () =>
        user.treeRow(/^first.txt/).click(),
      );
      const opened = editor.page.getByRole('tab', { name: 'first.txt (changes by Baton)' });
      await opened.or(user.notice(/./)).waitFor();
      assert.deepEqual(await user.notice(/./).allInnerTexts(), []);

      await asksForRow('baton.revertFile');
      // With first.txt in front, a command that took the lost row for no row would revert that.
      const revert = () => user.rowButton(/^second.txt/, 'Revert changes to this file').dispatchEvent('click');
      await duringRedraw(editor.page, later[1].release, /\/(changes|shown)"/, revert);
      await editor.pick('second.txt');
      await becomes('second.txt', 'old\n');
    });
    assert.equal(user.read('first.txt'), 'new\nmore\n');
    await editor.chat().getByRole('button', { name: 'Stop', exact: true }).waitFor({ state: 'detached' });
  });

  it('never takes a click that has lost its row for one on the open run', async () => {
    server.script = () => ({ text: 'An answer.' });
    for (const title of ['Meant', 'Opened', 'Newest']) {
      await user.newRun();
      await user.say(title);
      await editor.chat().getByText('An answer.').first().waitFor();
    }
    for (const { command } of LOST_CLICKS) await asksForRow(command);
    const monitor = editor.page.getByRole('tab', { name: 'Baton monitor' });
    // The chat's own button has no row, and needs none.
    const header = editor.page.locator('.pane-header').filter({ hasText: /^Chat/ });
    await header.getByRole('button', { name: 'Show monitor', includeHidden: true }).dispatchEvent('click');
    await monitor.waitFor();
    await editor.command('View: Close All Editors');

    await user.withTree(async () => {
      await user.treeRow(/^Newest.*done/).waitFor();
      await duringRedraw(
        editor.page,
        () => user.treeRow(/^Opened/).click(),
        /\["baton\.tree"\]/,
        () => user.rowButton(/^Meant/, 'Show monitor').dispatchEvent('click'),
      );
      await question().or(monitor).waitFor();
      assert.ok(await question().isVisible(), 'The monitor opened on another run, with no question.');
      await editor.pick(/^Meant/);
      await monitor.waitFor();
      await editor.chat().getByRole('log').getByText('Meant').waitFor();
    });
  });

  it("keeps the user's later edits on undo, and names the file where they do not merge", async () => {
    writeFiles(editor.folder, { 'merges.txt': LINES, 'clashes.txt': 'a\n' });
    const edits = [edit('merges.txt', 'two', 'TWO'), edit('clashes.txt', 'a', 'A')];
    server.script = job('Change two', { 'merges.txt': 'edit', 'clashes.txt': 'edit' }, edits);
    await user.implement('Change both');
    writeFiles(editor.folder, { 'merges.txt': `${user.read('merges.txt')}mine\n`, 'clashes.txt': 'mine\n' });
    await editor.command('Baton: Undo changes');
    await user.dialogButton('Undo').click();
    await user.notice(/Left clashes\.txt: later edits do not merge/).waitFor();
    assert.deepEqual([user.read('merges.txt'), user.read('clashes.txt')], [`${LINES}mine\n`, 'mine\n']);
    await editor.command('Notifications: Clear All Notifications');
  });

  it('retries from the handoff on another model, as a new run', async () => {
    writeFiles(editor.folder, { 'who.txt': 'nobody\n' });
    server.script = (request) =>
      job('Sign', { 'who.txt': 'edit' }, [edit('who.txt', 'nobody', request.model)])(request);
    await user.implement('Sign the file');
    assert.equal(user.read('who.txt'), 'implementer\n');
    await editor.command('Baton: Retry with another model');
    await editor.pick('ollama/reviewer');
    await becomes('who.txt', 'reviewer\n');
    await user.treeRow(/^Sign the file.*retry/).waitFor();
    await user.verdict('unverified');
  });

  it('reads unsaved text, asks once before saving it, skips formatters, and joins the undo stack', async () => {
    await editor.open('typed.txt');
    await editor.page.keyboard.type('UNSAVED-1\n');
    server.script = job('Edit typed', { 'typed.txt': 'edit' }, [edit('typed.txt', 'b', 'B')]);
    await user.plan('Change b');
    await user.chatButton('Hand off to implementer').click();
    await user.chatButton('Allow').click();
    await user.verdict('unverified');
    assert.match(server.requests.at(-1)!.text, /UNSAVED-1/);
    assert.equal(user.read('typed.txt'), 'UNSAVED-1\na  \nB\n');

    await user.code.click();
    await editor.page.keyboard.press('ControlOrMeta+z');
    await user.code.getByText('b', { exact: true }).waitFor();
    await user.code.getByText('UNSAVED-1').waitFor();
    await editor.command('File: Revert File');
  });

  it('asks before Undo saves unsaved text', async () => {
    writeFiles(editor.folder, { 'draft.txt': LINES });
    server.script = job('Draft', { 'draft.txt': 'edit' }, [edit('draft.txt', 'ten', 'TEN')]);
    await user.implement('Shout ten');
    await editor.open('draft.txt');
    await user.code.click();
    await editor.page.keyboard.press('ControlOrMeta+Home');
    await editor.page.keyboard.type('123');
    await editor.page.locator('.tab.dirty').waitFor();
    for (const choice of ['Cancel', 'Save and go on']) {
      await editor.command('Baton: Undo changes');
      await user.dialogButton('Undo').click();
      await editor.page.locator('.monaco-dialog-box').getByText('draft.txt').waitFor();
      assert.equal(user.read('draft.txt'), LINES.replace('ten', 'TEN'));
      await user.dialogButton(choice).click();
    }
    await becomes('draft.txt', `123${LINES}`);
    await editor.page.locator('.tab.dirty').waitFor({ state: 'detached' });
    assert.equal(await user.notice('unsaved').count(), 0);
  });

  it('ticks the steps of the walkthrough that were done before it was opened', async () => {
    writeFiles(editor.folder, { 'tour.txt': 'old\n' });
    server.script = job('Tour', { 'tour.txt': 'edit' }, [edit('tour.txt', 'old', 'new')]);
    await user.implement('Take the tour');
    await editor.command('Baton: Review changes');
    await editor.page.locator('.multiDiffEntry').first().waitFor();
    await user.newRun();
    await editor.command('Baton: Get started');
    const ticks = editor.page.locator('.getting-started-step[data-step-id*="baton.start"] .codicon.complete');
    await eventually(async () => assert.equal(await ticks.count(), 4), 20_000);
  });

  it('loses nothing that the user types while an edit is on its way', async () => {
    const script = job('Race', { 'racing.txt': 'edit' }, [edit('racing.txt', 'b', 'B')]);
    server.script = async (request) => {
      if (!request.tools.includes('submit_plan') && request.turn === 0) {
        await editor.open('racing.txt');
        await editor.page.keyboard.type('mine\n');
        await editor.page.locator('.tab.dirty').waitFor();
      }
      return script(request);
    };
    await user.plan('Change b again');
    await user.chatButton('Hand off to implementer').click();
    await user.chatButton('Allow').click();
    await user.verdict('unverified');
    assert.equal(user.read('racing.txt'), 'mine\na\nB\n');
  });

  it('goes on with a run that a reload cut off, and repeats no edit', async () => {
    writeFiles(editor.folder, { 'count.txt': 'x\n' });
    const script = job('Count', { 'count.txt': 'edit' }, [edit('count.txt', 'x', 'x+')]);
    let held = false;
    server.script = (request) => {
      if (held || request.turn === 0) return script(request);
      held = true;
      return new Promise(() => undefined);
    };
    await user.plan('Count once');
    await user.chatButton('Hand off to implementer').click();
    await eventually(() => assert.ok(held));
    await editor.reload();
    await editor.command('Baton: Open chat');
    await user.verdict('unverified');
    assert.equal(user.read('count.txt'), 'x+\n');
  });

  it('stays stopped after a reload, once the user has stopped it', async () => {
    server.script = () => new Promise(() => undefined);
    const calls = server.requests.length;
    await user.newRun();
    await user.say('Think for ever');
    await eventually(() => assert.equal(server.requests.length, calls + 1));
    await editor.command('Baton: Stop');
    await user.treeRow(/^Think for ever.*stopped/).waitFor();
    await editor.reload();
    await user.status.getByText('planner').waitFor();
    await editor.command('Baton: Open chat');
    await user.treeRow(/^Think for ever.*stopped/).waitFor();
    assert.equal(server.requests.length, calls + 1);
  });
});
