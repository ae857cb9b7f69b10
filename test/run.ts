// Runs the test files side by side. `--fast` leaves out those that need an editor, runs a tenth of the random cases of
// the seeded tests, and keeps temporary files in memory. Other arguments are files to run.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { vsix } from './editor/code-server';
import { SHARED_WINDOWS } from './editor/windows/windows';
import { FAST_TMP } from './support/folders';

const EDITOR = join(__dirname, 'editor');
const needsEditor = (file: string) => file.startsWith(EDITOR);

/** Each list of files that can share a window is replaced by the file that runs them in one. */
function withSharedWindows(files: string[]): string[] {
  return Object.entries(SHARED_WINDOWS).reduce((left, [name, suites]) => {
    const members = suites.map((suite) => join(EDITOR, `${suite}.test.ts`));
    if (!members.every((member) => left.includes(member))) return left;
    return [join(EDITOR, 'windows', `${name}.ts`), ...left.filter((file) => !members.includes(file))];
  }, files);
}

/** The longest start first, so that no core is left alone with one. Editors follow one another, to reuse their browser. */
function rank(file: string): number {
  if (file.startsWith(join(EDITOR, 'windows'))) return 0;
  if (needsEditor(file)) return 1;
  return /(kill|property|cheats|packaging|cart|proof)\.test\.ts$/.test(file) ? 2 : 3;
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({ options: { fast: { type: 'boolean' } }, allowPositionals: true });
  const all = readdirSync(__dirname, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.test.ts') && !path.startsWith('fixtures'))
    .map((path) => join(__dirname, path));
  const files = withSharedWindows(positionals.length > 0 ? positionals.map((file) => resolve(file)) : all)
    .filter((file) => !(values.fast && needsEditor(file)))
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));

  // Packaging builds too, which must be over before any test runs what is in `dist/`.
  await vsix();
  if (values.fast) Object.assign(process.env, { SAMPLE: process.env.SAMPLE ?? '0.1', TMPDIR: FAST_TMP });
  // Loading extra certificates slows every start of Node, and only the tests that install need them.
  const { NODE_EXTRA_CA_CERTS: INSTALL_CA_CERTS, ...env } = process.env;
  const flags = [
    '--parallel',
    // One more than the cores, as tests also wait. An editor takes a gigabyte.
    `--jobs=${Math.min(availableParallelism() + 1, 8)}`,
    ...(process.env.CI ? ['--forbid-only', '--forbid-pending'] : []),
  ];
  const { status } = spawnSync(process.execPath, [require.resolve('mocha/bin/mocha.js'), ...flags, ...files], {
    stdio: 'inherit',
    env: { ...env, INSTALL_CA_CERTS, BUILT: '1' },
  });
  process.exitCode = status === 0 ? 0 : 1;
}

void main();
