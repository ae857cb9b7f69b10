import type { BigIntStats } from 'node:fs';
import { join, sep } from 'node:path';
import pLimit from 'p-limit';
import { DEPENDENCY_FOLDERS } from '../checkout/folders';
import { entriesOf, isWithin } from '../core/fs';
import { pace } from '../core/pace';
import { mayHoldLogin } from './defaults';
import { FolderEvents } from './folder-events';
import type { Classifier } from './classifier';
import type { Paths } from './paths';
import { identityOf, stampOf, targetStatOf } from './stamp';

/** With more folders than this outside the workspace, those are scanned at most every `OUTSIDE_EVERY_MS`. */
const MANY_FOLDERS = 2000;
/** With more folders than this, it pays to watch them. */
const WATCHED_FROM = 200;
const OUTSIDE_EVERY_MS = 60_000;

export interface PrivateFile {
  /** The workspace path. It starts with `..` for a file elsewhere in the repository. */
  path: string;
  absolute: string;
  /** The path that makes it private: its own, or the one that it was moved or copied from. */
  origin: string;
  stats: BigIntStats;
}

interface Listing {
  /** The folder's stamp and its rules at the time that it was read. It is read again if they differ. */
  basis: string | undefined;
  folders: string[];
  candidates: string[];
  isRepository: boolean;
}

/**
 * Finds every private file of the repository, ignored or not, dependency folders aside. A folder is read again only
 * if its entries changed, so a repeat costs a `stat` or two a folder and starts no process. On Linux it costs
 * nothing while no folder changes.
 */
export class Finder {
  private listings = new Map<string, Listing>();
  private candidates: string[] = [];
  private workingTrees: string[] = [];
  private fingerprint = '';
  private outside = { folders: 0, readAt: 0 };
  private stored = false;
  private readonly events = new FolderEvents();
  /** Whether every folder had a watcher when it was last read. */
  private watched = false;
  private readonly oneAtATime = pLimit(1);

  constructor(
    private readonly paths: Paths,
    private readonly classifier: Classifier,
    /** `BATON_HOME`, which holds copies of private files. */
    private readonly home: string,
  ) {}

  find(fingerprint: string): Promise<PrivateFile[]> {
    return this.oneAtATime(() => this.findNow(fingerprint));
  }

  private async findNow(fingerprint: string): Promise<PrivateFile[]> {
    const { marks, tracker } = this.classifier;
    if (fingerprint !== this.fingerprint) this.listings.clear();
    const began = Date.now();
    const skipsOutside = this.outside.folders > MANY_FOLDERS && began - this.outside.readAt < OUTSIDE_EVERY_MS;
    if (this.listings.size === 0 || !this.watched || !(await this.events.isQuiet()))
      await this.walkAll(began, skipsOutside);
    this.fingerprint = fingerprint;

    // A mark can be added or removed without any change to the file's folder.
    const recorded = [...marks.markedFiles(), ...marks.derivedFiles(), ...tracker.foundFiles()];
    const candidates = this.candidates;
    const files: PrivateFile[] = [];
    for (const absolute of new Set([...candidates, ...recorded.filter((file) => this.paths.topOf(file))])) {
      const stats = targetStatOf(absolute);
      const found = stats && this.classifier.classify(absolute, stats);
      if (found && stats.isFile())
        files.push({ path: this.paths.pathOf(absolute), absolute, origin: found.origin, stats });
      await pace();
    }
    if (!skipsOutside) for (const top of this.paths.tops) tracker.scanned(top, began, { store: !this.stored });
    this.stored = !tracker.isEmpty;
    return files;
  }

  /** The folders that held a `.git` at the last `find`. */
  repositories(): string[] {
    return this.workingTrees;
  }

  private async walkAll(began: number, skipsOutside: boolean): Promise<void> {
    const watches = this.listings.size > WATCHED_FROM;
    this.watched = false;
    if (watches) {
      this.events.restart();
      // Restarting clears the pending events, including any for a changed config file, so configs must be read again.
      this.classifier.rules.forget();
    }
    const listings = new Map<string, Listing>();
    for (const top of this.paths.tops) await this.walk(top, listings, skipsOutside);
    this.events.keepOnly(listings);
    this.watched = watches && !skipsOutside;
    this.listings = listings;
    this.candidates = [...listings.values()].flatMap((listing) => listing.candidates);
    this.workingTrees = [...listings].flatMap(([folder, { isRepository }]) => (isRepository ? folder : []));
    if (skipsOutside) return;
    const folders = [...listings.keys()].filter((folder) => !this.paths.inWorkspace(folder)).length;
    this.outside = { folders, readAt: began };
  }

  private async walk(top: string, listings: Map<string, Listing>, skipsOutside: boolean): Promise<void> {
    const since = this.classifier.tracker.scannedUntil(top);
    const pending = [{ folder: top, above: [] as string[] }];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const { folder, above } = next;
      let listing = this.listings.get(folder);
      let identity = folder;
      if (!listing || !skipsOutside || this.paths.inWorkspace(folder)) {
        const stats = targetStatOf(folder);
        if (stats) identity = identityOf(stats, folder);
        // A link back to a folder above would never end.
        if (!stats || above.includes(identity) || folder === this.home) continue;
        // A change between the `stat` above and a new watcher would be missed, so the folder is then checked again.
        const isNew = this.events.add(folder, `${identity} ${stats.birthtimeNs}`, stats.dev);
        const stamp = stampOf((isNew && targetStatOf(folder)) || stats);
        const basis = stamp && `${stamp} ${this.classifier.rules.basisIn(folder)}`;
        if (!basis || listing?.basis !== basis) listing = { basis, ...(await this.read(folder, stats, since)) };
      }
      listings.set(folder, listing);
      const path = [...above, identity];
      for (const below of listing.folders) pending.push({ folder: below, above: path });
      await pace();
    }
  }

  private async read(folder: string, stats: BigIntStats, since: number): Promise<Omit<Listing, 'basis'>> {
    const { classifier } = this;
    const names = [folder, ...classifier.tracker.formerPathsOfFolder(folder)];
    const isNamed = (name: string): boolean => names.some((each) => classifier.byName(each + sep + name));
    // A file that is renamed, copied or saved anew changes its folder too.
    const changed = !classifier.tracker.isEmpty && stats.ctimeMs >= since;
    const folders: string[] = [];
    const candidates: string[] = [];
    const entries = entriesOf(folder);
    for (const entry of entries) {
      const file = folder + sep + entry.name;
      if (entry.isDirectory()) {
        if (entry.name === '.git') candidates.push(join(file, 'config'));
        else if (!DEPENDENCY_FOLDERS.has(entry.name) || this.leadsToRoot(file)) folders.push(file);
      } else if (entry.isSymbolicLink() && targetStatOf(file)?.isDirectory()) {
        // Private data often lives elsewhere, behind a link.
        if (isNamed(join(entry.name, 'file'))) folders.push(file);
      } else if (
        isNamed(entry.name) ||
        mayHoldLogin(file) ||
        (changed && entry.isFile() && (targetStatOf(file)?.ctimeMs ?? 0) >= since)
      )
        candidates.push(file);
      const rest = pace();
      if (rest) await rest;
    }
    return { folders, candidates, isRepository: entries.some(({ name }) => name === '.git') };
  }

  private leadsToRoot(folder: string): boolean {
    return this.paths.roots.some(({ real }) => isWithin(folder, real));
  }
}
