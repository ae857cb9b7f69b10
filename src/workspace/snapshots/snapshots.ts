import type { Stats } from 'node:fs';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import { sha256 } from '../../core/hash';
import { t } from '../../core/l10n';
import type { Blobs, FileChange, Root, Snapshots, WatchScope, Workspace } from '../../core/workspace';
import { contentOf, hashOf, MAX_FILE_BYTES, MAX_HASHED_BYTES, standInHash } from '../file-bytes';
import { literalPath } from '../literal-path';
import { statOf } from '../locate';
import {
  type Entry,
  emptyState,
  entryAt,
  isUnchanged,
  loadState,
  pathsToCompare,
  type State,
  saveState,
  stampOf,
} from './state';
import { SnapshotStore } from './store';
import { pacer } from '../walk';
import { FrozenRules, readRules, type WatchedFile, WatchedFiles } from './watched-files';

interface SnapshotLimits {
  /** Bytes of content that one snapshot keeps. Past it, changes are still found, but cannot be reverted. */
  snapshot: number;
  /** Bytes to which `prune` shrinks the store. */
  store: number;
}

const LIMITS: SnapshotLimits = { snapshot: 2 ** 30, store: 2 * 2 ** 30 };
/** Source files are small, so they may go on past the limit that data and media have used up. */
const SMALL_FILE_BYTES = 256 * 2 ** 10;
const SMALL_FILE_ALLOWANCE = 1.5;

export function createSnapshots(options: { workspace: Workspace; folder: string; limits?: SnapshotLimits }): Snapshots {
  return new StoredSnapshots(options.workspace.roots, new SnapshotStore(options.folder), options.limits ?? LIMITS);
}

/** Compares `lstat` with the last scan, and copies only what changed. git plays no part in a scan. */
class StoredSnapshots implements Snapshots {
  private state: State | undefined;
  private watched: { key: string; trees: WatchedFiles[] } | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly roots: readonly Root[],
    private readonly store: SnapshotStore,
    private readonly limits: SnapshotLimits,
  ) {}

  freezeRules(): Promise<string> {
    return this.inTurn(async () => this.store.putRecord(await readRules(this.roots, this.store.folder)));
  }

  take(scope: WatchScope): Promise<string> {
    return this.inTurn(async () => {
      const { id, state } = saveState(this.store, await this.scan(scope, this.lastState()));
      this.state = state;
      this.store.setLatest(id);
      return id;
    });
  }

  changesSince(snapshot: string, scope: WatchScope, blobs: Blobs): Promise<FileChange[]> {
    return this.inTurn(async () => {
      const before = loadState(this.store, snapshot, this.state);
      if (!before) {
        throw new BatonError(
          'journal',
          t('The snapshot from before the command is gone, so its changes cannot be listed. Check the files yourself.'),
        );
      }
      const after = await this.scan(scope, before);
      this.state = after;
      const pace = pacer();
      const changes: FileChange[] = [];
      for (const path of [...pathsToCompare(before, after)].sort()) {
        const [old, now] = [entryAt(before, path), entryAt(after, path)];
        if (old?.hash === now?.hash && old?.mode === now?.mode) continue;
        changes.push({
          path,
          before: old ? this.handOver(old, blobs) : null,
          after: now ? this.handOverCurrent(path, now, blobs) : null,
          ...(old && { beforeMode: old.mode }),
          ...(now && { afterMode: now.mode }),
        });
        await pace();
      }
      return changes;
    });
  }

  prune(): Promise<void> {
    return this.inTurn(async () => {
      if (this.store.size() <= this.limits.store) return;
      const { base, changes } = this.lastState();
      const packs = [...base.entries.values(), ...changes.values()].map((entry) => entry?.pack ?? '');
      this.store.shrink(this.limits.store, new Set([...packs, base.id ?? '', this.store.latest() ?? '']));
    });
  }

  /** Delegates run in parallel, and a scan pauses to let other work in. */
  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.queue.then(work).catch((error: unknown) => {
      if (error instanceof BatonError || systemCode(error) === undefined) throw error;
      throw new BatonError(
        'disk',
        t(
          'The snapshot could not be saved in {0}: {1}. Free some space there, then resume.',
          this.store.folder,
          messageOf(error),
        ),
      );
    });
    this.queue = result.catch(() => undefined);
    return result;
  }

  private lastState(): State {
    return this.state ?? loadState(this.store, this.store.latest() ?? '', undefined) ?? emptyState();
  }

  private async trees(scope: WatchScope): Promise<WatchedFiles[]> {
    const key = JSON.stringify([scope.rules, scope.always]);
    const { roots, store } = this;
    store.touch(scope.rules);
    if (this.watched?.key !== key) {
      // The rules of a long-finished approval may have been pruned.
      const rules = store.record(scope.rules, FrozenRules) ?? (await readRules(roots, store.folder));
      this.watched = {
        key,
        trees: roots.map((root) => new WatchedFiles(roots, root, rules, scope.always, store.folder)),
      };
    }
    return this.watched.trees;
  }

  private async scan(scope: WatchScope, last: State): Promise<State> {
    const { base } = last;
    const packs = this.store.packs().add('');
    const started = Date.now();
    const changes: State['changes'] = new Map();
    const seen: string[] = [];
    const stale: { file: WatchedFile; stats: Stats; known: Entry | undefined }[] = [];
    let inBase = 0;
    let keptBytes = 0;
    const visit = (files: readonly WatchedFile[]): undefined => {
      for (const file of files) {
        const stats = statOf(file.absolute);
        if (!stats || !(stats.isFile() || stats.isSymbolicLink())) continue;
        const original = base.entries.get(file.path);
        const known = last.changes.get(file.path) ?? original;
        seen.push(file.path);
        if (original) inBase++;
        if (!known || !isUnchanged(known, stats) || !packs.has(known.pack)) {
          stale.push({ file, stats, known });
          continue;
        }
        if (known !== original) changes.set(file.path, known);
        if (known.pack !== '') keptBytes += known.size;
      }
    };
    for (const tree of await this.trees(scope)) await tree.each(visit);
    if (inBase < base.entries.size) {
      const present = new Set(seen);
      for (const path of base.entries.keys()) if (!present.has(path)) changes.set(path, null);
    }

    const pace = pacer();
    try {
      for (const { file, stats, known } of stale.sort((a, b) => a.stats.size - b.stats.size)) {
        const room = this.limits.snapshot * (stats.size <= SMALL_FILE_BYTES ? SMALL_FILE_ALLOWANCE : 1);
        // A file is judged as it was last time, or its hash would change although it has not.
        const read =
          (known?.pack !== '' || known.hash !== standInHash(stats)) &&
          (file.always || Boolean(known?.pack) || known?.mtimeMs === stats.mtimeMs || keptBytes + stats.size <= room);
        const reusable = known && packs.has(known.pack) ? known : undefined;
        const entry = this.capture(file, stats, started, read, reusable);
        changes.set(file.path, entry);
        if (read && stats.size <= MAX_HASHED_BYTES) keptBytes += stats.size;
        await pace();
      }
    } finally {
      this.store.sync();
    }
    return { base, changes };
  }

  private capture(file: WatchedFile, stats: Stats, started: number, read: boolean, known: Entry | undefined): Entry {
    const { mode, size, mtimeMs, ctimeMs, ino } = stampOf(stats, started);
    const content = read ? contentOf(file.absolute, stats) : undefined;
    if (!content) {
      const hash = read && size > MAX_FILE_BYTES ? hashOf(file.absolute, stats) : standInHash(stats);
      return { mode, size, mtimeMs, ctimeMs, ino, hash, pack: '', offset: 0 };
    }
    const hash = sha256(content);
    const { pack, offset } = known?.hash === hash && known.pack !== '' ? known : this.store.append(content);
    return { mode, size: content.length, mtimeMs, ctimeMs, ino, hash, pack, offset };
  }

  private handOver(entry: Entry, blobs: Blobs): string {
    const content = this.store.read(entry, entry.size, entry.hash);
    return content ? blobs.put(content) : entry.hash;
  }

  /** The true hash of a file that was not kept, so that it can be compared with the disk later. */
  private handOverCurrent(path: string, entry: Entry, blobs: Blobs): string {
    if (entry.pack !== '') return this.handOver(entry, blobs);
    const { absolute, stats } = literalPath(this.roots, path);
    return stats ? hashOf(absolute, stats) : entry.hash;
  }
}
