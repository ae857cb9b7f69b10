import { quote } from 'shell-quote';
import { t } from '../core/l10n';
import type { GitChange, GitHead, IndexChange } from '../core/undo';
import type { Root } from '../core/workspace';
import { fields, plainGit, readOnlyGit } from './git';
import { readOuterRules } from './ignore-rules';
import { DEPENDENCY_FOLDERS } from './folders';

export interface GitState {
  head: GitHead;
  /** The root's path relative to the top of the repository. */
  prefix: string;
  /** Where the index differs from HEAD, each side as `MODE OBJECT`. */
  staged: Map<string, { head: string; index: string }>;
}

/** Quicker than asking git. */
export const isInRepository = ({ path }: Root): boolean => readOuterRules(path).inRepository;

/** Undefined outside a repository, and before its first commit. */
export async function gitState(root: Root): Promise<GitState | undefined> {
  const git = isInRepository(root) ? plainGit(root) : undefined;
  // The brackets make it a pattern, which may match nothing.
  const names = await git?.([
    'rev-parse',
    '--show-prefix',
    'HEAD',
    '--glob=refs/stas[h]',
    '--symbolic-full-name',
    'HEAD',
  ]);
  const raw = names && (await git?.(['diff-index', '--cached', '-z', '--raw', '--no-renames', 'HEAD', '--']));
  if (!names || !raw) return undefined;
  const [prefix = '', commit = '', ...rest] = names.toString().split('\n').slice(0, -1);
  const branch = /^refs\/heads\/(.+)/.exec(rest.pop() ?? '')?.[1];
  const staged: GitState['staged'] = new Map();
  const records = fields(raw);
  for (let at = 0; at + 1 < records.length; at += 2) {
    const [headMode, indexMode, head, index, status] = records[at]?.slice(1).split(' ') ?? [];
    if (status !== 'U')
      staged.set(records[at + 1] ?? '', { head: `${headMode} ${head}`, index: `${indexMode} ${index}` });
  }
  return { head: { commit, branch, stash: rest[0] }, prefix, staged };
}

/** Undefined if nothing changed. */
export function gitChange(before: GitState, after: GitState): GitChange | undefined {
  const { commit } = after.head;
  const earlier = before.head.commit === commit ? before.staged : new Map<string, never>();
  const index = [...new Map([...earlier, ...after.staged])]
    .map(([path, { head }]) => ({
      path,
      before: before.staged.get(path)?.index ?? head,
      after: after.staged.get(path)?.index ?? head,
      head,
      commit,
    }))
    .filter((change) => change.before !== change.after);
  const same = index.length === 0 && JSON.stringify(before.head) === JSON.stringify(after.head);
  return same ? undefined : { before: before.head, after: after.head, index };
}

/** How to take back `changes` (oldest first), where neither HEAD nor the entry has moved on since. */
export function planUnstaging(now: GitState, changes: readonly IndexChange[]): IndexChange[] {
  const planned = new Map<string, IndexChange>();
  for (const { path, before, after, head, commit } of changes.toReversed()) {
    if (commit !== now.head.commit) continue;
    const later = planned.get(path);
    const current = later?.after ?? now.staged.get(path)?.index ?? head;
    if (current === after) planned.set(path, { path, before: later?.before ?? after, after: before, head, commit });
  }
  return [...planned.values()].filter(({ before, after }) => before !== after);
}

/** False if git refuses, as it does while another git holds the index. */
export async function setIndex(root: Root, changes: readonly IndexChange[]): Promise<boolean> {
  const git = await readOnlyGit(root);
  const input = changes.map(({ path, after }) => `${after}\t${path}\0`).join('');
  return (await git?.(['update-index', '-z', '--index-info'], input)) !== undefined;
}

const short = (commit: string): string => commit.slice(0, 12);
const placeOf = ({ branch, commit }: GitHead): string => branch ?? short(commit);
const isSamePlace = (a: GitHead, b: GitHead): boolean => a.branch === b.branch && a.commit === b.commit;

/** What `changes` (oldest first) did to HEAD and the stash, which Undo leaves, and how to take that back. */
export async function leftInGit(root: Root, { head: now }: GitState, changes: readonly GitChange[]): Promise<string[]> {
  const notes: string[] = [];
  const moves = changes.filter(({ before, after }) => !isSamePlace(before, after));
  const [start, end] = [moves[0]?.before, moves.at(-1)?.after];
  if (start && end && !isSamePlace(start, now) && !isSamePlace(start, end)) notes.push(headNote(start, end, now));

  const stashes = changes.filter(({ before, after }) => before.stash !== after.stash);
  const [old, newest] = [stashes[0]?.before.stash, stashes.at(-1)?.after.stash];
  if (old === newest || now.stash !== newest) return notes;
  const entries = (await plainGit(root)?.(['rev-list', '--walk-reflogs', 'refs/stash']))?.toString() ?? '';
  notes.push(
    old === undefined || entries.includes(old)
      ? t('Left in git: what the run stashed. To remove the newest entry: {0}', 'git stash drop')
      : t('Left in git: the run removed an entry from the stash. To put it back: {0}', `git stash store ${short(old)}`),
  );
  return notes;
}

function headNote(start: GitHead, end: GitHead, now: GitHead): string {
  if (!isSamePlace(end, now))
    return t(
      'Left in git: the run moved HEAD from {0} to {1}, and it has moved since. To see each step: {2}',
      short(start.commit),
      short(end.commit),
      'git reflog',
    );
  const reset = `git reset ${short(start.commit)}`;
  if (start.branch === end.branch)
    return t(
      'Left in git: the run committed or reset on {0}. To go back and keep your files: {1}',
      placeOf(end),
      reset,
    );
  // `git switch` refuses files that differ from the commit it leaves, as they now do.
  const point = start.branch
    ? `git symbolic-ref HEAD ${quote([`refs/heads/${start.branch}`])}`
    : `git update-ref --no-deref HEAD ${short(start.commit)}`;
  const back =
    start.branch && start.commit === end.commit ? `git switch ${quote([start.branch])}` : `${point} && ${reset}`;
  return t(
    'Left in git: the run switched from {0} to {1}. To go back and keep your files: {2}',
    placeOf(start),
    placeOf(end),
    back,
  );
}

export interface GitStatus {
  /** Undefined when HEAD is detached. */
  branch: string | undefined;
  /** Paths from the root, each with git's letters for its state, such as `M` or `??`. */
  uncommitted: { state: string; path: string }[];
}

/** Undefined outside a repository, and without git. */
export async function gitStatus(root: Root, signal: AbortSignal): Promise<GitStatus | undefined> {
  const git = isInRepository(root) ? await readOnlyGit(root, signal) : undefined;
  if (!git) return undefined;
  const options = ['--porcelain', '-z', '--branch', '--no-ahead-behind', '--no-renames', '--ignore-submodules'];
  const left = [...DEPENDENCY_FOLDERS].map((name) => `:(exclude,glob)**/${name}/**`);
  const [status, prefix] = await Promise.all([
    git(['status', ...options, '--untracked-files=all', '--', '.', ...left]),
    git(['rev-parse', '--show-prefix']),
  ]);
  const [header, ...entries] = fields(status);
  if (header === undefined || !prefix) return undefined;
  // An entry is two letters, a space, and the path from the top of the repository.
  const start = 3 + prefix.toString().replace(/\n$/, '').length;
  return {
    branch: /^## (?:No commits yet on )?(?!HEAD \()(.+?)(?:\.\.\..*)?$/s.exec(header)?.[1],
    uncommitted: entries.map((entry) => ({ state: entry.slice(0, 2).trim(), path: entry.slice(start) })),
  };
}
