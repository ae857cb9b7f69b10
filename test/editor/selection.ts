import Mocha from 'mocha';

/** Which tests of a file to run, and how. With nothing set, all run in the order in which they are written. */
export interface Selection {
  /** The full title of the only test to run. */
  only?: string;
  reverse?: boolean;
  /** Runs no hook and no test, and gives each test as passed. */
  dryRun?: boolean;
}

export interface Result {
  title: string;
  error?: string;
}

function reverse(suite: Mocha.Suite): void {
  suite.tests.reverse();
  suite.suites.reverse().forEach(reverse);
  if (suite.suites.length === 0) return;
  // Mocha runs a suite's own tests before its inner suites, so they move to a last inner suite.
  const last = Mocha.Suite.create(suite, '');
  for (const test of suite.tests.splice(0)) last.addTest(test);
}

/** Loads the file anew, so that none of its variables is left from an earlier run. A skipped test fails. */
export async function runSelection(file: string, timeout: number, selection: Selection): Promise<Result[]> {
  const mocha = new Mocha({ timeout, dryRun: selection.dryRun, reporter: Mocha.reporters.Base });
  if (selection.only) mocha.grep(new RegExp(`^${selection.only.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`));
  if (selection.reverse) mocha.suite.on('post-require', () => reverse(mocha.suite));
  const results: Result[] = [];
  await new Promise((finished) =>
    mocha
      .addFile(file)
      .run(finished)
      .on('pass', (test) => results.push({ title: test.fullTitle() }))
      .on('pending', (test) => results.push({ title: test.fullTitle(), error: 'It was skipped.' }))
      .on('fail', (test, error) => results.push({ title: test.fullTitle(), error: String(error.stack) })),
  );
  mocha.dispose();
  return results;
}
