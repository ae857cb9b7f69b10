// A file in which the user has edited the run's own lines, and has had the result judged.
import { contentOf } from '../../checkout/file-bytes';
import { changedBlocks } from '../../checkout/line-diff';
import { literalPath } from '../../checkout/literal-path';
import { linesOf } from '../../checkout/merge';
import { currentHash } from '../../checkout/revert';
import { type Version, withoutChanges } from '../../checkout/versions';
import type { RecordedChange } from '../../core/state';
import { currentVerdict } from '../../core/state-facts';
import type { RunContext } from '../context';

/**
 * The file on disk, if the last verdict saw or may have seen such edits in it. The verdict counts them as part of the
 * change, so the run's own version may be the very one that failed.
 */
export function mendedVersion(
  { state, checkout, blobs }: RunContext,
  path: string,
  steps: readonly RecordedChange[],
): Version | undefined {
  const { verdict } = state;
  if (!verdict || verdict.seq < (steps.at(-1)?.seq ?? 0)) return undefined;
  if (!currentVerdict(state) && !verdict.verdict.byOthers?.includes(path)) return undefined;
  const { absolute, stats } = literalPath(checkout.roots, path);
  const onDisk = { hash: currentHash(checkout, path), mode: stats?.mode, bytes: stats && contentOf(absolute, stats) };
  return withoutChanges(onDisk, steps, blobs).stuck ? onDisk : undefined;
}

/** Whether each edit from `written` to `mended` touches lines that differ between `written` and `before`. */
export function mendsOnlyOwnLines(before: Version, written: Version, mended: Version): boolean {
  const [own, edited] = [written, mended].map(({ bytes }) => bytes && linesOf(bytes)?.keys);
  const earlier = before.hash === null ? [] : before.bytes && linesOf(before.bytes)?.keys;
  if (!own || !edited || !earlier) return false;
  const ofRun = changedBlocks(own, earlier);
  return changedBlocks(own, edited).every(({ from, to }) =>
    ofRun.some((block) => from <= block.to && block.from <= to),
  );
}
