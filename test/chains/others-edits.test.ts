import assert from 'node:assert/strict';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describeVerdict } from '../../src/cli/describe-verdict';
import type { Run } from '../../src/core/engine';
import { gradeOf, headline } from '../../src/core/headline';
import type { Verdict } from '../../src/core/verdict';
import { commitAll, git } from '../checkout/project';
import { call, type ScriptedCall, type ScriptedReply } from '../support/script';
import { calls, edit, events, held, plan, type Rig, settled, shell, useRig } from './rig';

/** Prints TAP. Each test file has a test's name, a file, and a word that the file must hold. */
const RUNNER = `n=0; code=0
for tests in \${*:-test/*.txt}; do
  read name file word < $tests
  n=$((n+1))
  if grep -q $word $file; then echo "ok $n - $name"; else echo "not ok $n - $name"; code=1; fi
done
echo 1..$n; exit $code
`;
const SUITE = 'sh run-tests.sh';
const SOURCE = 'top\n\n\n\nwrong\n\n\n\nkept\n';
const done = { text: 'Done.' };
const fix = edit('a.ts', 'wrong', 'right');
const idle = edit('a.ts', 'top', 'head');

function planFor(name: string, file: string, checks: string[] = [SUITE]): ScriptedReply {
  const tests = [{ path: `test/${name}.txt`, content: `${name} ${file} right\n` }];
  const proof = [`${SUITE} test/${name}.txt`];
  return calls(plan({ title: name, files: [{ path: file, action: 'edit' }], tests, proof, checks }));
}

describe('a verdict on files that others change during the run', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.write({
      'run-tests.sh': RUNNER,
      'a.ts': SOURCE,
      'test/a.txt': 'a a.ts kept\n',
      'test/b.txt': 'b b.ts export\n',
    });
  });

  const verdictOf = (run: Run): Verdict => run.state.verdict!.verdict;
  const append = (path: string, text: string): void => rig.write({ [path]: rig.read(path) + text });
  const mend = (): void => rig.write({ 'a.ts': SOURCE.replace('wrong', 'right') });
  const implement = (call: ScriptedCall, meanwhile: () => void, checks?: string[]): Promise<Run> => {
    rig.script({
      planner: [planFor('new', 'a.ts', checks)],
      implementer: [calls(call), () => (meanwhile(), done), done],
    });
    return rig.run('Go');
  };

  it('gives the run no credit for a fix that came before its first edit, as with a switch of branches', async () => {
    rig.script({ planner: [planFor('new', 'a.ts')], implementer: [() => (mend(), calls(idle)), done] });
    const { state, unproven, byOthers } = verdictOf(await rig.run('Go'));
    assert.deepEqual([state, unproven, byOthers], ['clean', 'passes_without', ['a.ts']]);
  });

  for (const [call, line, grade] of [
    [idle, 'right', 'clean'],
    [fix, 'mine', 'proven'],
  ] as const) {
    it(`is ${grade} when the user adds "${line}" to the run’s file`, async () => {
      const verdict = verdictOf(await implement(call, () => append('a.ts', `${line}\n`)));
      assert.deepEqual([gradeOf(verdict), verdict.byOthers], [grade, ['a.ts']]);
    });
  }

  it('does not count the run’s lines once the user has taken them out of a file that has their own', async () => {
    const verdict = verdictOf(await implement(fix, () => rig.write({ 'a.ts': `${SOURCE}mine\n` })));
    assert.deepEqual([verdict.changed.map(({ path }) => path), verdict.byOthers], [['test/new.txt'], ['a.ts']]);
  });

  it('counts only those of the run’s lines that the user has left in', async () => {
    rig.script({ planner: [planFor('new', 'a.ts')], implementer: [calls(fix, idle), () => (mend(), done)] });
    const { changed } = verdictOf(await rig.run('Go'));
    assert.deepEqual(changed.at(-1), { path: 'a.ts', added: 1, removed: 1 });
  });

  it('judges the user’s own fix once they have taken their side of a conflict', async () => {
    rig.script({ planner: [planFor('new', 'a.ts')], implementer: [calls(fix), done] });
    const run = await rig.run('Go', { isolate: true });
    const mine = { 'a.ts': SOURCE.replace('wrong', 'right, my way') };
    rig.write(mine);
    assert.deepEqual((await run.apply()).conflicts, ['a.ts']);
    rig.write(mine);
    await run.checkAgain();
    const { state, unproven, untouched, byOthers, changed } = verdictOf(await settled(run));
    assert.deepEqual(
      [state, unproven, untouched, byOthers, changed.map(({ path }) => path)],
      ['clean', 'passes_without', [], ['a.ts'], ['test/new.txt']],
    );
  });

  it('takes a correction of the run’s own line as part of the change, and says so at the commit', async () => {
    commitAll(rig.folder);
    for (const key of ['name', 'email']) git(rig.folder, 'config', `user.${key}`, 'test');
    const run = await implement(edit('a.ts', 'wrong', 'rihgt'), mend);
    assert.equal(gradeOf(verdictOf(run)), 'proven');
    assert.match(await run.pullRequestText(), /Changed meanwhile, not by this run\s+- a\.ts/);
    const [{ notes }] = await run.commit({});
    assert.match(notes.join(), /are included, as they were in the verdict: a\.ts$/);
  });

  it('says at the commit that a planned file changed during a check, as the user may have written that', async () => {
    commitAll(rig.folder);
    for (const key of ['name', 'email']) git(rig.folder, 'config', `user.${key}`, 'test');
    const run = await implement(fix, () => {}, ['grep -q -e wrong -e mine a.ts || echo mine >> a.ts']);
    const [{ notes }] = await run.commit({});
    assert.match(notes.join('\n'), /may have lines of yours: a\.ts$/m);
  });

  it('does not review a file that the user has since renamed as one that the run deleted', async () => {
    const run = await implement(fix, () => {});
    renameSync(join(rig.folder, 'a.ts'), join(rig.folder, 'c.ts'));
    assert.deepEqual(
      (await run.changedFiles()).map(({ path }) => path),
      ['test/new.txt'],
    );
  });

  it('names a new file that Undo leaves because its folder was renamed, and takes it once it is back', async () => {
    const run = await implement(fix, () => {});
    renameSync(join(rig.folder, 'test'), join(rig.folder, 'spec'));
    append('spec/new.txt', 'mine\n');
    assert.deepEqual((await run.undo()).left, [{ path: 'test/new.txt', reason: 'edited', missing: true }]);
    renameSync(join(rig.folder, 'spec'), join(rig.folder, 'test'));
    rig.write({ 'test/new.txt': 'new a.ts right\n' });
    assert.deepEqual((await run.undo()).deleted, ['test/new.txt']);
  });

  it('does not count the test of another run, which is yet to pass, as broken', async () => {
    const [first, second] = [held(), held()];
    rig.script({
      planner: [planFor('new', 'a.ts'), planFor('other', 'b.ts')],
      implementer: [calls(fix), first.reply, second.reply, done],
    });
    const run = await rig.start('Go');
    await first.reached;
    await rig.start('Go');
    await second.reached;
    first.release();
    const verdict = verdictOf(await settled(run));
    assert.equal(headline(verdict), 'Proven: 1 test failed before and passes now; none broken; 1 was failing already.');
    assert.deepEqual(verdict.byOthers, ['test/other.txt']);
  });

  for (const check of [SUITE, 'grep -c export b.ts']) {
    it(`neither repairs nor escalates when the user breaks ${check}`, async () => {
      rig.settings.escalate = ['chat/a'];
      const run = await implement(fix, () => rig.write({ 'b.ts': 'half\n' }), [check]);
      assert.match(headline(verdictOf(run)), /^Failed: .*; the same happens without this run’s change\.$/);
      assert.deepEqual([events(run, 'verdict').length, events(run, 'escalated').length], [1, 0]);
    });
  }

  it('still asks for a repair when the run has broken a test as well', async () => {
    const run = await implement(edit('a.ts', 'kept', 'right'), () => rig.write({ 'b.ts': 'half\n' }));
    assert.deepEqual(
      [headline(verdictOf(run)), events(run, 'verdict').length],
      ['Failed: 2 tests broke; 1 of these fails in the same way without this run’s change.', 3],
    );
  });

  it('tells the user’s broken test from the run’s failing proof, also for the implementer', async () => {
    const verdict = verdictOf(await implement(idle, () => rig.write({ 'b.ts': 'half\n' })));
    assert.deepEqual(verdict.tests?.failing_without, ['b']);
    assert.match(headline(verdict), /; 1 of these fails in the same way without this run’s change/);
    assert.match(rig.requests('implementer').at(-1)!.text, /someone else made meanwhile\. Leave them: b$/m);
  });

  it('does not say whose fault a failing proof is when the user has edited its file', async () => {
    const run = await implement(fix, () => rig.write({ 'a.ts': SOURCE.replace('wrong', 'mine') }));
    assert.match(headline(verdictOf(run)), /; changes that this run did not make may be the cause\.$/);
  });

  it('does not claim that a check made what changed while it ran', async () => {
    const run = await implement(fix, () => {}, ['grep -q wrong a.ts || echo mine > b.ts']);
    assert.match(describeVerdict(verdictOf(run)), /b\.ts changed while .*\n.*Keep any that are yours\./);
  });

  describe('after a command of the agent’s', () => {
    const install = (command: string, meanwhile: () => void): Promise<Run> => {
      rig.answers.command = { choice: 'yes' };
      rig.write({ '.gitignore': 'node_modules\n', 'node_modules/dep/v': 'one\n' });
      rig.write({ 'test/dep.txt': 'dep node_modules/dep/v one\n' });
      rig.script({
        planner: [planFor('new', 'a.ts')],
        implementer: [calls(fix, shell(command)), () => (meanwhile(), done), done],
      });
      return rig.run('Go');
    };

    it('does not repair what the user broke', async () => {
      const run = await install('touch node_modules/new', () => rig.write({ 'b.ts': 'half\n' }));
      assert.deepEqual(
        [headline(verdictOf(run)), events(run, 'verdict').length],
        ['Failed: 1 test broke; the same happens without this run’s change.', 1],
      );
    });

    it('does not put down to the user what the command broke', async () => {
      const run = await install('cp b.ts node_modules/dep/v', () => append('b.ts', 'mine\n'));
      const { tests } = verdictOf(run);
      assert.deepEqual([tests?.broken, tests?.failing_without, events(run, 'verdict').length], [['dep'], undefined, 3]);
    });

    it('does not excuse a new test of the user’s, which the command may have broken', async () => {
      const run = await install('touch node_modules/new', () => rig.write({ 'test/mine.txt': 'mine b.ts absent\n' }));
      assert.equal(gradeOf(verdictOf(run)), 'failed');
    });
  });

  for (const [call, added, grade] of [
    [fix, '', 'proven'],
    [fix, 'mine\n', 'proven'],
    [idle, 'right\n', 'clean'],
  ] as const) {
    it(`is ${grade} when the user renames the run’s file and adds "${added.trim()}"`, async () => {
      // The tests follow the rename, as imports do.
      rig.write({
        'run-tests.sh': RUNNER.replace('  if grep', '  [ $file = a.ts -a -f moved.ts ] && file=moved.ts\n$&'),
      });
      const run = await implement(call, () => {
        renameSync(join(rig.folder, 'a.ts'), join(rig.folder, 'moved.ts'));
        append('moved.ts', added);
      });
      assert.equal(gradeOf(verdictOf(run)), grade);
      assert.match(describeVerdict(verdictOf(run)), /Changed\n(.*\n)*? +moved\.ts \+1 -1/);
    });
  }

  it('is proven when the user renames a file that the run created, and not when they delete it', async () => {
    rig.write({
      'run-tests.sh': RUNNER.replace('  if grep', '  [ $file = c.ts -a -f moved.ts ] && file=moved.ts\n$&'),
    });
    const tests = [{ path: 'test/c.txt', content: 'c c.ts right\n' }];
    rig.script({
      planner: [calls(plan({ files: [{ path: 'c.ts', action: 'create' }], tests, proof: [`${SUITE} test/c.txt`] }))],
      implementer: [calls(call('write_file', { path: 'c.ts', content: 'right\n' })), done, done, done],
    });
    const run = await rig.run('Go');
    renameSync(join(rig.folder, 'c.ts'), join(rig.folder, 'moved.ts'));
    await run.checkAgain();
    const { changed, untouched } = verdictOf(await settled(run));
    assert.equal(headline(verdictOf(run)), 'Proven: 1 test failed before and passes now; none broken.');
    assert.deepEqual([changed.find(({ path }) => path === 'c.ts')?.to, untouched], ['moved.ts', []]);

    rmSync(join(rig.folder, 'moved.ts'));
    await run.checkAgain();
    assert.deepEqual(verdictOf(await settled(run)).unfinished, ['c.ts']);
  });

  it('still holds a forbidden line against the run when the user renames its file', async () => {
    const files = [{ path: 'a.ts', action: 'edit' }];
    rig.script({
      planner: [calls(plan({ files, forbid: ['TODO'], checks: ['true'] }))],
      implementer: [calls(shell('sed -i.old s/wrong/TODO/ a.ts && rm a.ts.old')), done, done, done],
    });
    rig.settings.allow = ['sed', 'rm'];
    const run = await rig.run('Go');
    assert.deepEqual(verdictOf(run).reasons, ['rule']);
    renameSync(join(rig.folder, 'a.ts'), join(rig.folder, 'moved.ts'));
    await run.checkAgain();
    assert.deepEqual(verdictOf(await settled(run)).reasons, ['rule']);
  });

  for (const to of ['test/renamed.txt', undefined]) {
    it(`names the plan’s test that the user ${to ? 'renamed' : 'deleted'}, and asks for no repair`, async () => {
      rig.settings.escalate = ['chat/a'];
      const [path, text] = ['test/new.txt', 'new a.ts right\n'];
      const run = await implement(fix, () => {
        rmSync(join(rig.folder, path));
        if (to) rig.write({ [to]: text });
      });
      assert.deepEqual([events(run, 'verdict').length, events(run, 'escalated').length], [1, 0]);
      assert.match(headline(verdictOf(run)), /^Failed: a test file of the plan was renamed or deleted;/);
      assert.deepEqual(verdictOf(run).lostTests, [to ? { path, to } : { path }]);

      if (to) rmSync(join(rig.folder, to));
      rig.write({ [path]: text });
      await run.checkAgain();
      assert.equal(gradeOf(verdictOf(await settled(run))), 'proven');
    });
  }
});
