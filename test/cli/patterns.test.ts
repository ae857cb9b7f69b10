import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { calls, handoff } from '../chains/rig';
import { PROJECT, presetScript } from '../crash/jobs';
import { call } from '../support/script';
import { ended, useScene } from './scene';

const HELP_DESK = join(__dirname, '../../examples/help-desk');

describe('each pattern in the CLI', () => {
  const scene = useScene();
  const handoffs = (events: Record<string, any>[]) => events.flatMap(({ type, to }) => (type === 'handoff' ? to : []));

  const presets = {
    research: [['draft', 'review', 'polish'], '.baton/artifacts/research.md', /Apply the review/],
    triage: [['support', 'writer'], '.baton/artifacts/reply.md', /friendly/],
    analysis: [['analyst'], '.baton/artifacts/sum.csv', /n\r?\n3/],
    team: [['supervisor'], 'b.ts', /once/],
    'code-review': [['implementer', 'reviewer', 'implementer', 'reviewer'], 'b.ts', /once/],
  } as const;
  for (const [chain, [path, file, content]] of Object.entries(presets)) {
    it(`runs the preset ${chain}`, async () => {
      for (const [name, text] of Object.entries(PROJECT)) scene.write(name, text);
      scene.server.script = presetScript;
      const outcome = await scene.baton('run', 'Go', '--chain', chain, '--json', '--yes', '--model', 'anthropic/model');
      assert.deepEqual(handoffs(ended(outcome, 0, { status: 'done' }).events), path);
      assert.match(scene.read(file), content);
      assert.deepEqual(scene.server.rejections, []);
    });
  }

  it('runs the swarm example, whose last agent takes the next message', async () => {
    cpSync(HELP_DESK, scene.cwd, { recursive: true });
    scene.server.script = ({ system }) =>
      system.includes('front desk')
        ? calls(handoff('orders', 'Where is it?', { variables: { order: 'A-17' } }))
        : { text: 'On its way.' };
    const first = await scene.baton(
      'run',
      'Where is A-17?',
      '--chain',
      'help-desk',
      '--json',
      '--model',
      'openai/model',
    );
    assert.deepEqual(handoffs(ended(first, 0).events), ['orders']);
    ended(await scene.baton('resume', 'And when?', '--json'), 0, { status: 'done' });
    assert.match(scene.server.requests[2].system, /order A-17/);
  });

  it('runs the batch example: ten tasks in two calls', async () => {
    cpSync(HELP_DESK, scene.cwd, { recursive: true });
    scene.server.script = ({ messages }) => ({
      text: JSON.stringify(JSON.parse(messages[0].text).map(({ id }: any) => ({ id, result: `label ${id}` }))),
    });
    const { events } = ended(
      await scene.baton('batch', 'tickets.txt', '--agent', 'labeller', '--model', 'chat/model'),
      0,
    );
    assert.deepEqual(
      events,
      Array.from({ length: 10 }, (_, index) => ({ id: `${index + 1}`, result: `label ${index + 1}` })),
    );
    assert.equal(scene.server.requests.length, 2);
  });

  it('pauses for a person, and goes on from their answer', async () => {
    scene.server.script = presetScript;
    ended(
      await scene.baton('run', 'My lawyer will call', '--chain', 'triage', '--json', '--model', 'openai/model'),
      3,
      { waiting_for: 'human' },
    );
    assert.deepEqual(handoffs(ended(await scene.baton('resume', 'It is only a bug', '--json'), 0).events), [
      'support',
      'writer',
    ]);
  });

  it('fetches a private address only with --allow-host', async () => {
    const url = `${scene.server.url}/api/tags`;
    scene.server.script = ({ turn }) => (turn === 0 ? calls(call('fetch_url', { url })) : { text: 'Done.' });
    for (const [flags, outcome] of [
      [[], 'refused'],
      [['--allow-host', '127.0.0.1'], 'ok'],
    ] as const) {
      const { events } = ended(
        await scene.baton('run', 'Go', '--chain', 'gather', '--json', '--model', 'openai/model', ...flags),
        0,
      );
      assert.equal(events.find(({ type }) => type === 'tool_result')?.outcome, outcome);
    }
  });

  it('undoes back to a handoff, and then checks what is left again', async () => {
    for (const [name, text] of Object.entries(PROJECT)) scene.write(name, text);
    scene.server.script = presetScript;
    const { events } = await scene.baton(
      'run',
      'Go',
      '--chain',
      'code-review',
      '--json',
      '--yes',
      '--model',
      'openai/model',
    );
    ended(
      await scene.baton(
        'undo',
        '--to',
        String(events.find(({ type, from }) => type === 'handoff' && from === 'reviewer')!.seq),
      ),
      0,
    );
    assert.deepEqual([scene.read('a.ts').includes('once'), scene.read('b.ts')], [true, PROJECT['b.ts']]);
    const { verdict } = ended(await scene.baton('resume', '--json'), 0, { verdict: 'clean' }).events.at(-1)!;
    assert.ok(verdict.untouched.includes('b.ts'));
  });

  it('does not exit 0 from plan when the planner only replied', async () => {
    scene.server.script = () => ({ text: 'Which cart?' });
    ended(await scene.baton('plan', 'Go', '--json', '--model', 'openai/model'), 3, { waiting_for: 'question' });
  });
});
