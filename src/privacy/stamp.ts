import { type Stats, statSync } from 'node:fs';

/** Follows links. Undefined for whatever cannot be reached. */
export function targetStatOf(absolute: string): Stats | undefined {
  try {
    return statSync(absolute, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/**
 * Equal stamps mean equal contents. There is none for something changed so lately that a second change
 * could fall in the same tick of the file system's clock.
 */
export function stampOf(stats: Stats): string | undefined {
  const tickMs = stats.ctimeMs % 1000 === 0 ? 2000 : 20;
  if (Math.abs(Date.now() - stats.ctimeMs) < tickMs) return undefined;
  return `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
}

/** The same under every name and after a move, where the file system numbers its files. */
export function identityOf(stats: Stats, absolute: string): string {
  return stats.ino === 0 ? absolute : `${stats.dev} ${stats.ino}`;
}
