import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSnapshots } from '../../src/checkout/snapshots/snapshots';
import { workspaceHome } from '../../src/checkout/home';
import { arrived, renamed, saved, touched } from '../../src/checkout/user-acts';
import { Watches } from '../../src/checkout/watches';
import { currentVerdict } from '../../src/core/state-facts';
import { commitAll, contents, git, memoryBlobs, open, posixOnly } from '../checkout/project';
import { call } from '../support/script';
import { calls, edit, events, notices, plan, read, Rig, resume, settled, shell, useRig, when, write, YES } from './rig';

const A = 'export const a = 1;\n';
const B = 'export const b = 1;\n';
const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\n';
/** Waits for the file `go` beside the project. */
const GATE = 'echo READY; until [ -e ../go ]; do sleep 0.02; done';
const ANYTHING = ['edit', 'create', 'delete'].map((action) => ({ path: '**', action }));

describe('undo', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.answers.command = YES;
  });
  const at = (path: string) => join(rig.folder, path);
  const script = (fields, made) =>
    rig.script({ planner: [calls(plan(fields))], implementer: [calls(...made), { text: 'Done.' }] });
  const implement = (fields, ...made) => (script(fields, made), rig.run('Go'));
  /** Gives the run once a command of it waits at the gate. */
  async function gated(fields, ...made) {
    script(fields, made);
    const run = await rig.start('Go');
    await when(run, ({ type, text }) => type === 'output' && text.includes('READY'));
    return run;
  }
  const release = (run) => (fs.writeFileSync(join(rig.base, 'go'), ''), settled(run));
  const outside = (run) => run.state.verdict.verdict.outside.map(({ path }) => path);
  const reasons = ({ left }) => left.map(({ path, reason }) => `${path} ${reason}`);
  const tree = () =>
    Object.fromEntries(Object.entries(contents(rig.folder)).filter(([path]) => !/^\.(git|baton)\//.test(path)));
  const sparse = (path: string, megabytes: number) => (
    rig.write({ [path]: path }), fs.truncateSync(at(path), megabytes * 2 ** 20)
  );
  /** Another engine on the same folder and home, which shares nothing else with the first. */
  async function otherRun(...made) {
    const other = new Rig(rig.server);
    fs.rmSync(other.base, { recursive: true });
    Object.assign(other, { folder: rig.folder, home: rig.home, answers: rig.answers });
    other.settings.models = { planner: 'chat/a', implementer: 'chat/b' };
    const earlier = rig.server.script;
    const replies = [calls(...made)];
    rig.server.script = (request) => {
      if (request.model === 'a') return calls(plan({ title: 'Change b', files: [{ path: 'b.ts', action: 'edit' }] }));
      return request.model === 'b' ? (replies.shift() ?? { text: 'Done.' }) : earlier(request);
    };
    return other.start('Go');
  }
  const AFTER_EDIT = `grep -q 1 a.ts || { ${GATE}; }`;

  posixOnly("knows a file for the user's when the editor confirms it only after the command has ended", async () => {
    const run = await gated({}, edit('a.ts', '1', '2'), shell(GATE));
    const watches = new Watches(rig.home);
    watches.note(() => [touched(at('mine.txt'))]);
    rig.write({ 'mine.txt': 'mine\n' });
    const ended = release(run);
    await sleep(300);
    watches.note(() => arrived(at('mine.txt')));
    await ended;
    assert.deepEqual([outside(run), reasons(await run.undo(0)), rig.read('mine.txt')], [[], [], 'mine\n']);
  });

  describe('of moves', () => {
    posixOnly('leaves what the user saved in a file that the command then moved', async () => {
      const run = await gated({ files: ANYTHING }, shell(`${GATE}; mv a.ts moved.ts`));
      rig.write({ 'a.ts': `${A}// Mine.\n` });
      new Watches(rig.home).note(() => [saved(at('a.ts'))]);
      await release(run);
      await run.undo(0);
      assert.equal(rig.read('moved.ts'), `${A}// Mine.\n`);
    });

    posixOnly('gives back what a command deleted from a folder that the user then renamed', async () => {
      rig.write({ 'app/lost.txt': 'only copy\n', 'app/stays.txt': 'moved along\n' });
      const run = await gated({ files: ANYTHING }, shell(`rm app/lost.txt; ${GATE}`));
      fs.renameSync(at('app'), at('lib'));
      new Watches(rig.home).note(() => renamed(at('app'), at('lib')));
      await release(run);
      await run.undo(0, { unknown: true });
      assert.equal(rig.read('app/lost.txt'), 'only copy\n');
      assert.equal(rig.read('lib/stays.txt'), 'moved along\n');
      assert.ok(!fs.existsSync(at('app/stays.txt')));
    });

    posixOnly('leaves an edited file that holds the only copy of one that cannot be put back', async () => {
      rig.write({ 'app/moved.txt': 'only copy\n', 'app/stays.txt': 'moved along\n', 'notes.txt': 'notes\n' });
      const run = await gated({ files: ANYTHING }, shell(`mv app/moved.txt notes.txt; ${GATE}`));
      fs.renameSync(at('app'), at('lib'));
      new Watches(rig.home).note(() => renamed(at('app'), at('lib')));
      await release(run);
      rig.write({ 'notes.txt': 'only copy\nmine\n' });
      const { left } = await run.undo();
      assert.equal(rig.read('notes.txt'), 'only copy\nmine\n');
      assert.equal(left.find(({ path }) => path === 'notes.txt')?.reason, 'only_copy');
    });

    posixOnly('moves ignored and oversized files back with their folder, unstages, and redoes all of it', async () => {
      rig.write({ '.gitignore': 'app/data/\n', 'app/main.js': 'main\n', 'app/data/dev.sqlite': 'rows' });
      commitAll(rig.folder);
      sparse('app/data/dump.sql', 33);
      sparse('app/model.bin', 300);
      rig.write({ 'b.ts': 'staged by the user\n' });
      git(rig.folder, 'add', 'b.ts');
      const status = () => git(rig.folder, 'status', '--short', '--', ':!.baton');
      const [before, inode] = [status(), fs.statSync(at('app/model.bin')).ino];
      const run = await implement({ files: ANYTHING }, shell('git mv app server'));
      const moved = status();
      assert.deepEqual(outside(run), []);
      const files = ['data/dev.sqlite', 'data/dump.sql', 'main.js', 'model.bin'];
      const { restored, deleted, left } = await run.undo();
      assert.deepEqual(
        [restored.sort(), deleted.sort(), left],
        [files.map((file) => `app/${file}`), files.map((file) => `server/${file}`), []],
      );
      assert.deepEqual([rig.read('app/data/dev.sqlite'), fs.statSync(at('app/model.bin')).ino], ['rows', inode]);
      assert.deepEqual([status(), fs.existsSync(at('server'))], [before, false]);
      assert.deepEqual([(await run.redo()).left, status()], [[], moved]);
    });

    posixOnly('keeps a marked file private where a command, Undo and Redo put it', async () => {
      rig.write({
        '.gitignore': 'data/\n',
        'app/data/clients.txt': 'Ada Lovelace owes us 1,843 pounds since March.\n',
      });
      const { privacy } = rig.engine;
      privacy.mark('app/data/clients.txt');
      rig.write({ 'move.sh': 'mv app server; (echo Found; cat server/data/*) > server/data/extract.txt\n' });
      const run = await implement({}, shell('sh move.sh'));
      const isPrivate = (path: string) => (privacy.refresh(), fs.existsSync(at(path)) && privacy.isPrivate(path));
      const moved = ['server/data/clients.txt', 'server/data/extract.txt'];
      assert.deepEqual(moved.map(isPrivate), [true, true]);
      await run.undo();
      assert.ok(isPrivate('app/data/clients.txt'));
      await run.redo();
      assert.deepEqual(moved.map(isPrivate), [true, true]);
    });

    posixOnly('names a dependency folder that moved along', async () => {
      rig.write({ 'app/src/main.js': 'main\n', 'app/node_modules/p/index.js': 'dependency\n' });
      const result = await (await implement({ files: ANYTHING }, shell('mv app server'))).undo();
      assert.deepEqual([result.restored, reasons(result)], [['app/src/main.js'], ['server/node_modules unwatched']]);
    });

    posixOnly('leaves what came from a place that is not watched, until it is named', async () => {
      fs.writeFileSync(join(rig.base, 'download'), 'the only one');
      await sleep(30);
      const run = await implement({ files: ANYTHING }, shell('mv ../download here; echo made > made'));
      const result = await run.undo();
      assert.deepEqual([result.deleted, reasons(result)], [['made'], ['here only_copy']]);
      assert.deepEqual((await run.undo(0, { paths: ['here'] })).deleted, ['here']);
      await run.redo();
      assert.equal(rig.read('here'), 'the only one');
    });

    posixOnly('leaves what a command made of a file that cannot come back', async () => {
      sparse('dump', 300);
      const run = await implement({ files: ANYTHING }, shell('head -c 4 dump > dump.gz; rm dump'));
      assert.deepEqual(
        [reasons(await run.undo()), rig.read('dump.gz')],
        [['dump unkept', 'dump.gz only_copy'], 'dump'],
      );
    });

    posixOnly('leaves a moved file whose old name has been taken since', async () => {
      const run = await implement({ files: ANYTHING }, shell('mv b.ts c.ts'));
      rig.write({ 'b.ts': 'mine\n' });
      const result = await run.undo();
      assert.deepEqual([reasons(result), rig.read('c.ts')], [['b.ts edited', 'c.ts only_copy'], B]);
      assert.equal(fs.readFileSync(result.left[0].detail!, 'utf8'), B);
    });
  });

  describe('of what others wrote', () => {
    /** As the editor saves a file. */
    function save(path: string, text: string): void {
      const watches = new Watches(rig.home);
      const before = saved(at(path)).after;
      watches.note(() => [touched(at(path))]);
      rig.write({ [path]: text });
      watches.note(() => [{ ...saved(at(path)), before }]);
    }

    posixOnly('tells what the user saved from what the command then did to the same file', async () => {
      rig.write({ 'a.ts': LINES });
      const format = 'sed s/one/ONE/ a.ts > ../a; cat ../a > a.ts; echo generated > b.ts';
      const run = await gated({ files: ANYTHING }, shell(`${GATE}; ${format}`));
      save('a.ts', `${LINES}mi`);
      save('a.ts', `${LINES}mine\n`);
      save('b.ts', `${B}// Mine.\n`);
      await release(run);
      assert.doesNotMatch(String(await run.patch()), /^\+mine/m);
      assert.deepEqual(reasons(await run.undo()), []);
      assert.deepEqual([rig.read('a.ts'), rig.read('b.ts')], [`${LINES}mine\n`, `${B}// Mine.\n`]);
    });

    it("does not count the user's lines between two of the run's edits as the run's", async () => {
      rig.write({ 'a.ts': LINES });
      const typeThenEdit = () => {
        rig.write({ 'a.ts': `${rig.read('a.ts')}mine\nmine too\n` });
        return calls(edit('a.ts', 'three', 'THREE'));
      };
      rig.script({
        planner: [calls(plan({ max_changed_lines: 4 }))],
        implementer: [calls(edit('a.ts', 'one', 'ONE')), typeThenEdit, { text: 'Done.' }],
      });
      const { state, changed } = (await rig.run('Go')).state.verdict!.verdict;
      assert.deepEqual([state, changed.map(({ added, removed }) => [added, removed])], ['unverified', [[2, 2]]]);
    });

    posixOnly('does not guess when the command wrote a file both before and after the user saved it', async () => {
      const run = await gated({}, shell(`echo first >> a.ts; ${GATE}; echo last >> a.ts`));
      save('a.ts', `mine\n${A}first\n`);
      await release(run);
      assert.deepEqual(reasons(await run.undo()), ['a.ts unknown']);
    });

    posixOnly('keeps what changed during a check, and takes it back only on the word of the user', async () => {
      rig.write({ 'a.ts': `${A}${LINES}` });
      const run = await gated({ checks: [AFTER_EDIT] }, edit('a.ts', '1', '2'));
      rig.write({ 'a.ts': `${rig.read('a.ts')}mine\n` });
      fs.renameSync(at('b.ts'), at('c.ts'));
      await release(run);
      const [file] = await run.changedFiles();
      assert.deepEqual(
        file.hunks.map(({ added }) => added),
        [['export const a = 2;']],
      );
      assert.deepEqual(reasons(await run.undo()), ['a.ts unknown', 'b.ts unknown', 'c.ts unknown']);
      const mine = tree();
      assert.deepEqual([rig.read('a.ts'), rig.read('c.ts')], [`${A}${LINES}mine\n`, B]);
      await run.undo(0, { unknown: true });
      assert.deepEqual([rig.read('a.ts'), rig.read('b.ts'), rig.read('c.ts')], [A + LINES, B, undefined]);
      await run.redo();
      assert.deepEqual(tree(), mine);
    });

    for (const [during, fields, own] of [
      ['check', { checks: [AFTER_EDIT] }, edit('a.ts', '1', '2')],
      ['command', {}, shell(`echo 2 >> a.ts; ${GATE}`)],
    ] as const) {
      for (const [how, theirs] of [
        ['edit', edit('b.ts', '1', '2')],
        ['command', shell('echo 2 >> b.ts')],
        ['unfinished command', shell(`echo 2 >> b.ts; ${GATE.replace('../go', '../later')}`)],
      ] as const) {
        posixOnly(`never takes another run's ${how} during its ${during}`, async () => {
          const run = await gated(fields, own);
          const other = await otherRun(theirs);
          await when(other, ({ type, text }) => type === 'verdict' || (type === 'output' && text.includes('READY')));
          await release(run);
          fs.writeFileSync(join(rig.base, 'later'), '');
          await settled(other);
          const written = rig.read('b.ts');
          assert.deepEqual([outside(run), outside(other)], [[], []]);
          assert.equal(run.state.verdict?.verdict.state, during === 'check' ? 'clean' : 'unverified');
          const { restored, deleted, left } = await run.undo();
          assert.deepEqual([restored, deleted, left, rig.read('b.ts')], [['a.ts'], [], [], written]);
          assert.ok(rig.read('.baton/plans/change-b.md'));
          assert.deepEqual([(await other.undo()).restored, rig.read('b.ts')], [['b.ts'], B]);
        });
      }
    }

    posixOnly('leaves the list of private plans that another run writes during its command', async () => {
      const run = await gated({}, shell(`echo 2 >> a.ts; ${GATE}`));
      rig.engine.privacy.markDerivedPrivate('.baton/plans/theirs.md', 'other');
      await release(run);
      assert.deepEqual([outside(run), (await run.undo()).deleted], [[], []]);
      assert.match(rig.read('.baton/.gitignore')!, /theirs/);
    });

    posixOnly("is not excused from a deletion by another run's plan", async () => {
      const run = await gated({ checks: [AFTER_EDIT] }, edit('a.ts', '1', '2'));
      const other = await settled(await otherRun(shell('cat a.ts b.ts > both; rm a.ts')));
      assert.deepEqual(outside(other), ['a.ts', 'both']);
      assert.deepEqual(reasons(await other.undo()), ['both only_copy', 'a.ts unknown']);
      await release(run);
    });

    posixOnly("does not take another run's command for its own just because its plan has the file", async () => {
      const run = await gated({}, shell(GATE));
      const other = await settled(await otherRun(shell('echo theirs >> a.ts')));
      await release(run);
      assert.deepEqual(
        [outside(other), reasons(await run.undo()), rig.read('a.ts')],
        [['a.ts'], ['a.ts unknown'], `${A}theirs\n`],
      );
    });

    posixOnly('gives back lines that the user added to a file which the run made and then deleted', async () => {
      rig.script({
        planner: [calls(plan({ files: ANYTHING }))],
        implementer: [
          calls(write('new.ts', 'made\n')),
          () => (rig.write({ 'new.ts': 'made\nmine\n' }), calls(shell('rm new.ts'))),
          { text: 'Done.' },
        ],
      });
      await (await rig.run('Go')).undo();
      assert.equal(rig.read('new.ts'), 'made\nmine\n');
    });
  });

  describe('of what a command destroyed', () => {
    const IGNORED = {
      'data/dev.sqlite': 'rows',
      '.envrc': 'export SALT=pepper-and-more\n',
      'secret/plan.txt': 'Buy the rival.\n',
    };
    beforeEach(() => {
      rig.write({ '.gitignore': 'data/\n.envrc\nsecret/\ndist/\n*.log\n*.xml\nnode_modules/\n', 'a.ts': A + LINES });
      commitAll(rig.folder);
      rig.write({ ...IGNORED, 'dist/a.js': 'built', 'run.log': 'log', 'node_modules/p/index.js': 'dependency' });
    });

    posixOnly('names ignored files, restores them, and sends no private text', async () => {
      rig.settings.private = ['secret/**'];
      fs.chmodSync(at('.envrc'), 0o600);
      const run = await implement({ checks: ['true'] }, edit('a.ts', '1', '2'), shell('git clean -fdXq'));
      assert.deepEqual([run.state.verdict?.verdict.state, outside(run)], ['failed', Object.keys(IGNORED).sort()]);
      assert.match(notices(run), /\.envrc, data\/dev\.sqlite/);
      await run.undo();
      assert.deepEqual(
        Object.keys(IGNORED).map((path) => rig.read(path)),
        Object.values(IGNORED),
      );
      assert.equal(fs.statSync(at('.envrc')).mode & 0o777, 0o600);
      for (const { text } of rig.server.requests) assert.doesNotMatch(text, /rival|pepper/);
    });

    posixOnly('tells an ignored file that was overwritten from those that tools make and add to', async () => {
      const command = 'echo more >> secret/plan.txt; echo > data/dev.sqlite; echo r > report.xml';
      const run = await implement({ checks: ['date +%N > junit.xml'] }, edit('a.ts', '1', '2'), shell(command));
      assert.deepEqual(outside(run), ['data/dev.sqlite']);
      assert.deepEqual(
        (await run.changedFiles()).map(({ path }) => path),
        ['a.ts', 'data/dev.sqlite'],
      );
      const { restored, deleted, left } = await run.undo();
      assert.deepEqual([restored, deleted, left], [['a.ts', 'data/dev.sqlite', 'secret/plan.txt'], ['report.xml'], []]);
    });

    for (const [command, named] of [
      ['git checkout -- a.ts', ['a.ts']],
      ['git checkout -- a.ts && echo new > top && cat a.ts >> top && mv top a.ts', ['a.ts']],
      ['tr a-z A-Z < a.ts > top; mv top a.ts', []],
    ] as const) {
      posixOnly(`${named.length > 0 ? 'names' : 'does not name'} uncommitted lines after ${command}`, async () => {
        rig.write({ 'a.ts': `${A}${LINES}mine\n` });
        const run = await implement({}, edit('a.ts', '1', '2'), shell(command));
        assert.deepEqual(outside(run), named);
        await run.undo();
        assert.equal(rig.read('a.ts'), `${A}${LINES}mine\n`);
      });
    }

    posixOnly("does not name a checkout that drops only the run's own edit", async () => {
      assert.deepEqual(outside(await implement({}, edit('a.ts', '1', '2'), shell('git checkout -- a.ts'))), []);
    });

    posixOnly('saves such files from a run that is deleted', async () => {
      const run = await implement({}, shell('rm -r data'));
      const folder = await rig.engine.delete(run.state.id);
      assert.equal(fs.readFileSync(join(folder!, 'data/dev.sqlite'), 'utf8'), 'rows');
      assert.equal(await rig.engine.delete((await implement({}, edit('a.ts', '1', '2'))).state.id), undefined);
    });

    posixOnly(
      'watches a file beside an ignored folder that is too large to watch, and spares it in pruning',
      async () => {
        execSync('mkdir data/images && cd data/images && seq 20001 | xargs touch', { cwd: rig.folder });
        const limits = { snapshot: 2 ** 20, store: 1 };
        const snapshots = createSnapshots({ workspace: open(rig.folder), folder: join(rig.base, 'store'), limits });
        const scope = { rules: await snapshots.freezeRules(), always: [] };
        const [id, blobs] = [await snapshots.take(scope), memoryBlobs()];
        await snapshots.prune([id, scope.rules]);
        for (const path of ['data/dev.sqlite', 'data/images/1']) fs.rmSync(at(path));
        const changes = await snapshots.changesSince(id, scope, blobs);
        assert.deepEqual(
          changes.map(({ path, before }) => [path, String(blobs.get(before))]),
          [['data/dev.sqlite', 'rows']],
        );
      },
    );
  });

  describe('in git', () => {
    const COMMIT = 'git -c user.name=T -c user.email=t@example.com -c commit.gpgsign=false';
    for (const [what, command] of [
      ['switched from', 'git checkout -qb work'],
      ['switched from', `git checkout -qb "it's" && ${COMMIT} commit -qam Work`],
      ['committed', `git add a.ts && ${COMMIT} commit -qm Work`],
      ['stashed', `${COMMIT} stash -q`],
    ]) {
      posixOnly(`says how to take back ${command.replace(COMMIT, 'git')}, and that works`, async () => {
        commitAll(rig.folder);
        const state = () => git(rig.folder, 'status', '--porcelain=v2', '--branch', '--show-stash', '-uno');
        const before = state();
        const run = await implement({}, edit('a.ts', '1', '2'), shell(command));
        const [note, ...more] = (await run.undo()).git;
        assert.deepEqual([note.includes(what), more], [true, []]);
        execSync(note.slice(note.lastIndexOf(': ') + 2), { cwd: rig.folder, stdio: 'pipe' });
        assert.deepEqual([state(), rig.read('a.ts'), (await run.undo()).git], [before, A, []]);
      });
    }
  });

  describe('in review', () => {
    it('remembers a kept hunk, and not its twin, when the user adds and removes lines above it', async () => {
      rig.write({ 'a.ts': LINES });
      const twins = [edit('a.ts', 'three\n', 'three\nnew\n'), edit('a.ts', 'five\n', 'five\nnew\n')];
      const run = await implement({ files: [{ path: 'a.ts', action: 'edit' }] }, read('a.ts'), ...twins);
      const open = async () => (await run.changedFiles())[0].hunks;
      rig.write({ 'a.ts': `mine\n${rig.read('a.ts')}` });
      await run.keep('a.ts', (await open())[0].id);
      for (const [start, twin] of [
        ['1\n2\none\n', 9],
        ['', 6],
      ] as const) {
        rig.write({ 'a.ts': `${start}two\nthree\nnew\nfour\nfive\nnew\nsix\n` });
        assert.deepEqual(
          (await open()).map(({ line }) => line),
          [twin],
        );
      }
    });

    it("shows and reverts only the run's lines, where the user has edited among them", async () => {
      rig.write({ 'a.ts': LINES });
      const files = [
        { path: 'a.ts', action: 'edit' },
        { path: 'new.ts', action: 'create' },
      ];
      const made = [edit('a.ts', 'one\ntwo\n', 'ONE\nTWO\n'), edit('a.ts', 'four', 'FOUR'), write('new.ts', 'made\n')];
      const run = await implement({ files }, read('a.ts'), ...made);
      const mine = { 'a.ts': 'ONE\nTWO, mine\nthree\nFOUR\nfive\nsix, mine\n', 'new.ts': 'made\nmine\n' };
      rig.write(mine);
      const [a, fresh] = await run.changedFiles();
      assert.deepEqual(
        [...a.hunks, ...fresh.hunks].map(({ removed, added }) => `${removed.join()}>${added.join()}`),
        ['one>ONE', 'four>FOUR', '>made'],
      );
      await run.revert('a.ts', a.hunks[0].id);
      assert.equal(rig.read('a.ts'), mine['a.ts'].replace('ONE', 'one'));
      for (const path of Object.keys(mine)) await run.revert(path);
      assert.deepEqual(
        [rig.read('a.ts'), rig.read('new.ts')],
        ['one\nTWO, mine\nthree\nfour\nfive\nsix, mine\n', 'mine\n'],
      );
      for (let count = 0; count < 3; count++) await run.redo();
      assert.deepEqual([rig.read('a.ts'), rig.read('new.ts')], Object.values(mine));
      assert.deepEqual([(await run.changedFiles())[0].hunks, run.state.undos], [a.hunks, []]);
    });
  });

  describe('and Redo', () => {
    it('brings back the ticks, merges with later edits, and leaves those in the way', async () => {
      rig.write({ 'a.ts': A + LINES });
      const made = [edit('a.ts', '1', '2'), write('new.ts', 'made\n'), call('complete_step', { step: 1 })];
      const run = await implement({ files: ANYTHING }, ...made);
      const ticked = rig.read(run.state.plan!.path)!;
      assert.match(ticked, /\[x\]/);
      await run.undo();
      rig.write({ 'a.ts': `${A}${LINES}mine\n`, 'new.ts': 'mine\n' });
      assert.deepEqual(reasons(await run.redo()), ['new.ts edited']);
      assert.deepEqual(
        [rig.read('a.ts'), rig.read('new.ts'), rig.read(run.state.plan!.path)],
        [`${A.replace('1', '2')}${LINES}mine\n`, 'mine\n', ticked],
      );
      fs.rmSync(at('new.ts'));
      assert.deepEqual((await run.redo()).restored, ['new.ts']);
      assert.deepEqual((await run.undo()).deleted, ['new.ts']);
    });

    it('brings back what Retry took', async () => {
      const run = await implement({}, edit('a.ts', '1', '2'));
      await settled(await run.retry(events(run, 'handoff')[0].seq, 'chat/model'));
      assert.equal(rig.read('a.ts'), A);
      await run.redo();
      assert.equal(rig.read('a.ts'), A.replace('1', '2'));
    });
  });

  posixOnly('leaves what a command made in a folder that has been closed since, and says why', async () => {
    const roots = ['project', 'other'].map((name) => ({ name, path: join(rig.base, name) }));
    fs.mkdirSync(roots[1].path);
    rig.host.roots = roots;
    const first = await implement(
      { files: roots.map(({ name }) => ({ path: `${name}/made`, action: 'create' })) },
      shell('echo made | tee made > ../other/made'),
    );
    rig.host.roots = [roots[0]];
    const { deleted, left } = await (await rig.reopen(first)).undo();
    assert.deepEqual([deleted, rig.read('../other/made')], [['made'], 'made\n']);
    assert.match(left[0].detail!, /Open its folder again/);
  });

  posixOnly('resumes and undoes a run of format 1, with the same care', async () => {
    const fixture = join(__dirname, '../fixtures/journal-1-commands');
    const home = workspaceHome(rig.home, [{ name: 'project', path: rig.folder }]);
    fs.rmSync(rig.folder, { recursive: true });
    fs.cpSync(join(fixture, 'project'), rig.folder, { recursive: true });
    fs.cpSync(join(fixture, 'run'), join(home, 'runs/stored'), { recursive: true });
    fs.cpSync(join(fixture, 'snapshots'), join(home, 'snapshots'), { recursive: true });
    // It was killed in its last check, and the user has worked on since.
    rig.write({ 'later.txt': 'mine\n', '.gitignore': '*.db\n', 'old.db': 'rows' });
    rig.answers.unknown = { choice: 'skip' };
    const run = await resume(rig.engine.open('stored'));
    assert.equal(run.state.status, 'done');
    const result = await run.undo();
    assert.deepEqual([result.restored.sort(), result.deleted], [['a.txt', 'b.txt'], ['c.txt']]);
    assert.deepEqual(reasons(result).sort(), ['later.txt unknown', 'report.txt unknown']);
    assert.deepEqual(
      ['a.txt', 'b.txt', 'later.txt', 'old.db'].map((path) => rig.read(path)),
      ['one\n', 'b\n', 'mine\n', 'rows'],
    );
    assert.deepEqual([(await run.redo()).deleted, rig.read('a.txt')], [['b.txt'], 'two\n']);
  });

  for (const ticks of [[call('complete_step', { step: 1 })], []]) {
    it(`counts changes as the run’s again once they are back from a stash, ${ticks.length > 0 ? 'with their verdict' : 'in a new verdict'}`, async () => {
      rig.write({ 'a.ts': LINES });
      commitAll(rig.folder);
      const run = await implement({ files: ANYTHING }, read('a.ts'), edit('a.ts', 'one', 'ONE'), ...ticks);
      const reviewed = async () => (await run.changedFiles()).map(({ path }) => path);
      git(rig.folder, 'stash', '-q');
      await run.undo();
      await run.refreshVerdict();
      assert.deepEqual(await reviewed(), []);
      git(rig.folder, 'stash', 'pop', '-q');
      if (ticks.length > 0) {
        await run.refreshVerdict();
        assert.ok(currentVerdict(run.state));
      } else {
        await run.checkAgain();
        await settled(run);
      }
      const { changed, byOthers = [] } = run.state.verdict.verdict;
      assert.deepEqual([await reviewed(), changed.map(({ path }) => path), byOthers], [['a.ts'], ['a.ts'], []]);
      assert.equal(run.state.approvedPlan.ticks.size, ticks.length);
      assert.deepEqual((await run.undo()).restored, ['a.ts']);
    });
  }

  it('takes back changes that were in a stash during an earlier Undo', async () => {
    rig.write({ 'a.ts': LINES });
    commitAll(rig.folder);
    const run = await implement({ files: ANYTHING }, read('a.ts'), edit('a.ts', 'one', 'ONE'), write('c.ts', 'new'));
    git(rig.folder, 'stash', '-q');
    assert.deepEqual((await run.undo()).deleted, ['c.ts']);
    git(rig.folder, 'stash', 'pop', '-q');
    rig.write({ 'a.ts': `${rig.read('a.ts')}mine\n`, 'c.ts': 'new' });
    assert.match((await run.patch(() => true)).toString(), /^\+ONE$/m);
    const { restored, deleted } = await run.undo();
    assert.deepEqual([restored, deleted, rig.read('a.ts')], [['a.ts'], [], `${LINES}mine\n`]);
    await run.redo();
    assert.match(rig.read('a.ts')!, /^ONE/);
  });
});
