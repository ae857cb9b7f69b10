// What the user is told with a commit: each way in which it may differ from what the verdict judged.
import { resolve } from 'node:path';
import { isCommitted, Repository, repositoryAround } from '../../checkout/commit';
import { literalPath } from '../../checkout/literal-path';
import { pathBelow } from '../../checkout/roots';
import { headline } from '../../core/headline';
import { t } from '../../core/l10n';
import type { RunState } from '../../core/state';
import { currentVerdict } from '../../core/state-facts';
import type { RunContext } from '../context';

const MAX_NAMES = 10;

interface CommittedFile {
  path: string;
  isMended: boolean;
}

/** `tops` are the repositories that were committed to, and `doubts` what `doubtsAbout` gave before that. */
export async function commitNotes(
  run: RunContext,
  files: readonly CommittedFile[],
  tops: readonly string[],
  doubts: readonly string[],
): Promise<string[]> {
  const leftOut = doubts.length === 0 ? await uncommittedNotes(run, tops) : [];
  return [...authorNotes(run, files), ...(await verdictNotes(run, files)), ...leftOut, ...doubts];
}

/** The outer repository still points at a submodule's old commit, which is not what was verified. */
export function nestingNotes({ checkout }: RunContext, top: string): string[] {
  const outer = repositoryAround(top);
  const isInWorkspace = checkout.roots.some(({ path }) => pathBelow(path, top));
  const name = outer && isInWorkspace && pathBelow(outer, top);
  return name
    ? [t('This commit is in the repository {0}. If that is a submodule, commit {0} in the outer repository too.', name)]
    : [];
}

/** A commit is easily taken for what passed the verdict, so the user is told when it is not. */
export function doubtsAbout(state: RunState): string[] {
  if (!state.verdict) return state.approvedPlan ? [t('These changes have no verdict yet.')] : [];
  const { verdict } = state.verdict;
  return [
    verdict.state === 'failed' && headline(verdict),
    !currentVerdict(state) && t('Files have changed since the verdict, so it may not hold for this commit.'),
  ].filter((doubt) => doubt !== false);
}

/** A planned file is committed as it was verified, though a part of its change may be the user's. */
function authorNotes({ state }: RunContext, files: readonly CommittedFile[]): string[] {
  const unknown = new Set(state.changes.flatMap(({ path, author, undone }) => (author && !undone ? path : [])));
  const paths = files.flatMap(({ path }) => (unknown.has(path) && !state.kept.has(path) ? path : []));
  return paths.length > 0
    ? [t('These also changed while a command ran, so the commit may have lines of yours: {0}', paths.join(', '))]
    : [];
}

/** What the verdict covered beyond the run's own lines in these files. */
async function verdictNotes({ state, checkout }: RunContext, files: readonly CommittedFile[]): Promise<string[]> {
  const verdict = state.verdict?.verdict;
  if (!verdict) return [];
  const present = new Set(files.map(({ path }) => path));
  const missing = verdict.changed.flatMap(({ path }) => (present.has(path) ? [] : path)).join(', ');
  const mended = files.flatMap(({ path, isMended }) => (isMended ? path : []));
  const others: string[] = [];
  for (const path of verdict.byOthers ?? [])
    if (!mended.includes(path) && !(await isCommitted(literalPath(checkout.roots, path).absolute))) others.push(path);
  return [
    mended.length > 0 &&
      t('Later edits of the run’s lines are included, as they were in the verdict: {0}', mended.join(', ')),
    missing && t('The verdict also covered changes to these files, which this commit does not have: {0}', missing),
    others.length > 0 &&
      t(
        'The verdict also covered changes that the run did not make, which this commit does not add: {0}',
        others.join(', '),
      ),
  ].flatMap((note) => note || []);
}

/** The change may need work that was uncommitted before the run began, such as an earlier run's. */
async function uncommittedNotes({ state, checkout }: RunContext, tops: readonly string[]): Promise<string[]> {
  const verdict = state.verdict?.verdict;
  if (!verdict || verdict.state === 'unverified') return [];
  // Other notes name these.
  const named = new Set([
    ...tops,
    ...(verdict.byOthers ?? []).map((path) => literalPath(checkout.roots, path).absolute),
  ]);
  const names: string[] = [];
  for (const top of tops)
    for (const name of await new Repository(top).uncommitted())
      if (!named.has(resolve(top, name)) && !name.split('/').includes('.baton')) names.push(name);
  if (names.length === 0) return [];
  const more = names.length > MAX_NAMES ? [t('and {0} more', names.length - MAX_NAMES)] : [];
  const listed = [...names.slice(0, MAX_NAMES), ...more].join(', ');
  return [t('The checks ran with uncommitted work in these files, so the commit alone may not pass them: {0}', listed)];
}
