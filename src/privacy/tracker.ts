import type { BigIntStats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { BatonError } from '../core/baton-error';
import { entriesOf, isWithin } from '../core/fs';
import { shortHash } from '../core/hash';
import { isEnvFile, isEnvTemplate, isPrivateByDefault } from './defaults';
import { type Paths, upFrom } from './paths';
import { RecordLog } from './records';
import { likeness, lineHashes, sketchOf } from './sketch';
import { lastingIdentityOf, stampOf, targetStatOf } from './stamp';

const VERSIONS_KEPT = 16;
/** Some file systems keep times in steps of two seconds. */
const CLOCK_SLACK_MS = 2000;
/** How far the time of a new file can be behind the clock. */
const CLOCK_TICK_MS = 20;

/** One version of a private file. Paths are absolute, and `top` is the repository's at the time. */
const FileTrace = z.object({
  kind: z.literal('file'),
  top: z.string(),
  file: z.string(),
  /** The path that a rule or a mark made private: the file's own, unless it was moved or copied from there. */
  origin: z.string(),
  marked: z.boolean(),
  identity: z.string().optional(),
  size: z.number(),
  modified: z.number(),
  seen: z.number(),
  sample: z.array(z.number()),
  lines: z.number(),
});
type FileTrace = z.infer<typeof FileTrace>;

const Trace = z.discriminatedUnion('kind', [
  FileTrace,
  /** A folder that is private, or has something private below it. */
  z.object({ kind: z.literal('folder'), top: z.string(), file: z.string(), identity: z.string(), marked: z.boolean() }),
  /** A scan that covered every file that had changed before `seen`. */
  z.object({ kind: z.literal('scan'), top: z.string(), seen: z.number() }),
]);
type Trace = z.infer<typeof Trace>;

function addTo<Key, Value>(map: Map<Key, Set<Value>>, key: Key, value: Value): void {
  const values = map.get(key);
  if (values) values.add(value);
  else map.set(key, new Set([value]));
}

/** Whether a `.env` file has only lines from a template beside it, unless that template is a newer copy of it. */
function repeatsTemplate(file: string, stats: BigIntStats, hashes: ReadonlySet<number>): boolean {
  if (!isEnvFile(file) || isEnvTemplate(file)) return false;
  return entriesOf(dirname(file)).some(({ name }) => {
    const template = join(dirname(file), name);
    const its = isEnvTemplate(template) ? targetStatOf(template) : undefined;
    if (!its) return false;
    const lines = lineHashes(template, Number(its.size));
    return [...hashes].every((hash) => lines.has(hash)) && (its.ctimeMs <= stats.ctimeMs || lines.size > hashes.size);
  });
}

/**
 * Recognises private files under other names: by their inode, by that of a folder above them, and by their content. It
 * only says where a file came from. The rules and marks decide whether that place is still private.
 */
export class Tracker {
  /** The log of each repository, and those that it had under its earlier names. */
  private logs: { top: string; writtenAt: string; log: RecordLog<Trace> }[] | undefined;
  /** Traces of the files that the user marked, which are followed into other workspaces too. */
  private readonly markedLog: RecordLog<Trace>;
  private readonly versions = new Map<string, FileTrace[]>();
  private readonly byIdentity = new Map<string, Set<string>>();
  private readonly found = new Map<string, Set<string>>();
  private readonly byLine = new Map<number, Set<FileTrace>>();
  /** From a folder's identity to the paths that it has had. */
  private readonly folders = new Map<string, Set<string>>();
  private readonly markedFolders = new Map<string, Set<string>>();
  private readonly scans = new Map<string, number>();
  /** A file is read only if it changed after `firstSeen`, or has one of these sizes or names. */
  private readonly knownSizesAndNames = new Set<number | string>();
  private firstSeen = Number.POSITIVE_INFINITY;
  private readonly remembered = new Map<string, string | undefined>();
  private readonly unrelatedFiles = new Map<string, string>();
  private readonly formerFolders = new Map<string, string[]>();

  constructor(
    private readonly paths: Paths,
    private readonly folder: string,
  ) {
    this.markedLog = new RecordLog(join(folder, 'marked.jsonl'), Trace);
  }

  get isEmpty(): boolean {
    return this.versions.size === 0 && this.folders.size === 0;
  }

  refresh(): void {
    this.formerFolders.clear();
    for (const trace of this.markedLog.readNew()) this.add(trace);
    for (const { top, writtenAt, log } of this.openLogs()) {
      const here = (file: string): string => (isWithin(writtenAt, file) ? top + file.slice(writtenAt.length) : file);
      for (const trace of log.readNew()) {
        this.add(trace);
        if (top === writtenAt || trace.kind === 'scan') continue;
        const file = here(trace.file);
        this.add(trace.kind === 'file' ? { ...trace, file, origin: here(trace.origin) } : { ...trace, file });
      }
    }
  }

  /** Takes note of a private file as it now is, and of the folders above it. */
  remember(file: string, origin: string, stats: BigIntStats, { marked = false } = {}): void {
    const top = this.paths.topOf(file);
    const stamp = stampOf(stats);
    const key = `${file}\0${origin}\0${marked}`;
    if (top === undefined || (stamp && this.remembered.get(key) === stamp)) return;
    this.remembered.set(key, stamp);
    for (const folder of upFrom(stats.isDirectory() ? file : dirname(file))) {
      if (!isWithin(top, folder) || !this.rememberFolder(top, folder, marked && folder === file)) break;
    }
    if (!stats.isFile()) return;
    const [identity, size, modified] = [lastingIdentityOf(stats), Number(stats.size), Number(stats.mtimeMs)];
    const isSame = (trace: FileTrace): boolean =>
      trace.origin === origin && trace.identity === identity && trace.size === size && trace.modified === modified;
    if (this.versions.get(file)?.some((trace) => isSame(trace) && (trace.marked || !marked))) return;
    const hashes = lineHashes(file, size);
    // Such a file gets an empty sketch, or the template would be taken for its copy the next time that it is saved.
    const sketch = sketchOf(repeatsTemplate(file, stats, hashes) ? new Set() : hashes);
    this.write({ kind: 'file', top, file, origin, marked, identity, size, modified, seen: Date.now(), ...sketch });
  }

  /** The earlier paths of this same file: it was renamed or hard-linked, or a folder above it was renamed. */
  *formerPaths(file: string, stats: BigIntStats | undefined): Generator<string> {
    yield* this.byIdentity.get((stats && lastingIdentityOf(stats)) ?? '') ?? [];
    const before = stats?.isDirectory()
      ? this.formerPathsOfFolder(file)
      : this.formerPathsOfFolder(dirname(file)).map((folder) => join(folder, basename(file)));
    yield* before;
    // A file that replaced a private one stays private when it is saved with a new inode. So does a deleted copy, which
    // diffs still quote.
    for (const path of [file, ...before])
      for (const { origin } of this.versions.get(path) ?? []) if (!stats || !targetStatOf(origin)) yield origin;
  }

  formerPathsOfFolder(folder: string): string[] {
    if (this.folders.size === 0 || folder === dirname(folder)) return [];
    const known = this.formerFolders.get(folder);
    if (known) return known;
    const stats = targetStatOf(folder);
    const own = this.folders.get((stats && lastingIdentityOf(stats)) ?? '') ?? [];
    const inherited = this.formerPathsOfFolder(dirname(folder)).map((parent) => join(parent, basename(folder)));
    const former = [...new Set([...own, ...inherited])].filter((path) => path !== folder);
    // Cached only until the next turn of the event loop, as folders may be renamed at any time.
    if (this.formerFolders.size === 0) setImmediate(() => this.formerFolders.clear());
    if (stats) this.formerFolders.set(folder, former);
    return former;
  }

  /** The private files of which this one is a copy, or a later version under a new name. */
  *originalsOf(file: string, stats: BigIntStats): Generator<string> {
    const size = Number(stats.size);
    const suspect =
      stats.ctimeMs >= this.firstSeen ||
      this.knownSizesAndNames.has(size) ||
      this.knownSizesAndNames.has(basename(file));
    const stamp = stampOf(stats);
    if (!suspect || !stats.isFile() || (stamp && this.unrelatedFiles.get(file) === stamp)) return;
    const hashes = lineHashes(file, size);
    const traces = new Set([...hashes].flatMap((hash) => [...(this.byLine.get(hash) ?? [])]));
    if (stamp && traces.size === 0) this.unrelatedFiles.set(file, stamp);
    for (const trace of traces) {
      const like = likeness(trace, hashes);
      if (!like || (like === 'edited' && isEnvTemplate(file))) continue;
      // An older file with the same lines is a template or a common text, such as a licence. So a copy from before
      // Baton saw the original is private only if the user marked the original, or it is a well-known secret file.
      const reachesBack = like === 'copy' && (trace.marked || isPrivateByDefault(trace.origin));
      const made = trace.size === size ? stats.ctimeMs : stats.birthtimeMs || stats.ctimeMs;
      if (made < (reachesBack ? trace.modified : trace.seen - CLOCK_TICK_MS)) continue;
      const tookItsPlace = (): boolean => trace.file === file || !targetStatOf(trace.file);
      const isHere = this.paths.topOf(trace.file) !== undefined;
      if (isHere ? like === 'copy' || tookItsPlace() : basename(trace.file) === basename(file) && tookItsPlace())
        yield trace.origin;
    }
  }

  /** The paths at which moved or copied private files have been found: all of them, or those from one origin. */
  foundFiles(from?: string): string[] {
    return [
      ...(from === undefined
        ? new Set([...this.found.values()].flatMap((files) => [...files]))
        : (this.found.get(from) ?? [])),
    ];
  }

  /**
   * Files that have not changed since this time need no scan: an earlier one covered them, or they predate every
   * private file.
   */
  scannedUntil(top: string): number {
    const last = this.scans.get(top);
    if (last !== undefined) return last - CLOCK_SLACK_MS;
    const traces = [...this.versions.values()].flatMap((versions) => versions[0] ?? []);
    const relevant = traces.filter(({ file }) => isWithin(top, file) || !targetStatOf(file));
    return relevant.reduce((first, { seen }) => Math.min(first, seen), Date.now()) - CLOCK_SLACK_MS;
  }

  /** Records a scan. Each process stores only its first, which at worst makes the next process scan a little more. */
  scanned(top: string, began: number, { store }: { store: boolean }): void {
    if (store && !this.isEmpty) this.write({ kind: 'scan', top, seen: began });
    else this.scans.set(top, began);
  }

  /** Returns whether the folder was new. */
  private rememberFolder(top: string, file: string, marked: boolean): boolean {
    const stats = targetStatOf(file);
    const identity = stats && lastingIdentityOf(stats);
    if (!identity || (marked ? this.markedFolders : this.folders).get(identity)?.has(file)) return false;
    this.write({ kind: 'folder', top, file, identity, marked });
    const names = file === top ? this.namesLog(top) : undefined;
    if (names) attempt(() => names.append(top, { durable: false }));
    return true;
  }

  private write(trace: Trace): void {
    const own = this.openLogs().find(({ writtenAt }) => writtenAt === trace.top)?.log;
    const log = trace.kind !== 'scan' && trace.marked ? this.markedLog : own;
    this.add(trace);
    attempt(() => log?.append(trace, { durable: log === this.markedLog }));
  }

  private add(trace: Trace): void {
    if (trace.kind === 'scan') this.scans.set(trace.top, Math.max(trace.seen, this.scans.get(trace.top) ?? 0));
    else if (trace.kind === 'file') this.addFile(trace);
    else
      for (const folders of [this.folders, ...(trace.marked ? [this.markedFolders] : [])])
        addTo(folders, trace.identity, trace.file);
  }

  private addFile(trace: FileTrace): void {
    const versions = this.versions.get(trace.file) ?? [];
    // This process reads back what it wrote.
    if (versions.some((known) => isDeepStrictEqual(known, trace))) return;
    this.versions.set(trace.file, versions);
    const dropped = versions.push(trace) > VERSIONS_KEPT ? versions.shift() : undefined;
    if (dropped) for (const hash of dropped.sample) this.byLine.get(hash)?.delete(dropped);
    for (const hash of trace.sample) addTo(this.byLine, hash, trace);
    if (trace.origin !== trace.file) addTo(this.found, trace.origin, trace.file);
    if (trace.identity) addTo(this.byIdentity, trace.identity, trace.origin);
    const isHere = this.paths.topOf(trace.file) !== undefined;
    this.knownSizesAndNames.add(isHere ? trace.size : basename(trace.file));
    if (isHere) this.firstSeen = Math.min(this.firstSeen, trace.seen - CLOCK_SLACK_MS);
    this.unrelatedFiles.clear();
  }

  /** The paths that a repository has had, found by its folder's identity. */
  private namesLog(top: string): RecordLog<string> | undefined {
    const stats = targetStatOf(top);
    const identity = stats && lastingIdentityOf(stats);
    return identity ? new RecordLog(join(this.folder, `names-${shortHash(identity)}.jsonl`), z.string()) : undefined;
  }

  private openLogs(): NonNullable<typeof this.logs> {
    this.logs ??= this.paths.tops.flatMap((top) =>
      [...new Set([...(this.namesLog(top)?.readNew() ?? []), top])].map((writtenAt) => ({
        top,
        writtenAt,
        log: new RecordLog(join(this.folder, `files-${shortHash(writtenAt)}.jsonl`), Trace),
      })),
    );
    return this.logs;
  }
}

/** Ignores a failed write, so that a full disk does not stop privacy checks. The trace is still kept in memory. */
function attempt(store: () => void): void {
  try {
    store();
  } catch (error) {
    if (!(error instanceof BatonError)) throw error;
  }
}
