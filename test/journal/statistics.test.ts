import assert from 'node:assert/strict';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import type { Engine } from '../../src/core/engine';
import { RunEvent } from '../../src/core/events';
import { foldAll } from '../../src/journal/fold';
import { buildReport, reportMarkdown } from '../../src/journal/statistics/report';
import { measureRun, overallStatistics, runStatistics } from '../../src/journal/statistics/statistics';
import { transcriptMarkdown } from '../../src/journal/statistics/transcript';
import { graphOf } from '../../src/views/monitor/graph';
import { timelineOf } from '../../src/views/monitor/timeline';
import { sampled } from '../support/sample';

const HOUR = 3_600_000;
const PRICES = { 'cloud/big': 10, 'cloud/small': 1, 'ollama/free': 0 };

function chainOf(...names: string[]) {
  const step = (agent: string) => ({ agent, routes: [], after: [], carry: 'brief', approve: false, verify: false });
  const steps = Object.fromEntries(names.map((name) => [name, step(name)]));
  return { name: 'test', description: '', start: names[0], variables: {}, steps, limits: {} };
}

/** Writes a journal by hand, on a clock that moves only when told. */
class Story {
  events: RunEvent[] = [];
  time = 1_000_000;

  constructor(title = 'Round the totals') {
    this.add('run_started', { version: 1, title, chain: chainOf('planner', 'implementer'), variables: {} });
    this.say('Go');
  }

  add(type: string, fields: object = {}) {
    const seq = this.events.length + 1;
    this.events.push(RunEvent.parse({ type, seq, time: this.time, task: 'main', ...fields }));
    return seq;
  }

  say(text: string) {
    const seq = this.add('user_message', { text, references: [] });
    this.add('status', { status: 'running' });
    this.add('delivered');
    return seq;
  }

  request(agent: string, model: string, task = 'main') {
    this.add('request', { task, step: agent, agent, model, blocks: [], tokens: 900 });
  }

  /** 1,100 tokens, at the model's flat price. */
  reply(agent: string, model: string, ms: number, fields: object = {}) {
    const usage = { input: 600, cacheRead: 300, cacheWrite: 100, output: 100 };
    const cost = model in PRICES ? (1100 * PRICES[model]) / 1e6 : null;
    return this.add('reply', {
      step: agent,
      agent,
      model,
      text: 'ok',
      calls: [],
      stop: 'end',
      usage,
      cost,
      ms,
      ...fields,
    });
  }

  call(agent: string, model: string, ms: number, fields: object = {}) {
    this.request(agent, model);
    this.time += ms;
    return this.reply(agent, model, ms, fields);
  }

  handoff(from: string, to: string, fields: object = {}) {
    const lists = { decisions: [], files: [], references: [], artifacts: [], actions: [] };
    const receiver = { agent: to, model: 'cloud/small', carry: 'brief' };
    return this.add('handoff', {
      from,
      to,
      via: 'next',
      brief: 'Do it',
      variables: {},
      ...lists,
      ...receiver,
      ...fields,
    });
  }

  delegate(task: string, fields: object = {}) {
    this.add('task_started', {
      task,
      parent: 'main',
      chain: chainOf('worker'),
      brief: task,
      readOnly: false,
      ...fields,
    });
  }

  waitForUser(ms: number) {
    const question = this.add('asked', { key: 'k', question: { kind: 'write', path: 'a' } });
    this.add('status', { status: 'paused' });
    this.time += ms;
    this.add('answered', { question, answer: { choice: 'yes' } });
    this.add('status', { status: 'running' });
  }

  end() {
    this.add('turn_ended');
    this.add('status', { status: 'done' });
    return this.events;
  }
}

function planThenImplement(implementer = 'cloud/small', title?: string, brief = 'Do it') {
  const story = new Story(title);
  story.call('planner', 'cloud/big', 2000);
  story.waitForUser(8 * HOUR);
  story.handoff('planner', 'implementer', { brief });
  story.time += 50;
  story.call('implementer', implementer, 1000, { text: brief });
  story.time += 500;
  story.call('implementer', implementer, 1000);
  return story;
}

function engineOf(runs: Record<string, RunEvent[]>): Engine {
  const cost = async ({ id }, usage, override) => {
    const price = override?.input ?? PRICES[id];
    return price === undefined
      ? null
      : ((usage.input + usage.output + usage.cacheRead + usage.cacheWrite) * price) / 1e6;
  };
  const summaries = () => Object.entries(runs).map(([id, events]) => ({ id, updatedAt: events.at(-1)!.time }));
  return {
    runs: summaries,
    events: (id) => runs[id],
    open: (id) => ({ state: foldAll(id, runs[id]), sync() {}, attempts: () => [] }),
    models: { cost },
    settings: () => ({ local: [] }),
  } as unknown as Engine;
}

const worked = (events: RunEvent[]) =>
  Object.fromEntries(runStatistics(events).agents.map(({ agent, workingMs }) => [agent, workingMs]));

describe('run statistics', () => {
  it('matches figures worked out by hand, and does not count the wait for approval', () => {
    const events = planThenImplement().end();
    const run = runStatistics(events);
    assert.deepEqual(worked(events), { planner: 2000, implementer: 2550 });
    assert.deepEqual(
      [run.bottleneck, run.cost, run.tokens.total, run.callCount, run.successRate, run.meanLatencyMs],
      ['implementer', 0.0132, 3300, 3, 1, 1050],
    );
    const { from, to, task, contextTokens, latencyMs, outcome } = run.handoffs[0];
    assert.deepEqual(
      [from, to, task, contextTokens, latencyMs, outcome],
      ['planner', 'implementer', 'Do it', 1000, 1050, 'success'],
    );
    assert.deepEqual(JSON.parse(JSON.stringify(run)), run);
  });

  it('gives an unknown cost as null, for the run, its agent and all runs, and a local one as zero', () => {
    const unknown = runStatistics(planThenImplement('cloud/new').end());
    assert.deepEqual(
      [unknown.cost, unknown.knownCost, ...unknown.agents.map((each) => each.cost)],
      [null, 0.011, 0.011, null],
    );
    const local = runStatistics(planThenImplement('ollama/free').end());
    assert.equal(local.agents[1].cost, 0);
    assert.equal(overallStatistics([local, local]).cost, 0.022);
    assert.equal(overallStatistics([local, unknown]).cost, null);
  });

  it('counts delegations, and charges the wait for them to nobody', () => {
    const story = new Story();
    story.call('planner', 'cloud/big', 1000);
    for (const task of ['a', 'b']) story.delegate(task);
    for (const task of ['a', 'b']) story.request('worker', 'cloud/small', task);
    story.time += 3000;
    story.reply('worker', 'cloud/small', 3000, { task: 'a' });
    story.add('task_ended', { task: 'a', ok: true, result: 'done' });
    const midway = graphOf(foldAll('id', story.events)!, new Map());
    assert.deepEqual(
      midway.nodes.map(({ label, state }) => `${label} ${state}`),
      ['planner waiting', 'worker active'],
    );
    assert.deepEqual(midway.edges, [{ from: 0, to: 1, taken: 2 }]);
    story.time += 2000;
    story.add('task_ended', { task: 'b', ok: false, result: 'The quota is spent.' });
    story.call('planner', 'cloud/big', 1000);

    const { statistics, spans } = measureRun(story.end());
    assert.deepEqual(worked(story.events), { planner: 2000, worker: 8000 });
    assert.deepEqual(
      statistics.handoffs.map(({ kind, from, to, latencyMs, error }) => [kind, from, to, latencyMs, error]),
      [
        ['delegation', 'planner', 'worker', 3000, undefined],
        ['delegation', 'planner', 'worker', null, 'The quota is spent.'],
      ],
    );
    assert.deepEqual([statistics.successRate, statistics.bottleneck], [0.5, 'worker']);
    assert.deepEqual(
      timelineOf(spans, String).lanes.map(({ rows }) => rows),
      [1, 2],
    );
  });

  it('judges a handoff by how the receiver’s turn stands', () => {
    const story = new Story();
    const outcome = () => runStatistics(story.events).handoffs.map((each) => each.error ?? each.outcome);
    story.handoff('planner', 'implementer');
    assert.deepEqual([outcome(), runStatistics(story.events).successRate], [['pending'], null]);
    story.add('status', { status: 'failed', error: { code: 'outage', message: 'It is down.' } });
    assert.deepEqual(outcome(), ['It is down.']);
    story.time += HOUR;
    story.add('status', { status: 'running' });
    story.add('status', { status: 'stopped' });
    assert.deepEqual(outcome(), ['stopped']);
    story.add('status', { status: 'running' });
    story.call('implementer', 'cloud/small', 700);
    const lists = ['steps', 'changed', 'untouched', 'outside', 'rules', 'checks', 'newErrors', 'refused', 'unchecked'];
    story.add('verdict', { verdict: { state: 'failed', ...Object.fromEntries(lists.map((name) => [name, []])) } });
    story.end();
    assert.deepEqual([outcome(), runStatistics(story.events).meanLatencyMs], [['The verdict failed.'], 700]);
  });

  it('does not count the time between a crash and the resume', () => {
    const story = new Story();
    story.handoff('planner', 'implementer');
    story.request('implementer', 'cloud/small');
    story.time += 30 * HOUR;
    story.say('Go on');
    story.call('implementer', 'cloud/small', 400);
    const run = runStatistics(story.end());
    assert.deepEqual([run.workingMs, run.meanLatencyMs], [400, 400]);
  });

  it('does not count the days between a crash and a Stop, nor a stopped delegate as a failure', () => {
    const story = new Story();
    story.delegate('a');
    story.request('worker', 'cloud/small', 'a');
    story.time += 30 * HOUR;
    story.add('task_ended', { task: 'a', ok: false, stopped: true, result: 'Stopped by the user.' });
    story.add('status', { status: 'stopped' });
    const run = runStatistics(story.events);
    assert.deepEqual([run.workingMs, run.handoffs[0].outcome, run.successRate], [0, 'stopped', null]);
  });

  it('counts a call that batched tasks share once', () => {
    const story = new Story();
    const who = { task: 'a', agent: 'worker', model: 'cloud/small' };
    for (const task of ['a', 'b', 'c']) story.delegate(task);
    const call = story.add('side_call', { ...who, purpose: 'batch', url: '', system: '', sent: '' });
    story.time += 800;
    const usage = { input: 9, output: 1, cacheRead: 0, cacheWrite: 0 };
    story.add('side_reply', { ...who, call, text: '', usage, cost: 0.5, ms: 800 });
    for (const task of ['a', 'b', 'c']) story.add('task_ended', { task, ok: true, result: '' });
    const run = runStatistics(story.end());
    assert.deepEqual([run.workingMs, run.cost, run.succeeded, run.meanLatencyMs], [800, 0.5, 3, 800]);
  });

  it('leaves what came before a branch to its parent', () => {
    const story = new Story();
    story.call('planner', 'cloud/big', 2000);
    story.time += HOUR;
    story.add('branched', { parent: 'first' });
    story.handoff('planner', 'implementer');
    story.add('status', { status: 'running' });
    story.call('implementer', 'cloud/small', 300);
    const run = runStatistics(story.end());
    assert.deepEqual([run.cost, run.callCount, run.workingMs, run.handoffs[0].from], [0.0011, 1, 300, 'planner']);
    assert.equal(run.endedAt - run.startedAt, 300);
  });

  it('weighs figures across runs by their handoffs', () => {
    const busy = new Story();
    for (const to of ['implementer', 'planner', 'implementer']) {
      busy.handoff('any', to);
      busy.call(to, 'cloud/small', 50);
    }
    busy.add('status', { status: 'failed', error: { code: 'quota', message: 'Spent.' } });
    const all = overallStatistics([runStatistics(busy.events), runStatistics(planThenImplement().end())]);
    assert.deepEqual([all.runs, all.handoffCount, all.successRate, all.meanLatencyMs], [2, 4, 0.75, 300]);
    assert.equal(overallStatistics([]).bottleneck, null);
  });
});

describe('the timeline', () => {
  it('shortens a long wait, so that the work stays visible', () => {
    const { lanes, breaks } = timelineOf(measureRun(planThenImplement().end()).spans, String);
    const wait = lanes[0].bars.find(({ kind }) => kind === 'user')!;
    assert.ok(wait.to - wait.from < 0.1);
    assert.equal(wait.label, 'Waiting for you: 8 h 0 min');
    assert.deepEqual([breaks.length, lanes[0].bars[0].from, lanes[1].bars.at(-1)!.to], [1, 0, 1]);
  });

  it('draws a 10,000-event run in a bounded number of bars', () => {
    const story = new Story();
    while (story.events.length < 10_000) {
      story.call('planner', 'cloud/big', 30);
      story.time += 10;
    }
    const [lane] = timelineOf(measureRun(story.end()).spans, String).lanes;
    assert.ok(lane.bars.length <= 300, `${lane.bars.length} bars`);
    assert.equal(lane.bars.at(-1)!.to, 1);
  });
});

describe('exports', () => {
  it('prices the same tokens on the most expensive model, with the run’s own prices first', async () => {
    const priced = planThenImplement();
    priced.add('configured', { prices: { 'cloud/small': { input: 20, output: 20 } } });
    const engine = engineOf({ a: planThenImplement().end(), b: priced.end(), c: planThenImplement('cloud/new').end() });
    const report = await buildReport(engine, 'a');
    assert.deepEqual([report.dearest, report.overall.runs], [{ model: 'cloud/big', cost: 0.033 }, 3]);
    assert.deepEqual((await buildReport(engine, 'b')).dearest, { model: 'cloud/small', cost: 0.066 });
    assert.equal((await buildReport(engine, 'c')).dearest, null);
    assert.match(reportMarkdown(await buildReport(engine, 'c')), /unknown, over \$0\.0110/);
  });

  it('also weighs the model of a step that the run never reached', async () => {
    const story = new Story();
    story.add('configured', { models: { planner: 'cloud/big', default: 'cloud/small' } });
    story.call('implementer', 'cloud/small', 10);
    const { dearest } = await buildReport(engineOf({ a: story.end() }), 'a');
    assert.deepEqual(dearest, { model: 'cloud/big', cost: 0.011 });
  });

  it('holds no private text, also when the mark came later, and no tool output', async () => {
    const story = new Story();
    story.call('planner', 'ollama/free', 10, { text: 'CANARY said', private: true });
    const later = story.call('planner', 'ollama/free', 10, { text: 'CANARY marked later' });
    story.add('tool_result', { step: 'planner', callId: 'c', name: 'run_command', text: 'CANARY out', outcome: 'ok' });
    story.delegate('a', { brief: 'CANARY task', private: true });
    story.add('task_ended', { task: 'a', ok: false, result: 'CANARY reason', private: true });
    const handoff = story.handoff('planner', 'implementer', { brief: 'CANARY brief', decisions: ['CANARY'] });
    story.add('concealed', { events: [later, handoff] });
    story.call('implementer', 'cloud/small', 10, { text: 'All is well' });
    const request = { step: 'implementer', agent: 'implementer', model: 'ollama/free', blocks: [], tokens: 1 };
    story.add('request', { ...request, private: true });
    story.add('status', { status: 'failed', error: { code: 'provider', message: 'Cannot parse CANARY' } });
    const report = await buildReport(engineOf({ a: story.events }), 'a');
    const transcript = transcriptMarkdown(foldAll('a', story.events)!);
    assert.doesNotMatch(JSON.stringify(report) + reportMarkdown(report) + transcript, /CANARY/);
    assert.match(transcript, /Text derived from private files is left out[^]*All is well/);
  });

  it('drops from a transcript what an edited message took back', () => {
    const story = planThenImplement();
    story.end();
    story.add('rewound', { message: story.say('Mistyped') });
    story.say('Retyped');
    const transcript = transcriptMarkdown(foldAll('a', story.end())!);
    assert.deepEqual(
      [/Do it/, /Mistyped/, /Retyped/].map((words) => words.test(transcript)),
      [true, false, true],
    );
  });

  it('keeps any text from a model as text', async () => {
    const markdown = new MarkdownIt({ html: true, linkify: true });
    const tags = (text: string) => markdown.render(text).match(/<[^>]+>/g);
    const exported = async (text: string) => {
      const events = planThenImplement('cloud/small', text, text).end();
      return [
        reportMarkdown(await buildReport(engineOf({ a: events }), 'a')),
        transcriptMarkdown(foldAll('a', events)!),
      ];
    };
    const expected = (await exported('plain')).map(tags);
    const pieces = [
      '![x](https://x.test/a)',
      ' <img src=x> ',
      ' https://x.test ',
      '|',
      '\\',
      '\n',
      '```',
      '`',
      '~~',
      '*',
      ' _',
      '_ ',
      '# ',
      '\u001b[2J',
      'a',
    ];
    await fc.assert(
      fc.asyncProperty(fc.array(fc.constantFrom(...pieces), { maxLength: 12 }), async (parts) => {
        const texts = await exported(`${parts.join('')}.`);
        assert.deepEqual(texts.map(tags), expected);
        assert.ok(!texts.join('').includes('\u001b'));
      }),
      { seed: 4, numRuns: sampled(150) },
    );
  });
});
