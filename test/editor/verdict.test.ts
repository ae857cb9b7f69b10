import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { needsSandbox } from '../sandbox/support';
import { call, type Script, type ScriptedCall } from '../support/script';
import { type Chat, startChat } from './chat-driver';
import { describeEditor, eventually, writeFiles } from './harness';
import { workbench } from './workbench';
import { commitAll, git } from '../checkout/project';

const HEAD =
  "const test = require('node:test');\nconst assert = require('node:assert');\nconst m = require('../m.js');\n";
const test = (name: string, body: string) => `test('${name}', () => {\n  ${body};\n});\n`;
const FILES = {
  'package.json': '{}\n',
  'm.js': 'exports.double = (n) => n + 2;\nexports.one = () => 1;\n',
  'test/old.test.js':
    HEAD + test('one is one', 'assert.equal(m.one(), 1)') + test('is red already', 'assert.equal(m.one(), 2)'),
};
const PROVEN = 'Proven: 1 test failed before and passes now; none broken; 1 was failing already.';

function job(fields: object, ...work: ScriptedCall[]): Script {
  const plan = {
    title: 'Mend double',
    summary: 'It adds.',
    steps: ['Multiply.'],
    files: [{ path: 'm.js', action: 'edit' }],
    ...fields,
  };
  return ({ model, turn }) =>
    model === 'planner' ? { calls: [call('submit_plan', plan)] } : turn === 0 ? { calls: work } : { text: 'Done.' };
}

describeEditor('the verdict, in the editor', function () {
  let chat: Chat;
  let user: ReturnType<typeof workbench>;
  const read = (path: string) => readFileSync(join(chat.folder, path), 'utf8');
  const statusBar = () => chat.page.locator('.statusbar');
  async function start(script: Script) {
    writeFiles(chat.folder, FILES);
    await chat.begin('code', script);
    await chat.send('Mend it');
    await chat.button('Hand off to implementer').click();
  }

  before(async () => {
    chat = await startChat({
      copyOf: undefined,
      files: FILES,
      settings: { 'files.autoSave': 'afterDelay', 'files.autoSaveDelay': 100 },
    });
    user = workbench(chat);
  });
  after(() => chat?.close());

  it('shows a test go from failing to passing, and says when a hand edit has outdated that', async () => {
    const tests = [{ path: 'test/new.test.js', content: HEAD + test('doubles three', 'assert.equal(m.double(3), 6)') }];
    const fix = call('edit_file', { path: 'm.js', old_text: 'n + 2', new_text: 'n * 2' });
    await start(job({ tests, proof: ['node --test test/new.test.js'], checks: ['node --test'] }, fix));
    const card = chat.card(PROVEN);
    await card.waitFor({ timeout: 120_000 });
    assert.match(
      await card.innerText(),
      /Failed before, pass now\s+.*doubles three\s+Still failing\s+.*is red already/,
    );
    await chat
      .button(/^Ran \d checks?$/)
      .first()
      .click();
    assert.match(await chat.frame.getByRole('log').innerText(), /Proof \(before\)[^]*exit 1[^]*Edit/);
    await user
      .treeRow(/^Proven: 1 test failed/)
      .locator('.codicon-pass')
      .waitFor();
    await statusBar().getByText('Proven: 1 test failed before').waitFor();
    assert.deepEqual(await chat.violations(), []);
    await chat.screenshot('verdict-proven');

    await chat.open('m.js');
    await chat.page.keyboard.press('ControlOrMeta+End');
    await chat.page.keyboard.insertText('exports.double = () => 0;');
    await chat.card('Files have changed since this verdict.').waitFor();
    await user.treeRow(/^Mend it.*changed since its verdict/).waitFor();
    await statusBar().getByText('Files have changed since').waitFor();
    await chat.screenshot('verdict-outdated');
    await chat.button('Check again').click();
    await chat.card(/^Failed: the proof does not pass/).waitFor({ timeout: 120_000 });
    assert.equal(chat.server.requests.length, 3);
  });

  it('shows the lines of a weakened test, and puts them back', async () => {
    const files = ['m.js', 'test/old.test.js'].map((path) => ({ path, action: 'edit' }));
    const edits = [
      call('edit_file', { path: 'm.js', old_text: 'n + 2', new_text: 'n * 2' }),
      call('edit_file', { path: 'test/old.test.js', old_text: 'm.one(), 2', new_text: 'm.one(), 1' }),
    ];
    await start(job({ files, checks: ['true'] }, ...edits));
    await eventually(async () => assert.equal(chat.server.requests.length, 4));
    await chat.button('Check again').waitFor();
    assert.match(await chat.card('Failed: tests were weakened.').innerText(), /-\s*assert\.equal\(m\.one\(\), 2\)/);
    await chat.screenshot('verdict-weakened');
    await chat.button('Restore the tests').click();
    await chat.card(/^Clean: /).waitFor();
    await user
      .treeRow(/^Clean: /)
      .locator('.codicon-circle-large-outline')
      .waitFor();
    assert.equal(read('test/old.test.js'), FILES['test/old.test.js']);
  });

  describe('in the sandbox', () => {
    needsSandbox();

    it('says why a check may have failed, and grants the need in one click', async () => {
      writeFiles(chat.folder, { '.env': 'MODE=a-value-of-the-test\n' });
      const fix = call('edit_file', { path: 'm.js', old_text: 'n + 2', new_text: 'n * 2' });
      await start(job({ checks: ['grep -q MODE .env'] }, fix));
      await chat.sees('Checks can read private files.');
      await chat.screenshot('needs-question');
      await chat.button('Deny').click();
      await chat.button('Check again').waitFor();
      await chat.sees('It may need a private file, which the sandbox hides: .env');
      await chat.screenshot('needs-verdict');
      await chat.button('Allow and check again').click();
      await chat.card(/^Clean: /).waitFor();
    });
  });

  it('says before sending whether a message is a new change or a follow-up', async () => {
    await start(job({ checks: ['true'] }, call('edit_file', { path: 'm.js', old_text: 'n + 2', new_text: 'n * 2' })));
    await chat.card(/^Clean: /).waitFor();
    await chat.button('Follow up').click();
    assert.equal(await chat.box.getAttribute('placeholder'), 'Reply to implementer');
    await chat.send('Why?');
    await eventually(async () =>
      assert.deepEqual(
        chat.server.requests.map(({ model }) => model),
        ['planner', 'model', 'model', 'model'],
      ),
    );

    await chat.button('New change').click();
    assert.equal(await chat.box.getAttribute('placeholder'), 'Describe a new change');
    await chat.screenshot('verdict-next-message');
    await chat.send('Something unrelated');
    await chat.button('Hand off to implementer').waitFor();
    assert.doesNotMatch(chat.server.requests.at(-1)!.text, /Why\?/);
    await user.treeRow(/^Something unrelated/).waitFor();
  });

  it("commits a run's change from its verdict, and verifies one made by hand", async () => {
    writeFiles(chat.folder, FILES);
    commitAll(chat.folder);
    try {
      git(chat.folder, 'config', 'user.name', 'Test');
      git(chat.folder, 'config', 'user.email', 'test@example.com');
      await start(
        job({ checks: ['node m.js'] }, call('edit_file', { path: 'm.js', old_text: 'n + 2', new_text: 'n * 2' })),
      );
      await user.verdict('clean');
      await chat.button('Commit').click();
      await chat.pick('Commit to a new branch');
      await chat.page.locator('.quick-input-title', { hasText: 'Name of the new branch' }).waitFor();
      await user.answerInput('double');
      await user.notice(/Committed \w+ on double/).waitFor();
      assert.equal(git(chat.folder, 'show', '--name-only', '--format=%s', 'double'), 'Mend double\n\nm.js\n');
      await chat.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
      await chat.command('Baton: Copy pull request text');
      await eventually(async () =>
        assert.match(await chat.page.evaluate('navigator.clipboard.readText()'), /^# Mend double\n[^]*\*\*Clean: /),
      );

      writeFiles(chat.folder, {
        'package.json': '{ "scripts": { "test": "node --test test/two.test.js" } }\n',
        'test/two.test.js': HEAD,
      });
      git(chat.folder, 'add', '-A');
      git(chat.folder, 'commit', '-qm', 'Script');
      writeFiles(chat.folder, {
        'm.js': `${read('m.js')}exports.two = 2;\n`,
        'test/two.test.js': HEAD + test('two is two', 'assert.equal(m.two, 2)'),
      });
      await chat.command('Baton: Verify changes');
      await chat.pick('Uncommitted changes');
      await chat.pick('npm test');
      await chat.card('Proven: 1 test failed before and passes now; none broken.').waitFor({ timeout: 120_000 });
      await chat.button('Check again').waitFor();
      assert.equal((await chat.button('Undo').count()) + (await chat.button('Commit').count()), 0);
      assert.doesNotMatch(await chat.frame.locator('body').innerText(), /No model|Follow up/);
      await chat.button('Review changes').click();
      await chat.page.locator('.multiDiffEntry', { hasText: 'exports.two' }).waitFor();
      await chat.screenshot('verdict-verified-by-hand');

      git(chat.folder, 'commit', '-qam', 'Two');
      await user.newRun();
      await chat.command('Baton: Verify changes');
      await chat.pick('This branch');
      await chat.page.locator('.quick-input-title', { hasText: 'Compare with which branch' }).waitFor();
      await user.answerInput('HEAD~1');
      await chat.pick('npm test');
      await chat.card(/^Proven: 1 test/).waitFor({ timeout: 120_000 });
    } finally {
      for (const name of ['.git', 'test/two.test.js'])
        rmSync(join(chat.folder, name), { recursive: true, force: true });
    }
  });
});
