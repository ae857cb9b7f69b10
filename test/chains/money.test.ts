import assert from 'node:assert/strict';
import { runStatistics } from '../../src/journal/statistics/statistics';
import { call, type SeenRequest } from '../support/script';
import { answer, calls, events, notices, open, plan, type Rig, read, useRig, YES } from './rig';

const limitOf = ({ body }: SeenRequest) =>
  Number(body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens);

describe('models and money', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));
  const prices = { 'chat/a': { input: 10, output: 100 }, 'chat/b': { input: 10, output: 100 } };

  it('never passes a cap, with calls in parallel that each use their whole output limit', async () => {
    rig.agent('a', 'delegates: [b]');
    rig.agent('b', 'tools: [read_file]\nmax_output: 3000');
    const tasks = ['1', '2', '3'].map((brief) => ({ to: 'b', brief }));
    rig.script({
      a: [calls(call('delegate', { tasks }))],
      b: [(request) => ({ ...calls(read('a.ts')), usage: { input: 600, output: limitOf(request) } })],
    });
    const run = await rig.run('Go', { chain: 'a', prices, limits: { cost: 1.1 } });
    assert.equal(open(run).limit, 'cost');
    assert.ok(run.state.spent <= 1.1 && run.state.spent > 0.95, `spent ${run.state.spent}`);
    assert.deepEqual(
      rig
        .requests('b')
        .map(limitOf)
        .map((limit) => (limit === 3000 ? 'whole' : limit >= 1024 && limit < 3000)),
      ['whole', 'whole', 'whole', true],
    );
  });

  it('pauses before a first call that could pass the cap, and goes on under a higher one', async () => {
    rig.agent('a');
    const run = await rig.run('Go', { chain: 'a', prices, limits: { cost: 0.05 } });
    assert.equal(rig.server.requests.length, 0);
    await assert.rejects(answer(run, YES), /such as 2\.50/);
    assert.equal((await answer(run, { choice: 'yes', text: '$5' })).state.status, 'done');
  });

  it('pauses when the cap has cut a reply short, and refuses a new cap that is no higher', async () => {
    rig.agent('a');
    rig.script({ a: [{ text: 'Half a wo', cutOff: true, usage: { input: 100, output: 2000 } }, { text: 'Whole.' }] });
    const run = await rig.run('Go', { chain: 'a', prices, limits: { cost: 0.3 } });
    assert.deepEqual([open(run).limit, events(run, 'reply'), run.state.spent], ['cost', [], 0.201]);
    assert.match(open(run).message, /A limit of \$1\.\d\d covers that call/);
    await assert.rejects(answer(run, { choice: 'yes', text: '0.1' }), /must be above \$0\.3/);
    await answer(run, { choice: 'yes', text: '2' });
    assert.deepEqual([run.state.status, events(run, 'reply').map(({ text }) => text)], ['done', ['Whole.']]);
    assert.match(notices(run), /limit is now \$2\./);
  });

  it('counts attempts that break off, and stops retrying at the cap', async () => {
    rig.agent('a', 'max_output: 2000');
    rig.script({ a: [{ text: 'word '.repeat(1000), fault: { kind: 'drop' } }] });
    const run = await rig.run('Go', { chain: 'a', prices, limits: { cost: 0.35 } });
    assert.deepEqual([open(run)?.limit, rig.requests('a').length], ['cost', 2]);
    assert.ok(run.state.spent > 0.1 && run.state.spent <= 0.35, `spent ${run.state.spent}`);
    assert.equal(runStatistics(run.state.events).cost?.toFixed(6), run.state.spent.toFixed(6));
  });

  for (const [limits, requests] of [
    [{}, 3],
    [{ cost: 30 }, 4],
  ] as const)
    it(`asks before it passes $${limits.cost ?? '20, by default'}`, async () => {
      rig.settings.limits = limits;
      rig.agent('a', 'tools: [read_file]\nmax_output: 1024');
      rig.script({
        a: [
          ({ turn }) => ({
            ...calls(read(turn % 2 ? 'a.ts' : 'b.ts')),
            usage: { input: limits.cost ? 749_000 : 665_000, output: 0 },
          }),
        ],
      });
      const run = await rig.run('Go', { chain: 'a', prices });
      assert.deepEqual([open(run).limit, rig.requests('a').length], ['cost', requests]);
    });

  it('has the planner reason', async () => {
    await rig.run('Go');
    assert.deepEqual(rig.requests('planner')[0].body.output_config, { effort: 'high' });
  });

  for (const text of ['3,15', '']) {
    it(`pauses under a cap for an unknown price, until it is ${text ? 'given' : 'waived'}`, async () => {
      rig.agent('a');
      rig.script({ a: [{ text: 'Hi.', usage: { input: 1000, output: 100 } }] });
      const run = await rig.run('Go', { chain: 'a', limits: { cost: 5 } });
      assert.deepEqual([open(run).limit, rig.server.requests.length], ['price', 0]);
      await answer(run, { choice: 'yes', text });
      assert.equal(rig.engine.runs()[0].cost?.toFixed(4), text ? '0.0045' : undefined);
    });
  }

  it('estimates a handoff before it is approved', async () => {
    rig.answers = {};
    rig.script({ planner: [calls(plan())] });
    assert.equal(open(await rig.run('Go')).estimate.cost, null);
    const { estimate } = open(await rig.run('Go', { prices: { 'openai/implementer': prices['chat/a'] } }));
    assert.ok(estimate.tokens > 3 * 1100 && estimate.cost > estimate.tokens * 1e-5);
  });

  for (const [model, fallback, status] of [
    ['chat/a', 'openai/b', 'done'],
    ['ollama/a', 'ollama/b', 'done'],
    ['ollama/a', 'openai/b', 'failed'],
  ]) {
    it(`${status === 'done' ? 'falls' : 'never falls'} back from ${model} to ${fallback} in an outage`, async () => {
      rig.agent('a', `model: ${model}\nfallback: ${fallback}`);
      rig.script({ a: [{ fault: { kind: 'status', status: 503 } }] });
      const run = await rig.run('Go', { chain: 'a' });
      assert.deepEqual(
        [run.state.status, events(run, 'reply').map((reply) => reply.model)],
        [status, status === 'done' ? [fallback] : []],
      );
      assert.match(notices(run), new RegExp(fallback));
    });
  }
});
