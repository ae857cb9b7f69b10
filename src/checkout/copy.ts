import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { isOwnerAlive, ownerTag } from '../commands/process-tree';
import { BatonError, messageOf, systemCode } from '../core/baton-error';
import { t } from '../core/l10n';
import { pace } from '../core/pace';
import type { Root, Workspace } from '../core/workspace';
import { findBuiltCode } from './built-code';
import { shareDependencies, type Unresolved } from './copy-dependencies';
import { copyRepository } from './copy-git';
import { copyTree } from './copy-tree';
import { isLinkMode } from './file-bytes';
import { entriesOf } from '../core/fs';
import { batonHome, resolveLinks } from './home';
import { readOuterRules } from './ignore-rules';
import { literalPath } from './literal-path';
import { statOf } from './locate';
import { Mirror } from './mirror';
import { pathBelow } from './roots';

/** A copy of a checkout that lasts for a few commands, in which files are swapped to test without the change. */
export interface ScratchCopy {
  /** The first root's copy. */
  cwd: string;
  /** To be laid over the environment of every command that runs in the copy. */
  env: Record<string, string>;
  /** Writes the file at a workspace path, or with null removes it. A mode of `0o120000` makes a symlink to `bytes`. */
  put(path: string, bytes: Uint8Array | null, mode?: number): Promise<void>;
  /** Removes the ignored code that builds have made. False if there is none. */
  removeBuiltCode(): Promise<boolean>;
  remove(): Promise<void>;
}

/** A checkout, or any other tree of files. */
type Source = Pick<Workspace, 'roots'> & { env?: Readonly<Record<string, string>> };

export interface CopyOptions {
  signal: AbortSignal;
  /** Files to leave out. */
  omit?: (absolute: string) => boolean;
  /** Gives the copy a git repository of its own, whose one commit lacks these files. */
  git?: { omit: (absolute: string) => boolean };
}

export interface CopiedFiles {
  mirror: Mirror;
  roots: Root[];
  /** To be laid over the environment of every command that runs in the copy. */
  env: Record<string, string>;
  unresolved: Unresolved[];
}

/** Makes a scratch copy in a new folder below `folder`, and removes those that ended processes left there. */
export async function copyWorkspace(
  source: Source,
  { folder, ...options }: CopyOptions & { folder: string },
): Promise<ScratchCopy> {
  const home = await orDiskError(folder, async () => {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    await sweep(folder);
    return fs.mkdtempSync(join(resolveLinks(folder), `${process.pid}-${ownerTag(process.pid)}-`));
  });
  const { mirror, roots, env } = await copyFiles(source, home, options);
  return {
    cwd: roots[0]?.path ?? home,
    env,
    put: async (path, bytes, mode) => put(mirror, roots, path, bytes, mode),
    removeBuiltCode: () =>
      orDiskError(home, async () => {
        // The copy has no repository, so only the source knows all of the ignore rules.
        const built = await findBuiltCode(mirror.sources, options.signal);
        const copied = built.filter((path) => statOf(mirror.to(path))?.isFile());
        // A path that leads through a link is not the copy's own file.
        const own = copied.map((path) => mirror.to(path)).filter((path) => resolveLinks(path) === path);
        for (const path of own) fs.unlinkSync(path);
        return own.length > 0;
      }),
    remove: () => removeCopy(home),
  };
}

/** Copies the files as they are on disk, with the rest of the repository around each root. A failure leaves nothing. */
export async function copyFiles(
  source: Source,
  into: string,
  { signal, omit, git }: CopyOptions,
): Promise<CopiedFiles> {
  const roots = source.roots.map(({ name, path }) => ({ name, path: resolveLinks(path) }));
  const copying = orDiskError(into, async () => {
    fs.mkdirSync(into, { recursive: true, mode: 0o700 });
    const home = resolveLinks(into);
    const mirror = new Mirror(outermost(roots.map(repositoryAround)), home, signal);
    const own = new Set([dirname(home), resolveLinks(batonHome())]);
    for (const folder of mirror.sources) mirror.folder(folder);
    const repositories = git ? mirror.sources.map((top) => copyRepository(top, mirror.to(top), git.omit, signal)) : [];
    const tree = copyTree(mirror, roots, (path) => own.has(path) || omit?.(path) === true);
    await Promise.allSettled([tree, ...repositories]);
    await Promise.all(repositories);
    const inherited = { ...source.env, ...redirectedEnvironment(mirror, { ...process.env, ...source.env }) };
    const { env, unresolved } = await shareDependencies(mirror, await tree, { ...process.env, ...inherited });
    return {
      mirror,
      roots: roots.map(({ name, path }) => ({ name, path: mirror.to(path) })),
      // Baton's home may itself be inside a repository.
      env: { ...inherited, ...env, GIT_CEILING_DIRECTORIES: home },
      unresolved,
    };
  });
  return copying.catch(async (error: unknown) => {
    await removeCopy(into);
    throw error;
  });
}

async function orDiskError<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!systemCode(error) || error instanceof BatonError) throw error;
    throw new BatonError(
      'disk',
      t(
        'The workspace could not be copied to {0}: {1}. Check its free space and permissions.',
        folder,
        messageOf(error),
      ),
    );
  }
}

function put(mirror: Mirror, roots: readonly Root[], path: string, bytes: Uint8Array | null, mode?: number): void {
  let found = literalPath(roots, path);
  while (found.blocker !== undefined) {
    const { absolute } = literalPath(roots, found.blocker);
    if (!mirror.unshare(absolute)) {
      if (!bytes) return;
      fs.unlinkSync(absolute);
    }
    found = literalPath(roots, path);
  }
  const { root, absolute, stats } = found;
  if (!bytes) {
    if (!stats || stats.isDirectory()) return;
    fs.unlinkSync(absolute);
    // Python would import an empty folder as a package.
    for (let above = dirname(absolute); above !== root.path && entriesOf(above).length === 0; above = dirname(above))
      fs.rmdirSync(above);
    return;
  }
  fs.rmSync(absolute, { recursive: true, force: true });
  fs.mkdirSync(dirname(absolute), { recursive: true });
  if (isLinkMode(mode)) {
    mirror.link(mirror.from(absolute), Buffer.from(bytes).toString());
    return;
  }
  fs.writeFileSync(absolute, bytes, { flag: 'wx' });
  fs.chmodSync(absolute, (mode ?? (stats?.isFile() ? stats.mode : 0o644)) & 0o777);
  // Some tools compare times in whole seconds.
  const time = new Date(Math.max(Date.now(), (stats?.mtimeMs ?? 0) + 1000));
  fs.utimesSync(absolute, time, time);
}

/** A package of a monorepo needs its siblings and the settings above it. A home folder under git is not copied whole. */
function repositoryAround({ path }: Root): string {
  const top = resolve(path, ...readOuterRules(path).parents.map(() => '..'));
  return top === resolveLinks(homedir()) ? path : top;
}

function outermost(folders: readonly string[]): string[] {
  return [...new Set(folders)].filter((folder) => !folders.some((other) => pathBelow(other, folder)));
}

/** New values for the variables that name places in the workspace, such as PATH with an active venv. */
function redirectedEnvironment(mirror: Mirror, env: NodeJS.ProcessEnv): Record<string, string> {
  const changed: Record<string, string> = {};
  for (const [name, value = ''] of Object.entries(env)) {
    // Git sets these for its hooks. Passed on, they would lead a command in the copy to the user's repository.
    if (/^GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY)$/.test(name)) {
      changed[name] = join(mirror.home, 'no-repository');
      continue;
    }
    const parts = value.split(delimiter).map((part) => {
      const copy = isAbsolute(part) ? mirror.counterpart(part) : undefined;
      return copy !== undefined && fs.existsSync(copy) ? copy : part;
    });
    if (parts.join(delimiter) !== value) changed[name] = parts.join(delimiter);
  }
  return changed;
}

async function sweep(folder: string): Promise<void> {
  for (const { name } of entriesOf(folder)) {
    const [, pid, tag] = /^(\d+)-(\w+)-\w{6}$/.exec(name) ?? [];
    if (tag !== undefined && !isOwnerAlive(Number(pid), tag, join(folder, name))) await removeCopy(join(folder, name));
  }
}

/** A failure is ignored: it is no reason to lose a verdict, and the folder is tried again later. */
export async function removeCopy(copy: string): Promise<void> {
  if (statOf(copy)?.isDirectory()) await emptyFolder(copy).catch(() => undefined);
  await fs.promises.rm(copy, { recursive: true, force: true, maxRetries: 2 }).catch(() => undefined);
}

/** `rm` starts on every file at once, which takes three times as long, and memory for each. */
async function emptyFolder(folder: string): Promise<void> {
  for (const entry of entriesOf(folder)) {
    const path = folder + sep + entry.name;
    if (entry.isDirectory()) await emptyFolder(path).then(() => fs.rmdirSync(path));
    else fs.unlinkSync(path);
    const rest = pace();
    if (rest) await rest;
  }
}
