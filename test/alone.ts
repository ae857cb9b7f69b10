// Runs each editor test by itself in a fresh editor, one at a time. `--reverse` instead runs each file once, from its
// last test to its first. `-g` picks tests by a pattern of their titles. Other arguments are files to run.
import { readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { vsix } from './editor/code-server';
import { runInHost } from './editor/in-host/launch';
import { type Result, runSelection, type Selection } from './editor/selection';

const EDITOR_TESTS = join(__dirname, 'editor');

async function run(file: string, selection: Selection): Promise<Result[]> {
  const results =
    basename(file) === 'in-host.test.ts' ? await runInHost(selection) : await runSelection(file, 300_000, selection);
  if (!results?.length) throw new Error('No test ran.');
  return results;
}

const failureOf = (title: string) => (error: Error) => [{ title, error: String(error.stack) }];

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: { reverse: { type: 'boolean' }, grep: { type: 'string', short: 'g', default: '' } },
    allowPositionals: true,
  });
  const all = readdirSync(EDITOR_TESTS)
    .filter((name) => name.endsWith('.test.ts'))
    .map((name) => join(EDITOR_TESTS, name));
  const total = { passed: 0, failed: 0 };
  function report(file: string, { title, error }: Result): void {
    total[error ? 'failed' : 'passed']++;
    console.log(`${error ? '✖' : '✔'} ${basename(file)}: ${title}`);
    if (error) console.log(error.replace(/^/gm, '    '));
  }

  // An editor is in a process group of its own, and is ended only by an orderly exit.
  process.once('SIGINT', () => process.exit(130));
  await vsix();
  for (const file of positionals.length > 0 ? positionals.map((path) => resolve(path)) : all) {
    if (values.reverse) {
      for (const result of await run(file, { reverse: true }).catch(failureOf('all'))) report(file, result);
      continue;
    }
    for (const { title, error } of await run(file, { dryRun: true }).catch(failureOf('the list of tests'))) {
      if (error) {
        report(file, { title, error });
        continue;
      }
      if (!new RegExp(values.grep).test(title)) continue;
      // A hook that fails has a result of its own, which counts against the test.
      const errors = (await run(file, { only: title }).catch(failureOf(title))).flatMap(({ error }) => error ?? []);
      report(file, { title, error: errors.join('\n') });
    }
  }
  console.log(`\n${total.passed} passed, ${total.failed} failed`);
  // The browser would otherwise wait a while for another editor.
  process.exit(total.failed === 0 && total.passed > 0 ? 0 : 1);
}

void main();
