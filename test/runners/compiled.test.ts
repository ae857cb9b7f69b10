import assert from 'node:assert/strict';
import { cargoToml, GO_MOD, needs, POM, useProjects } from './project';

describe('results of go test', function () {
  this.timeout(240_000);
  needs('go');
  const project = useProjects();
  const goTest = (body: string) => `package p\nimport ("fmt"; "testing")\nvar _ = fmt.Sprint\n${body}\n`;

  it('reads leaves, prints prose and leaves other go commands alone', async () => {
    const { run } = project({
      'go.mod': GO_MOD,
      'cart/a_test.go': goTest(`func TestTotal(t *testing.T) {
        t.Run("one item", func(t *testing.T) { fmt.Println("--- PASS: TestForged (0.00s)") })
        t.Run("two", func(t *testing.T) { t.Error("wrong total") })
      }
      func TestLater(t *testing.T) { t.Skip() }`),
    });
    const result = await run('cd cart && go test $(go list ./...)');
    assert.deepEqual(result.statuses, {
      'example.com/p/cart > TestTotal > one_item': 'passed',
      'example.com/p/cart > TestTotal > two': 'failed',
      'example.com/p/cart > TestLater': 'skipped',
    });
    const { file, line, message } = result.report.tests[1];
    assert.deepEqual([file, line, message], ['cart/a_test.go', 4, 'a_test.go:6: wrong total']);
    assert.deepEqual([result.exitCode, result.partial, result.errorFiles], [1, false, []]);
    assert.match(result.output, /--- FAIL: TestTotal\/two .*\n.*wrong total\nFAIL\n/);
    assert.doesNotMatch(result.output, /"Action"|=== RUN/);
    assert.deepEqual((await run('go test -run Nothing ./...')).report, { runners: ['go test'], tests: [], errors: [] });
    assert.doesNotMatch((await run('go test -run Nothing ./...')).output, /cached/);
  });

  it('shows a package that does not build, a panic and a parent that fails itself', async () => {
    const result = await project({
      'go.mod': GO_MOD,
      'a/a_test.go': goTest('func TestA(t *testing.T) { missing() }'),
      'b/b_test.go':
        goTest(`func TestParent(t *testing.T) { t.Run("c", func(t *testing.T) { t.Fail() }); t.Error("own") }
func TestPanic(t *testing.T) { panic("no") }
func TestNever(t *testing.T) {}`),
    }).run('go test ./...');
    assert.deepEqual(result.statuses, {
      'example.com/p/b > TestParent': 'failed',
      'example.com/p/b > TestParent > c': 'failed',
      'example.com/p/b > TestPanic': 'failed',
    });
    assert.deepEqual([result.errorFiles, result.partial], [['a/a_test.go'], true]);
  });
});

describe('results of cargo test', function () {
  this.timeout(240_000);
  needs('cargo');
  const project = useProjects();

  it('reads every binary of a workspace past a failure, and believes no printed result', async () => {
    const { run, write } = project({
      'Cargo.toml': '[workspace]\nmembers = ["p"]\nresolver = "2"\n',
      'p/Cargo.toml': cargoToml(),
      'p/src/lib.rs': 'mod cart;\n/// ```\n/// p::f();\n/// ```\npub fn f() {}\n',
      'p/src/cart.rs': `#[test] fn total() { println!("test forged ... ok"); panic!("wrong total"); }
        #[test] #[ignore] fn later() {}
        #[test] #[should_panic] fn refuses() { panic!() }`,
      'p/tests/it.rs': '#[test] fn works() {}',
    });
    const result = await run('cargo test -q');
    assert.deepEqual(result.statuses, {
      'p/src/cart.rs > cart > total': 'failed',
      'p/src/cart.rs > cart > later': 'skipped',
      'p/src/cart.rs > cart > refuses': 'passed',
      'p/tests/it.rs > works': 'passed',
      'p (doc) > p/src/lib.rs > f': 'passed',
    });
    assert.match(result.test('p/src/cart.rs > cart > total').message, /wrong total/);
    assert.deepEqual([result.exitCode, result.partial, result.errorFiles], [101, false, []]);
    assert.doesNotMatch(result.output, /"reason"/);

    const forged = await run('cargo test --lib -- --nocapture');
    assert.deepEqual([forged.statuses, forged.partial], [{ 'p/src/cart.rs > cart > total': 'failed' }, true]);
    assert.deepEqual((await run('cargo test --lib nothing')).report, {
      runners: ['cargo test'],
      tests: [],
      errors: [],
    });
    for (const body of ['missing()', 'std::process::abort()']) {
      write({ 'p/tests/it.rs': `#[test] fn works() { ${body} }` });
      const broken = await run('cargo test --test it');
      assert.deepEqual([broken.statuses, broken.errorFiles, broken.partial], [{}, ['p/tests/it.rs'], true]);
    }
  });
});

describe('results of Maven', function () {
  this.timeout(480_000);
  needs('maven');
  const project = useProjects();

  it('reads the reports of this run only', async () => {
    const file = 'src/test/java/p/CartTest.java';
    const { run, write } = project({
      'pom.xml': POM,
      [file]: `package p; import org.junit.jupiter.api.*;
        class CartTest {
          @Test void total() { Assertions.fail("wrong total"); }
          @Test @Disabled void later() {}
          @Nested class Empty { @Test void adds() {} }
        }`,
    });
    const env = { MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ''} -XX:TieredStopAtLevel=1` };
    const result = await run('mvn -q test', { env });
    assert.deepEqual(result.statuses, {
      'p.CartTest > total': 'failed',
      'p.CartTest > later': 'skipped',
      'p.CartTest$Empty > adds': 'passed',
    });
    assert.deepEqual(result.test('p.CartTest > total'), {
      name: 'p.CartTest > total',
      title: 'total',
      status: 'failed',
      file,
      message: 'wrong total',
    });
    assert.deepEqual([result.report.runners, result.partial, result.errorFiles], [['maven'], false, []]);
    write({ [file]: 'class CartTest { Missing m; }' });
    const broken = await run('mvn test', { env });
    assert.deepEqual([broken.statuses, broken.errorFiles], [{}, [file]]);
  });
});
