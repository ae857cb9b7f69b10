import assert from 'node:assert/strict';
import { cpSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Run } from '../../src/core/engine';
import { gradeOf, headline } from '../../src/core/headline';
import { currentVerdict } from '../../src/core/state-facts';
import { workspaceHome } from '../../src/checkout/home';
import { testPatches, withTests } from '../../src/contract/plan-tests';
import { call, type ScriptedCall } from '../support/script';
import { calls, edit, events, handoff, NO, plan, type Rig, resume, settled, shell, useRig, when, YES } from './rig';

/** Prints TAP. Each line of a test file has a test's name, a file, and a word that the file must hold. */
const RUNNER = `n=0; code=0
for tests in \${*:-test/*.txt}; do
  while read name file word; do
    n=$((n+1))
    if grep -q "$(echo $word | tr -d '\\r')" $file; then echo "ok $n - $name"; else echo "not ok $n - $name"; code=1; fi
  done < $tests
done
echo 1..$n; exit $code
`;
const SUITE = 'sh run-tests.sh';
const NEW = 'test/new.txt';
const PROOF = { tests: [{ path: NEW, content: 'two a.ts 2\n' }], proof: [`${SUITE} ${NEW}`] };
const PROVEN = 'Proven: 1 test failed before and passes now; none broken.';
const done = { text: 'Done.' };
const fix = edit('a.ts', '1', '2');
const edits = (...paths: string[]) => ({ files: paths.map((path) => ({ path, action: 'edit' })) });

describe('the verdict in ordinary use', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.write({ 'run-tests.sh': RUNNER, 'test/old.txt': 'one b.ts 1\n' });
    rig.answers.command = YES;
  });

  const script = (fields: Record<string, unknown>, ...list: ScriptedCall[]) =>
    rig.script({ planner: [calls(plan(fields))], implementer: list.length > 0 ? [calls(...list), done] : [done] });
  const implement = (fields: Record<string, unknown>, ...list: ScriptedCall[]) => {
    script(fields, ...list);
    return rig.run('Go');
  };
  const verdictOf = (run: Run) => currentVerdict(run.state)!;
  const checkedAgain = async (run: Run) => {
    await run.checkAgain();
    return verdictOf(await settled(run));
  };

  it('fails after Undo, though the old tests pass, and is proven again after Redo', async () => {
    const run = await implement({ ...edits('a.ts', 'test/**'), ...PROOF, proof: [SUITE] }, fix);
    await run.undo();
    assert.deepEqual((await checkedAgain(run)).reasons, ['unchanged']);
    await run.redo();
    assert.equal(headline(await checkedAgain(run)), PROVEN);
  });

  it('does not say of a new test that it broke, as it never passed', async () => {
    const tests = [...PROOF.tests, { path: 'test/more.txt', content: 'three a.ts 3\n' }];
    const fields = { ...edits('a.ts', 'b.ts'), ...PROOF, tests, checks: [SUITE] };
    const run = await implement(fields, fix, edit('b.ts', '1', '3'));
    assert.equal(headline(verdictOf(run)), 'Failed: 1 test broke; 1 new test fails.');
  });

  it('lists no file whose only hunk was reverted, though the user has lines of their own in it', async () => {
    const lines = 'top\n\n\n\n\n\n\n\n\nbottom\n';
    rig.write({ 'c.txt': lines });
    const run = await implement({ ...edits('a.ts', 'c.txt'), ...PROOF }, fix, edit('c.txt', 'top', 'TOP'));
    rig.write({ 'c.txt': `${rig.read('c.txt')}mine\n` });
    const file = (await run.changedFiles()).find(({ path }) => path === 'c.txt')!;
    await run.revert('c.txt', file.hunks[0].id);
    const { changed, byOthers } = await checkedAgain(run);
    assert.deepEqual([changed.map(({ path }) => path), byOthers], [[NEW, 'a.ts'], ['c.txt']]);
  });

  describe('after the first message is edited and sent again', () => {
    const REWORDED = { ...PROOF, tests: [{ path: NEW, content: 'second a.ts 2\n' }], checks: [SUITE] };
    const breakOld = edit('b.ts', '1', '3');
    const resent = async (run: Run, fields: Record<string, unknown>, ...list: ScriptedCall[]) => {
      script(fields, ...list);
      await run.resend(events(run, 'user_message')[0].seq, { text: 'Go, in other words' });
      return rig.reopen(await settled(run));
    };
    const changed = (run: Run) => verdictOf(run).changed.map(({ path }) => path);

    it('still blames the run for a test that it broke under the plan that was taken back', async () => {
      const first = await implement({ ...edits('a.ts', 'b.ts'), ...PROOF, checks: [SUITE] }, breakOld);
      const run = await resent(first, { title: 'Another try', ...REWORDED }, fix);
      assert.deepEqual(
        [verdictOf(run).state, verdictOf(run).tests?.broken, changed(run)],
        ['failed', ['one'], [NEW, 'b.ts', 'a.ts']],
      );
    });

    it('still finds a test that the run weakened, also after a second edit', async () => {
      const weaken = edit('test/old.txt', 'one b.ts 1\n', '');
      const first = await implement({ ...edits('a.ts', 'test/old.txt'), ...PROOF, checks: [SUITE] }, weaken);
      rig.script({ planner: [done] });
      await first.resend(events(first, 'user_message')[0].seq, { text: 'Only explain it' });
      const run = await resent(await settled(first), REWORDED, fix);
      assert.deepEqual(verdictOf(run).reasons, ['tests']);
    });

    it('proves work that began under that plan, with the new plan’s tests', async () => {
      const wrong = { ...PROOF, tests: [{ path: NEW, content: 'three a.ts 3\n' }] };
      const first = await implement({ ...wrong, checks: [SUITE] }, fix);
      const run = await resent(first, { ...PROOF, checks: [SUITE] });
      assert.deepEqual([headline(verdictOf(run)), changed(run).sort()], [PROVEN, ['a.ts', NEW]]);
    });

    it('starts afresh if the earlier work was undone', async () => {
      const first = await implement({ ...edits('a.ts', 'b.ts'), ...PROOF, checks: [SUITE] }, breakOld);
      await first.undo();
      rig.write({ 'b.ts': 'mine\n' });
      const run = await resent(first, { ...PROOF, checks: [SUITE] }, fix);
      assert.equal(headline(verdictOf(run)), PROVEN.replace('.', '; 1 was failing already.'));
    });

    it('gives another title its own account if the earlier work had passed', async () => {
      const first = await implement({ ...PROOF, checks: [SUITE] }, fix);
      const more = edit('b.ts', '1', '11');
      const run = await resent(first, { title: 'Change b', ...edits('b.ts'), checks: [SUITE] }, more);
      assert.deepEqual([verdictOf(run).state, changed(run), rig.read(NEW)], ['clean', ['b.ts'], 'two a.ts 2\n']);
    });
  });

  describe('with a test file that the user has edited', () => {
    const [FIRST, SECOND, MINE] = ['two a.ts 3\n', 'two a.ts 2\n', 'mine b.ts export\n'];
    const holding = (content: string) => calls(plan({ ...PROOF, tests: [{ path: NEW, content }] }));
    const revise = (byHand: string, revised = SECOND) => {
      const revision = () => (rig.write({ [NEW]: byHand }), holding(revised));
      rig.script({ planner: [holding(FIRST), revision], implementer: [calls(handoff('planner')), calls(fix), done] });
      return rig.run('Go');
    };

    for (const [what, revised] of Object.entries({ lacks: SECOND, has: SECOND + MINE })) {
      it(`keeps their lines through a revision that ${what} them`, async () => {
        const run = await revise(FIRST + MINE, revised);
        assert.deepEqual([rig.read(NEW), verdictOf(run).proofs[0].outcome], [SECOND + MINE, 'passed']);
      });
    }

    it('says where their version is when a revision changes the same lines', async () => {
      const run = await revise('two a.ts 4\n');
      const [copy] = events(run, 'notice').flatMap(({ text }) => /is kept as (.+)\.$/.exec(text)?.[1] ?? []);
      assert.deepEqual([rig.read(NEW), readFileSync(copy, 'utf8')], [SECOND, 'two a.ts 4\n']);
      const saved = await rig.engine.delete(run.state.id);
      assert.equal(readFileSync(join(saved!, NEW), 'utf8'), 'two a.ts 4\n');
    });

    it('leaves the file when a proof goes back to the planner', async () => {
      const tests = [{ path: NEW, content: 'idle a.ts 1\n' }];
      rig.script({ planner: [calls(plan({ tests, proof: [`echo mine >> ${NEW}`] })), done] });
      await rig.run('Go');
      assert.match(rig.read(NEW) ?? '', /mine/);
    });

    it('does not delete, at a revision, a file that they made where the tests had deleted one', () => {
      const [patch] = testPatches('--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n');
      assert.deepEqual([withTests(MINE, patch, patch), withTests('old\n', patch, patch)], [MINE, null]);
    });

    it('brings back by Redo what "Restore the tests" replaced', async () => {
      const run = await implement(PROOF, fix);
      rig.write({ [NEW]: MINE });
      assert.deepEqual((await checkedAgain(run)).reasons, ['tests']);
      await run.restoreTests();
      assert.deepEqual([headline(verdictOf(await settled(run))), rig.read(NEW)], [PROVEN, SECOND]);
      await run.redo();
      assert.equal(rig.read(NEW), MINE);
    });
  });

  describe('"Restore the tests" in a file that both the run and the user have edited', () => {
    const OLD = 'test/old.txt';
    const [FIRST, REST, MINE] = ['one b.ts 1\n', 'two b.ts export\nthree b.ts const\n', 'mine b.ts b\n'];
    const weaken = async () => {
      rig.write({ [OLD]: FIRST + REST });
      const run = await implement({ ...edits('a.ts', OLD), ...PROOF }, fix, edit(OLD, 'b.ts const', 'b.ts c'));
      assert.deepEqual(verdictOf(run).reasons, ['tests']);
      return run;
    };

    it('keeps a test that they wrote right after the weakened line', async () => {
      const run = await weaken();
      rig.write({ [OLD]: rig.read(OLD) + MINE });
      await checkedAgain(run);
      await run.restoreTests();
      assert.deepEqual([headline(verdictOf(await settled(run))), rig.read(OLD)], [PROVEN, FIRST + REST + MINE]);
    });

    it('keeps their unsaved text', async () => {
      const file = join(rig.folder, OLD);
      let typed: string | undefined;
      rig.host.documents = {
        get: (path: string) => (path === file && typed ? { text: typed, unsaved: true } : undefined),
        unsavedPaths: () => (typed ? [file] : []),
        maySave: async () => true,
        async replace(_path, _before, after) {
          typed = undefined;
          rig.write({ [OLD]: after });
          return true;
        },
      };
      const run = await weaken();
      typed = MINE + rig.read(OLD);
      await run.restoreTests();
      await settled(run);
      assert.equal(rig.read(OLD), MINE + FIRST + REST);
    });

    it('also restores a line that they weakened themselves', async () => {
      const run = await weaken();
      rig.write({ [OLD]: rig.read(OLD)!.replace(FIRST, 'one b.ts b\n') + MINE });
      await checkedAgain(run);
      await run.restoreTests();
      await settled(run);
      assert.equal(rig.read(OLD), FIRST + REST + MINE);
    });
  });

  it('misses the approved tests after Undo and a hand edit', async () => {
    const run = await implement({ ...PROOF, proof: [SUITE] }, fix);
    await run.undo();
    rig.write({ 'a.ts': 'still wrong\n' });
    assert.deepEqual((await checkedAgain(run)).reasons, ['tests']);
  });

  it('fails a plan that only adds tests once they are undone', async () => {
    const tests = [{ path: 'test/old.txt', old_text: 'one', new_text: 'exports a.ts export\none' }];
    const run = await implement({ ...edits('test/old.txt'), tests, checks: [SUITE] });
    assert.equal(verdictOf(run).state, 'clean');
    await run.undo();
    assert.deepEqual((await checkedAgain(run)).reasons, ['unchanged']);
  });

  it('does not take what a formatter did for the change, but does take a hand edit', async () => {
    const run = await implement({ checks: ['text=$(tr -d ";" < a.ts); echo "$text" > a.ts'] });
    assert.deepEqual(verdictOf(run).reasons, ['unchanged']);
    rig.write({ 'a.ts': 'export const a = 2;\n' });
    assert.equal((await checkedAgain(run)).state, 'clean');
  });

  for (const [change, grade] of [
    [`tr '"' "'"`, 'proven'],
    ['tr x y', 'failed'],
  ]) {
    it(`is ${grade} when a check runs ${change} on a locked test`, async () => {
      const path = 'test/a.test.js';
      const checks = [`test ! -e ${path} || { text=$(${change} < ${path}); echo "$text" > ${path}; }`];
      const tests = [{ path, content: 'run("x");\n' }];
      assert.equal(gradeOf(verdictOf(await implement({ tests, proof: ['grep -q 2 a.ts'], checks }, fix))), grade);
    });
  }

  it('follows an approved test that was renamed by hand', async () => {
    const tests = [{ path: 'test/a.test.js', content: "test('two', () => {\n  assert.equal(a, 2);\n});\n" }];
    const run = await implement({ tests, proof: ['grep -q 2 a.ts'] }, fix);
    renameSync(join(rig.folder, 'test/a.test.js'), join(rig.folder, 'test/b.test.js'));
    assert.equal(gradeOf(await checkedAgain(run)), 'proven');
  });

  it('sees that a broken rule was mended by hand', async () => {
    const run = await implement(
      { forbid: ['TODO'], max_changed_lines: 2, checks: ['true'] },
      fix,
      shell('echo TODO >> a.ts'),
    );
    assert.deepEqual(verdictOf(run).reasons, ['rule']);
    rig.write({ 'a.ts': 'export const a = 2;\n' });
    assert.equal((await checkedAgain(run)).state, 'clean');
  });

  it('lets an old editor error move with its file', async () => {
    const none = async () => [];
    const errors = async () => [
      { path: join(rig.folder, rig.read('a.ts') ? 'a.ts' : 'c.ts'), line: 1, message: 'OLD' },
    ];
    rig.host.intelligence = { symbols: none, definitions: none, usages: none, errors };
    const move = { path: 'a.ts', to: 'c.ts' };
    const run = await implement({ files: [{ ...move, action: 'move' }], checks: ['true'] }, call('move_file', move));
    assert.equal(verdictOf(run).state, 'clean');
  });

  it('does not excuse a failure in one check by the same test failing in another', async () => {
    const inFolder = (name: string) => `cd ${name} && sh ../run-tests.sh ../both.txt`;
    rig.write({ 'both.txt': 'works c.ts good\n', 'x/c.ts': 'good\n', 'y/c.ts': 'bad\n' });
    const fields = { ...edits('a.ts', 'x/c.ts'), ...PROOF, checks: [inFolder('x'), inFolder('y')] };
    assert.deepEqual(verdictOf(await implement(fields, fix, edit('x/c.ts', 'good', 'bad'))).reasons, ['check']);
  });

  describe('with a check that joins the plan on a suite that is already red', () => {
    const widen = call('request_scope', { why: 'To be sure.', checks: [SUITE] });
    beforeEach(() => {
      rig.write({ 'test/red.txt': 'red b.ts never\n' });
      rig.answers.scope = YES;
    });

    it('knows the old failure', async () => {
      const run = await implement(PROOF, fix, widen);
      assert.equal(headline(verdictOf(run)), PROVEN.replace('.', '; 1 was failing already.'));
    });

    it('tells a broken test from it', async () => {
      const run = await implement({ ...edits('a.ts', 'b.ts'), ...PROOF }, fix, edit('b.ts', '1', '3'), widen);
      assert.equal(headline(verdictOf(run)), 'Failed: 1 test broke; 1 test still fails.');
    });

    it('does not excuse what a command broke in an ignored folder', async () => {
      rig.write({ '.gitignore': 'deps\n', 'deps/d': 'good\n', 'test/red.txt': 'dependency deps/d good\n' });
      assert.ok(verdictOf(await implement(PROOF, fix, shell('echo bad > deps/d'), widen)).reasons.includes('check'));
    });
  });

  it('takes a runner that fails for finding no test to verify nothing, and says so', async () => {
    const mocha = `node ${require.resolve('mocha/bin/mocha.js')} nothing.js`;
    const run = await implement({ checks: ['true', mocha] }, fix);
    assert.match(headline(verdictOf(run)), /^Clean: .*; a check found no test\.$/);
  });

  it('asks again, on Check again, about a check that was refused', async () => {
    rig.answers.command = NO;
    script({ checks: ['grep -q 2 a.ts'] }, fix);
    const run = await rig.run({ text: 'Go', quick: true });
    assert.equal(verdictOf(run).state, 'unverified');
    rig.answers.command = YES;
    assert.equal((await checkedAgain(run)).state, 'clean');
  });

  it('checks a verdict of format 1 again on resume', async () => {
    const fixture = join(__dirname, '../fixtures/journal-1');
    const home = workspaceHome(rig.home, [{ name: 'project', path: rig.folder }]);
    cpSync(join(fixture, 'run'), join(home, 'runs/stored'), { recursive: true });
    const run = rig.engine.open('stored');
    assert.equal(verdictOf(run).state, 'clean');
    assert.ok(verdictOf(await resume(run)).reasons.includes('unchanged'));
  });

  it('proves tests that go into a file with a BOM and CRLF', async () => {
    rig.write({ 'test/old.txt': '\uFEFFone b.ts 1\r\nlast b.ts b\r\n' });
    const tests = [{ path: 'test/old.txt', old_text: 'last', new_text: 'two a.ts 2\nlast' }];
    assert.equal(headline(verdictOf(await implement({ tests, proof: [SUITE] }, fix))), PROVEN);
    assert.equal(rig.read('test/old.txt'), '\uFEFFone b.ts 1\r\ntwo a.ts 2\r\nlast b.ts b\r\n');
  });

  it('proves a retry on another model', async () => {
    const first = await implement({ ...PROOF, checks: [SUITE] }, fix);
    rig.script({ a: [calls(fix), done] });
    const run = await settled(await first.retry(events(first, 'handoff')[0].seq, 'chat/a'));
    assert.equal(headline(verdictOf(run)), PROVEN);
  });

  for (const stage of ['proof', 'copy']) {
    it(`is proven after Stop and resume in the stage "${stage}"`, async () => {
      script({ ...PROOF, checks: [SUITE] }, fix, shell('true'));
      const run = await rig.start('Go');
      await when(run, (event) => event.type === 'process_started' && event.id.startsWith(stage));
      await run.stop();
      assert.equal(headline(verdictOf(await resume(await rig.reopen(run)))), PROVEN);
    });
  }

  it('proves by a check that a revision brought', async () => {
    const { tests } = PROOF;
    rig.script({
      planner: [calls(plan({ tests, checks: ['true'] })), calls(plan({ tests, checks: [SUITE] }))],
      implementer: [calls(fix, handoff('planner')), done],
    });
    assert.equal(headline(verdictOf(await rig.run('Go'))), PROVEN);
  });
});
