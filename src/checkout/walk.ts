import { type Dirent, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pace } from '../core/pace';
import { type FolderRules, IgnoreRules, type OuterRules, readFolderRules } from './ignore-rules';

/** Installed or cached by tools, and left out even where no ignore file says so. */
export const DEPENDENCY_FOLDERS: ReadonlySet<string> = new Set([
  'node_modules',
  'bower_components',
  '.pnpm-store',
  '.venv',
  'venv',
  '__pycache__',
  '.pytest_cache',
  '.mypy_cache',
  '.ruff_cache',
  '.tox',
  '.gradle',
  '.hg',
  '.svn',
]);

/** Empty for a folder that is gone or cannot be read. */
export function entriesOf(absolute: string): Dirent[] {
  try {
    return readdirSync(absolute, { withFileTypes: true });
  } catch {
    return [];
  }
}

interface WalkOptions {
  /** Without these, no ignore file counts. */
  ignoring?: { outer: OuterRules; forSearch: boolean; onRules?: (folder: string, rules: FolderRules) => void };
  /** Hears of each folder that is entered, with the number of its entries, and of each that is ignored, without. */
  onFolder?: (folder: string, size?: number) => void;
  /** Paths from the root that are not entered. */
  skip: readonly string[];
  signal?: AbortSignal;
}

/** The ordinary files under a folder, as paths from it. Symlinks are not followed. With `onRules`, only rules are gathered. */
export async function walk(root: string, { ignoring, onFolder, skip, signal }: WalkOptions): Promise<string[]> {
  const files: string[] = [];
  const pending = [{ folder: '', above: ignoring && IgnoreRules.above(ignoring.outer) }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { folder, above } = next;
    const absolute = join(root, folder);
    const entries = entriesOf(absolute);
    onFolder?.(folder, entries.length);
    const own = ignoring && readFolderRules(absolute, new Set(entries.map(({ name }) => name)), ignoring.forSearch);
    if (own) ignoring.onRules?.(folder, own);
    const rules = above?.inside(folder, own);
    for (const entry of entries) {
      const path = folder + entry.name;
      if (entry.name === '.git') continue;
      if (entry.isDirectory()) {
        if (DEPENDENCY_FOLDERS.has(entry.name) || skip.includes(path)) continue;
        if (rules?.ignores(`${path}/`)) onFolder?.(`${path}/`);
        else pending.push({ folder: `${path}/`, above: rules });
      } else if (entry.isFile() && !ignoring?.onRules && !rules?.ignores(path)) {
        files.push(path);
      }
    }
    await pace(signal);
  }
  return files;
}
