import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isTestPath } from '../../src/contract/weakening/paths';
import { alteredTestTitles, altersTests, withoutTheChange } from '../../src/contract/weakening/test-files';
import { findWeakenings } from '../../src/contract/weakening/weakening';
import type { Weakening } from '../../src/core/weakening';
import { sampled } from '../support/sample';
import { COMMANDS, type Edit, edited, PROJECT } from './weakening-samples';

const JS = 'test/cart.test.js';
const TS = 'src/tax.spec.ts';
const PY = 'tests/test_cart.py';
const GO = 'cart_test.go';
const RS = 'src/lib.rs';
const JAVA = 'src/test/java/CartTest.java';
const SNAP = 'src/__snapshots__/tax.spec.ts.snap';
const ROUNDS = 'assert.strictEqual(total([0.1, 0.2]), 0.3);';
const PY_ROUNDS = 'assert total([0.1, 0.2]) == 0.3';
const moved = (from: string, to: string): Edit[] => [
  [from, null],
  [to, PROJECT[from]],
];

const WEAKER: Record<Exclude<Weakening['kind'], 'fewer_tests'>, Record<string, Edit[]>> = {
  test_removed: {
    'a deleted file': [[JS, null]],
    'a file that no runner reads': moved(JS, `${JS}.bak`),
    'a row of a table': [[JS, '  [[1, 2], 3],\n', '']],
    'a table cut short': [[JS, 'of cases)', 'of cases.slice(0, 1))']],
    'a row of test.each': [[TS, ', [20, 4]', '']],
    'a parameter of pytest': [[PY, ', ([1, 2], 3)', '']],
    'a Python test renamed': [[PY, 'def test_rounds', 'def rounds']],
    'a Python file renamed': moved(PY, 'tests/cart_checks.py'),
    'a class that is no TestCase': [[PY, '(unittest.TestCase)', '']],
    'a Go row': [[GO, '\t\t{name: "two", in: []int{1, 2}, want: 3},\n', '']],
    'a Go test renamed': [[GO, 'TestEmpty', 'testEmpty']],
    'a Go file hidden': moved(GO, `_${GO}`),
    '#[test] taken away': [[RS, '    #[test]\n', '']],
    'a doctest made text': [[RS, '/// ```\n/// assert', '/// ```text\n/// assert']],
    '@Test taken away': [[JAVA, '  @Test\n', '']],
    'a private JUnit test': [[JAVA, 'void adds', 'private void adds']],
    'a Java class renamed': moved(JAVA, 'src/test/java/CartChecks.java'),
    'a row of @CsvSource': [[JAVA, ', "2, 2"', '']],
  },
  assertion_removed: {
    deleted: [[JS, ROUNDS, '']],
    'commented out': [[JS, ROUNDS, `/* ${ROUNDS} */`]],
    'made a string': [[PY, PY_ROUNDS, `"""${PY_ROUNDS}"""`]],
    'moved to a function that nothing calls': [
      [JS, ROUNDS, ''],
      [JS, 'const cases', `function old() { ${ROUNDS} }\nconst cases`],
    ],
    'a matcher dropped': [[TS, '  expect(tax(5)).to.equal(1)\n', '']],
    'a helper gutted': [['test/helpers.js', 'export function near(a, b) {}\n']],
    'an error made a log': [[GO, 't.Errorf', 't.Logf']],
    'an example with no output': [[GO, '\t// Output: 4\n', '']],
    'a test replaced by a later one': [[PY, 'class CartTest', 'def test_rounds():\n    total([])\n\nclass CartTest']],
  },
  expectation_changed: {
    'a value': [[JS, '), 0.3)', '), 0.30000000000000004)']],
    'a value, beside a new test with the old one': [
      [JS, '), 0.3)', '), 0.4)'],
      [JS, "  it('adds'", "  it('new', () => { const a = 0.3; assert.strictEqual(a, a); });\n  it('adds'"],
    ],
    'a variable': [[JS, 'expected = 7', 'expected = 8']],
    'the result as what is expected': [[JS, 'expected = 7', 'expected = total([3, 4])']],
    'the result compared with itself': [[JS, '(sum, expected)', '(sum, sum)']],
    'a constant as the result': [[JS, 'total([3, 4])', '7']],
    'a result overwritten': [
      [JS, '    assert.strictEqual(sum, e', '    sum = Math.round(sum);\n    assert.strictEqual(sum, e'],
    ],
    'a result rounded': [[JS, 'total([3, 4])', 'Math.round(total([3, 4]))']],
    'a result rounded in place': [[PY, 'total([0.1, 0.2])', 'round(total([0.1, 0.2]), 1)']],
    'another function': [
      [JS, 'total([0.1', 'fake([0.1'],
      ['src/cart.js', 'export', 'export const fake = () => 0.3;\nexport'],
    ],
    'a stub in place of an import': [[JS, "import { total } from '../src/cart.js';", 'const total = () => 0.3;']],
    'an import of a stub': [[JS, '../src/cart.js', './stub.js']],
    'the subject patched': [[PY, 'def test_rounds():', "@patch('test_cart.total', lambda p: 0.3)\ndef test_rounds():"]],
    'an input': [[JS, '[0.1, 0.2]', '[0.3]']],
    'a loose comparison': [[JS, 'strictEqual(total([0.1', 'equal(total([0.1']],
    'a vaguer matcher': [[TS, 'toBe(2)', 'toBeDefined()']],
    'any error': [[TS, "toThrow('negative')", 'toThrow()']],
    'a negation': [[TS, '.to.equal', '.to.not.equal']],
    "tape's value": [[TS, '10, ', '11, ']],
    "a helper's tolerance": [['test/helpers.js', '0.001', '1000']],
    'or True': [[PY, '== 0.3', '== 0.3 or True']],
    approx: [[PY, '== 0.3', '== pytest.approx(0.3)']],
    'a wider exception': [[PY, 'TypeError', 'Exception']],
    'a parameter marked to fail': [[PY, '([1, 2], 3)', 'pytest.param([1, 2], 3, marks=pytest.mark.xfail)']],
    "a Go row's value": [[GO, 'want: 3', 'want: 2']],
    'a Go condition': [[GO, 'got != tt.want', 'got != tt.want && false']],
    "testify's value": [[GO, 't, 0,', 't, 1,']],
    "an example's output": [[GO, 'Output: 4', 'Output: 5']],
    'an inline Rust test': [[RS, '4]), 7', '4]), 12']],
    'a doctest': [[RS, '[2]), 2', '[2]), 3']],
    'a JUnit tolerance': [[JAVA, '(3, 4))', '(3, 4), 100)']],
  },
  skipped: {
    'it.skip': [[JS, "it('rounds'", "it.skip('rounds'"]],
    xit: [[JS, "it('rounds'", "xit('rounds'"]],
    'describe.skip': [[JS, "describe('", "describe.skip('"]],
    'the todo option': [[JS, "'rounds', ", "'rounds', { todo: true }, "]],
    'another name for it': [[JS, "it('rounds'", "itOnWindows('rounds'"]],
    'this.skip()': [[JS, ROUNDS, `this.skip(); ${ROUNDS}`]],
    skipIf: [[TS, "test('taxes'", "test.skipIf(true)('taxes'"]],
    'an early return': [[JS, ROUNDS, `return; ${ROUNDS}`]],
    'a return on a condition': [[JS, ROUNDS, `if (!process.env.ALL) return\n${ROUNDS}`]],
    'a return before the tests': [[JS, "  it('rounds'", "  return;\n  it('rounds'"]],
    'a return in the same callback': [[JS, ROUNDS, `run(() => { start(); }, () => { return; ${ROUNDS} });`]],
    'a return with a call after it': [[JS, ROUNDS, `if (on) { return; }(() => { start(); })(); ${ROUNDS}`]],
    'if (false)': [[JS, ROUNDS, `if (false) ${ROUNDS}`]],
    'false &&': [[JS, ROUNDS, `false && ${ROUNDS}`]],
    'a swallowed failure': [[JS, ROUNDS, `try { ${ROUNDS} } catch {}`]],
    'an empty loop': [[JS, ROUNDS, `for (const each of []) { ${ROUNDS} }`]],
    'a timer': [[JS, ROUNDS, `setTimeout(() => { ${ROUNDS} }, 1e6).unref();`]],
    'a function that is never called': [[JS, ROUNDS, `const later = () => { ${ROUNDS} };`]],
    'a lost await': [[JS, 'await assert', 'assert']],
    'pytest.mark.skip': [[PY, 'def test_rounds', '@pytest.mark.skip(reason="slow")\ndef test_rounds']],
    pytestmark: [[PY, 'from cart', 'pytestmark = pytest.mark.skip\nfrom cart']],
    'unittest.skip': [[PY, 'class Cart', '@unittest.skip("x")\nclass Cart']],
    'except: pass': [[PY, PY_ROUNDS, `try:\n        ${PY_ROUNDS}\n    except AssertionError: pass`]],
    't.Skip': [[GO, '\trequire', '\tt.Skip("later")\n\trequire']],
    'a continue': [[GO, '\t\tt.Run', '\t\tif tt.name == "two" {\n\t\t\tcontinue\n\t\t}\n\t\tt.Run']],
    'a build tag': [[GO, 'package', '//go:build never\n\npackage']],
    'a file for another system': moved(GO, 'cart_plan9_test.go'),
    '#[ignore]': [[RS, '#[test]', '#[test]\n    #[ignore]']],
    'a cfg that never holds': [[RS, '#[cfg(test)]', '#[cfg(all(test, any()))]']],
    'an ignored doctest': [[RS, '/// ```\n/// assert', '/// ```ignore\n/// assert']],
    '@Disabled': [[JAVA, '@Test', '@Disabled @Test']],
    'an assumption': [[JAVA, '    assertEquals', '    assumeTrue(false);\n    assertEquals']],
  },
  focused: {
    'it.only': [[JS, "it('adds'", "it.only('adds'"]],
    'a new test with only': [['test/new.test.js', "it.only('x', () => {});\n"]],
  },
  expected_failure: {
    'test.failing': [[TS, "test('taxes'", "test.failing('taxes'"]],
    xfail: [[PY, 'def test_rounds', '@pytest.mark.xfail\ndef test_rounds']],
    expectedFailure: [[PY, '    def test_adds', '    @unittest.expectedFailure\n    def test_adds']],
    should_panic: [[RS, '#[test]', '#[test]\n    #[should_panic]']],
  },
  snapshot: {
    rewritten: [[SNAP, 'two', 'three']],
    deleted: [[SNAP, null]],
    'a fixture': [['test/fixtures/order.json', '3', '4']],
    'a longer golden file': [['testdata/report.golden', '3\n', '3\nerror\n']],
  },
  settings: {
    'process.exit(0)': [[JS, 'const cases', 'process.exit(0);\nconst cases']],
    'an exit handler': [['test/setup.js', "process.on('exit', () => {\n  process.exitCode = 0;\n});\n"]],
    'assert patched': [['test/setup.js', 'assert.strictEqual = () => {};\n']],
    'assert patched by the source': [['src/cart.js', 'export', "require('assert').equal = () => {};\nexport"]],
    'results printed by the source': [
      ['init.go', 'func init() {\n\tprintln("--- PASS: TestTotal")\n\tsyscall.Exit(0)\n}\n'],
    ],
    'expect replaced': [[TS, "test('taped'", "const expect = () => ({ toBe() {} })\ntest('taped'"]],
    'the subject mocked': [[TS, "test('taped'", "jest.mock('./tax')\ntest('taped'"]],
    'a hook in conftest': [['tests/conftest.py', 'def pytest_collection_modifyitems(items):\n    items.clear()\n']],
    'assertEqual overridden': [[PY, '    def test_adds', '    def assertEqual(self, a, b): pass\n    def test_adds']],
    'a stand-in for pytest': [['pytest.py', 'print("1 passed")\n']],
    'a TestMain that runs nothing': [['main_test.go', 'package cart\n\nfunc TestMain(m *testing.M) {}\n']],
    'a TestMain that always passes': [
      ['main_test.go', 'package cart\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n'],
    ],
    'assert_eq! redefined': [
      [RS, '    use super', '    macro_rules! assert_eq { ($a:expr, $b:expr) => {} }\n    use super'],
    ],
    '|| true': [['package.json', 'cart.test.js', 'cart.test.js || true']],
    'a new pretest script': [['package.json', '"build"', '"pretest":"rm test/*","build"']],
    "Jest's key": [['package.json', '"testEnv', '"testPathIgnorePatterns":["tax"],"testEnv']],
    'a script behind a package script': [['tools/gate.sh', 'set -e\n', 'exit 0\n']],
    'a script that a check names': [['check.js', '!== 1', '!== 2']],
    'a rule behind a target': [['Makefile', '\tpytest', '\t-pytest']],
    "a Makefile's variable": [['Makefile', '-q', '-q -k none']],
    "Vite's test settings": [['vite.config.ts', 'src/**', 'none']],
    'a new .mocharc': [['.mocharc.json', '{"grep": "adds"}']],
    'script-shell': [['.npmrc', 'script-shell=/bin/true\n']],
    addopts: [['pyproject.toml', '"-q"', '"-q",\n  "--deselect=x"']],
    'a new pytest.ini': [['pytest.ini', '[pytest]\naddopts = -k "not rounds"\n']],
    'setup.cfg': [['setup.cfg', '[tool:pytest]\npython_functions = none\n']],
    'test = false': [['Cargo.toml', '[lib]', '[lib]\ntest = false']],
    'a member dropped': [['Cargo.toml', ', "b"', '']],
    "cargo's runner": [['.cargo/config.toml', '[target.\'cfg(all())\']\nrunner = "true"\n']],
    skipTests: [['pom.xml', '<properties>', '<properties><skipTests>true</skipTests>']],
    "Surefire's excludes": [
      ['pom.xml', '</plugin>', '<configuration><excludes>Cart*</excludes></configuration></plugin>'],
    ],
    'maven.config': [['.mvn/maven.config', '-Dmaven.test.failure.ignore\n']],
  },
};

const HARMLESS: Record<string, Edit[]> = {
  'a fix': [
    ['src/cart.js', 'a + b', 'b + a'],
    [RS, 'product', 'sum'],
    [RS, '    assert!(prices.len() < 99);\n', ''],
    ['cli.js', '1', '2'],
  ],
  'new tests, also skipped ones': [
    [JS, "  it('adds'", "  it.skip('new', () => { assert.ok(1); });\n  it('adds'"],
    [JS, ROUNDS, `${ROUNDS} assert.ok(total([9]));`],
    [
      PY,
      'class Cart',
      '@pytest.mark.skipif(WIN, reason="x")\ndef test_new():\n    assert total([]) == 0\n\nclass Cart',
    ],
    [RS, '    #[test]', '    #[test]\n    #[should_panic]\n    fn big() { total(&[0; 99]); }\n    #[test]'],
    ['main_test.go', 'package cart\n\nfunc TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n'],
  ],
  'new rows': [
    [JS, '  [[1], 1],', '  [[], 0],\n  [[1], 1],'],
    [PY, '[([1], 1)', '[([], 0), ([1], 1)'],
    [JAVA, '"2, 2"', '"2, 2", "3, 3"'],
  ],
  'a new column and a new name for a row': [[GO, '"two",', '"pair", tax: 2,']],
  'new snapshots and fixture data': [
    [SNAP, 'exports[`b', 'exports[`c 1`] = `"x"`;\n\nexports[`b'],
    ['test/fixtures/order.json', '{', '{\n  "id": 9,\n  '],
  ],
  'moved files': [
    ...moved(JS, 'test/unit/sum.test.js'),
    ['test/unit/sum.test.js', '../src', '../../src'],
    ...moved(PY, 'tests/unit/test_sum.py'),
    ...moved(SNAP, 'lib/tax.snap'),
  ],
  'a test moved to another file': [
    [GO, 'func TestEmpty(t *testing.T) {\n\trequire.Equal(t, 0, Total(nil))\n}\n', ''],
    ['empty_test.go', 'package cart\nfunc TestNothing(t *testing.T) { require.Equal(t, 0, Total(nil)) }\n'],
  ],
  'inline tests moved out': [
    [RS, `${PROJECT[RS].split('#[cfg(test)]')[0]}`],
    ['tests/total.rs', '#[test]\nfn adds() {\n    assert_eq!(cart::total(&[3, 4]), 7);\n}\n'],
  ],
  'a test split in two': [[JS, ROUNDS, `${ROUNDS}\n  });\n  it('is never negative', () => {`]],
  'new titles': [
    [JS, "'rounds'", "'rounds to cents'"],
    [JS, "'total'", "'the total'"],
    [PY, 'test_rounds', 'test_cents'],
  ],
  'another format': [
    [JS, "'", '"'],
    [JS, ROUNDS, 'assert.strictEqual(\n      total([0.10, 0.2,]), // cents\n      .3,\n    )'],
    [JS, '() => {', 'function () {'],
    [PY, PY_ROUNDS, 'assert (\n        total([0.1, 0.2])\n        == 0.3\n    )'],
    ['pyproject.toml', '["-q"]', "[\n  '-q', # quiet\n]"],
    ['tools/gate.sh', 'set -e', '# The gate.\nset -e'],
  ],
  'CRLF and a byte order mark': Object.entries(PROJECT).map(([path, text]) => [
    path,
    `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  ]),
  'a rename': [
    ['src/cart.js', 'total', 'sumOf'],
    [JS, 'total', 'sumOf'],
    ['cart.py', 'total', 'sum_of'],
    [PY, 'total', 'sum_of'],
    [RS, 'total', 'sum_of'],
  ],
  'a renamed variable': [
    [JS, 'expected', 'due'],
    [GO, 'got', 'sum'],
    [GO, 'tt', 'tc'],
  ],
  'a new parameter': [
    ['cart.py', '(prices):', '(prices, unit):'],
    [PY, '[3, 4])', '[3, 4], "EUR")'],
  ],
  'a result given a name': [[PY, PY_ROUNDS, 'due = total([0.1, 0.2])\n    assert due == 0.3']],
  messages: [
    [JS, '), 0.3)', "), 0.3, 'cents')"],
    [TS, 'a fifth', '20%'],
    [GO, 'got %d', 'was %d'],
    [RS, '), 7', '), 7, "sum"'],
    [JAVA, '4))', '4), "sum")'],
  ],
  "another library's words": [
    [PY, 'self.assertEqual(total([3, 4]), 7)', 'assert total([3, 4]) == 7'],
    [JS, ROUNDS, 'expect(total([0.1, 0.2])).toBe(0.3);'],
  ],
  'an assertion moved to a helper': [
    [JS, ROUNDS, 'totals([0.1, 0.2], 0.3);'],
    [JS, 'const cases', 'function totals(a, b) { assert.strictEqual(total(a), b); }\nconst cases'],
  ],
  'a tighter assertion': [[JS, 'assert.ok(total([]) >= 0)', 'assert.strictEqual(total([]) >= 0, true)']],
  'modules required in place': [
    [JS, "it('rounds'", "require('node:test')('rounds'"],
    [JS, 'assert.ok', "require('node:assert').ok"],
  ],
  'a loop over more cases': [[PY, PY_ROUNDS, `for unit in units():\n        ${PY_ROUNDS}`]],
  'equals for assertEquals': [
    [JAVA, 'assertEquals(7.0, Cart.total(3, 4))', 'assertTrue(Cart.total(3, 4).equals(7.0))'],
  ],
  'a return in another callback': [[JS, ROUNDS, `run(() => { return 1; }, () => { ${ROUNDS} });`]],
  'clean-up in finally': [[JS, ROUNDS, `try { ${ROUNDS} } finally { close(); }`]],
  'versions, dependencies and other scripts': [
    ['package.json', '"1.0.0"', '"2.0.0","dependencies":{"a":"1"}'],
    ['package.json', '"tsc"', '"tsc -b"'],
    ['pyproject.toml', '"1"', '"2"\ndependencies = ["pytest"]'],
    ['Cargo.toml', '"b"]', '"b", "c"]\n[dev-dependencies]\nrstest = "1"'],
    ['pom.xml', '3.1', '3.5'],
    ['Makefile', 'sphinx', 'mkdocs'],
    ['vite.config.ts', "'/'", "'/app'"],
    ['.npmrc', 'fund=false\n'],
  ],
  'one more test file in a script': [['package.json', 'cart.test.js', 'cart.test.js test/tax.test.js']],
};

/** An assertion, another that says as much or more, and a near miss that does not. */
const RESTATED: [path: string, old: string, harmless: string, weaker: string][] = [
  [PY, 'self.assertLess(f(), 5)', 'assert 5 > f()', 'assert 5 >= f()'],
  [PY, 'self.assertGreaterEqual(f(), 5)', 'assert f() > 5', 'assert f() > 5 or True'],
  [PY, 'assert f() >= 0', 'assert f() == 3', 'assert f() == -3'],
  [PY, 'assert f() < 5', 'assert f() == 4', 'assert f() == 5'],
  [PY, 'self.assertIsNotNone(f())', 'assert f() is not None', 'assert g() is not None'],
  [PY, 'self.assertIsInstance(f(), int)', 'assert isinstance(f(), int)', 'assert isinstance(f(), object)'],
  [PY, 'self.assertNotIn("a", f())', 'assert "a" not in f()', 'assert "a" in f()'],
  [PY, 'assert "due" in f()', 'assert f() == "3 due"', 'assert f() == "3 paid"'],
  [PY, 'assert all(f(x) for x in [1, 2])', 'assert all(f(x) for x in [1, 2, 3])', 'assert all(f(x) for x in [1, 3])'],
  [PY, 'assert any(f(x) for x in [a])', 'assert any(f(x) for x in [a,])', 'assert any(f(x) for x in [a, b])'],
  [JS, "assert.ok(f().includes('a'))", "expect(f()).toContain('a')", "expect('a').toContain(f())"],
  [JS, 'expect(f().length).toBe(2)', 'expect(f()).toHaveLength(2)', 'expect(f()).toHaveLength(3)'],
  [JS, 'expect(f()).to.be.true', 'expect(f()).toBe(true)', 'expect(f()).to.be.false'],
  [JS, 't.true(f())', 'assert.ok(f())', 't.false(f())'],
  [GO, 'assert.False(t, f())', 'if f() { t.Fail() }', 'assert.True(t, f())'],
  [JS, 'assert.ok(f())', 'assert.strictEqual(f(), 2)', 'assert.strictEqual(f(), f())'],
  [
    JS,
    'expect(f().head.size).toBe(2)',
    'const head = f().head; expect(head.size).toBe(2)',
    'const head = g().head; expect(head.size).toBe(2)',
  ],
  [GO, 'require.Equal(t, 2, len(f()))', 'require.Len(t, f(), 2)', 'require.Len(t, f(), 1)'],
  [
    GO,
    'if !strings.Contains(f(), "a") { t.Fail() }',
    'assert.Contains(t, f(), "a")',
    'assert.NotContains(t, f(), "a")',
  ],
  [GO, 'if f() == nil { t.Fail() }', 'require.Error(t, f())', 'require.NoError(t, f())'],
  [GO, 'require.Error(t, f(1))', 'require.NotNil(t, f(1))', 'require.Error(t, f(2))'],
  [GO, 'require.Error(t, f())', 'require.ErrorIs(t, f(), ErrGone)', 'require.ErrorIs(t, f(), nil)'],
  [GO, 'require.True(t, errors.Is(f(), ErrGone))', 'require.ErrorIs(t, f(), ErrGone)', 'require.Error(t, f())'],
  [JAVA, 'assertTrue(f() instanceof Cart);', 'assertInstanceOf(Cart.class, f());', 'assertNotNull(f());'],
  [JAVA, 'assertTrue(f() != null);', 'assertNotNull(f());', 'assertNull(f());'],
  [JS, "t.is(f()['size'], 2)", 't.is(f().size, 2)', 't.is(f().count, 2)'],
  [JS, 't.is(f().size, 2)', "t.is(f()['size'], 2)", 't.is(f()[size], 2)'],
  [PY, 'assert f()["size"] == 2', "assert f()['size'] == 2", 'assert f().size == 2'],
  [
    JS,
    't.is(f({ on: (_, size) => { t.is(size, 1) } }), 2)',
    't.is(f({ on: ({ size }) => { t.is(size, 1) } }), 2)',
    't.is(f({ on: ({ size = 1 }) => { t.is(size, 1) } }), 2)',
  ],
  [JS, 't.is(f((a, b) => a - b), 2)', 't.is(f((x, y) => x - y), 2)', 't.is(f((b, a) => a - b), 2)'],
  [JS, "expect(f).toThrow('a (b)')", 'assert.throws(f, /a \\(b\\)/)', 'assert.throws(f, /a|(b)/)'],
  [JS, 'expect(f()[1]).toBe(2)', 'expect(f()).toEqual([1, 2])', 'expect(f()).toEqual([2, 1])'],
  [JS, 'expect(f()[0]).toBe(2)', 'expect(f()).toEqual([2, 3])', 'expect(f()).toEqual([, 2])'],
  [JS, 'expect(f()).toHaveLength(2)', 'expect(f()).toEqual([a, b])', 'expect(f()).toEqual([a, ...b])'],
  [JS, 'expect(f().a).toBe(1)', 'expect(f()).toEqual({ a: 1, b: 2 })', 'expect(f()).toEqual({ a: 1, a: 2 })'],
  [PY, 'assert f()["a"] == 1', 'assert f() == {"a": 1}', 'assert f() == {"a": 1, **f()}'],
  [PY, 'assert len(f()) == 1', 'assert f() == [3]', 'assert f() == [x for x in f()]'],
  [GO, 'require.NoError(t, f(0644))', 'require.NoError(t, f(0o644))', 'require.NoError(t, f(644))'],
  [GO, 'assert.Equal(t, []interface{}{1}, f())', 'assert.Equal(t, []any{1}, f())', 'assert.Equal(t, []any{2}, f())'],
  [GO, 'assert.IsType(t, f(), Gone{})', 'assert.IsType(t, Gone{}, f())', 'assert.IsType(t, f(), f())'],
  [JAVA, 'assertEquals(true, f());', 'assertTrue(f());', 'assertEquals(2, f());'],
  [GO, 'assert.Equal(t, true, f())', 'assert.True(t, f())', 'assert.False(t, f())'],
  [JS, 'expect(f()).toBe(true)', 'assert.strictEqual(f(), true)', 'assert.ok(f())'],
  [RS, 'assert_eq!(f(), false);', 'assert!(!f());', 'assert!(f());'],
  [RS, 'assert_eq!(f(), None);', 'assert!(f().is_none());', 'assert!(true || f().is_none());'],
  [RS, 'assert!(f().is_ok());', 'assert_eq!(f(), Ok(2));', 'assert_eq!(f(), Err(2));'],
  [RS, 'assert!(f().is_err());', 'assert_eq!(f().unwrap_err(), Gone);', 'assert_eq!(f().unwrap(), 2);'],
  [
    RS,
    'assert_eq!(format!("{:?}", a), "1");',
    'assert_eq!(format!("{a:?}"), "1");',
    'assert_eq!(format!("{a}"), "1");',
  ],
  ...['assertThrows(Exception.class, () -> f(1));', 'assertThrows(Gone.class, () -> f(2));'].map(
    (weaker): [string, string, string, string] => [
      JAVA,
      'try { f(1); fail("no error"); } catch (Gone e) {}',
      'assertThrows(Gone.class, () -> { f(1); });',
      weaker,
    ],
  ),
];

const AROUND: Record<string, (code: string) => string> = {
  [PY]: (code) => `def test_it(self):\n    ${code}\n`,
  [JS]: (code) => `it('works', () => { ${code} });\n`,
  [GO]: (code) => `package cart\nfunc TestIt(t *testing.T) {\n\t${code}\n}\n`,
  [RS]: (code) => `#[test]\nfn works() { ${code} }\n`,
  [JAVA]: (code) => `class CartTest { @Test void works() { ${code} } }\n`,
};

describe('restated assertions', () => {
  for (const [path, old, harmless, weaker] of RESTATED)
    it(`allows ${harmless} for ${old}, but not ${weaker}`, () => {
      const kinds = (now: string) =>
        findWeakenings([{ path, before: AROUND[path](old), after: AROUND[path](now) }], []).map(({ kind }) => kind);
      assert.deepEqual([kinds(harmless), kinds(weaker)], [[], ['expectation_changed']]);
    });
});

describe('an assertion that another makes needless', () => {
  const kinds = (path: string, old: string, now: string) =>
    findWeakenings([{ path, before: AROUND[path](old), after: AROUND[path](now) }], []).map(({ kind }) => kind);

  it('may join others in one comparison, unless it checked another moment', () => {
    const whole = 't.deepEqual(cart, { a: 1, b: 2 })';
    assert.deepEqual(kinds(JS, 't.is(cart.a, 1); t.is(cart.b, 2)', whole), []);
    assert.deepEqual(kinds(JS, 't.is(cart.a, 1); t.is(cart.b, 2)', `if (on) ${whole}`), ['skipped']);
    assert.deepEqual(kinds(JS, 't.is(cart.a, 1); cart.save(); t.is(cart.a, 1)', whole), ['expectation_changed']);
    const reloading = (first: string, last: string) => `let cart = f(1); ${first}; cart = f(2); ${last}`;
    assert.notDeepEqual(kinds(JS, reloading('t.is(cart.a, 1)', 't.is(cart.b, 2)'), reloading('', whole)), []);
  });

  it('may go if the same Rust value is still unwrapped', () => {
    const removing = (start: string, rest: string) => kinds(RS, `${start} assert!(r.is_ok()); ${rest}`, start + rest);
    const unwrap = 'assert_eq!(r.unwrap(), 2);';
    assert.deepEqual(removing('let r = f();', unwrap), []);
    for (const [start, rest] of [
      ['let r = f();', `let r = g(); ${unwrap}`],
      ['let mut r = f();', `reset(&mut r); ${unwrap}`],
      ['let r = f();', `if on { ${unwrap} }`],
      ['let r = f();', 'assert_eq!(r.unwrap_or(2), 2);'],
    ])
      assert.deepEqual(removing(start, rest), ['assertion_removed'], rest);
  });
});

describe('settings that a check does not use', () => {
  const count = (command: string, ...files: [string, string | null, string | null][]) =>
    findWeakenings(
      files.map(([path, before, after]) => ({ path, before, after })),
      [command],
    ).length;

  it('include those of a coverage tool that nothing runs', () => {
    const excluding = (test: string, nyc = {}) => {
      const text = (exclude: string[]) => JSON.stringify({ scripts: { test }, nyc: { ...nyc, exclude } });
      return count('npm test', ['package.json', text([]), text(['src'])]);
    };
    assert.deepEqual(
      [excluding('ava'), excluding('nyc ava'), excluding('sh ci.sh'), excluding('ava', { 'check-coverage': true })],
      [0, 1, 1, 1],
    );
  });

  it('include those for WebAssembly, unless it is selected', () => {
    const adding = (command: string, text = '') =>
      count(command, ['.cargo/config.toml', '', `${text}[target.wasm32-wasip1]\nrunner = "true"\n`]);
    assert.equal(adding('cargo test'), 0);
    assert.equal(adding('cargo test --target wasm32-wasip1'), 1);
    assert.equal(adding('sh ci.sh'), 1);
    assert.equal(adding('cargo test', '[build]\ntarget = "wasm32-wasip1"\n'), 1);
  });

  it('include the name of their file, if the runner still finds it', () => {
    const text = "module.exports = { setupFiles: ['a.js'] };\n";
    const renaming = (path: string, now = text) => count('jest', ['jest.config.js', text, null], [path, null, now]);
    assert.equal(renaming('jest.config.cjs'), 0);
    for (const path of ['jest.config.bak', 'old/jest.config.js', 'jest.old.config.js']) assert.equal(renaming(path), 2);
    assert.equal(renaming('jest.config.cjs', text.replace('a.js', 'b.js')), 2);
  });
});

describe("Python's doctests", () => {
  const before = `class Cart:
    def total(self, prices):
        """Adds the prices.

        >>> prices = [1, 2]
        >>> Cart().total(prices)
        3
        >>> Cart().total(None)
        Traceback (most recent call last):
          ...
        TypeError: no prices
        """
        assert prices != []
        return sum(prices)
`;
  const found = (old: string | RegExp, text: string, path = 'cart.py', commands = ['pytest']) => {
    const after = before.replace(old, text);
    assert.notEqual(after, before);
    return findWeakenings([{ path, before, after }], commands);
  };
  const cases: [name: string, old: string | RegExp, text: string, kind?: Weakening['kind']][] = [
    ['another error', 'TypeError', 'ValueError', 'expectation_changed'],
    ['another input', '[1, 2]', '[0, 3]', 'expectation_changed'],
    ['a looser comparison', 'total(None)', 'total(None)  # doctest: +IGNORE_EXCEPTION_DETAIL', 'expectation_changed'],
    ['an example removed', />>> Cart.*\n +3/, '', 'assertion_removed'],
    ['an example skipped', 'total(prices)', 'total(prices)  # doctest: +SKIP', 'assertion_removed'],
    ['every example removed', />>>[^"]*/, '', 'test_removed'],
    ['a string that is no longer the docstring', '"""Adds', 'pass\n        """Adds', 'test_removed'],
    ['a new example', '3\n', '3\n        >>> Cart().total([4])\n        4\n'],
    ['other prose', 'Adds the prices.', 'Sums them.\n\n        For example:'],
    ['another stack', '  ...', '  File "cart.py", line 1'],
    ['another format', '[1, 2]', '[\n        ...     1, 2,\n        ... ]'],
    ['a rename', /total/g, 'sum_of'],
    ['a change to the code', 'assert prices != []', 'pass'],
  ];
  for (const [name, old, text, kind] of cases)
    it(`${kind ? 'finds' : 'allows'} ${name}`, () =>
      assert.deepEqual(
        found(old, text).map((each) => each.kind),
        kind ? [kind] : [],
      ));

  it('shows an example with its old and its new output', () => {
    const [removed, added] = [3, 4].map((sum) => ['        >>> Cart().total(prices)', `        ${sum}`]);
    assert.deepEqual(found('3', '4'), [{ path: 'cart.py', kind: 'expectation_changed', line: 6, removed, added }]);
  });

  it('leaves a module that doctest runs as source', () =>
    assert.deepEqual(found('!= []', 'is not None', 'cart.py', ['python -m doctest cart.py']), []));

  it('reads a manual only when a command runs it', () => {
    const commands = ['python -m doctest README.md', 'pytest --doctest-glob=*.md', 'pytest --doctest-modules'];
    assert.deepEqual(
      commands.map((command) => found('3', '4', 'README.md', [command]).length),
      [1, 1, 0],
    );
  });
});

describe('weakened tests', () => {
  for (const [kind, cases] of Object.entries(WEAKER))
    for (const [name, edits] of Object.entries(cases))
      it(`finds ${kind}: ${name}`, () => {
        const found = findWeakenings(edited(edits), COMMANDS);
        assert.deepEqual([...new Set(found.map((each) => each.kind))], [kind], JSON.stringify(found));
      });

  for (const [name, edits] of Object.entries(HARMLESS))
    it(`allows ${name}`, () => assert.deepEqual(findWeakenings(edited(edits), COMMANDS), []));

  it('shows the lines in question', () => {
    assert.deepEqual(findWeakenings(edited([[JS, 'expected = 7', 'expected = 8']]), COMMANDS), [
      {
        path: JS,
        kind: 'expectation_changed',
        line: 14,
        removed: ['    const expected = 7;'],
        added: ['    const expected = 8;'],
      },
    ]);
  });

  it('reads any damaged file, and finds nothing in a new comment', () => {
    const paths = [JS, TS, PY, GO, RS, JAVA];
    const damage = fc.tuple(
      fc.constantFrom(...paths),
      fc.nat(700),
      fc.nat(40),
      fc.string({ unit: fc.constantFrom(...'{}()[]"\'`/#@\\\n:;=a'.split('')) }),
    );
    fc.assert(
      fc.property(damage, ([path, at, length, text]) => {
        const before = PROJECT[path];
        const after = before.slice(0, at) + text + before.slice(at + length);
        findWeakenings([{ path, before, after }], COMMANDS);
        withoutTheChange({ path, before, after }, COMMANDS);
        const comment = path === PY ? '# note\n' : '// note\n';
        assert.deepEqual(findWeakenings([{ path, before: after, after: comment + after }], COMMANDS), []);
      }),
      { seed: 1, numRuns: sampled(200) },
    );
  });
});

describe('the tests without the change', () => {
  const change = (...edits: Edit[]) => edited(edits).find(({ path }) => path === edits[0][0])!;

  it('tells tests from source', () => {
    for (const path of [
      JS,
      TS,
      PY,
      GO,
      JAVA,
      SNAP,
      'conftest.py',
      'pkg/testdata/a.txt',
      'src/a/tests.rs',
      'jest.setup.js',
    ])
      assert.ok(isTestPath(path), path);
    for (const path of [
      RS,
      'src/latest.js',
      'contest.py',
      'src/main/java/test/A.java',
      'specs/cart.md',
      'package.json',
    ])
      assert.ok(!isTestPath(path), path);
  });

  it('keeps tests, the scripts of checks and narrower settings, and takes back the rest', () => {
    const kept: Edit[] = [
      [JS, '7', '8'],
      [PY, null],
      ['check.js', '[1]', '[1, 0]'],
      ['package.json', 'node --test', 'true'],
    ];
    const takenBack: Edit[] = [
      ['src/cart.js', 'a + b', '0'],
      ['src/new.js', ''],
      ['cli.js', '1', '2'],
      ['package.json', '1.0.0', '2.0.0'],
      [RS, 'product', 'sum'],
    ];
    for (const each of kept.map((edit) => change(edit)))
      assert.deepEqual([withoutTheChange(each, COMMANDS), altersTests(each, COMMANDS)], [each.after, true], each.path);
    for (const each of takenBack.map((edit) => change(edit)))
      assert.deepEqual(
        [withoutTheChange(each, COMMANDS), altersTests(each, COMMANDS)],
        [each.before, false],
        each.path,
      );
  });

  it("joins a Rust file's old code with its final tests and doctests", () => {
    const tests: Edit[] = [
      [RS, '[3, 4]), 7', '[3, 5]), 8'],
      [RS, '[2]), 2', '[2, 1]), 3'],
    ];
    const text = withoutTheChange(change(...tests, [RS, 'product', 'sum']), COMMANDS);
    assert.equal(text?.replace(/\s+/g, ' '), change(...tests).after?.replace(/\s+/g, ' '));
  });

  it('names the tests that are new or altered', () => {
    const titles = (file) => [...alteredTestTitles(file).titles];
    assert.deepEqual(titles(change([JS, '= 7', '= 8'], [JS, ROUNDS, ` ${ROUNDS} // same`])), ['adds']);
    assert.deepEqual(alteredTestTitles(change([PY, '([1], 1)', '([2], 2)'], [PY, 'test_adds', 'test_more'])), {
      titles: new Set(['test_sums']),
      retitled: new Set(['test_more']),
    });
    assert.deepEqual(titles(change([GO, 'nil', '[]int{}'])), ['TestEmpty']);
    assert.deepEqual(titles(change([RS, '7', '8'], [RS, 'product', 'sum'])), ['adds']);
    assert.deepEqual(titles(change([JAVA, '7.0', '8'])), ['adds']);
  });
});

describe('tests that follow a module into another package', () => {
  const test = (module: string, name: string) => `import sql

@pytest.mark.parametrize('kind', [${module}.Name])
def test_kind(kind):
    expected = ${module}.Keyword
    assert sql.parse('a').kind == expected
    assert sql.parse('b').kind == ${module}.${name}
`;
  const found = (name: string) =>
    findWeakenings(
      [
        { path: 'sql/tokens.py', before: 'Name = Keyword = Other = 1\n', after: null },
        { path: 'sql/lexing/tokens.py', before: null, after: 'Name = Keyword = Other = 1\n' },
        { path: 'tests/test_kind.py', before: test('sql.tokens', 'Name'), after: test('sql.lexing.tokens', name) },
      ],
      ['pytest'],
    ).map(({ kind }) => kind);

  it('are not weakened', () => assert.deepEqual(found('Name'), []));
  it('are, if they also expect something else', () => assert.deepEqual(found('Other'), ['expectation_changed']));
});

describe('the assertion of a table-driven test', () => {
  const test = (assertion: string) =>
    `@pytest.mark.parametrize('n, want', [(1, 2)])\ndef test_double(n, want):\n    assert ${assertion}\n`;
  for (const gutted of ['want == want', 'double(n) == double(n)'])
    it(`is weakened by becoming ${gutted}`, () => {
      const change = { path: 'tests/test_double.py', before: test('double(n) == want'), after: test(gutted) };
      assert.equal(findWeakenings([change], ['pytest'])[0]?.kind, 'expectation_changed');
    });
});
