// How the files on disk differ from those that the plan started from, whoever changed them.
import { contentOf } from '../../checkout/file-bytes';
import { literalPath } from '../../checkout/literal-path';
import { currentHash } from '../../checkout/revert';
import { storedVersion, withoutChanges } from '../../checkout/versions';
import type { TextChange } from '../../contract/change';
import { patchesOf } from '../../contract/changed-lines';
import { commandsOfPlan } from '../../contract/proof';
import { isReserved } from '../../contract/rules';
import { entriesFor } from '../../contract/scope';
import { commandsBehind } from '../../contract/weakening/scripts';
import { altersTests, withoutTheChange } from '../../contract/weakening/test-files';
import { BatonError } from '../../core/baton-error';
import { isTestsEffect } from '../../core/effect-ids';
import { sha256 } from '../../core/hash';
import { pace } from '../../core/pace';
import type { ApprovedPlan } from '../../core/state';
import { isOwnChange } from '../../core/state-facts';
import type { Verdict } from '../../core/verdict';
import type { Blobs, FileChange } from '../../core/workspace';
import { textOrStandIn } from '../../journal/changes';
import type { RunContext } from '../context';
import { changesUnderPlan, rulesOf } from '../plan-progress';
import { successorsOf } from './successors';
import { changesToVerify } from './work-tree';

export interface Difference extends TextChange {
  stored: FileChange;
}

export interface Differences {
  /** Those of the changed files, the planned files and the tests that differ from the start. */
  files: Difference[];
  /**
   * The same files, each compared with how it is without the run's own lines, so that what others wrote is on both
   * sides. Absent if the run has no work of its own, as when the user has carried out the plan by hand.
   */
  ofRunAlone?: Difference[];
  testCommands: string[];
  /** Holds the old and new content of each file. */
  blobs: Blobs;
  /** The files that the user, another run or any other program has changed since the start. */
  byOthers: string[];
  /** The files in which the run's own changes stand. */
  ownPaths: ReadonlySet<string>;
  /** What is left of the run's lines in the files that were edited after it, where the two can be told apart. */
  remaining: ReadonlyMap<string, TextChange>;
  /** How each watched file differs from the start, whoever changed it. */
  sinceStart: FileChange[];
  lostTests: NonNullable<Verdict['lostTests']>;
  /** There are such files, or that could not be found out. */
  othersChanged: boolean;
}

/** Their scripts are what `npm test` and `make check` really run. */
const SCRIPT_FILES = ['package.json', 'Makefile'];

/** A blob store in memory, for contents that are only needed for a comparison and should not be kept with the run. */
export function inMemory(fallback: Blobs): Blobs {
  const contents = new Map<string, Buffer>();
  return {
    put(content) {
      const bytes = Buffer.from(content);
      const hash = sha256(bytes);
      contents.set(hash, bytes);
      return hash;
    },
    get: (hash) => contents.get(hash) ?? fallback.get(hash),
  };
}

/** Compares the disk with the files at the first approval, so that a verdict takes in hand edits too. */
export async function differencesOnDisk(run: RunContext, approvedPlan: ApprovedPlan): Promise<Differences> {
  const { checkout } = run;
  const rules = rulesOf(run);
  const plan = rules.normalized(approvedPlan.plan);
  const blobs = inMemory(run.blobs);
  const withText = (stored: FileChange): Difference => ({
    path: stored.path,
    before: textOrStandIn(blobs, stored.before),
    after: textOrStandIn(blobs, stored.after),
    stored,
  });
  const onDisk = (path: string): { hash: string | null; mode?: number } => {
    const { absolute, stats } = literalPath(checkout.roots, path);
    const content = stats && contentOf(absolute, stats);
    const hash = content ? blobs.put(content) : currentHash(checkout, path);
    return { hash, mode: hash === null ? undefined : stats?.mode };
  };
  const unchanged = (path: string): Difference => {
    const { hash } = onDisk(path);
    return withText({ path, before: hash, after: hash });
  };

  const { base } = approvedPlan.approval;
  const files = base ? (await changesToVerify(run, base, blobs)).map(withText) : [];
  const own = base ? [] : changesUnderPlan(run);
  const ownPaths = new Set([...own, ...files].map(({ path }) => path));
  const alone = new Map<string, Difference>();
  const remaining = new Map<string, Difference>();
  const byOthers = new Set<string>();
  for (const { path, before, after: written, steps } of own) {
    const { hash: after, mode: afterMode } = onDisk(path);
    const beforeMode = steps[0]?.beforeMode;
    const modeChanged = before !== null && beforeMode !== undefined && beforeMode !== afterMode;
    const stored = { path, before, after, beforeMode, afterMode };
    if (before !== after || modeChanged) files.push(withText(stored));
    // It is as the run found it, but someone may have changed it before that.
    else ownPaths.delete(path);
    const { version, stuck } = withoutChanges(storedVersion(after, afterMode, blobs), steps, blobs);
    if (stuck || version.hash !== before) byOthers.add(path);
    // Where someone has edited the run's own lines, their work cannot be told apart, and counts as part of the change.
    if (!stuck && version.bytes && (version.hash !== before || after !== written)) {
      const ownLines = withText({ ...stored, before: blobs.put(version.bytes) });
      if (version.hash !== before) alone.set(path, ownLines);
      if (after !== written) remaining.set(path, ownLines);
    }
    await pace();
  }

  const manifests = SCRIPT_FILES.map((name) => unchanged(checkout.inFirstRoot(name)));
  const testCommands = commandsBehind(commandsOfPlan(plan), [
    ...files,
    ...manifests.filter(({ path }) => !ownPaths.has(path)),
  ]);
  const found = await changesSinceStart(run, approvedPlan, blobs);
  const firstSeen = new Map(own.map(({ path, before }) => [path, before]));
  const sinceStart = found?.filter(({ ignored, path }) => !ignored && !isReserved(path)) ?? [];
  const gone = own.filter(({ path, before, after }) => before && after && currentHash(checkout, path) === null);
  const renamed = await successorsOf(
    gone,
    sinceStart.filter(({ path }) => !ownPaths.has(path)),
    blobs,
  );
  for (const change of sinceStart) {
    // Someone changed it before the run first did.
    if (firstSeen.has(change.path) && firstSeen.get(change.path) !== change.before) byOthers.add(change.path);
    if (ownPaths.has(change.path)) continue;
    byOthers.add(change.path);
    const difference = withText(change);
    const isPlanned = entriesFor(plan.files, change.path).length > 0 || patchesOf(plan).has(change.path);
    const origin = renamed.get(change.path);
    if (!origin && !isPlanned && !altersTests(difference, testCommands)) continue;
    files.push(difference);
    let before = change.after;
    if (origin) {
      // The rename is not the run's, so it stays, and the run's lines come out of the file under its new name.
      const now = storedVersion(change.after, change.afterMode, blobs);
      const { version, stuck } = withoutChanges(now, origin.steps, blobs);
      before = !stuck && version.bytes ? blobs.put(version.bytes) : origin.before;
    }
    alone.set(change.path, withText({ ...change, before, beforeMode: change.afterMode }));
  }
  // An approved test that is not on disk differs from what was approved, though not from the start.
  const listed = new Set(files.map(({ path }) => path));
  const applied = new Set(
    run.state.changes.flatMap(({ path, seq, effect }) =>
      seq > approvedPlan.since && isTestsEffect(effect) ? path : [],
    ),
  );
  for (const path of patchesOf(plan).keys()) {
    if ((base || applied.has(path)) && !listed.has(path)) files.push(unchanged(path));
  }
  const worked = new Set(
    own.flatMap(({ path, steps }) =>
      steps.some((step) => isOwnChange(step) && !isTestsEffect(step.effect)) ? path : [],
    ),
  );
  const hasWork = files.some((file) => worked.has(file.path) && withoutTheChange(file, testCommands) !== file.after);
  for (const { path } of renamed.values()) alone.set(path, unchanged(path));
  return {
    files,
    ofRunAlone: hasWork ? files.map((file) => alone.get(file.path) ?? file) : undefined,
    testCommands,
    blobs,
    byOthers: [...byOthers].sort(),
    ownPaths,
    remaining,
    sinceStart,
    lostTests: lostTests(run, patchesOf(plan).keys(), sinceStart),
    othersChanged: found === undefined || byOthers.size > 0,
  };
}

/** Undefined if the files at the start are no longer known. */
export async function changesSinceStart(
  run: RunContext,
  { start }: ApprovedPlan,
  blobs: Blobs = inMemory(run.blobs),
): Promise<FileChange[] | undefined> {
  return start && run.checkout.snapshots.changesSince(start.snapshot, start.scope, blobs).catch(ifPruned);
}

/** Those of the plan's test files that the run left in place, and that are gone. */
function lostTests(
  { state, checkout }: RunContext,
  paths: Iterable<string>,
  sinceStart: readonly FileChange[],
): Differences['lostTests'] {
  return [...paths].flatMap((path) => {
    const last = state.changes.findLast((change) => change.path === path && isOwnChange(change));
    if (!last?.after || currentHash(checkout, path) !== null) return [];
    const moved = sinceStart.find(({ before, after }) => before === null && after === last.after);
    return moved ? { path, to: moved.path } : { path };
  });
}

function ifPruned(error: unknown): undefined {
  if (error instanceof BatonError && error.code === 'journal') return undefined;
  throw error;
}
