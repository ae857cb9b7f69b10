import { readFileSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { BatonError } from '../core/baton-error';
import { sha256, shortHash } from '../core/hash';
import { t } from '../core/l10n';
import type { Privacy } from '../core/privacy';
import type { Workspace } from '../core/workspace';
import { globMatcher } from '../checkout/globs';
import { realFolder } from '../checkout/home';
import { pathBelow, prefixOf } from '../checkout/roots';
import { privateFileIn } from './commands';
import { DEFAULT_GLOBS, isPrivateByDefault } from './defaults';
import { setIgnored } from './gitignore';
import { openRecordLog, type PrivacyRecord } from './records';
import { stampOf, targetStatOf } from './stamp';

interface PrivacyOptions {
  workspace: Workspace;
  /** The workspace's folder under `BATON_HOME`. */
  folder: string;
  globs: () => string[];
}

interface Entry {
  path: string;
  /** Absolute. */
  file: string;
  /** For a file born private: the hash of the contents that the user released. */
  released?: string;
}

/** Rules that forbid hold in any letter case and Unicode form. */
const keyOf = (path: string): string => path.normalize('NFC').toLowerCase();

/** Whether the path leads to something, through no link and spelled as on disk. */
function isCanonical(absolute: string): boolean {
  try {
    return realpathSync.native(absolute) === absolute;
  } catch {
    return false;
  }
}

export function createPrivacy({ workspace, folder, globs }: PrivacyOptions): Privacy {
  const log = openRecordLog(folder);
  const roots = workspace.roots.map((root) => ({
    prefix: prefixOf(workspace.roots, root),
    real: realFolder(root.path),
  }));
  const marks = new Map<string, Entry>();
  const born = new Map<string, Entry>();
  const hashes = new Map<string, { stamp: string | undefined; hash: string }>();
  let rules: { basis: string; globs: string[]; matches: (path: string) => boolean; fingerprint: string } | undefined;

  function apply({ act, file, hash }: PrivacyRecord): void {
    for (const { prefix, real } of roots) {
      const inside = pathBelow(real, file);
      if (inside === undefined) continue;
      const path = (prefix + inside).replace(/\/$/, '');
      if (act === 'mark') marks.set(keyOf(path), { path, file });
      else if (act === 'unmark') marks.delete(keyOf(path));
      else born.set(keyOf(path), { path, file, released: hash });
    }
  }

  /** Whether any record was new. */
  function readRecords(): boolean {
    const records = log.readIfChanged();
    if (!records) return false;
    marks.clear();
    born.clear();
    records.forEach(apply);
    return true;
  }

  function refresh(): NonNullable<typeof rules> {
    readRecords();
    // A glob is written for one root, and holds in each.
    const all = globs().flatMap((glob) => [
      glob,
      ...roots.flatMap(({ prefix }) => (prefix && /\/./.test(glob) ? [prefix + glob.replace(/^\.?\//, '')] : [])),
    ]);
    const basis = JSON.stringify([all, [...marks.keys()].sort()]);
    if (rules?.basis !== basis)
      rules = { basis, globs: all, matches: globMatcher(all, { loose: true }), fingerprint: shortHash(basis) };
    return rules;
  }

  const current = (): NonNullable<typeof rules> => rules ?? refresh();

  function record(entry: PrivacyRecord): void {
    log.append(entry);
    refresh();
  }

  function contentHash(file: string): string {
    const stats = targetStatOf(file);
    if (!stats?.isFile()) return 'none';
    const stamp = stampOf(stats);
    const known = hashes.get(file);
    if (stamp && known?.stamp === stamp) return known.hash;
    const hash = sha256(readFileSync(file));
    hashes.set(file, { stamp, hash });
    return hash;
  }

  /** Under the root's real path, which is the same however the folder was opened. */
  function fileOf(path: string): string {
    const root = roots.find(({ prefix }) => `${path}/`.startsWith(prefix));
    const inside = path === '.' ? '' : path.slice(root?.prefix.length).replaceAll('/', sep);
    return [root?.real, inside].filter(Boolean).join(sep);
  }

  /** The path as given, and as it is once links are resolved. */
  function spellingsOf(path: string): string[] {
    if (isCanonical(fileOf(path))) return [path];
    try {
      const located = workspace.locate(path);
      return located.path === located.spelled ? [located.path] : [located.path, located.spelled];
    } catch {
      // A link that leads out of the workspace is judged by its name.
      return [path];
    }
  }

  function markOver(path: string): Entry | undefined {
    if (marks.size === 0) return undefined;
    const key = keyOf(path);
    for (let end = key.length; end > 0; end = key.lastIndexOf('/', end - 1)) {
      const mark = marks.get(key.slice(0, end));
      if (mark) return mark;
    }
    return marks.get('');
  }

  function isUnreleased(path: string): boolean {
    const entry = born.get(keyOf(path));
    return entry !== undefined && (entry.released === undefined || entry.released !== contentHash(entry.file));
  }

  function why(path: string): ReturnType<Privacy['why']> {
    const { matches } = current();
    const spellings = spellingsOf(path);
    if (spellings.some((spelling) => isPrivateByDefault(spelling) || matches(spelling))) return 'glob';
    if (spellings.some(markOver)) return 'mark';
    return spellings.some(isUnreleased) ? 'born' : undefined;
  }

  function updateGitignore(file: string): void {
    const home = roots.map(({ real }) => join(real, '.baton')).find((candidate) => pathBelow(candidate, file));
    if (!home) return;
    // Another process may have added a record while this one wrote the list.
    do {
      const hidden = [...born.values()].filter((entry) => isUnreleased(entry.path));
      setIgnored(
        home,
        hidden.flatMap((entry) => pathBelow(home, entry.file) ?? []),
      );
    } while (readRecords());
    refresh();
  }

  function release(path: string): void {
    refresh();
    if (why(path) === 'glob') {
      throw new BatonError(
        'usage',
        t(
          '{0} is private by its name. Rename it, or take the pattern that matches it out of the "private" setting.',
          path,
        ),
      );
    }
    const real = workspace.locate(path).path;
    const file = fileOf(real);
    const above = markOver(real.slice(0, Math.max(0, real.lastIndexOf('/'))));
    if (above && above.file !== file) {
      throw new BatonError(
        'usage',
        t('{0} lies in the private folder {1}. Release that folder.', path, above.path || '.'),
      );
    }
    const mark = markOver(real);
    if (mark) record({ act: 'unmark', file: mark.file });
    if (!born.has(keyOf(real))) return;
    record({ act: 'release', file, hash: contentHash(file) });
    updateGitignore(file);
  }

  const privacy: Privacy = {
    refresh,
    why,
    release,
    isPrivate: (path) => why(path) !== undefined,
    fingerprint: () => current().fingerprint,
    // `findPrivateFiles` relies on the defaults coming first.
    globs: () => [
      ...DEFAULT_GLOBS,
      ...current().globs,
      ...[...marks.values()].flatMap(({ path }) => (path ? [path, `${path}/**`] : ['**'])),
      ...[...born.values()].map(({ path }) => path),
    ],
    mark: (path) => record({ act: 'mark', file: fileOf(workspace.locate(path).path) }),
    markBorn(path) {
      refresh();
      const real = workspace.locate(path).path;
      const file = fileOf(real);
      const known = born.get(keyOf(real));
      if (!known || known.released !== undefined) record({ act: 'born', file });
      updateGitignore(file);
    },
    namedIn: (command) => privateFileIn(command, workspace, privacy),
  };
  return privacy;
}
