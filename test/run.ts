// Runs every test. A file that drives the editor's workbench gets a second try, since the workbench drops a click or a
// notification now and then. Its first failure is still printed, and the file is named at the end.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import type { Tally } from './support/reporter';

const EDITOR_TESTS = join(__dirname, 'editor');
/** More than this is no accident. */
const MAX_SECOND_TRIES = 3;

function mocha(args: string[]): Tally {
  const folder = mkdtempSync(join(tmpdir(), 'baton-tally-'));
  const file = join(folder, 'tally.json');
  const reporter = ['--reporter', join(__dirname, 'support/reporter.ts'), '--reporter-option', `tally=${file}`];
  const program = require.resolve('mocha/bin/mocha.js');
  const { status } = spawnSync(process.execPath, [program, ...reporter, ...args], { stdio: 'inherit' });
  const tally: Tally = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  rmSync(folder, { recursive: true });
  const unexplained = status !== 0 && Object.values(tally).every(({ failed }) => failed === 0);
  return unexplained ? { ...tally, mocha: { passed: 0, failed: 1 } } : tally;
}

const tally = mocha(process.argv.length > 2 ? process.argv.slice(2) : ['test/**/*.test.ts']);
const failing = Object.keys(tally).filter((file) => tally[file].failed > 0);
if (
  failing.length > 0 &&
  failing.length <= MAX_SECOND_TRIES &&
  failing.every((file) => dirname(file) === EDITOR_TESTS)
) {
  Object.assign(tally, mocha(failing));
  for (const file of failing.filter((file) => tally[file].failed === 0))
    console.warn(`UNSTEADY: ${relative(process.cwd(), file)} passed only at its second try.`);
}

const total = (kind: 'passed' | 'failed') => Object.values(tally).reduce((sum, file) => sum + file[kind], 0);
console.log(`Tests: ${total('passed')} passed, ${total('failed')} failed`);
process.exitCode = total('failed') > 0 || total('passed') === 0 ? 1 : 0;
