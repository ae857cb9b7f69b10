import { createHash } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { BatonError, messageOf, systemCode } from '../core/baton-error';
import { sha256 } from '../core/hash';

/** The largest file that is read, searched, edited, or kept for undo. */
export const MAX_FILE_BYTES = 32 * 2 ** 20;
/** Larger files are told apart by size and time alone. */
export const MAX_HASHED_BYTES = 256 * 2 ** 20;

/** Never waits on a named pipe, and never follows a symlink that has replaced the file. */
const READ_FLAGS = constants.O_RDONLY | (constants.O_NONBLOCK ?? 0) | (constants.O_NOFOLLOW ?? 0);

/** Undefined if there is no such file. `path` names it in errors. */
export function readBytes(absolute: string, path: string): { bytes: Buffer; mode: number } | undefined {
  try {
    return withFile(absolute, (descriptor) => {
      const stats = fstatSync(descriptor);
      if (stats.isDirectory()) throw new BatonError('tool', `${path} is a folder. List its files, and name one.`);
      if (!stats.isFile()) throw new BatonError('tool', `${path} is not an ordinary file.`);
      if (stats.size > MAX_FILE_BYTES) {
        throw new BatonError(
          'tool',
          `${path} is larger than ${MAX_FILE_BYTES / 2 ** 20} MB, the limit for file tools. Use a query or a command on it.`,
        );
      }
      return { bytes: readFileSync(descriptor), mode: stats.mode };
    });
  } catch (error) {
    if (error instanceof BatonError) throw error;
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return undefined;
    throw new BatonError('tool', `${path} cannot be read: ${messageOf(error)}`);
  }
}

/** A file's bytes or a symlink's target; undefined if it is too large, unreadable or gone. */
export function contentOf(absolute: string, stats: Stats): Buffer | undefined {
  try {
    if (stats.isSymbolicLink()) return readlinkSync(absolute, 'buffer');
    return stats.size > MAX_FILE_BYTES ? undefined : readBytes(absolute, absolute)?.bytes;
  } catch {
    return undefined;
  }
}

/** The SHA-256 of the content, or `statHash` for a file that is too large or unreadable. */
export function hashOf(absolute: string, stats: Stats): string {
  try {
    if (stats.isSymbolicLink()) return sha256(readlinkSync(absolute, 'buffer'));
    if (stats.size > MAX_HASHED_BYTES) return statHash(stats);
    return withFile(absolute, (descriptor) => {
      const hash = createHash('sha256');
      const chunk = Buffer.allocUnsafe(Math.min(stats.size + 1, 2 ** 20));
      for (let size; (size = readSync(descriptor, chunk)) > 0; ) hash.update(chunk.subarray(0, size));
      return hash.digest('hex');
    });
  } catch {
    return statHash(stats);
  }
}

/** A hash of size, time and inode: it changes when the file is written, but not when it is moved. No blob has it. */
export function statHash({ size, mtimeMs, ino }: Pick<Stats, 'size' | 'mtimeMs' | 'ino'>): string {
  return sha256(`unread ${size} ${mtimeMs} ${ino}`);
}

export function isLinkMode(mode: number | undefined): boolean {
  return mode !== undefined && (mode & constants.S_IFMT) === constants.S_IFLNK;
}

/** Up to `length` bytes from `offset` on. */
export function readPart(absolute: string, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const read = (descriptor: number): number => readSync(descriptor, bytes, 0, length, offset);
  return length === 0 ? bytes : bytes.subarray(0, withFile(absolute, read, constants.O_RDONLY));
}

function withFile<Result>(absolute: string, use: (descriptor: number) => Result, flags = READ_FLAGS): Result {
  const descriptor = openSync(absolute, flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
