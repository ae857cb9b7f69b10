import type { Root } from '../core/workspace';
import { fields, readOnlyGit } from './git';
import { readOuterRules } from './ignore-rules';
import { DEPENDENCY_FOLDERS } from './walk';

export interface GitStatus {
  /** Undefined when HEAD is detached. */
  branch: string | undefined;
  /** Paths from the root, each with git's letters for its state, such as `M` or `??`. */
  uncommitted: { state: string; path: string }[];
}

/** Undefined outside a repository, and without git. */
export async function gitStatus(root: Root, signal: AbortSignal): Promise<GitStatus | undefined> {
  const git = readOuterRules(root.path).inRepository ? await readOnlyGit(root, signal) : undefined;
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
