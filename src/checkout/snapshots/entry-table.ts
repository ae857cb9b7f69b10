import type { Stats } from 'node:fs';
import * as z from 'zod';

/** The part of `lstat` that shows, without reading a file, whether it may have changed. */
export interface Stamp {
  mode: number;
  size: number;
  mtimeMs: number;
  /** `TOO_RECENT` if the file changed within the clock's last tick, so that another change could leave the same times. */
  ctimeMs: number;
  ino: number;
}

const TOO_RECENT = -1;
const FINE_TICK_MS = 50;
export const COARSE_TICK_MS = 2100;

/** `now` is a time from before the `lstat`. */
export function stampOf({ mode, size, mtimeMs, ctimeMs, ino }: Stats, now: number): Stamp {
  const tick = Number.isInteger(ctimeMs / 10) ? COARSE_TICK_MS : FINE_TICK_MS;
  const settled = [ctimeMs, mtimeMs].every((time) => time < now - tick || time > Date.now() + tick);
  return { mode, size, mtimeMs, ctimeMs: settled ? ctimeMs : TOO_RECENT, ino };
}

/** No program can set `ctime`, so this also sees a change that kept the size and put `mtime` back. */
export function isUnchanged(stamp: Stamp, stats: Stats): boolean {
  return (
    stamp.ctimeMs === stats.ctimeMs &&
    stamp.mtimeMs === stats.mtimeMs &&
    stamp.size === stats.size &&
    stamp.ino === stats.ino &&
    stamp.mode === stats.mode
  );
}

/** Enough to decide whether a file must be read again. */
export interface FileStat extends Stamp {
  /** The pack file that holds its content. Empty if the content was not stored. */
  pack: string;
}

export interface Entry extends FileStat {
  hash: string;
  offset: number;
}

/** Where each field starts in a row: doubles, then a SHA-256. */
const AT = { mode: 0, size: 8, mtimeMs: 16, ctimeMs: 24, ino: 32, offset: 40, pack: 48, hash: 56 };
const ROW_BYTES = AT.hash + 32;
/** The pack number of a deleted file. */
const GONE = -1;

const Header = z.object({ base: z.string().optional(), packs: z.array(z.string()), paths: z.array(z.string()) });

/** Entries by path, null for a file that is gone. They share one buffer, as objects would take several times the memory. */
export class EntryTable {
  private readonly starts = new Map<string, number>();
  private rows: Buffer = Buffer.alloc(64 * ROW_BYTES);
  private readonly packNames: string[] = [];

  static decode(bytes: Buffer): { base: string | undefined; table: EntryTable } {
    const end = bytes.indexOf('\n');
    const { base, packs, paths } = Header.parse(JSON.parse(bytes.toString('utf8', 0, end)));
    const table = new EntryTable();
    table.rows = bytes.subarray(end + 1);
    table.packNames.push(...packs);
    for (const [index, path] of paths.entries()) table.starts.set(path, index * ROW_BYTES);
    return { base, table };
  }

  /** A line of JSON, then the rows. `base` names the table that this one amends. */
  encode(base?: string): Buffer[] {
    const header: z.infer<typeof Header> = { base, packs: this.packNames, paths: [...this.paths()] };
    return [Buffer.from(JSON.stringify(header)), Buffer.from('\n'), this.rows.subarray(0, this.size * ROW_BYTES)];
  }

  get size(): number {
    return this.starts.size;
  }

  get packs(): readonly string[] {
    return this.packNames;
  }

  paths(): Iterable<string> {
    return this.starts.keys();
  }

  /** The path's index in `paths()`. */
  indexOf(path: string): number {
    return (this.starts.get(path) ?? -ROW_BYTES) / ROW_BYTES;
  }

  /** Quicker than `get`, which also converts the hash to text. */
  statOf(path: string): FileStat | null | undefined {
    const start = this.starts.get(path);
    if (start === undefined) return undefined;
    const { rows } = this;
    const pack = this.packNames[rows.readDoubleLE(start + AT.pack)];
    if (pack === undefined) return null;
    return {
      mode: rows.readDoubleLE(start + AT.mode),
      size: rows.readDoubleLE(start + AT.size),
      mtimeMs: rows.readDoubleLE(start + AT.mtimeMs),
      ctimeMs: rows.readDoubleLE(start + AT.ctimeMs),
      ino: rows.readDoubleLE(start + AT.ino),
      pack,
    };
  }

  get(path: string): Entry | null | undefined {
    const stat = this.statOf(path);
    if (!stat) return stat;
    const start = this.starts.get(path) ?? 0;
    const hash = this.rows.toString('hex', start + AT.hash, start + ROW_BYTES);
    const { mode, size, mtimeMs, ctimeMs, ino, pack } = stat;
    return { mode, size, mtimeMs, ctimeMs, ino, pack, hash, offset: this.rows.readDoubleLE(start + AT.offset) };
  }

  set(path: string, entry: Entry | null): void {
    const start = this.starts.get(path) ?? this.addRow(path);
    const { rows, packNames } = this;
    if (entry && !packNames.includes(entry.pack)) packNames.push(entry.pack);
    rows.writeDoubleLE(entry ? packNames.indexOf(entry.pack) : GONE, start + AT.pack);
    if (!entry) return;
    rows.writeDoubleLE(entry.mode, start + AT.mode);
    rows.writeDoubleLE(entry.size, start + AT.size);
    rows.writeDoubleLE(entry.mtimeMs, start + AT.mtimeMs);
    rows.writeDoubleLE(entry.ctimeMs, start + AT.ctimeMs);
    rows.writeDoubleLE(entry.ino, start + AT.ino);
    rows.writeDoubleLE(entry.offset, start + AT.offset);
    rows.write(entry.hash, start + AT.hash, 'hex');
  }

  /** Allocates room for `count` more entries. */
  reserve(count: number): void {
    const bytes = (this.size + count) * ROW_BYTES;
    if (bytes > this.rows.length) this.rows = Buffer.concat([this.rows], bytes);
  }

  private addRow(path: string): number {
    const start = this.size * ROW_BYTES;
    if (start === this.rows.length) this.reserve(this.size + 1);
    this.starts.set(path, start);
    return start;
  }
}
