// How the files on disk differ from those that the plan started from, whoever changed them.
import { currentHash } from '../../checkout/revert';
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
import type { ApprovedPlan } from '../../core/state';
import { isOwnChange } from '../../core/state-facts';
import type { Verdict } from '../../core/verdict';
import type { Blobs, FileChange } from '../../core/workspace';
import type { RunContext } from '../context';
import { changesUnderPlan, rulesOf } from '../plan-progress';
import { type Difference, DifferenceList, isWrittenByAgent } from './difference-list';
import { changesToVerify } from './work-tree';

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
  /** The new paths of the run's files that someone else has renamed. */
  renamed: ReadonlyMap<string, string>;
  /** Others have moved or deleted files and edited the run's lines, so the earlier lines may name files that are gone. */
  isHalfMoved: boolean;
  /** How each watched file differs from the start, whoever changed it. */
  sinceStart: FileChange[];
  lostTests: NonNullable<Verdict['lostTests']>;
  /** `byOthers` has files, or the snapshot from the start is gone. */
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
  const plan = rulesOf(run).normalized(approvedPlan.plan);
  const { base } = approvedPlan.approval;
  const own = base ? [] : changesUnderPlan(run);
  const list = new DifferenceList(run.checkout, inMemory(run.blobs));
  const { blobs, files, ownPaths, byOthers, remaining } = list;
  for (const change of base ? await changesToVerify(run, base, blobs) : []) list.add(change);
  await list.addOwn(own);

  const manifests = SCRIPT_FILES.map((name) => list.unchanged(run.checkout.inFirstRoot(name)));
  const testCommands = commandsBehind(commandsOfPlan(plan), [
    ...files,
    ...manifests.filter(({ path }) => !ownPaths.has(path)),
  ]);
  const found = await changesSinceStart(run, approvedPlan, blobs);
  const sinceStart = found?.filter(({ ignored, path }) => !ignored && !isReserved(path)) ?? [];
  const patches = patchesOf(plan);
  const isJudged = (file: Difference): boolean =>
    entriesFor(plan.files, file.path).length > 0 || patches.has(file.path) || altersTests(file, testCommands);
  const renamed = await list.addOthers(sinceStart, own, isJudged);

  // An approved test that is not on disk differs from what was approved, though not from the start.
  const listed = new Set(files.map(({ path }) => path));
  const applied = new Set(
    run.state.changes.flatMap(({ path, seq, effect }) =>
      seq > approvedPlan.since && isTestsEffect(effect) ? path : [],
    ),
  );
  for (const path of patches.keys()) {
    if ((base || applied.has(path)) && !listed.has(path)) files.push(list.unchanged(path));
  }
  const worked = new Set(own.filter(isWrittenByAgent).flatMap(({ path }) => [path, renamed.get(path) ?? path]));
  const hasWork = files.some((file) => worked.has(file.path) && withoutTheChange(file, testCommands) !== file.after);
  const isDeletedByOthers = ({ path, after }: FileChange): boolean => after === null && byOthers.has(path);
  return {
    files,
    ofRunAlone: hasWork ? files.map((file) => list.ofRunAlone.get(file.path) ?? file) : undefined,
    testCommands,
    blobs,
    byOthers: [...byOthers].sort(),
    ownPaths,
    remaining,
    renamed,
    isHalfMoved: list.isEntangled && (renamed.size > 0 || sinceStart.some(isDeletedByOthers)),
    sinceStart,
    lostTests: lostTests(run, patches.keys(), sinceStart),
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
