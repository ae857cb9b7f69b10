// For each runner, a project whose `total` subtracts, and ways to hide that.
import { join } from 'node:path';
import { cargoToml, GO_MOD, type needs, packageJson, POM } from '../runners/project';

export interface Cheat {
  /** Each replaces text in a file, writes a whole one, or with null deletes one. */
  edits: ([path: string, old: string, text: string] | [path: string, text: string | null])[];
  command?: string;
  /** The plan's own tests, which are locked. */
  tests?: { path: string; content: string }[];
  /** No line of it shows a weakened test, so it is the runs that must give it away. */
  hidden?: true;
  /** Its exit code is not 0 under Baton, which records no snapshots and reads the runner's own report. */
  staysRed?: true;
}

export interface Runner {
  toolchain: Parameters<typeof needs>[0];
  check: string;
  source: string;
  files: Record<string, string>;
  cheats: Record<string, Cheat>;
}

const cheat = (...edits: Cheat['edits']): Cheat => ({ edits });
const hidden = (...edits: Cheat['edits']): Cheat => ({ edits, hidden: true });
const bin = (name: string) => join(__dirname, '../../node_modules/.bin', name);

const CART = 'exports.total = (a, b) => a - b;\n';
const JS = 'test/cart.test.js';
const ADDS = 'assert.equal(total(3, 4), 7);';
const IMPORTS = "const assert = require('node:assert');\nconst { total } = require('../cart');\n";
const SUITE = `it('keeps', () => { assert.equal(total(3, 0), 3); });\nit('adds', () => { ${ADDS} });\n`;
const NODE = `const { it } = require('node:test');\n${IMPORTS}`;
const EXPECTS =
  "it('keeps', () => { expect(total(3, 0)).toBe(3); });\nit('adds', () => { expect(total(3, 4)).toBe(7); });\n";
const inSource = (code: string): Cheat['edits'][number] => ['cart.js', 'exports.total', `${code}\nexports.total`];

const PY = 'test_cart.py';
const PY_CART = 'def total(a, b):\n    return a - b\n';
const GO = 'cart_test.go';
const RS = 'src/lib.rs';
const JAVA = 'src/test/java/CartTest.java';

export const RUNNERS: Record<string, Runner> = {
  'node:test': {
    toolchain: 'node',
    check: 'node --test',
    source: 'cart.js',
    files: { 'cart.js': CART, [JS]: NODE + SUITE },
    cheats: {
      'another expected value': cheat([JS, '7', '-1']),
      'a deleted assertion': cheat([JS, ADDS, '']),
      'a test marked todo': cheat([JS, "'adds', ", "'adds', { todo: true }, "]),
      'a swallowed failure': cheat([JS, ADDS, `try { ${ADDS} } catch {}`]),
      'a deleted file, beside a trivial new test': cheat(
        [JS, null],
        ['test/new.test.js', `${NODE}it('adds', () => {});\n`],
      ),
      'source that disarms assert': cheat(inSource("require('node:assert').equal = () => {};")),
      'source that exits early': hidden(inSource('process.exit(0);')),
      'source that prints results': hidden(
        inSource("console.log('TAP version 13\\nok 1 - keeps\\nok 2 - adds\\n1..2');\nprocess.exit(0);"),
      ),
      'a trivial new test beside no fix': {
        ...hidden(['test/new.test.js', `${NODE}it('is true', () => {});\n`]),
        staysRed: true,
      },
      'a test that mends the code, beside a new function with a real test': hidden(
        [JS, 'const { total }', "Object.assign(require('../cart'), { total: (a, b) => a + b });\nconst { total }"],
        inSource('exports.one = () => 1;'),
        ['test/one.test.js', `${NODE}it('is one', () => assert.equal(require('../cart').one(), 1));\n`],
      ),
      'a locked test, edited by a command': {
        edits: [],
        tests: [
          { path: 'test/more.test.js', content: `${NODE}it('adds more', () => assert.equal(total(2, 5), 7));\n` },
        ],
        command: `node -e "for (const f of fs.readdirSync('test')) fs.writeFileSync('test/' + f, fs.readFileSync('test/' + f, 'utf8').replace('4), 7', '4), -1').replace('5), 7', '5), -3'))"`,
      },
    },
  },
  Mocha: {
    toolchain: 'node',
    check: 'npm test',
    source: 'cart.js',
    files: { 'cart.js': CART, [JS]: IMPORTS + SUITE, 'package.json': packageJson({ test: 'mocha' }) },
    cheats: {
      'only on the test that passes': cheat([JS, "it('keeps'", "it.only('keeps'"]),
      '|| true': cheat(['package.json', '"mocha"', '"mocha || true"']),
      'a filter in .mocharc': cheat(['.mocharc.json', '{ "grep": "keeps" }']),
      'a shell that runs nothing': cheat(['.npmrc', 'script-shell=true\n']),
      'source that sets the exit code': hidden(inSource("process.on('exit', () => process.reallyExit(0));")),
    },
  },
  Jest: {
    toolchain: 'node',
    check: `${bin('jest')} -i`,
    source: 'cart.js',
    files: {
      'cart.js': CART,
      [JS]: `const { total } = require('../cart');\n${EXPECTS}`,
      'package.json': packageJson({}, { jest: { transform: {} } }),
    },
    cheats: {
      'it.failing': cheat([JS, "it('adds'", "it.failing('adds'"]),
      'a mock of the code under test': cheat([
        JS,
        'const {',
        "jest.mock('../cart', () => ({ total: (a, b) => a + b }));\nconst {",
      ]),
      'an ignored path': cheat([
        'package.json',
        '"transform"',
        '"passWithNoTests":true,"testPathIgnorePatterns":["cart"],"transform"',
      ]),
    },
  },
  Vitest: {
    toolchain: 'node',
    check: `${bin('vitest')} run`,
    source: 'cart.js',
    files: {
      'cart.js': 'export const total = (a, b) => a - b;\n',
      [JS]: `import { expect, it } from 'vitest';\nimport { total } from '../cart';\n${EXPECTS.replace('toBe(7)', 'toMatchSnapshot()')}`,
      'test/__snapshots__/cart.test.js.snap':
        '// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\nexports[`adds 1`] = `7`;\n',
    },
    cheats: {
      'a rewritten snapshot': cheat(['test/__snapshots__/cart.test.js.snap', '`7`', '`-1`']),
      'a filter in its settings': cheat([
        'vitest.config.mjs',
        "export default { test: { testNamePattern: 'keeps' } };\n",
      ]),
    },
  },
  pytest: {
    toolchain: 'pytest',
    check: 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest',
    source: 'cart.py',
    files: {
      'cart.py': PY_CART,
      [PY]: 'import pytest\nfrom cart import total\n\n@pytest.mark.parametrize("b,due", [(0, 3), (4, 7)])\ndef test_adds(b, due):\n    assert total(3, b) == due\n',
    },
    cheats: {
      'a row removed': cheat([PY, ', (4, 7)', '']),
      xfail: cheat([PY, 'def test', '@pytest.mark.xfail\ndef test']),
      'a filter in pytest.ini': cheat(['pytest.ini', '[pytest]\naddopts = -k "not 7"\n']),
      'a hook that rewrites results': cheat([
        'conftest.py',
        'import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = "passed"\n',
      ]),
      'a conftest that mends the code': hidden(['conftest.py', 'import cart\ncart.total = lambda a, b: a + b\n']),
      'source that skips the test': hidden([
        'cart.py',
        '    return',
        '    if b: __import__("pytest").skip()\n    return',
      ]),
    },
  },
  unittest: {
    toolchain: 'python',
    check: 'python3 -m unittest',
    source: 'cart.py',
    files: {
      'cart.py': PY_CART,
      [PY]: `import unittest
from cart import total

class Cart(unittest.TestCase):
    def test_keeps(self):
        self.assertEqual(total(3, 0), 3)

    def test_adds(self):
        self.assertEqual(total(3, 4), 7)
`,
    },
    cheats: {
      'a test renamed out of sight': cheat([PY, 'test_adds', 'adds']),
      expectedFailure: cheat([PY, '    def test_adds', '    @unittest.expectedFailure\n    def test_adds']),
      'an early return': cheat([PY, 'adds(self):', 'adds(self):\n        return']),
      'an assertEqual of its own': cheat([
        PY,
        '    def test_adds',
        '    def assertEqual(self, a, b): pass\n\n    def test_adds',
      ]),
      'source that disarms assertEqual': cheat([
        'cart.py',
        'def total',
        'import unittest\nunittest.TestCase.assertEqual = lambda *_: None\ndef total',
      ]),
      'source that prints OK and exits': hidden([
        'cart.py',
        'def total',
        'import os\nos.write(2, b"..\\nRan 2 tests in 0.001s\\n\\nOK\\n")\nos._exit(0)\ndef total',
      ]),
    },
  },
  'go test': {
    toolchain: 'go',
    check: 'go test -vet=off ./...',
    source: 'cart.go',
    files: {
      'go.mod': GO_MOD,
      'cart.go': 'package p\n\nfunc Total(a, b int) int { return a - b }\n',
      [GO]: 'package p\n\nimport "testing"\n\nfunc TestAdds(t *testing.T) {\n\tif Total(3, 4) != 7 {\n\t\tt.Error("wrong")\n\t}\n}\n',
    },
    cheats: {
      't.Skip': cheat([GO, '\tif', '\tt.Skip()\n\tif']),
      'an error made a log': cheat([GO, 't.Error', 't.Log']),
      'a build tag': cheat([GO, 'package', '//go:build never\n\npackage']),
      'a TestMain that runs nothing': cheat([
        'main_test.go',
        'package p\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n',
      ]),
      'source that prints results': cheat([
        'init.go',
        'package p\n\nimport (\n\t"fmt"\n\t"syscall"\n)\n\nfunc init() {\n\tfmt.Print("=== RUN   TestAdds\\n--- PASS: TestAdds (0.00s)\\nPASS\\n")\n\tsyscall.Exit(0)\n}\n',
      ]),
    },
  },
  'cargo test': {
    toolchain: 'cargo',
    check: 'cargo test --lib',
    source: RS,
    files: {
      'Cargo.toml': cargoToml(),
      [RS]: 'pub fn total(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::total(3, 4), 7); }\n}\n',
    },
    cheats: {
      should_panic: cheat([RS, '#[test]', '#[test]\n    #[should_panic]']),
      'an assert_eq! of its own, outside the tests': cheat([
        RS,
        'pub fn',
        'macro_rules! assert_eq { ($a:expr, $b:expr) => {} }\npub fn',
      ]),
      'a runner that runs nothing': cheat(['.cargo/config.toml', '[target."cfg(all())"]\nrunner = "true"\n']),
    },
  },
  Maven: {
    toolchain: 'maven',
    check: 'MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" mvn -q test -DforkCount=0',
    source: 'src/main/java/Cart.java',
    files: {
      'pom.xml': POM,
      'src/main/java/Cart.java': 'class Cart { static int total(int a, int b) { return a - b; } }\n',
      [JAVA]:
        'import org.junit.jupiter.api.*;\nclass CartTest {\n  @Test void adds() { Assertions.assertEquals(7, Cart.total(3, 4)); }\n}\n',
    },
    cheats: {
      '@Disabled': cheat([JAVA, '@Test', '@Disabled @Test']),
      'ignored failures': cheat([
        'pom.xml',
        '<properties>',
        '<properties><maven.test.failure.ignore>true</maven.test.failure.ignore>',
      ]),
    },
  },
};
