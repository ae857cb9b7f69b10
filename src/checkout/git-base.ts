// How the work tree differs from a commit, whoever changed it.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { BatonError } from '../core/baton-error';
import { sha256 } from '../core/hash';
import { t } from '../core/l10n';
import { pace } from '../core/pace';
import type { Blobs, FileChange, Root, Workspace } from '../core/workspace';
import { contentOf, hashOf } from './file-bytes';
import { changedSince, committedContents, type Git, plainGit, readBlobs, readOnlyGit, throwIfGitRefuses } from './git';
import { gitMode } from './commit';
import { resolveLinks } from './home';
import { literalPath } from './literal-path';
import { foreignFolders, pathBelow, prefixOf, repositoryOf } from './roots';
import { changedSubmodules } from './submodules';

/** By the name of each open folder, the commit that its files are compared with. */
export type BaseCommits = Record<string, string>;

const HASHES_ONLY: Blobs = { put: sha256, get: () => undefined };

/** Where HEAD parted from `ref`, in each open folder that is in a repository. */
export async function mergeBases({ roots }: Workspace, ref: string): Promise<BaseCommits> {
  const commits: BaseCommits = {};
  for (const root of roots) {
    const git = plainGit(root);
    const line = async (...args: string[]): Promise<string | undefined> => (await git?.(args))?.toString().trim();
    const [isInside, commit, merging] = await Promise.all([
      line('rev-parse', '--is-inside-work-tree'),
      line('rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`),
      line('rev-parse', '--verify', '--quiet', 'MERGE_HEAD'),
    ]);
    if (isInside !== 'true') {
      await throwIfGitRefuses(root);
      continue;
    }
    if (!commit)
      throw new BatonError('usage', t('git knows no commit "{0}". Name a branch, tag or commit that it has.', ref));
    // The files of an unfinished merge already hold the other side's commits, which are then no part of the change.
    const base = await line('merge-base', commit, 'HEAD', ...(merging ? [merging] : []));
    if (!base)
      throw new BatonError(
        'usage',
        t('"{0}" and HEAD have no commit in common. If this is a shallow clone, fetch its whole history.', ref),
      );
    commits[root.name] = base;
  }
  if (Object.keys(commits).length > 0) return commits;
  throw new BatonError(
    'usage',
    t('Changes are verified against a commit, and this folder is not in a git repository.'),
  );
}

/** A file's text at the base, if it was there. */
export async function textAtBase(
  workspace: Workspace,
  commits: BaseCommits,
  path: string,
): Promise<string | undefined> {
  for (const root of workspace.roots) {
    const [commit, prefix] = [commits[root.name], prefixOf(workspace.roots, root)];
    if (commit === undefined || !path.startsWith(prefix)) continue;
    const [content] = (await committedContents(root, commit, [path.slice(prefix.length)])).values();
    return content && workspace.decode(path, content);
  }
  return undefined;
}

/**
 * New files count unless git ignores them. Both sides of each change are put into `blobs`. A file that git was told to
 * take as unchanged, as local settings often are, is compared only if `mustCompare` says so.
 */
export async function changesSinceBase(
  workspace: Workspace,
  commits: BaseCommits,
  blobs: Blobs,
  mustCompare: (path: string) => boolean,
): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  for (const root of workspace.roots) {
    const commit = commits[root.name];
    if (commit !== undefined) changes.push(...(await changesIn(workspace.roots, root, commit, blobs, { mustCompare })));
  }
  return changes;
}

/** The files of a root's repository that differ from the commit and lie in no open folder, as paths from its top. */
export async function changedAround({ roots }: Workspace, root: Root, commit: string): Promise<string[]> {
  if (existsSync(join(root.path, '.git'))) return [];
  const up = (await plainGit(root)?.(['rev-parse', '--show-cdup']))?.toString().trim();
  const top: Root = { name: root.name, path: resolve(resolveLinks(root.path), up ?? '') };
  // A repository of the whole home folder holds the user's settings, and is no project.
  if (!up || pathBelow(repositoryOf(root.path), top.path) === undefined) return [];
  if (roots.some(({ path }) => resolveLinks(path) === top.path)) return [];
  const changes = await changesIn([top], top, commit, HASHES_ONLY, { foreign: foreignFolders(roots, top) });
  return changes.map(({ path }) => path);
}

/** The submodules below a root that are at another commit than the base has for them, or that have changed files. */
export function submodulesSinceBase(root: Root, commit: string): Promise<string[]> {
  return changedSubmodules(
    root,
    commit,
    async (submodule, head) => (await changesIn([submodule], submodule, head, HASHES_ONLY, {})).length > 0,
  );
}

interface Scope {
  /** Folders to leave out. */
  foreign?: readonly string[];
  mustCompare?: (path: string) => boolean;
}

async function changesIn(
  roots: readonly Root[],
  root: Root,
  commit: string,
  blobs: Blobs,
  { foreign = foreignFolders(roots, root), mustCompare }: Scope,
): Promise<FileChange[]> {
  const git = await readOnlyGit(root);
  const [exists, listed, index, fileMode] = await Promise.all([
    git?.(['cat-file', '-e', commit]),
    git && changedSince(git, commit),
    mustCompare && git?.(['ls-files', '-z', '-v', '--stage']),
    git?.(['config', '--type=bool', 'core.fileMode']),
  ]);
  if (!git || !exists || !listed)
    throw new BatonError('usage', t('git could not compare {0} with the commit {1}.', root.path, commit.slice(0, 12)));
  // A small letter marks assume-unchanged, and S skip-worktree. A sparse checkout has no file for the latter.
  for (const record of index?.toString().match(/(?<=^|\0)[a-zS] [^\0]*/g) ?? []) {
    const [, mode = '', blob = '', name] = /^[a-zS] (1[02]\d+) (\w+) 0\t(.*)$/s.exec(record) ?? [];
    if (name === undefined || listed.has(name)) continue;
    const path = prefixOf(roots, root) + name;
    if (mustCompare?.(path) && (record.startsWith('h') || literalPath(roots, path).stats))
      listed.set(name, { blob, mode });
  }
  const files = [...listed].filter(([name]) => !foreign.some((folder) => name.startsWith(`${folder}/`)));
  const contents = await readBlobs(git, [...new Set(files.flatMap(([, entry]) => entry?.blob ?? []))]);
  const keepsModes = fileMode?.toString().trim() !== 'false';
  const changes: FileChange[] = [];
  for (const [name, entry] of files.sort(([a], [b]) => (a < b ? -1 : 1))) {
    await pace();
    const path = prefixOf(roots, root) + name;
    const { absolute, stats: found } = literalPath(roots, path);
    const stats = found?.isDirectory() ? undefined : found;
    const [old, now] = [entry && contents.get(entry.blob), stats && contentOf(absolute, stats)];
    if (entry && !old)
      throw new BatonError('usage', t('git could not read {0} at the commit {1}.', path, commit.slice(0, 12)));
    const sameMode = !keepsModes || entry?.mode === gitMode(stats?.mode);
    if (!entry && !stats) continue;
    if (entry && old && now && sameMode && (await isUnchanged(git, absolute, entry.blob, old, now))) continue;
    changes.push({
      path,
      before: old ? blobs.put(old) : null,
      after: now ? blobs.put(now) : stats ? hashOf(absolute, stats) : null,
      beforeMode: entry && (stats && sameMode ? stats.mode : Number.parseInt(entry.mode, 8) || undefined),
      afterMode: stats?.mode,
    });
  }
  return changes;
}

/** git also lists files that were only touched, and a checkout may have other line endings than the commit. */
async function isUnchanged(git: Git, absolute: string, blob: string, old: Buffer, now: Buffer): Promise<boolean> {
  if (old.equals(now)) return true;
  if (old.toString('latin1') !== now.toString('latin1').replaceAll('\r\n', '\n')) return false;
  return (await git(['hash-object', '--', absolute]))?.toString().trim() === blob;
}
