import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { call } from '../support/script';
import { calls, edit, events, NO, plan, type Rig, resume, settled, shell, useRig, YES } from '../chains/rig';
import { commitAll, git, needsSandbox, useEnvironment } from './support';

const testFile = (tests: Record<string, string>) =>
  `const { test } = require('node:test');\nconst assert = require('node:assert');\nconst fs = require('node:fs');\n${Object.entries(
    tests,
  )
    .map(([name, body]) => `test('${name}', async () => { ${body} });\n`)
    .join('')}`;
const PROOF = { proof: ['grep -q 2 a.ts'] };

describe('runs in the sandbox', () => {
  needsSandbox();
  const setEnvironment = useEnvironment();
  let rig: Rig;
  let server: Server | undefined;
  useRig((fresh) => {
    rig = fresh;
    rig.settings.sandbox = true;
  });
  afterEach(() => server?.close());

  const results = (run: any) =>
    events(run, 'tool_result').flatMap(({ name, text }) => (name === 'run_command' ? text : []));
  const implementing = (more: Record<string, unknown>, ...first: any[]) => {
    rig.script({
      planner: [calls(plan(more))],
      implementer: [...first.map((each) => calls(each)), calls(edit('a.ts', '1', '2')), { text: 'Done.' }],
    });
    return rig.run('Change a.');
  };
  const looking = async (...commands: string[]) => {
    rig.script({ planner: [...commands.map((command) => calls(shell(command))), { text: 'Done.' }] });
    return results(await rig.run('Look.'));
  };
  const listening = (address: any): Promise<number> =>
    new Promise((resolve) => {
      server = createServer((socket) => socket.end()).listen(address, () =>
        resolve((server!.address() as AddressInfo).port),
      );
    });
  const needingNetwork = async () => {
    const port = await listening({ port: 0, host: '127.0.0.1' });
    const connect = `await require('node:events').once(require('node:net').connect(${port}, '127.0.0.1').resume(), 'close')`;
    rig.write({ 'net.test.js': testFile({ reaches: connect }) });
    return { checks: ['node --test net.test.js'] };
  };

  it('throws a look’s writes away, says so, and keeps /tmp for the next', async () => {
    const [wrote, after] = await looking('echo 3 >a.ts; echo kept >/tmp/note', 'cat a.ts /tmp/note');
    assert.match(wrote, /Sandbox: it tried to write .*nothing was kept/);
    assert.equal(after, 'Exit code 0.\nexport const a = 1;\nkept\n');
    assert.deepEqual(readdirSync(rig.folder), ['a.ts', 'b.ts', 'package.json']);
  });

  it('lets the commands of one run reach each other’s servers', async () => {
    const serve = `node -e "http.createServer((q, s) => s.end('served')).listen(8123, '127.0.0.1')"`;
    const fetch = 'until echo >/dev/tcp/127.0.0.1/8123; do sleep 0.1; done 2>/dev/null; echo reached';
    const run = await implementing({}, call('run_command', { command: serve, background: true }), shell(fetch));
    assert.match(results(run)[1], /^Exit code 0.\nreached/);
  });

  it('never takes a refused connection for an old failure, and offers the network', async () => {
    rig.answers.scope = NO;
    const run = await implementing({ ...(await needingNetwork()), ...PROOF });
    assert.deepEqual(
      rig.asked.flatMap((question) => (question.kind === 'scope' ? [question.needs] : [])),
      [['network']],
    );
    const { reasons, checks } = run.state.verdict!.verdict;
    assert.deepEqual([reasons, checks[0].denied], [['check'], [{ kind: 'network' }]]);

    await run.grant(['network']);
    assert.equal((await settled(run)).state.verdict?.verdict.state, 'clean');
    assert.match(rig.read('.baton/plans/change-a.md')!, /^needs: \[network\]$/m);
  });

  it('does not count a test as fixed that only the network mended', async () => {
    rig.answers.scope = YES;
    const run = await implementing(await needingNetwork());
    const { state, proven, tests } = run.state.verdict!.verdict;
    assert.deepEqual([state, proven, tests?.fixed], ['clean', false, []]);
    assert.equal(events(run, 'verdict').length, 1);
  });

  it('gives no command the network under Local only', async () => {
    const checks = await needingNetwork();
    rig.settings = {
      sandbox: true,
      localOnly: true,
      local: ['chat'],
      models: { planner: 'chat/planner', implementer: 'chat/implementer' },
    };
    const run = await implementing({ ...checks, needs: ['network'] });
    assert.deepEqual(run.state.verdict?.verdict.reasons, ['check']);
    assert.deepEqual(
      rig.asked.map(({ kind }) => kind),
      ['approval'],
    );
  });

  it('notices a check that quietly wants .env, and lets it read that once the user agrees, also in a copy', async () => {
    const loaded = "assert.ok(fs.readFileSync('.e' + 'nv', 'utf8').length > 0)";
    rig.write({
      '.env': 'TOKEN=env-secret-0815\n',
      'env.test.js': testFile({ loaded }),
      'show.sh': 'cat .env; grep -q 2 a.ts && test -s .env',
    });
    rig.answers.scope = YES;
    const run = await implementing({ checks: ['node --test env.test.js'], proof: ['sh show.sh'] });
    assert.deepEqual(run.state.approvedPlan?.plan.needs, ['private']);
    assert.equal(run.state.verdict?.verdict.proven, true);
    assert.ok(events(run, 'effect_ended').some(({ id }) => id.startsWith('copy:')));
    assert.doesNotMatch(JSON.stringify([run.state.events, rig.server.requests]), /env-secret/);
  });

  it('keeps a private row out of a failed assertion, in the workspace and in a copy', async () => {
    const parsed =
      "const [name, pay] = fs.readFileSync('data/' + 'pay.csv', 'utf8').split(','); assert.deepEqual({ pay: pay / 7, name: name.toUpperCase() }, {})";
    rig.write({ 'data/pay.csv': 'annabel,91000\n', 'pay.test.js': testFile({ parsed }) });
    rig.settings.private = ['data/'];
    rig.answers.scope = NO;
    rig.write({ 'proof.sh': 'node --test pay.test.js; grep -q 2 a.ts' });
    const run = await implementing({ checks: ['node --test pay.test.js'], proof: ['sh proof.sh >&2 | cat'] });
    assert.deepEqual(
      run.state.verdict?.verdict.checks[0].denied?.map(({ kind }) => kind),
      ['private'],
    );
    assert.doesNotMatch(
      JSON.stringify([run.state.events, rig.server.requests]),
      /ANNABEL|(?<![\da-f])13000(?![\da-f])/,
    );
  });

  it('lets a check in a scratch copy write neither the workspace nor its dependencies, and so takes no snapshot', async () => {
    const stray = `case $PWD in */copies/*) echo 0 > ${rig.folder}/b.ts; echo 0 > node_modules/x/x.js; esac`;
    rig.write({ '.gitignore': 'node_modules\n', 'node_modules/x/x.js': 'x\n', 'check.sh': `${stray}; grep -q 2 a.ts` });
    commitAll(rig.folder);
    rig.write({ 'a.ts': 'export const a = 2;\n' });
    const run = await resume(await rig.engine.verify({ checks: ['sh check.sh'] }));
    const inCopy = [...run.state.effects.values()].filter(({ started }) => started.id.startsWith('copy:'));
    assert.deepEqual(
      inCopy.map(({ started, ended }) => [started.intent.kind, ended!.output!.match(/Read-only/g)?.length]),
      Array(3).fill(['look', 2]),
    );
    assert.deepEqual(
      [run.state.verdict!.verdict.proven, rig.read('b.ts'), rig.read('node_modules/x/x.js')],
      [true, 'export const b = 1;\n', 'x\n'],
    );
  });

  it('hides private files from a proof in a scratch copy', async () => {
    rig.write({ 'key.pem': 'pem-secret\n', 'proof.sh': 'wc -c <key.pem; pwd; grep -q 2 a.ts' });
    rig.settings.allow = ['true'];
    const run = await implementing({ proof: ['sh proof.sh'] }, call('run_command', { command: 'true', writes: true }));
    const inCopy = events(run, 'effect_ended').filter(({ id }) => id.startsWith('copy:'));
    assert.ok(inCopy.length > 0 && inCopy.every(({ output }) => /Permission denied[^]*copies/.test(output!)));
    assert.equal(run.state.verdict?.verdict.proven, true);
  });

  it('lets an isolated run write its own checkout, and neither write the workspace nor read its private files', async () => {
    const script = `touch made.log ${rig.folder}/stray; cat key.pem ${rig.folder}/key.pem; git status --short; ls made.log; false`;
    rig.write({ 'key.pem': 'pem-secret\n', '.gitignore': '*.log\n', 'try.sh': script });
    commitAll(rig.folder);
    rig.script({
      planner: [calls(plan({ checks: ['sh try.sh'] }))],
      implementer: [calls(edit('a.ts', '1', '2')), { text: 'Done.' }],
    });
    rig.answers.scope = NO;
    const { output, denied } = (await rig.run('Change a.', { isolate: true })).state.verdict!.verdict.checks[0];
    assert.deepEqual(denied?.find(({ kind }) => kind === 'private')?.paths, ['key.pem']);
    assert.match(
      output,
      /^touch: .*stray.*Read-only.*\n(?:cat: .*key.pem: (?:Permission denied|No such).*\n){2} M a.ts\n[^]*made.log\n$/,
    );
  });

  it('opens Docker’s socket to checks that need it, and to nothing else', async () => {
    const socket = join(rig.base, 'docker.sock');
    await listening(socket);
    setEnvironment({ DOCKER_HOST: `unix://${socket}` });
    rig.write({ 'ping.js': "require('net').connect(process.env.DOCKER_HOST.slice(7)).resume()" });
    const run = await implementing({ checks: ['node ping.js'], needs: ['docker'] }, shell('node ping.js'));
    assert.match(results(run)[0], /Sandbox: Docker is closed/);
    assert.equal(run.state.verdict?.verdict.state, 'clean');
  });

  it('tells a planner that .env read as empty although a pipe hides the failure, and blames no part for a write', async () => {
    rig.write({ '.env': 'TOKEN=not-for-the-cloud\n', 'load.sh': 'grep TOKEN .env\n' });
    const [piped, writing] = await looking('sh load.sh | tail', 'sh load.sh; touch made');
    assert.match(piped, /^Exit code 0\.\n\[Sandbox: .*read as empty \(\.env\)/);
    assert.doesNotMatch(writing, /list of commands/);
  });

  it('names a folder outside that a command missed, and opens it by the user’s setting', async () => {
    const library = join(rig.base, 'library');
    mkdirSync(library);
    writeFileSync(join(library, 'file'), 'shared');
    assert.match((await looking(`cat ${library}/file`))[0], /Sandbox: .*library is outside .* sandbox_read/);
    rig.settings.sandboxRead = [library];
    assert.equal((await looking(`cat ${library}/file`))[0], 'Exit code 0.\nshared');
  });

  it('shows a toolchain under the home folder and its settings, without logins or a project that is on PATH', async () => {
    const home = join(rig.base, 'user');
    const files = {
      '.nvm/versions/v1/bin/tool': '#!/bin/sh\ncat "$(dirname "$0")/../lib/text"',
      '.nvm/versions/v1/lib/text': 'installed\n',
      'work/.git/HEAD': '',
      'work/bin/other': '',
      'work/lib/text': 'project\n',
      '.npmrc': 'registry=https://user:hunter2@example.com/\n//example.com/:_authToken=hunter2\n',
    };
    rig.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [`../user/${path}`, text])));
    setEnvironment({ HOME: home, PATH: `${home}/.nvm/versions/v1/bin:${home}/work/bin:${process.env.PATH}` });
    const [output] = await looking('sh ~/.nvm/versions/v1/bin/tool; cat ~/.npm[r]c; ls ~/work');
    assert.equal(output, 'Exit code 0.\ninstalled\nregistry=https://example.com/\n\nbin\n');
  });

  it('hides a private file that appears between two looks, also among so many folders that they are watched', async () => {
    rig.write(Object.fromEntries(Array.from({ length: 250 }, (_, index) => [`many/${index}/file`, ''])));
    const count = calls(shell('for file in $(find many ! -type d -name "k*"); do wc -c <$file; done'));
    const adding = (path: string) => () => (rig.write({ [path]: 'pem-secret\n' }), count);
    rig.script({
      planner: [
        calls(shell('true')),
        calls(shell('true 2')),
        adding('many/7/key.pem'),
        adding('many/new/deep/key.pem'),
        { text: 'Done.' },
      ],
    });
    const denied = results(await rig.run('Look.')).map((text) => text.match(/Permission denied/g)?.length);
    assert.deepEqual(denied, [undefined, undefined, 1, 2]);
  });

  describe('git', () => {
    const history = (folder: string) => {
      for (const text of ['first', 'second']) {
        for (const name of ['key.pem', 'notes.txt'])
          writeFileSync(join(folder, name), `${text} ${name === 'key.pem' ? 'pem-secret' : 'note'}\n`);
        commitAll(folder, text);
        if (text === 'first') git(folder, 'gc', '-q');
      }
    };
    // In capitals that the guard, which would mask a leak, does not know.
    const LOG = 'git log -p | tr a-z N-ZA-M';
    const decoded = (text: string) =>
      text.replace(/[A-Z]/g, (letter) => String.fromCharCode(65 + ((letter.charCodeAt(0) - 52) % 26)));

    it('works for the other files while private ones are hidden, and commits when allowed', async () => {
      history(rig.folder);
      git(rig.folder, 'remote', 'add', 'origin', 'https://user:hunter2@example.com/x.git');
      const [status, log, remote] = await looking('git status --short; git diff', LOG, 'git remote get-url origin');
      assert.equal(status, 'Exit code 0.');
      assert.match(decoded(log), /-FIRST NOTE\n\+SECOND NOTE[^]*HIS FILE IS PRIVATE/);
      assert.doesNotMatch(decoded(log), /PEM-SECRET|fatal|error/);
      assert.equal(remote, 'Exit code 0.\nhttps://example.com/x.git\n');

      rig.settings.allow = ['git'];
      const commit = shell('git add b.ts && git -c user.name=T -c user.email=t@example.com commit -qm third');
      rig.write({ 'b.ts': 'changed\n' });
      const run = await implementing({}, commit, shell('git config core.pager planted'), shell('git gc'));
      assert.deepEqual(
        results(run).map((text) => text.startsWith('Exit code 0')),
        [true, false, false],
      );
      assert.match(git(rig.folder, 'log', '--stat', '-1'), /third\s+b\.ts[^\n]*\n 1 file/);
      assert.equal(git(rig.folder, 'show', 'HEAD~2:key.pem'), 'first pem-secret\n');
      git(rig.folder, 'fsck', '--full');
    });

    it('guards the real git folders of a worktree and of its submodule', async () => {
      const [main, library] = ['main', 'library'].map((name) => join(rig.base, name));
      for (const folder of [main, library]) mkdirSync(folder);
      for (const folder of [main, library]) history(folder);
      const worktree = join(rig.base, 'worktree');
      git(main, 'worktree', 'add', '-q', worktree);
      git(worktree, 'submodule', 'add', '-q', library, 'sub');
      const script = `${LOG}; cd sub; ${LOG}; for folder in . ..; do cd $folder; git config user.name planted; echo x >>.git; touch "$(git rev-parse --git-path hooks)/planted"; git tag planted; done; ls ${main}`;
      rig.write({ '../worktree/a.ts': '1', '../worktree/try.sh': script });
      rig.host.roots = [{ name: 'worktree', path: worktree }];
      const { output } = (await implementing({ checks: ['sh try.sh'] })).state.verdict!.verdict.checks[0];
      assert.equal(decoded(output).match(/\+SECOND NOTE/g)?.length, 2);
      assert.equal(output.match(/Read-only file system/g)?.length, 8);
      assert.doesNotMatch(decoded(output), /PEM-SECRET|^notes.txt/m);
    });

    it('copies nothing in through a link that a command has left in a repository', async () => {
      history(rig.folder);
      writeFileSync(join(rig.base, 'diary'), 'home-secret\n');
      symlinkSync(join(rig.base, 'diary'), join(rig.folder, '.git/objects/info/alternates'));
      assert.doesNotMatch((await looking('cat .git/objects/info/alternates; git log -p'))[0], /secret/);
    });

    it('does not follow a .git file that names someone else’s repository', async () => {
      const other = join(rig.base, 'other');
      mkdirSync(other);
      history(other);
      rig.write({ '.git': `gitdir: ${other}/.git\n` });
      assert.match((await looking('git log'))[0], /not a git repository/);
    });
  });
});

describe('runs with the sandbox turned off', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));

  it('asks before a command, and says on the plan’s card that checks have the user’s rights', async () => {
    rig.settings.sandbox = false;
    rig.answers.command = NO;
    rig.script({
      planner: [calls(plan({ checks: ['touch ../outside'] }))],
      implementer: [calls(shell('node -v')), calls(edit('a.ts', '1', '2')), { text: 'Done.' }],
    });
    await rig.run('Change a.');
    assert.deepEqual(
      rig.asked.map((question: any) => [question.kind, question.unsandboxed]),
      [
        ['approval', true],
        ['command', undefined],
      ],
    );
    assert.ok(existsSync(join(rig.base, 'outside')));
  });

  it('is the user’s choice, and not a repository’s', () => {
    rig.settings.sandbox = undefined;
    rig.write({ '.baton/config.yaml': 'sandbox: false\nsandbox_read: [/]\n' });
    assert.deepEqual([rig.engine.settings().sandbox, rig.engine.settings().sandboxRead], [true, []]);
    rig.write({ '../home/config.yaml': 'sandbox: false\n' });
    assert.equal(rig.engine.settings().sandbox, false);
  });
});
