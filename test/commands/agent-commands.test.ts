import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { processIdentity } from '../../src/commands/process';
import {
  answer,
  calls,
  edit,
  events,
  held,
  NO,
  open,
  plan,
  type Rig,
  settled,
  shell,
  useRig,
  when,
  YES,
} from '../chains/rig';
import { needsSandbox } from '../sandbox/support';
import { call } from '../support/script';

const DONE = { text: 'Done.' };
const command = (line: string, more = {}) => call('run_command', { command: line, ...more });
const results = (run) => events(run, 'tool_result').flatMap(({ name, text }) => (name === 'submit_plan' ? [] : text));
/** Calls a tool with the id that the last result named. */
const withId =
  (tool: string, more = {}) =>
  ({ body }) =>
    calls(
      call(tool, {
        id: [...JSON.stringify(body).matchAll(/(?:Command|with id) \\"([^\\]+)\\"/g)].at(-1)?.[1],
        ...more,
      }),
    );
const pids = (run) => events(run, 'process_started').map(({ pid }) => pid);

describe("an agent's commands", function () {
  if (process.platform === 'win32') return;
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.settings.sandbox = false;
    rig.settings.allow = ['sh'];
  });
  const implement = (replies, planned = {}) =>
    rig.script({ planner: [calls(plan(planned))], implementer: [...replies, DONE] });

  it('run in a folder, for a time, and are refused by part', async () => {
    rig.write({ 'web/x.sh': 'basename "$PWD"' });
    rig.answers.command = NO;
    implement([
      calls(
        command('sh x.sh 2>&1 | tail -1', { cwd: 'web' }),
        command('sh -c "sleep 60"', { timeout_seconds: 0.1 }),
        shell('sh web/x.sh && rm a.ts'),
        command('sh x.sh', { cwd: '..' }),
        shell('sh -c "sleep 60" &'),
      ),
    ]);
    const [inFolder, late, refused, outside, detached] = results(await rig.run('Go'));
    assert.equal(inFolder, 'Exit code 0.\nweb\n');
    assert.match(late, /Stopped after 0.1 s[^]*timeout_seconds/);
    assert.match(refused, /not allowed `rm a.ts`, so the line did not run[^]*Allowed: `sh …`/);
    assert.match(outside, /outside/);
    assert.match(detached, /set background/);
    assert.deepEqual(
      rig.asked.flatMap((question: any) => question.part ?? []),
      ['rm a.ts'],
    );
  });

  it('give back what was cut, with private text masked', async () => {
    rig.write({ '.env': 'TOKEN=canary-0123456789abcdef\n', 'long.sh': 'seq 10000; cat .e"$1"nv; seq 10001 20000' });
    implement([calls(shell('sh long.sh')), withId('read_output', { start_line: 9999 })]);
    const run = await rig.run('Go');
    const [cut, page] = results(run);
    assert.doesNotMatch(cut, /^10000$/m);
    assert.match(page, /exit code 0\.\n9999\n10000\n.*\n10001\n[^]*Call read_output again/);
    assert.doesNotMatch(JSON.stringify([run.state.events, rig.server.requests]), /canary/);
  });

  it('go on in the background through a question, and end before the checks', async () => {
    rig.write({
      'serve.sh':
        'echo $$ > ../pid; echo ready; until [ -e ../go ]; do sleep 0.05; done; echo hit; touch ../hit; sleep 60',
    });
    implement(
      [
        calls(command('sh serve.sh', { background: true })),
        calls(shell('touch ../go; until [ -e ../hit ]; do sleep 0.05; done; sleep 0.1')),
        withId('read_output'),
        calls(edit('a.ts', '1', '2')),
      ],
      { checks: ['! kill -0 "$(cat ../pid)"'] },
    );
    const run = await rig.run('Go');
    assert.deepEqual([open(run).kind, run.backgroundCommands().length], ['command', 1]);
    await answer(run, YES);
    assert.match(results(run)[0], /is running in the background.*\nready$/);
    assert.match(results(run)[2], /is running in the background.*\nhit$/);
    assert.deepEqual([run.state.verdict?.verdict.state, run.backgroundCommands()], ['clean', []]);
  });

  it('are stopped by their agent, by the user, and with the run, and the agent is told', async () => {
    const reply = held(calls(shell('false')));
    const serve = command('sh -c "sleep 60"', { background: true });
    implement([calls(serve, serve, serve), withId('stop_command'), reply.reply]);
    const run = await rig.start('Go');
    await reply.reached;
    const [first, ...others] = run.backgroundCommands();
    await run.stopCommand(first.id);
    assert.deepEqual([others.length, pids(run).filter(processIdentity).length], [1, 1]);
    reply.release();
    await settled(run);
    rig.answers.command = NO;
    await run.stop();
    assert.deepEqual(pids(run).filter(processIdentity), []);
    await run.send({ text: 'Go on' });
    await settled(run);
    assert.match(
      events(run, 'note')[0].text,
      /^The background.* was stopped by the user\.\nThe background.* ended when the run did\.$/,
    );
  });

  it('end in the background at the time limit that their agent chose', async () => {
    const reply = held(calls(shell('sh -c true')));
    implement([calls(command('sh -c "sleep 600"', { background: true, timeout_seconds: 0.1 })), reply.reply]);
    const run = await rig.start('Go');
    await reply.reached;
    while (run.backgroundCommands().length > 0) await sleep(20);
    assert.match(events(run, 'effect_ended')[0].output!, /Stopped after 0.1 s/);
    assert.deepEqual(pids(run).filter(processIdentity), []);
    reply.release();
    await settled(run);
  });

  it("keep their changes in the background apart from the agent's edits, as of unknown author", async () => {
    rig.write({
      'watch.sh': 'echo "// made" >> a.ts; until grep -q 2 a.ts; do sleep 0.05; done; echo x > b.ts; sleep 60',
    });
    implement([
      calls(command('sh watch.sh', { background: true })),
      calls(edit('a.ts', '1', '2')),
      async () => {
        while (rig.read('b.ts') !== 'x\n') await sleep(20);
        return DONE;
      },
    ]);
    const run = await rig.run('Go');
    assert.deepEqual(
      run.state.changes.map(({ path, author = 'run' }) => `${path} ${author}`),
      ['a.ts unknown', 'a.ts run', 'b.ts unknown'],
    );
    assert.deepEqual(run.state.verdict?.verdict.reasons, ['outside']);
    await run.undo(0, { unknown: true });
    assert.deepEqual([rig.read('a.ts'), rig.read('b.ts')], ['export const a = 1;\n', 'export const b = 1;\n']);
  });

  it('end in the background when Baton closes, and report a failure to start at once', async () => {
    implement([
      calls(
        command('sh -c "echo busy; exit 3"', { background: true }),
        command('sh -c "sleep 60"', { background: true }),
      ),
      calls(shell('false')),
    ]);
    const run = await rig.run('Go');
    assert.match(results(run)[0], /ended with exit code 3\.\nbusy$/);
    const reopened = await rig.reopen(run);
    assert.deepEqual(pids(run).filter(processIdentity), []);
    await answer(reopened, NO);
    assert.match(events(reopened, 'note').at(-1)?.text ?? '', /ended when the run did/);
  });

  describe('in a sandbox', () => {
    needsSandbox();
    beforeEach(() => Object.assign(rig.settings, { sandbox: true, allow: [] }));

    it('let the planner try a test without a question, a snapshot or a change', async () => {
      rig.answers = {};
      rig.settings.allow = ['touch'];
      const trial =
        "cat > try.test.js <<'EOF'\nrequire('node:test')('rounds', () => { throw 1 })\nEOF\nnode --test try.test.js";
      rig.script({ planner: [calls(shell(trial), command('touch made', { writes: true })), DONE] });
      const run = await rig.run('Go');
      assert.match(results(run)[0], /not ok 1 - rounds/);
      assert.deepEqual([rig.asked, rig.read('try.test.js'), rig.read('made')], [[], undefined, undefined]);
      assert.deepEqual(
        events(run, 'effect_started').map(({ intent }) => intent.kind),
        ['look', 'look'],
      );
    });

    it('write only when allowed, and remember the network with "Always"', async () => {
      rig.settings.allow = ['cp'];
      rig.answers.command = { choice: 'always' };
      const online = command('ln -f b.ts a.ts', { writes: true, network: true });
      implement([calls(shell('cp b.ts a.ts | tail'), shell('cp a.ts b.ts && touch c.ts'), online, online)]);
      const run = await rig.run('Go');
      assert.deepEqual([rig.read('a.ts'), rig.read('c.ts')], ['export const b = 1;\n', undefined]);
      assert.match(results(run)[1], /`touch c.ts` is not on the user's list/);
      assert.deepEqual([rig.asked.length, rig.settings.allowNetwork], [2, ['ln -f b.ts a.ts $']]);
    });

    it("stop a cloud agent's background command before a local agent writes a private file", async () => {
      rig.write({ '.env': 'TOKEN=canary-0123456789abcdef\n' });
      rig.agent('a', 'tools: [run_command]');
      rig.agent('b', 'model: ollama/local\ntools: [read_file]');
      rig.chain('two', 'steps:\n  a: { next: b }\n  b:\n');
      rig.script({
        a: [calls(command('sleep 60', { background: true })), DONE],
        local: [calls(call('read_file', { path: '.env' })), DONE],
      });
      const run = await rig.run('Go', { chain: 'two' });
      const [{ stoppedBy, seq }] = events(run, 'effect_ended');
      assert.deepEqual([stoppedBy, seq < events(run, 'tool_result')[1].seq], ['privacy', true]);
    });

    it("keep a tainted agent's output from a cloud agent", async () => {
      rig.write({ '.env': 'TOKEN=canary-0123456789abcdef\n' });
      rig.agent('a', 'model: ollama/local\ntools: [run_command]');
      rig.agent('b', 'tools: [run_command]');
      rig.chain('two', 'steps:\n  a: { next: b }\n  b:\n');
      rig.answers.release = YES;
      rig.script({
        local: [calls(command('base64 .env; sleep 60', { background: true })), DONE],
        b: [() => calls(call('read_output', { id: run.backgroundCommands()[0].id })), DONE],
      });
      const run = await rig.start('Go', { chain: 'two' });
      await when(run, ({ type, status }) => type === 'status' && status === 'done');
      assert.match(results(run)[0], /VE9LRU49/);
      assert.match(results(run)[1], /^That output is private/);
    });
  });
});
