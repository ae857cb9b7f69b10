import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, systemCode } from '../core/baton-error';
import { t } from '../core/l10n';
import { decodeText } from '../checkout/encoding';
import { type Parsed, unreadable } from './source';

export const MOST_FILE_BYTES = 1024 * 1024;
/** A file saved this recently could change again without its time changing. */
const SETTLING_MS = 2000;

export type Parser<T> = (text: string, file: string) => Parsed<T>;
/** Parses of one kind of file, by path. */
export type ParseCache<T> = Map<string, { stamp: string; parsed: Parsed<T> }>;

export function tooLarge(file: string): Parsed<never> {
  return unreadable(file, t('This file is larger than 1 MB. Shorten it.'));
}

/** Undefined only when there is no such file: one that cannot be read is an error, not an absence. */
export function parseFile<T>(file: string, parse: Parser<T>, cache?: ParseCache<T>): Parsed<T> | undefined {
  let text: string | undefined;
  let stamp: string | undefined;
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.size > MOST_FILE_BYTES) return tooLarge(file);
    if (Date.now() - stats.mtimeMs > SETTLING_MS) stamp = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
    const cached = cache?.get(file);
    if (cached && cached.stamp === stamp) return cached.parsed;
    if (stats.isFile()) text = decodeText(readFileSync(file))?.text;
  } catch (error) {
    if (systemCode(error) === 'ENOTDIR') return undefined;
    return unreadable(file, t('This file cannot be read: {0}', messageOf(error)));
  }
  if (text === undefined) return unreadable(file, t('This is not a text file. Save it as UTF-8 text.'));
  const parsed = parse(text, file);
  if (stamp !== undefined) cache?.set(file, { stamp, parsed });
  return parsed;
}

/** Sorted absolute paths; none if the folder is not there. */
export function filesIn(folder: string, name: RegExp): string[] {
  try {
    return readdirSync(folder)
      .filter((entry) => name.test(entry) && !entry.startsWith('.') && !/^readme\.md$/i.test(entry))
      .sort()
      .map((entry) => join(folder, entry));
  } catch {
    return [];
  }
}
