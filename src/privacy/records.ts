import { closeSync, fsyncSync, mkdirSync, openSync, readSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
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
      const descriptor = openSync(this.file, 'a', 0o600);
      try {
        // The leading newline separates it from a record that a crash left incomplete.
        writeFileSync(descriptor, `\n${JSON.stringify(record)}`);
        if (durable) fsyncSync(descriptor);
      } finally {
        closeSync(descriptor);
      }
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
      const bytes = Buffer.alloc(size - this.seenBytes);
      if (bytes.length === 0) return bytes;
      const descriptor = openSync(this.file, 'r');
      try {
        return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, this.seenBytes));
      } finally {
        closeSync(descriptor);
      }
    } catch (error) {
      throw new BatonError(
        'disk',
        t('Baton cannot read which files are private ({0}). Make that file readable.', messageOf(error)),
      );
    }
  }
}
