// Finds files under the names that they have been given since.
import { posix } from 'node:path';
import { pace } from '../../core/pace';
import type { Blobs, FileChange } from '../../core/workspace';
import { blobText } from '../../journal/changes';

/**
 * By new path, those of the `gone` files whose last content lives on there. A rename often comes with edits, as
 * of imports, so it is enough that the two files share most of their lines.
 */
export async function successorsOf<Gone extends Pick<FileChange, 'path' | 'after'>>(
  gone: readonly Gone[],
  sinceStart: readonly FileChange[],
  blobs: Blobs,
): Promise<Map<string, Gone>> {
  const found = new Map<string, Gone>();
  if (gone.length === 0) return found;
  const linesOf = (hash: string | null): Set<string> => new Set(blobText(blobs, hash).match(/\S.*/g));
  const arrived = sinceStart.flatMap(({ path, before, after }) =>
    before === null ? { path, after, lines: linesOf(after) } : [],
  );
  for (const change of gone) {
    const written = [...linesOf(change.after)];
    let best = { path: '', share: 0.5 };
    for (const { path, after, lines } of arrived) {
      const shared = written.filter((line) => lines.has(line)).length;
      // All empty files are alike, so one is known only by its name.
      const isSame =
        after === change.after && (written.length > 0 || posix.basename(path) === posix.basename(change.path));
      const share = isSame ? Infinity : shared / Math.max(written.length, lines.size);
      if (share > best.share && !found.has(path)) best = { path, share };
    }
    if (best.path) found.set(best.path, change);
    await pace();
  }
  return found;
}
