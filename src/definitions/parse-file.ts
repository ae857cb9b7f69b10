import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../checkout/encoding';
import { DEPENDENCY_FOLDERS } from '../checkout/folders';
import { entriesOf } from '../core/fs';
import { resolveLinks } from '../checkout/home';
import { messageOf, systemCode } from '../core/baton-error';
import { t } from '../core/l10n';
import { type Parsed, unreadable } from './source';

export const MAX_FILE_BYTES = 1024 * 1024;
/** A link could otherwise lead the search for definitions through the whole disk. */
const MAX_FOLDERS = 1000;
/** A file saved this recently is not cached: it could change again and keep the same timestamp. */
const RECENT_MS = 2000;

export type Parser<T> = (text: string, file: string) => Parsed<T>;
/** Parsed files of one kind, by path. `stamp` tells whether the file has changed since. */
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
    if (stats.size > MAX_FILE_BYTES) return tooLarge(file);
    if (Date.now() - stats.mtimeMs > RECENT_MS) stamp = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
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
  return namesIn(folder)
    .filter((entry) => name.test(entry) && !/^readme\.md$/i.test(entry))
    .map((entry) => join(folder, entry));
}

/** Like `filesIn`, with subfolders and links to folders. The shallowest files come first. */
export function filesBelow(top: string, name: RegExp): string[] {
  const folders = new Map([[resolveLinks(top), top]]);
  for (const folder of folders.values()) {
    for (const entry of namesIn(folder)) {
      const below = join(folder, entry);
      if (folders.size >= MAX_FOLDERS || DEPENDENCY_FOLDERS.has(entry) || name.test(entry)) continue;
      if (existsSync(below) && statSync(below).isDirectory() && !folders.has(resolveLinks(below)))
        folders.set(resolveLinks(below), below);
    }
  }
  return [...folders.values()].flatMap((folder) => filesIn(folder, name));
}

function namesIn(folder: string): string[] {
  return entriesOf(folder)
    .map(({ name }) => name)
    .filter((name) => !name.startsWith('.'))
    .sort();
}
