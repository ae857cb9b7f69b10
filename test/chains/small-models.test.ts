import assert from 'node:assert/strict';
import { call, toolsInForm } from '../support/script';
import { posixOnly } from '../checkout/project';
import { calls, edit, events, handoff, path, plan, type Rig, useRig } from './rig';

const STEPS = { text: 'Here is my plan:\n\n1. **Read** a.ts\n2. **Change** it' };
const WRITTEN_EDIT = { text: 'I will run:\n{"name": "edit_file", "arguments": {"path": "a.ts"}}\nThat is done.' };

describe('the slips of small models', () => {
  let rig: Rig;
  useRig((made) => (rig = made));
  const local = { models: { default: 'ollama/local' } };

  it('reminds a local planner that wrote its plan as a reply, and an implementer that wrote its call', async () => {
    rig.script({ local: [STEPS, calls(plan()), WRITTEN_EDIT, calls(edit('a.ts', '1', '2')), { text: 'Done.' }] });
    const run = await rig.run('Change a', local);
    assert.deepEqual([rig.read('a.ts'), run.state.status], ['export const a = 2;\n', 'done']);
    assert.match(events(run, 'note')[0].text, /call submit_plan now/);
    assert.match(events(run, 'note')[1].text, /nothing ran.*call edit_file now/);
  });

  it("ends the implementer's briefing with the plan's first step, unless work on it has begun", async () => {
    const back = [calls(edit('a.ts', '1', '2')), { text: 'Done.' }];
    rig.script({
      planner: [calls(plan({ steps: ['Make it 2.', 'Look again.'] })), { text: 'Fine.' }],
      implementer: back,
    });
    const run = await rig.run('Change a');
    assert.match(rig.requests('implementer')[0].messages.at(-1)!.text, /step 1 of the approved plan: Make it 2\.$/);
    for (const to of ['planner', 'implementer']) {
      await run.send({ text: 'And you?', to });
      await run.settled();
    }
    const { text } = rig.requests('implementer').at(-1)!.messages.at(-1)!;
    assert.match(text, /You are implementer: do your part now\.$/);
  });

  const guidedRequests = () => rig.server.requests.map(({ body }) => body.format !== undefined);

  it('holds a reminded model to JSON until its turn ends, and shows its answer as words', async () => {
    const edits = [
      WRITTEN_EDIT,
      calls(edit('a.ts', '1', '2')),
      { text: '{"answer": "Done."}' },
      { text: '{"answer": "Two."}' },
    ];
    rig.script({ local: [STEPS, calls(plan()), ...edits] });
    const run = await rig.run('Change a', local);
    assert.equal(events(run, 'reply').at(-1)?.text, 'Done.');
    await run.send({ text: 'What is it now?' });
    await run.settled();
    assert.deepEqual(guidedRequests(), [false, true, false, true, true, false]);
    assert.equal(events(run, 'reply').at(-1)?.text, 'Two.');
  });

  it('holds the reply after a reminder to the call that is due, and the next to every tool', async () => {
    rig.script({ local: [STEPS, calls(plan()), WRITTEN_EDIT, calls(edit('a.ts', '1', '2')), { text: 'Done.' }] });
    await rig.run('Change a', local);
    const { requests } = rig.server;
    assert.deepEqual(requests.map(toolsInForm), [
      undefined,
      ['submit_plan'],
      undefined,
      ['edit_file'],
      requests[4].tools,
    ]);
    assert.match(JSON.stringify(requests[1].body.format), /"steps":\{[^}]*\},"minItems":1\}/);
  });

  it('holds a model to the editing tools once it has only talked of a repair', async () => {
    const checked = plan({ checks: ['node -e "process.exit(1)"'] });
    rig.script({ local: [calls(checked), calls(edit('a.ts', '1', '2')), { text: 'Done.' }, { text: 'Mended.' }] });
    const run = await rig.run('Change a', local);
    const [first, second] = events(run, 'note');
    assert.match(first.text, /Repair this within the plan/);
    assert.match(second.text, /No file has changed since the last verdict/);
    const [before, after] = rig.server.requests.slice(-2).map(toolsInForm);
    assert.deepEqual([before, after?.sort()], [undefined, ['delete_file', 'edit_file', 'read_file', 'write_file']]);
  });

  it('forgets a reminder that left the conversation with an edited message', async () => {
    rig.script({ local: [STEPS, { text: '{"answer": "4"}' }] });
    const run = await rig.run('Change a', local);
    assert.equal(events(run, 'reply').at(-1)?.text, '4');
    rig.server.script = () => ({ text: '{"answer": "4"}' });
    await run.resend(events(run, 'user_message')[0].seq, { text: 'What is 2 + 2, as JSON?' });
    await run.settled();
    assert.equal(events(run, 'reply').at(-1)?.text, '{"answer": "4"}');
  });

  for (const [model, expected] of [
    ['ollama/local', true],
    ['chat/local', undefined],
  ] as const)
    it(`${expected ? 'guides' : 'does not guide'} ${model} after a failed verdict with no change`, async () => {
      const checked = plan({ checks: ['node -e "process.exit(1)"'] });
      rig.script({ local: [calls(checked), { text: 'I changed it.' }] });
      const run = await rig.run('Change a', { models: { default: model } });
      assert.deepEqual([events(run, 'note')[0].repair, events(run, 'note')[0].guided], [true, expected]);
    });

  for (const [what, edits, outcome] of [
    ['whose edits all failed', [edit('a.ts', 'absent', '2')], 'error'],
    ['with an edit that landed', [edit('a.ts', 'absent', '2'), edit('a.ts', '1', '2')], 'ok'],
    ['with no edit', [], 'ok'],
  ] as const)
    it(`gives ${outcome} for a tick in a reply ${what}`, async () => {
      rig.script({ local: [calls(plan()), calls(...edits, call('complete_step', { step: 1 })), { text: 'Done.' }] });
      const run = await rig.run('Change a', local);
      assert.equal(events(run, 'tool_result').at(-1)?.outcome, outcome);
      assert.equal(run.state.contract?.ticks.has(1), outcome === 'ok');
    });

  for (const [what, message, options, requests] of [
    ['a model that will not learn only once', 'Change a', local, 2],
    ['no model that answers a question', 'How would you change a?', local, 1],
    ['no model in a cloud', 'Change a', { models: { default: 'chat/local' } }, 1],
  ] as const)
    it(`reminds ${what}`, async () => {
      rig.script({ local: [STEPS] });
      const run = await rig.run(message, options);
      assert.deepEqual([rig.server.requests.length, run.state.status], [requests, 'done']);
    });

  for (const text of [
    'Like so:\n```ts\nconst a = 2;\n```',
    '<plan>Change it.</plan>',
    '<submit_plan title="a"/>',
    'It is: {"title": "A", "steps": ["B"]}',
    'title: "A"\nsteps: ["B"]',
  ])
    it(`reminds a local planner that answers ${JSON.stringify(text)}`, async () => {
      rig.script({ local: [{ text }, calls(plan()), { text: 'Done.' }] });
      assert.deepEqual(path(await rig.run('Change a', local)), ['implementer']);
    });

  for (const [check, outcome] of [
    ['return Math.round(total(items));', 'error'],
    ['touch ran; the total is rounded (e.g., 1.33)', 'error'],
    ["npm test, and see that it's green", 'error'],
    ['test -z "$(touch ran)" && ls *.ts | wc -l', 'ok'],
    ['shopt -s extglob\nls !(b).ts', 'ok'],
  ])
    posixOnly(`gives ${outcome} for a plan with the check ${JSON.stringify(check)}, and runs none of it`, async () => {
      rig.answers = {};
      rig.script({ local: [calls(plan({ checks: [check] })), { text: 'Sorry.' }] });
      const [result] = events(await rig.run('Change a', local), 'tool_result');
      assert.deepEqual([result.outcome, rig.read('ran')], [outcome, undefined]);
      assert.equal(result.text.includes('no valid shell command'), outcome === 'error');
    });

  for (const name of ['support', 'transfer_to_support'])
    it(`tells a model that calls ${name} how to hand off`, async () => {
      rig.script({ local: [calls(call(name, {})), calls(handoff('support')), { text: 'Facts.' }] });
      const run = await rig.run('It crashes', { ...local, chain: 'triage' });
      assert.match(events(run, 'tool_result')[0].text, /Call handoff, with "to": "support"/);
      assert.deepEqual(path(run), ['support', 'writer']);
    });

  it('routes a ticket when triage names its choice and makes no call', async () => {
    rig.script({ local: [{ text: 'Please pass this to our Billing team.' }, { text: 'Facts.' }] });
    assert.deepEqual(path(await rig.run('Charged twice', { ...local, chain: 'triage' })), ['billing', 'writer']);
  });
});
