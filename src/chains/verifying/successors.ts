// Finds the run's files under the names that someone has since given them.
import { pace } from '../../core/pace';
import type { Blobs, FileChange } from '../../core/workspace';
import { blobText, type NetChange } from '../../journal/changes';

/**
 * By new path, those of the `gone` files that live on there. A rename often comes with edits, as of imports, so it is
 * enough that the two files share most of their lines.
 */
export async function successorsOf(
  gone: readonly NetChange[],
  sinceStart: readonly FileChange[],
  blobs: Blobs,
): Promise<Map<string, NetChange>> {
  const found = new Map<string, NetChange>();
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
      const share = after === change.after ? Infinity : shared / Math.max(written.length, lines.size);
      if (share > best.share && !found.has(path)) best = { path, share };
    }
    if (best.path) found.set(best.path, change);
    await pace();
  }
  return found;
}
