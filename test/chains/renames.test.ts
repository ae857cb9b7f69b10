import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Run } from '../../src/core/engine';
import { gradeOf } from '../../src/core/headline';
import { commitAll, git } from '../checkout/project';
import { call, type ScriptedCall } from '../support/script';
import { calls, edit, notices, plan, type Rig, resume, settled, useRig, write } from './rig';

const SUM = `const { RATE } = require('./tax.js');

exports.total = (price) => {
  const start = 0;
  return start + price * RATE;
};
`;
const TEST = `const assert = require('node:assert');
const { test } = require('node:test');
const { total } = require('./sum.js');
require('./tax.js');

test('totals', () => {
  assert.equal(total(2), 4);
  assert.equal(total(3), 6);
});

test('is a function', () => {
  assert.ok(total);
});
`;
const MINE = `\ntest('mine', () => {\n  assert.equal(total(0), 0);\n});\n`;
const WEAKEN = edit('sum.test.js', 'total(3), 6', '6, 6');

describe('files that are renamed after a run', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.write({ 'tax.js': 'exports.RATE = 2;\nexports.ZERO = 0;\n', 'sum.js': SUM, 'sum.test.js': TEST });
    commitAll(rig.folder);
  });

  const verdictOf = (run: Run) => run.state.verdict!.verdict;
  const judgedAgain = async (run: Run) => (await run.checkAgain(), verdictOf(await settled(run)));
  const replace = (path: string, from: string, to: string) => rig.write({ [path]: rig.read(path)!.replace(from, to) });
  function move(from: string, to: string) {
    mkdirSync(dirname(join(rig.folder, to)), { recursive: true });
    renameSync(join(rig.folder, from), join(rig.folder, to));
  }
  function runWith(work: ScriptedCall[], more = {}) {
    const files = ['edit', 'create', 'delete'].map((action) => ({ path: '**', action }));
    const done = { text: 'Done.' };
    rig.script({
      planner: [calls(plan({ files, checks: ['true'], ...more }))],
      implementer: [calls(...work), done, done],
    });
    return rig.run('Go');
  }

  const moves = {
    'the file that it imports'() {
      move('tax.js', 'vat.js');
      for (const path of ['sum.js', 'sum.test.js']) replace(path, './tax', './vat');
    },
    'its file'() {
      move('sum.js', 'shop/sum.js');
      replace('shop/sum.js', './tax', '../tax');
      replace('sum.test.js', './sum', './shop/sum');
    },
  };
  for (const [what, moveIt] of Object.entries(moves)) {
    it(`does not prove a refactor of an import when the user moves ${what}`, async () => {
      const work = [edit('sum.js', '{ RATE }', '{ RATE, ZERO }'), edit('sum.js', 'start = 0', 'start = ZERO')];
      const run = await runWith(work, { checks: ['node --test'] });
      moveIt();
      assert.equal(gradeOf(await judgedAgain(run)), 'clean');
    });
  }

  it('does not prove a mere move that is verified, even if a test gets another title', async () => {
    moves['its file']();
    replace('sum.test.js', "'totals'", "'sums'");
    assert.equal(gradeOf(verdictOf(await resume(await rig.engine.verify({ checks: ['node --test'] })))), 'clean');
  });

  it('does not take tests for new that have only moved with their code', async () => {
    for (const path of ['tax.js', 'sum.js', 'sum.test.js']) move(path, `lib/${path}`);
    assert.equal(gradeOf(verdictOf(await resume(await rig.engine.verify({ checks: ['node --test'] })))), 'clean');
  });

  it('still proves a fix by its approved test after such a move', async () => {
    const content = `require('node:test')('adds one', () => require('node:assert').equal(require('./sum.js').one, 1));\n`;
    const work = [
      edit(
        'sum.js',
        "{ RATE } = require('./tax.js');",
        "{ RATE, ZERO } = require('./tax.js');\nexports.one = ZERO + 1;",
      ),
    ];
    const run = await runWith(work, { tests: [{ path: 'one.test.js', content }], proof: ['node --test one.test.js'] });
    moves['the file that it imports']();
    assert.equal(gradeOf(await judgedAgain(run)), 'proven');
  });

  it('knows an empty file only by its name', async () => {
    const run = await runWith([write('pkg/__init__.py', '')], {
      files: [{ path: 'pkg/__init__.py', action: 'create' }],
    });
    move('pkg', 'lib');
    assert.deepEqual((await judgedAgain(run)).unfinished, []);
    rmSync(join(rig.folder, 'lib'), { recursive: true });
    rig.write({ 'logs/.gitkeep': '' });
    assert.deepEqual((await judgedAgain(run)).unfinished, ['pkg/__init__.py']);
  });

  it('keeps a weakening accepted', async () => {
    const run = await runWith([WEAKEN]);
    await run.accept({ kind: 'tests' });
    await settled(run);
    move('sum.test.js', 'total.test.js');
    assert.deepEqual((await judgedAgain(run)).reasons, []);
  });

  describe('"Restore the tests"', () => {
    const assertRestored = async (run: Run, expected = TEST + MINE) => {
      assert.deepEqual(await run.restoreTests(), ['total.test.js']);
      assert.deepEqual([rig.read('total.test.js'), rig.read('sum.test.js')], [expected, undefined]);
      assert.deepEqual(verdictOf(await settled(run)).weakened, []);
      assert.equal(rig.engine.events(run.state.id).length, run.state.events.length);
    };
    const renameAndAdd = () => {
      move('sum.test.js', 'total.test.js');
      rig.write({ 'total.test.js': rig.read('total.test.js') + MINE });
    };

    for (const checksFirst of [true, false]) {
      it(`works under the user’s new name, which the verdict ${checksFirst ? 'knows' : 'does not know'}`, async () => {
        const run = await runWith([WEAKEN]);
        renameAndAdd();
        if (checksFirst) await judgedAgain(run);
        await assertRestored(run);
        assert.deepEqual(verdictOf(run).changed, []);
        await run.redo();
        assert.equal(rig.read('total.test.js'), TEST.replace('total(3), 6', '6, 6') + MINE);
      });
    }

    it('works under the name that the run gave', async () => {
      await assertRestored(
        await runWith([WEAKEN, call('move_file', { path: 'sum.test.js', to: 'total.test.js' })]),
        TEST,
      );
    });

    it('keeps the new tests of a renamed file that is only verified', async () => {
      replace('sum.test.js', '  assert.equal(total(3), 6);\n', '');
      renameAndAdd();
      await assertRestored(await resume(await rig.engine.verify({ checks: ['true'] })));
    });

    it('leaves a file alone where a new test stands in the place of the lines', async () => {
      const text = TEST.replace('  assert.equal(total(3), 6);\n', `});\n${MINE.slice(0, -4)}`);
      rig.write({ 'sum.test.js': text });
      const run = await resume(await rig.engine.verify({ checks: ['true'] }));
      await assert.rejects(run.restoreTests(), /cannot put the earlier lines back in sum\.test\.js/);
      assert.equal(rig.read('sum.test.js'), text);
    });

    it('leaves a file alone that was reformatted around the lines', async () => {
      const run = await runWith([edit('sum.test.js', '  assert.equal(total(3), 6);\n', '')]);
      const text = rig.read('sum.test.js')!.replaceAll(';', '');
      rig.write({ 'sum.test.js': text });
      await assert.rejects(run.restoreTests(), /cannot put the earlier lines back/);
      assert.equal(rig.read('sum.test.js'), text);
    });

    it('brings back a file that was renamed out of the runner’s sight', async () => {
      move('sum.test.js', 'sum.test.js.bak');
      const run = await resume(await rig.engine.verify({ checks: ['true'] }));
      assert.deepEqual(await run.restoreTests(), ['sum.test.js']);
      assert.deepEqual([rig.read('sum.test.js'), verdictOf(await settled(run)).weakened], [TEST, []]);
    });

    it('names the file that it leaves when it restores another', async () => {
      replace('sum.test.js', "test('totals'", "test.skip('totals'");
      rig.write({ 'new.test.js': "test.only('new', () => {\n  assert.ok(1);\n});\n" });
      const run = await resume(await rig.engine.verify({ checks: ['true'] }));
      assert.deepEqual(await run.restoreTests(), ['sum.test.js']);
      assert.match(notices(await settled(run)), /cannot put the earlier lines back in new\.test\.js/);
    });

    it('never deletes a new test file that is only verified', async () => {
      const text = "test.only('new', () => {\n  assert.ok(1);\n});\n";
      rig.write({ 'new.test.js': text });
      const run = await resume(await rig.engine.verify({ checks: ['true'] }));
      await assert.rejects(run.restoreTests(), /cannot put the earlier lines back in new\.test\.js/);
      assert.equal(rig.read('new.test.js'), text);
    });
  });

  it('commits nothing while a new file has another name', async () => {
    for (const setting of [
      ['user.name', 'Test'],
      ['user.email', 'test@example.com'],
      ['commit.gpgsign', 'false'],
    ])
      git(rig.folder, 'config', ...setting);
    const run = await runWith([write('rate.js', 'exports.RATE = 3;\n'), edit('sum.js', './tax', './rate')]);
    move('rate.js', 'vat.js');
    await assert.rejects(run.commit({}), /Nothing was committed: rate\.js is now vat\.js/);
    move('vat.js', 'rate.js');
    assert.deepEqual((await run.commit({}))[0].paths.toSorted(), ['rate.js', 'sum.js']);
  });
});
