import type { ApprovedPlan, RecordedChange, RunState } from '../core/state';
import type { Blobs, FileChange } from '../core/workspace';
import { decodeText } from '../checkout/encoding';

/** The combined effect of a run's changes to one file, without those that were undone. */
export interface NetChange {
  path: string;
  before: string | null;
  after: string | null;
  /** Each change to the file, oldest first. */
  steps: RecordedChange[];
}

/** Files that differ from how they were at the event `since`. */
export function netChanges(state: RunState, since = 0): NetChange[] {
  return changesByFile(state, since).filter(isDifferent);
}

export const isDifferent = ({ before, after, steps }: NetChange): boolean =>
  before !== after || steps[0]?.beforeMode !== steps.at(-1)?.afterMode;

/** Files that have changed since the event `since`, even if they have then been changed back. */
export function changesByFile(state: RunState, since = 0): NetChange[] {
  const nets = new Map<string, NetChange>();
  for (const change of state.changes) {
    if (change.undone || change.byproduct || change.seq <= since) continue;
    const net = nets.get(change.path) ?? { path: change.path, before: change.before, after: null, steps: [] };
    net.after = change.after;
    net.steps.push(change);
    nets.set(change.path, net);
  }
  return [...nets.values()];
}

/** Empty for no file, and for one that is binary or was too big to keep. */
export function blobText(blobs: Blobs, hash: string | null): string {
  const bytes = hash === null ? undefined : blobs.get(hash);
  return (bytes && decodeText(bytes)?.text) ?? '';
}

const STAND_IN = /^\[not text: [\da-f]{64}\]$/;

/** A blob's text, or null for no file. One that is binary or was too big to keep gets a placeholder with its hash. */
export function textOrStandIn(blobs: Blobs, hash: string | null): string | null {
  const bytes = hash === null ? undefined : blobs.get(hash);
  return hash === null ? null : ((bytes && decodeText(bytes)?.text) ?? `[not text: ${hash}]`);
}

export const isStandIn = (text: string): boolean => STAND_IN.test(text);

/** The files that have been created, changed or deleted under this plan, unless that was undone. */
export function touchedFiles({ changes }: RunState, approvedPlan: ApprovedPlan | undefined): Set<string> {
  return new Set(
    changes.flatMap(({ path, seq, undone }) => (approvedPlan && seq > approvedPlan.since && !undone ? path : [])),
  );
}

/** Whether each step starts from what the one before it left, which shows that nobody else wrote the file between. */
export const isUnbroken = (steps: readonly Pick<FileChange, 'before' | 'after'>[]): boolean =>
  steps.slice(1).every((step, index) => step.before === steps[index]?.after);

/** Whether the steps lead exactly to the change. They do not if the file was merged, or the user edited it. */
export const addUpTo = (steps: readonly FileChange[], { before, after }: FileChange): boolean =>
  isUnbroken([{ before, after: before }, ...steps, { before: after, after }]);
