import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { call, type SeenRequest } from '../support/script';
import {
  answer,
  calls,
  edit,
  events,
  handoff,
  held,
  notices,
  open,
  outcomes,
  path,
  plan,
  type Rig,
  read,
  resume,
  say,
  useRig,
  when,
  write,
  YES,
} from './rig';

const delegate = (...tasks: [string, string, number?][]) =>
  call('delegate', { tasks: tasks.map(([to, brief, priority]) => ({ to, brief, priority })) });
const tasksIn = (request: SeenRequest): { id: string; task: string }[] => JSON.parse(request.messages[0].text);
const shout = (request: SeenRequest) => ({
  text: JSON.stringify(
    tasksIn(request)
      .map(({ id, task }) => ({ id, result: task.toUpperCase() }))
      .reverse(),
  ),
});

describe('chains', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));

  function swarm() {
    rig.agent('a', 'tools: [read_file, write_file]\nhandoffs: [b, c]');
    rig.agent('b', 'tools: [recall]\nhandoffs: [a]', 'Serve {{customer}}.');
    rig.agent('c');
    rig.answers.write = YES;
  }

  describe('linear', () => {
    it('gives each step the results that it names, saves the output and flags an unread citation', async () => {
      rig.write({ 'paper.md': 'RAW-TEXT' });
      const final = 'FINAL, from paper.md and https://example.org/never';
      rig.script({
        model: [calls(read('paper.md')), { text: 'FINDINGS' }, { text: 'DRAFT' }, { text: 'REVIEW' }, { text: final }],
      });
      const run = await rig.run('QUESTION', { chain: 'research', models: { default: 'chat/model' } });
      const has = (index: number) =>
        ['QUESTION', 'RAW-TEXT', 'FINDINGS', 'DRAFT', 'REVIEW', 'paper.md'].filter((word) =>
          rig.requests('model')[index].text.includes(word),
        );
      assert.deepEqual(has(3), ['QUESTION', 'FINDINGS', 'DRAFT', 'paper.md']);
      assert.deepEqual(has(4), ['QUESTION', 'DRAFT', 'REVIEW']);
      assert.equal(rig.read('.baton/artifacts/research.md'), `${final}\n`);
      assert.match(notices(run), /never read in this run: https:\/\/example\.org\/never$/);
    });

    for (const [carry, expected] of Object.entries({
      brief: ['SECOND', 'BRIEF'],
      conversation: ['FIRST', 'SECOND', 'SAID', 'BRIEF', 'Created n.txt'],
      full: ['FIRST', 'SECOND', 'SAID', 'BRIEF', 'Created n.txt', 'const a'],
    })) {
      it(`carries what "${carry}" says, never as the receiver's own turns`, async () => {
        swarm();
        rig.chain('x', `start: a\nsteps:\n  a: { handoffs: [b] }\n  b: { carry: ${carry} }\n`);
        rig.script({
          a: [{ text: 'SAID' }, calls(read('a.ts'), write('n.txt', 'n')), calls(handoff('b', 'BRIEF'))],
          b: [calls(call('recall', { query: 'export const' })), { text: 'Ok.' }],
        });
        await say(await rig.run('FIRST', { chain: 'x' }), 'SECOND');
        const [first, second] = rig.requests('b');
        assert.deepEqual(
          ['FIRST', 'SECOND', 'SAID', 'BRIEF', 'Created n.txt', 'const a', 'You are a.'].filter((word) =>
            first.text.includes(word),
          ),
          expected,
        );
        assert.equal(first.turn, 0);
        assert.match(second.results[0], /const a = 1/);
      });
    }
  });

  describe('routing', () => {
    it('follows a rule in any script with no model call', async () => {
      const run = await rig.run('환불해 주세요'.normalize('NFD'), { chain: 'triage', variables: { tone: 'formal' } });
      assert.deepEqual(
        [path(run), events(run, 'request').map(({ step }) => step)],
        [
          ['billing', 'writer'],
          ['billing', 'writer'],
        ],
      );
      assert.match(rig.server.requests[1].system, /formal reply/);
    });

    it('pauses for a person, whose answer skips the routes', async () => {
      rig.script({ model: [calls(handoff('support')), { text: 'Facts.' }] });
      const run = await rig.reopen(await rig.run('My LAWYER will call', { chain: 'triage' }));
      assert.deepEqual(
        [open(run), rig.server.requests.length],
        [{ kind: 'human', from: 'triage', brief: 'My LAWYER will call' }, 0],
      );
      assert.deepEqual(path(await say(run, 'No lawyer needed, it is a bug')), ['support', 'writer']);
    });

    it('takes a handoff call before "after", and "after" before "next"', async () => {
      swarm();
      rig.chain(
        'x',
        "start: a\nvariables: { tier: gold }\nsteps:\n  a: { after: [{ variable: tier, match: silver, to: a }, { match: '^bad', to: b }], next: c }\n  b: {}\n  c: {}\n",
      );
      for (const [reply, expected] of [
        [{ text: 'bad', calls: [handoff('c')] }, 'c'],
        [{ text: 'BAD news' }, 'b'],
        [{ text: 'good' }, 'c'],
      ] as const) {
        rig.script({ a: [reply as any] });
        assert.deepEqual(path(await rig.run('Go', { chain: 'x' })), [expected]);
      }
    });

    it('routes on the verdict', async () => {
      rig.agent('c');
      rig.chain(
        'x',
        'start: planner\nsteps:\n  planner: { next: implementer }\n  implementer: { approve: true, verify: true, after: [{ verdict: failed, to: c }] }\n  c: {}\n',
      );
      rig.script({ planner: [calls(plan({ checks: ['false'] }))] });
      assert.deepEqual(path(await rig.run('Go', { chain: 'x' })), ['implementer', 'c']);
    });
  });

  describe('swarm', () => {
    it('answers every call of a reply with two handoffs, and the first wins', async () => {
      swarm();
      rig.script({ a: [calls(handoff('b', 'Hi', { variables: { customer: 'ACME' } }), read('a.ts'), handoff('c'))] });
      const run = await rig.run('Go', { chain: 'a' });
      assert.deepEqual(
        [path(run), events(run, 'tool_result').map(({ name, outcome }) => `${name} ${outcome}`)],
        [['b'], ['read_file ok', 'handoff ok', 'handoff error']],
      );
      assert.match(rig.requests('b')[0].system, /Serve ACME\./);
    });

    it('gives the next message to the last agent after a restart, and follows @agent', async () => {
      swarm();
      rig.script({ a: [calls(handoff('b'))] });
      const run = await say(await rig.reopen(await rig.run('Go', { chain: 'a' })), 'More');
      assert.equal(rig.requests('b').length, 2);
      await say(run, { text: 'YOUR-TURN', to: 'C' });
      assert.match(rig.requests('c')[0].text, /YOUR-TURN/);
    });

    it('resolves a loosely spelled name, and lists the choices for an unknown one', async () => {
      rig.agent('a', 'handoffs: [Code Reviewer]');
      rig.agent('Code Reviewer', 'model: chat/b');
      rig.script({ a: [calls(handoff('planner')), calls(handoff('code reviewer\n'))] });
      assert.deepEqual(path(await rig.run('Go', { chain: 'a' })), ['Code Reviewer']);
      assert.match(rig.requests('a')[1].results[0], /Choose one of: Code Reviewer/);
    });

    it('fails for a bad target in a file before any call', async () => {
      rig.agent('a', 'handoffs: [nobody]');
      await assert.rejects(rig.run('Go', { chain: 'a' }), /nobody/);
      assert.deepEqual([rig.server.requests, rig.engine.runs()], [[], []]);
    });

    it('applies a saved edit of an agent at the next message', async () => {
      rig.agent('a');
      const run = await rig.run('Go', { chain: 'a' });
      rig.agent('a', '', 'NEW-WORDS');
      await say(run, 'Again');
      assert.match(rig.requests('a')[1].system, /NEW-WORDS/);
    });

    it('lets a workspace file replace a preset chain only with consent', async () => {
      rig.agent('a');
      rig.chain('code', 'start: a\nsteps: { a: {} }\n');
      const run = await rig.run('Go');
      assert.deepEqual([open(run).kind, rig.server.requests.length], ['trust', 0]);
      await answer(run, YES);
      assert.deepEqual(
        rig.server.requests.map(({ model }) => model),
        ['a'],
      );
    });
  });

  describe('guards', () => {
    it('stops a circle by the fifth handoff, and names its path', async () => {
      swarm();
      rig.script({ a: [calls(handoff('b'))], b: [calls(handoff('a'))] });
      assert.deepEqual(open(await rig.run('Go', { chain: 'a' })), {
        kind: 'circle',
        path: ['a', 'b', 'a', 'b', 'a', 'b'],
      });
    });

    it('lets a loop that makes progress run to the handoff limit, and on from there', async () => {
      swarm();
      let count = 0;
      rig.script({ a: [() => calls(write('n.txt', `${count++}`), handoff('b'))], b: [calls(handoff('a'))] });
      const run = await rig.run('Go', { chain: 'a' });
      assert.deepEqual([open(run).limit, path(run).length], ['handoffs', 12]);
      assert.equal(path(await answer(run, YES)).length, 24);
    });

    it('stops a delegate that repeats a failing call, and goes on at a message', async () => {
      rig.agent('a', 'delegates: [b]');
      rig.agent('b', 'tools: [edit_file]');
      const rut = calls(call('edit_file'));
      rig.script({ a: [calls(delegate(['b', 'Edit'])), { text: 'Ok.' }], b: [rut, rut, rut, { text: 'I give up.' }] });
      const run = await rig.run('Go', { chain: 'a' });
      assert.deepEqual([open(run).kind, open(run).tool, rig.requests('b').length], ['rut', 'edit_file', 3]);
      assert.equal((await say(run, 'Go on')).state.status, 'done');
    });

    it('pauses at the limits on calls and time', async () => {
      rig.script({ planner: [calls(read('a.ts'))] });
      const run = await rig.run('Go', { limits: { calls: 2 } });
      assert.deepEqual([open(run).limit, rig.server.requests.length], ['calls', 2]);
      await resume(run);
      assert.equal(rig.server.requests.length, 2);
      assert.equal(open(await rig.run('Go', { limits: { minutes: 1e-6 } })).limit, 'minutes');
    });

    it('lets the workspace lower a limit, never raise it', async () => {
      rig.script({ planner: [calls(read('a.ts'))] });
      for (const [ceiling, made] of [
        [1, 1],
        [9, 3],
      ]) {
        rig.write({ '.baton/config.yaml': `limits: { calls: ${ceiling} }\n` });
        assert.equal(events(await rig.run('Go', { limits: { calls: 3 } }), 'reply').length, made);
      }
    });
  });

  describe('supervisor', () => {
    it('runs tasks side by side under the limit, in order, and survives a failure', async () => {
      rig.agent('a', 'delegates: [b]', 'BOSS-WORDS');
      rig.agent('b');
      let waiting: (() => void)[] = [];
      let [running, most] = [0, 0];
      rig.script({
        a: [calls(delegate(['b', 'T1'], ['b', 'T2'], ['b', 'T3'], ['b', 'T4'])), { text: 'Ok.' }],
        b: [
          async ({ text }) => {
            most = Math.max(most, ++running);
            await new Promise<void>(
              (resolve) =>
                waiting.push(resolve) === 2 &&
                waiting
                  .splice(0)
                  .reverse()
                  .forEach((go) => go()),
            );
            running -= 1;
            return text.includes('T2') ? { fault: { kind: 'quota' } } : { text: `did ${/T\d/.exec(text)?.[0]}` };
          },
        ],
      });
      await rig.run('ASKED', { chain: 'a', limits: { parallel: 2 } });
      assert.equal(most, 2);
      assert.match(rig.requests('a')[1].results[0], /did T1[\s\S]*state="failed"[\s\S]*did T3[\s\S]*did T4/);
      assert.ok(
        rig
          .requests('b')
          .every(
            ({ text }) => text.includes('ASKED') && text.match(/T\d/g)!.length === 1 && !text.includes('BOSS-WORDS'),
          ),
      );
    });

    it('binds workers by the plan, refuses a second writer, and gives one verdict', async () => {
      const first = held();
      rig.script({ planner: [calls(plan({ checks: ['true'] }))] });
      const planner = rig.server.script;
      rig.server.script = async (request) => {
        const { tools, turn, text } = request;
        if (request.model === 'planner') return planner(request);
        if (tools.includes('delegate'))
          return turn ? { text: 'Done.' } : calls(delegate(['worker', 'JOB-1'], ['worker', 'JOB-2']));
        if (text.includes('JOB-1')) return turn ? first.reply() : calls(edit('a.ts', '1', '2'));
        await first.reached;
        if (turn) first.release();
        return turn ? { text: 'Refused.' } : calls(edit('a.ts', '2', '3'), edit('b.ts', '1', '2'));
      };
      const run = await rig.run('Go', { chain: 'team' });
      assert.deepEqual([outcomes(run, 'edit_file'), events(run, 'verdict').length], [['ok', 'refused', 'refused'], 1]);
      assert.match(run.state.verdict!.verdict.refused[0], /belongs to another task/);
    });

    it("makes a planner's delegate read-only, limits depth, and runs a chain as a delegate", async () => {
      rig.agent('a', 'tools: [submit_plan]\ndelegates: [inner]');
      rig.agent('b', 'tools: [write_file]\ndelegates: [b]');
      rig.agent('c');
      rig.chain('inner', 'start: b\nsteps:\n  b: { next: c }\n  c: {}\n');
      rig.script({
        a: [calls(delegate(['inner', 'Look'])), { text: 'Ok.' }],
        b: [({ turn }) => (turn ? { text: 'b done' } : calls(write('x', 'x'), delegate(['b', 'Deeper'])))],
        c: [{ text: 'FROM-C' }],
      });
      const run = await rig.run('Go', { chain: 'a', limits: { depth: 2 } });
      assert.deepEqual(
        [outcomes(run, 'write_file'), outcomes(run, 'delegate')],
        [
          ['refused', 'refused'],
          ['refused', 'ok', 'ok'],
        ],
      );
      assert.match(rig.requests('a')[1].results[0], /FROM-C/);
    });

    async function halfWay() {
      rig.agent('a', 'delegates: [b]');
      rig.agent('b');
      const second = held();
      rig.script({
        a: [calls(delegate(['b', 'T1'], ['b', 'T2'])), { text: 'Ok.' }],
        b: [{ text: 'R1' }, second.reply, { text: 'R2' }],
      });
      const run = await rig.start('Go', { chain: 'a', limits: { parallel: 1 } });
      await second.reached;
      return run;
    }

    it('does not pay again for a task that ended before a reload', async () => {
      await resume(await rig.reopen(await halfWay()));
      assert.equal(rig.requests('b').filter(({ text }) => text.includes('T1')).length, 1);
      assert.match(rig.requests('a')[1].results[0], /R1[\s\S]*R2/);
    });

    it('ends every delegate at Stop, and keeps what they finished', async () => {
      const run = await halfWay();
      await run.stop();
      assert.deepEqual(
        events(run, 'task_ended').map(({ ok }) => ok),
        [true, false],
      );
      await say(run, 'Go on');
      assert.match(rig.requests('a')[1].text, /Cancelled[\s\S]*R1/);
    });

    it("lets the others go on while one delegate's question waits in the editor", async () => {
      rig.host.interactive = true;
      rig.agent('a', 'delegates: [b]');
      rig.agent('b', 'tools: [ask_user]');
      rig.script({
        a: [calls(delegate(['b', 'ASK'], ['b', 'WORK'])), { text: 'Ok.' }],
        b: [
          ({ text, turn, results }) =>
            text.includes('ASK') && !turn
              ? calls(call('ask_user', { question: 'Which?' }))
              : { text: `got ${results.join()}` },
        ],
      });
      const run = await rig.start('Go', { chain: 'a' });
      await when(run, (event) => event.type === 'task_ended');
      await when(run, (event) => event.type === 'asked');
      await answer(run, { choice: 'text', text: 'THIS' });
      assert.match(rig.requests('a')[1].results[0], /got THIS/);
    });
  });

  it('reviews on another model, with the diff and the verdict, and hands back twice at most', async () => {
    let value = 1;
    rig.settings.models = { planner: 'anthropic/reviewer', implementer: 'openai/implementer' };
    rig.server.script = ({ tools, results, model }) => {
      if (tools.includes('submit_plan')) return calls(plan({ checks: ['true'], constraints: ['PROSE-RULE'] }));
      if (model === 'implementer')
        return results.length ? { text: 'Done.' } : calls(edit('a.ts', `${value}`, `${++value}`));
      return results[0]?.includes('your limit') ? { text: 'Still wrong.' } : calls(handoff('implementer', 'Again.'));
    };
    const run = await rig.run('Go', { chain: 'code-review' });
    assert.deepEqual([run.state.status, path(run).length, rig.asked.length, value], ['done', 6, 1, 4]);
    assert.match(
      rig.requests('reviewer')[1].text,
      /\+export const a = 2;[\s\S]*<verdict state="clean">[\s\S]*PROSE-RULE/,
    );
  });

  describe('batch', () => {
    const ten = Array.from({ length: 10 }, (_, index) => ({ id: `t${index}`, task: `task ${index}` }));
    async function batch(tasks: { id: string; task: string; priority?: number }[]) {
      const results: unknown[] = [];
      const run = await rig.engine.batch(tasks, {
        agent: 'b',
        title: 'Batch',
        limits: { parallel: 1 },
        onResult: (result) => results.push(result),
      });
      await run.settled();
      return { run, results };
    }
    beforeEach(() => rig.agent('b', 'batch: true'));

    it('takes two calls for ten tasks, by priority, and reports in order', async () => {
      rig.script({ b: [shout] });
      const { results } = await batch(ten.map((task, index) => ({ ...task, priority: index === 9 ? 1 : 0 })));
      assert.deepEqual(
        rig.requests('b').map((request) =>
          tasksIn(request)
            .map(({ id }) => id)
            .join(),
        ),
        ['t9,t0,t1,t2,t3', 't4,t5,t6,t7,t8'],
      );
      assert.deepEqual(
        results,
        ten.map(({ id, task }) => ({ id, result: task.toUpperCase() })),
      );
    });

    it('retries a missing or malformed result alone', async () => {
      rig.script({
        b: [{ text: 'Here:\n```json\n[{"id":"t0","result":"A"},{"id":"t1"},]\n```' }, shout, { text: '[]' }],
      });
      const { results, run } = await batch(ten.slice(0, 3));
      assert.deepEqual(
        rig.requests('b').map((request) => tasksIn(request).length),
        [3, 1, 1],
      );
      assert.deepEqual(
        [results.map((each: any) => each.result), run.state.status],
        [['A', 'TASK 1', undefined], 'failed'],
      );
    });

    it('goes on where it stopped', async () => {
      rig.script({ b: [shout, { fault: { kind: 'quota' } }, shout] });
      assert.equal((await batch(ten)).results.length, 5);
      assert.deepEqual([(await batch(ten)).results.length, rig.requests('b').length], [10, 3]);
    });

    it('shares requests among delegated tasks', async () => {
      rig.agent('a', 'delegates: [b]');
      rig.script({
        a: [calls(delegate(...ten.slice(0, 7).map(({ task }): [string, string] => ['b', task]))), { text: 'Ok.' }],
        b: [shout],
      });
      await rig.run('Go', { chain: 'a' });
      assert.deepEqual(
        rig
          .requests('b')
          .map((request) => tasksIn(request).length)
          .sort((x, y) => x - y),
        [2, 5],
      );
      assert.match(rig.requests('a')[1].results[0], /TASK 0[\s\S]*TASK 6/);
    });

    it('waits for more while another delegate could still bring some', async () => {
      rig.agent('a', 'delegates: [c]');
      rig.agent('c', 'delegates: [b]');
      let run!: Awaited<ReturnType<Rig['start']>>;
      const lead = async ({ text, turn }: SeenRequest) => {
        if (turn) return { text: 'Ok.' };
        if (text.includes('SLOW')) await when(run, (event) => event.type === 'task_started' && event.brief === 'early');
        return calls(delegate(['b', text.includes('SLOW') ? 'late' : 'early']));
      };
      rig.script({ a: [calls(delegate(['c', 'FAST'], ['c', 'SLOW'])), { text: 'Ok.' }], c: [lead], b: [shout] });
      // The wait has a time limit, which a busy machine could reach.
      mock.timers.enable({ apis: ['setTimeout'] });
      try {
        run = await rig.start('Go', { chain: 'a' });
        await run.settled();
      } finally {
        mock.timers.reset();
      }
      assert.deepEqual(
        rig.requests('b').map((request) => tasksIn(request).map(({ task }) => task)),
        [['early', 'late']],
      );
    });
  });
});
