import { devNull } from 'node:os';
import { BatonError } from '../core/baton-error';
import { t } from '../core/l10n';
import type { Root, Workspace } from '../core/workspace';
import { decodeText } from './encoding';
import { contentOf } from './file-bytes';
import { unifiedDiff } from './line-diff';
import { literalPath } from './literal-path';
import { childEnvironment } from '../commands/process';
import { findProgram, runProgram } from '../commands/programs';
import { foreignFolders, prefixOf } from './roots';
import { pace } from '../core/pace';
import { DEPENDENCY_FOLDERS } from './folders';

const MAX_DIFF_CHARACTERS = 2_000_000;
const FILES_PER_READ = 100;
export const SUBMODULE_MODE = '160000';
const NO_FILE_MODE = '000000';

export type Git = (args: readonly string[], input?: string) => Promise<Buffer | undefined>;

/** The working tree against HEAD, new files included. git only names the files and gives their old bytes. */
export async function gitDiff(workspace: Workspace, include: (path: string) => boolean): Promise<string> {
  const { roots } = workspace;
  let diff: string | undefined;
  for (const root of roots) {
    const git = await readOnlyGit(root);
    const changed = git && (await changedSince(git, 'HEAD'));
    if (!changed) {
      await throwIfGitRefuses(root);
      continue;
    }
    diff ??= '';
    const foreign = foreignFolders(roots, root);
    const files = [...changed.keys()]
      .filter((relative) => !foreign.some((folder) => relative.startsWith(`${folder}/`)))
      .sort()
      .map((relative) => ({ path: prefixOf(roots, root) + relative, blob: changed.get(relative)?.blob }))
      .filter(({ path }) => include(path));
    for (let start = 0; start < files.length; start += FILES_PER_READ) {
      const some = files.slice(start, start + FILES_PER_READ);
      const olds = await readBlobs(
        git,
        some.flatMap(({ blob }) => blob ?? []),
      );
      for (const { path, blob } of some) {
        if (diff.length > MAX_DIFF_CHARACTERS) return `${diff}[More files have changed than fit here.]\n`;
        diff += fileDiff(roots, path, blob === undefined ? Buffer.alloc(0) : olds.get(blob));
        await pace();
      }
    }
  }
  if (diff !== undefined) return diff;
  throw new BatonError(
    'usage',
    t('There is no git diff: this folder is not in a git repository, or git is not installed.'),
  );
}

/** Files that are committed although an ignore rule or a dependency folder covers them, as paths from the root. */
export async function trackedButIgnored(root: Root): Promise<string[]> {
  const folders = [...DEPENDENCY_FOLDERS].map((name) => `--exclude=${name}/`);
  return fields(await plainGit(root)?.(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard', ...folders]));
}

/** The contents that a commit has for these paths from the root, where it has any. */
export async function committedContents(
  root: Root,
  commit: string,
  paths: readonly string[],
): Promise<Map<string, Buffer>> {
  const git = plainGit(root);
  const names = paths.filter((path) => !path.includes('\n'));
  const blobs = git
    ? await readBlobs(
        git,
        names.map((path) => `${commit}:./${path}`),
      )
    : new Map<string, Buffer>();
  return new Map([...blobs].map(([name, content]) => [name.slice(`${commit}:./`.length), content]));
}

/** A git that writes nothing unasked, fetches nothing, and runs none of the programs that a repository can configure. */
export async function readOnlyGit(root: Root, signal?: AbortSignal): Promise<Git | undefined> {
  const filters = fields(await plainGit(root, signal)?.(['config', '-z', '--name-only', '--get-regexp', '^filter\\.']));
  // `-c` could not switch off a filter with this in its name.
  if (filters.some((key) => key.includes('='))) return undefined;
  return plainGit(
    root,
    signal,
    filters.map((key) => `${key}=`),
  );
}

/** Without the variables that would point git at another repository. The user's configuration still holds. */
function gitEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(childEnvironment([])).filter(
    ([name]) => !/^GIT_(?!CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_))/.test(name),
  );
  return { ...Object.fromEntries(inherited), GIT_OPTIONAL_LOCKS: '0', GIT_ALLOW_PROTOCOL: '' };
}

/** Quotes git if it will not open the repository around a root, as when another user owns it (`safe.directory`). */
export async function throwIfGitRefuses({ path }: Root): Promise<void> {
  const program = findProgram('git');
  if (!program) return;
  const env = { ...gitEnvironment(), LC_ALL: 'C' };
  const { code, stderr } = await runProgram(program, ['rev-parse', '--git-dir'], { cwd: path, env });
  if (code && !stderr.includes('not a git repository (or any')) throw new BatonError('usage', `git: ${stderr.trim()}`);
}

/** As `readOnlyGit`, for commands that read no file of the working tree, and so run no filter. */
export function plainGit(root: Root, signal?: AbortSignal, more: readonly string[] = []): Git | undefined {
  const program = findProgram('git');
  if (!program) return undefined;
  const env = gitEnvironment();
  const settings = ['core.fsmonitor=', 'core.untrackedCache=false', `core.hooksPath=${devNull}`, ...more];
  return async (args, input) => {
    const options = settings.flatMap((setting) => ['-c', setting]);
    const { code, stdout } = await runProgram(program, [...options, ...args], { cwd: root.path, env, input, signal });
    return code === 0 ? stdout : undefined;
  };
}

/** By path from the root, what the commit has of each file that may differ from it. */
type ChangedEntries = Map<string, { blob: string; mode: string } | undefined>;

/** Undefined outside a repository. */
export async function changedSince(git: Git, commit: string): Promise<ChangedEntries | undefined> {
  const raw = await git([
    'diff-index',
    '-z',
    '--raw',
    '--relative',
    '--no-renames',
    '--ignore-submodules',
    commit,
    '--',
  ]);
  const folders = [...DEPENDENCY_FOLDERS].map((name) => `--exclude=${name}/`);
  // Before the first commit, all files are new.
  const added = await git([
    'ls-files',
    '-z',
    '--others',
    '--exclude-standard',
    ...folders,
    ...(raw ? [] : ['--cached']),
  ]);
  if (!added) return undefined;
  const changed: ChangedEntries = new Map();
  for (const path of fields(added)) if (!path.endsWith('/')) changed.set(path, undefined);
  const records = fields(raw);
  for (let index = 0; index + 1 < records.length; index += 2) {
    const [mode = '', , blob = ''] = records[index]?.slice(1).split(' ') ?? [];
    if (mode !== SUBMODULE_MODE)
      changed.set(records[index + 1] ?? '', mode === NO_FILE_MODE ? undefined : { blob, mode });
  }
  return changed;
}

export async function readBlobs(git: Git, ids: readonly string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  const output = ids.length === 0 ? undefined : await git(['cat-file', '--batch'], `${ids.join('\n')}\n`);
  let at = 0;
  for (const id of ids) {
    if (!output?.includes(0x0a, at)) break;
    const start = output.indexOf(0x0a, at) + 1;
    const size = /^[0-9a-f]+ \w+ (\d+)$/.exec(output.toString('latin1', at, start - 1))?.[1];
    if (size !== undefined) blobs.set(id, output.subarray(start, start + Number(size)));
    at = size === undefined ? start : start + Number(size) + 1;
  }
  return blobs;
}

function fileDiff(roots: readonly Root[], path: string, old: Buffer | undefined): string {
  const { absolute, stats } = literalPath(roots, path);
  const now = stats?.isFile() || stats?.isSymbolicLink() ? contentOf(absolute, stats) : Buffer.alloc(0);
  if (old && now?.equals(old)) return '';
  const [before, after] = [old, now].map((bytes) => bytes && decodeText(bytes)?.text);
  const diff = before === undefined || after === undefined ? undefined : unifiedDiff(path, before, after);
  return diff !== undefined && diff.length <= MAX_DIFF_CHARACTERS
    ? diff
    : `${path} has changed; it is binary or too large to show.\n`;
}

export function fields(output: Buffer | undefined): string[] {
  return output?.toString().split('\0').slice(0, -1) ?? [];
}
