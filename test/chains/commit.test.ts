import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { commitAll, contents, git, posixOnly, writeFiles } from '../checkout/project';
import { call } from '../support/script';
import { calls, edit, plan, read, type Rig, resume, say, useRig, write } from './rig';

const LONG = 'one\n2\n3\n4\n5\n6\n7\n8\nnine\n';
const SETTINGS = { 'user.name': 'Test', 'user.email': 'test@example.com', 'commit.gpgsign': 'false' };
const ANYTHING = ['edit', 'create', 'delete'].map((action) => ({ path: '**', action }));

describe("a run's changes, on their way to a pull request", () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.write({ 'long.txt': LONG, '.gitignore': '.baton/\n*.log\n' });
    commitAll(rig.folder);
    for (const setting of Object.entries(SETTINGS)) git(rig.folder, 'config', ...setting);
  });
  const inGit = (...args: string[]) => git(rig.folder, ...args);
  const hook = (path: string, script: string) => {
    rig.write({ [path]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(rig.folder, path), 0o755);
  };
  function runWith(work: any[], more = {}) {
    rig.script({
      planner: [calls(plan({ files: ANYTHING, ...more }))],
      implementer: [calls(...work), { text: 'Done.' }],
    });
    return rig.run('Go.');
  }
  const EDIT = [read('long.txt'), edit('long.txt', 'one', 'ONE')];

  it("commits the run's lines alone, and leaves what the user staged staged", async () => {
    rig.write({ 'long.txt': LONG.replace('nine', 'staged'), 'b.ts': 'staged\n' });
    inGit('add', '-A');
    rig.write({ 'long.txt': LONG.replace('nine', 'staged').replace('5', 'unstaged') });
    const run = await runWith([
      ...EDIT,
      write('new.ts', 'new\n'),
      write('out.log', 'x'),
      read('a.ts'),
      call('delete_file', { path: 'a.ts' }),
    ]);
    const files = Object.entries(contents(rig.folder)).filter(([path]) => !path.startsWith('.git/'));
    const remote = join(rig.base, 'remote.git');
    inGit('init', '--bare', remote);
    inGit('remote', 'add', 'origin', remote);
    const [{ paths, notes, branch }] = await run.commit({ branch: 'topic/x' });

    assert.deepEqual([paths.toSorted(), branch], [['a.ts', 'long.txt', 'new.ts'], 'topic/x']);
    assert.match(notes.join(), /left out: out.log.*stay uncommitted in: long.txt/);
    assert.equal(inGit('log', '-1', '--format=%B').trim(), 'Change a\n\nWhy.');
    assert.equal(inGit('show', 'HEAD:long.txt'), LONG.replace('one', 'ONE'));
    assert.equal(inGit('show', ':long.txt'), LONG.replace('one', 'ONE').replace('nine', 'staged'));
    assert.equal(inGit('status', '--porcelain'), 'M  b.ts\nMM long.txt\n');
    assert.equal(inGit('ls-remote', 'origin'), '', 'nothing is pushed');
    assert.deepEqual(
      Object.entries(contents(rig.folder)).filter(([path]) => !path.startsWith('.git/')),
      files,
    );
    await assert.rejects(run.commit({}), /no change that is not committed/);
  });

  it('commits a follow-up to the same lines, and leaves a hand edit of them uncommitted', async () => {
    const run = await runWith(EDIT);
    assert.deepEqual((await run.commit({}))[0].notes, []);
    rig.script({ implementer: [calls(edit('long.txt', 'ONE', 'Uno')), { text: 'Done.' }] });
    await say(run, 'Again.');
    rig.write({ 'long.txt': LONG.replace('one', 'mine') });
    assert.match((await run.commit({}))[0].notes.join(), /stay uncommitted in: long.txt.*changed since the verdict/);
    assert.equal(inGit('show', 'HEAD:long.txt'), LONG.replace('one', 'Uno'));
  });

  describe('after a follow-up that takes back committed work', () => {
    async function followedUp(work: any[], followUp: any[], commitsBetween = true) {
      const run = await runWith(work);
      if (commitsBetween) await run.commit({});
      rig.script({ implementer: [calls(...followUp), { text: 'Done.' }] });
      await say(run, 'Not that.');
      await run.commit({});
      return inGit('status', '--porcelain');
    }
    const move = (path: string, to: string) => call('move_file', { path, to });
    const remove = (path: string) => [read(path), call('delete_file', { path })];

    it("commits the return of some lines, without the user's", async () => {
      rig.write({ 'long.txt': LONG.replace('5', 'mine') });
      await followedUp([...EDIT, edit('long.txt', 'nine', 'NINE')], [edit('long.txt', 'NINE', 'nine')]);
      assert.equal(inGit('show', 'HEAD:long.txt'), LONG.replace('one', 'ONE'));
    });

    it('commits the return of a whole file, and the removal of a new one', async () => {
      const followUp = [edit('long.txt', 'ONE', 'one'), ...remove('new.ts'), write('other.ts', 'other\n')];
      assert.equal(await followedUp([...EDIT, write('new.ts', 'new\n')], followUp), '');
    });

    for (const to of ['long.txt', 'third.txt'])
      it(`commits a second move, to ${to}`, async () => {
        assert.equal(await followedUp([move('long.txt', 'moved.txt')], [move('moved.txt', to)]), '');
      });

    it('leaves out what was taken back before any commit', async () => {
      rig.write({ 'notes.txt': 'mine\n', 'long.txt': LONG.replace('5', 'mine') });
      const work = [move('a.ts', 'b.ts'), move('notes.txt', 'moved.txt'), ...EDIT];
      const followUp = [move('b.ts', 'c.ts'), move('moved.txt', 'notes.txt'), edit('long.txt', 'ONE', 'one')];
      assert.equal(await followedUp(work, followUp, false), ' M long.txt\n?? notes.txt\n');
    });
  });

  describe('after the user has undone committed work', () => {
    async function doneAgain(work: any[], followUp: any[]) {
      const run = await runWith(work);
      await run.commit({});
      await run.undo();
      await assert.rejects(run.commit({}), /no change that is not committed/);
      rig.script({ implementer: [calls(...followUp), { text: 'Done.' }] });
      await say(run, 'Another way.');
      const [{ notes }] = await run.commit({});
      return [inGit('status', '--porcelain'), ...notes];
    }

    it('commits another version of the same lines', async () => {
      const followUp = [read('long.txt'), edit('long.txt', 'one', 'Uno'), write('new.ts', 'second\n')];
      assert.deepEqual(await doneAgain([...EDIT, write('new.ts', 'first\n')], followUp), ['']);
    });

    it('takes out the lines and files that were undone', async () => {
      const work = [...EDIT, write('new.ts', 'new\n'), read('a.ts'), call('delete_file', { path: 'a.ts' })];
      assert.deepEqual(await doneAgain(work, [read('long.txt'), edit('long.txt', 'nine', 'NINE')]), ['']);
    });

    it('commits another move', async () => {
      const moveTo = (to: string) => [call('move_file', { path: 'long.txt', to })];
      assert.deepEqual(await doneAgain(moveTo('first.txt'), moveTo('second.txt')), ['']);
    });

    it("commits the return of a reverted file, without the user's lines", async () => {
      const run = await runWith([...EDIT, write('new.ts', 'new\n')]);
      await run.commit({});
      rig.write({ 'long.txt': LONG.replace('one', 'ONE').replace('5', 'mine') });
      await run.revert('long.txt');
      await run.commit({});
      assert.equal(inGit('show', 'HEAD:long.txt'), LONG);
      assert.equal(inGit('status', '--porcelain'), ' M long.txt\n');
    });
  });

  describe('after the user has mended the run’s lines and checked again', () => {
    const MENDED = LONG.replace('one', 'Uno');
    async function mended(text: string) {
      const run = await runWith(EDIT, { checks: ['grep -q Uno long.txt'] });
      rig.write({ 'long.txt': text });
      await run.checkAgain();
      await run.settled();
      assert.equal(run.state.verdict!.verdict.state, 'clean');
      return run;
    }

    it('commits the lines that passed, and not those that failed', async () => {
      const run = await mended(MENDED);
      assert.match((await run.patch(() => true)).toString(), /^-one\n\+Uno$/m);
      const [{ notes }] = await run.commit({});
      assert.equal(inGit('show', 'HEAD:long.txt'), MENDED);
      assert.deepEqual(notes, ['Later edits of the run’s lines are included, as they were in the verdict: long.txt']);
    });

    it('commits nothing if the mend may need their other lines in that file', async () => {
      const run = await mended(MENDED.replace('nine', 'mine'));
      await assert.rejects(run.commit({}), /long.txt cannot be separated/);
    });

    it('does not fall back on the lines that failed once the verdict is outdated', async () => {
      const run = await mended(MENDED);
      rig.write({ 'other.txt': 'mine\n' });
      await assert.rejects(run.commit({}), /long.txt cannot be separated/);
    });
  });

  it("commits a move without the user's uncommitted lines, and no move of a file that was never committed", async () => {
    rig.write({ 'long.txt': LONG.replace('nine', 'mine'), 'notes.txt': 'mine\n' });
    const move = (path: string, to: string) => [read(path), call('move_file', { path, to })];
    const run = await runWith([...EDIT, ...move('long.txt', 'moved.txt')]);
    assert.match((await run.commit({}))[0].notes.join(), /stay uncommitted in: moved.txt/);
    assert.equal(inGit('show', 'HEAD:moved.txt'), LONG.replace('one', 'ONE'));
    assert.equal(inGit('status', '--porcelain'), ' M moved.txt\n?? notes.txt\n');
    await assert.rejects((await runWith(move('notes.txt', 'kept.txt'))).commit({}), /kept.txt cannot be separated/);
    rmSync(join(rig.folder, 'b.ts'));
    await assert.rejects((await runWith(move('a.ts', 'b.ts'))).commit({}), /b.ts cannot be separated/);
  });

  it('names earlier uncommitted work that the checks ran with, unless it came after the verdict', async () => {
    rig.write({ '.gitignore': '' });
    inGit('commit', '-qam', 'Track the plans');
    rig.write({ 'a.ts': 'needed\n', 'lib/helper.ts': 'new\n' });
    const run = await runWith(EDIT, { checks: ['grep -q needed a.ts'] });
    assert.deepEqual((await run.commit({}))[0].notes, [
      'The checks ran with uncommitted work in these files, so the commit alone may not pass them: a.ts, lib/',
    ]);

    const later = await runWith([write('new.ts', 'new\n')], { checks: ['grep -q needed a.ts'] });
    rig.write({ 'later.ts': 'later\n' });
    assert.match((await later.commit({}))[0].notes.join(), /^Files have changed since the verdict/);
  });

  it('does not call another run’s lines the user’s, and names them only while they are uncommitted', async () => {
    const first = await runWith(EDIT, { checks: ['true'] });
    const second = await runWith([read('long.txt'), edit('long.txt', 'nine', 'NINE'), write('new.ts', 'new\n')]);
    await resume(first);
    assert.deepEqual((await first.commit({}))[0].notes, [
      'Lines that this run did not write stay uncommitted in: long.txt',
      'The verdict also covered changes that the run did not make, which this commit does not add: long.txt, new.ts',
    ]);

    await second.commit({});
    rig.script({ implementer: [calls(read('long.txt'), edit('long.txt', 'ONE', 'Uno')), { text: 'Done.' }] });
    await say(first, 'Again.');
    assert.deepEqual(first.state.verdict?.verdict.byOthers, ['long.txt', 'new.ts']);
    assert.deepEqual((await first.commit({}))[0].notes, []);
  });

  it('does not call committed changes undone once git has restored them', async () => {
    const run = await runWith([...EDIT, write('new.ts', 'new\n')], { checks: ['true'] });
    const shown = async () => {
      await run.refreshVerdict();
      return [rig.engine.runs()[0].undone, rig.engine.runs()[0].verdict];
    };
    await run.commit({});
    await run.undo();
    assert.deepEqual(await shown(), [true, undefined]);
    rig.write({ 'long.txt': LONG.replace('one', 'ONE').replace('nine', 'mine') });
    await run.refreshVerdict();
    assert.deepEqual(await run.changedFiles(), [], 'the same line, typed by hand, is the user’s');
    inGit('restore', '.');
    assert.deepEqual(await shown(), [undefined, 'clean']);
    const { restored, deleted } = await run.undo();
    assert.deepEqual([restored, deleted], [['long.txt'], ['new.ts']]);
  });

  it('does not call stashed changes committed', async () => {
    const run = await runWith([...EDIT, write('new.ts', 'new\n')]);
    inGit('stash', '--include-untracked');
    await assert.rejects(run.commit({}), /Nothing was committed.*no longer in these files: long.txt, new.ts/);
    inGit('stash', 'pop');
    assert.deepEqual((await run.commit({}))[0].paths, ['long.txt', 'new.ts']);
  });

  it('says so when it commits a change whose verdict failed', async () => {
    const run = await runWith(EDIT, { checks: ['grep -q one long.txt'] });
    assert.match((await run.commit({}))[0].notes.join(), /^Failed: /);
  });

  it('still says that the verdict failed once another file has changed', async () => {
    const run = await runWith(EDIT, { checks: ['grep -q one long.txt'] });
    rig.write({ 'b.ts': 'later\n' });
    assert.match((await run.commit({}))[0].notes.join(), /^Failed: .*changed since the verdict/);
  });

  it('commits no conflict markers, neither before nor after the user has resolved them', async () => {
    rig.script({ planner: [calls(plan({ files: ANYTHING }))], implementer: [calls(...EDIT), { text: 'Done.' }] });
    const run = await rig.run('Go.', { isolate: true });
    rig.write({ 'long.txt': LONG.replace('one', 'mine') });
    assert.deepEqual((await run.apply()).conflicts, ['long.txt']);
    await assert.rejects(run.commit({}), /long.txt still has conflict markers/);
    for (const resolved of ['ONE and mine', 'ONE']) {
      rig.write({ 'long.txt': LONG.replace('one', resolved) });
      await assert.rejects(run.commit({}), /long.txt cannot be separated/);
      assert.match((await run.patch(() => true)).toString(), new RegExp(`\\n-mine\\n\\+${resolved}\\n 2\\n`));
    }
    assert.equal(inGit('show', 'HEAD:long.txt'), LONG);
  });

  it('says that a commit lacks a file that Apply left', async () => {
    rig.script({
      planner: [calls(plan({ files: ANYTHING }))],
      implementer: [calls(...EDIT, write('new.ts', 'new\n')), { text: 'Done.' }],
    });
    const run = await rig.run('Go.', { isolate: true });
    inGit('rm', 'long.txt');
    await run.apply();
    assert.match((await run.commit({}))[0].notes.join('\n'), /which this commit does not have: long.txt$/m);
  });

  it("commits nothing when the change rests on the user's uncommitted lines", async () => {
    rig.write({ 'long.txt': LONG.replace('one', 'one of mine') });
    const run = await runWith([...EDIT, write('new.ts', 'new\n')]);
    await assert.rejects(run.commit({ branch: 'topic' }), /long.txt cannot be separated/);
    assert.equal(inGit('rev-list', '--all', '--count').trim(), '1');
  });

  posixOnly("runs the user's hooks, and leaves no branch behind when one refuses", async () => {
    const run = await runWith(EDIT);
    const before = inGit('branch');
    hook('.git/hooks/pre-commit', 'echo "Lint failed in $(git diff --cached --name-only)"; exit 1');
    await assert.rejects(run.commit({ branch: 'topic' }), /Lint failed in long.txt/);
    assert.deepEqual([inGit('branch'), inGit('status', '--porcelain')], [before, ' M long.txt\n']);
    hook('.git/hooks/pre-commit', 'echo formatted >> long.txt; git add long.txt');
    await run.commit({});
    assert.match(inGit('show', 'HEAD:long.txt'), /formatted/);
    assert.equal(inGit('status', '--porcelain'), '');
  });

  posixOnly("says what a hook staged, and not that the user's lines stayed out", async () => {
    rig.write({ 'long.txt': LONG.replace('nine', 'mine'), 'b.ts': 'mine\n' });
    const run = await runWith([...EDIT, write('new.ts', 'new\n')]);
    hook('.git/hooks/pre-commit', 'git add --update');
    const [{ paths, notes }] = await run.commit({});
    assert.match(inGit('show', 'HEAD:long.txt'), /mine/);
    assert.deepEqual(paths, ['long.txt', 'new.ts']);
    assert.match(notes.join(), /^A git hook changed .*: b.ts, long.txt$/);
  });

  describe('with changes in a submodule too', () => {
    const WORK = [...EDIT, read('lib/n.txt'), edit('lib/n.txt', 'old', 'new')];
    beforeEach(() => {
      const library = join(rig.base, 'library');
      writeFiles(library, { 'n.txt': 'old\n' });
      commitAll(library);
      inGit('submodule', 'add', '-q', library, 'lib');
      inGit('commit', '-qm', 'Add lib');
      for (const setting of Object.entries(SETTINGS)) git(join(rig.folder, 'lib'), 'config', ...setting);
    });

    it('says that the outer repository does not have the inner commit', async () => {
      const commits = await (await runWith(WORK)).commit({});
      assert.equal(inGit('status', '--porcelain'), ' M lib\n');
      assert.match(commits.flatMap(({ notes }) => notes).join(), /^This commit is in the repository lib\./);
    });

    posixOnly('names the commit that it has made when the next repository refuses', async () => {
      const run = await runWith(WORK);
      hook('.git/modules/lib/hooks/pre-commit', 'echo Refused; exit 1');
      await assert.rejects(run.commit({}), /Refused[^]*already committed.*: long.txt$/);
      assert.equal(inGit('show', 'HEAD:long.txt'), LONG.replace('one', 'ONE'));
    });
  });

  it("needs the user's word when the run changed what git runs", async () => {
    const run = await runWith([
      write('.husky/pre-commit', 'x'),
      write('lefthook.yml', 'x'),
      read('package.json'),
      edit('package.json', '{}', '{"lint-staged":{}}'),
      ...EDIT,
    ]);
    assert.deepEqual(await run.changedHooks(), ['.husky/pre-commit', 'lefthook.yml', 'package.json']);
    await assert.rejects(run.commit({}), /git runs at a commit/);
    assert.equal((await run.commit({ trustHooks: true })).length, 1);
  });

  it('gives a patch that git applies, whatever the names, encodings and line endings', async () => {
    rig.write({ 'old é.txt': Buffer.from('caf\xe9 cr\xe8me br\xfbl\xe9e\r\nend', 'latin1') });
    inGit('add', '-A');
    inGit('commit', '-qm', 'More');
    const run = await runWith([
      read('old é.txt'),
      edit('old é.txt', 'end', 'fin'),
      write('dir/new file.txt', '@@ x\n'),
      write('empty', ''),
      read('a.ts'),
      call('delete_file', { path: 'a.ts' }),
    ]);
    execFileSync('git', ['apply', '--reverse'], { cwd: rig.folder, input: await run.patch(), stdio: 'pipe' });
    assert.equal(inGit('status', '--porcelain'), '');
  });

  it("writes a pull request with the why and the evidence, where a model's words stay text", async () => {
    rig.write({ '.env': 'TOKEN=hunter2-hunter2-hunter2\n' });
    const summary = 'Ask @someone ![x](https://example.com/x.png) about hunter2-hunter2-hunter2.';
    const run = await runWith(EDIT, { summary, checks: ['grep -q ONE long.txt'] });
    const text = await run.pullRequestText();
    assert.match(
      text,
      /^# Change a\n[^]*\*\*Proven: [^]*grep -q ONE long.txt \| Failed without the change[^]*long.txt \(\+1 −1\)/,
    );
    assert.doesNotMatch(text, /hunter2|@someone|!\[x\]/);
    await run.commit({});
    assert.doesNotMatch(inGit('log', '-1'), /hunter2/);
    rig.write({ 'long.txt': 'changed\n' });
    assert.match(await run.pullRequestText(), /Files have changed since this verdict/);
  });
});
