import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Mocha from 'mocha';

/** What the editor calls. Results go to a file, as the two ways to start an editor share no other channel. */
export async function run(): Promise<void> {
  const results: { title: string; error?: string }[] = [];
  const mocha = new Mocha({ timeout: 60_000 }).addFile(join(__dirname, 'suite.js'));
  await new Promise((finished) =>
    mocha
      .run(finished)
      .on('pass', (test) => results.push({ title: test.fullTitle() }))
      .on('fail', (test, error) => results.push({ title: test.fullTitle(), error: String(error.stack) })),
  );
  writeFileSync(join(__dirname, 'results.json'), JSON.stringify(results));
}
