import assert from 'node:assert/strict';
import { call } from '../support/script';
import { answer, calls, events, open, plan, type Rig, say, useRig, YES } from './rig';

describe('submit_plan', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.answers = {};
  });
  const proof = ['node t.js'];
  const results = (run) =>
    events(run, 'tool_result')
      .filter(({ name }) => name === 'submit_plan')
      .map(({ text }) => text);

  it('turns new files and several edits of a CRLF file into one diff', async () => {
    rig.write({ 't.js': '\uFEFFif (a) {\r\n\tone();\r\n}\r\n' });
    const tests = [
      { path: 't.js', old_text: 'one();  \n', new_text: 'one();\ntwo();\n' },
      { path: 'test/new.js', content: 'x\r\n' },
      { path: './t.js', old_text: 'two', new_text: 'three' },
    ];
    rig.script({ planner: [calls(plan({ proof, tests }))] });
    const { plan: shown } = open(await rig.run('Change a')).plan;
    assert.equal(
      shown.tests,
      '--- a/t.js\n+++ b/t.js\n@@ -1,3 +1,4 @@\n if (a) {\n \tone();\n+\tthree();\n }\n--- /dev/null\n+++ b/test/new.js\n@@ -0,0 +1,1 @@\n+x\n',
    );
    assert.deepEqual([shown.proof, rig.read('test/new.js')], [proof, undefined]);
  });

  it('sends back every fault at once, and no line of a private file', async () => {
    rig.write({ '.env': 'TOKEN=canary\n' });
    const tests = [
      { path: '.env', old_text: 'TOKEN=x', new_text: 'y' },
      { path: 'b.ts', old_text: 'const c', new_text: 'y' },
      { path: '../t.js', content: '' },
      { path: '.git/hooks/x', content: '' },
    ];
    const files = [
      { path: 'a.ts', action: 'move', to: 'b.ts' },
      { path: 'b.ts', action: 'move' },
    ];
    rig.script({
      planner: [
        calls(plan({ proof: ['node "t.js'], tests, files })),
        calls(plan({ tests: [{ path: 't.js', content: 'x' }] })),
        { text: 'No.' },
      ],
    });
    const [first, second] = results(await rig.run('Change a'));
    for (const fault of [
      /proof .* no valid shell/,
      /\.env is private/,
      /not in b.ts.*\n1: export const b/,
      /outside the workspace/,
      /under \.git/,
      /b.ts exists already/,
      /give its new path/,
    ])
      assert.match(first, fault);
    assert.doesNotMatch(first, /canary/);
    assert.match(second, /Nothing runs these tests/);
  });

  it('keeps the plan private when a local planner quotes a private file in it', async () => {
    rig.write({ '.env': 'TOKEN=canary\n' });
    rig.settings.models = { ...rig.settings.models, planner: 'ollama/local' };
    rig.script({ local: [calls(plan({ proof, tests: [{ path: '.env', old_text: 'TOKEN', new_text: 'KEY' }] }))] });
    assert.equal(events(await rig.run('Change a'), 'plan_saved')[0].private, true);
  });

  it('gives moves of folders and into folders their real paths', async () => {
    rig.write({ 'src/x.js': '', 'lib/y.js': '' });
    const files = [
      { path: 'src', to: 'app/' },
      { path: 'a.ts', to: 'lib' },
      { path: 'lib/*.js', to: 'lib/*.mjs' },
    ];
    rig.script({ planner: [calls(plan({ files: files.map((file) => ({ ...file, action: 'move' })) }))] });
    assert.deepEqual(
      open(await rig.run('Move')).plan.plan.files.map(({ path, to }) => `${path} ${to}`),
      ['src/** app/**', 'a.ts lib/a.ts', 'lib/*.js lib/*.mjs'],
    );
  });

  it('keeps the tests and proof of a plan that is revised before approval', async () => {
    rig.script({
      planner: [calls(plan({ proof, tests: [{ path: 't.js', content: 'x\n' }] })), calls(plan({ steps: ['Other.'] }))],
    });
    const run = await say(await rig.run('Change a'), 'Word it otherwise');
    const [first, second] = events(run, 'plan_saved').map((event) => event.plan);
    assert.deepEqual([second.steps[0].text, second.tests, second.proof], ['Other.', first.tests, proof]);
  });

  it('asks about tests that stopped fitting before the approval', async () => {
    rig.script({ planner: [calls(plan({ proof, tests: [{ path: 'b.ts', old_text: '1', new_text: '2' }] }))] });
    const run = await rig.run('Change a');
    rig.write({ 'b.ts': 'other\n' });
    assert.deepEqual(open(await answer(run, YES)), { kind: 'stale', files: [{ path: 'b.ts', change: 'changed' }] });
  });

  describe('in a revision', () => {
    const FIRST = [
      { path: 'new.sh', content: 'grep -q 2 a.ts\n' },
      { path: 'b.ts', old_text: '1;\n', new_text: '1;\n// tested\n' },
    ];
    async function revised(more, meanwhile = () => {}) {
      rig.answers = { approval: YES };
      rig.script({
        planner: [
          calls(plan({ proof: ['sh new.sh'], checks: ['true'], tests: FIRST })),
          () => (meanwhile(), calls(plan({ steps: ['Again.'], checks: ['true'], ...more }))),
        ],
        implementer: [calls(call('handoff', { to: 'planner', brief: 'A test is wrong.' })), { text: 'Done.' }],
      });
      const run = await rig.run('Change a');
      assert.deepEqual([open(run), run.state.error], [undefined, undefined]);
      return events(run, 'plan_approved').map((event) => event.plan);
    }

    it('quotes the tests as they are on disk, and keeps those that it does not name', async () => {
      const [first, second] = await revised({ tests: [{ path: 'new.sh', old_text: '2', new_text: '3' }] }, () =>
        rig.write({ 'new.sh': '# mine\ngrep -q 2 a.ts\n' }),
      );
      assert.equal(second.tests, first.tests!.replace('+1,1 @@\n+grep -q 2', '+1,2 @@\n+# mine\n+grep -q 3'));
      assert.deepEqual([rig.read('new.sh'), second.proof], ['# mine\ngrep -q 3 a.ts\n', ['sh new.sh']]);
    });

    it('gives a changed file against its text before any test', async () => {
      const [first, second] = await revised({ tests: [{ path: 'b.ts', old_text: 'tested', new_text: 'tried' }] });
      assert.equal(second.tests, first.tests!.replace('tested', 'tried'));
      assert.equal(rig.read('b.ts'), 'export const b = 1;\n// tried\n');
    });

    it('keeps all tests when it gives none', async () => {
      const [first, second] = await revised({});
      assert.deepEqual([second.tests, rig.read('new.sh')], [first.tests, FIRST[0].content]);
    });

    it('drops all tests for an empty list', async () => {
      const [, second] = await revised({ tests: [], proof: [] });
      assert.deepEqual(
        [second.tests, rig.read('new.sh'), rig.read('b.ts')],
        [undefined, undefined, 'export const b = 1;\n'],
      );
    });
  });

  it('takes a revision that names files which the run created, moved or deleted', async () => {
    rig.write({ 'src/x.js': 'x\n' });
    rig.answers = { approval: YES };
    const files = [
      { path: 'c.ts', action: 'create' },
      { path: 'b.ts', action: 'delete' },
      { path: 'a.ts', action: 'move', to: 'd.ts' },
      { path: 'src', action: 'move', to: 'lib' },
    ];
    rig.script({
      planner: [calls(plan({ files })), calls(plan({ files, steps: ['Again.'] }))],
      implementer: [
        calls(call('write_file', { path: 'c.ts', content: 'c\n' }), call('read_file', { path: 'b.ts' })),
        calls(
          call('delete_file', { path: 'b.ts' }),
          call('move_file', { path: 'a.ts', to: 'd.ts' }),
          call('move_file', { path: 'src', to: 'lib' }),
        ),
        calls(call('handoff', { to: 'planner', brief: 'More is needed.' })),
        { text: 'Done.' },
      ],
    });
    const run = await rig.run('Change a');
    assert.deepEqual([events(run, 'plan_approved').length, open(run)], [2, undefined]);
    assert.deepEqual([run.state.verdict?.verdict.reasons, rig.read('lib/x.js')], [[], 'x\n']);
  });
});
