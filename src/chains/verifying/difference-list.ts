// Tells the run's part of each changed file from what others did to it.
import { contentOf } from '../../checkout/file-bytes';
import { literalPath } from '../../checkout/literal-path';
import { currentHash } from '../../checkout/revert';
import { storedVersion, withoutChanges } from '../../checkout/versions';
import type { TextChange } from '../../contract/change';
import { isTestsEffect } from '../../core/effect-ids';
import { pace } from '../../core/pace';
import { isOwnChange } from '../../core/state-facts';
import type { Blobs, FileChange, Workspace } from '../../core/workspace';
import { type NetChange, textOrStandIn } from '../../journal/changes';
import { successorsOf } from './successors';

export interface Difference extends TextChange {
  stored: FileChange;
}

/** Whether an agent wrote the file, and not only the plan's tests or a check. */
export const isWrittenByAgent = ({ steps }: NetChange): boolean =>
  steps.some((step) => isOwnChange(step) && !isTestsEffect(step.effect));

/** Builds a part of `Differences`, where its fields are explained. */
export class DifferenceList {
  readonly files: Difference[] = [];
  readonly ownPaths = new Set<string>();
  readonly byOthers = new Set<string>();
  readonly remaining = new Map<string, Difference>();
  /** Someone has edited the run's own lines, so that those cannot be taken out alone. */
  isEntangled = false;
  /** Holds only the files in which others have a part. */
  readonly ofRunAlone = new Map<string, Difference>();

  constructor(
    private readonly checkout: Workspace,
    readonly blobs: Blobs,
  ) {}

  /** Adds a file that is a part of the change. */
  add(change: FileChange): void {
    this.files.push(this.withText(change));
    this.ownPaths.add(change.path);
  }

  /** Adds the files that the run changed, as they are on disk now. */
  async addOwn(own: readonly NetChange[]): Promise<void> {
    const { blobs } = this;
    for (const { path, before, after: written, steps } of own) {
      const { hash: after, mode: afterMode } = this.onDisk(path);
      const beforeMode = steps[0]?.beforeMode;
      const modeChanged = before !== null && beforeMode !== undefined && beforeMode !== afterMode;
      const stored = { path, before, after, beforeMode, afterMode };
      if (before !== after || modeChanged) this.add(stored);
      const { version, stuck } = withoutChanges(storedVersion(after, afterMode, blobs), steps, blobs);
      if (stuck || version.hash !== before) this.byOthers.add(path);
      this.isEntangled ||= stuck !== undefined && after !== null;
      // Where someone has edited the run's own lines, their work cannot be told apart, and counts as part of the change.
      if (!stuck && version.bytes && (version.hash !== before || after !== written)) {
        const ownLines = this.withText({ ...stored, before: blobs.put(version.bytes) });
        if (version.hash !== before) this.ofRunAlone.set(path, ownLines);
        if (after !== written) this.remaining.set(path, ownLines);
      }
      await pace();
    }
  }

  /** Adds others' changes that are judged or that rename a file of the run's. Gives the new paths by the old. */
  async addOthers(
    sinceStart: readonly FileChange[],
    own: readonly NetChange[],
    isJudged: (file: Difference) => boolean,
  ): Promise<Map<string, string>> {
    const firstSeen = new Map(own.map(({ path, before }) => [path, before]));
    for (const { path, before } of sinceStart) {
      // Someone changed it before the run first did.
      if (firstSeen.has(path) && firstSeen.get(path) !== before) this.byOthers.add(path);
    }
    const theirs = sinceStart.filter(({ path }) => !this.ownPaths.has(path));
    const gone = own.filter(
      (change) =>
        change.after && (change.before || isWrittenByAgent(change)) && currentHash(this.checkout, change.path) === null,
    );
    const origins = await successorsOf(gone, theirs, this.blobs);
    for (const change of theirs) {
      this.byOthers.add(change.path);
      const [difference, origin] = [this.withText(change), origins.get(change.path)];
      if (!origin && !isJudged(difference)) continue;
      this.files.push(difference);
      const before = origin ? this.followRename(change, origin) : change.after;
      this.ofRunAlone.set(change.path, this.withText({ ...change, before, beforeMode: change.afterMode }));
    }
    for (const { path } of origins.values()) {
      // A file that the run created is now as absent as it was at the start, but its work stands.
      if (!this.ownPaths.has(path)) this.add({ path, before: null, after: null });
      this.ofRunAlone.set(path, this.unchanged(path));
    }
    return new Map([...origins].map(([to, { path }]) => [path, to]));
  }

  /** The file as it is now, on both sides. */
  unchanged(path: string): Difference {
    const { hash } = this.onDisk(path);
    return this.withText({ path, before: hash, after: hash });
  }

  /** The rename is not the run's, so it stays. Gives the file under its new name, without the run's lines. */
  private followRename({ after, afterMode }: FileChange, origin: NetChange): string | null {
    const { version, stuck } = withoutChanges(storedVersion(after, afterMode, this.blobs), origin.steps, this.blobs);
    this.isEntangled ||= stuck !== undefined;
    if (stuck || !version.bytes) return origin.before;
    const before = this.blobs.put(version.bytes);
    this.remaining.set(origin.path, this.withText({ path: origin.path, before, after }));
    return before;
  }

  private withText(stored: FileChange): Difference {
    const { path, before, after } = stored;
    return { path, before: textOrStandIn(this.blobs, before), after: textOrStandIn(this.blobs, after), stored };
  }

  private onDisk(path: string): { hash: string | null; mode?: number } {
    const { absolute, stats } = literalPath(this.checkout.roots, path);
    const content = stats && contentOf(absolute, stats);
    const hash = content ? this.blobs.put(content) : currentHash(this.checkout, path);
    return { hash, mode: hash === null ? undefined : stats?.mode };
  }
}
