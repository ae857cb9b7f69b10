import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { Verdict } from '../../src/core/verdict';
import { foldAll } from '../../src/journal/fold';
import { transcriptMarkdown } from '../../src/journal/statistics/transcript';
import { ChatLog } from '../../src/views/chat/chat-log';
import type { Item } from '../../src/views/chat/items';
import { chainOf, type Draft, journalOf, longRun, PLAN, reply, request, result, said } from '../support/chat-events';
import { sampled } from '../support/sample';

function logOf(drafts: Draft[]): ChatLog {
  const log = new ChatLog();
  const events = journalOf('Run', drafts);
  for (const event of events) log.apply(event);
  log.align(foldAll('run', events)!);
  return log;
}

const only = <Kind extends Item['kind']>(log: ChatLog, kind: Kind) =>
  log.window.all.filter((item): item is Extract<Item, { kind: Kind }> => item.kind === kind);

const command = (id: string): Draft => ({
  type: 'effect_started',
  id,
  intent: { kind: 'command', command: 'npm test', snapshot: 's', scope: { rules: 'r', always: [] } },
});

const delegate = (task: string): Draft => ({
  type: 'task_started',
  task,
  parent: 'main',
  chain: chainOf('worker'),
  brief: `Brief of ${task}`,
  readOnly: false,
});

describe('an exported run', () => {
  it('has no empty code block for a message or a brief without text', () => {
    const drafts = [...said(' '), { ...delegate('main/c.0'), brief: '' }];
    assert.doesNotMatch(transcriptMarkdown(foldAll('run', journalOf('Run', drafts))!), /```/);
  });
});

describe('the chat log', () => {
  it('voids streamed text at a retry, so that none is doubled', () => {
    const log = logOf([...said('Hi'), request()]);
    log.apply({ type: 'delta', task: 'main', kind: 'text', text: 'Hel' });
    log.apply({ type: 'retry', task: 'main', attempt: 1, attempts: 5, until: 9, reason: 'Overloaded.' });
    assert.equal(log.retry?.reason, 'Overloaded.');
    log.apply({ type: 'delta', task: 'main', kind: 'text', text: 'Hello' });
    assert.equal(only(log, 'reply')[0].text, 'Hello');
    assert.equal(log.retry, undefined);
  });

  it('shows a failed MCP call as failed, with no exit code', () => {
    const ended: Draft = { type: 'effect_ended', id: 'c', changes: [], exitCode: 1, output: 'No such note.' };
    const log = logOf([request(), reply('', [['c', 'notes__find', {}]]), ended, result('c', 'No such note.', 'error')]);
    assert.deepEqual(
      only(log, 'tool').map(({ outcome, exitCode }) => [outcome, exitCode]),
      [['error', undefined]],
    );
  });

  it('keeps a stopped call, and the way to what it sent', () => {
    const [stopped] = only(logOf([...said('Hi'), request(), { type: 'status', status: 'stopped' }]), 'reply');
    assert.equal(stopped.state, 'unfinished');
    assert.deepEqual(stopped.call, { seq: 4 });
  });

  it('shows a message as queued until it is delivered', () => {
    const [message, delivered] = said('Also this');
    assert.equal(only(logOf([message]), 'user')[0].queued, true);
    assert.equal(only(logOf([message, delivered]), 'user')[0].queued, false);
  });

  it('describes calls whatever their arguments are', () => {
    const broken = ['{"path": "a', 'null', '[1]', '{"path": {"a": 1}}', ''];
    const log = logOf([
      request(),
      reply(
        '',
        broken.map((json, index) => [`c${index}`, 'edit_file', json]),
      ),
    ]);
    assert.deepEqual(
      only(log, 'tool').map(({ subject }) => subject),
      ['', '', '', '', ''],
    );
  });

  it('keeps only the end of a command that never stops printing', () => {
    const log = logOf([request(), reply('', [['c1', 'run_command', { command: 'yes' }]]), command('c1')]);
    for (let chunk = 0; chunk < 100; chunk++)
      log.apply({ type: 'output', task: 'main', id: 'c1', text: 'y\n'.repeat(999) });
    log.apply({ type: 'output', task: 'main', id: 'c1', text: 'last' });
    const [{ output }] = only(log, 'tool');
    assert.ok(output.length <= 8001 && output.endsWith('y\nlast'));
  });

  it('knows while the checks before the first edit run', () => {
    assert.equal(logOf([command('baseline:1:0')]).baselineRunning, true);
    const ended: Draft = { type: 'effect_ended', id: 'baseline:1:0', changes: [], exitCode: 1, output: 'failing' };
    assert.equal(logOf([command('baseline:1:0'), ended]).baselineRunning, false);
  });

  it('groups interleaved delegates apart, and counts their refusals', () => {
    const log = logOf([
      delegate('a'),
      delegate('b'),
      request('a'),
      request('b'),
      reply('From b', [['c1', 'write_file', { path: 'x' }]], 'b'),
      reply('From a', [], 'a'),
      result('c1', 'Not in the plan.', 'refused', 'b'),
    ]);
    const [a, b] = only(log, 'task');
    assert.deepEqual(
      only(log, 'reply').map(({ text, parent }) => [text, parent]),
      [
        ['From a', a.id],
        ['From b', b.id],
      ],
    );
    assert.deepEqual([a.refusals, b.refusals], [0, 1]);
  });

  it('ticks the approved plan, not a later draft', () => {
    const version = { path: 'plan.md', text: '', plan: PLAN };
    const saved: Draft = { type: 'plan_saved', by: 'agent', ...version };
    const approved: Draft = { type: 'plan_approved', quick: false, rules: '', errors: [], ...version };
    const plans = only(logOf([saved, saved, approved, saved, { type: 'step_ticked', step: 2 }]), 'plan');
    assert.deepEqual(
      plans.map(({ state, plan }) => [state, plan.steps.map(({ done }) => done)]),
      [
        ['replaced', [false, false]],
        ['approved', [false, true]],
        ['draft', [false, false]],
      ],
    );
  });

  it('calls only a repair a repair', () => {
    const notes: Draft[] = [
      { type: 'note', text: 'The user took back changes.', undo: true },
      { type: 'note', text: 'The user says: try again' },
    ];
    assert.deepEqual(logOf(notes).window.all, []);
    assert.equal(only(logOf([{ type: 'note', text: 'Repair this.', repair: true }]), 'notice').length, 1);
  });

  describe('after a failed verdict', () => {
    const lists = {
      steps: [],
      changed: [{ path: 'a.js', added: 1, removed: 0 }],
      untouched: [],
      outside: [],
      rules: [],
      checks: [],
      newErrors: [],
    };
    const verdict: Verdict = { state: 'failed', ...lists, refused: [], unchecked: [] };
    const wrote = (path: string): Draft => ({
      type: 'effect_ended',
      id: path,
      changes: [{ path, before: null, after: 'hash' }],
    });
    const judged: Draft[] = [
      { type: 'plan_approved', quick: false, rules: '', errors: [], path: 'plan.md', text: '', plan: PLAN },
      wrote('a.js'),
      { type: 'step_ticked', step: 1 },
      { type: 'verdict', verdict },
    ];
    const shown = (...later: Draft[]) => {
      const log = logOf([...judged, ...later]);
      const [{ status, repeatable }] = only(log, 'verdict');
      return [status, repeatable, only(log, 'plan')[0].plan.steps[0].done];
    };

    it('offers the checks again only while the run is at rest', () => {
      assert.deepEqual(shown(), ['current', true, true]);
      assert.deepEqual(shown({ type: 'status', status: 'running' }), ['current', false, true]);
    });

    it('is outdated by an edit, and not by an artifact', () => {
      const saved: Draft = { type: 'artifact_saved', path: 'notes.md', hash: 'hash', step: 'planner' };
      assert.deepEqual(shown(saved, wrote('notes.md')), ['current', true, true]);
      assert.deepEqual(shown(wrote('b.js')), ['outdated', true, true]);
    });

    for (const [since, ticked] of [
      [3, false],
      [4, true],
    ] as const)
      it(`${ticked ? 'keeps a tick from before' : 'loses a tick from after'} the point that is undone to`, () => {
        const undo: Draft = { type: 'reverted', changes: [], paths: ['b.js'], undone: [6], conflicts: [], since };
        assert.equal(shown(wrote('b.js'), undo)[2], ticked);
      });

    describe('after an edit of the follow-up that led to it', () => {
      const passed: Draft = { type: 'verdict', verdict: { ...verdict, state: 'clean' } };
      const afterEdit = (...followed: Draft[]) => {
        const first = [judged[0], wrote('a.js'), passed];
        const edited: Draft = { type: 'rewound', message: first.length + 2, approvals: true };
        const drafts = [...first, ...said('More'), ...followed, edited, ...said('Only explain it')];
        const transcript = transcriptMarkdown(foldAll('run', journalOf('Run', drafts))!);
        return {
          cards: only(logOf(drafts), 'verdict').map((item) => `${item.verdict.state} ${item.status}`),
          exported: transcript.match(/(?<=^## )(?:Clean|Failed|Files have changed)/gm),
        };
      };

      it('stays, as the files that it judged do', () => {
        assert.deepEqual(afterEdit(wrote('b.js'), { type: 'verdict', verdict }), {
          cards: ['clean replaced', 'failed current'],
          exported: ['Clean', 'Failed'],
        });
      });

      it('goes with its plan, and leaves the earlier verdict outdated', () => {
        assert.deepEqual(afterEdit(judged[0], wrote('b.js'), { type: 'verdict', verdict }), {
          cards: ['clean outdated'],
          exported: ['Files have changed'],
        });
      });
    });

    it('loses its ticks once everything is undone, until Redo', () => {
      const undo: Draft = { type: 'reverted', changes: [], paths: ['a.js'], undone: [3], conflicts: [] };
      assert.deepEqual(shown(undo), ['undone', true, false]);
      assert.equal(shown(undo, { type: 'redone', of: 6, changes: [], paths: ['a.js'], conflicts: [] })[2], true);
    });
  });

  it('drops an edited message and all that followed', () => {
    const log = logOf([
      ...said('One'),
      request(),
      reply('1'),
      ...said('Two'),
      request(),
      reply('2'),
      { type: 'rewound', message: 6 },
      ...said('Three'),
    ]);
    assert.deepEqual(
      log.window.all.map((item) => 'text' in item && item.text),
      ['One', '1', 'Three'],
    );
  });

  it('never gives the page the bytes of an attachment', () => {
    const references = [{ kind: 'image' as const, target: 'a.png', content: 'BYTES' }];
    const patch = logOf([{ type: 'user_message', text: 'See', references }]).window.takePatch();
    assert.match(JSON.stringify(patch), /a\.png/);
    assert.doesNotMatch(JSON.stringify(patch), /BYTES/);
  });

  it('gives the newest items of a long run, and earlier ones on request', () => {
    const { window } = logOf(longRun(10_000));
    const newest = window.takePatch();
    assert.deepEqual([newest.items.length, newest.earlier, newest.items.at(-1)], [40, true, window.all.at(-1)]);
    window.showEarlier();
    assert.deepEqual(window.takePatch().items, window.all.slice(-80, -40));
    assert.deepEqual(window.takePatch().items, []);
  });

  it('leaves the page with the items of a fresh fold, wherever the frames fall', () => {
    const rest: Draft[] = [
      delegate('a'),
      request('a'),
      reply('Done', [], 'a'),
      { type: 'task_ended', task: 'a', ok: true, result: 'Done' },
    ];
    const drafts: Draft[] = [...longRun(30), { type: 'rewound', message: 10 }, ...said('Again'), ...rest];
    const events = journalOf('Run', drafts);
    const frames = fc.array(fc.boolean(), { minLength: events.length, maxLength: events.length });
    const property = fc.property(frames, (drawn) => {
      const log = new ChatLog();
      const page = new Map<number, Item>();
      for (const [index, event] of events.entries()) {
        log.apply(event);
        if (!drawn[index] && index < events.length - 1) continue;
        const patch = structuredClone(log.window.takePatch());
        if (patch.reset) page.clear();
        for (const item of patch.items) page.set(item.id, item);
      }
      assert.deepEqual(
        [...page.values()].sort((a, b) => a.id - b.id),
        logOf(drafts).window.all,
      );
    });
    fc.assert(property, { seed: 7, numRuns: sampled(100) });
  });
});
