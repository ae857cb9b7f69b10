import type { Stats } from 'node:fs';
import * as z from 'zod';
import type { SnapshotStore } from './store';

/** What `lstat` said, which tells without reading whether something can have changed. */
export interface Stamp {
  mode: number;
  size: number;
  mtimeMs: number;
  /** `UNSETTLED` if the clock had not moved on, so that a second change could leave the same times. */
  ctimeMs: number;
  ino: number;
}

export interface Entry extends Stamp {
  hash: string;
  /** Empty if the content was not kept. */
  pack: string;
  offset: number;
}

/** The watched files at one moment, as a difference from a shared base, so that saving it costs what changed. */
export interface State {
  base: { id: string | undefined; entries: Map<string, Entry> };
  /** Null for a file of the base that is gone. */
  changes: Map<string, Entry | null>;
}

const UNSETTLED = -1;
const FINE_TICK_MS = 50;
const COARSE_TICK_MS = 2100;
const MAX_CHANGES = 2000;

const Row = z.tuple([
  z.string(),
  z.number(),
  z.number(),
  z.number(),
  z.number(),
  z.number(),
  z.string(),
  z.string(),
  z.number(),
]);
type Row = z.infer<typeof Row>;
const BaseRecord = z.array(Row);
const StateRecord = z.object({ base: z.string().optional(), changed: z.array(Row), removed: z.array(z.string()) });

/** `now` is a time from before the `lstat`. */
export function stampOf({ mode, size, mtimeMs, ctimeMs, ino }: Stats, now: number): Stamp {
  const tick = Number.isInteger(ctimeMs / 10) ? COARSE_TICK_MS : FINE_TICK_MS;
  const settled = [ctimeMs, mtimeMs].every((time) => time < now - tick || time > Date.now() + tick);
  return { mode, size, mtimeMs, ctimeMs: settled ? ctimeMs : UNSETTLED, ino };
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

export function emptyState(): State {
  return { base: { id: undefined, entries: new Map() }, changes: new Map() };
}

export function entryAt({ base, changes }: State, path: string): Entry | undefined {
  const changed = changes.get(path);
  return changed === undefined ? base.entries.get(path) : (changed ?? undefined);
}

/** Every path at which two states can differ. */
export function pathsToCompare(a: State, b: State): Set<string> {
  const whole = a.base === b.base ? [] : [...a.base.entries.keys(), ...b.base.entries.keys()];
  return new Set([...whole, ...a.changes.keys(), ...b.changes.keys()]);
}

/** Gives the state on a new base if it has moved far from its old one, or that was pruned. */
export function saveState(store: SnapshotStore, state: State): { id: string; state: State } {
  const lost = state.base.id !== undefined && !store.touch(state.base.id);
  if (lost || state.changes.size > MAX_CHANGES) {
    const entries = new Map(state.base.entries);
    for (const [path, entry] of state.changes) {
      if (entry) entries.set(path, entry);
      else entries.delete(path);
    }
    const id = store.putRecord([...entries].map(([path, entry]) => rowOf(path, entry)));
    state = { base: { id, entries }, changes: new Map() };
  }
  const changes = [...state.changes];
  const record: z.infer<typeof StateRecord> = {
    base: state.base.id,
    changed: changes.flatMap(([path, entry]) => (entry ? [rowOf(path, entry)] : [])),
    removed: changes.flatMap(([path, entry]) => (entry ? [] : [path])),
  };
  return { id: store.putRecord(record), state };
}

/** `known` saves reading a base that is in memory already. */
export function loadState(store: SnapshotStore, id: string, known: State | undefined): State | undefined {
  const record = store.record(id, StateRecord);
  if (!record) return undefined;
  const changes = new Map<string, Entry | null>(record.changed.map(entryOf));
  for (const path of record.removed) changes.set(path, null);
  if (known && known.base.id === record.base) return { base: known.base, changes };
  const rows = record.base === undefined ? [] : store.record(record.base, BaseRecord);
  return rows && { base: { id: record.base, entries: new Map(rows.map(entryOf)) }, changes };
}

function rowOf(path: string, { mode, size, mtimeMs, ctimeMs, ino, hash, pack, offset }: Entry): Row {
  return [path, mode, size, mtimeMs, ctimeMs, ino, hash, pack, offset];
}

function entryOf([path, mode, size, mtimeMs, ctimeMs, ino, hash, pack, offset]: Row): [string, Entry] {
  return [path, { mode, size, mtimeMs, ctimeMs, ino, hash, pack, offset }];
}
