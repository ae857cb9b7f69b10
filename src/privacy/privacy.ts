import { realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { resolveLinks } from '../checkout/home';
import { tryLocate } from '../checkout/locate';
import { pathBelow } from '../checkout/roots';
import { saved } from '../checkout/user-acts';
import { Watches } from '../checkout/watches';
import { BatonError } from '../core/baton-error';
import { isWithin } from '../core/fs';
import { shortHash } from '../core/hash';
import { t } from '../core/l10n';
import type { Privacy } from '../core/privacy';
import type { Workspace } from '../core/workspace';
import { type Classification, Classifier } from './classifier';
import { privateFileIn } from './commands';
import { Finder, type PrivateFile } from './finder';
import { setIgnored } from './gitignore';
import { Marks } from './marks';
import { NameRules } from './name-rules';
import { keyOf, Paths } from './paths';
import { targetStatOf } from './stamp';
import { Tracker } from './tracker';

interface PrivacyOptions {
  workspace: Workspace;
  /** `BATON_HOME` */
  home: string;
  globs: () => string[];
  /** Where the workspace's first folder has been copied to, for each run that has a checkout of its own. */
  copies?: () => string[];
}

/** `Privacy`, plus what the guard and the sandbox need. These cover the whole repository, and take absolute paths. */
export interface PrivateFiles extends Privacy {
  readonly paths: Paths;
  /** Under `BATON_HOME`, for what is kept between runs. */
  readonly folder: string;
  files(): Promise<PrivateFile[]>;
  /** The working trees that the last `files` came across, submodules and nested clones among them. */
  repositories(): string[];
  /** Whether the file is private, or would be if it were still there. */
  covers(absolute: string): boolean;
  /** As `covers`, by the name alone, which is quick enough for every name in git's history. */
  coversName(absolute: string): boolean;
  /** Changes whenever the answers of `coversName` may have changed. */
  version(): string;
}

/** Whether the path leads to something, through no link and spelled as on disk. */
function isCanonical(absolute: string): boolean {
  try {
    return realpathSync.native(absolute) === absolute;
  } catch {
    return false;
  }
}

export function createPrivacy({ workspace, home, globs, copies }: PrivacyOptions): PrivateFiles {
  const paths = new Paths(workspace.roots);
  const folder = join(home, 'privacy');
  const marks = new Marks(home);
  const tracker = new Tracker(paths, folder);
  const classifier = new Classifier(marks, tracker, new NameRules(paths, []));
  const finder = new Finder(paths, classifier, resolveLinks(home));
  let rules: { basis: string; fingerprint: string } | undefined;

  function refresh(): NonNullable<typeof rules> {
    marks.refresh();
    tracker.refresh();
    classifier.rules.forget();
    // A glob is written relative to a root, and applies in each root.
    const all = globs().flatMap((glob) => [
      glob,
      ...paths.roots.flatMap(({ prefix }) => (prefix && /\/./.test(glob) ? [prefix + glob.replace(/^\.?\//, '')] : [])),
    ]);
    const marked = marks
      .markedFiles()
      .filter((file) => paths.tops.some((top) => isWithin(top, file) || isWithin(file, top)));
    const basis = JSON.stringify([all, marked.map((file) => keyOf(paths.pathOf(file))).sort()]);
    if (rules?.basis !== basis) {
      rules = { basis, fingerprint: shortHash(basis) };
      classifier.rules = new NameRules(paths, all);
    }
    return rules;
  }

  const current = (): NonNullable<typeof rules> => rules ?? refresh();
  const realFileOf = (path: string): string => paths.fileOf(workspace.locate(path).path);

  /** The file as it was named, and as it is once links are resolved. */
  function spellingsOf(path: string): string[] {
    const file = paths.fileOf(path);
    if (isCanonical(file)) return [file];
    const located = tryLocate(workspace, path);
    // A link that leads out of the workspace is judged by its name.
    return located ? [...new Set([located.path, located.spelled])].map((each) => paths.fileOf(each)) : [file];
  }

  function why(path: string): Classification['why'] | undefined {
    current();
    const reasons = spellingsOf(path).map((file) => classifier.classify(file)?.why);
    return (['glob', 'mark', 'born'] as const).find((reason) => reasons.includes(reason));
  }

  function updateGitignore(file: string): void {
    const own = paths.roots.map(({ real }) => join(real, '.baton')).find((candidate) => pathBelow(candidate, file));
    if (!own) return;
    // Another process may have added a record while this one wrote the list.
    do {
      const hidden = marks.derivedFiles().filter((each) => isWithin(own, each) && marks.isUnreleased(each));
      setIgnored(
        own,
        hidden.flatMap((each) => pathBelow(own, each) ?? []),
      );
    } while (marks.refresh());
    // Another run may be running a command, and must not attribute this write to it.
    new Watches(home).note(() => [saved(join(own, '.gitignore'))]);
  }

  /** Before a derived file becomes public, its edited copies are marked, so that they stay private. */
  function markCopiesOf(file: string): void {
    for (const copy of tracker.foundFiles(file)) {
      const differs = marks.contentHash(copy) !== marks.contentHash(file);
      if (differs && targetStatOf(copy) && classifier.classify(copy)?.origin === file)
        marks.record({ act: 'born', file: copy });
    }
  }

  function release(path: string): void {
    refresh();
    if (why(path) === 'glob') {
      throw new BatonError(
        'usage',
        t('{0} is private by its name: it is a well-known secret file, or the "private" setting matches it.', path),
      );
    }
    const file = realFileOf(path);
    const above = marks.markOver(dirname(file));
    if (above) {
      throw new BatonError(
        'usage',
        t('{0} lies in the private folder {1}. Release that folder.', path, paths.pathOf(above) || '.'),
      );
    }
    if (marks.markOn(file)) marks.record({ act: 'unmark', file });
    if (marks.isUnreleased(file)) {
      markCopiesOf(file);
      marks.record({ act: 'release', file, hash: marks.contentHash(file) });
    }
    for (let found = classifier.classify(file); found && found.origin !== file; found = classifier.classify(file)) {
      const { origin } = found;
      const moved = marks.markOn(origin) !== undefined && !targetStatOf(origin);
      marks.record(moved ? { act: 'unmark', file: origin } : { act: 'detach', file, origin });
    }
    updateGitignore(file);
    refresh();
  }

  function markDerivedPrivate(path: string, run = ''): void {
    current();
    marks.refresh();
    const file = realFileOf(path);
    const known = marks.derivedAt(file);
    if (known?.status !== 'private' || known.writers.at(-1)?.run !== run) marks.record({ act: 'born', file, run });
    updateGitignore(file);
  }

  /** The private files in a run's copy of the workspace. A path is private there if it is in the workspace. */
  function inCopy(root: string, found: readonly PrivateFile[]): PrivateFile[] {
    const derived = marks.derivedFiles().filter((file) => paths.topOf(file) && marks.isUnreleased(file));
    const origins = new Map([
      ...derived.map((file) => [file, file] as const),
      ...found.map(({ absolute, origin }) => [absolute, origin] as const),
    ]);
    return [...origins].flatMap(([file, origin]) => {
      const absolute = join(root, relative(paths.roots[0]?.real ?? '', file));
      const stats = targetStatOf(absolute);
      return stats?.isFile() ? { path: paths.pathOf(file), absolute, origin, stats } : [];
    });
  }

  const privacy: PrivateFiles = {
    paths,
    folder,
    refresh,
    repositories: () => finder.repositories(),
    why,
    release,
    markDerivedPrivate,
    isPrivateOnlyBy(path, run) {
      const last = marks.derivedAt(paths.fileOf(path))?.writers.at(-1);
      return last?.run === run && last.found !== 'private';
    },
    isPrivate: (path) => why(path) !== undefined,
    fingerprint: () => current().fingerprint,
    version: () => `${current().fingerprint} ${marks.version}`,
    async files() {
      const found = await finder.find(current().fingerprint);
      return [...found, ...(copies?.() ?? []).flatMap((root) => inCopy(root, found))];
    },
    async follow() {
      await finder.find(refresh().fingerprint);
    },
    covers: (file) => Boolean(current() && classifier.classify(file)),
    coversName: (file) => Boolean(current() && classifier.byName(file)),
    mark(path) {
      marks.refresh();
      marks.record({ act: 'mark', file: realFileOf(path) });
      refresh();
      why(path);
    },
    undo(path, run) {
      marks.refresh();
      const file = paths.fileOf(path);
      if (marks.derivedAt(file)?.writers.at(-1)?.run !== run) return;
      markCopiesOf(file);
      marks.record({ act: 'undo', file, run });
      updateGitignore(file);
    },
    redo(path, run) {
      marks.refresh();
      const file = paths.fileOf(path);
      if (!marks.derivedAt(file)?.undone.has(run)) return;
      marks.record({ act: 'redo', file, run });
      updateGitignore(file);
    },
    namedIn: (command) => privateFileIn(command, privacy),
  };
  return privacy;
}
