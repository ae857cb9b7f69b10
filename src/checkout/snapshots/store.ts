import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { entriesOf, tryReadText } from '../../core/fs';
import { sha256, sha256OfParts } from '../../core/hash';
import { writeAtomic } from '../atomic';
import { readPart } from '../file-bytes';
import { statOf } from '../locate';

const PACK_BYTES = 64 * 2 ** 20;
const WRITE_BYTES = 2 ** 20;
const Id = z.string().regex(/^[0-9a-f]+$/);

const recordId = (parts: readonly Buffer[]): string => sha256OfParts(parts).slice(0, 24);

/** Where a file's content is in the store. */
export interface Place {
  pack: string;
  offset: number;
}

/**
 * A folder of packs (file contents, end to end) and records (named by hash). Each pack has one writer and
 * nothing is ever rewritten, so processes share the folder without a lock, and a crash leaves at most unused bytes.
 */
export class SnapshotStore {
  private pack: { id: string; size: number } | undefined;
  private descriptor: number | undefined;
  private queued: Buffer[] = [];
  private queuedBytes = 0;

  constructor(readonly folder: string) {}

  /** Durable after the next `sync`. */
  append(content: Buffer): Place {
    if (this.pack && this.pack.size >= PACK_BYTES) {
      this.sync();
      this.pack = undefined;
    }
    this.pack ??= { id: randomBytes(6).toString('hex'), size: 0 };
    const place = { pack: this.pack.id, offset: this.pack.size };
    this.pack.size += content.length;
    this.queued.push(content);
    this.queuedBytes += content.length;
    if (this.queuedBytes >= WRITE_BYTES) this.write();
    return place;
  }

  sync(): void {
    try {
      if (this.queued.length > 0) this.write();
      if (this.descriptor !== undefined) fs.fsyncSync(this.descriptor);
    } finally {
      if (this.descriptor !== undefined) fs.closeSync(this.descriptor);
      this.descriptor = undefined;
    }
  }

  /** The ids of the existing packs. Call this before `append`, which then starts a new pack if its own was pruned. */
  packs(): Set<string> {
    const names = entriesOf(this.folder).map(({ name }) => name);
    const packs = new Set(names.filter((name) => name.endsWith('.pack')).map((name) => name.slice(0, -'.pack'.length)));
    if (this.pack && statOf(join(this.folder, `${this.pack.id}.pack`))?.size !== this.pack.size) this.pack = undefined;
    return packs;
  }

  /** Undefined if it was pruned or damaged. */
  read({ pack, offset }: Place, size: number, hash: string): Buffer | undefined {
    try {
      const content = readPart(join(this.folder, `${Id.parse(pack)}.pack`), offset, size);
      return sha256(content) === hash ? content : undefined;
    } catch {
      return undefined;
    }
  }

  putRecord(parts: readonly Buffer[]): string {
    const id = recordId(parts);
    if (!this.touch(id)) writeAtomic(this.recordFile(id), parts, 0o600);
    return id;
  }

  /** Undefined if it was pruned, damaged, or written in another format. */
  record<Shape>(id: string, decode: (bytes: Buffer) => Shape): Shape | undefined {
    try {
      const bytes = fs.readFileSync(this.recordFile(id));
      if (recordId([bytes]) === id) return decode(bytes);
      // A damaged record is removed, or `putRecord` would skip writing it again.
      fs.rmSync(this.recordFile(id));
      return undefined;
    } catch {
      return undefined;
    }
  }

  /** Marks a record as in use. False if it is gone. */
  touch(id: string): boolean {
    try {
      const now = new Date();
      fs.utimesSync(this.recordFile(id), now, now);
      return true;
    } catch {
      return false;
    }
  }

  /** The newest snapshot, from which another process can start. */
  latest(): string | undefined {
    return tryReadText(join(this.folder, 'latest'));
  }

  setLatest(id: string): void {
    // Not atomic: a half-written id matches no record, and the next snapshot reads all files again.
    fs.writeFileSync(join(this.folder, 'latest'), id, { mode: 0o600 });
  }

  size(): number {
    return this.files().reduce((sum, { size }) => sum + size, 0);
  }

  /** Removes the oldest files until the rest fit; those in `inUse` go last, and those in `spared` never. */
  shrink(limit: number, inUse: ReadonlySet<string>, spared: ReadonlySet<string>): void {
    const files = this.files();
    let total = files.reduce((sum, { size }) => sum + size, 0);
    files.sort((a, b) => Number(inUse.has(a.id)) - Number(inUse.has(b.id)) || a.time - b.time);
    for (const { id, name, size } of files) {
      if (total <= limit) return;
      if (name === 'latest' || spared.has(id)) continue;
      fs.rmSync(join(this.folder, name), { force: true });
      total -= size;
    }
  }

  private recordFile(id: string): string {
    return join(this.folder, `${Id.parse(id)}.record`);
  }

  private files(): { id: string; name: string; size: number; time: number }[] {
    return entriesOf(this.folder).flatMap(({ name }) => {
      const stats = statOf(join(this.folder, name));
      return stats?.isFile() ? [{ id: name.split('.')[0] ?? '', name, size: stats.size, time: stats.mtimeMs }] : [];
    });
  }

  private write(): void {
    const bytes = Buffer.concat(this.queued);
    this.queued = [];
    this.queuedBytes = 0;
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    this.descriptor ??= fs.openSync(join(this.folder, `${this.pack?.id}.pack`), 'a', 0o600);
    fs.writeFileSync(this.descriptor, bytes);
  }
}
