import { readFile, stat } from 'node:fs/promises';
import { sep } from 'node:path';
import { entriesOf } from '../../core/fs';
import { pace } from '../../core/pace';
import type { CheckOutput } from './runner';

const SKIPPED_FOLDERS =
  /^(?:\.git|\.baton|node_modules|\.venv|venv|site-packages|__pycache__|\.tox|incremental|\.fingerprint)$/;
const MAX_BYTES = 256 * 1024 * 1024;

/** The XML and TAP files that have changed since a time of the file system's clock. */
export async function writtenSince(folder: string, since: number): Promise<CheckOutput['written']> {
  const written: CheckOutput['written'][number][] = [];
  for (const file of await reportFiles(folder)) {
    const stats = await stat(file).catch(() => undefined);
    // A file dated in the future was not written by this command either.
    if (!stats || stats.mtimeMs <= since || stats.mtimeMs > Date.now() + 1000 || stats.size > MAX_BYTES) continue;
    const text = await readFile(file, 'utf8').catch(() => '');
    written.push({ file, text: text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n') });
  }
  return written;
}

async function reportFiles(root: string): Promise<string[]> {
  const files: string[] = [];
  const folders = [root];
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (entry.isDirectory() && !SKIPPED_FOLDERS.test(entry.name)) folders.push(folder + sep + entry.name);
      else if (entry.isFile() && /\.(?:xml|tap)$/.test(entry.name)) files.push(folder + sep + entry.name);
    }
    await pace();
  }
  return files.sort();
}
