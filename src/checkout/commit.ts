// Commits chosen changes through the user's own git and hooks, and leaves everything else in their index and files.
import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { childEnvironment } from '../commands/process';
import { findProgram, runProgram } from '../commands/programs';
import { BatonError } from '../core/baton-error';
import { t } from '../core/l10n';
import { isLinkMode } from './file-bytes';
import { fields, readOnlyGit } from './git';
import { merge } from './merge';
import { pathBelow } from './roots';
import type { Version } from './versions';
import type { Commit } from '../core/commit';

/** One file's part of a commit. */
export interface FileToCommit {
  /** The name to use in messages. */
  path: string;
  absolute: string;
  after: Version;
  /** The file without the change. */
  before: Version;
  /** The file at each later stage of the change, undone ones too. One of them may have been committed already. */
  stages(): Version[];
  /** The change ends where it began, so there is something to commit only if one of its stages was committed. */
  isTakenBack: boolean;
  /** The file on disk has edits beyond `after`. */
  hasOtherLines: boolean;
  /** Later edits make it impossible to say what the change alone is. */
  isEntangled: boolean;
  /** It is committed only if git tracks it already. */
  isPrivate: boolean;
}

/** An entry of git's index or of a tree. Undefined stands for no file. */
type Entry = { mode: string; id: string } | undefined;

/** Hooks may run a whole test suite. */
const TIME_LIMIT_MS = 30 * 60_000;
const UNFINISHED_OPERATIONS = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'];

/** The top folder of the nearest repository around a file, which may be a submodule. */
export function repositoryAround(absolute: string): string | undefined {
  for (let folder = dirname(absolute); folder !== dirname(folder); folder = dirname(folder))
    if (existsSync(join(folder, '.git'))) return folder;
  return undefined;
}

/** Whether HEAD has the file as it is on disk, or both lack it. A watcher calls this, so git runs no filter. */
export async function isCommitted(absolute: string): Promise<boolean> {
  const top = repositoryAround(absolute);
  if (top === undefined) return false;
  const git = await readOnlyGit({ name: '', path: top });
  const status = ['status', '--porcelain', '--ignored', '--untracked-files=all', '--ignore-submodules'];
  return (await git?.([...status, '--', `:(literal)${pathBelow(top, absolute)}`]))?.length === 0;
}

/** Git as the user runs it: with their configuration, filters and hooks. */
export class Repository {
  constructor(readonly top: string) {}

  /** Undefined if HEAD has all of the changes already. */
  async commit(files: readonly FileToCommit[], message: string, branch?: string): Promise<Commit | undefined> {
    for (const name of UNFINISHED_OPERATIONS) {
      if (await this.lookUp('rev-parse', '-q', '--verify', name))
        throw new BatonError(
          'usage',
          t('A merge, revert or cherry-pick is in progress. Finish it, then commit again.'),
        );
    }
    const head = await this.lookUp('rev-parse', '-q', '--verify', 'HEAD');
    const committed = head ? await this.entries('ls-tree', '-r', '-z', head) : new Map<string, Entry>();
    const due: FileToCommit[] = [];
    for (const file of files) {
      const rest = file.isTakenBack ? await this.takingBack(file, committed.get(this.nameOf(file))) : file;
      if (rest) due.push(rest);
    }
    const { entries, paths, skipped, mixed } = await this.entriesToCommit(due, committed);
    if (entries.size === 0) return undefined;

    const oldBranch = await this.lookUp('symbolic-ref', '-q', 'HEAD');
    if (branch !== undefined) await this.git(['switch', `--create=${branch}`]);
    try {
      await this.commitEntries(entries, head, message);
    } catch (error) {
      if (branch !== undefined) {
        await this.git(oldBranch ? ['symbolic-ref', 'HEAD', oldBranch] : ['switch', '--detach']);
        await this.lookUp('branch', '--delete', '--', branch);
      }
      throw error;
    }
    const id = (await this.git(['rev-parse', 'HEAD'])).toString().trim();
    const made = await this.entries('ls-tree', '-r', '-z', id);
    // A hook that formats a file and stages it takes the whole file, with the user's lines.
    const byHooks = differences(new Map([...committed, ...entries]), made);
    const listed = (some: FileToCommit[]): string =>
      some.flatMap((file) => (byHooks.includes(this.nameOf(file)) ? [] : file.path)).join(', ');
    const notes = [
      listed(skipped) && t('These ignored or private files were left out: {0}', listed(skipped)),
      listed(mixed) && t('Lines that this run did not write stay uncommitted in: {0}', listed(mixed)),
      byHooks.length > 0 &&
        t('A git hook changed these files in the commit, so it may have lines of yours: {0}', byHooks.join(', ')),
      ...(await this.updateIndex(committed, made)),
    ].flatMap((note) => note || []);
    return { id, branch: await this.lookUp('symbolic-ref', '-q', '--short', 'HEAD'), paths, notes };
  }

  /** The names of the files that differ from HEAD. A new folder is named once, with a slash at its end. */
  async uncommitted(): Promise<string[]> {
    const status = ['--no-optional-locks', 'status', '--porcelain', '-z', '--no-renames', '--untracked-files=normal'];
    return fields((await this.run(status)).stdout).map((entry) => entry.slice(3));
  }

  /** The folder from which git runs hooks. */
  async hooksFolder(): Promise<string> {
    return resolve(this.top, (await this.git(['rev-parse', '--git-path', 'hooks'])).toString().trim());
  }

  /** HEAD's version of each file with the change made in it, and so without the user's uncommitted lines. */
  private async entriesToCommit(
    files: readonly FileToCommit[],
    committed: ReadonlyMap<string, Entry>,
  ): Promise<{ entries: Map<string, Entry>; paths: string[]; skipped: FileToCommit[]; mixed: FileToCommit[] }> {
    const names = files.map((file) => `${this.nameOf(file)}\0`).join('');
    const ignored = new Set(fields((await this.run(['check-ignore', '-z', '--stdin'], { input: names })).stdout));
    const keepsModes = (await this.lookUp('config', '--type=bool', 'core.fileMode')) !== 'false';
    const entries = new Map<string, Entry>();
    const [paths, entangled]: [string[], string[]] = [[], []];
    const [skipped, mixed]: [FileToCommit[], FileToCommit[]] = [[], []];
    const sources = sourcesOfMoves(files, (file) => committed.has(this.nameOf(file)));
    for (const file of files) {
      const name = this.nameOf(file);
      const old = committed.get(name);
      if (!old && file.after.hash !== null && (ignored.has(name) || file.isPrivate)) {
        skipped.push(file);
        continue;
      }
      const id = await this.store(name, file.after, file.absolute);
      // A moved file may hold uncommitted lines of the user's, so its change is taken from its old path.
      const source = sources.get(file);
      const oldSource = source && committed.get(this.nameOf(source));
      // If HEAD has both paths, the move replaced a file that the user had deleted.
      const change = source && !(old && oldSource) ? { ...file, before: source.before } : file;
      const newId = id && (await this.withChange(name, change, old ?? oldSource, id));
      const sameMode = file.before.mode === file.after.mode || !keepsModes;
      const entry = newId ? { id: newId, mode: (sameMode && old?.mode) || gitMode(file.after.mode) } : undefined;
      if (file.isEntangled || (id && !newId)) entangled.push(file.path);
      else if (!isSameEntry(entry, old)) {
        entries.set(name, entry);
        paths.push(file.path);
        if (newId !== id || file.hasOtherLines) mixed.push(file);
      }
    }
    if (entangled.length > 0)
      throw new BatonError(
        'conflict',
        t(
          'Nothing was committed: the changes in {0} cannot be separated from other uncommitted work there. Commit with git, so that both go in.',
          entangled.join(', '),
        ),
      );
    return { entries, paths, skipped, mixed };
  }

  private nameOf({ absolute }: FileToCommit): string {
    return pathBelow(this.top, absolute) ?? absolute;
  }

  /** The blob that is `old` with the file's change made in it. Undefined if the change does not fit there. */
  private async withChange(name: string, file: FileToCommit, old: Entry, after: string): Promise<string | undefined> {
    // A move changes no content, so its two sides are the same even if they were too large to load.
    const before = file.before.hash === file.after.hash ? after : await this.store(name, file.before);
    if (old?.id === before || old?.id === after) return after;
    const base = old && before && ((await this.committedStage(name, file, old.id, before))?.id ?? before);
    const merged = base && (await this.merged(base, old.id, after));
    if (merged) return merged;
    for (const stage of file.stages()) if (old && (await this.store(name, stage)) === old.id) return after;
    return undefined;
  }

  /** The fullest stage of the change that the blob `old` has. Only from there does a merge see what was taken back. */
  private async committedStage(
    name: string,
    file: FileToCommit,
    old: string,
    before: string | undefined,
  ): Promise<{ id: string; version: Version } | undefined> {
    if (old === before) return undefined;
    const has = async (blob: string, stage: string): Promise<boolean> =>
      blob === stage || (before !== undefined && (await this.merged(before, blob, stage)) === blob);
    let found: { id: string; version: Version } | undefined;
    for (const version of file.stages()) {
      const id = await this.store(name, version);
      if (id && id !== before && (await has(old, id)) && (!found || (await has(id, found.id)))) found = { id, version };
    }
    return found;
  }

  /** For a change that was taken back, the way back from what HEAD has of it. Undefined if HEAD has none of it. */
  private async takingBack(file: FileToCommit, old: Entry): Promise<FileToCommit | undefined> {
    const name = this.nameOf(file);
    const before = await this.store(name, file.before);
    if (old) {
      const stage = await this.committedStage(name, file, old.id, before);
      return stage && { ...file, before: stage.version };
    }
    const gone = file.stages().find(({ hash }) => hash === null);
    const removal = gone && before && (await this.lookUp('rev-list', '-1', 'HEAD', '--', `:(literal)${name}`));
    if (!removal) return undefined;
    // The file may have come back with lines of the user's that git never had.
    const isAsCommitted = before === (await this.lookUp('rev-parse', '-q', '--verify', `${removal}^:${name}`));
    return { ...file, before: gone, isEntangled: file.isEntangled || !isAsCommitted };
  }

  /** Commits from an index of its own, as `git commit --only` does, so that nothing the user staged goes along. */
  private async commitEntries(entries: Map<string, Entry>, head: string | undefined, message: string): Promise<void> {
    const folder = mkdtempSync(join(tmpdir(), 'baton-commit-'));
    const index = join(folder, 'index');
    try {
      // A copy keeps the file times that git has cached, and the marks of a sparse checkout.
      const own = resolve(this.top, (await this.git(['rev-parse', '--git-path', 'index'])).toString().trim());
      if (existsSync(own)) copyFileSync(own, index);
      await this.git(head ? ['read-tree', '--reset', head] : ['read-tree', '--empty'], { index });
      await this.setEntries(entries, index);
      await this.git(['commit', '--quiet', '--cleanup=whitespace', '--file=-'], { index, input: message });
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /** Brings the user's index up to the new commit, which a hook may have added to. What they staged stays staged. */
  private async updateIndex(committed: ReadonlyMap<string, Entry>, now: ReadonlyMap<string, Entry>): Promise<string[]> {
    const staged = await this.entries('ls-files', '-sz');
    const updates = new Map<string, Entry>();
    const left: string[] = [];
    for (const name of differences(committed, now)) {
      const [old, fresh, theirs] = [committed.get(name), now.get(name), staged.get(name)];
      if (isSameEntry(theirs, fresh)) continue;
      const id = old && fresh && theirs && theirs.id !== old.id && (await this.merged(old.id, theirs.id, fresh.id));
      if (isSameEntry(theirs, old)) updates.set(name, fresh);
      else if (id) updates.set(name, { id, mode: theirs.mode === old.mode ? fresh.mode : theirs.mode });
      else left.push(name);
    }
    await this.setEntries(updates).catch(() => left.push(...updates.keys()));
    return left.length === 0
      ? []
      : [t('The staged version of these files is from before this commit. Stage them again: {0}', left.join(', '))];
  }

  private async setEntries(entries: ReadonlyMap<string, Entry>, index?: string): Promise<void> {
    const lines = [...entries].flatMap(([name, entry]) => (entry ? `${entry.mode} ${entry.id}\t${name}\0` : []));
    const removed = [...entries].flatMap(([name, entry]) => (entry ? [] : `${name}\0`));
    await this.git(['update-index', '-z', '--force-remove', '--stdin'], { index, input: removed.join('') });
    await this.git(['update-index', '-z', '--index-info'], { index, input: lines.join('') });
  }

  /** Stores a version as `git add` would, filters included. `absolute` is read if the bytes were too many to load. */
  private async store(name: string, { hash, mode, bytes }: Version, absolute?: string): Promise<string | undefined> {
    if (hash === null || (!bytes && absolute === undefined)) return undefined;
    const filters = isLinkMode(mode) ? '--no-filters' : `--path=${name}`;
    const source = bytes || absolute === undefined ? ['--stdin'] : ['--', absolute];
    return (await this.git(['hash-object', '-w', filters, ...source], { input: bytes })).toString().trim();
  }

  /** The blob `current` with the change from `base` to `target` made in it. */
  private async merged(base: string, current: string, target: string): Promise<string | undefined> {
    const read = (id: string): Promise<Buffer> => this.git(['cat-file', 'blob', id]);
    const input = merge(await read(base), await read(current), await read(target));
    return input && (await this.git(['hash-object', '-w', '--no-filters', '--stdin'], { input })).toString().trim();
  }

  /** Reads the output of `ls-tree` or `ls-files -s`. */
  private async entries(...args: string[]): Promise<Map<string, Entry>> {
    const entries = new Map<string, Entry>();
    for (const line of fields(await this.git(args))) {
      const [, mode = '', id = '', name = ''] = /^(\d+) (?:blob |commit )?(\w+)(?: \d)?\t(.*)$/s.exec(line) ?? [];
      entries.set(name, { mode, id });
    }
    return entries;
  }

  private async lookUp(...args: string[]): Promise<string | undefined> {
    const { code, stdout } = await this.run(args);
    return code === 0 ? stdout.toString().trim() : undefined;
  }

  private async git(args: string[], options?: { index?: string; input?: string | Buffer }): Promise<Buffer> {
    const { code, stdout, stderr } = await this.run(args, options);
    if (code === 0) return stdout;
    throw new BatonError('tool', t('git {0} failed:\n{1}', args[0] ?? '', (stderr || stdout.toString()).trim()));
  }

  private run(
    args: string[],
    { index, input }: { index?: string; input?: string | Buffer } = {},
  ): ReturnType<typeof runProgram> {
    const program = findProgram('git');
    if (!program) throw new BatonError('usage', t('git is not installed. Install it, then commit again.'));
    const env = { ...childEnvironment([]), GIT_INDEX_FILE: index, GIT_DIR: undefined, GIT_WORK_TREE: undefined };
    return runProgram(program, args, { cwd: this.top, env, input, timeoutMs: TIME_LIMIT_MS });
  }
}

const isSameEntry = (a: Entry, b: Entry): boolean => a?.id === b?.id && a?.mode === b?.mode;

/** For each new file that began with the content of a deleted one, that file. After several moves, the one in HEAD. */
function sourcesOfMoves(
  files: readonly FileToCommit[],
  isInHead: (file: FileToCommit) => boolean,
): Map<FileToCommit, FileToCommit> {
  const deleted = new Map<string | null, FileToCommit>();
  for (const file of files.filter(({ after }) => after.hash === null)) {
    const last = file.stages().findLast(({ hash }) => hash !== null) ?? file.before;
    // Empty files are all alike.
    if (last.bytes?.length !== 0 && (isInHead(file) || !deleted.has(last.hash))) deleted.set(last.hash, file);
  }
  const sources = new Map<FileToCommit, FileToCommit>();
  if (deleted.size === 0) return sources;
  for (const file of files.filter(({ before }) => before.hash === null)) {
    // An earlier file of this name may have been undone.
    const stages = file.stages();
    const source = deleted.get((stages[stages.findLastIndex(({ hash }) => hash === null) + 1] ?? file.after).hash);
    if (source) sources.set(file, source);
  }
  return sources;
}

function differences(a: ReadonlyMap<string, Entry>, b: ReadonlyMap<string, Entry>): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((name) => !isSameEntry(a.get(name), b.get(name)));
}

export function gitMode(mode: number | undefined): string {
  return isLinkMode(mode) ? '120000' : (mode ?? 0) & 0o100 ? '100755' : '100644';
}
