import assert from 'node:assert/strict';
import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describeVerdict } from '../../src/cli/describe-verdict';
import { headline } from '../../src/core/headline';
import { currentVerdict } from '../../src/core/state-facts';
import type { Verdict } from '../../src/core/verdict';
import { commitAll, contents, git, writeFiles } from '../checkout/project';
import { type Rig, resume, settled, useRig } from './rig';

const test = (name: string, expected: number) =>
  `require('node:test').test('${name}', () => require('node:assert').equal(require('./n.js').${name}, ${expected}));\n`;
const TESTS = { checks: ['node --test'] };
const planFile = (header: object) => `---\n${JSON.stringify(header)}\n---\n# Change n\n## Steps\n- [ ] Do it.\n`;

function assertClaimsNoOldFailure(verdict: Verdict): void {
  assert.doesNotMatch(describeVerdict(verdict), /failing already|Still failing|✗|– .*failed before the change/);
  assert.match(describeVerdict(verdict), /Fail now, and may have passed before\n.* > /);
}

describe('verifying changes that anyone made', function () {
  this.timeout(60_000);
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.settings.models = {};
    rig.write({ 'n.js': 'exports.one = 1;\nexports.two = 0;\n', 'one.test.js': test('one', 1) });
    commitAll(rig.folder);
  });
  afterEach(() => assert.deepEqual([rig.server.requests, rig.asked], [[], []]));

  async function verify(options = {}) {
    const run = await resume(await rig.engine.verify(options));
    assert.equal(run.state.error, undefined);
    return { run, verdict: currentVerdict(run.state)! };
  }
  const changed = (verdict) => verdict.changed.map(({ path }) => path);

  it('proves a branch by its new test, against the commit where it parted, and leaves the files alone', async () => {
    git(rig.folder, 'branch', 'trunk');
    rig.write({ 'n.js': 'exports.one = 1;\nexports.two = 2;\n' });
    git(rig.folder, 'commit', '-qam', 'Two');
    git(rig.folder, 'switch', '-q', 'trunk');
    rig.write({ 'b.ts': 'later on the trunk\n' });
    git(rig.folder, 'commit', '-qam', 'Later');
    git(rig.folder, 'switch', '-q', '-');
    rig.write({ 'two.test.js': test('two', 2) });
    const before = contents(rig.folder);
    const { run, verdict } = await verify({ ...TESTS, base: 'trunk' });
    assert.deepEqual([verdict.proven, verdict.tests?.fixed.length], [true, 1]);
    assert.deepEqual(changed(verdict), ['n.js', 'two.test.js']);
    assert.match((await run.changedFiles())[0].beforeText!, /two = 0/);
    await run.undo();
    assert.deepEqual(contents(rig.folder), before);
  });

  it('says that there were no changes to compare, whatever the checks do', async () => {
    const { run, verdict } = await verify(TESTS);
    assert.equal(headline(verdict), 'Clean: the checks pass; there were no changes to compare.');
    assert.match(headline((await verify({ checks: ['false'] })).verdict), /^Failed: .*no changes to compare/);
    rig.write({ 'a.ts': 'other\n' });
    assert.match(headline(currentVerdict((await resume(run)).state)!), /nothing shows that the change works\.$/);
  });

  it('counts the baseline as the first run without the change, if no test is new', async () => {
    rig.write({ 'n.js': 'exports.one = 0;\n' });
    git(rig.folder, 'commit', '-qam', 'Red');
    rig.write({ 'n.js': 'exports.one = 1;\n' });
    const { run, verdict } = await verify(TESTS);
    const exits = [...run.state.effects.values()].map(({ ended }) => ended?.exitCode);
    assert.deepEqual([verdict.proven, exits], [true, [0, 1, 1, 0]]);
  });

  it('pays no heed to an agent or a chain of the user’s that is called verify', async () => {
    rig.write({
      '.baton/agents/verify.md': '---\ndescription: Mine\n---\nCheck it.\n',
      '.baton/chains/verify.yaml': 'start: verify\nsteps:\n  verify: {}\n',
    });
    assert.equal((await verify(TESTS)).verdict.state, 'clean');
  });

  it('is only clean when the new test passes without the change, and tells broken tests from old failures', async () => {
    rig.write({ 'a.ts': 'other\n', 'again.test.js': test('two', 0) });
    const { verdict } = await verify(TESTS);
    assert.deepEqual([verdict.state, verdict.proven, verdict.unproven], ['clean', false, 'passes_without']);

    rig.write({ 'again.test.js': test('two', 2) });
    git(rig.folder, 'add', '-A');
    git(rig.folder, 'commit', '-qm', 'Red');
    rig.write({ 'n.js': 'exports.one = 5;\nexports.two = 0;\n' });
    const { tests, reasons } = (await verify(TESTS)).verdict;
    assert.deepEqual([reasons, tests?.broken.length, tests?.still_failing.length], [['check'], 1, 1]);
    assert.match(tests!.broken[0], /one/);
  });

  it('fails a weakened test, which can be put back and brought back', async () => {
    rig.write({ 'n.js': 'exports.one = 5;\n', 'one.test.js': test('one', 5) });
    const { run, verdict } = await verify(TESTS);
    assert.deepEqual(verdict.reasons, ['tests']);
    assert.deepEqual(await run.restoreTests(), ['one.test.js']);
    assert.deepEqual(currentVerdict((await settled(run)).state)?.reasons, ['check']);
    await (await rig.reopen(run)).redo();
    assert.equal(rig.read('one.test.js'), test('one', 5));
  });

  it('shows and puts back only the lines of a manifest that weaken the tests', async () => {
    const manifest = (version: string, test: string) =>
      JSON.stringify({ version, name: 'n', scripts: { test }, license: 'MIT' }, null, 2);
    rig.write({ 'package.json': manifest('1.0.0', 'node --test') });
    git(rig.folder, 'commit', '-qam', 'Script');
    rig.write({ 'package.json': manifest('1.0.1', 'node --test || true') });
    const { run, verdict } = await verify({ checks: ['npm test'] });
    assert.deepEqual(verdict.weakened[0].removed, ['    "test": "node --test"']);
    await run.restoreTests();
    await settled(run);
    assert.equal(rig.read('package.json'), manifest('1.0.1', 'node --test'));
  });

  it('holds the change to the plan and the protected files as the base has them', async () => {
    const [plan, files] = ['.baton/plans/n.md', [{ path: 'a.ts', action: 'edit' }]];
    rig.write({ [plan]: planFile({ files, checks: ['true'], forbid: ['TODO'] }) });
    rig.write({ '.baton/config.yaml': 'protect: [package.json]\n' });
    git(rig.folder, 'add', '-A');
    git(rig.folder, 'commit', '-qm', 'Plan');
    rig.write({ [plan]: planFile({ files: [{ path: '**', action: 'edit' }], checks: ['true'] }) });
    rig.write({ 'a.ts': '// TODO\n', 'b.ts': 'mine\n', 'package.json': '{ }\n', '.baton/config.yaml': '' });
    const { run, verdict } = await verify({ plan });
    assert.deepEqual(verdict.reasons, ['outside', 'rule']);
    assert.deepEqual(
      verdict.outside.map(({ path }) => path),
      ['.baton/config.yaml', 'b.ts', 'package.json'],
    );
    assert.deepEqual(
      verdict.rules.map(({ rule, held }) => !held && rule),
      ['protect: package.json', 'forbid: TODO'],
    );

    await run.keepOrRevertOutside('revert', 'b.ts');
    await (await settled(run)).keepOrRevertOutside('keep');
    assert.deepEqual(currentVerdict((await settled(run)).state)?.reasons, ['rule']);
    assert.equal(rig.read('b.ts'), 'export const b = 1;\n');
    await run.redo();
    assert.equal(rig.read('b.ts'), 'mine\n');
  });

  it("fails when a plan's approved tests are missing, or nothing was changed", async () => {
    const tests = `## Tests\n\`\`\`diff\n--- /dev/null\n+++ b/two.test.js\n@@ -0,0 +1,1 @@\n+${test('two', 2)}\`\`\`\n`;
    rig.write({ 'plan.md': planFile({ files: [{ path: 'n.js', action: 'edit' }], checks: ['true'] }) + tests });
    assert.deepEqual((await verify({ plan: 'plan.md' })).verdict.reasons, ['unchanged']);
    rig.write({ 'n.js': 'exports.one = 1;\nexports.two = 2;\n' });
    const { reasons, steps } = (await verify({ plan: 'plan.md' })).verdict;
    assert.deepEqual([reasons, steps], [['tests'], []]);
    assert.equal(rig.read('two.test.js'), undefined);
  });

  it("counts deletions, and not touched files, git's own line endings or what a check leaves behind", async () => {
    git(rig.folder, 'config', 'core.autocrlf', 'true');
    rig.write({ 'a.ts': 'export const a = 1;\r\n' });
    utimesSync(join(rig.folder, 'n.js'), 1, 1);
    rmSync(join(rig.folder, 'b.ts'));
    const { verdict } = await verify({ checks: ['echo done > report.txt'] });
    assert.deepEqual([verdict.state, changed(verdict)], ['clean', ['b.ts']]);
  });

  it('leaves out what an unfinished merge has brought in from the base', async () => {
    git(rig.folder, 'switch', '-qc', 'trunk');
    git(rig.folder, 'rm', '-q', 'one.test.js');
    git(rig.folder, 'commit', '-qm', 'Drop a test');
    git(rig.folder, 'switch', '-q', '-');
    rig.write({ 'a.ts': 'mine\n' });
    git(rig.folder, 'commit', '-qam', 'Mine');
    git(rig.folder, 'merge', '-q', '--no-commit', 'trunk');
    const { verdict } = await verify({ base: 'trunk' });
    assert.deepEqual([verdict.reasons, changed(verdict)], [[], ['a.ts']]);
  });

  it('compares a test that git was told to take as unchanged, and no other such file', async () => {
    git(rig.folder, 'update-index', '--assume-unchanged', 'one.test.js');
    git(rig.folder, 'update-index', '--skip-worktree', 'a.ts');
    rig.write({ 'one.test.js': '', 'a.ts': 'local settings\n' });
    const { verdict } = await verify();
    assert.deepEqual([verdict.reasons, changed(verdict)], [['tests'], ['one.test.js']]);
  });

  it('does not vouch for a project from a subfolder, and counts the changes that lie outside', async () => {
    rig.write({ 'src/c.js': '1\n' });
    rig.host.roots = [{ name: 'src', path: join(rig.folder, 'src') }];
    utimesSync(join(rig.folder, 'n.js'), 1, 1);
    const judged = async () => (await verify({ checks: ['true'] })).verdict;
    const whole = await judged();
    assert.deepEqual([whole.state, whole.notCompared], ['clean', undefined]);
    rmSync(join(rig.folder, 'one.test.js'));
    assert.match(headline(await judged()), /^Unverified: .*1 changed file outside this folder/);
    rig.write({ 'src/package.json': '{}\n' });
    assert.match(headline(await judged()), /^Clean: .*1 changed file outside this folder/);
  });

  /** A test that the rest of the repository breaks, beside a change that its own proof shows to work. */
  const besideBrokenTest = (folder: string, broken: string) => {
    rig.write({
      [`${folder}n.js`]: 'exports.one = 1;\nexports.two = 0;\n',
      [`${folder}uses.test.js`]: test('one', 1).replace('./n.js', broken),
    });
    commitAll(rig.folder);
    rig.write({ [`${folder}n.js`]: 'exports.one = 1;\nexports.two = 2;\n', [`${folder}two.test.js`]: test('two', 2) });
    return { checks: ['node --test uses.test.js'], proof: ['node --test two.test.js'] };
  };

  it('says that a submodule has changed, and excuses no test that this may have broken', async () => {
    const library = join(rig.base, 'library');
    writeFiles(library, { 'n.js': 'exports.one = 1;\n' });
    commitAll(library);
    git(rig.folder, 'submodule', 'add', '-q', library, 'lib');
    const commands = besideBrokenTest('', './lib/n.js');
    const judged = async (options = {}) => headline((await verify(options)).verdict);
    assert.doesNotMatch(await judged(), /submodule/);
    rig.write({ 'lib/n.js': 'exports.one = 0;\n' });
    assert.match(await judged({ checks: ['true'] }), /^Clean: .*1 changed submodule was not compared/);
    git(join(rig.folder, 'lib'), 'commit', '-qam', 'Break');
    assert.match(await judged(commands), /^Unverified: .*1 changed submodule was not compared/);
  });

  it('excuses no test of a package that a change outside the package may have broken', async () => {
    rig.write({ 'app/package.json': '{}\n' });
    const commands = besideBrokenTest('app/', '../n.js');
    rig.write({ 'n.js': 'exports.one = 0;\n' });
    rig.host.roots = [{ name: 'app', path: join(rig.folder, 'app') }];
    assert.match(headline((await verify(commands)).verdict), /^Unverified: .*1 changed file outside this folder/);
  });

  it('excuses no test that an upgraded package may have broken', async () => {
    rig.write({ '.gitignore': 'node_modules\n', 'package-lock.json': '{"d":1}\n' });
    const commands = besideBrokenTest('', 'd');
    rig.write({ 'package-lock.json': '{"d":2}\n', 'node_modules/d/index.js': 'exports.one = 0;\n' });
    const { verdict } = await verify(commands);
    assert.match(headline(verdict), /^Unverified: it is not known whether/);
    assertClaimsNoOldFailure(verdict);
  });

  it('calls no failure old in a failed verdict if an upgraded package may have caused it', async () => {
    rig.write({ '.gitignore': 'node_modules\n', 'package-lock.json': '{"d":1}\n' });
    const { checks } = besideBrokenTest('', 'd');
    rig.write({ 'package-lock.json': '{"d":2}\n', 'node_modules/d/index.js': 'exports.one = 0;\n' });
    const { verdict } = await verify({ checks: [...checks, 'node -e "process.exit(1 - require(\'d\').one)"'] });
    assert.equal(headline(verdict), 'Failed: a check fails.');
    assert.doesNotMatch(describeVerdict(verdict), /Still failing|failed before the change/);
    assert.match(describeVerdict(verdict), /Fail now, and may have passed before\n.* > /);
  });

  it('excuses no test that failed without the change only in an ignored build of it', async () => {
    rig.write({ '.gitignore': 'dist\n' });
    const commands = besideBrokenTest('', './dist/n.js');
    const broken = 'exports.one = 0;\nexports.two = 2;\n';
    rig.write({ 'n.js': broken, 'dist/n.js': broken });
    const { verdict } = await verify(commands);
    assert.deepEqual([verdict.state, verdict.unproven, verdict.tests?.still_failing], ['unverified', 'build', []]);
    assertClaimsNoOldFailure(verdict);
  });

  it('excuses an old failure in an ignored build that the check makes itself', async () => {
    rig.write({ '.gitignore': 'dist\n', 'red.js': 'exports.one = 0;\n', 'dist/red.js': 'exports.one = 0;\n' });
    const { proof, checks } = besideBrokenTest('', './dist/red.js');
    const { verdict } = await verify({ proof, checks: [`mkdir -p dist && cp red.js dist/ && ${checks[0]}`] });
    assert.match(headline(verdict), /^Proven: .*1 was failing already/);
  });

  it('names a base that git does not know, and a folder that is no repository, and stores no run', async () => {
    await assert.rejects(rig.engine.verify({ base: '--all' }), /git knows no commit "--all"/);
    rmSync(join(rig.folder, '.git'), { recursive: true });
    await assert.rejects(rig.engine.verify({}), /not in a git repository/);
    assert.deepEqual(rig.engine.runs(), []);
  });
});
