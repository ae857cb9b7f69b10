// Code that git ignores. A build makes it from the sources, and tests may load it in their place.
import { createHash } from 'node:crypto';
import { sep } from 'node:path';
import { entriesOf } from '../core/fs';
import { pace } from '../core/pace';
import { hashOf, MAX_FILE_BYTES } from './file-bytes';
import { DEPENDENCY_FOLDERS } from './folders';
import { batonHome, resolveLinks } from './home';
import { IgnoreRules, readFolderRules, readOuterRules } from './ignore-rules';
import { statOf } from './locate';
import { pathBelow } from './roots';

/** A build's record of what it has made counts too, since it would not make a missing file again. */
const CODE = /\.(?:[cm]?[jt]sx?|py|pyd|rb|php|go|dart|wasm|node|so|dylib|dll|exe|jar|class|tsbuildinfo)$/;
/** These hold others' code, or reports and caches that differ after every run. */
const NOT_BUILT = new Set([
  ...DEPENDENCY_FOLDERS,
  ...'.git .baton vendor site-packages .yarn .nox .cache .vscode-test coverage htmlcov playwright-report'.split(' '),
]);
/** The files that mark a virtual environment, and the build folders of Cargo and CMake, which no copy holds. */
const MARKERS = ['pyvenv.cfg', '.rustc_info.json', 'CMakeCache.txt'];
/** Bounds the search in large ignored data folders. */
const MAX_IGNORED_ENTRIES = 20_000;

/** The absolute paths of the ignored source files and programs below these folders. Links are not followed. */
export async function findBuiltCode(folders: readonly string[], signal: AbortSignal): Promise<string[]> {
  const found: string[] = [];
  const home = resolveLinks(batonHome());

  /** `above` is undefined in an ignored folder, whose entries use up `room`. */
  async function visit(path: string, relative: string, above: IgnoreRules | undefined, room: Room): Promise<void> {
    const entries = path === home || room.left < 0 ? [] : entriesOf(path);
    const names = new Set(entries.map(({ name }) => name));
    if (!above && MARKERS.some((name) => names.has(name))) return;
    if (!above) room.left -= entries.length;
    const rules = above?.inside(relative, readFolderRules(path, names));
    for (const entry of entries) {
      const [child, below] = [path + sep + entry.name, relative + entry.name];
      if (NOT_BUILT.has(entry.name)) continue;
      if (entry.isDirectory()) {
        if (rules?.ignores(`${below}/`)) await visit(child, `${below}/`, undefined, { left: MAX_IGNORED_ENTRIES });
        else await visit(child, `${below}/`, rules, room);
      } else if (entry.isFile() && (rules?.ignores(below) ?? true) && isCode(child, entry.name)) found.push(child);
    }
    await pace(signal);
  }

  for (const folder of folders) await visit(folder, '', IgnoreRules.above(readOuterRules(folder)), { left: Infinity });
  return found.sort();
}

interface Room {
  left: number;
}

function isCode(path: string, name: string): boolean {
  return CODE.test(name) || (!name.includes('.') && ((statOf(path)?.mode ?? 0) & 0o100) !== 0);
}

/** Gives a function that fingerprints the built code by its content, so that the same build twice is no change. */
export function buildFingerprinter(folders: readonly string[], signal: AbortSignal): () => Promise<string> {
  const known = new Map<string, string>();
  return async () => {
    const all = createHash('sha1');
    for (const path of await findBuiltCode(folders, signal)) {
      const stats = statOf(path);
      if (!stats) continue;
      const stamp = `${path}\0${stats.size}\0${stats.ctimeMs}`;
      const hash = known.get(stamp) ?? (stats.size > MAX_FILE_BYTES ? stamp : hashOf(path, stats));
      known.set(stamp, hash);
      // The path within its folder, so that a copy can be compared with its source.
      const below = folders.map((folder) => pathBelow(folder, path)).find(Boolean);
      all.update(`${below}\0${hash}\0`);
      await pace();
    }
    return all.digest('hex');
  };
}
