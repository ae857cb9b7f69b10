import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { calls, handoff } from '../chains/rig';
import { PROJECT, presetScript } from '../crash/jobs';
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
});
