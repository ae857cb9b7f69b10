import { dirname, join, relative, resolve } from 'node:path';
import type { Repository } from '../checkout/git-folders';
import { BatonError, messageOf } from '../core/baton-error';
import { entriesOf, isWithin } from '../core/fs';
import { t } from '../core/l10n';
import { isEnvFile } from './defaults';
import { GitHiding, type GitMounts } from './git-hiding';
import { upFrom } from './paths';
import type { PrivateFiles } from './privacy';

/** Each hidden file is a mount, and bubblewrap takes 9,000 arguments at most. */
const MAX_HIDDEN = 2500;
const MANY = 100;
const MAX_BLANKED = 20;

export interface Hidden extends GitMounts {
  hidden: string[];
  blanked: string[];
  /** Why some repository's whole history had to be hidden. */
  problem?: string;
}

export interface Places {
  /** All private files that were found, in the workspace or in a copy. */
  files: readonly string[];
  /** Where each copy that the command can see has the workspace's first folder. */
  copies: readonly string[];
  repositories: readonly Repository[];
  writesGit: boolean;
}

/** Works out what the sandbox must cover so that a command can read no private file. */
export class HiddenFiles {
  private readonly byRepository = new Map<string, GitHiding>();

  constructor(
    private readonly privacy: PrivateFiles,
    private readonly folders: { lasting: string; temporary: string },
  ) {}

  async find({ files, copies, repositories, writesGit }: Places): Promise<Hidden> {
    const { privacy } = this;
    const root = privacy.paths.roots[0]?.real ?? '/';
    const inCopy = (copy: string, file: string): string => resolve(copy, relative(root, file));
    const original = (file: string): string => {
      const copy = copies.find((each) => privacy.paths.tops.some((top) => isWithin(inCopy(each, top), file)));
      return copy === undefined ? file : resolve(root, relative(copy, file));
    };
    // Git's own config is shown without its logins, since git cannot work without it.
    const originals = [...new Set(files.map(original))].filter(
      (file) => privacy.paths.topOf(file) && !file.endsWith('/.git/config'),
    );
    const everywhere = (paths: readonly string[]): string[] =>
      paths.flatMap((path) => [path, ...copies.map((copy) => inCopy(copy, path))]);
    // Git would take an empty file or folder for a change, and commit it.
    const blanked = writesGit ? [] : originals.filter((file) => isEnvFile(file)).slice(0, MAX_BLANKED);
    const others = originals.filter((file) => !blanked.includes(file));
    const hidden = writesGit ? others : this.asFolders(others);
    if (hidden.length * (1 + copies.length) > MAX_HIDDEN) {
      throw new BatonError(
        'tool',
        t(
          'The sandbox cannot hide {0} separate private files. Move them into a few folders, and mark those private.',
          hidden.length,
        ),
      );
    }
    const result: Hidden = {
      hidden: everywhere(hidden),
      blanked: everywhere(blanked),
      concealed: [],
      replaced: [],
      readable: [],
      locked: [],
    };
    const named = new Set(originals);
    const isPrivate = (file: string): boolean => named.has(original(file)) || privacy.coversName(original(file));
    for (const repository of repositories) {
      const own = everywhere(originals).filter((file) => isWithin(repository.top, file));
      try {
        const mounts = await this.hidingFor(repository).mounts(
          { version: privacy.version(), isPrivate, files: own },
          writesGit,
        );
        for (const key of ['concealed', 'readable', 'locked'] as const) result[key] = result[key].concat(mounts[key]);
        result.replaced.push(...mounts.replaced);
      } catch (error) {
        result.concealed.push(repository.commonDir, repository.gitDir);
        result.problem = t(
          'Commands cannot use git in {0}, as its history could not be searched for private files: {1}.',
          repository.top,
          messageOf(error),
        );
      }
    }
    return result;
  }

  private hidingFor(repository: Repository): GitHiding {
    const key = JSON.stringify(repository);
    const hiding = this.byRepository.get(key) ?? new GitHiding(repository, this.folders);
    this.byRepository.set(key, hiding);
    return hiding;
  }

  /**
   * Replaces files by their private folder, to save mounts. If there are many, a folder of only private files counts
   * too.
   */
  private asFolders(files: readonly string[]): string[] {
    const { paths } = this.privacy;
    const all = new Set(files);
    const stands = new Map<string, string | undefined>();
    const folderFor = (folder: string): string | undefined => {
      const above = [...upFrom(folder)].filter(
        (each) => paths.topOf(each) && !paths.roots.some(({ real }) => isWithin(each, real)),
      );
      const isFull = (): boolean => entriesOf(folder).every(({ name }) => all.has(join(folder, name)));
      return (
        above.findLast((each) => this.privacy.coversName(join(each, 'any file'))) ??
        (files.length > MANY && above.length > 0 && isFull() ? folder : undefined)
      );
    };
    for (const folder of new Set(files.map((file) => dirname(file)))) stands.set(folder, folderFor(folder));
    return [...new Set(files.map((file) => stands.get(dirname(file)) ?? file))];
  }
}
