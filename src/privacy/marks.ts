import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { entriesOf, isWithin } from '../core/fs';
import { sha256 } from '../core/hash';
import { keyOf, upFrom } from './paths';
import { RecordLog } from './records';
import { stampOf, targetStatOf } from './stamp';

const LOG = 'private.jsonl';

/** `file` is absolute, so that it means the same from any folder. */
const MarkRecord = z.object({
  act: z.enum(['mark', 'unmark', 'born', 'release', 'undo', 'redo', 'detach']),
  file: z.string(),
  /** For `release`, the hash of the content that was released. */
  hash: z.string().optional(),
  /** For `born` (derived from private files), `undo` and `redo`, the run that wrote the file. */
  run: z.string().optional(),
  /** For `detach`, the private file or folder that this one came from, and no longer inherits privacy from. */
  origin: z.string().optional(),
});
type MarkRecord = z.infer<typeof MarkRecord>;

/** Private, public, or public only while it has the contents that the user released. */
type Status = 'private' | 'public' | { released: string };

/** A file that an agent wrote after reading private text. */
interface Derived {
  file: string;
  status: Status;
  /** The runs that wrote it, in order, each with the file's status before. An empty `run` is an unknown one. */
  writers: { run: string; found: Status }[];
  /** For each run that was undone, the status that Redo brings back. */
  undone: Map<string, Status>;
}

/** The user's marks and releases, and the files derived from private ones, in all workspaces. */
export class Marks {
  /** Changes with every record. */
  version = 0;
  private readonly marked = new Map<string, string>();
  private readonly derived = new Map<string, Derived>();
  private readonly detached = new Map<string, string[]>();
  private readonly hashes = new Map<string, { stamp: string | undefined; hash: string }>();
  private readonly log: RecordLog<MarkRecord>;
  private opened = false;

  constructor(private readonly home: string) {
    this.log = new RecordLog(join(home, LOG), MarkRecord);
  }

  /** Reads new records, and returns whether there were any. */
  refresh(): boolean {
    const records = [...(this.opened ? [] : this.olderRecords()), ...this.log.readNew()];
    this.opened = true;
    for (const record of records) this.apply(record);
    return records.length > 0;
  }

  record(record: MarkRecord): void {
    this.log.append(record, { durable: true });
    this.refresh();
  }

  markedFiles(): string[] {
    return [...this.marked.values()];
  }

  derivedFiles(): string[] {
    return [...this.derived.values()].map(({ file }) => file);
  }

  /** The marked path, if exactly this file or folder is marked. */
  markOn(file: string): string | undefined {
    return this.marked.size === 0 ? undefined : this.marked.get(keyOf(file));
  }

  /** The nearest marked path, from the file upwards. */
  markOver(file: string): string | undefined {
    if (this.marked.size === 0) return undefined;
    for (const key of upFrom(keyOf(file))) if (this.marked.has(key)) return this.marked.get(key);
    return undefined;
  }

  derivedAt(file: string): Readonly<Derived> | undefined {
    return this.derived.size === 0 ? undefined : this.derived.get(keyOf(file));
  }

  /** Whether the file is derived from private ones, and the user has not released any version of it. */
  isDerivedPrivate(file: string): boolean {
    return this.derivedAt(file)?.status === 'private';
  }

  /** Whether a derived file is private now. A release covers only the content that was released. */
  isUnreleased(file: string): boolean {
    const entry = this.derivedAt(file);
    if (!entry || entry.status === 'public') return false;
    return entry.status === 'private' || entry.status.released !== this.contentHash(entry.file);
  }

  isDetached(file: string, origin: string): boolean {
    if (this.detached.size === 0) return false;
    return [...upFrom(file)].some((at) => this.detached.get(at)?.some((from) => isWithin(from, origin)));
  }

  contentHash(file: string): string {
    const stats = targetStatOf(file);
    if (!stats?.isFile()) return 'none';
    const stamp = stampOf(stats);
    const known = this.hashes.get(file);
    if (stamp && known?.stamp === stamp) return known.hash;
    const hash = sha256(readFileSync(file));
    this.hashes.set(file, { stamp, hash });
    return hash;
  }

  /** The first release kept a log for each workspace. */
  private olderRecords(): MarkRecord[] {
    const workspaces = join(this.home, 'workspaces');
    return entriesOf(workspaces)
      .filter((entry) => entry.isDirectory())
      .flatMap(({ name }) => new RecordLog(join(workspaces, name, LOG), MarkRecord).readNew());
  }

  private apply({ act, file, hash = '', run = '', origin = '' }: MarkRecord): void {
    this.version += 1;
    const key = keyOf(file);
    if (act === 'mark') this.marked.set(key, file);
    else if (act === 'unmark') this.marked.delete(key);
    else if (act === 'detach') this.detached.set(file, [...(this.detached.get(file) ?? []), origin]);
    else {
      const entry: Derived = this.derived.get(key) ?? { file, status: 'public', writers: [], undone: new Map() };
      this.derived.set(key, entry);
      if (act === 'release') entry.status = { released: hash };
      else if (act === 'undo') undo(entry, run);
      else write(entry, run, (act === 'redo' && entry.status !== 'private' && entry.undone.get(run)) || 'private');
    }
  }
}

function write(entry: Derived, run: string, status: Status): void {
  if (entry.writers.at(-1)?.run !== run) entry.writers.push({ run, found: entry.status });
  entry.undone.delete(run);
  entry.status = status;
}

/** Only the last writer's mark is removed, because undoing a later run could bring back an earlier run's text. */
function undo(entry: Derived, run: string): void {
  const last = entry.writers.at(-1);
  if (last?.run !== run) return;
  entry.writers.pop();
  entry.undone.set(run, entry.status);
  entry.status = last.found;
}
