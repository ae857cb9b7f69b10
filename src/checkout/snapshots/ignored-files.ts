import { join, posix } from 'node:path';
import { pace } from '../../core/pace';
import type { WatchScope } from '../../core/workspace';
import { tidyGlob } from '../globs';
import { DEPENDENCY_FOLDERS } from '../folders';
import { entriesOf } from '../../core/fs';

/** The most entries of ignored folders that are watched in one root. */
const MAX_ENTRIES = 20_000;
/** In a folder that is not ignored and has more entries, the ignored files among them are not watched. */
export const MAX_MIXED_ENTRIES = 5000;

/** Output of builds and tools. Where it is ignored, it is not watched, as it can be generated again. */
const GENERATED_FOLDERS = new Set(
  `dist build _build out target obj bin coverage htmlcov vendor Pods DerivedData site-packages .build .cache
  .next .nuxt .output .svelte-kit .angular .turbo .vite .parcel-cache .nyc_output .hypothesis .nox .eggs .yarn .dart_tool
  .terraform .vscode-test test-results playwright-report`.split(/\s+/),
);
const GENERATED_FILES = /\.(?:log|py[co]|o|class|tsbuildinfo|sw[op]|pid)$|^\.(?:DS_Store|coverage|\w+cache)$/;

export const isGeneratedFolder = (name: string): boolean =>
  DEPENDENCY_FOLDERS.has(name) || GENERATED_FOLDERS.has(name) || name.endsWith('.egg-info');

export const isGeneratedFile = (name: string): boolean => GENERATED_FILES.test(name);

export const isGenerated = (path: string): boolean =>
  isGeneratedFile(posix.basename(path)) || posix.dirname(path).split('/').some(isGeneratedFolder);

/** An ignored file is part of the work if it is a `.env` file or the scope names it outright, not just by a glob. */
export function namedIn({ always }: WatchScope): (path: string) => boolean {
  const named = new Set(always.map(tidyGlob));
  return (path) => named.has(path) || /^\.env(?:\.|$)/.test(posix.basename(path));
}

/**
 * The folders at or below `ignored` (paths from the root, ending in `/`) that are too many to watch. Shallow and small
 * folders are watched first, so that a database is covered even beside a large set of images.
 */
export async function crowdedFolders(root: string, ignored: readonly string[]): Promise<string[]> {
  const crowded: string[] = [];
  let room = MAX_ENTRIES;
  for (let level = ignored; level.length > 0; ) {
    const listed: { folder: string; size: number; inner: string[] }[] = [];
    for (const folder of level) {
      if (isGeneratedFolder(folder.split('/').at(-2) ?? '')) continue;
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
