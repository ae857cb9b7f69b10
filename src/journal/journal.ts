import { closeSync, fdatasyncSync, fstatSync, ftruncateSync, mkdirSync, openSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readPart } from '../checkout/file-bytes';
import { BatonError } from '../core/baton-error';
import { JOURNAL_VERSION, type RunEvent } from '../core/events';
import { parseJson } from '../core/json';
import { t } from '../core/l10n';
import type { Blobs, Root } from '../core/workspace';
import { openBlobs } from './blobs';
import { diskError } from './disk-error';
import { Folders } from './folders';
import { decodeLine, encodeLine } from './line';
import { acquireLock } from './lock';

const Header = z.object({ version: z.number() });
const NEWLINE = 0x0a;

export const journalFile = (runFolder: string): string => join(runFolder, 'journal.jsonl');

/** A run's append-only log. Anyone may read it; writing takes its lock. */
export class Journal {
  readonly blobs: Blobs;
  /** Set when a line other than a torn last one cannot be read. The file is then never written. */
  damage: string | undefined;
  private readonly file: string;
  private readonly folders: Folders;
  private wholeBytes = 0;
  private count = 0;
  private writer: { fd: number; unlock: () => void } | undefined;

  constructor(
    readonly folder: string,
    roots: readonly Root[] = [],
  ) {
    this.folders = new Folders(roots);
    this.file = journalFile(folder);
    this.blobs = openBlobs(folder);
  }

  /** The events added since the last read. Throws for a journal of a newer version. */
  read(): RunEvent[] {
    const events: RunEvent[] = [];
    if (this.damage !== undefined || this.writer) return events;
    const bytes = this.unreadBytes();
    // A last line without its newline is torn, or still being written.
    for (let start = 0, end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
      const line = bytes.toString('utf8', start, end);
      if (this.count === 0) this.refuseNewer(line);
      const event = this.decode(line);
      if (!event) {
        this.damage = t(
          'Line {0} of {1} is damaged. The run opens up to there and cannot go on; the file is kept. Start a new run, or restore the file.',
          this.count + 1,
          this.file,
        );
        break;
      }
      events.push(this.folders.current(event));
      this.count += 1;
      this.wholeBytes += end + 1 - start;
    }
    return events;
  }

  /** Takes the lock, and returns what other processes wrote before that. */
  beginWriting(): RunEvent[] {
    if (this.writer) return [];
    let unlock: (() => void) | undefined;
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      unlock = acquireLock(this.folder);
      const events = this.read();
      if (this.damage !== undefined) throw new BatonError('journal', this.damage);
      closeSync(openSync(this.file, 'a', 0o600));
      const fd = openSync(this.file, 'r+');
      this.writer = { fd, unlock };
      if (fstatSync(fd).size > this.wholeBytes) ftruncateSync(fd, this.wholeBytes);
      return events;
    } catch (error) {
      if (this.writer) this.endWriting();
      else unlock?.();
      throw error instanceof BatonError ? error : diskError(this.folder, error);
    }
  }

  /** On return the line survives the death of the process; with `durable`, that of the machine too. */
  append(event: RunEvent, durable: boolean, json = JSON.stringify(event)): void {
    if (!this.writer) throw new Error('The journal is not open for writing.');
    const { fd } = this.writer;
    const stored = this.folders.stamped(event);
    const bytes = Buffer.from(`${encodeLine(stored, stored === event ? json : JSON.stringify(stored), this.blobs)}\n`);
    try {
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(fd, bytes, done, bytes.length - done, this.wholeBytes + done);
      }
      if (durable) fdatasyncSync(fd);
    } catch (error) {
      ftruncateSync(fd, this.wholeBytes);
      throw diskError(this.folder, error);
    }
    this.wholeBytes += bytes.length;
    this.count += 1;
  }

  endWriting(): void {
    const { writer } = this;
    if (!writer) return;
    this.writer = undefined;
    closeSync(writer.fd);
    writer.unlock();
  }

  private decode(line: string): RunEvent | undefined {
    try {
      const event = decodeLine(line, this.blobs);
      return event.seq === this.count + 1 && (event.type === 'run_started') === (this.count === 0) ? event : undefined;
    } catch {
      return undefined;
    }
  }

  private refuseNewer(line: string): void {
    const version = Header.safeParse(parseJson(line)).data?.version ?? 0;
    if (version <= JOURNAL_VERSION) return;
    throw new BatonError(
      'journal',
      t('{0} was written by a newer Baton (format {1}). Update Baton to open this run.', this.file, version),
    );
  }

  private unreadBytes(): Buffer {
    const size = statSync(this.file, { throwIfNoEntry: false })?.size ?? 0;
    return readPart(this.file, this.wholeBytes, Math.max(0, size - this.wholeBytes));
  }
}
