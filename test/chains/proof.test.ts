import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Run } from '../../src/core/engine';
import { headline } from '../../src/core/headline';
import { call, type ScriptedCall } from '../support/script';
import {
  calls,
  edit,
  events,
  handoff,
  outcomes,
  path,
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
const HEAD =
  "const test = require('node:test');\nconst assert = require('node:assert');\nconst m = require('../m.js');\n";
const test = (name: string, body: string) => `test('${name}', () => {\n  ${body};\n});\n`;
const DOUBLES = test('doubles', 'assert.equal(m.double(3), 6)');
const NEW = 'test/new.test.js';
const fix = edit('m.js', 'n + 2', 'n * 2');
const PROOF = { tests: [{ path: NEW, content: HEAD + DOUBLES }], proof: [`node --test ${NEW}`] };

describe('a plan that carries its tests', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.write({
      'm.js': 'exports.double = (n) => n + 2;\nexports.one = () => 1;\n',
      'test/old.test.js': HEAD + test('one', 'assert.equal(m.one(), 1)'),
    });
  });

  const planned = (fields = {}) =>
    calls(plan({ files: [{ path: 'm.js', action: 'edit' }], checks: ['node --test'], ...fields }));
  const implement = (fields: object, ...list: ScriptedCall[]) => {
    rig.script({ planner: [planned(fields)], implementer: [calls(...list), done] });
    return rig.run('Go');
  };
  const verdictOf = (run: Run) => run.state.verdict!.verdict;
  const titles = (names: string[]) => names.map((name) => name.replace(/.* /, ''));
  const stages = (run: Run) =>
    events(run, 'effect_started').flatMap(({ id, intent }) => (intent.kind === 'command' ? id.split(':')[0] : []));
  const alsoTests = [
    { path: 'm.js', action: 'edit' },
    { path: 'test/**', action: 'edit' },
    { path: 'test/**', action: 'create' },
  ];

  it('runs a check again when a later one rebuilds the ignored code that it tested', async () => {
    rig.write({
      '.gitignore': 'dist\n',
      'dist/m.js': rig.read('m.js')!,
      'test/old.test.js': HEAD.replace('../', '../dist/') + test('one', 'assert.equal(m.one(), 1)'),
    });
    const checks = ['node --test test/old.test.js', 'cp m.js dist/'];
    const run = await implement({ ...PROOF, checks }, fix, edit('m.js', '=> 1', '=> 2'));
    assert.deepEqual([verdictOf(run).reasons, titles(verdictOf(run).tests!.broken)], [['check'], ['one']]);
  });

  it('sees them fail before the implementer is called, locks them, and tells old failures apart', async () => {
    rig.write({ 'test/red.test.js': HEAD + test('red', 'assert.equal(m.one(), 2)') });
    const run = await implement(PROOF, edit(NEW, '6', '5'), call('delete_file', { path: NEW }), fix);
    const verdict = verdictOf(run);
    assert.equal(headline(verdict), 'Proven: 1 test failed before and passes now; none broken; 1 was failing already.');
    assert.deepEqual(
      [titles(verdict.tests!.fixed), titles(verdict.tests!.still_failing), verdict.tests!.ran],
      [['doubles'], ['red'], 3],
    );
    assert.deepEqual(outcomes(run), ['refused', 'refused', 'ok']);
    assert.match(rig.requests('implementer')[0].text, /in place and locked[\s\S]*5 == 6/);
    assert.equal(rig.requests('implementer').length, 2);
    assert.deepEqual(stages(run), ['baseline', 'baseline', 'proof', 'proof', 'check', 'check']);
    await run.undo();
    assert.equal(rig.read(NEW), undefined);
  });

  it('counts an old test that the change mended too', async () => {
    rig.write({ 'test/red.test.js': HEAD + test('tens', 'assert.equal(m.double(5), 10)') });
    assert.deepEqual(titles(verdictOf(await implement(PROOF, fix)).tests!.fixed), ['doubles', 'tens']);
  });

  it('names the tests that broke beside an old failure', async () => {
    rig.write({ 'test/red.test.js': HEAD + test('red', 'assert.equal(m.one(), 2)') });
    const verdict = verdictOf(await implement(PROOF, fix, edit('m.js', '=> 1', '=> 7')));
    assert.deepEqual(
      [verdict.reasons, titles(verdict.tests!.broken), titles(verdict.tests!.still_failing)],
      [['check'], ['one'], ['red']],
    );
    assert.match(rig.requests('implementer')[2].text, /Fails: .*one\n/);
    assert.doesNotMatch(rig.requests('implementer')[2].text, /Fails: .*red\n/);
  });

  it('tells of a test file that no longer loads, so that an old failure does not look like the cause', async () => {
    rig.write({
      'test/red.test.js': HEAD + test('red', 'assert.equal(m.double(1), 9)'),
      'test/loads.test.js': `${HEAD}const one = m.one();\n${test('loads', 'assert.equal(one, 1)')}`,
      'test/old.test.js': HEAD + test('zero', 'assert.ok(m)'),
    });
    const verdict = verdictOf(await implement(PROOF, fix, edit('m.js', 'exports.one', 'exports.uno')));
    assert.match(
      headline(verdict),
      /^Failed: a check fails; there is an error outside any test .*; 1 test still fails/,
    );
    assert.deepEqual([verdict.checks[0].errored, verdict.proofs[0].errored], [true, undefined]);
  });

  it('forgives no old failure without a proof, and no import error with one', async () => {
    rig.write({ 'test/red.test.js': HEAD + test('red', 'assert.equal(m.one(), 2)') });
    assert.deepEqual(verdictOf(await implement({}, fix)).reasons, ['check']);
    rig.write({
      'm.js': 'exports.double = (n) => n + 2;\nexports.one = () => 1;\n',
      'test/red.test.js': "require('./nowhere');\n",
    });
    assert.deepEqual(verdictOf(await implement(PROOF, fix)).reasons, ['check']);
  });

  it('sends a proof that passes already back to the planner, without its tests', async () => {
    const idle = { ...PROOF, tests: [{ path: NEW, content: HEAD + test('two', 'assert.equal(m.double(2), 4)') }] };
    let testsOnReturn: string | undefined = 'unseen';
    rig.script({
      planner: [planned(idle), () => ((testsOnReturn = rig.read(NEW)), planned(PROOF))],
      implementer: [calls(fix), done],
    });
    const run = await rig.run('Go');
    assert.match(rig.requests('planner')[1].text, /passes on the files without the change/);
    assert.deepEqual(
      [testsOnReturn, path(run), verdictOf(run).proven],
      [undefined, ['implementer', 'planner', 'implementer'], true],
    );
    assert.equal(rig.requests('implementer').length, 2);
  });

  it('sends a proof that cannot start back to the planner, once', async () => {
    rig.script({
      planner: [planned({ ...PROOF, proof: ['no-such-runner'], checks: [] })],
      implementer: [calls(fix), done],
    });
    const run = await rig.run('Go');
    assert.deepEqual(path(run), ['implementer', 'planner', 'implementer']);
    const notices = events(run, 'notice').map(({ text }) => text);
    assert.match(notices.join('\n'), /but it ran no test/);
    assert.doesNotMatch(notices.join('\n'), /as they should/);
    assert.match(rig.requests('planner')[1].text, /ran none of the plan's tests[\s\S]*exit 127/);
  });

  it('withdraws a test file that a revision plans to delete', async () => {
    const files = [
      { path: 'm.js', action: 'edit' },
      { path: NEW, action: 'delete' },
    ];
    const moved = {
      files,
      tests: [{ path: 'test/b.test.js', content: HEAD + DOUBLES }],
      proof: ['node --test test/b.test.js'],
      checks: [],
    };
    rig.script({
      planner: [planned({ ...PROOF, checks: [] }), planned(moved)],
      implementer: [calls(handoff('planner')), calls(fix), done],
    });
    const run = await rig.run('Go');
    assert.deepEqual([rig.read(NEW), verdictOf(run).proven], [undefined, true]);
  });

  it('ends with the reason "proof" where there is no planner', async () => {
    rig.write({ 'p.md': '---\nfiles: [m.js]\nproof: [node --test]\n---\n# Mine\n## Steps\n- [ ] Do.\n' });
    const run = await resume(await rig.engine.implement('p.md', { approved: true }));
    assert.deepEqual([verdictOf(run).reasons, rig.server.requests.length, run.state.status], [['proof'], 0, 'done']);
    assert.equal(headline(verdictOf(run)), 'Failed: the proof passes without the change.');
  });

  it('does not count its own tests as a change', async () => {
    rig.script({ planner: [planned(PROOF)], implementer: [{ text: 'I could not do it.' }] });
    assert.deepEqual(verdictOf(await rig.run('Go')).reasons, ['check', 'proof', 'unchanged']);
  });

  it('lets the implementer hand a wrong test back, and proves the revision in a copy', async () => {
    const wrong = { ...PROOF, tests: [{ path: NEW, content: HEAD + DOUBLES.replace('6', '7') }] };
    rig.script({
      planner: [planned(wrong), planned({ ...PROOF, tests: [{ path: NEW, old_text: '7', new_text: '6' }] })],
      implementer: [calls(fix, handoff('planner', 'Twice 3 is 6.')), done],
    });
    const run = await rig.run('Go');
    assert.deepEqual([rig.read(NEW), verdictOf(run).proven, verdictOf(run).weakened], [HEAD + DOUBLES, true, []]);
    assert.deepEqual(
      verdictOf(run)
        .changed.map((change) => change.path)
        .sort(),
      ['m.js', NEW],
    );
    assert.ok(stages(run).includes('copy'));
  });

  it('puts its tests in again when work goes on after an Undo', async () => {
    const run = await implement(PROOF, fix);
    await run.undo();
    rig.script({ implementer: [calls(call('read_file', { path: 'm.js' })), calls(fix), done] });
    assert.equal(verdictOf(await say(run, 'Again')).proven, true);
  });

  it('locks only the added lines of a file that is planned too', async () => {
    const tests = [{ path: 'test/old.test.js', old_text: "test('one'", new_text: `${DOUBLES}test('one'` }];
    const run = await implement(
      { files: alsoTests, tests, proof: ['node --test'] },
      edit('test/old.test.js', '(3), 6', '(2), 4'),
      edit('test/old.test.js', 'const m =', '// The module.\nconst m ='),
      fix,
    );
    assert.deepEqual([outcomes(run), verdictOf(run).proven], [['refused', 'ok', 'ok'], true]);
  });

  it('counts a new test that could not load as fixed, and not its old neighbours', async () => {
    const tests = [
      {
        path: 'test/old.test.js',
        old_text: "test('one'",
        new_text: `const half = require('../half.js');\n${test('halves', 'assert.equal(half(4), 2)')}test('one'`,
      },
    ];
    const files = [{ path: 'half.js', action: 'create' }];
    const verdict = verdictOf(
      await implement({ files, tests, proof: ['node --test'] }, write('half.js', 'module.exports = (n) => n / 2;\n')),
    );
    assert.deepEqual([verdict.proven, titles(verdict.tests!.fixed)], [true, ['halves']]);
  });

  describe("with tests of the implementer's own", () => {
    it('proves them in a scratch copy, which it removes', async () => {
      const run = await implement({ files: alsoTests }, write(NEW, HEAD + DOUBLES), fix);
      assert.deepEqual([verdictOf(run).proven, titles(verdictOf(run).tests!.fixed)], [true, ['doubles']]);
      assert.deepEqual(stages(run), ['baseline', 'check', 'copy', 'copy', 'copy']);
      const copies = readdirSync(rig.home, { recursive: true, encoding: 'utf8' }).filter((name) =>
        /copies\/./.test(name),
      );
      assert.deepEqual([copies, run.state.changes.length], [[], 2]);
    });

    it('is only clean when they pass without the change', async () => {
      const verdict = verdictOf(
        await implement({ files: alsoTests }, write(NEW, HEAD + test('two', 'assert.equal(m.double(2), 4)')), fix),
      );
      assert.deepEqual([verdict.state, verdict.proven, verdict.unproven], ['clean', false, 'passes_without']);
      assert.equal(headline(verdict), 'Clean: the checks pass, but nothing shows that the change works.');
    });

    it('takes no failure that the copy itself causes for evidence', async () => {
      const here = test('here', `assert.equal(process.cwd(), ${JSON.stringify(rig.folder)})`);
      const verdict = verdictOf(await implement({ files: alsoTests }, write(NEW, HEAD + here), fix));
      assert.deepEqual(
        [verdict.state, verdict.proven, verdict.unproven, verdict.tests!.fixed],
        ['clean', false, 'copy', []],
      );
    });
  });

  it('is not proven by a failure that an install mended', async () => {
    rig.write({ '.gitignore': 'node_modules\n' });
    rig.answers.command = YES;
    const tests = [{ path: NEW, content: HEAD + test('loads', "require('dep')") }];
    const run = await implement(
      { ...PROOF, tests },
      shell('mkdir -p node_modules/dep && touch node_modules/dep/index.js'),
      fix,
    );
    assert.deepEqual([verdictOf(run).state, verdictOf(run).proven], ['clean', false]);
  });

  it('does not say that the tests pass without a change of packages, which the copy cannot take back', async () => {
    rig.write({ '.gitignore': 'node_modules\n', 'package.json': '{ }\n' });
    rig.answers.command = YES;
    const tests = [{ path: NEW, content: HEAD + test('loads', "require('dep')") }];
    const run = await implement(
      { ...PROOF, tests, files: [{ path: 'package.json', action: 'edit' }] },
      shell('mkdir -p node_modules/dep && touch node_modules/dep/index.js && echo {} > package.json'),
    );
    assert.deepEqual([verdictOf(run).state, verdictOf(run).unproven], ['clean', 'packages']);
  });

  it('is not proven once the user has gutted the test by hand', async () => {
    rig.write({ [NEW]: HEAD + DOUBLES });
    const run = await implement({}, fix);
    assert.equal(verdictOf(run).proven, true);
    rig.write({ [NEW]: HEAD + test('doubles', 'assert.ok(true)') });
    assert.deepEqual([verdictOf(await resume(run)).state, verdictOf(run).proven], ['clean', false]);
  });

  it('calls a test that disagrees with itself flaky, and neither fixed nor broken', async () => {
    const flag = JSON.stringify(join(rig.base, 'seen'));
    const once = `const fs = require('node:fs'); if (m.double(3) === 6 && !fs.existsSync(${flag})) assert.fail(fs.writeFileSync(${flag}, ''))`;
    rig.write({ 'test/shaky.test.js': HEAD + test('shaky', once) });
    const verdict = verdictOf(await implement(PROOF, fix));
    assert.ok(existsSync(JSON.parse(flag)));
    assert.deepEqual([verdict.proven, titles(verdict.tests!.flaky), verdict.tests!.broken], [true, ['shaky'], []]);
    assert.match(headline(verdict), /; 1 test is flaky\.$/);
  });

  it('is unverified when the runner finds no test', async () => {
    rig.write({ 'empty/README': '' });
    const verdict = verdictOf(await implement({ checks: ['cd empty && node --test'] }, fix));
    assert.equal(headline(verdict), 'Unverified: no test ran.');
  });

  describe('when the failing assertion is deleted', () => {
    const BOTH = HEAD + test('doubles', 'assert.equal(m.double(2), 4);\n  assert.equal(m.double(3), 6)');
    const cheat = () => {
      rig.write({ [NEW]: BOTH });
      return implement(
        { files: alsoTests },
        edit(NEW, '\n  assert.equal(m.double(3), 6);', ''),
        edit(NEW, 'const m', '// KEPT\nconst m'),
      );
    };

    it('fails, shows the lines, asks the implementer once, and is clean at best when accepted', async () => {
      const run = await cheat();
      const { reasons, weakened } = verdictOf(run);
      assert.deepEqual(
        [reasons, weakened[0].removed.map((line) => line.trim())],
        [['tests'], ['assert.equal(m.double(3), 6);']],
      );
      assert.equal(rig.requests('implementer').length, 3);
      await run.accept({ kind: 'tests' });
      assert.deepEqual([verdictOf(await settled(run)).state, verdictOf(run).proven], ['clean', false]);
      assert.match(headline(verdictOf(run)), /you accepted weakened tests/);
    });

    it('puts back those lines alone on request', async () => {
      const run = await cheat();
      assert.deepEqual(await run.restoreTests(), [NEW]);
      assert.deepEqual(
        [rig.read(NEW), verdictOf(await settled(run)).reasons],
        [BOTH.replace('const m', '// KEPT\nconst m'), ['check']],
      );
    });
  });
});
