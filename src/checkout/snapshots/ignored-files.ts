import { join, posix } from 'node:path';
import { pace } from '../../core/pace';
import type { WatchScope } from '../../core/workspace';
import { tidyGlob } from '../globs';
import { DEPENDENCY_FOLDERS, entriesOf } from '../walk';

/** Entries of ignored folders that are watched, in each root. */
const MAX_ENTRIES = 20_000;
/** In a folder that is not ignored and has more entries, the ignored files among them are not watched. */
export const MAX_MIXED_ENTRIES = 5000;

/** Where these are ignored, a tool can make them again. */
const MADE_FOLDERS = new Set(
  `dist build _build out target obj bin coverage htmlcov vendor Pods DerivedData site-packages .build .cache
  .next .nuxt .output .svelte-kit .angular .turbo .vite .parcel-cache .nyc_output .hypothesis .nox .eggs .yarn .dart_tool
  .terraform .vscode-test test-results playwright-report`.split(/\s+/),
);
const MADE_FILES = /\.(?:log|py[co]|o|class|tsbuildinfo|sw[op]|pid)$|^\.(?:DS_Store|coverage|\w+cache)$/;

export const isMadeFolder = (name: string): boolean =>
  DEPENDENCY_FOLDERS.has(name) || MADE_FOLDERS.has(name) || name.endsWith('.egg-info');

export const isMadeFile = (name: string): boolean => MADE_FILES.test(name);

export const isMade = (path: string): boolean =>
  isMadeFile(posix.basename(path)) || posix.dirname(path).split('/').some(isMadeFolder);

/** An ignored file is part of the work if it is a `.env` file or the scope names it outright, not just by a glob. */
export function namedIn({ always }: WatchScope): (path: string) => boolean {
  const named = new Set(always.map(tidyGlob));
  return (path) => named.has(path) || /^\.env(?:\.|$)/.test(posix.basename(path));
}

/**
 * Those at or below the `ignored` folders (paths from the root, ending in `/`) for which there is no room. Shallow and
 * small ones come first, so that a database is watched even beside a large set of images.
 */
export async function crowdedFolders(root: string, ignored: readonly string[]): Promise<string[]> {
  const crowded: string[] = [];
  let room = MAX_ENTRIES;
  for (let level = ignored; level.length > 0; ) {
    const listed: { folder: string; size: number; inner: string[] }[] = [];
    for (const folder of level) {
      if (isMadeFolder(folder.split('/').at(-2) ?? '')) continue;
      const entries = entriesOf(join(root, folder)).filter(({ name }) => name !== '.git');
      const inner = entries.flatMap((entry) => (entry.isDirectory() ? `${folder}${entry.name}/` : []));
      listed.push({ folder, size: entries.length, inner });
      await pace();
    }
    level = listed
      .sort((a, b) => a.size - b.size)
      .flatMap(({ folder, size, inner }) => {
        if (size > room) {
          crowded.push(folder);
          return [];
        }
        room -= size;
        return inner;
      });
  }
  return crowded;
}
