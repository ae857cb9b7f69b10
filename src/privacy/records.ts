import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { BatonError, messageOf } from '../core/baton-error';
import { t } from '../core/l10n';

/** `file` is absolute, so that a window with several roots and the CLI with one mean the same file. */
const PrivacyRecord = z.object({
  act: z.enum(['mark', 'unmark', 'born', 'release']),
  file: z.string(),
  /** Of the contents that were released. */
  hash: z.string().optional(),
});
export type PrivacyRecord = z.infer<typeof PrivacyRecord>;

export interface RecordLog {
  /** Every record, oldest first; undefined if none was added since the last call. */
  readIfChanged(): PrivacyRecord[] | undefined;
  /** Durable on return. */
  append(record: PrivacyRecord): void;
}

function parseLine(line: string): PrivacyRecord[] {
  try {
    return line ? [PrivacyRecord.parse(JSON.parse(line))] : [];
  } catch {
    // Torn by a crash, so whatever it announced never happened.
    return [];
  }
}

/** Only ever appended to, a record in one write, so that processes share it without a lock. */
export function openRecordLog(folder: string): RecordLog {
  const file = join(folder, 'private.jsonl');
  let seenBytes = 0;
  return {
    readIfChanged() {
      try {
        const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
        if (size === seenBytes) return undefined;
        const bytes = size === 0 ? Buffer.alloc(0) : readFileSync(file);
        seenBytes = bytes.length;
        return bytes.toString().split('\n').flatMap(parseLine);
      } catch (error) {
        throw new BatonError(
          'disk',
          t('Baton cannot read which files are private ({0}). Make that file readable.', messageOf(error)),
        );
      }
    },
    append(record) {
      try {
        mkdirSync(folder, { recursive: true, mode: 0o700 });
        const descriptor = openSync(file, 'a', 0o600);
        try {
          // The leading newline parts it from a torn record.
          writeFileSync(descriptor, `\n${JSON.stringify(record)}`);
          fsyncSync(descriptor);
        } finally {
          closeSync(descriptor);
        }
      } catch (error) {
        throw new BatonError(
          'disk',
          t('Baton cannot record which files are private ({0}). Check the disk and try again.', messageOf(error)),
        );
      }
    },
  };
}
