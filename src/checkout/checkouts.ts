import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { systemCode } from '../core/baton-error';
import type { Documents } from '../core/host';
import { type Blobs, type FileChange, type Root, WatchScope } from '../core/workspace';
import { writeAtomic } from './atomic';
import type { Checkout } from './checkout';
import { copyFiles, type CopyOptions, removeCopy } from './copy';
import { Unresolved } from './copy-dependencies';
import { literalPath } from './literal-path';
import { currentHash } from './revert';
import { currentVersion } from './versions';
import { entriesOf } from '../core/fs';
import { workspacePath } from './locate';

/** Written last, so a folder without it is a copy that a crash cut short. */
const MANIFEST = 'checkout.json';

const Manifest = z.object({
  roots: z.array(z.object({ name: z.string(), path: z.string() })),
  env: z.record(z.string(), z.string()),
  unresolved: z.array(Unresolved),
  /** The files as they were copied. */
  start: z.object({ snapshot: z.string(), scope: WatchScope }),
  /** The hashes of files that were copied later, by workspace path. */
  added: z.array(z.tuple([z.string(), z.string().nullable()])),
});
type Manifest = z.infer<typeof Manifest>;

/** A copy of the workspace in which a run works. It lasts until it is removed. */
export interface Copy extends Checkout {
  /** The user's own folders that commands here still use in place of the copy's. */
  readonly unresolved: readonly Unresolved[];
  /** How its files differ from those that were copied. Both contents of each go into `blobs`. */
  changes(blobs: Blobs): Promise<FileChange[]>;
  /** Copies those of the user's files, given by workspace path, that it does not have. They count as no change. */
  addMissing(paths: readonly string[]): void;
}

interface MakeOptions {
  signal: AbortSignal;
  /** What `changes` covers. */
  scope: WatchScope;
  /** These files of the source are never in the copy's git, and are copied only `withPrivate`. */
  isPrivate: (absolute: string) => boolean;
  withPrivate: boolean;
}

/** The copies of one workspace, a folder each. An id is a run's id, which may be followed by a dot and a name. */
export class Checkouts {
  private readonly opened = new Map<string, { manifest: Manifest; copy: Copy }>();

  constructor(
    private readonly folder: string,
    private readonly workspace: Checkout,
    private readonly create: (roots: readonly Root[], env: Record<string, string>) => Checkout,
    private readonly documents?: Documents,
  ) {}

  /** Copies `source`, unsaved text included. It replaces any copy with this id. */
  async make(id: string, source: Checkout, { signal, scope, isPrivate, withPrivate }: MakeOptions): Promise<Copy> {
    const began = Date.now();
    const made = await this.copyOf(id, source, {
      signal,
      omit: withPrivate ? undefined : isPrivate,
      git: { omit: isPrivate },
    });
    const checkout = this.create(made.roots, made.env);
    for (const unsaved of this.documents?.unsavedPaths() ?? []) {
      const path = workspacePath(source, unsaved);
      if (path === undefined) continue;
      const { absolute, stats } = literalPath(checkout.roots, path);
      const { bytes } = (await currentVersion(source, path)).version;
      if (bytes && stats?.isFile()) writeAtomic(absolute, bytes, stats.mode);
    }
    const snapshot = await checkout.snapshots.takeOfCopy(scope, await source.snapshots.take(scope), began);
    return this.save(id, { ...made, start: { scope, snapshot }, added: [] }, checkout);
  }

  /** A second copy, whose changes so far are those of the first. */
  async duplicate(from: string, id: string): Promise<void> {
    const first = this.load(from);
    if (!first) return;
    const { signal } = new AbortController();
    const { roots, env } = await this.copyOf(id, first.copy, { signal, git: { omit: () => false } });
    this.save(id, { ...first.manifest, roots, env });
  }

  open(id: string): Copy | undefined {
    return this.load(id)?.copy;
  }

  async remove(id: string): Promise<void> {
    this.opened.delete(id);
    fs.rmSync(join(this.folder, id, MANIFEST), { force: true });
    await removeCopy(join(this.folder, id));
  }

  async removeAllOf(run: string): Promise<void> {
    for (const id of this.ids()) if (id === run || id.startsWith(`${run}.`)) await this.remove(id);
  }

  /** The ids that pruning must spare in the store of snapshots. */
  snapshotsInUse(): string[] {
    return this.manifests().flatMap(({ start }) => [start.snapshot, start.scope.rules]);
  }

  /** The real path of each copy of the workspace's first folder. */
  firstRoots(): string[] {
    return this.manifests().flatMap(({ roots }) => roots[0]?.path ?? []);
  }

  private ids(): string[] {
    return entriesOf(this.folder).map(({ name }) => name);
  }

  private manifests(): Manifest[] {
    return this.ids().flatMap((id) => this.load(id)?.manifest ?? []);
  }

  private async copyOf(
    id: string,
    source: Checkout,
    options: CopyOptions,
  ): Promise<Pick<Manifest, 'roots' | 'env' | 'unresolved'>> {
    await this.remove(id);
    const into = join(this.folder, id, 'files');
    const { roots, env, unresolved } = await copyFiles(source, into, options);
    return { roots, env, unresolved };
  }

  private save(id: string, manifest: Manifest, checkout?: Checkout): Copy {
    writeAtomic(join(this.folder, id, MANIFEST), Buffer.from(JSON.stringify(manifest)), 0o600);
    const copy = this.copyFor(id, manifest, checkout);
    this.opened.set(id, { manifest, copy });
    return copy;
  }

  /** Read each time, as another process may have applied the copy, or made it anew. */
  private load(id: string): { manifest: Manifest; copy: Copy } | undefined {
    let manifest: Manifest;
    try {
      manifest = Manifest.parse(JSON.parse(fs.readFileSync(join(this.folder, id, MANIFEST), 'utf8')));
    } catch (error) {
      // A copy that seems to be gone is given up, so a passing failure to read must not look like that.
      if (/^(?:ENOENT|ENOTDIR)$/.test(systemCode(error) ?? 'ENOENT')) return undefined;
      throw error;
    }
    const known = this.opened.get(id);
    if (known?.manifest.start.snapshot === manifest.start.snapshot) Object.assign(known.manifest, manifest);
    else this.opened.set(id, { manifest, copy: this.copyFor(id, manifest) });
    return this.opened.get(id);
  }

  private copyFor(id: string, manifest: Manifest, checkout = this.create(manifest.roots, manifest.env)): Copy {
    return {
      ...checkout,
      unresolved: manifest.unresolved,
      async changes(blobs) {
        const added = new Map(manifest.added);
        const found = await checkout.snapshots.changesSince(manifest.start.snapshot, manifest.start.scope, blobs);
        return found
          .map((change) => ({ ...change, before: added.get(change.path) ?? change.before }))
          .filter(({ path, before, after }) => !added.has(path) || before !== after);
      },
      addMissing: (paths) => {
        const added = new Map(manifest.added);
        for (const path of paths) {
          const [original, place] = [literalPath(this.workspace.roots, path), literalPath(checkout.roots, path)];
          if (!original.stats || place.stats || place.blocker !== undefined || added.has(path)) continue;
          fs.mkdirSync(dirname(place.absolute), { recursive: true });
          fs.copyFileSync(original.absolute, place.absolute, fs.constants.COPYFILE_FICLONE);
          added.set(path, currentHash(checkout, path));
        }
        if (added.size === manifest.added.length) return;
        manifest.added = [...added];
        writeAtomic(join(this.folder, id, MANIFEST), Buffer.from(JSON.stringify(manifest)), 0o600);
      },
    };
  }
}
