// A run's changes on their way to a pull request: as a patch, and as a commit.
import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from 'diff';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import { type FileToCommit, gitMode, Repository, repositoryAround } from '../../checkout/commit';
import { isInOpenFolder, literalPath } from '../../checkout/literal-path';
import { hasMarkers } from '../../checkout/merge';
import { pathBelow } from '../../checkout/roots';
import {
  currentVersion,
  isKept,
  isSameContent,
  storedVersion,
  type Version,
  withoutChanges,
} from '../../checkout/versions';
import { BatonError } from '../../core/baton-error';
import type { Commit, CommitOptions } from '../../core/commit';
import { byPath } from '../../core/group-by';
import { t } from '../../core/l10n';
import type { RunState } from '../../core/state';
import { currentVerdict, isOwnChange } from '../../core/state-facts';
import type { Blobs, FileChange } from '../../core/workspace';
import { changesByFile, isDifferent, type NetChange } from '../../journal/changes';
import type { RunContext } from '../context';
import { changesUnderPlan } from '../plan-progress';
import { entriesFor } from '../../contract/scope';
import { differencesOnDisk } from '../verifying/differences';
import { commitNotes, doubtsAbout, nestingNotes } from './commit-notes';
import { mendedVersion, mendsOnlyOwnLines } from './mended';
import { returnedChanges } from './undo';

/** Settings of husky, pre-commit, lefthook, lint-staged and their kin, which decide what a commit runs. */
const HOOK_SETTINGS =
  /(?:^|\/)(?:\.(?:husky|githooks|lefthook(?:-local)?|cargo-husky|git-hooks)\/|(?:\.?(?:pre-commit-config|prek|lefthook(?:-local)?|simple-git-hooks|overcommit|huskyrc|lintstagedrc|nano-staged|commitlintrc|hk)|(?:husky|lint-staged|commitlint)\.config)(?:\.\w+)?$)/i;
const HOOK_KEYS = ['husky', 'simple-git-hooks', 'lint-staged', 'nano-staged', 'pre-commit', 'gitHooks', 'scripts'];
const Manifest = z.record(z.string(), z.unknown());

interface OwnFile extends FileToCommit {
  /** `after` has the user's edits of the run's lines. */
  isMended: boolean;
  /** Someone else has taken the change out of the file, as `git stash` does. */
  isGone: boolean;
}

type Write = FileChange & { seq: number };

/** The files in which Apply wrote conflict markers. */
const conflictedPaths = ({ state }: RunContext): Set<string> =>
  new Set(state.events.flatMap((event) => (event.type === 'applied' ? event.conflicts : [])));

/** The run's changes that were not undone, or that have come back since. */
async function standingChanges(run: RunContext): Promise<NetChange[]> {
  const returned = await returnedChanges(run);
  const changes = run.state.changes.map((change) => (returned.has(change) ? { ...change, undone: false } : change));
  return changesByFile({ ...run.state, changes });
}

/** For each file, the run's changes that were undone and the writes that undid them. */
function undoneWrites({ changes, events }: RunState): Map<string, Write[]> {
  const undone = byPath(changes.filter((change) => change.undone && isOwnChange({ ...change, undone: false })));
  const writes = events.flatMap((event) =>
    event.type === 'reverted' ? event.changes.map((change) => ({ ...change, seq: event.seq })) : [],
  );
  return byPath(
    writes.flatMap((write) => {
      const steps = undone.get(write.path)?.filter(({ undoneBy }) => undoneBy === write.seq) ?? [];
      return steps.length > 0 ? [...steps, write] : [];
    }),
  );
}

/** The file after each of the writes that led to `last`. */
function stagesOf(last: Version, writes: readonly Write[], blobs: Blobs): Version[] {
  const ordered = writes.toSorted((a, b) => a.seq - b.seq);
  return ordered.map((_, index) => withoutChanges(last, ordered.slice(index + 1), blobs).version);
}

/** Each file that the run changed, with and without the run's lines. What the user wrote elsewhere in it is in both. */
async function ownChanges(run: RunContext): Promise<OwnFile[]> {
  const { state, checkout, blobs } = run;
  const planned = new Set(state.approvedPlan ? changesUnderPlan(run).map(({ path }) => path) : []);
  const conflicted = conflictedPaths(run);
  // A commit may have been made before an Undo, and the next one must then take that work out again.
  const undone = undoneWrites(state);
  const files: OwnFile[] = [];
  for (const net of await standingChanges(run)) {
    const { path, steps: all } = net;
    // What a check did to a file of the plan, as a formatter does, is part of what was verified.
    const isPlanned = planned.has(path) && entriesFor(state.approvedPlan?.plan.files ?? [], path).length > 0;
    const steps = all.filter((step) => isOwnChange(step) || (isPlanned && !step.outside) || state.kept.has(path));
    if (steps.length === 0) continue;
    const { version: now } = await currentVersion(checkout, path);
    const mended = mendedVersion(run, path, steps);
    // An edit of the run's own lines that no verdict has seen stays the user's, and the run's version is taken.
    const isEdited = mended !== undefined || withoutChanges(now, steps, blobs).stuck !== undefined;
    const last = steps.at(-1);
    const written = isEdited && last ? storedVersion(last.after, last.afterMode, blobs) : now;
    const { version: before, stuck } = withoutChanges(written, steps, blobs);
    // Conflict markers are no version to go back to, and what the user has put in their place is the work of both.
    const isResolved = isEdited && conflicted.has(path) && hasMarkers(written.bytes);
    const after = isResolved ? now : mended?.bytes ? mended : written;
    const isUnclear = mended !== undefined && !(currentVerdict(state) && mendsOnlyOwnLines(before, written, mended));
    const isTakenBack = !isDifferent(net) || (isSameContent(before, after) && before.mode === after.mode && !stuck);
    const hasRevertedHunks = state.undos.some(({ event, paths }) => event.undone.length === 0 && paths.has(path));
    files.push({
      ...placeOf(run, path),
      before,
      after,
      isTakenBack,
      isMended: mended !== undefined,
      isGone: isTakenBack && isDifferent(net),
      hasOtherLines: !isSameContent(now, after),
      isEntangled: stuck !== undefined || isResolved || isUnclear || (isEdited && (hasRevertedHunks || !isKept(after))),
      stages: () => stagesOf(written, [...steps, ...(undone.get(path) ?? [])], blobs),
    });
  }
  // If all was undone, the plan's title would head a commit that does the opposite.
  if (files.length === 0) return files;
  const standing = new Set(files.map(({ path }) => path));
  for (const [path, writes] of undone) {
    if (standing.has(path) || !isInOpenFolder(checkout.roots, path)) continue;
    const { version: now } = await currentVersion(checkout, path);
    files.push({
      ...placeOf(run, path),
      before: now,
      after: now,
      isTakenBack: true,
      isMended: false,
      isGone: false,
      hasOtherLines: false,
      isEntangled: false,
      stages: () => stagesOf(now, writes, blobs),
    });
  }
  return files;
}

function placeOf({ checkout, privacy }: RunContext, path: string): Pick<OwnFile, 'path' | 'absolute' | 'isPrivate'> {
  const isPrivate = privacy.isPrivate(path) && privacy.why(path) !== 'born';
  return { path, absolute: literalPath(checkout.roots, path).absolute, isPrivate };
}

/** The run's changes as a patch for `git apply`, byte for byte. Binary files are named only. */
export async function patchOf(run: RunContext, include: (path: string) => boolean): Promise<Buffer> {
  const files = (await ownChanges(run)).filter(({ path, isTakenBack }) => !isTakenBack && include(path));
  return Buffer.concat(files.map(({ path, before, after }) => filePatch(path, before, after)));
}

function filePatch(path: string, before: Version, after: Version): Buffer {
  // Latin-1 has one character for each byte, so files in any encoding pass through unchanged.
  const textOf = ({ bytes }: Version): string => bytes?.toString('latin1') ?? '';
  const quoted = (name: string): string => (/["\\\p{Cc}]/u.test(name) ? JSON.stringify(name) : name);
  const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const [from, to] = [before.hash === null ? '/dev/null' : a, after.hash === null ? '/dev/null' : b];
  const [oldMode, newMode] = [gitMode(before.mode), gitMode(after.mode)];
  const lines = [`diff --git ${a} ${b}`];
  if (before.hash === null) lines.push(`new file mode ${newMode}`);
  else if (after.hash === null) lines.push(`deleted file mode ${oldMode}`);
  else if (oldMode !== newMode) lines.push(`old mode ${oldMode}`, `new mode ${newMode}`);
  if ([before, after].some((version) => !isKept(version) || version.bytes?.includes(0)))
    return Buffer.from(`${lines.join('\n')}\nBinary files ${from} and ${to} differ\n`);
  const patch = structuredPatch('', '', textOf(before), textOf(after), undefined, undefined, { context: 3 });
  if (patch.hunks.length > 0) lines.push(`--- ${from}`, `+++ ${to}`);
  const body = formatPatch(patch, FILE_HEADERS_ONLY);
  const hunks = patch.hunks.length > 0 ? body.slice(body.indexOf('@@')) : '';
  return Buffer.concat([Buffer.from(`${lines.join('\n')}\n`), Buffer.from(hunks, 'latin1')]);
}

/** The changed files that decide what git runs at a commit, with the user's full rights. */
export async function changedHooks(run: RunContext): Promise<string[]> {
  const folders = new Map<string, string>();
  const hooks: string[] = [];
  const changed = (await standingChanges(run)).filter(isDifferent);
  for (const { path, before } of changed) {
    const { absolute } = literalPath(run.checkout.roots, path);
    const top = repositoryAround(absolute);
    if (top === undefined) continue;
    const folder = folders.get(top) ?? (await new Repository(top).hooksFolder());
    folders.set(top, folder);
    const isManifest = /(?:^|\/)package\.json$/.test(path);
    const now = isManifest ? (await currentVersion(run.checkout, path)).version.bytes : undefined;
    const changesKeys = isManifest && hookKeysOf(run.blobs.get(before ?? '')) !== hookKeysOf(now);
    if (changesKeys || HOOK_SETTINGS.test(path) || pathBelow(folder, absolute) !== undefined) hooks.push(path);
  }
  return hooks;
}

function hookKeysOf(manifest: Buffer | undefined): string {
  const values = Manifest.safeParse(parse(manifest?.toString() ?? '')).data ?? {};
  return JSON.stringify(HOOK_KEYS.map((key) => values[key]));
}

/** Commits the run's changes alone, once in each repository that it changed. */
export async function commit(run: RunContext, { branch, message, trustHooks }: CommitOptions): Promise<Commit[]> {
  if (!run.services.host.trusted())
    throw new BatonError('untrusted', t('Baton changes no files in Restricted Mode. Trust this folder first.'));
  const hooks = trustHooks ? [] : await changedHooks(run);
  if (hooks.length > 0)
    throw new BatonError('refused', t('The run changed files that git runs at a commit: {0}', hooks.join(', ')));
  const doubts = doubtsAbout(run.state);
  const byRepository = new Map<string, FileToCommit[]>();
  const conflicted = conflictedPaths(run);
  const own = await ownChanges(run);
  if (own.some(({ isGone, isMended }) => isGone || isMended)) await refuseIfRenamed(run);
  for (const file of own) {
    if (conflicted.has(file.path) && hasMarkers(file.after.bytes))
      throw new BatonError(
        'conflict',
        t('Nothing was committed: {0} still has conflict markers. Resolve the conflict first.', file.path),
      );
    const top = repositoryAround(file.absolute);
    if (top === undefined && file.isTakenBack) continue;
    if (top === undefined)
      throw new BatonError('usage', t('Nothing was committed: {0} is not in a git repository.', file.path));
    if (!byRepository.get(top)?.push(file)) byRepository.set(top, [file]);
  }
  const text = message ?? (await commitMessage(run));
  const commits: Commit[] = [];
  for (const [top, files] of byRepository) {
    const made = await new Repository(top).commit(files, text, branch).catch((error: unknown) => {
      throw withEarlierCommits(error, commits);
    });
    if (!made) continue;
    made.notes.push(...nestingNotes(run, top));
    commits.push(made);
  }
  const changed = own.filter(({ isTakenBack }) => !isTakenBack);
  commits[0]?.notes.push(...(await commitNotes(run, changed, [...byRepository.keys()], doubts)));
  if (commits.length > 0) return commits;
  const gone = own.flatMap(({ path, isGone }) => (isGone ? path : [])).join(', ');
  if (gone)
    throw new BatonError(
      'usage',
      t(
        'Nothing was committed: the run’s changes are no longer in these files: {0}. If you stashed them or switched branches, bring them back first.',
        gone,
      ),
    );
  throw new BatonError('usage', t('This run has no change that is not committed, ignored or private.'));
}

/** The commit would lack a new file that was renamed, or have imports of a name that it does not hold. */
async function refuseIfRenamed(run: RunContext): Promise<void> {
  const { approvedPlan } = run.state;
  const [renamed] = approvedPlan ? (await differencesOnDisk(run, approvedPlan)).renamed : [];
  if (!renamed) return;
  throw new BatonError(
    'conflict',
    t(
      'Nothing was committed: {0} is now {1}, so the run’s changes alone may not work. Commit with git, or rename it back.',
      ...renamed,
    ),
  );
}

/** One repository's refusal does not take back the commit in another. */
function withEarlierCommits(error: unknown, commits: readonly Commit[]): unknown {
  if (commits.length === 0 || !(error instanceof BatonError)) return error;
  const paths = commits.flatMap((made) => made.paths).join(', ');
  const note = t('These files were already committed, in another repository: {0}', paths);
  return new BatonError(error.code, `${error.message}\n${note}`);
}

/** A commit is made to be pushed, so its message passes the gate, and holds nothing of a private plan. */
async function commitMessage({ state, boundary }: RunContext): Promise<string> {
  const { approvedPlan } = state;
  const plan = approvedPlan?.approval.private ? undefined : approvedPlan?.plan;
  const title = plan?.title ?? (approvedPlan ? t('Carry out a private plan') : state.title);
  const parts = [title, plan?.summary.trim()];
  return (await boundary.gate()).text(`${parts.filter(Boolean).join('\n\n')}\n`);
}
