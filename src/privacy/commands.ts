import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Privacy } from '../core/privacy';
import type { Workspace } from '../core/workspace';
import { commandWords } from '../commands/command-line';
import { findPrivateFiles, type PrivateFile } from './finder';
import { identityOf, targetStatOf } from './stamp';

const MAX_FOLDERS = 16;
const MAX_STARS = 8;

const comparable = (path: string): string => path.replaceAll('\\', '/').normalize('NFC').toLowerCase();

/** Whatever could be a path: each word, and its parts, for `--env-file=x`, `HEAD:x` and inline scripts. */
function spellingsIn(command: string): string[] {
  const words = [...commandWords(command), ...command.split(/\s+/)];
  const parts = words.flatMap((word) => [
    word,
    word.replace(/^-+[\w-]*=|^-\w/, ''),
    ...word.split(/["'`]/),
    ...word.split(/[\s"'`=:;|&<>()]+/),
    ...word.split(/[\s"'`=:;|&<>(),@[\]{}]+/),
  ]);
  const spellings = parts.map((part) =>
    part
      .replaceAll('\\', '/')
      .replace(/^(?:\$PWD|\$\{PWD\}|\$\(pwd\)|%CD%)\//i, '')
      .replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => homedir()),
  );
  return [...new Set(spellings)].filter((spelling) => spelling !== '' && spelling.length < 1024);
}

function byWildcard(spelling: string, folder: string, files: readonly PrivateFile[]): PrivateFile | undefined {
  if (!/[*?[{]/.test(spelling) || spelling.split('*').length > MAX_STARS) return undefined;
  const fixed = /^(?:[^*?[{]*\/)?/.exec(spelling)?.[0] ?? '';
  const base = `${comparable(resolve(folder, fixed)).replace(/\/$/, '')}/`;
  try {
    // As in the shell, a wildcard skips dot files, except on Windows.
    const matches = picomatch(comparable(spelling.slice(fixed.length)), { dot: process.platform === 'win32' });
    return files.find((file) => {
      const absolute = comparable(file.absolute);
      return absolute.startsWith(base) && matches(absolute.slice(base.length));
    });
  } catch {
    // Not a pattern after all.
    return undefined;
  }
}

function privateFolder(workspace: Workspace, privacy: Privacy, absolute: string): string | undefined {
  try {
    const { spelled } = workspace.locate(absolute);
    return privacy.isPrivate(`${spelled}/file`) ? spelled : undefined;
  } catch {
    return undefined;
  }
}

/** An existing private file or folder that the command names. A name that it computes as it runs is not found. */
export async function privateFileIn(
  command: string,
  workspace: Workspace,
  privacy: Privacy,
): Promise<string | undefined> {
  const files = await findPrivateFiles(workspace, privacy);
  if (files.length === 0) return undefined;
  const byIdentity = new Map(files.map((file) => [identityOf(file.stats, file.absolute), file.path]));
  const byPath = new Map(files.map((file) => [comparable(file.absolute), file.path]));
  const byName = new Map(files.map((file) => [comparable(basename(file.path)), file.path]));
  // Any folder that is named may be one that the command enters.
  const folders = new Set(workspace.roots.map((root) => root.path));

  for (const spelling of spellingsIn(command)) {
    let exists = false;
    for (const folder of Array.from(folders)) {
      const absolute = resolve(folder, spelling);
      const stats = targetStatOf(absolute);
      const named =
        (stats && byIdentity.get(identityOf(stats, absolute))) ??
        byPath.get(comparable(absolute)) ??
        (stats?.isDirectory()
          ? privateFolder(workspace, privacy, absolute)
          : byWildcard(spelling, folder, files)?.path);
      if (named) return named;
      if (stats?.isDirectory() && folders.size < MAX_FOLDERS) folders.add(absolute);
      exists ||= stats !== undefined;
    }
    // A bare name that means nothing else, as in `find -name`.
    if (!exists && byName.has(comparable(spelling))) return byName.get(comparable(spelling));
  }
  return undefined;
}
