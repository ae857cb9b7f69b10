import type { Stats } from 'node:fs';
import { sep } from 'node:path';
import type { Privacy } from '../core/privacy';
import type { Workspace } from '../core/workspace';
import { globMatcher } from '../checkout/globs';
import { pace } from '../core/pace';
import { DEPENDENCY_FOLDERS, entriesOf } from '../checkout/walk';
import { DEFAULT_GLOBS, isPrivateByDefault } from './defaults';
import { identityOf, stampOf, targetStatOf } from './stamp';

export interface PrivateFile {
  path: string;
  absolute: string;
  stats: Stats;
}

type Place = Omit<PrivateFile, 'stats'>;

interface Listing {
  stamp: string | undefined;
  folders: Place[];
  candidates: Place[];
}

/** What each folder held when it was last read, for as long as the rules stay the same. */
const memory = new WeakMap<Privacy, { fingerprint: string; listings: Map<string, Listing> }>();

function readFolder(folder: Place, stamp: string | undefined, mayBePrivate: (path: string) => boolean): Listing {
  const listing: Listing = { stamp, folders: [], candidates: [] };
  for (const entry of entriesOf(folder.absolute)) {
    const path = folder.path ? `${folder.path}/${entry.name}` : entry.name;
    const place = { path, absolute: folder.absolute + sep + entry.name };
    if (entry.isDirectory()) {
      if (entry.name !== '.git' && !DEPENDENCY_FOLDERS.has(entry.name)) listing.folders.push(place);
    } else if (entry.isSymbolicLink() && targetStatOf(place.absolute)?.isDirectory()) {
      // Private data often lives elsewhere, behind a link.
      if (mayBePrivate(`${path}/file`)) listing.folders.push(place);
    } else if (mayBePrivate(path)) listing.candidates.push(place);
  }
  return listing;
}

function rootsOf({ roots }: Workspace): Place[] {
  return roots.map((root) => ({ path: roots.length > 1 ? root.name : '', absolute: root.path }));
}

/** Files born private come and go without a new fingerprint, so they are looked up by name. */
function namedOutright(workspace: Workspace, globs: readonly string[]): Place[] {
  return rootsOf(workspace).flatMap((root) => {
    const prefix = root.path ? `${root.path}/` : '';
    return globs
      .filter((glob) => glob.startsWith(prefix) && !glob.includes('*'))
      .map((path) => ({ path, absolute: root.absolute + sep + path.slice(prefix.length) }));
  });
}

/**
 * Every private file that exists, ignored or not, dependency folders aside. A folder is read again only if its
 * entries changed, so a repeat costs one `stat` a folder and starts no process.
 */
export async function findPrivateFiles(workspace: Workspace, privacy: Privacy): Promise<PrivateFile[]> {
  const fingerprint = privacy.fingerprint();
  const remembered = memory.get(privacy);
  const previous = remembered?.fingerprint === fingerprint ? remembered.listings : undefined;
  // The defaults are judged by name, which is several times quicker.
  const globs = privacy.globs().slice(DEFAULT_GLOBS.length);
  let matcher: ((path: string) => boolean) | undefined;
  const mayBePrivate = (path: string): boolean =>
    isPrivateByDefault(path) || (globs.length > 0 && (matcher ??= globMatcher(globs, { loose: true }))(path));

  const listings = new Map<string, Listing>();
  const candidates = new Map(namedOutright(workspace, globs).map((place) => [place.path, place]));
  const pending = rootsOf(workspace).map((place) => ({ place, above: [] as string[] }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const stats = targetStatOf(next.place.absolute);
    // A link back to a folder above would never end.
    if (!stats || next.above.includes(identityOf(stats, next.place.absolute))) continue;
    const stamp = stampOf(stats);
    const known = previous?.get(next.place.path);
    const listing = stamp && known?.stamp === stamp ? known : readFolder(next.place, stamp, mayBePrivate);
    listings.set(next.place.path, listing);
    const above = [...next.above, identityOf(stats, next.place.absolute)];
    for (const place of listing.folders) pending.push({ place, above });
    for (const place of listing.candidates) candidates.set(place.path, place);
    await pace();
  }
  memory.set(privacy, { fingerprint, listings });

  return [...candidates.values()].flatMap((place) => {
    const stats = targetStatOf(place.absolute);
    return stats?.isFile() && privacy.isPrivate(place.path) ? [{ ...place, stats }] : [];
  });
}
