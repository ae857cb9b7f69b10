import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { masked, publicVerdict } from '../../src/privacy/redact';
import { createGuard } from '../../src/privacy/guard/guard';
import { HISTORY_LIMITS } from '../../src/privacy/guard/history';
import { MARKER } from '../../src/privacy/guard/marker';
import { createPrivacy } from '../../src/privacy/privacy';
import { call, type ScriptedCall } from '../support/script';
import { calls, edit, events, handoff, open, plan, type Rig, read, shell, useRig, write, YES } from './rig';

const ROWS = 'name,pay\nAnn Kowalski of the Lisbon office,81250\nBo Ngata,70100\n';
const PRIVATE = /Kowalski|Ngata|hunter2|tr0ub4dor/;

describe('ordinary acts leak nothing', () => {
  let rig: Rig;
  const environment = { ...process.env };
  useRig((fresh) => {
    rig = fresh;
    rig.answers = { approval: YES, command: YES, write: YES };
    rig.agent('a', 'tools: [read_file, list_files, search, run_command, write_file]');
  });
  afterEach(() => {
    for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
  });

  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], {
      cwd: rig.folder,
      stdio: 'pipe',
    }).toString();
  const commit = (files: Record<string, string> = {}) => {
    rig.write(files);
    git('add', '-Af');
    git('commit', '-qm', 'Work');
  };
  const move = (from: string, to: string) => renameSync(join(rig.folder, from), join(rig.folder, to));
  const cloud = () => rig.server.requests.flatMap(({ wire, raw }) => (wire === 'ollama' ? [] : raw)).join('\n');

  /** What a cloud agent is told of these calls. */
  async function results(...list: ScriptedCall[]): Promise<string[]> {
    rig.script({ a: [calls(...list), { text: 'Ok.' }] });
    await rig.run('Go', { chain: 'a' });
    return rig.requests('a').at(-1)!.results;
  }

  /** A new process, started in that folder of the project. */
  async function restart(folder = '.') {
    rig.host.roots = [{ name: 'project', path: join(rig.folder, folder) }];
    if (folder !== '.') rig.write({ [`${folder}/.baton/agents/a.md`]: rig.read('.baton/agents/a.md')! });
    await rig.restart();
  }

  describe('from a subfolder', () => {
    beforeEach(() => {
      git('init', '-q');
      rig.write({ 'api/data/pay.csv': ROWS, 'api/app.js': 'one\n', '.env': 'DB_PASS=hunter2hunter2\n' });
    });

    it("keeps to the repository's private globs, and knows its .env", async () => {
      rig.write({ '.baton/config.yaml': 'private: [api/data]\n' });
      await restart('api');
      const told = await results(read('data/pay.csv'), shell('cat ../.env'), shell('grep -rh -e PASS -e 0 ..'));
      assert.match(told.slice(0, 2).join(), /is private.*is private/s);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it('keeps to its protect list, limits and Local only', async () => {
      rig.write({ '.baton/config.yaml': 'protect: ["{api,web}/app.js"]\nlimits: { calls: 7 }\n' });
      await restart('api');
      assert.match((await results(write('app.js', 'two\n')))[0], /is protected/);
      assert.deepEqual(rig.engine.settings().ceilings, { calls: 7 });
      rig.write({ '.baton/config.yaml': 'local_only: true\n' });
      await assert.rejects(rig.run('Go', { chain: 'a' }), /Local only/i);
    });

    it('keeps marks and rules that were made in another folder', async () => {
      rig.write({ 'api/.baton/config.yaml': 'private: [notes/*.txt]\n', 'api/notes/a.txt': 'tr0ub4dor\n' });
      rig.engine.privacy.mark('api/data/pay.csv');
      await restart('api');
      await results(read('data/pay.csv'));
      await restart();
      await results(read('api/notes/a.txt'), shell('grep -r tr0 api'));
      assert.doesNotMatch(cloud(), PRIVATE);
    });
  });

  describe("in git's history", () => {
    beforeEach(() => {
      git('init', '-q');
      rig.write({ '.baton/config.yaml': 'private: [hr]\n' });
    });

    it('withholds older, staged, stashed and deleted versions, and shows the other files', async () => {
      commit({ '.env': 'DB_PASS=hunter2\n', 'hr/pay.csv': ROWS });
      rmSync(join(rig.folder, 'hr'), { recursive: true });
      commit({ '.env': 'DB_PASS=second-one\n', 'a.ts': 'export const a = 2;\n' });
      rig.write({ '.env': 'DB_PASS=tr0ub4dor-stashed\n' });
      git('stash');
      rig.write({ '.env': 'DB_PASS=tr0ub4dor-staged\n' });
      git('add', '.env');
      rig.write({ '.env': 'DB_PASS=the-last-one\n' });
      const told = await results(
        shell('git log -p'),
        shell('git diff'),
        shell('git stash show -p | cut -c2-'),
        shell('git diff --cached | cut -c2-'),
        shell('git log -p | grep -e PASS -e 0$'),
        shell('git grep -h Lisbon HEAD~1'),
        shell('git show HEAD~1:hr/pay.csv'),
      );
      assert.match(told[0], /\+export const a = 2;/);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it('withholds what a private file held under an earlier name', async () => {
      const kept = Array.from({ length: 9 }, (_, row) => `Desk ${row} of the second floor,100\n`).join('');
      commit({ 'staff.csv': `${ROWS}${kept}` });
      commit({ 'staff.csv': `name,pay\n${kept}` });
      mkdirSync(join(rig.folder, 'hr'));
      move('staff.csv', 'hr/pay.csv');
      commit({ 'hr/pay.csv': `name,pay\n${kept}One more,5\n` });
      await results(shell('git log -p'), shell('git log -p | cut -c2-'));
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it('withholds the rows of a table that has left a tracked name for a private one, in an attached diff', async () => {
      commit({ 'staff.csv': ROWS });
      mkdirSync(join(rig.folder, 'hr'));
      move('staff.csv', 'hr/pay.csv');
      await rig.run({ text: 'Go', references: [{ kind: 'diff', target: 'diff' }] }, { chain: 'a' });
      assert.match(cloud(), /staff\.csv/);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it('withholds all that git could quote without a name, past the limit on commits', async () => {
      commit({ 'hr/pay.csv': ROWS });
      git('rm', '-rq', 'hr');
      commit();
      commit({ 'a.ts': 'export const a = 2;\n' });
      const { workspace } = rig.engine;
      const privacy = createPrivacy({ workspace, home: rig.home, globs: () => ['hr'] });
      const historyLimits = { ...HISTORY_LIMITS, commits: 1 };
      const guard = createGuard({ workspace, privacy, keys: async () => [], historyLimits });
      await guard.refresh();
      await guard.prepareFor('git log -p');
      const log = git('log', '-p');
      assert.equal((await guard.mask(log, 'git log -p | cut -c2-')).text, MARKER);
      const { text } = await guard.mask(log, 'git log -p');
      assert.match(text, /a = 2/);
      assert.doesNotMatch(text, PRIVATE);
    });

    it('withholds a version that had left the index before its file became private', async () => {
      commit();
      const globs: string[] = [];
      const { workspace } = rig.engine;
      const privacy = createPrivacy({ workspace, home: rig.home, globs: () => globs });
      const guard = createGuard({ workspace, privacy, keys: async () => [] });
      for (const text of [ROWS, 'name,pay\n']) {
        rig.write({ 'hr/pay.csv': text });
        git('add', '-A');
        await guard.refresh();
        await guard.prepareFor('git status');
      }
      assert.match((await guard.mask(ROWS, 'git cat-file -p 1234567')).text, PRIVATE);
      globs.push('hr');
      await guard.refresh();
      assert.doesNotMatch((await guard.mask(ROWS, 'git cat-file -p 1234567')).text, PRIVATE);
    });

    it('knows a commit that was made after it last looked', async () => {
      commit();
      await results(shell('git log -p'));
      commit({ 'hr/pay.csv': ROWS });
      git('rm', '-rq', 'hr');
      commit();
      await results(shell('git log -p | cut -c2-'));
      await restart();
      await results(shell('git log -p | cut -c2-'));
      assert.doesNotMatch(cloud(), PRIVATE);
    });
  });

  describe('in what commands print', () => {
    it("masks the shell's secrets and every value of a .env file, in a failing check too", async () => {
      Object.assign(process.env, {
        PGPASSWORD: 'hunter2',
        JWT_SECRET: 'tr0ub4dor-jwt',
        CI_JOB_TOKEN: 'tr0ub4dor-job',
        BROKER: 'amqp://app:tr0ub4dor-url@queue/main',
      });
      rig.write({
        '.env': [
          'STRIPE_SK=tr0ub4dor_51Hx',
          'AUTHORIZATION="Basic tr0ub4dor=="',
          'WEBHOOK_URL=https://hooks.example/T0/tr0ub4dor',
          'CLIENT=Kowalski',
        ].join('\n'),
        'check.sh': 'set -a; . ./.env; env; echo "for $CLIENT with $PGPASSWORD"; exit 1\n',
      });
      rig.script({
        planner: [calls(plan({ checks: ['sh check.sh'] }))],
        implementer: [calls(edit('a.ts', '1', '2')), { text: 'Done.' }],
      });
      await rig.run('Go');
      assert.ok(cloud().includes(`for ${MARKER} with ${MARKER}`));
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it("masks a value in a test's name and message", async () => {
      rig.write({
        '.env': 'DB_PASS=hunter2\n',
        'login.test.js': `const value = require('fs').readFileSync('.' + 'env', 'utf8').slice(8, 15);
          require('node:test')('logs in with ' + value, () => {
            if (require('fs').readFileSync('a.ts', 'utf8').includes('2')) throw new Error('refused ' + value);
          });`,
      });
      rig.script({
        planner: [calls(plan({ checks: ['node --test login.test.js'] }))],
        implementer: [calls(edit('a.ts', '1', '2')), { text: 'Done.' }],
      });
      await rig.run('Go');
      assert.match(cloud(), /Fails: [^\\]*logs in with \[withheld/);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it("masks a value in the name of a proof's test, for the implementer and for --json", async () => {
      rig.write({ '.env': 'DB_PASS=hunter2\n' });
      const content = `const value = require('fs').readFileSync('.' + 'env', 'utf8').slice(8, 15);
        require('node:test')('logs in with ' + value, () => {
          if (require('fs').readFileSync('a.ts', 'utf8').includes('1')) throw new Error('refused');
        });\n`;
      rig.script({
        planner: [calls(plan({ tests: [{ path: 'login.test.js', content }], proof: ['node --test login.test.js'] }))],
        implementer: [calls(edit('a.ts', '1', '2')), { text: 'Done.' }],
      });
      const { verdict } = events(await rig.run('Go'), 'verdict')[0];
      assert.match(cloud(), /Fails: [^\\]*logs in with \[withheld/);
      assert.doesNotMatch(cloud(), PRIVATE);
      assert.match(verdict.tests!.fixed.join(), PRIVATE);
      for (const list of ['fixed', 'broken', 'still_failing', 'failing_without', 'doubtful', 'flaky']) {
        const listed = { ...verdict, tests: { [list]: verdict.tests!.fixed } };
        assert.doesNotMatch(JSON.stringify(await masked(listed, rig.engine.guard)), PRIVATE, list);
      }
    });

    it('leaves a public word alone that a .env file has as a development password or a header', async () => {
      const code = 'from shopfront import app\nHEADER = "Authorization"\n';
      rig.write({
        '.env': [
          'DB_USER=shopfront',
          'DB_PASSWORD=shopfront',
          'QUEUE=amqp://warehouse:warehouse@localhost',
          'TOKEN_HEADER=Authorization',
        ].join('\n'),
        'warehouse/main.py': `${code}import warehouse\n`,
      });
      await restart();
      const told = await results(shell('grep -r . warehouse'));
      assert.match(told[0], /warehouse\/main\.py:from shopfront import app\n.*"Authorization"/);
    });

    it('leaves ordinary output alone, whatever common values are set', async () => {
      Object.assign(process.env, { MAX_TOKENS: '4096', GOPRIVATE: 'example.com/acme', USE_AUTH: 'true' });
      rig.write({
        '.env': 'DEBUG=true\nHOST=localhost\nPORT=3000\nLOG=error\nAPP=shopfront\nURL=http://localhost:3000\nDB=test\n',
        'README.md': '# shopfront\n',
      });
      await restart();
      const line = 'shopfront test: error true at http://localhost:3000, PORT=3000, 4096 example.com/acme';
      assert.deepEqual(await results(shell(`echo "${line} $PWD"`)), [`Exit code 0.\n${line} ${rig.folder}\n`]);
    });

    it('withholds a short line that a search finds', async () => {
      rig.write({ '.env': 'DB_PASS=hunter2\n', 'hr/pay.csv': `${ROWS}Ngata,1\n`, 'open.txt': 'PASS it on\n' });
      rig.engine.privacy.mark('hr');
      const told = await results(
        shell('grep -rn PASS .'),
        shell('grep -r -A2 Kow .'),
        shell('grep -rh -e _PASS -e 701 .'),
      );
      assert.match(told[0], /open\.txt:1:PASS it on/);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it('withholds private text that is cut, in base64 or in hex', async () => {
      const long = `${'a preamble of no interest, '.repeat(3)}then Kowalski and Ngata, ${'and more besides, '.repeat(9)}`;
      rig.write({ 'hr/pay.csv': ROWS, 'hr/long.txt': long, '.env': 'DB_PASS=hunter2\n' });
      rig.engine.privacy.mark('hr');
      const each = (filter: string) =>
        shell(`for f in $(find . -name '*y.csv' -o -name '*nv'); do ${filter} <$f; done`);
      const told = await results(
        each('base64'),
        each('od -An -tx1'),
        shell('grep -rh Lisbon . | cut -c1-36'),
        shell('grep -rh preamble . | cut -c20-110'),
      );
      assert.doesNotMatch(told.slice(0, 2).join().replaceAll(MARKER, ''), /\w{9}|\d\d \d\d/);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it("withholds a private workbook's cells, and unsaved text", async () => {
      const strings = '<sst><si><t>Ann Kowalski</t></si><si><r><t>Bo </t></r><r><t>Ngata &amp; Co</t></r></si></sst>';
      rig.write({ 'pay.xlsx': zipSync({ 'xl/sharedStrings.xml': strToU8(strings) }), 'notes.txt': 'saved\n' });
      rig.write({ 'print.sh': `echo "('Ann Kowalski', 81250) ('Bo Ngata & Co', 70100)"` });
      const typed = 'The password is tr0ub4dor, not saved yet';
      const notes = join(rig.folder, 'notes.txt');
      rig.host.documents = {
        get: (path: string) => (path === notes ? { text: typed, unsaved: true } : undefined),
        unsavedPaths: () => [notes],
        savedSince: () => new Map(),
      } as any;
      for (const path of ['pay.xlsx', 'notes.txt', 'print.sh']) rig.engine.privacy.mark(path);
      rig.script({ a: [calls(shell('sh $(echo hs.tnirp | rev)')), { text: 'Ok.' }] });
      await rig.run(`I pasted this: ${typed}`, { chain: 'a' });
      assert.doesNotMatch(cloud(), /Kowalski|Ngata|tr0ub4dor|81250/);
    });

    it("counts a local agent's output as private at once, so that no handoff carries it", async () => {
      rig.write({ 'hr/pay.csv': ROWS });
      rig.engine.privacy.mark('hr');
      rig.agent('local', 'model: ollama/local\ntools: [run_command]\nhandoffs: [a]');
      rig.chain('x', 'start: local\nsteps:\n  local: {}\n  a: { carry: full }\n');
      rig.answers.release = YES;
      rig.script({ local: [calls(shell('grep -r 701 .'), handoff('a'))] });
      await rig.run('Go', { chain: 'x' });
      assert.equal(rig.requests('a').length, 1);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it('keeps private, in the next run too, a file that a command filled with private lines', async () => {
      rig.write({ 'hr/pay.csv': ROWS });
      rig.engine.privacy.mark('hr');
      await results(shell('grep -rh Lisbon . > found.txt; grep -r 701 . > short.txt; echo done > plain.txt'));
      await restart();
      assert.match(
        (await results(read('found.txt'), read('short.txt'), read('plain.txt'))).join(),
        /is private.*is private.*done/s,
      );
    });
  });

  it('lists a private folder without the names in it', async () => {
    rig.write({ 'hr/2026/Kowalski.txt': 'x', 'hr/Ngata.txt': 'y', 'pay.csv': ROWS });
    for (const path of ['hr', 'pay.csv']) rig.engine.privacy.mark(path);
    const told = await results(call('list_files', {}), call('list_files', { glob: 'hr/*Ng*' }));
    assert.match(told[0], /^hr\/ \(private\)$.*^pay\.csv \(private\)$/ms);
    assert.doesNotMatch(told[1], /hr\/ \(private/);
    assert.doesNotMatch(cloud(), PRIVATE);
  });

  it('takes the names in a private folder for private text when a local model lists them', async () => {
    rig.write({ 'hr/Ngata.txt': 'y' });
    rig.engine.privacy.mark('hr');
    rig.agent('a', 'model: ollama/a\ntools: [list_files]');
    rig.script({ a: [calls(call('list_files', {})), calls(call('list_files', { glob: 'hr' })), { text: 'Ok.' }] });
    const listings = events(await rig.run('Go', { chain: 'a' }), 'tool_result');
    assert.deepEqual(
      listings.map((each) => [PRIVATE.test(each.text), each.private]),
      [
        [false, undefined],
        [true, true],
      ],
    );
  });

  it('prints no lines of a private fixture that a command rewrote', async () => {
    rig.write({ 'test/fixtures/pay.csv': ROWS, 'regen.sh': 'echo none > test/fixtures/pay.csv\n' });
    rig.engine.privacy.mark('test/fixtures/pay.csv');
    rig.script({ planner: [calls(plan())], implementer: [calls(shell('sh regen.sh')), { text: 'Done.' }] });
    const { state } = await rig.run('Go');
    assert.match(JSON.stringify(state.verdict!.verdict.weakened), PRIVATE);
    assert.doesNotMatch(JSON.stringify(publicVerdict(state.verdict!.verdict, state)) + cloud(), PRIVATE);
  });

  it('refuses well-known secret files', async () => {
    const files = {
      '.env~': 'A=hunter2\n',
      '.dev.vars': 'A=hunter2\n',
      'terraform.tfvars': 'password = "hunter2"\n',
      '.git-credentials': 'https://me:hunter2@example.com\n',
      '.npmrc': '//example.com/:_password=hunter2\n',
    };
    rig.write({ ...files, 'web/.npmrc': 'save-exact=true\n' });
    git('init', '-q');
    git('remote', 'add', 'origin', 'https://tr0ub4dor-token@example.com/shop.git');
    const told = await results(
      ...[...Object.keys(files), '.git/config', 'web/.npmrc'].map(read),
      shell('git remote -v; git config core.bare'),
    );
    assert.match(told.slice(-2).join(), /save-exact.*example\.com\/shop.*false/s);
    assert.doesNotMatch(cloud(), PRIVATE);
  });

  it('withholds a marked table that was renamed and saved while Baton was closed, and a copy of it', async () => {
    rig.write({ 'pay.csv': ROWS });
    rig.engine.privacy.mark('pay.csv');
    await restart();
    rig.write({ 'draft.tmp': `${ROWS}Cy Okoro,1\n` });
    move('pay.csv', 'staff.csv');
    move('draft.tmp', 'staff.csv');
    copyFileSync(join(rig.folder, 'staff.csv'), join(rig.folder, 'staff copy.csv'));
    await results(
      shell('grep -rh 0 --include=*.csv'),
      call('search', { pattern: '0$' }),
      read('staff.csv'),
      read('staff copy.csv'),
    );
    assert.doesNotMatch(cloud(), PRIVATE);
  });

  it("quotes no private file in a plan's tests, and keeps one private that an agent moves", async () => {
    rig.write({ 'hr/pay.csv': ROWS, 'old/.env': 'DB_PASS=hunter2\n', '.baton/config.yaml': 'private: [hr/pay.csv]\n' });
    const moves = [
      { path: 'hr', to: 'people' },
      { path: 'old', to: 'new' },
    ];
    rig.script({
      planner: [
        calls(plan({ tests: [{ path: 'hr/pay.csv', old_text: 'name,pay', new_text: 'who,pay' }] })),
        calls(plan({ files: moves.map((each) => ({ ...each, action: 'move' })) })),
      ],
      implementer: [calls(...moves.map((each) => call('move_file', each))), { text: 'Done.' }],
    });
    await rig.run('Go');
    assert.deepEqual([rig.read('people/pay.csv'), rig.read('new/.env')], [ROWS, 'DB_PASS=hunter2\n']);
    await restart();
    await results(read('people/pay.csv'), read('new/.env'), shell('grep -rh -e PASS -e 0$ . | cut -d= -f2'));
    assert.doesNotMatch(cloud(), PRIVATE);
  });

  it('keeps a folder private that an agent moves with the folder above it', async () => {
    rig.agent('a', 'tools: [read_file, list_files, move_file]');
    rig.write({ 'data/hr/2024/Kowalski.csv': ROWS, 'data/open.txt': 'Open.\n' });
    rig.engine.privacy.mark('data/hr');
    await results(call('move_file', { path: 'data', to: 'store' }), call('list_files', {}));
    rig.write({ 'store/hr/new.txt': 'tr0ub4dor\n' });
    const told = await results(read('store/hr/new.txt'), read('store/open.txt'));
    assert.match(told[1], /Open\./);
    assert.doesNotMatch(cloud(), PRIVATE);
  });

  it("keeps the path of a private file's copy private once the copy is gone, as diffs still quote it", async () => {
    rig.write({ 'pay.csv': ROWS });
    const { privacy } = rig.engine;
    privacy.mark('pay.csv');
    rig.write({ 'copy.csv': ROWS });
    assert.ok(privacy.isPrivate('copy.csv'));
    rmSync(join(rig.folder, 'copy.csv'));
    assert.ok(privacy.isPrivate('copy.csv'));
    rig.write({ 'copy.csv': 'Something else altogether.\n' });
    assert.ok(!privacy.isPrivate('copy.csv'));
  });

  it('keeps a fresh copy of .env private under the name of a template', async () => {
    rig.write({ '.env': 'DB_PASS=hunter2hunter2\n' });
    assert.ok(rig.engine.privacy.isPrivate('.env'));
    copyFileSync(join(rig.folder, '.env'), join(rig.folder, '.env.example'));
    assert.ok(rig.engine.privacy.isPrivate('.env.example'));
  });

  it('lets a cloud agent add to a template of which .env is still a plain copy', async () => {
    const text = 'SESSION_SECRET=put-your-secret-here\nMAIL_FROM=shop@example.com\n';
    rig.agent('a', 'tools: [read_file, edit_file]');
    rig.write({ '.env.example': text, '.env.dist': text });
    rig.write({ '.env': text });
    await restart();
    const told = await results(
      edit('.env.example', 'MAIL_FROM', 'RETRIES=3\nMAIL_FROM'),
      read('.env.example'),
      read('.env.dist'),
    );
    assert.match(told[1], /put-your-secret-here\n.*RETRIES=3/);
    assert.match(told[2], /put-your-secret-here/);
  });

  it('takes the mark of private work back with its text at Undo, and brings both back at Redo', async () => {
    rig.write({ 'pay.csv': ROWS });
    const { privacy } = rig.engine;
    privacy.mark('pay.csv');
    rig.agent('local', 'model: ollama/local\ntools: [read_file, edit_file, write_file]');
    const edits = calls(
      edit('a.ts', '1', '"Ngata"'),
      edit('b.ts', '1', '151350'),
      write('new.txt', 'Ngata earns the least\n'),
    );
    rig.script({ local: [calls(read('pay.csv')), edits, { text: 'Ok.' }] });
    const run = await rig.run('Go', { chain: 'local' });
    privacy.release('b.ts');
    const hidden = () => ['a.ts', 'b.ts', 'new.txt'].filter((path) => privacy.isPrivate(path));
    assert.deepEqual(hidden(), ['a.ts', 'new.txt']);
    copyFileSync(join(rig.folder, 'new.txt'), join(rig.folder, 'my copy.txt'));
    await run.undo();
    assert.deepEqual([hidden(), privacy.why('my copy.txt')], [[], 'born']);
    await run.redo();
    assert.deepEqual([hidden(), rig.read('new.txt')], [['a.ts', 'new.txt'], 'Ngata earns the least\n']);
  });

  describe('at a release', () => {
    const [RAW, SUM] = ['raw.csv', 'sum.csv'].map((name) => `.baton/artifacts/${name}`);
    async function toRelease() {
      rig.write({ 'pay.csv': ROWS });
      rig.engine.privacy.mark('pay.csv');
      rig.agent('local', 'model: ollama/local\ntools: [read_file, save_artifact]\nhandoffs: [a]');
      const save = (name: string, content: string) => call('save_artifact', { name, content });
      rig.script({
        local: [
          calls(read('pay.csv')),
          calls(save('raw.csv', 'who\nNgata\n'), save('sum.csv', 'total\n151350\n')),
          calls(handoff('a', 'Kowalski earns most.', { files: [RAW, SUM] })),
        ],
        a: [calls(read(RAW), read(SUM)), { text: 'Ok.' }],
      });
      return rig.run('Go', { chain: 'local' });
    }
    const release = async (run: any, kept: string[], edits = {}) => {
      const keep = open(run).parts.flatMap(({ id, label }: any) => (kept.includes(label) ? id : []));
      await run.answer([...run.state.questions.keys()][0], { choice: 'yes', edits, keep });
      await run.settled();
    };

    it('sends only the files that were chosen', async () => {
      const run = await toRelease();
      await release(run, [RAW], { brief: 'One earns most.' });
      assert.match(rig.requests('a')[1].results.join(), /raw\.csv is private.*151350/s);
      assert.doesNotMatch(cloud(), PRIVATE);
    });

    it("asks again with the user's edits when a file changed under the card", async () => {
      const run = await toRelease();
      rig.write({ [SUM]: 'total\n150000\n' });
      await release(run, [RAW], { brief: 'One earns most.' });
      assert.deepEqual(
        [open(run).parts[0].text, open(run).changed, events(run, 'handoff')],
        ['One earns most.', true, []],
      );
      await release(await rig.reopen(run), [RAW]);
      assert.match(cloud(), /One earns most/);
      assert.doesNotMatch(cloud(), PRIVATE);
    });
  });
});
