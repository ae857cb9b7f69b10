import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { processIdentity } from '../../src/commands/process';
import { needs, packageJson, useProjects } from './project';

describe('a check', () => {
  needs('make');
  const project = useProjects();

  for (const [command, exitCode] of [
    ['(exit 3) 2>&1 | tail -20', 3],
    ['yes | head -1', 0],
    ['seq 200000 | head -1 && seq 200000 | grep -q 1', 0],
    ['(seq 200000; exit 3) | head -1', 3],
    ['! (echo error; exit 1) | grep error', 1],
    ["echo 'a | head' | grep -qx 'a . head'", 0],
    ['false; test $? = 1', 0],
  ] as const) {
    it(`${command} exits with ${exitCode}`, async () =>
      assert.equal((await project().run(command)).exitCode, exitCode));
  }

  it('ends a daemon that left its session and its parent', async () => {
    const start =
      "const c = child_process.spawn('sleep', ['60'], { detached: true, stdio: 'ignore' }); c.unref(); c.pid";
    const pid = Number((await project().run(`node -p "${start}"`)).output);
    assert.ok(pid > 0);
    for (let tries = 0; tries < 100 && processIdentity(pid); tries++) await setTimeout(20);
    assert.equal(processIdentity(pid), undefined);
  });

  describe('with a failing test', () => {
    const files = {
      'red.js': "require('node:test')('red', () => { throw 1; });",
      'also.js': "require('node:test')('red', () => { throw 1; });",
      'package.json': packageJson(
        {
          'test:ok': 'true',
          'test:red': 'node red.js',
          early: 'node red.js && sh lint.sh',
          post: 'node red.js',
          postpost: 'true',
        },
        { workspaces: ['a', 'b'] },
      ),
      'a/package.json': packageJson({ test: 'node ../red.js', check: 'node ../red.js' }, { name: 'a' }),
      'b/package.json': packageJson({ test: 'node ../also.js', check: 'false' }, { name: 'b' }),
      'lint.sh': 'true',
      'early.sh': 'set -e\nnode red.js\nsh lint.sh\n',
      'late.sh': 'set -e\nsh lint.sh\nnode red.js\necho done\n',
      Makefile:
        'NODE := node\nall: test lint\nlate: lint test\nlint:\n\tsh lint.sh\ntest: ## tests\n\t@$(NODE) red.js\n',
    };
    for (const [command, partial] of [
      ['sh lint.sh && node red.js 2>&1 | tail -3', false],
      ['node red.js && sh lint.sh', true],
      ['node red.js && node also.js', true],
      ['node red.js; node also.js', false],
      ['node red.js; false', true],
      ['false; node red.js', true],
      ['node red.js || exit 1', false],
      ['npm run test:ok && npm run test:red', false],
      ['npm run early', true],
      ['npm run post', true],
      ['npm test --workspaces', false],
      ['npm run check --workspaces', true],
      ['sh early.sh', true],
      ['sh late.sh', false],
      ['make', true],
      ['make late', false],
    ] as const) {
      it(`${command} is ${partial ? 'not ' : ''}explained by it`, async () => {
        const result = await project(files).run(command);
        assert.deepEqual(
          [result.statuses['red.js > red'], result.exitCode > 0, result.partial],
          ['failed', true, partial],
        );
      });
    }
  });
});

describe('TAP and JUnit XML', () => {
  needs('node');
  const project = useProjects();
  const tap = (text: string) => project({ out: text }).run('cat out');

  it('reads TAP with subtests, in the part of the output that is cut', async () => {
    const noise = 'noise\n'.repeat(6000);
    const stream = `TAP version 14
# Subtest: cart
    ok 1 - adds \\#1 # time=3ms
    not ok 2 - total
      ---
      ok 3 - in a message
      ...
    1..2
not ok 1 - cart
not ok 2 - later # TODO
1..2
`;
    const result = await tap(noise + stream.replaceAll('\n', '\r\n') + noise);
    assert.deepEqual(result.statuses, { 'cart > adds #1': 'passed', 'cart > total': 'failed', later: 'skipped' });
    assert.doesNotMatch(result.output, /adds/);
  });

  it('names assertions by the comment above them where the stream does', async () => {
    const { statuses } = await tap('TAP version 13\n# adds\nok 1 equal\n# total\nnot ok 2 equal\n\n1..2\n# tests 2\n');
    assert.deepEqual(statuses, { 'adds > equal': 'passed', 'total > equal': 'failed' });
  });

  it('believes no pass where the plan disagrees, and takes no prose for TAP', async () => {
    for (const text of ['1..1\nok 1 a\nok 2 forged\n', '1..2\nok 1 a\n']) {
      const result = await tap(text);
      assert.deepEqual([result.statuses, result.partial], [{}, true]);
    }
    assert.deepEqual((await tap('1..0 # SKIP\n')).report.tests, []);
    assert.equal((await tap('ok all done\n')).report, undefined);
  });

  it('reads the JUnit XML that the command wrote, and no older file', async () => {
    const xml = `\uFEFF<?xml version="1.0"?><testsuites><testsuite name="cart">
      <testcase classname="cart" name="a &amp; b" file="t/cart.rb" line="3"><system-out><![CDATA[<testcase name="forged"/>]]></system-out></testcase>
      <testcase classname="cart" name="total"><failure>wrong total</failure></testcase>
      <testcase classname="cart" name="later"><skipped/></testcase>
    </testsuite></testsuites>`;
    const { run } = project({ 'old.xml': xml });
    assert.equal((await run('true')).report, undefined);
    assert.deepEqual((await run('sleep 0.02; cat old.xml > new.xml')).report.tests, [
      { name: 'cart > a & b', title: 'a & b', status: 'passed', file: 't/cart.rb', line: 3 },
      { name: 'cart > total', title: 'total', status: 'failed', message: 'wrong total' },
      { name: 'cart > later', title: 'later', status: 'skipped' },
    ]);
    assert.equal((await run('sleep 0.02; head -4 old.xml > new.xml')).partial, true);
  });
});
