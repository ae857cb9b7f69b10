import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runSelection } from '../selection';

/** What the editor calls. It reads and writes files, as the two ways to start an editor share no other channel. */
export async function run(): Promise<void> {
  const selection = JSON.parse(readFileSync(join(__dirname, 'selection.json'), 'utf8'));
  const results = await runSelection(join(__dirname, 'suite.js'), 60_000, selection);
  writeFileSync(join(__dirname, 'results.json'), JSON.stringify(results));
}
