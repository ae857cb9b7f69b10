import { type BigIntStats, statSync } from 'node:fs';

/** Follows links. Undefined for whatever cannot be reached. NTFS file ids do not fit a number. */
export function targetStatOf(absolute: string): BigIntStats | undefined {
  try {
    return statSync(absolute, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/**
 * Equal stamps mean equal contents. There is none for something changed so lately that a second change
 * could fall in the same tick of the file system's clock.
 */
export function stampOf(stats: BigIntStats): string | undefined {
  const tickMs = stats.ctimeNs % 1_000_000_000n === 0n ? 2000 : 20;
  if (Math.abs(Date.now() - Number(stats.ctimeMs)) < tickMs) return undefined;
  return `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`;
}

/** Device and inode, so that links and renames keep a file's identity. */
export function identityOf(stats: BigIntStats, absolute: string): string {
  return stats.ino === 0n ? absolute : `${stats.dev} ${stats.ino}`;
}

/**
 * An identity that is fit to store. Devices are numbered anew at a restart, and the inode of a deleted file is soon
 * used again, so the inode goes with the time of creation. Without one, it holds only until the next change.
 */
export function lastingIdentityOf(stats: BigIntStats): string | undefined {
  return stats.ino === 0n ? undefined : `${stats.ino}-${stats.birthtimeNs || stats.mtimeNs}`;
}
