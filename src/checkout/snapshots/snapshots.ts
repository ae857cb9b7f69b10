import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import pLimit from 'p-limit';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import { sha256 } from '../../core/hash';
import { t } from '../../core/l10n';
import type { Blobs, FoundChange, Root, Snapshots, WatchScope, Workspace } from '../../core/workspace';
import { contentOf, hashOf, isLinkMode, MAX_FILE_BYTES, MAX_HASHED_BYTES, statHash } from '../file-bytes';
import { literalPath } from '../literal-path';
import { statOf } from '../locate';
import { pace } from '../../core/pace';
import { type Entry, EntryTable, COARSE_TICK_MS, isUnchanged, type Stamp, stampOf } from './entry-table';
import { namedIn } from './ignored-files';
import { emptyState, entryAt, loadState, pathsToCompare, type State, saveState } from './state';
import { SnapshotStore } from './store';
import { FrozenRules, readRules, WatchedFiles } from './watched-files';

interface SnapshotLimits {
  /** Bytes of content that one snapshot keeps. Past it, changes are still found, but cannot be reverted. */
  snapshot: number;
  /** Bytes to which `prune` shrinks the store. */
  store: number;
}

const LIMITS: SnapshotLimits = { snapshot: 2 ** 30, store: 2 * 2 ** 30 };
/** Source files are small, so they are still stored when data and media have used up the limit. */
const SMALL_FILE_BYTES = 256 * 2 ** 10;
const SMALL_FILE_ALLOWANCE = 1.5;
/** Ignored files have a separate allowance, this share of the limit, so that they never displace the others. */
const IGNORED_SHARE = 0.25;

function fileStats(absolute: string): Stats | undefined {
  const stats = statOf(absolute);
  return stats?.isFile() || stats?.isSymbolicLink() ? stats : undefined;
}

/** The original has not changed since before the copying began, and the copy is still as it was made. */
function isCopyOf({ ctimeMs, mtimeMs, size, mode }: Stamp, copy: Stats, began: number): boolean {
  const isSettled = ctimeMs > 0 && ctimeMs < began - COARSE_TICK_MS;
  return isSettled && size === copy.size && mode === copy.mode && Math.abs(mtimeMs - copy.mtimeMs) < 1;
}

export function createSnapshots(options: { workspace: Workspace; folder: string; limits?: SnapshotLimits }): Snapshots {
  return new StoredSnapshots(options.workspace.roots, new SnapshotStore(options.folder), options.limits ?? LIMITS);
}

/** Compares `lstat` with the last scan, and copies only what changed. git plays no part in a scan. */
class StoredSnapshots implements Snapshots {
  private state: State | undefined;
  private watched: { key: string; trees: WatchedFiles[] } | undefined;
  /** The content hashes of files that were too large to store, by their `statHash`. */
  private hashes = new Map<string, string>();
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly roots: readonly Root[],
    private readonly store: SnapshotStore,
    private readonly limits: SnapshotLimits,
  ) {}

  freezeRules(): Promise<string> {
    return this.serially(async () =>
      this.store.putRecord([Buffer.from(JSON.stringify(await readRules(this.roots, this.store.folder)))]),
    );
  }

  take(scope: WatchScope): Promise<string> {
    return this.serially(async () => {
      const { id, state } = saveState(this.store, await this.scan(scope, this.lastState()));
      this.state = state;
      this.store.setLatest(id);
      return id;
    });
  }

  takeOfCopy(scope: WatchScope, original: string, began: number): Promise<string> {
    return this.serially(async () => {
      const source = loadState(this.store, original, undefined) ?? emptyState();
      // Each file of a copy has another inode, so all of them are among the changes.
      const { changes } = await this.scan(scope, source, began);
      const { id, state } = saveState(this.store, { ...emptyState(), changes });
      this.state = state;
      return id;
    });
  }

  changesSince(snapshot: string, scope: WatchScope, blobs: Blobs): Promise<FoundChange[]> {
    return this.serially(async () => {
      const before = loadState(this.store, snapshot, this.state);
      if (!before) {
        throw new BatonError(
          'journal',
          t('The snapshot from before the command is gone, so its changes cannot be listed. Check the files yourself.'),
        );
      }
      const after = await this.scan(scope, before);
      this.state = after;
      const trees = await this.trees(scope);
      const pairs: { path: string; old: Entry | undefined; now: Entry | undefined }[] = [];
      for (const path of [...pathsToCompare(before, after)].sort()) {
        const [old, now] = [entryAt(before, path), entryAt(after, path)];
        if (old?.hash !== now?.hash || old?.mode !== now?.mode) pairs.push({ path, old, now });
      }
      const changes: FoundChange[] = [];
      const origins = new Map(pairs.flatMap(({ path, old }) => (old ? [[old.ino, path]] : [])));
      const trueHashes = new Map<string, string>();
      for (const { path, old, now } of pairs) {
        const tree = trees.find((each) => each.holds(path));
        const ignored = tree?.isIgnored(path);
        // New ignored files are not worth a copy in each run. Undo copies them before it removes them.
        const isExtra = ignored && !old && !tree?.isAlwaysCovered(path);
        const hash =
          now && (now.pack === '' ? this.currentHash(path, now) : isExtra ? now.hash : this.copyToBlobs(now, blobs));
        if (now && hash) trueHashes.set(statHash(now), hash);
        const from = now && origins.get(now.ino);
        changes.push({
          path,
          before: old ? this.copyToBlobs(old, blobs) : null,
          after: hash ?? null,
          ...(old && { beforeMode: old.mode }),
          ...(now && { afterMode: now.mode }),
          ...(ignored && { ignored }),
          ...(from !== undefined && from !== path && { from }),
        });
        await pace();
      }
      // A large file that was only moved has now been hashed at its new path, so its earlier hash is known too.
      for (const change of changes) change.before &&= trueHashes.get(change.before) ?? change.before;
      return changes;
    });
  }

  fingerprint(scope: WatchScope, except?: (path: string) => boolean): Promise<string> {
    return this.serially(async () => {
      const state = await this.scan(scope, this.lastState());
      this.state = state;
      const hashes = new Map<string, string>();
      const isNamed = namedIn(scope);
      const digest = createHash('sha256');
      for (const tree of await this.trees(scope)) {
        const paths: string[] = [];
        await tree.each((path, tracking) => {
          const counts = tracking === 'plain' || (tracking === 'covered' && isNamed(path));
          if (counts && !tree.isInBatonFolder(path) && !except?.(path)) paths.push(path);
        });
        let lines = '';
        for (const path of paths.sort()) {
          const entry = entryAt(state, path);
          if (!entry) continue;
          let { hash } = entry;
          if (entry.pack === '') {
            hash = this.hashes.get(entry.hash) ?? this.currentHash(path, entry);
            hashes.set(entry.hash, hash);
          }
          lines += `${path}\0${hash} ${isLinkMode(entry.mode)} ${entry.mode & 0o100}\0`;
          const rest = pace();
          if (!rest) continue;
          digest.update(lines);
          lines = '';
          await rest;
        }
        digest.update(lines);
      }
      this.hashes = hashes;
      return digest.digest('hex');
    });
  }

  hashesIn(snapshot: string, paths: readonly string[]): Map<string, string | null> | undefined {
    const state = loadState(this.store, snapshot, this.state);
    return state && new Map(paths.map((path) => [path, entryAt(state, path)?.hash ?? null]));
  }

  prune(needed: readonly string[] = []): Promise<void> {
    return this.serially(async () => {
      if (this.store.size() <= this.limits.store) return;
      const partsOf = (state: State | undefined): string[] =>
        state ? [...state.base.entries.packs, ...state.changes.packs, state.base.id ?? ''] : [];
      const inUse = [...partsOf(this.lastState()), this.store.latest() ?? ''];
      const spared = needed.flatMap((id) => [id, ...partsOf(loadState(this.store, id, this.state))]);
      this.store.shrink(this.limits.store, new Set(inUse), new Set(spared));
    });
  }

  /** Scans must not overlap, and they could: delegates run in parallel, and a scan yields to other work. */
  private serially<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.inTurn(work).catch((error: unknown) => {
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
      const frozen = store.record(scope.rules, (bytes) => FrozenRules.parse(JSON.parse(bytes.toString())));
      const rules = frozen ?? (await readRules(roots, store.folder));
      this.watched = {
        key,
        trees: roots.map((root) => new WatchedFiles(roots, root, rules, scope.always, store.folder)),
      };
    }
    return this.watched.trees;
  }

  private async scan(scope: WatchScope, last: State, copiedAt?: number): Promise<State> {
    const { base } = last;
    const packs = this.store.packs().add('');
    const started = Date.now();
    const changes = new EntryTable();
    const stale: { tree: WatchedFiles; path: string; size: number; extra: boolean }[] = [];
    const stillInBase = new Uint8Array(base.entries.size);
    const keptBytes = { extra: 0, other: 0 };
    for (const tree of await this.trees(scope)) {
      await tree.each((path, tracking) => {
        const extra = tracking === 'extra';
        const stats = fileStats(tree.absoluteOf(path));
        if (!stats) return;
        const [original, changed] = [base.entries.statOf(path), last.changes.statOf(path)];
        if (original !== undefined) stillInBase[base.entries.indexOf(path)] = 1;
        const known = changed ?? original;
        if (known?.pack && copiedAt !== undefined && packs.has(known.pack) && isCopyOf(known, stats, copiedAt)) {
          const entry = entryAt(last, path);
          if (entry) changes.set(path, Object.assign(entry, stampOf(stats, started)));
          keptBytes[extra ? 'extra' : 'other'] += known.size;
          return;
        }
        if (!known || !isUnchanged(known, stats) || !packs.has(known.pack)) {
          stale.push({ tree, path, size: stats.size, extra });
          return;
        }
        if (changed) changes.set(path, last.changes.get(path) ?? null);
        if (known.pack !== '') keptBytes[extra ? 'extra' : 'other'] += known.size;
      });
    }
    let index = 0;
    for (const path of base.entries.paths()) if (!stillInBase[index++]) changes.set(path, null);

    changes.reserve(stale.length);
    try {
      for (const { tree, path, extra } of stale.sort((a, b) => a.size - b.size)) {
        const rest = pace();
        if (rest) await rest;
        const absolute = tree.absoluteOf(path);
        const stats = fileStats(absolute);
        if (!stats) {
          changes.set(path, null);
          continue;
        }
        const known = last.changes.get(path) ?? base.entries.get(path) ?? undefined;
        const kind = extra ? 'extra' : 'other';
        const share = (extra ? IGNORED_SHARE : 1) * (stats.size <= SMALL_FILE_BYTES ? SMALL_FILE_ALLOWANCE : 1);
        const fits =
          keptBytes[kind] + stats.size <= this.limits.snapshot * share && !(extra && stats.size > MAX_FILE_BYTES);
        // An unchanged file is hashed the same way as last time. Otherwise its hash would change for no reason.
        const read =
          (known?.pack !== '' || known.hash !== statHash(stats)) &&
          (fits || Boolean(known?.pack) || known?.mtimeMs === stats.mtimeMs || tree.isAlwaysCovered(path));
        changes.set(
          path,
          this.capture(absolute, stats, started, read, known && packs.has(known.pack) ? known : undefined),
        );
        if (read && stats.size <= MAX_HASHED_BYTES) keptBytes[kind] += stats.size;
      }
    } finally {
      this.store.sync();
    }
    return { base, changes };
  }

  private capture(absolute: string, stats: Stats, started: number, read: boolean, known: Entry | undefined): Entry {
    const { mode, size, mtimeMs, ctimeMs, ino } = stampOf(stats, started);
    const content = read ? contentOf(absolute, stats) : undefined;
    if (!content) {
      const hash = read && size > MAX_FILE_BYTES ? hashOf(absolute, stats) : statHash(stats);
      return { mode, size, mtimeMs, ctimeMs, ino, hash, pack: '', offset: 0 };
    }
    const hash = sha256(content);
    const { pack, offset } = known?.hash === hash && known.pack !== '' ? known : this.store.append(content);
    return { mode, size: content.length, mtimeMs, ctimeMs, ino, hash, pack, offset };
  }

  private copyToBlobs(entry: Entry, blobs: Blobs): string {
    const content = this.store.read(entry, entry.size, entry.hash);
    return content ? blobs.put(content) : entry.hash;
  }

  /** The true hash of a file that was not kept, so that it can be compared with the disk later. */
  private currentHash(path: string, entry: Entry): string {
    const { absolute, stats } = literalPath(this.roots, path);
    return stats ? hashOf(absolute, stats) : entry.hash;
  }
}
