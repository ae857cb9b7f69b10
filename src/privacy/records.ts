import { appendFileSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
import { readPart } from '../checkout/file-bytes';
import { BatonError, messageOf } from '../core/baton-error';
import { parseJson } from '../core/json';
import { t } from '../core/l10n';

/** An append-only log of JSON lines. Each record is one write, so processes can share it without a lock. */
export class RecordLog<Entry> {
  private seenBytes = 0;

  constructor(
    private readonly file: string,
    private readonly schema: z.ZodType<Entry>,
  ) {}

  /** The records that were added since the last call, oldest first. */
  readNew(): Entry[] {
    const bytes = this.unseenBytes();
    if (bytes.length === 0) return [];
    const lines = bytes.toString().split('\n');
    // If a crash cut a record short, the write that it announced never happened.
    const records = lines.map((line) => (line ? this.schema.safeParse(parseJson(line)).data : undefined));
    // Another process may be halfway through the last line.
    this.seenBytes += records.at(-1) === undefined ? Math.max(0, bytes.lastIndexOf('\n')) : bytes.length;
    return records.filter((record) => record !== undefined);
  }

  append(record: Entry, { durable }: { durable: boolean }): void {
    try {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      // The leading newline separates it from a record that a crash left incomplete.
      // It is a buffer, as some versions of Node ignore `flush` for a string.
      appendFileSync(this.file, Buffer.from(`\n${JSON.stringify(record)}`), { mode: 0o600, flush: durable });
    } catch (error) {
      throw new BatonError(
        'disk',
        t('Baton cannot record which files are private ({0}). Check the disk and try again.', messageOf(error)),
      );
    }
  }

  private unseenBytes(): Buffer {
    try {
      const size = statSync(this.file, { throwIfNoEntry: false })?.size ?? 0;
      if (size < this.seenBytes) this.seenBytes = 0;
      return readPart(this.file, this.seenBytes, size - this.seenBytes);
    } catch (error) {
      throw new BatonError(
        'disk',
        t('Baton cannot read which files are private ({0}). Make that file readable.', messageOf(error)),
      );
    }
  }
}
