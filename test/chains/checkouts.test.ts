import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Run } from '../../src/core/engine';
import { currentVerdict, redoesFailedAttempt } from '../../src/core/state-facts';
import { describeRenames } from '../../src/core/undo-words';
import { buildReport, reportMarkdown } from '../../src/journal/statistics/report';
import { commitAll, contents, fakeEditor } from '../checkout/project';
import { call } from '../support/script';
import {
  answer,
  calls,
  edit,
  events,
  held,
  notices,
  open,
  plan,
  type Rig,
  read,
  resume,
  say,
  settled,
  shell,
  useRig,
  when,
  write,
  YES,
} from './rig';

const LINES = Array.from({ length: 9 }, (_, index) => `line ${index + 1}\n`).join('');
const DONE = { text: 'Done.' };
const proving = (more = {}) =>
  calls(
    plan({
      files: [{ path: 'a.txt', action: 'edit' }],
      tests: [{ path: 'test/a.sh', content: 'grep -q mended a.txt\n' }],
      proof: ['sh test/a.sh'],
      ...more,
    }),
  );
const change = (word: string) => calls(edit('a.txt', 'line 2', word), call('complete_step', { step: 1 }));
const mends = [change('mended'), DONE];
const fails = (word = 'wrong') => [change(word), DONE];

describe('attempts at a plan', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.write({ 'a.txt': LINES });
    rig.script({ planner: [proving()], implementer: mends });
  });

  const files = () =>
    Object.fromEntries(Object.entries(contents(rig.folder)).filter(([path]) => !path.startsWith('.baton/')));
  const copies = () =>
    fs.readdirSync(join(rig.home, 'workspaces')).flatMap((name) => {
      const folder = join(rig.home, 'workspaces', name, 'checkouts');
      return fs.existsSync(folder) ? fs.readdirSync(folder) : [];
    });
  const inCopy = (run: Run, path = '') => join(run.checkout().roots[0].path, path);
  const proven = (run: Run) => currentVerdict(run.state)?.proven;
  const isolated = () => rig.run('Mend it', { isolate: true });

  describe('in a checkout of its own', () => {
    it('has uncommitted work and dependencies, changes the workspace only at Apply, and leaves nothing in git', async () => {
      rig.settings.sandbox = true;
      rig.write({ '.gitignore': 'node_modules\n', 'node_modules/dep/index.js': 'module.exports = 7' });
      commitAll(rig.folder);
      rig.write({ 'b.ts': 'uncommitted\n', 'untracked.txt': 'new\n' });
      const before = files();
      const checks = [
        'grep -q uncommitted b.ts && test -f untracked.txt',
        'node -e "require(\'dep\')"',
        'git diff --name-only | grep -q b.ts',
      ];
      rig.script({ planner: [proving({ checks })], implementer: mends });
      let run = await isolated();
      assert.equal(proven(run), true, JSON.stringify(run.state.verdict));
      assert.deepEqual(files(), before);
      assert.deepEqual(
        (await run.changedFiles()).map(({ absolute }) => absolute),
        [inCopy(run, 'test/a.sh'), inCopy(run, 'a.txt')],
      );

      run = await rig.reopen(run);
      assert.equal(rig.engine.runs()[0].unapplied, true);
      assert.deepEqual((await run.apply()).conflicts, []);
      await run.refreshVerdict();
      assert.deepEqual([rig.read('a.txt'), proven(run), copies()], [LINES.replace('line 2', 'mended'), true, []]);
      await run.undo();
      assert.deepEqual(files(), before);
      await run.redo();
      assert.match(rig.read('a.txt')!, /mended/);
    });

    for (const [what, output, more] of [
      ['installed', 'node_modules/dep', ' && echo {} > package.json'],
      ['built', 'dist', ''],
    ]) {
      it(`checks again after Apply, which leaves behind what an agent ${what}`, async () => {
        rig.write({ '.gitignore': 'node_modules\ndist\n', 'package.json': '{ }\n' });
        rig.answers = { ...rig.answers, command: YES };
        const files = ['a.txt', 'package.json'].map((path) => ({ path, action: 'edit' }));
        const setUp = calls(shell(`mkdir -p ${output} && echo 1 > ${output}/index.js${more}`));
        const planner = [proving({ files, checks: [`test -f ${output}/index.js`] })];
        rig.script({ planner, implementer: [setUp, ...mends] });
        const run = await isolated();
        assert.equal(run.state.verdict?.verdict.state, 'clean');
        await run.apply();
        await run.refreshVerdict();
        assert.equal(currentVerdict(run.state), undefined);
      });
    }

    it('is chosen with the approval, and several runs go at once', async () => {
      rig.answers = {};
      const slow = held(change('mended by a'));
      rig.script({ planner: [proving()], a: [slow.reply, DONE], b: [change('mended by b'), DONE] });
      const runs = [];
      for (const model of ['chat/a', 'chat/b']) runs.push(await rig.run('Mend it', { models: { implementer: model } }));
      for (const run of runs) await run.answer([...run.state.questions.keys()][0], { choice: 'yes', isolate: true });
      await Promise.all([slow.reached, settled(runs[1])]);
      slow.release();
      await settled(runs[0]);
      assert.deepEqual([runs.map(proven), rig.read('a.txt'), copies().length], [[true, true], LINES, 2]);
    });

    it('merges with what the user did meanwhile, and Undo takes back only the run’s part', async () => {
      const run = await isolated();
      const mine = `\uFEFF${LINES.replace('line 8', 'mine').replaceAll('\n', '\r\n')}`;
      rig.write({ 'a.txt': mine, 'test/a.sh': 'grep -q mended a.txt\n' });
      fs.writeFileSync(inCopy(run, 'b.ts'), 'edited in Review\n');
      await run.apply();
      assert.deepEqual(
        [rig.read('a.txt'), rig.read('b.ts'), proven(run)],
        [mine.replace('line 2', 'mended'), 'edited in Review\n', undefined],
      );
      await run.undo();
      assert.deepEqual(
        [rig.read('a.txt'), rig.read('b.ts'), rig.read('test/a.sh')],
        [mine, 'export const b = 1;\n', 'grep -q mended a.txt\n'],
      );
    });

    describe('after the user has renamed', () => {
      const rename = (from: string, to: string) => fs.renameSync(join(rig.folder, from), join(rig.folder, to));
      const inFolder = async () => {
        rig.write({ 'lib/a.txt': LINES, 'lib/deep/c.txt': 'c\n', 'lib/logo.bin': Buffer.from([0, 1]) });
        const planned = [
          { path: 'lib/a.txt', action: 'edit' },
          { path: 'lib/new/d.txt', action: 'create' },
        ];
        rig.script({
          planner: [calls(plan({ files: planned }))],
          implementer: [calls(edit('lib/a.txt', 'line 2', 'mended'), write('lib/new/d.txt', 'd\n')), DONE],
        });
        return isolated();
      };

      it('a folder, applies the changes there, and loses nothing in a conflict', async () => {
        const run = await inFolder();
        fs.writeFileSync(inCopy(run, 'lib/logo.bin'), Buffer.from([0, 2]));
        rename('lib', 'core');
        const mine = LINES.replace('line 8', 'mine');
        rig.write({ 'core/a.txt': mine, 'core/logo.bin': Buffer.from([0, 3]) });
        const before = files();
        const { left, renamed } = await run.apply();
        assert.deepEqual(
          [rig.read('core/a.txt'), rig.read('core/new/d.txt'), fs.existsSync(join(rig.folder, 'lib'))],
          [mine.replace('line 2', 'mended'), 'd\n', false],
        );
        assert.deepEqual(
          left.map(({ path, detail }) => [path, fs.readFileSync(detail!, 'utf8')]),
          [['core/logo.bin', '\0\x02']],
        );
        assert.match(describeRenames({ renamed }).join(), /lib\/a\.txt → core\/a\.txt/);
        await run.undo();
        assert.deepEqual(files(), before);
      });

      it('a folder, counts a new file there as made', async () => {
        const run = await inFolder();
        rename('lib', 'core');
        await run.apply();
        await run.checkAgain();
        assert.deepEqual((await settled(run)).state.verdict?.verdict.reasons, []);
      });

      it('a file, applies the change there', async () => {
        const run = await inFolder();
        rename('lib/a.txt', 'lib/z.txt');
        assert.deepEqual((await run.apply()).left, []);
        assert.deepEqual(
          [rig.read('lib/a.txt'), rig.read('lib/z.txt')],
          [undefined, LINES.replace('line 2', 'mended')],
        );
      });

      it('a folder and copied it too, does not guess which is meant', async () => {
        const run = await inFolder();
        rename('lib', 'core');
        fs.cpSync(join(rig.folder, 'core'), join(rig.folder, 'backup'), { recursive: true });
        const { left } = await run.apply();
        assert.deepEqual(
          [left.map(({ path }) => path), rig.read('core/a.txt'), rig.read('backup/a.txt')],
          [['lib/a.txt'], LINES, LINES],
        );
      });

      it('a folder to a protected name, writes nothing there', async () => {
        rig.settings.protect = ['vendor/**'];
        const run = await inFolder();
        rename('lib', 'vendor');
        await run.apply();
        assert.deepEqual([rig.read('vendor/a.txt'), rig.read('vendor/new/d.txt')], [LINES, undefined]);
      });

      it('a folder, puts no private work under a name that is not private', async () => {
        const secret = 'The new salary of Ada is ninety thousand a year';
        rig.write({ 'pay.txt': 'Private figures about everyone here\n', 'lib/a.txt': LINES, 'lib/b.txt': 'b\n' });
        rig.settings.private = ['pay.txt'];
        rig.answers.write = { choice: 'yes' };
        const writes = calls(edit('lib/a.txt', 'line 2', secret), write('lib/notes.txt', `${secret}\n`));
        rig.script({ local: [calls(read('pay.txt'), read('lib/a.txt')), writes, DONE] });
        const options = { chain: 'implementer', isolate: true, models: { default: 'ollama/local' } };
        const run = await rig.run('Take notes', options);
        rename('lib', 'core');
        const { left } = await run.apply();
        const holders = Object.keys(files()).filter((path) => rig.read(path)?.includes(secret));
        assert.deepEqual(
          holders.map((path) => [path, rig.engine.privacy.isPrivate(path)]),
          [['lib/notes.txt', true]],
        );
        assert.deepEqual(
          left.map(({ path, detail }) => [path, fs.readFileSync(detail!, 'utf8').includes(secret)]),
          [['lib/a.txt', true]],
        );
      });
    });

    it('saves unsaved text with Apply, Revert, Redo or Undo only if the user agrees', async () => {
      const { documents, show } = fakeEditor();
      let agrees = false;
      rig.host.documents = { ...documents, maySave: async () => agrees };
      const run = await isolated();
      const actions = [() => run.apply(), () => run.revert('a.txt'), () => run.redo(), () => run.undo()];
      for (const [index, act] of actions.entries()) {
        const before = files();
        show(join(rig.folder, 'a.txt'), `${rig.read('a.txt')}typed ${index}\n`, true);
        agrees = false;
        await assert.rejects(act(), /a\.txt/);
        assert.deepEqual(files(), before);
        agrees = true;
        await act();
        assert.match(rig.read('a.txt')!, new RegExp(`${index % 2 ? 'line 2' : 'mended'}.*typed ${index}`, 's'));
      }
    });

    it('counts no conflict markers among the changed lines once the user has resolved them', async () => {
      const run = await isolated();
      rig.write({ 'a.txt': LINES.replace('line 2', 'mine') });
      await run.apply();
      rig.write({ 'a.txt': LINES.replace('line 2', 'mended and mine') });
      await run.checkAgain();
      assert.deepEqual(
        currentVerdict((await settled(run)).state)!.changed.find(({ path }) => path === 'a.txt'),
        { path: 'a.txt', added: 1, removed: 1 },
      );
    });

    it('names conflicts and loses neither side', async () => {
      rig.write({ 'logo.bin': Buffer.from([0, 1]), 'gone.txt': 'old\n' });
      const run = await isolated();
      fs.writeFileSync(inCopy(run, 'a.txt'), LINES.replace('line 2', 'mended').replace('line 9', 'end'));
      fs.writeFileSync(inCopy(run, 'logo.bin'), Buffer.from([0, 2]));
      fs.writeFileSync(inCopy(run, 'gone.txt'), 'edited\n');
      fs.rmSync(inCopy(run, 'b.ts'));
      rig.write({
        'a.txt': `top\n${LINES.replace('line 2', 'mine')}`,
        'logo.bin': Buffer.from([0, 3]),
        'b.ts': 'mine\n',
        'test/a.sh': 'true',
      });
      fs.rmSync(join(rig.folder, 'gone.txt'));
      const before = files();

      const { conflicts, left } = await run.apply();
      const both = (ours, theirs) => `<<<<<<< workspace\n${ours}\n=======\n${theirs}\n>>>>>>> Baton`;
      assert.deepEqual(conflicts, ['a.txt', 'test/a.sh']);
      assert.equal(
        rig.read('a.txt'),
        `top\n${LINES.replace('line 2', both('mine', 'mended')).replace('line 9', 'end')}`,
      );
      assert.equal(rig.read('test/a.sh'), `${both('true', 'grep -q mended a.txt')}\n`);
      assert.deepEqual(
        left.map(({ path, detail }) => [path, rig.read(path), detail && fs.readFileSync(detail, 'utf8')]),
        [
          ['b.ts', 'mine\n', undefined],
          ['gone.txt', undefined, 'edited\n'],
          ['logo.bin', '\0\x03', '\0\x02'],
        ],
      );
      await run.undo();
      assert.deepEqual(files(), before);
    });

    it('keeps private files out of a cloud agent’s copy and its git, and gives them to a local one', async () => {
      rig.write({ '.env': 'TOKEN=correct-horse-battery\n', 'pay/list.txt': 'Ada earns a lot of money\n' });
      rig.settings.private = ['pay/**'];
      commitAll(rig.folder);
      const run = await isolated();
      assert.deepEqual(
        ['.env', 'pay'].filter((path) => fs.existsSync(inCopy(run, path))),
        [],
      );
      const inGit = execSync('git cat-file --batch-all-objects --batch && git status --short', {
        cwd: inCopy(run),
      }).toString();
      assert.doesNotMatch(inGit, /horse|Ada|\.env/);
      assert.match(inGit, / M a\.txt/);

      rig.script({ local: [calls(read('pay/list.txt')), DONE] });
      await run.reconfigure({ models: { implementer: 'ollama/local' } });
      await say(run, 'Look at the pay');
      assert.match(rig.requests('local').at(-1)!.text, /Ada earns/);
      rig.write({ '.env': 'TOKEN=another-one-entirely\n' });
      const { changes, left } = await run.apply();
      assert.deepEqual([changes.map(({ path }) => path), left], [['a.txt', 'test/a.sh'], []]);
    });

    it('keeps its verdict after Apply although private files were not copied', async () => {
      rig.write({ '.env': 'TOKEN=correct-horse-battery\n' });
      const run = await isolated();
      await run.apply();
      await run.refreshVerdict();
      assert.equal(proven(run), true);
    });

    it('guards private work that exists only in the copy', async () => {
      const secret = 'The new salary of Ada is ninety thousand a year';
      rig.write({ 'pay.txt': 'Private figures about everyone here\n' });
      rig.settings.private = ['pay.txt'];
      rig.answers.write = { choice: 'yes' };
      rig.script({ local: [calls(read('pay.txt')), calls(write('notes.txt', `${secret}\n`)), DONE] });
      const run = await rig.run('Take notes', {
        chain: 'implementer',
        isolate: true,
        models: { default: 'ollama/local' },
      });
      assert.deepEqual([rig.read('notes.txt'), fs.existsSync(inCopy(run, 'notes.txt'))], [undefined, true]);
      await rig.engine.guard.refresh();
      assert.doesNotMatch((await rig.engine.guard.mask(secret)).text, /ninety/);
      await rig.engine.delete(run.state.id);
      assert.equal(rig.engine.privacy.isPrivate('notes.txt'), false);
    });

    it('keeps the workspace’s private artifact private when a cloud agent saves one of that name in its copy', async () => {
      const path = '.baton/artifacts/notes.md';
      rig.write({ [path]: 'What a local model found out\n' });
      rig.engine.privacy.markDerivedPrivate(path, 'another run');
      rig.answers.write = { choice: 'yes' };
      rig.agent('a', 'tools: [save_artifact]');
      rig.script({ a: [calls(call('save_artifact', { name: 'notes.md', content: 'Public.' })), DONE] });
      const run = await rig.run('Take notes', { chain: 'a', isolate: true });
      assert.deepEqual(
        [fs.readFileSync(inCopy(run, path), 'utf8'), rig.engine.privacy.isPrivate(path)],
        ['Public.', true],
      );
    });

    for (const loader of ['lib', 'plugin'])
      it(
        loader === 'lib'
          ? 'resolves a workspace link to the copy'
          : 'says so when a dependency would load the original',
        async () => {
          rig.write({
            '.gitignore': 'node_modules\n',
            'packages/lib/index.js': 'module.exports = 1;\n',
            'node_modules/plugin/index.js': 'module.exports = require("lib");\n',
            'node_modules/plugin/package.json': JSON.stringify({
              peerDependencies: loader === 'lib' ? {} : { lib: '*' },
            }),
          });
          fs.symlinkSync('../packages/lib', join(rig.folder, 'node_modules/lib'), 'junction');
          const proof = [`node -e "process.exit(require('${loader}') - 2)"`];
          rig.script({
            planner: [calls(plan({ files: [{ path: 'packages/lib/index.js', action: 'edit' }], proof }))],
            implementer: [calls(edit('packages/lib/index.js', '1', '2')), DONE],
          });
          const run = await isolated();
          const { state, unproven } = currentVerdict(run.state)!;
          assert.deepEqual([state, unproven], loader === 'lib' ? ['clean', undefined] : ['unverified', 'checkout']);
          await run.apply();
          await run.checkAgain();
          assert.equal(currentVerdict((await settled(run)).state)?.state, 'clean');
        },
      );

    it('makes a new copy for a follow-up, and Undo empties that before it reaches the workspace', async () => {
      rig.script({ planner: [proving()], implementer: [...mends, calls(edit('a.txt', 'line 5', 'more')), DONE] });
      const run = await isolated();
      await run.apply();
      await say(run, 'And line 5');
      assert.deepEqual([proven(run), rig.read('a.txt')], [true, LINES.replace('line 2', 'mended')]);
      const { left, conflicts } = await run.undo();
      assert.equal(fs.readFileSync(inCopy(run, 'a.txt'), 'utf8'), rig.read('a.txt'));
      assert.ok(conflicts.includes('a.txt'), 'the applied change remains');
      assert.deepEqual(new Set(left.map(({ reason }) => reason)), new Set(['in_workspace']));
      assert.deepEqual((await run.undo()).left, []);
      assert.deepEqual([rig.read('a.txt'), copies()], [LINES, []]);
    });

    it('goes with its run, but for what the user edited in it', async () => {
      const run = await isolated();
      fs.writeFileSync(inCopy(run, 'b.ts'), 'by hand\n');
      const rescued = await rig.engine.delete(run.state.id);
      assert.deepEqual(
        Object.keys(contents(rescued!)).map((path) => path.split('/').at(-1)),
        ['b.ts'],
      );
      assert.deepEqual([copies(), rig.read('a.txt')], [[], LINES]);
    });

    for (const undone of [true, false])
      it(`saves ${undone ? 'what the user edited in it once Apply is undone' : 'nothing once it is applied'}`, async () => {
        const run = await isolated();
        const mine = LINES.replace('line 2', 'mended').replace('line 8', 'by hand');
        fs.writeFileSync(inCopy(run, 'a.txt'), mine);
        await run.apply();
        await run.undo();
        if (!undone) await run.redo();
        const rescued = await rig.engine.delete(run.state.id);
        assert.equal(rig.read('a.txt'), undone ? LINES : mine);
        assert.deepEqual(rescued && Object.keys(contents(rescued)), undone ? ['a.txt'] : undefined);
        if (rescued) assert.equal(fs.readFileSync(join(rescued, 'a.txt'), 'utf8'), mine);
      });

    it('says so when its folder has been deleted, and can be retried', async () => {
      let run = await isolated();
      fs.rmSync(dirname(dirname(inCopy(run))), { recursive: true });
      run = await rig.reopen(run);
      await rig.engine.refreshVerdicts();
      await assert.rejects(run.apply(), { code: 'usage' });
      assert.match(notices(run), /checkout of this run was deleted/);
      rig.script({ a: mends });
      const again = await settled(await run.retry(events(run, 'handoff')[0].seq, 'chat/a'));
      assert.deepEqual([proven(again), rig.read('a.txt')], [true, LINES]);
    });

    it('is duplicated for a retry from a later handoff', async () => {
      const run = await rig.run('Mend it', { isolate: true, chain: 'code-review' });
      const again = await settled(await run.retry(events(run, 'handoff').at(-1)!.seq, 'chat/a'));
      await rig.engine.delete(run.state.id);
      await again.apply();
      assert.deepEqual([rig.read('a.txt'), copies()], [LINES.replace('line 2', 'mended'), []]);
    });
  });

  describe('cheap first', () => {
    const prices = { 'openai/implementer': { input: 1, output: 1 }, 'chat/b': { input: 100, output: 100 } };

    for (const isolate of [false, true])
      it(`starts again on the next model, which is told what failed${isolate ? ', in a new copy' : ''}`, async () => {
        rig.script({ planner: [proving()], implementer: fails('zebra'), a: [DONE], b: mends });
        const run = await rig.run('Mend it', { isolate, prices, escalate: ['chat/a', 'chat/b', 'chat/c'] });
        if (isolate) await run.apply();
        assert.deepEqual([proven(run), rig.read('a.txt')], [true, LINES.replace('line 2', 'mended')]);
        assert.equal(rig.requests('implementer').length, 4, 'it was sent back for repair twice first');
        const { text } = rig.requests('a')[0];
        assert.match(text, /Another model has tried[^]*sh test\/a\.sh`: exit 1/);
        assert.doesNotMatch(text, /zebra|The user took back/);

        const report = await buildReport(rig.engine, run.state.id);
        const costOf = (model) =>
          report.calls.filter((each) => each.model === model).reduce((sum, { cost }) => sum + cost!, 0);
        assert.deepEqual(
          report.attempts.map(({ model, grade, cost }) => [model, grade, cost?.toFixed(8)]),
          [
            ['openai/implementer', 'failed', costOf('openai/implementer').toFixed(8)],
            ['chat/a', 'failed', undefined],
            ['chat/b', 'proven', costOf('chat/b').toFixed(8)],
          ],
        );
        assert.deepEqual(
          report.handoffs.map(({ from, task }) => `${from}: ${task}`),
          Array(3).fill('planner: Change a'),
        );
        assert.match(reportMarkdown(report), /## Attempts[^]*chat\/b.*Proven.*\$\d/);
      });

    it('tells the failed attempt from what the user has undone, for Redo', async () => {
      rig.script({ planner: [proving()], implementer: fails(), a: mends });
      const run = await rig.run('Mend it', { escalate: ['chat/a'] });
      assert.equal(redoesFailedAttempt(run.state), true);
      await run.undo();
      assert.equal(redoesFailedAttempt(run.state), false);
    });

    it('takes the list from the settings, passes over a model that cannot be called, and keeps the last failure', async () => {
      rig.settings.escalate = ['openai/implementer', 'chat/misspelt', 'chat/a'];
      rig.script({ planner: [proving()], implementer: fails(), a: fails('worse') });
      const run = await rig.run('Mend it');
      assert.deepEqual((rig.asked[0] as any).escalate, ['chat/misspelt', 'chat/a']);
      assert.match(notices(run), /chat\/misspelt cannot take over/);
      assert.deepEqual(
        [currentVerdict(run.state)?.state, rig.read('a.txt')],
        ['failed', LINES.replace('line 2', 'worse')],
      );
      rig.server.rejections.length = 0;
    });

    it('never throws away work that had passed', async () => {
      rig.script({ planner: [proving()], implementer: [...mends, calls(edit('a.txt', 'mended', 'broken')), DONE] });
      const run = await say(await rig.run('Mend it', { escalate: ['chat/a'] }), 'Reword it');
      assert.deepEqual([currentVerdict(run.state)?.state, events(run, 'escalated')], ['failed', []]);
    });

    it('refuses a chain without a verdict, and an unknown provider', async () => {
      await assert.rejects(rig.start('Go', { chain: 'research', escalate: ['chat/a'] }), /no step with "verify: true"/);
      await assert.rejects(rig.start('Go', { race: ['nowhere/a'] }), /nowhere/);
      assert.deepEqual(rig.engine.runs(), []);
    });
  });

  describe('a race', () => {
    const race = { race: ['chat/a', 'chat/b'] };
    const summary = (run: Run) => run.attempts().map(({ status, grade, won }) => [status, grade, won]);
    const attempt = (run: Run, index: number) => rig.engine.open(run.attempts()[index].run);

    it('lands the first proven change, and stops the others', async () => {
      const slow = held();
      const afterOthers = async () => (
        await Promise.all([slow.reached, when(run, (event) => event.status === 'done')]), DONE
      );
      rig.script({ planner: [proving()], implementer: fails(), a: [slow.reply], b: [change('mended'), afterOthers] });
      const run = await rig.start('Mend it', race);
      await settled(run);
      slow.release();
      assert.deepEqual(summary(run), [
        ['done', 'failed', false],
        ['stopped', undefined, false],
        ['done', 'proven', true],
      ]);
      assert.deepEqual(
        [rig.read('a.txt'), copies(), proven(attempt(run, 2))],
        [LINES.replace('line 2', 'mended'), [], true],
      );
      assert.match(rig.read(run.state.plan!.path)!, /\[x\] Do it/);
      await attempt(run, 2).undo();
      assert.equal(rig.read('a.txt'), LINES);
    });

    it('lands an attempt that was proven just before a crash', async () => {
      rig.script({ planner: [proving()], implementer: fails(), a: [change('mended'), DONE] });
      const run = await rig.run('Mend it', { race: ['chat/a'], isolate: true });
      const ids = run.attempts().map(({ run }) => run);
      await rig.restart();
      for (const [index, id] of ids.entries()) {
        const [file] = fs
          .readdirSync(rig.home, { recursive: true, encoding: 'utf8' })
          .filter((path) => path.endsWith(join(id, 'journal.jsonl')));
        const lines = fs.readFileSync(join(rig.home, file), 'utf8').split(/(?<=\n)/);
        const lost = lines.findIndex((line) => line.includes(index === 0 ? '"race_won"' : '"status":"done"'));
        fs.writeFileSync(join(rig.home, file), lines.slice(0, lost).join(''));
      }
      const resumed = await resume(rig.engine.open(ids[0]));
      assert.deepEqual(summary(resumed)[1], ['done', 'proven', true]);
    });

    it('lets the user pick when none is proven', async () => {
      const unproven = calls(plan({ files: [{ path: 'a.txt', action: 'edit' }], checks: ['! grep -q wrong a.txt'] }));
      rig.script({ planner: [unproven], implementer: fails(), a: fails('by a'), b: fails('by b') });
      const run = await rig.reopen(await rig.run('Mend it', race));
      assert.deepEqual(summary(run), [
        ['done', 'failed', false],
        ['done', 'clean', false],
        ['done', 'clean', false],
      ]);
      assert.equal(rig.read('a.txt'), LINES);
      await attempt(run, 2).apply();
      assert.deepEqual([rig.read('a.txt'), copies()], [LINES.replace('line 2', 'by b'), []]);
      await assert.rejects(attempt(run, 1).apply(), /nothing to apply/);
    });

    for (const line of ['line 2', 'line 8'])
      it(
        line === 'line 2'
          ? 'does not land over the user’s edit of the same line'
          : 'checks the winner again with the user’s other edits',
        async () => {
          const mine = LINES.replace(line, 'mine');
          const editing = () => (rig.write({ 'a.txt': mine }), DONE);
          const never = held();
          rig.script({
            planner: [proving()],
            implementer: [change('mended'), () => never.reached.then(editing)],
            a: [never.reply],
          });
          const run = await rig.run('Mend it', { race: ['chat/a'] });
          never.release();
          assert.deepEqual([rig.read('a.txt'), proven(run)], [mine.replace('line 2', 'mended'), true]);
          assert.equal(run.attempts()[0].canApply, line === 'line 2');
        },
      );

    it('stops and resumes as one, and with isolation lands nothing', async () => {
      const [first, second] = [held(), held()];
      rig.script({ planner: [proving()], implementer: [first.reply], a: [second.reply, ...mends] });
      let run = await rig.start('Mend it', { race: ['chat/a'], isolate: true });
      await Promise.all([first.reached, second.reached]);
      await run.stop();
      assert.deepEqual(
        run.attempts().map(({ status }) => status),
        ['stopped', 'stopped'],
      );
      run = await resume(await rig.reopen(run));
      for (const each of [first, second]) each.release();
      assert.deepEqual([summary(run)[1], rig.read('a.txt')], [['done', 'proven', true], LINES]);
    });

    it('keeps all attempts under one cap', async () => {
      const price = { input: 1000, output: 0 };
      const prices = Object.fromEntries(
        ['anthropic/planner', 'openai/implementer', 'chat/a', 'chat/b'].map((model) => [model, price]),
      );
      const reading = () => calls(read('a.txt'));
      rig.script({ planner: [proving()], implementer: [reading], a: [reading], b: [reading] });
      const run = await rig.run('Mend it', { ...race, prices, limits: { cost: 20 } });
      const spent = () =>
        run
          .attempts()
          .map((_, index) => attempt(run, index).state.spent)
          .reduce((a, b) => a + b);
      assert.ok(spent() <= 20 && spent() > 8, `spent ${spent()}`);
      assert.deepEqual(
        run.attempts().map((_, index) => open(attempt(run, index)).limit),
        ['cost', 'cost', 'cost'],
      );
      rig.script({ implementer: [DONE], a: [DONE], b: mends });
      await answer(run, { choice: 'yes', text: '500' });
      assert.match(rig.read('a.txt')!, /mended/);
    });
  });
});
