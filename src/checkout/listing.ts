import { realpathSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Root } from '../core/workspace';
import { decodeText } from './encoding';
import { contentOf } from './file-bytes';
import { globMatcher, isGlob, tidyGlob } from './globs';
import { readOuterRules } from './ignore-rules';
import { locate, statOf } from './locate';
import { findProgram, isExecutable, runProgram } from '../commands/programs';
import { foreignFolders, pathBelow, prefixOf } from './roots';
import { DEPENDENCY_FOLDERS, walk } from './walk';

const ARTIFACTS = '.baton/artifacts';

/** Finds files with ripgrep where there is one, and by walking the folders otherwise. */
export class Listing {
  private readonly ripgrep: string | undefined;

  /** `false` does without ripgrep. */
  constructor(
    private readonly roots: readonly Root[],
    ripgrep: string | false | undefined,
  ) {
    this.ripgrep = ripgrep === false ? undefined : ripgrep && isExecutable(ripgrep) ? ripgrep : findProgram('rg');
  }

  /**
   * Sorted files that no ignore file hides. `queries` are ripgrep's arguments for runs that narrow them down;
   * if ripgrep is missing or refuses one, all files are given.
   */
  async files(glob: string | undefined, queries: readonly string[][], signal?: AbortSignal): Promise<string[]> {
    const wanted = this.filter(glob);
    const found = await Promise.all(
      this.roots.map(async (root) => {
        const prefix = prefixOf(this.roots, root);
        const isWanted = (relative: string): boolean => wanted(prefix, relative);
        const shown = (await this.visible(root, queries, signal)).concat(await artifacts(root)).filter(isWanted);
        const relatives = shown.length > 0 ? shown : (await this.askedForByName(root, glob, signal)).filter(isWanted);
        return relatives.map((relative) => prefix + relative);
      }),
    );
    const paths = joined(found).sort();
    return paths.filter((path, index) => path !== paths[index - 1]);
  }

  /** Where a path that `files` gave lies on disk. */
  absoluteOf(path: string): string {
    const { roots } = this;
    const root = roots.find((each) => path.startsWith(prefixOf(roots, each)));
    if (!root) throw new Error(`${path} was not listed.`);
    return join(root.path, path.slice(prefixOf(roots, root).length));
  }

  async findAll(globs: readonly string[]): Promise<string[]> {
    if (globs.length === 0) return [];
    const matches = globMatcher(globs, { loose: true });
    const found = await Promise.all(
      this.roots.map(async (root) => {
        const skip = foreignFolders(this.roots, root);
        const relatives = (await this.ask(root, ['--files', '--no-ignore'])) ?? (await walk(root.path, { skip }));
        const prefix = prefixOf(this.roots, root);
        return relatives
          .filter((relative) => matches(prefix + relative) || (prefix !== '' && matches(relative)))
          .map((relative) => prefix + relative);
      }),
    );
    return joined(found).sort();
  }

  /** The files of an ignored file or folder that a glob starts with, such as one package of `node_modules`. */
  private async askedForByName(root: Root, glob: string | undefined, signal?: AbortSignal): Promise<string[]> {
    const prefix = prefixOf(this.roots, root);
    const names = tidyGlob(this.fromRoot(glob?.trim() ?? '')).split('/');
    const named = names.slice(0, names.some(isGlob) ? names.findIndex(isGlob) : undefined).join('/');
    const base = named.startsWith(prefix) ? named.slice(prefix.length) : named;
    if (base === '' || /(?:^|\/)\.git(?:\/|$)/i.test(base)) return [];
    const absolute = join(root.path, base);
    const stats = statOf(absolute);
    // A link could lead out of the workspace, or to a private file under another name.
    if (!stats || stats.isSymbolicLink() || realpathSync(absolute) !== join(realpathSync(root.path), base)) return [];
    if ((await this.visible(root, [['--files']], signal)).some((path) => path === base || path.startsWith(`${base}/`)))
      return [];
    if (!stats.isDirectory()) return stats.isFile() ? [base] : [];
    return (await walk(absolute, { skip: [], signal })).map((path) => `${base}/${path}`);
  }

  /** Applied here and not by ripgrep, whose own globs override ignore files. */
  private filter(written: string | undefined): (prefix: string, relative: string) => boolean {
    const glob = written?.trim() ?? '';
    if (tidyGlob(glob) === '' || glob === '!') return () => true;
    if (glob.startsWith('!')) {
      const excluded = this.filter(glob.slice(1));
      return (prefix, relative) => !excluded(prefix, relative);
    }
    const spelled = this.fromRoot(glob);
    const isFolder = !isGlob(spelled) && this.roots.some(({ path }) => statOf(join(path, spelled))?.isDirectory());
    const named = this.roots.length > 1 && this.roots.some(({ name }) => name === tidyGlob(spelled).split('/')[0]);
    const matches = globMatcher([isFolder || named ? `./${spelled}` : spelled], { loose: true });
    return (prefix, relative) => matches(named ? prefix + relative : relative);
  }

  private fromRoot(glob: string): string {
    const climbs = glob.split(/[\\/]/).includes('..');
    const inRoot = isAbsolute(glob) && this.roots.some(({ path }) => pathBelow(path, glob) !== undefined);
    if (!climbs && !inRoot) return glob;
    const names = glob.split(/[\\/]/);
    const fixed = names.some(isGlob) ? names.findIndex(isGlob) : names.length;
    return ['.', locate(this.roots, names.slice(0, fixed).join('/')).path, ...names.slice(fixed)].join('/');
  }

  private async visible(root: Root, queries: readonly string[][], signal?: AbortSignal): Promise<string[]> {
    const outer = readOuterRules(root.path);
    const rules = outer.inRepository ? [] : ['--no-require-git', '--no-ignore-parent'];
    if (!startsWithBom(join(root.path, '.gitignore'))) {
      const answers = await Promise.all(queries.map((query) => this.ask(root, [...rules, ...query], signal)));
      if (answers.every((answer) => answer !== undefined)) return joined(answers);
    }
    return walk(root.path, { ignoring: { outer, forSearch: true }, skip: foreignFolders(this.roots, root), signal });
  }

  private async ask(root: Root, query: readonly string[], signal?: AbortSignal): Promise<string[] | undefined> {
    if (!this.ripgrep) return undefined;
    const left = [
      '.git',
      ...[...DEPENDENCY_FOLDERS].map((name) => `${name}/`),
      ...foreignFolders(this.roots, root).map((folder) => `/${folder.replace(/[*?[\]{}\\]/g, '\\$&')}/`),
    ];
    const quiet = ['--no-config', '--no-messages', '--no-ignore-messages', '--hidden', '--null', '--path-separator=/'];
    const args = [...quiet, ...left.map((glob) => `--glob=!${glob}`), ...query, '--', '.'];
    const { code, stdout, stderr } = await runProgram(this.ripgrep, args, { cwd: root.path, signal });
    // It also exits with 2, but silently, when some file could not be read.
    if (code === null || (code > 1 && stderr !== '')) return undefined;
    // Each path is `./`, its name and a NUL.
    return stdout.length === 0 ? [] : stdout.toString('utf8', './'.length, stdout.length - 1).split('\0./');
  }
}

/** Unlike `flat`, `concat` makes its result at full size at once. */
function joined(lists: readonly string[][]): string[] {
  return ([] as string[]).concat(...lists);
}

/** ripgrep misreads such an ignore file, which is what PowerShell's `>` writes. */
function startsWithBom(absolute: string): boolean {
  const stats = statOf(absolute);
  const bytes = stats && contentOf(absolute, stats);
  return bytes !== undefined && decodeText(bytes)?.bom === true;
}

/** Agents leave these for one another, so they are listed even when git ignores them. */
async function artifacts(root: Root): Promise<string[]> {
  if (!['.baton', ARTIFACTS].every((folder) => statOf(join(root.path, folder))?.isDirectory())) return [];
  const files = await walk(join(root.path, ARTIFACTS), { skip: [] });
  return files.filter((file) => file !== '.gitignore').map((file) => `${ARTIFACTS}/${file}`);
}
