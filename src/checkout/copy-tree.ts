import { existsSync, type Stats } from 'node:fs';
import { join, sep } from 'node:path';
import { BatonError } from '../core/baton-error';
import { t } from '../core/l10n';
import { pace } from '../core/pace';
import type { Root } from '../core/workspace';
import { type Dependencies, MANIFESTS } from './copy-dependencies';
import { trackedButIgnored } from './git';
import { IgnoreRules, readFolderRules, readOuterRules } from './ignore-rules';
import { statOf } from './locate';
import type { Found, Mirror } from './mirror';
import { pathBelow } from './roots';
import { entriesOf } from '../core/fs';

interface Size {
  files: number;
  bytes: number;
}

/** For the files that git does not ignore. A workspace with more is not copied. */
const LIMIT: Size = { files: 500_000, bytes: 10 * 2 ** 30 };
/** An ignored file or folder is left out if it is larger than this. */
const IGNORED_EACH: Size = { files: 10_000, bytes: 200 * 2 ** 20 };
/** Ignored files and folders are copied, smallest first, until they fill this. */
const IGNORED_TOTAL: Size = { files: 50_000, bytes: 2 ** 30 };
const NEVER_COPIED = new Set(['.git', '.hg', '.svn', '__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache']);

/** Finds what is to be copied, as absolute paths. */
class CopyList implements Size {
  files = 0;
  bytes = 0;
  readonly ignored: string[] = [];
  readonly dependencies: Dependencies = { nodeModules: [], venvs: [], manifests: [] };

  constructor(
    private readonly found: Found,
    private readonly omit: (absolute: string) => boolean,
    private readonly limit: Size,
    private readonly signal: AbortSignal,
    /** Files that are copied although an ignore rule covers them, and the folders above them. */
    private readonly tracked: ReadonlySet<string> = new Set(),
  ) {}

  /** False once the list is past its limit. `relative` is the path as `rules` know it, with a final `/` for a folder. */
  add(path: string, relative = '', rules?: IgnoreRules, isIgnored = false): Promise<boolean> | boolean {
    const stats = this.omit(path) ? undefined : statOf(path);
    // A folder in which every name is omitted is left out itself, and so is a link to one.
    if (!stats || (!stats.isFile() && this.omit(`${path}${sep}file`))) return true;
    if (stats.isDirectory()) return this.addFolder(path, stats, relative, rules, isIgnored);
    this.found(path, stats);
    this.files++;
    this.bytes += stats.size;
    return fits(this, this.limit);
  }

  private async addFolder(
    path: string,
    stats: Stats,
    relative: string,
    above: IgnoreRules | undefined,
    isIgnored: boolean,
  ): Promise<boolean> {
    const entries = entriesOf(path);
    const names = new Set(entries.map(({ name }) => name));
    const { nodeModules, venvs, manifests } = this.dependencies;
    if (names.has('pyvenv.cfg')) venvs.push(path);
    // The build folders of cargo and CMake would go on building the user's sources, not the copy's.
    const isBuild = names.has('.rustc_info.json') || (names.has('CMakeCache.txt') && !names.has('CMakeLists.txt'));
    if (names.has('pyvenv.cfg') || isBuild) return true;
    this.found(path, stats);
    const rules = isIgnored ? above : above?.inside(relative, readFolderRules(path, names));
    for (const entry of entries) {
      if (NEVER_COPIED.has(entry.name)) continue;
      const child = path + sep + entry.name;
      const below = relative + entry.name + (entry.isDirectory() ? '/' : '');
      if (MANIFESTS.has(entry.name)) manifests.push(child);
      const ignored = isIgnored || rules?.ignores(below);
      if (entry.name === 'node_modules' && !this.tracked.has(child)) nodeModules.push(child);
      else if (ignored && !this.tracked.has(child)) this.ignored.push(child);
      else {
        // Awaiting at each file would take longer than listing it.
        const added = this.add(child, below, rules, ignored);
        if (added !== true && !(await added)) return false;
      }
      const rest = pace(this.signal);
      if (rest) await rest;
    }
    return true;
  }
}

/** Copies the mirror's sources, with those ignored files that are small enough. Dependencies are only listed. */
export async function copyTree(
  mirror: Mirror,
  roots: readonly Root[],
  omit: (absolute: string) => boolean,
): Promise<Dependencies> {
  const { sources, signal } = mirror;
  const tracked = await trackedPaths(sources, roots);
  const lists: CopyList[] = [];
  await mirror.copyAll(async (found) => {
    const main = new CopyList(found, omit, LIMIT, signal, tracked);
    for (const source of sources)
      if (!(await main.add(source, '', IgnoreRules.above(readOuterRules(source))))) throw tooLarge(source);
    lists.push(main);
    for (const { list, entries } of await smallEnough(main.ignored, omit, signal)) {
      lists.push(list);
      for (const entry of entries) {
        found(...entry);
        await pace(signal);
      }
    }
  });
  return {
    nodeModules: lists.flatMap(({ dependencies }) => dependencies.nodeModules).filter((path) => existsSync(path)),
    venvs: lists.flatMap(({ dependencies }) => dependencies.venvs),
    manifests: lists[0]?.dependencies.manifests.sort((a, b) => a.length - b.length) ?? [],
  };
}

function tooLarge(source: string): BatonError {
  return new BatonError(
    'disk',
    t(
      '{0} is too large to copy. A copy holds up to {1} files and {2} GB. Have git ignore its data and build folders.',
      source,
      LIMIT.files,
      LIMIT.bytes / 2 ** 30,
    ),
  );
}

interface Ignored {
  list: CopyList;
  entries: Parameters<Found>[];
}

async function smallEnough(
  ignored: readonly string[],
  omit: (absolute: string) => boolean,
  signal: AbortSignal,
): Promise<Ignored[]> {
  const small: Ignored[] = [];
  for (const path of ignored) {
    const entries: Ignored['entries'] = [];
    const list = new CopyList((...entry) => entries.push(entry), omit, IGNORED_EACH, signal);
    if (await list.add(path)) small.push({ list, entries });
  }
  const total: Size = { files: 0, bytes: 0 };
  return small
    .sort((a, b) => a.list.bytes - b.list.bytes)
    .filter(({ list }) =>
      fits({ files: (total.files += list.files), bytes: (total.bytes += list.bytes) }, IGNORED_TOTAL),
    );
}

async function trackedPaths(sources: readonly string[], roots: readonly Root[]): Promise<Set<string>> {
  const paths = new Set<string>();
  for (const source of sources) {
    const tracked = await trackedButIgnored({ name: '', path: source });
    for (const relative of [...tracked, ...roots.flatMap(({ path }) => pathBelow(source, path) || [])]) {
      let path = source;
      for (const name of relative.split('/')) paths.add((path = join(path, name)));
    }
  }
  return paths;
}

function fits(size: Size, limit: Size): boolean {
  return size.files <= limit.files && size.bytes <= limit.bytes;
}
