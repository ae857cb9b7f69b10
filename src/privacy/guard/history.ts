import { readFileSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import * as z from 'zod';
import { writeAtomic } from '../../checkout/atomic';
import { fields, type Git, plainGit, readBlobs } from '../../checkout/git';
import { shortHash } from '../../core/hash';
import { pace } from '../../core/pace';
import { stampOf, targetStatOf } from '../stamp';
import { blobsIn, eachField, entryOf, listOf, unstaged } from './blob-lists';

export interface HistoryLimits {
  commits: number;
  /** More new commits than this are read only for a command that uses git. */
  quickCommits: number;
  bytes: number;
}
export const HISTORY_LIMITS: HistoryLimits = { commits: 50_000, quickCommits: 2000, bytes: 64 * 2 ** 20 };

/**
 * The first line of the cache, after which come the blobs that each path has had, up to the commits in `tips`. They do
 * not depend on the rules.
 */
const Stored = z.object({
  tips: z.array(z.string()),
  complete: z.boolean(),
  /** The commits that added a path while they removed another, and so may have renamed it. */
  arrivals: z.array(z.tuple([z.string(), z.array(z.string())])),
});

type Lists = Map<string, Set<string>>;

const listsOf = (entries: [string, string[]][]): Lists => new Map(entries.map(([key, list]) => [key, new Set(list)]));
const entriesOf = (lists: Lists): [string, string[]][] => [...lists].map(([key, list]) => [key, [...list]]);
const linesOf = (output: Buffer | undefined): string[] | undefined => output?.toString().split('\n').slice(0, -1);

function add(lists: Lists, key: string, value: string): void {
  lists.set(key, (lists.get(key) ?? new Set<string>()).add(value));
}

/** One older version of a private file. `file` is the private path, and `name` the one that it had then. */
export interface Version {
  file: string;
  name: string;
  blob: string;
}

/** The older versions of private files in one repository: its commits, reflogs, stashes and index. */
export class History {
  /** False once a limit, or a failure of git, has left some version unread. */
  complete = true;
  private git: Git | undefined;
  private gitFolders: string[] | undefined;
  private stamp: string | undefined;
  private postponed = false;
  private tips: string[] | undefined;
  private allCommits = true;
  /** The blobs of the commits, and those that have left the index. */
  private lists: Buffer[] = [];
  private staged: Buffer = Buffer.alloc(0);
  private arrivals: Lists = new Map();
  private readonly renames = new Map<string, Map<string, string>>();
  private bytesRead = 0;
  private readonly cache: string;

  constructor(
    private readonly top: string,
    folder: string,
    private readonly limits: HistoryLimits,
  ) {
    this.cache = join(folder, `history-${shortHash(top)}`);
  }

  /** Whether there may be new versions. While git's folders stay as they were, this starts no process. */
  async update(usesGit: boolean): Promise<boolean> {
    if (!targetStatOf(join(this.top, '.git'))) return false;
    const git = (this.git ??= plainGit({ name: '', path: this.top }));
    this.gitFolders ??= linesOf(await git?.(['rev-parse', '--git-dir', '--git-common-dir']));
    if (!git || !this.gitFolders) return (this.complete = false);
    const stamp = this.stampNow(this.gitFolders);
    if (stamp && stamp === this.stamp && !(usesGit && this.postponed)) return false;
    const [commits, staged] = await Promise.all([this.readCommits(git, usesGit), this.readIndex(git)]);
    this.complete = commits && staged && this.allCommits && this.bytesRead <= this.limits.bytes;
    this.stamp = stamp;
    return true;
  }

  /** The versions of the private files, newest first, including those from before a rename. */
  async versionsOf(isPrivate: (absolute: string) => boolean): Promise<Version[]> {
    const prefix = join(this.top, sep);
    const blobs = await this.blobsOf((path) => isPrivate(prefix + (sep === '/' ? path : path.replaceAll('/', sep))));
    const names = new Map([...blobs.keys()].map((path) => [path, join(this.top, path)]));
    // A name that is added here is visited too.
    for (const [path, file] of names) {
      for (const commit of ['', ...(this.arrivals.get(path) ?? [])]) {
        const before = (await this.renamesIn(commit)).get(path);
        if (before !== undefined && !names.has(before)) names.set(before, file);
      }
    }
    const all = names.size > blobs.size ? await this.blobsOf((path) => names.has(path)) : blobs;
    return [...names].flatMap(([path, file]) =>
      [...(all.get(path) ?? [])].map((blob) => ({ file, name: join(this.top, path), blob })),
    );
  }

  private async blobsOf(isWanted: (path: string) => boolean): Promise<Lists> {
    const blobs: Lists = new Map();
    for (const list of [this.staged, ...this.lists]) {
      for (const field of eachField(list)) {
        const { path, words } = entryOf(field);
        if (isWanted(path)) for (const blob of blobsIn(words)) add(blobs, path, blob);
        const rest = pace();
        if (rest) await rest;
      }
    }
    return blobs;
  }

  /** Reads blobs, until the limit on bytes is reached. */
  async read(blobs: readonly string[]): Promise<Map<string, Buffer>> {
    const { git } = this;
    if (!git || blobs.length === 0) return new Map();
    const sizes = linesOf(await git(['cat-file', '--batch-check'], `${[...new Set(blobs)].join('\n')}\n`));
    const present = (sizes ?? []).map((line) => line.split(' ')).filter(([, type]) => type === 'blob');
    // Small files first, so that one large table does not crowd out every `.env`.
    const fitting = present
      .sort((a, b) => Number(a[2]) - Number(b[2]))
      .flatMap(([blob = '', , size]) => ((this.bytesRead += Number(size)) <= this.limits.bytes ? blob : []));
    const contents = await readBlobs(git, fitting);
    if (!sizes || contents.size < present.length) {
      this.bytesRead = Number.POSITIVE_INFINITY;
      this.complete = false;
    }
    return contents;
  }

  /** Every write by git creates a lock file or an object, which changes one of these paths. */
  private stampNow(folders: readonly string[]): string | undefined {
    const places = folders.flatMap((folder) =>
      ['.', 'index', 'objects', 'objects/pack', 'refs', 'refs/heads'].map((name) => resolve(this.top, folder, name)),
    );
    const stamps = places.map(targetStatOf).map((stats) => (stats ? stampOf(stats) : 'none'));
    return stamps.includes(undefined) ? undefined : stamps.join();
  }

  private async readIndex(git: Git): Promise<boolean> {
    const staged = await git(['ls-files', '-z', '--stage']);
    this.renames.delete('');
    if (!staged) return false;
    this.lists.push(listOf(unstaged(this.staged, staged)));
    this.staged = staged;
    return true;
  }

  private async readCommits(git: Git, usesGit: boolean): Promise<boolean> {
    const known = (this.tips ??= this.load());
    const tips = linesOf(await git(['rev-list', '--all', '--reflog', '--no-walk']));
    if (!tips) return false;
    const old = new Set(known);
    const fresh = tips.filter((tip) => !old.has(tip));
    if (fresh.length === 0) return true;
    const limit = usesGit ? this.limits.commits : this.limits.quickCommits;
    const range = [...fresh, ...known.map((tip) => `^${tip}`)].join('\n');
    const commits = linesOf(await git(['rev-list', '--ignore-missing', `-${limit + 1}`, '--stdin'], `${range}\n`));
    this.postponed = !usesGit && (commits?.length ?? 0) > limit;
    if (!commits || this.postponed) return false;
    const options = ['--stdin', '-r', '-c', '--root', '--raw', '-z', '--no-renames'];
    const changes = await git(['diff-tree', ...options], `${commits.slice(0, limit).join('\n')}\n`);
    if (changes) await this.addChanges(changes);
    // Trying again would fail again, and cost as much.
    this.allCommits &&= changes !== undefined && commits.length <= limit;
    this.tips = tips;
    if (changes) this.save(tips);
    return true;
  }

  /** Each commit's id, then for each of its files `:modes blobs status` and the path. */
  private async addChanges(output: Buffer): Promise<void> {
    const changed = new Map<string, string>();
    let commit = { id: '', added: [] as string[], removes: false };
    const endCommit = (): void => {
      if (commit.removes) for (const path of commit.added) add(this.arrivals, path, commit.id);
    };
    const records = eachField(output);
    for (const record of records) {
      const rest = pace();
      if (rest) await rest;
      if (!record.startsWith(':')) {
        endCommit();
        commit = { id: record, added: [], removes: false };
        continue;
      }
      const path = records.next().value ?? '';
      changed.set(path, `${changed.get(path) ?? ''} ${blobsIn(record).join(' ')}`);
      if (record.endsWith(' A')) commit.added.push(path);
      commit.removes ||= record.endsWith(' D');
    }
    endCommit();
    // New commits come first.
    this.lists.unshift(listOf(changed));
  }

  /** From new names to old ones. The empty string stands for the index. */
  private async renamesIn(commit: string): Promise<Map<string, string>> {
    let renames = this.renames.get(commit);
    if (renames) return renames;
    const options = ['-z', '-M', '--diff-filter=R', '--name-status'];
    const args = commit
      ? ['diff-tree', '-r', '--no-commit-id', ...options, commit]
      : ['diff-index', '--cached', ...options, 'HEAD', '--'];
    const records = fields(await this.git?.(args));
    this.renames.set(commit, (renames = new Map<string, string>()));
    for (let index = 0; index < records.length; index += 3)
      renames.set(records[index + 2] ?? '', records[index + 1] ?? '');
    return renames;
  }

  private load(): string[] {
    try {
      const bytes = readFileSync(this.cache);
      const end = bytes.indexOf('\n');
      const stored = Stored.parse(JSON.parse(bytes.toString('utf8', 0, end)));
      this.lists.push(bytes.subarray(end + 1));
      this.arrivals = listsOf(stored.arrivals);
      this.allCommits = stored.complete;
      return stored.tips;
    } catch {
      // It is only a cache.
      return [];
    }
  }

  private save(tips: string[]): void {
    const stored: z.infer<typeof Stored> = { tips, complete: this.allCommits, arrivals: entriesOf(this.arrivals) };
    try {
      writeAtomic(this.cache, [Buffer.from(`${JSON.stringify(stored)}\n`), ...this.lists], 0o600);
    } catch {
      // The next process reads the commits again.
    }
  }
}

/** Whether a command's output may quote old files without naming them, as a diff's headers do. */
export function printsUnnamedHistory(command: string): boolean {
  if (
    /\bgit\b.*\b(?:cat-file|grep|blame|annotate|archive|fast-export|format-patch)\b|\bgit\b.*\bshow\b.*(?::|\b[\da-f]{7})/s.test(
      command,
    )
  )
    return true;
  // A filter can take the headers away.
  return /\bgit\b.*\b(?:show|diff|stash|whatchanged|log\b.*\s(?:-[a-z]*[puL]|--patch))\b.*(?:[|>]|--(?:word-diff|color-words|graph|line-prefix))/s.test(
    command.replaceAll('2>&1', ''),
  );
}
