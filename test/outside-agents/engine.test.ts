import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { processIdentity } from '../../src/commands/process-tree';
import type { Run } from '../../src/core/engine';
import { ChatLog } from '../../src/views/chat/chat-log';
import {
  answer,
  calls,
  events,
  NO,
  notices,
  plan,
  type Rig,
  resume,
  say,
  settled,
  useRig,
  when,
  YES,
} from '../chains/rig';
import { batonCall, scriptedAgent } from './scripted-agent';

const FIXED = 'export const a = 2;\n';
const OLD_TEST = "it('adds', () => {\n  assert.equal(add(1, 1), 2);\n});\n";
const PROOF = 'sh test/a.test.sh';
const PLAN = { tests: [{ path: 'test/a.test.sh', content: 'grep -q "a = 2" a.ts\n' }], proof: [PROOF] };
const fix = { write: { 'a.ts': FIXED } };

const verdictOf = (run: Run) => run.state.verdict!.verdict;
const unlanded = (run: Run) => Object.fromEntries([...run.state.unlanded].map(([path, { why }]) => [path, why]));

describe('an outside agent', () => {
  let rig: Rig;
  let agent: ReturnType<typeof scriptedAgent>;
  const planned = (more: object = {}) => rig.script({ planner: [calls(plan({ ...PLAN, ...more }))] });
  useRig((fresh) => {
    rig = fresh;
    agent = scriptedAgent(join(rig.base, 'agent'));
    rig.settings.acp = { small: agent.command };
    rig.settings.models = { ...rig.settings.models, implementer: 'acp/small' };
    rig.answers.trust = YES;
    planned();
  });

  it('gets the plan and its tests, works in a checkout with no private file or key, and is proven', async () => {
    rig.write({ '.env': 'TOKEN=kq83hfJs72bXp1\n', 'notes/pay.txt': 'Salaries rise by nine percent in May.\n' });
    rig.settings.private = ['notes/**'];
    const git = (...args: string[]) => execFileSync('git', args, { cwd: rig.folder, stdio: 'ignore' });
    git('init');
    git('add', '.');
    git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Start');
    rig.write({ 'b.ts': 'export const b = "uncommitted";\n' });
    agent.play([
      [
        { look: true },
        { say: 'Changing a.' },
        fix,
        { cost: 0.25 },
        { say: `Done.${batonCall('complete_step', { step: 1 })}` },
      ],
    ]);
    process.env.OTHER_API_KEY = 'a-key-of-the-user';
    const run = await rig.start({ text: 'Change a', references: [{ kind: 'file', target: 'b.ts' }] });
    const [live, reopened] = [new ChatLog(), new ChatLog()];
    for (const event of run.state.events) live.apply(event);
    run.subscribe((event) => live.apply(event));
    let streamed = '';
    run.subscribe((event) => event.type === 'delta' && (streamed += event.text));
    await settled(run).finally(() => delete process.env.OTHER_API_KEY);

    assert.equal(verdictOf(run).proven, true);
    assert.equal(rig.read('a.ts'), FIXED);
    const [{ prompt, cwd }, ...more] = agent.seen('prompt');
    assert.deepEqual(more, []);
    for (const part of ['Change a', 'export const a = 1;', 'const b = "uncommitted"', 'grep -q "a = 2"', PROOF])
      assert.ok(prompt.includes(part), part);
    const [{ files, history, env }] = agent.seen('files');
    assert.deepEqual(
      Object.keys(files)
        .filter((path) => !path.startsWith('.baton'))
        .sort(),
      ['a.ts', 'b.ts', 'package.json', 'test/a.test.sh'],
    );
    assert.match(files['b.ts'], /uncommitted/);
    assert.doesNotMatch(prompt + history + JSON.stringify(env), /kq83hf|Salaries|a-key-of-the-user/);
    assert.ok(!cwd.startsWith(rig.folder) && !existsSync(cwd));

    assert.equal(streamed.trim(), 'Changing a.Done.');
    const actions = events(run, 'agent_action').map(({ title, outcome, said }) => [title, outcome, said]);
    assert.deepEqual(actions, [
      ['Write a.ts', 'running', 'Changing a.'],
      ['Write a.ts', 'ok', undefined],
    ]);
    for (const event of run.state.events) reopened.apply(event);
    for (const { window } of [live, reopened]) {
      const rows = window.all.flatMap((item) =>
        item.kind === 'reply'
          ? item.text
          : item.kind === 'tool' && !item.check
            ? `${item.name} ${item.subject} ${item.outcome}`
            : [],
      );
      assert.deepEqual(rows.slice(-3), ['Changing a.', 'edit_file a.ts ok', 'Done.']);
    }
    const { text, cost } = events(run, 'reply').at(-1)!;
    assert.deepEqual([text, cost, verdictOf(run).steps[0].ticked], ['Done.', 0.25, true]);
    await run.undo();
    assert.equal(rig.read('a.ts'), 'export const a = 1;\n');
  });

  it('lands only what the plan allows, and the rest is named and can be kept', async () => {
    rig.write({ '.gitignore': 'dist\n', '.env': 'A=1\n', 'c.ts': 'c\n' });
    const files = ['a.ts', 'c.ts'].map((path) => ({ path, action: 'edit' }));
    planned({ files: [...files, { path: 'l', action: 'create' }], protect: ['package.json'], forbid: ['TODO'] });
    const strays = {
      'b.ts': null,
      'new.ts': 'new\n',
      'package.json': '[]',
      'test/a.test.sh': 'true\n',
      'c.ts': 'TODO\n',
    };
    agent.play([[fix, { write: { ...strays, '.env': 'A=2\n', 'dist/a.js': '' } }, { link: ['l', 'a.ts'] }]]);
    const run = await rig.run('Change a');
    assert.deepEqual(unlanded(run), {
      '.env': 'private',
      'b.ts': 'scope',
      'c.ts': 'rule',
      l: 'special',
      'new.ts': 'scope',
      'package.json': 'protected',
      'test/a.test.sh': 'locked',
    });
    assert.deepEqual([verdictOf(run).outside, verdictOf(run).reasons], [[], ['unfinished']]);
    assert.deepEqual(
      ['new.ts', 'dist/a.js', 'package.json', '.env'].map((path) => rig.read(path)),
      [undefined, undefined, '{}\n', 'A=1\n'],
    );
    assert.equal(readFileSync(run.state.unlanded.get('new.ts')!.saved!, 'utf8'), 'new\n');

    await assert.rejects(run.keepUnlanded(['new.ts', '.env']), /\.env cannot be kept/);
    assert.equal(rig.read('new.ts'), undefined);
    const reopened = await rig.reopen(run);
    await reopened.keepUnlanded(['new.ts', 'b.ts', 'l']);
    await settled(reopened);
    assert.deepEqual([rig.read('new.ts'), rig.read('b.ts'), rig.read('l')], ['new\n', undefined, FIXED]);
    assert.deepEqual([verdictOf(reopened).proven, reopened.state.unlanded.size], [true, 4]);
    await reopened.undo();
    assert.deepEqual([rig.read('new.ts'), rig.read('b.ts')], [undefined, 'export const b = 1;\n']);
  });

  it('lands a move, a mode and bytes that are not text', async () => {
    rig.write({ 'run.sh': 'true\n' });
    const files = [
      { path: 'a.ts', action: 'edit' },
      { path: 'run.sh', action: 'edit' },
      { path: 'b.ts', action: 'move', to: 'lib/b.ts' },
      { path: 'b.bin', action: 'create' },
    ];
    planned({ files, forbid: ['const b'] });
    agent.play([
      [
        fix,
        { write: { 'b.ts': null, 'lib/b.ts': 'export const b = 1;\n', 'b.bin': '\0\u0001\r\n' } },
        { chmod: 'run.sh' },
      ],
    ]);
    const run = await rig.run('Change a');
    assert.deepEqual([unlanded(run), verdictOf(run).proven], [{}, true]);
    assert.deepEqual([rig.read('b.ts'), rig.read('b.bin')], [undefined, '\0\u0001\r\n']);
    assert.ok(statSync(join(rig.folder, 'run.sh')).mode & 0o100);
  });

  it('is caught when it weakens a test that the plan lets it edit', async () => {
    rig.write({ 'test/add.test.js': OLD_TEST });
    planned({ files: ['a.ts', 'test/add.test.js'].map((path) => ({ path, action: 'edit' })) });
    agent.play([[fix, { write: { 'test/add.test.js': OLD_TEST.replace('it(', 'it.skip(') } }]]);
    assert.deepEqual(verdictOf(await rig.run('Change a')).reasons, ['tests']);
  });

  for (const resumes of [true, false]) {
    it(`repairs a failed verdict, in ${resumes ? 'the same' : 'a new'} session`, async () => {
      const cheat = { write: { 'a.ts': 'export const a = 3;\n', 'test/a.test.sh': 'true\n' } };
      agent.play(
        [
          [cheat, { cost: 1 }, { say: 'First try.' }],
          [{ look: true }, fix, { cost: 1.5 }],
        ],
        { resumes },
      );
      const run = await rig.run('Change a');
      assert.deepEqual(
        events(run, 'verdict').map(({ verdict }) => verdict.state),
        ['failed', 'clean'],
      );
      const [first, second] = agent.seen('prompt');
      assert.deepEqual([second.resumed, second.cwd], [resumes, first.cwd]);
      assert.match(second.prompt, /Repair this[^]*test\/a\.test\.sh: it holds the plan’s approved tests/);
      assert.equal(second.prompt.includes('First try.'), !resumes);
      assert.match(agent.seen('files')[0].files['test/a.test.sh'], /^grep/);
      assert.deepEqual(
        events(run, 'reply')
          .slice(1)
          .map(({ text, cost }) => [text, cost]),
        [
          ['First try.', 1],
          ['', resumes ? 0.5 : 1.5],
        ],
      );
    });
  }

  it('has its requests for permission answered from the plan', async () => {
    rig.write({ '.env': 'A=1\n' });
    rig.settings.allow = ['make lint'];
    const requests = [
      [{ kind: 'edit', file: 'a.ts' }, true],
      [{ kind: 'edit', file: 'b.ts' }, false],
      [{ kind: 'edit', file: 'test/a.test.sh' }, false],
      [{ kind: 'edit', file: join(rig.folder, 'a.ts') }, false],
      [{ kind: 'edit', input: {} }, false],
      [{ kind: 'read', file: 'b.ts' }, true],
      [{ kind: 'read', file: join(rig.folder, '.env') }, false],
      [{ kind: 'search', file: rig.folder }, false],
      [{ kind: 'execute', input: { command: PROOF } }, true],
      [{ kind: 'execute', input: { command: ['bash', '-lc', 'make lint'] } }, true],
      [{ kind: 'execute', input: { command: `${PROOF}; touch x` } }, false],
      [{ kind: 'fetch', input: { url: 'https://example.com/' } }, false],
    ] as const;
    agent.play([[...requests.map(([ask]) => ({ ask })), fix]]);
    const run = await rig.run('Change a');
    assert.deepEqual(
      agent.seen('answer').map((each) => each.answer),
      requests.map(([, allowed]) => (allowed ? 'allow_once' : 'reject_once')),
    );
    assert.deepEqual(
      rig.asked.map(({ kind }) => kind),
      ['approval', 'trust'],
    );
    assert.equal(
      events(run, 'agent_action').find(({ outcome }) => outcome === 'refused')?.output,
      'b.ts: the plan does not allow it',
    );
  });

  it('is noticed when it writes to the real workspace, and lines that changed there are merged or kept', async () => {
    rig.write({ 'a.ts': 'export const a = 1;\n\n\n// end\n', 'c.ts': 'c\n' });
    planned({ files: ['a.ts', 'c.ts'].map((path) => ({ path, action: 'edit' })) });
    const real = { 'a.ts': 'export const a = 1;\n\n\n// mine\n', 'b.ts': 'b\n', 'c.ts': 'mine\n' };
    const direct = Object.fromEntries(Object.entries(real).map(([path, text]) => [join(rig.folder, path), text]));
    agent.play([[{ write: { ...direct, 'a.ts': `${FIXED}\n\n// end\n`, 'c.ts': 'theirs\n' } }]]);
    const run = await rig.run('Change a');
    assert.match(notices(run), /changed in the workspace while small was working.*: a\.ts, b\.ts, c\.ts/);
    assert.deepEqual(
      [verdictOf(run).reasons, verdictOf(run).outside],
      [['outside'], [{ path: 'b.ts', command: 'acp/small' }]],
    );
    assert.deepEqual(
      [rig.read('a.ts'), rig.read('c.ts'), unlanded(run)],
      [`${FIXED}\n\n// mine\n`, 'mine\n', { 'c.ts': 'conflict' }],
    );
  });

  it('starts only with consent, which is asked for once, and never as a local model', async () => {
    agent.play([[fix]]);
    delete rig.answers.trust;
    const run = await answer(await rig.run('Change a'), NO);
    assert.match(run.state.error!.message, /small was not started/);
    assert.deepEqual([agent.prompts(), rig.read('test/a.test.sh')], [[], undefined]);
    await answer(await resume(run), { choice: 'always' });
    assert.equal(verdictOf(run).proven, true);
    await say(await rig.reopen(run), 'Why?');
    assert.deepEqual([agent.prompts().length, rig.asked.filter(({ kind }) => kind === 'trust').length], [2, 2]);

    Object.assign(rig.settings, { local: ['acp'], localOnly: true });
    await assert.rejects(rig.engine.models.info('acp/small'), { code: 'local_only' });
  });

  it('says that it needs a sign-in, and goes on after it', async () => {
    agent.play([[fix]], { signedOut: true });
    const run = await rig.run('Change a');
    assert.deepEqual(
      [run.state.error?.code, /small needs you to sign in/.test(run.state.error!.message)],
      ['sign_in', true],
    );
    agent.play([[fix]]);
    assert.equal(verdictOf(await resume(run)).proven, true);
  });

  const endings = {
    'a crash': [{ crash: 'Out of memory.' }, /small exited before it had finished \(status 7\)[^]*Out of memory/],
    'an error': [{ fail: { code: -32603, message: 'Usage limit reached' } }, /small reported an error: Usage limit/],
    silence: [{ hang: true }, /small was silent for 3 s/],
    Stop: [{ say: 'Waiting', hang: true }, undefined],
  } as const;
  for (const [name, [step, message]] of Object.entries(endings)) {
    it(`loses nothing to ${name}, and leaves no process behind`, async () => {
      agent.play([[{ daemon: true }, fix, step], [{ say: 'It was done already.' }]]);
      const run = await rig.start('Change a');
      if (name === 'silence') {
        await when(run, ({ type }) => type === 'agent_started');
        rig.settings.commandTimeoutSeconds = 3;
      }
      if (!message) await when(run, ({ type }) => type === 'delta').then(() => run.stop());
      await settled(run);
      if (message) assert.match(run.state.error!.message, message);
      else assert.deepEqual([run.state.status, agent.seen('cancelled').length], ['stopped', 1]);
      assert.deepEqual(agent.seen('pids')[0].pids.map(processIdentity), [undefined, undefined]);
      assert.deepEqual([rig.read('a.ts'), unlanded(run)], ['export const a = 1;\n', { 'a.ts': 'interrupted' }]);

      delete rig.settings.commandTimeoutSeconds;
      const resumed = await resume(await rig.reopen(run));
      assert.match(agent.prompts()[1], /Your last turn was interrupted.*a\.ts/);
      assert.deepEqual([verdictOf(resumed).proven, rig.read('a.ts'), unlanded(resumed)], [true, FIXED, {}]);
    });
  }

  it('takes over after a model has failed, with consent asked before that model starts', async () => {
    rig.settings.models = { ...rig.settings.models, implementer: 'openai/implementer' };
    rig.answers.trust = () => (assert.deepEqual(rig.requests('implementer'), []), YES);
    agent.play([[fix]]);
    const run = await rig.run('Change a', { escalate: ['acp/small'] });
    assert.match(agent.prompts()[0], /Another model has tried this plan and failed/);
    assert.deepEqual([verdictOf(run).proven, rig.read('a.ts')], [true, FIXED]);
  });

  it('wins a race against another agent, which is ended', async () => {
    const slow = scriptedAgent(join(rig.base, 'slow'));
    rig.settings.acp = { small: slow.command, quick: agent.command };
    slow.play([[{ write: { 'a.ts': 'slow\n' }, hang: true }]]);
    agent.play([[fix, { write: { 'new.ts': 'new\n' } }]]);
    const run = await rig.run('Change a', { race: ['acp/quick'] });
    const winner = rig.engine.open(run.state.race!.winner!);
    assert.deepEqual([rig.read('a.ts'), unlanded(winner), unlanded(run)], [FIXED, { 'new.ts': 'scope' }, {}]);
    await winner.keepUnlanded(['new.ts']);
    assert.deepEqual([verdictOf(await settled(winner)).proven, rig.read('new.ts')], [true, 'new\n']);
  });

  it('is noticed in the real workspace from an isolated run too', async () => {
    agent.play([[fix, { write: { [join(rig.folder, 'b.ts')]: 'b\n' } }]]);
    const run = await rig.run('Change a', { isolate: true });
    assert.match(notices(run), /changed in the workspace while small was working.*: b\.ts$/m);
    assert.deepEqual([verdictOf(run).proven, rig.read('a.ts')], [true, 'export const a = 1;\n']);
  });

  it('plans too, so that no model is called', async () => {
    rig.settings.models = { default: 'acp/small' };
    const submit = (more: object) => ({
      say: `Here is the plan.${batonCall('submit_plan', { ...(plan(PLAN).arguments as object), ...more })}`,
    });
    const widen = batonCall('request_scope', { why: 'It is needed.', files: [{ path: 'b.ts', action: 'edit' }] });
    agent.play([
      [{ write: { 'a.ts': 'early\n' } }, submit({ steps: [] })],
      [submit({})],
      [fix, { say: widen }],
      [{ write: { 'b.ts': 'b\n' } }],
    ]);
    rig.answers.scope = YES;
    const run = await rig.run('Change a');
    assert.match(agent.prompts()[1], /Bad arguments for submit_plan/);
    assert.deepEqual(
      events(run, 'unlanded')[0].changes.map(({ why }) => why),
      ['role'],
    );
    assert.deepEqual([verdictOf(run).proven, rig.read('b.ts'), rig.server.requests], [true, 'b\n', []]);
  });
});
