import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Run } from '../../src/core/engine';
import { headline } from '../../src/core/headline';
import { currentVerdict } from '../../src/core/state-facts';
import { buildReport } from '../../src/journal/statistics/report';
import { transcriptMarkdown } from '../../src/journal/statistics/transcript';
import { call, type ScriptedCall } from '../support/script';
import {
  calls,
  edit,
  events,
  handoff,
  NO,
  outcomes,
  plan,
  type Rig,
  resume,
  say,
  settled,
  shell,
  useRig,
  write,
  YES,
} from './rig';

const done = { text: 'Done.' };
const HAS_TWO = 'grep -q 2 a.ts';
const change = edit('a.ts', '1', '2');

describe('the verdict', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));

  const implement = (fields: Record<string, unknown>, ...list: ScriptedCall[]) => {
    rig.script({ planner: [calls(plan(fields))], implementer: [calls(...list), done] });
    return rig.run('Go');
  };
  const files = (actions: Record<string, string>) => ({
    files: Object.entries(actions).map(([path, action]) => ({ path, action })),
  });
  const verdictOf = (run: Run) => currentVerdict(run.state)!;
  const counted = () => ({
    check: `echo >> ${join(rig.base, 'runs')}`,
    times: () => readFileSync(join(rig.base, 'runs'), 'utf8').length,
  });

  it('fails when nothing was changed, though the checks pass', async () => {
    rig.script({ planner: [calls(plan({ checks: ['true'] }))], implementer: [{ text: 'I could not do it.' }] });
    const verdict = verdictOf(await rig.run('Go'));
    assert.deepEqual(
      [verdict.reasons, headline(verdict), rig.requests('implementer').length],
      [['unchanged'], 'Failed: nothing was changed.', 1],
    );
  });

  it('says that an unknown runner was judged by its exit code', async () => {
    const verdict = verdictOf(await implement({ checks: [HAS_TWO] }, change));
    assert.deepEqual(
      [headline(verdict), verdict.tests],
      ['Proven: a command failed before and passes now; judged by exit code.', undefined],
    );
  });

  it('is not proven by a command that failed only once', async () => {
    const flag = join(rig.base, 'flag');
    const verdict = verdictOf(await implement({ checks: [`test -e ${flag} || { touch ${flag}; false; }`] }, change));
    assert.deepEqual([verdict.state, verdict.proven], ['clean', false]);
  });

  it('fails when a file to create, delete or move was not', async () => {
    const entries = [
      ...files({ 'a.ts': 'edit', 'new.ts': 'create', 'b.ts': 'delete' }).files,
      { path: 'package.json', action: 'move', to: 'p.json' },
    ];
    const { reasons, unfinished } = verdictOf(await implement({ files: entries, checks: ['true'] }, change));
    assert.deepEqual([reasons, unfinished], [['unfinished'], ['new.ts', 'b.ts', 'package.json']]);
  });

  for (const again of [false, true]) {
    it(`${again ? 'passes' : 'fails'} when a worker's task failed and was ${again ? '' : 'not '}done again`, async () => {
      rig.settings.models = { ...rig.settings.models, supervisor: 'chat/a', worker: 'chat/b' };
      const delegate = (...briefs: string[]) =>
        calls(call('delegate', { tasks: briefs.map((brief) => ({ to: 'worker', brief })) }));
      rig.script({
        planner: [calls(plan({ checks: ['true'] }))],
        a: [delegate('EDIT', 'DOOMED'), ...(again ? [delegate('RETRY')] : []), done],
        b: [
          ({ text, turn }) =>
            text.includes('DOOMED')
              ? { fault: { kind: 'quota' } }
              : text.includes('EDIT') && turn === 0
                ? calls(change)
                : done,
        ],
      });
      const { reasons, failedTasks } = verdictOf(await rig.run('Go', { chain: 'team' }));
      assert.deepEqual([reasons, failedTasks], again ? [[], []] : [['unfinished'], ['worker']]);
    });
  }

  it('fails a pipeline whose first part fails', async () => {
    rig.write({ 'no.sh': 'exit 1\n' });
    assert.deepEqual(verdictOf(await implement({ checks: ['sh no.sh 2>&1 | tail -20'] }, change)).reasons, ['check']);
  });

  it('runs a check again when a later one has changed its files', async () => {
    const checks = [HAS_TWO, 'if grep -q 2 a.ts; then echo 3 > a.ts; fi'];
    assert.deepEqual(verdictOf(await implement({ checks }, change)).reasons, ['check']);
  });

  it('is of one state of the files, everywhere that it is shown', async () => {
    const run = await implement({ checks: [HAS_TWO] }, change);
    const shown = async () => [
      rig.engine.runs()[0].proven,
      (await buildReport(rig.engine, run.state.id)).verdict,
      /Files have changed/.test(transcriptMarkdown(run.state)),
    ];
    assert.deepEqual(await shown(), [true, 'clean', false]);
    assert.match(transcriptMarkdown(run.state), /Proven: a command failed before and passes now/);
    rig.write({ 'a.ts': 'broken\n' });
    await rig.engine.refreshVerdicts();
    assert.deepEqual(await shown(), [undefined, null, true]);
    rig.write({ 'a.ts': 'export const a = 2;\n' });
    await run.refreshVerdict();
    assert.deepEqual(await shown(), [true, 'clean', false]);
    await run.undo();
    assert.deepEqual(await shown(), [undefined, null, false]);
    assert.equal(rig.engine.runs()[0].undone, true);
    for (const text of [transcriptMarkdown(run.state), await run.pullRequestText()])
      assert.match(text, /These changes have been undone\. Proven/);
    await run.refreshVerdict();
    await run.redo();
    assert.equal(rig.engine.runs()[0].undone, undefined);
    assert.deepEqual(await shown(), [true, 'clean', false]);
    await run.undo();
    rig.write({ 'b.ts': 'by hand\n' });
    await run.redo();
    assert.deepEqual(await shown(), [undefined, null, true]);
    await run.undo();
    await run.checkAgain();
    assert.deepEqual(verdictOf(await settled(run)).reasons, ['check', 'unchanged']);
    await run.redo();
    assert.deepEqual(await shown(), [undefined, null, true]);
  });

  it('checks again on resume after a hand edit, with no model call', async () => {
    const run = await implement({ checks: [HAS_TWO] }, change);
    rig.write({ 'a.ts': 'broken\n' });
    assert.deepEqual(
      [verdictOf(await resume(await rig.reopen(run))).reasons, rig.requests('implementer').length],
      [['check'], 2],
    );
  });

  it('reuses results while the files are the same, unless asked to check again', async () => {
    const { check, times } = counted();
    const run = await implement({ checks: [check] }, change);
    rig.script({ implementer: [done, calls(edit('a.ts', '2', '3'), edit('a.ts', '3', '2')), done] });
    await resume(await say(await say(run, 'Why?'), 'Try 3, then go back.'));
    assert.deepEqual([times(), events(run, 'verdict').length], [2, 2]);
    await run.checkAgain();
    await settled(run);
    assert.equal(times(), 3);
  });

  it('is not made stale by what a check writes in an ignored folder', async () => {
    rig.write({ '.gitignore': 'coverage\n' });
    const { check, times } = counted();
    const run = await implement(
      { ...files({ '**': 'edit' }), checks: [`mkdir -p coverage; date +%N > coverage/x; ${check}`] },
      change,
    );
    rig.write({ 'coverage/x': 'other' });
    await run.refreshVerdict();
    assert.deepEqual([verdictOf(run).state, verdictOf(run).changed.length, times()], ['clean', 1, 2]);
  });

  it('gives one account of the whole run, across a revision', async () => {
    const first = files({ 'a.ts': 'edit', 'new.ts': 'create' });
    rig.script({
      planner: [
        calls(plan(first)),
        calls(plan({ checks: ['true'], files: [...first.files, { path: 'b.ts', action: 'edit' }] })),
      ],
      implementer: [
        calls(change, write('new.ts', 'one\n'), handoff('planner')),
        calls(edit('b.ts', '1', '2'), edit('new.ts', 'one', 'two')),
        done,
      ],
    });
    const run = await rig.run('Go');
    const { state, changed, untouched } = verdictOf(run);
    assert.deepEqual(
      [state, changed.map(({ path }) => path), untouched, rig.requests('planner').length],
      ['clean', ['a.ts', 'new.ts', 'b.ts'], [], 2],
    );
  });

  it('counts no lines for lockfiles and moves', async () => {
    rig.answers.command = YES;
    rig.write({ 'big.ts': 'line\n'.repeat(50), 'old/other.ts': 'other\n'.repeat(50) });
    const entries = [
      ...files({ 'a.ts': 'edit', 'package-lock.json': 'create', 'big.ts': 'delete', 'moved.ts': 'create' }).files,
      { path: 'old', action: 'move', to: 'new' },
    ];
    const run = await implement(
      { files: entries, max_changed_lines: 3, checks: ['true'] },
      shell('seq 1500 > package-lock.json; mv big.ts moved.ts; mv old new; echo more >> new/other.ts'),
      change,
    );
    assert.deepEqual([verdictOf(run).state, verdictOf(run).rules[0].detail], ['clean', '3 / 3']);
  });

  it('names a limit that a command broke as that rule, which can be waived', async () => {
    rig.answers.command = YES;
    const run = await implement(
      { max_changed_lines: 5, checks: ['true'] },
      shell('seq 10 >> a.ts'),
      edit('a.ts', 'a = 1', 'a = 2'),
    );
    assert.deepEqual(
      [verdictOf(run).reasons, verdictOf(run).outside, outcomes(run)],
      [['rule'], [], ['ok', 'refused']],
    );
    assert.match(rig.requests('implementer')[2].text, /Rule broken: max_changed_lines: 5 \(10 \/ 5\)/);
    await run.accept({ kind: 'rule' });
    assert.deepEqual([verdictOf(await settled(run)).state, verdictOf(run).rules[0].waived], ['clean', true]);
    rig.script({ implementer: [calls(edit('a.ts', 'a = 1', 'a = 2')), done] });
    assert.equal(outcomes(await say(run, 'Go on')).at(-1), 'ok');
  });

  it('lets edits go on after a broken limit, once a revision has none', async () => {
    rig.answers.command = YES;
    rig.script({
      planner: [calls(plan({ max_changed_lines: 5, checks: ['true'] })), calls(plan({ checks: ['true'] }))],
      implementer: [calls(shell('seq 10 >> a.ts'), handoff('planner')), calls(edit('a.ts', 'a = 1', 'a = 2')), done],
    });
    const run = await rig.run('Go');
    assert.deepEqual([outcomes(run, 'edit_file'), verdictOf(run).state], [['ok'], 'clean']);
  });

  it('waives protect for a file that the user keeps', async () => {
    rig.answers.command = YES;
    const run = await implement({ protect: ['b.ts'], checks: ['true'] }, change, shell('echo x >> b.ts'));
    assert.deepEqual(verdictOf(run).reasons, ['outside', 'rule']);
    await run.keepOrRevertOutside('keep');
    const { state, rules } = verdictOf(await settled(run));
    assert.deepEqual([state, rules[0].held, rules[0].waived], ['clean', false, true]);
  });

  it('fails for a new editor error that survives repair, until it is accepted', async () => {
    const none = async () => [];
    const errors = async () =>
      rig.read('a.ts')!.includes('2') ? [{ path: join(rig.folder, 'a.ts'), line: 1, message: 'NEW' }] : [];
    rig.host.intelligence = { symbols: none, definitions: none, usages: none, errors };
    const run = await implement({ checks: ['true'] }, change);
    assert.deepEqual(verdictOf(run).reasons, ['errors']);
    await run.accept({ kind: 'errors' });
    assert.equal(verdictOf(await settled(run)).state, 'clean');
  });

  it('has a refused command in its headline', async () => {
    rig.answers.command = NO;
    assert.match(
      headline(verdictOf(await implement({ checks: ['true'] }, change, shell('make generate')))),
      /; 1 command was refused\.$/,
    );
  });

  for (const choice of ['keep', 'revert'] as const) {
    it(`settles on ${choice} for a file that a check writes each time`, async () => {
      const run = await implement({ checks: ['date +%N > report.txt'] }, change);
      assert.deepEqual(verdictOf(run).reasons, ['outside']);
      await run.keepOrRevertOutside(choice);
      await settled(run);
      await run.checkAgain();
      await (await settled(run)).refreshVerdict();
      assert.deepEqual([verdictOf(run).state, rig.read('report.txt') !== undefined], ['clean', choice === 'keep']);
    });
  }

  it('takes Keep on the only hunk of a file outside the plan as Keep on the file', async () => {
    rig.answers.command = YES;
    const run = await implement({ checks: ['true'] }, change, shell('echo x >> b.ts'));
    await run.keep('b.ts', (await run.changedFiles()).find(({ path }) => path === 'b.ts')!.hunks[0].id);
    assert.equal(verdictOf(await settled(run)).state, 'clean');
  });

  it('gives a plan with a new title, after a finished change, its own account and no diff', async () => {
    rig.script({
      planner: [
        calls(plan({ checks: [HAS_TWO] })),
        calls(plan({ title: 'Change b', ...files({ 'b.ts': 'edit' }), checks: ['true'] })),
      ],
      implementer: [calls(change), done, calls(handoff('planner', 'Unrelated.')), calls(edit('b.ts', '1', '2')), done],
    });
    const run = await say(await rig.run('Go'), 'Now something else');
    assert.deepEqual(
      [(rig.asked.at(-1) as any).previous, verdictOf(run).changed.map(({ path }) => path), verdictOf(run).proven],
      [undefined, ['b.ts'], false],
    );
  });
});
