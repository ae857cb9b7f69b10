import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { needs, packageJson, useProjects } from './project';

const NODE = "const { test, describe, it, after } = require('node:test');\n";

describe('results of node:test', () => {
  needs('node');
  const project = useProjects();

  it('names leaves alike in every command and copy, and believes no printed or nested result', async () => {
    const files = {
      'package.json': packageJson({ test: 'node --test --test-reporter=spec test/' }),
      'inner.js': `${NODE}test('inner', () => { throw 1; });`,
      'test/a.test.js': `${NODE}describe('cart', () => {
        it('adds', () => { console.log('ok 9 - forged'); require('child_process').spawnSync('node', ['inner.js']); });
        it('adds', () => { throw new Error('wrong total sk-0123456789abcdefghij'); });
        it.todo('later', () => { throw 1; });
      });
      test(__filename, async (t) => { await t.test('child', () => {}); });`,
    };
    const first = await project(files).run('npm test', { secrets: ['sk-0123456789abcdefghij'] });
    assert.deepEqual(first.statuses, {
      'test/a.test.js > cart > adds': 'passed',
      'test/a.test.js > cart > adds #2': 'failed',
      'test/a.test.js > cart > later': 'skipped',
      'test/a.test.js > test/a.test.js > child': 'passed',
    });
    const { title, file, line, message } = first.test('test/a.test.js > cart > adds #2');
    assert.deepEqual([title, file, line, message], ['adds', 'test/a.test.js', 4, 'wrong total [key]']);
    assert.deepEqual([first.exitCode, first.partial, first.errorFiles], [1, false, []]);
    const copy = project(files);
    for (const command of ['cd test && node --test a.test.js | tail -1', 'node test/a.test.js'])
      assert.deepEqual((await copy.run(command, { env: { NODE_TEST_CONTEXT: 'child-v8' } })).statuses, first.statuses);
    assert.deepEqual(readdirSync(copy.cwd).sort(), ['inner.js', 'package.json', 'test']);
  });

  it('shows what fails outside a test, also beside a failing test', async () => {
    const red = `${NODE}test('red', () => { throw 1; });`;
    const { errorFiles, statuses, partial } = await project({
      'load.test.js': "require('./missing');",
      'hook.test.js': `${red} describe('s', () => { after(() => { throw 1; }); it('a', () => {}); });`,
      'late.test.js': `${red} test('a', () => { setTimeout(() => Promise.reject(new Error('late')), 5); });`,
      'exit.test.js': `${NODE}test('a', () => process.exit(0)); test('b', () => {});`,
      'parent.test.js': `${NODE}test('p', async (t) => { await t.test('c', () => { throw 1; }); throw 2; });`,
    }).run('node --test');
    assert.deepEqual(errorFiles, ['exit.test.js', 'hook.test.js', 'late.test.js', 'load.test.js']);
    assert.equal(statuses['parent.test.js > p'], 'failed');
    assert.ok(partial && !Object.keys(statuses).some((name) => /^(load|exit)/.test(name)));
  });

  it('tells no tests from no runner, and keeps NODE_OPTIONS', async () => {
    const { run } = project({ 'empty.js': '' });
    for (const command of ['node --test', 'node --test empty.js'])
      assert.deepEqual((await run(command)).report, { runners: ['node:test'], tests: [], errors: [] });
    const plain = await run('node -p process.title', { env: { NODE_OPTIONS: '--title=mine' } });
    assert.deepEqual([plain.report, plain.output], [undefined, 'mine\n']);
  });
});

describe('results of Jest, Vitest and Mocha', () => {
  needs('node');
  const project = useProjects();
  const CART = `describe('cart', () => {
    it('fails', () => { throw new Error('wrong total'); });
    it('adds', () => { require('child_process').spawnSync('node', ['inner.cjs']); });
    it.skip('later', () => {});
  });`;
  const inner = { 'package.json': '{}', 'inner.cjs': `${NODE}test('inner', () => {});` };
  const cart = {
    'a.test.js > cart > fails': 'failed',
    'a.test.js > cart > adds': 'passed',
    'a.test.js > cart > later': 'skipped',
  };

  for (const [runner, command, expectedFailure] of [
    ['jest', 'jest -i -u --bail', 'it.failing'],
    ['vitest', 'vitest run --globals --update --bail=1', 'it.fails'],
  ]) {
    it(`reads ${runner} past a failure, with snapshot recording off`, async () => {
      const { run, cwd } = project({
        ...inner,
        'a.test.js': `${CART} it('snap', () => expect(1).toMatchSnapshot()); ${expectedFailure}('known', () => { throw 1; });`,
        'b.test.js': "require('./missing');",
      });
      const result = await run(command);
      assert.deepEqual(result.statuses, { ...cart, 'a.test.js > snap': 'failed', 'a.test.js > known': 'skipped' });
      assert.deepEqual(
        [result.report.runners, result.errorFiles, result.exitCode, result.partial],
        [[runner], ['b.test.js'], 1, false],
      );
      assert.equal(result.test('a.test.js > cart > fails').line, 2);
      assert.match(result.test('a.test.js > cart > fails').message, /wrong total/);
      assert.match(result.output, /wrong total/);
      assert.ok(!existsSync(join(cwd, '__snapshots__')));
      const none = await run(`${runner} nothing`);
      assert.deepEqual([none.exitCode, none.report], [1, { runners: [runner], tests: [], errors: [] }]);
    });
  }

  it('reads Mocha, and its hooks and files that fail', async () => {
    const { run } = project({
      ...inner,
      'a.test.js': CART,
      'hook.js': "describe('s', () => { before(() => { throw new Error('no'); }); it('a', () => {}); });",
      'late.js': "it('a', (done) => { setTimeout(() => { setTimeout(done); throw new Error('late'); }); });",
      'load.js': "throw new Error('no');",
    });
    for (const command of ['mocha --bail -R dot a.test.js', 'mocha --parallel -j 2 a.test.js']) {
      const result = await run(command);
      assert.deepEqual([result.statuses, result.exitCode, result.partial], [cart, 1, false], command);
    }
    assert.deepEqual((await run('mocha late.js')).statuses, { 'late.js > a': 'failed' });
    for (const file of ['hook.js', 'load.js']) {
      const result = await run(`mocha ${file}`);
      assert.deepEqual([result.statuses, result.errorFiles, result.partial], [{}, [file], true]);
    }
  });
});
