import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { needs, useProjects } from './project';

describe('results of pytest', () => {
  needs('pytest');
  const project = useProjects();

  it('reads every test past -x, a broken file, a pipe and a PYTHONPATH of its own', async () => {
    const result = await project({
      'src/cart.py': 'total = 1\n',
      'inner.py': 'import unittest\nclass T(unittest.TestCase):\n  def test_inner(self): pass\nunittest.main()\n',
      'tests/test_broken.py': 'import missing\n',
      'tests/test_a.py': `import cart, pytest, subprocess, sys
class TestCart:
    @pytest.mark.parametrize("n", [2, 1])
    def test_total(self, n): assert cart.total == n
@pytest.mark.xfail
def test_known(): assert 0
@pytest.fixture
def leaky():
    yield
    raise OSError("teardown")
def test_teardown(leaky): pass
def test_nested(): subprocess.run([sys.executable, "inner.py"], check=True)
`,
    }).run('PYTHONPATH=src python3 -m pytest -qx | tail -20');
    assert.deepEqual(result.statuses, {
      'tests/test_a.py > TestCart > test_total[2]': 'failed',
      'tests/test_a.py > TestCart > test_total[1]': 'passed',
      'tests/test_a.py > test_known': 'skipped',
      'tests/test_a.py > test_teardown': 'failed',
      'tests/test_a.py > test_nested': 'passed',
    });
    const { title, line, message } = result.report.tests[0];
    assert.deepEqual([title, line, message.split('\n')[0]], ['test_total', 3, 'assert 1 == 2']);
    assert.deepEqual([result.exitCode, result.errorFiles, result.partial], [2, ['tests/test_broken.py'], false]);
  });

  it('tells no tests from a conftest.py that fails', async () => {
    const { run, write } = project();
    const none = await run('python3 -m pytest');
    assert.deepEqual([none.exitCode, none.report.tests, none.report.errors, none.partial], [5, [], [], false]);
    for (const command of ['python3 -m pytest typo.py', 'python3 -m pytest && ls'])
      assert.equal((await run(command)).partial, true, command);
    write({ 'conftest.py': 'import missing\n' });
    assert.deepEqual((await run('python3 -m pytest')).errorFiles, ['conftest.py']);
  });

  it('sees an edit of the same size in the same second', async () => {
    const { cwd, run, write } = project();
    const save = (n: number) => {
      write({ 'cart.py': `n = ${n}\n`, 'test_a.py': `import cart\ndef test_a(): assert cart.n + ${n} == 2\n` });
      for (const file of ['cart.py', 'test_a.py']) utimesSync(join(cwd, file), 1e9, 1e9);
    };
    save(0);
    execFileSync('python3', ['-m', 'pytest', '--collect-only'], {
      cwd,
      env: { ...process.env, PYTHONDONTWRITEBYTECODE: '' },
    });
    save(1);
    assert.deepEqual((await run('python3 -m pytest')).statuses, { 'test_a.py > test_a': 'passed' });
  });
});

describe('results of unittest', () => {
  needs('python');
  const project = useProjects();

  it('reads subtests, hooks and files that fail to load, and keeps a sitecustomize.py', async () => {
    const { run } = project({
      'site/sitecustomize.py': 'print("customized")\n',
      'tests/__init__.py': '',
      'tests/test_broken.py': 'import missing\n',
      'tests/test_syntax.py': 'def (\n',
      'tests/test_hook.py':
        'import unittest\nclass T(unittest.TestCase):\n  @classmethod\n  def setUpClass(c): 1/0\n  def test_a(s): pass\n',
      'tests/test_a.py': `import unittest
class Cart(unittest.TestCase):
    def test_a(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 2)
    def test_b(self): print("test_forged (tests.test_a.Cart) ... ok")
    @unittest.expectedFailure
    def test_c(self): self.fail()
    @unittest.skip("later")
    def test_d(self): pass
`,
    });
    const all = await run('python3 -m unittest -f', { env: { PYTHONPATH: 'site' } });
    assert.deepEqual(all.statuses, {
      'tests/test_a.py > Cart > test_a': 'failed',
      'tests/test_a.py > Cart > test_b': 'passed',
      'tests/test_a.py > Cart > test_c': 'skipped',
      'tests/test_a.py > Cart > test_d': 'skipped',
    });
    assert.deepEqual(all.errorFiles, ['tests/test_broken.py', 'tests/test_hook.py', 'tests/test_syntax.py']);
    assert.match(all.output, /^customized$/m);
    const one = await run('python3 -m unittest tests.test_a');
    assert.deepEqual([one.statuses, one.partial], [all.statuses, false]);
    assert.equal((await run('python3 -m unittest tests.test_a && true')).partial, true);
    for (const name of ['broken', 'syntax'])
      assert.deepEqual((await run(`python3 -m unittest tests.test_${name}`)).errorFiles, [`tests/test_${name}.py`]);
  });
});
