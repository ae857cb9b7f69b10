import type { Stats } from 'node:fs';

/** What `lstat` said, which tells without reading whether something can have changed. */
export interface Stamp {
  mode: number;
  size: number;
  mtimeMs: number;
  /** `UNSETTLED` if the clock had not moved on, so that a second change could leave the same times. */
  ctimeMs: number;
  ino: number;
}

const UNSETTLED = -1;
const FINE_TICK_MS = 50;
const COARSE_TICK_MS = 2100;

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
