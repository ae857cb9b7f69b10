import assert from 'node:assert/strict';
import { call } from '../support/script';
import {
  answer,
  calls,
  edit,
  events,
  handoff,
  NO,
  open,
  outcomes,
  path,
  plan,
  type Rig,
  read,
  resume,
  say,
  useRig,
  YES,
} from './rig';

const PLAN = '.baton/plans/change-a.md';
const done = { text: 'Done.' };

describe('what follows a pause, a verdict or an undo', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));

  it('judges edits whose author handed back, when the planner only replies', async () => {
    rig.script({
      planner: [calls(plan({ checks: ['grep -q 2 a.ts'] })), { text: 'Nothing to plan.' }],
      implementer: [calls(edit('a.ts', '1', '2')), done, calls(edit('a.ts', '2', '3'), handoff('planner'))],
    });
    const run = await say(await rig.run('Go'), 'More');
    assert.deepEqual(
      events(run, 'verdict').map(({ verdict }) => verdict.state),
      ['clean', 'failed'],
    );
  });

  it('checks again after an undo, without sending the agent to put it back', async () => {
    rig.script({
      planner: [calls(plan({ checks: ['grep -q 2 a.ts'] }))],
      implementer: [calls(edit('a.ts', '1', '2')), done],
    });
    const run = await rig.run('Go');
    await run.undo();
    await say(run, 'Finish');
    assert.deepEqual([run.state.verdict?.verdict.state, rig.requests('implementer').length], ['failed', 3]);
  });

  it('checks again on resume, after the user has mended a failure by hand', async () => {
    rig.script({ planner: [calls(plan({ checks: ['grep -q 2 a.ts'] }))] });
    const run = await rig.run('Go');
    assert.match(rig.requests('implementer')[1].text, /No file has changed/);
    rig.write({ 'a.ts': '2' });
    assert.equal((await resume(run)).state.verdict?.verdict.state, 'clean');
  });

  it('tells the agent of an undo made during a pause', async () => {
    rig.script({
      planner: [calls(plan())],
      implementer: [calls(edit('a.ts', '1', '2'), call('ask_user', { question: 'Good?' })), done],
    });
    const run = await rig.run('Go');
    await run.undo();
    await say(run, 'Yes');
    assert.match(rig.requests('implementer')[1].text, /took back changes in a\.ts/);
  });

  it('waits for approval again after a question about the plan, but not after a no', async () => {
    rig.answers = {};
    rig.script({ planner: [calls(plan()), { text: 'Because.' }] });
    const run = await say(await rig.run('Go'), 'Why?');
    assert.equal(open(run).kind, 'approval');
    assert.equal(open(await say(await answer(run, NO), 'Why not?')), undefined);
  });

  it('keeps the contract when the same plan is handed off again', async () => {
    rig.script({
      planner: [calls(plan({ max_changed_lines: 2 }))],
      implementer: [
        calls(edit('a.ts', '1', '2'), call('complete_step', { step: 1 }), call('ask_user', { question: 'More?' })),
        calls(edit('a.ts', '2;', '2;\nmore;')),
        done,
      ],
    });
    await rig.run('Go');
    rig.answers.question = { choice: 'text', text: 'Yes' };
    const run = await resume(await rig.engine.implement(PLAN, { approved: true }));
    assert.deepEqual([outcomes(run, 'edit_file'), events(run, 'plan_approved').length], [['ok', 'refused'], 1]);
  });

  it('implements a waiting plan on another chain when one is named', async () => {
    rig.answers = {};
    rig.script({ planner: [calls(plan())] });
    await rig.run('Go');
    assert.deepEqual(path(await resume(await rig.engine.implement(PLAN, { chain: 'code-review', approved: true }))), [
      'implementer',
      'reviewer',
    ]);
  });

  it('hands nothing off in Restricted Mode', async () => {
    rig.host.trusted = () => false;
    rig.script({ planner: [calls(plan())] });
    assert.deepEqual([(await rig.run('Go')).state.error?.code, rig.requests('implementer')], ['untrusted', []]);
  });

  it('keeps an output through a chatty follow-up, and lets the agent revise it', async () => {
    const revise = call('save_artifact', { name: 'reply.md', content: 'SHORTER' });
    rig.script({ model: [done, { text: 'REPLY' }, { text: 'You are welcome.' }, calls(revise), done] });
    const run = await say(await rig.run('A refund, please', { chain: 'triage' }), 'Thanks');
    assert.equal(rig.read('.baton/artifacts/reply.md'), 'REPLY\n');
    await say(run, 'Shorter');
    assert.equal(rig.read('.baton/artifacts/reply.md'), 'SHORTER');
  });

  it("carries the request along with a person's answer", async () => {
    rig.script({ model: [calls(handoff('billing')), done] });
    await say(await rig.run('My lawyer wants THE-REQUEST', { chain: 'triage' }), 'THE-ANSWER');
    assert.match(rig.server.requests.at(-1)!.text, /THE-REQUEST[\s\S]*THE-ANSWER/);
  });

  it("passes the user's message to a delegate in a rut", async () => {
    rig.agent('a', 'delegates: [b]');
    rig.agent('b', 'tools: [read_file]');
    rig.script({
      a: [calls(call('delegate', { tasks: [{ to: 'b', brief: 'Read' }] })), done],
      b: [({ text }) => (text.includes('HINT') ? done : calls(read('nope')))],
    });
    assert.equal((await say(await rig.run('Go', { chain: 'a' }), 'HINT')).state.status, 'done');
  });

  describe('with private work', () => {
    const cloudBytes = () => rig.server.requests.flatMap(({ wire, raw }) => (wire === 'ollama' ? [] : raw)).join('\n');
    const markPrivate = () => rig.write({ '.baton/config.yaml': 'private: [pay.txt]\n' });
    beforeEach(() => {
      rig.write({ 'pay.txt': 'E1,91234\n' });
      rig.settings.models = { planner: 'ollama/planner', default: 'openai/implementer' };
    });

    it('asks for a release when a file is marked after a local planner read it', async () => {
      rig.answers = {};
      rig.script({
        planner: [calls(read('pay.txt')), { text: 'BRIEF-91234', calls: [plan({ summary: 'PLAN-91234' })] }],
      });
      const run = await rig.run('Go');
      markPrivate();
      await answer(run, YES);
      assert.match(JSON.stringify(open(run).parts), /BRIEF-91234.*PLAN-91234/);
      assert.deepEqual([cloudBytes(), rig.engine.privacy.why(PLAN)], ['', 'born']);
    });

    it('lets a step that moved to a cloud model work on public files', async () => {
      markPrivate();
      rig.agent('a', 'model: ollama/a\ntools: [read_file, edit_file]');
      rig.answers.write = YES;
      rig.script({ a: [calls(read('pay.txt')), done], b: [calls(read('a.ts'), edit('a.ts', '1', '2')), done] });
      const run = await rig.run('Go', { chain: 'a' });
      run.configure({ models: { a: 'openai/b' } });
      await say(run, 'Now a.ts');
      assert.match(cloudBytes(), /const a = 1/);
      assert.deepEqual([cloudBytes().includes('91234'), rig.engine.privacy.isPrivate('a.ts')], [false, false]);
    });

    it('keeps the output of a check that names a private file from a cloud', async () => {
      markPrivate();
      rig.script({ planner: [calls(plan({ checks: ['cat pay.txt; false'] }))] });
      await rig.run('Go');
      assert.match(cloudBytes(), /Its output is private/);
      assert.doesNotMatch(cloudBytes(), /91234/);
    });

    it("carries the user's typed answer to a private question, and offers a cloud reviewer the plan and the edits", async () => {
      markPrivate();
      rig.settings.models = { default: 'ollama/implementer', planner: 'ollama/planner', reviewer: 'openai/reviewer' };
      rig.answers = { approval: YES, release: YES, question: { choice: 'text', text: 'MY-ANSWER' } };
      rig.script({
        planner: [
          calls(read('pay.txt')),
          calls(call('ask_user', { question: 'Is 91234 right?' })),
          calls(plan({ constraints: ['PROSE-RULE'] })),
        ],
        implementer: [calls(edit('a.ts', '1', '2')), done],
      });
      await rig.run('Go', { chain: 'code-review' });
      assert.deepEqual(
        (rig.asked.at(-1) as any).parts.map(({ label }: any) => label),
        ['Brief', PLAN, 'a.ts'],
      );
      assert.match(rig.requests('reviewer')[0].text, /MY-ANSWER[\s\S]*\+export const a = 2[\s\S]*PROSE-RULE/);
      assert.doesNotMatch(cloudBytes(), /91234/);
    });
  });
});
