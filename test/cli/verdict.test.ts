import assert from 'node:assert/strict';
import { call, type ScriptedCall } from '../support/script';
import { ended, useScene } from './scene';

const MODELS = ['--model', 'planner=openai/planner', '--model', 'openai/implementer', '--yes'];
const TEST = "require('node:test')('adds', () => {\n  require('node:assert').equal(1 + 1, 2);\n});\n";

describe('the verdict in the CLI', () => {
  const scene = useScene();
  function script(fields: object, ...work: ScriptedCall[]) {
    scene.write('a.txt', 'one\n');
    const plan = {
      title: 'Change a',
      summary: 'Why.',
      steps: ['Do.'],
      files: [{ path: 'a.txt', action: 'edit' }],
      ...fields,
    };
    scene.server.script = ({ model, turn }) =>
      model === 'planner' ? { calls: [call('submit_plan', plan)] } : turn === 0 ? { calls: work } : { text: 'Done.' };
  }
  const change = call('edit_file', { path: 'a.txt', old_text: 'one', new_text: 'two' });

  it('exits 1 below --require, and says when the files have changed since', async () => {
    script({ checks: ['grep -qv broken a.txt'] }, change);
    const { stderr } = ended(await scene.baton('run', 'Go', ...MODELS, '--require', 'proven'), 1);
    assert.match(stderr, /\nClean: the checks pass, but nothing shows[^]*less than --require proven/);
    ended(await scene.baton('resume', '--require', 'clean', '--json'), 0, { verdict: 'clean' });
    ended(await scene.baton('resume', '--require', 'green', '--json'), 2, { error: 'usage' });
    scene.write('a.txt', 'broken\n');
    assert.match((await scene.baton('runs')).stdout, /done +outdated/);
    ended(await scene.baton('resume', '--json'), 1, {
      verdict: 'failed',
      headline: 'Failed: a check fails; changes that this run did not make may be the cause.',
    });
  });

  it('reports a verdict as undone once its changes are', async () => {
    script({ checks: ['true'] }, change);
    ended(await scene.baton('run', 'Go', ...MODELS), 0);
    ended(await scene.baton('undo'), 0);
    assert.match((await scene.baton('report')).stdout, /These changes have been undone\\?\. Clean/);
  });

  for (const choice of ['keep', 'revert']) {
    it(`settles a weakened test with --tests ${choice}`, async () => {
      scene.write('test/sum.test.js', TEST);
      const files = ['a.txt', 'test/sum.test.js'].map((path) => ({ path, action: 'edit' }));
      script(
        { files, checks: ['true'] },
        change,
        call('edit_file', { path: 'test/sum.test.js', old_text: '1 + 1, 2', new_text: '2, 2' }),
      );
      const { stderr } = ended(await scene.baton('run', 'Go', ...MODELS), 1);
      assert.match(stderr, /Failed: tests were weakened\.[^]*- .*1 \+ 1, 2[^]*--tests keep\|revert/);
      ended(await scene.baton('resume', '--tests', choice, '--json'), 0, { verdict: 'clean' });
      assert.deepEqual([scene.read('test/sum.test.js') === TEST, scene.read('a.txt')], [choice === 'revert', 'two\n']);
      if (choice === 'keep') return;
      ended(await scene.baton('redo'), 0);
      ended(await scene.baton('resume', '--tests', 'revert', '--json'), 0, { verdict: 'clean' });
    });
  }

  it('ends "implement" at a proof that passes already, also for a plan that a planner made', async () => {
    script({ proof: ['true'] }, change);
    const path = ended(await scene.baton('plan', 'Go', ...MODELS.slice(0, 4)), 0).stdout.trim();
    const { events } = ended(await scene.baton('implement', path, '--yes', '--json'), 1, { verdict: 'failed' });
    assert.deepEqual([events.at(-1)!.verdict.reasons, scene.server.requests.length], [['proof'], 1]);
  });

  it('gives /quick after a finished change a run of its own', async () => {
    script({ checks: ['true'] }, change);
    const first = ended(await scene.baton('run', 'Go', ...MODELS, '--json'), 0).events.at(-1)!;
    script({ title: 'Another', checks: ['true'] }, change);
    const second = ended(await scene.baton('resume', '/quick Another', '--allow', 'true', '--json'), 0).events.at(-1)!;
    assert.notEqual(second.run, first.run);
    assert.equal(second.plan, '.baton/plans/another.md');
  });
});
