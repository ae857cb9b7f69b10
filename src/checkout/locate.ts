import { lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import nodePath, { dirname, isAbsolute, join, type PlatformPath, parse, sep } from 'node:path';
import { BatonError } from '../core/baton-error';
import type { Located, Root, Workspace } from '../core/workspace';
import { batonHome, resolveLinks } from './home';
import { pathBelow, prefixOf } from './roots';

const MAX_PATH_LENGTH = 4096;
const MAX_NAME_BYTES = 255;
const MAX_LINKS = 40;
const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)/i;

/** Windows keeps these names for devices, whatever extension follows. */
export const isDeviceName = (name: string): boolean => WINDOWS_DEVICE.test(name);

/** Resolves a path as a model or a user wrote it, following symlinks. Refuses one that leads out of the workspace. */
export function locate(roots: readonly Root[], spelling: string): Located {
  const asked = toAbsolute(roots, tidySpelling(spelling));
  const spelled = placeIn(roots, asked, ({ path }) => path) ?? placeIn(roots, asked, ({ path }) => resolveLinks(path));
  // Merely looking at a network share sends it the user's credentials.
  if (!spelled && asked.startsWith('\\\\')) throw outside(spelling);

  const real = spelled
    ? follow(resolveLinks(spelled.root.path), spelled.relative, spelling)
    : follow(parse(asked).root, asked.slice(parse(asked).root.length), spelling);
  const place = placeIn(roots, real, ({ path }) => resolveLinks(path));
  if (!place) throw outside(spelling);
  const home = pathBelow(resolveLinks(place.root.path), resolveLinks(batonHome()));
  if (home && `${place.relative}/`.startsWith(`${home}/`)) throw outside(spelling);

  const stats = statOf(real);
  if (stats && !stats.isFile() && !stats.isDirectory()) {
    throw new BatonError('tool', `${place.path} is a pipe, socket or device. Only ordinary files can be used.`);
  }
  return {
    path: place.path,
    spelled: (spelled ?? place).path,
    // Under the root as the editor spells it, so that an open document is found.
    absolute: join(place.root.path, place.relative),
    kind: !stats ? 'missing' : stats.isDirectory() ? 'folder' : 'file',
  };
}

/** Gives the spelling with `/`, or refuses one that the platform would read as another file. */
export function tidySpelling(spelling: string, paths: PlatformPath = nodePath): string {
  const invalid = (why: string): BatonError =>
    new BatonError('refused', `${JSON.stringify(spelling.slice(0, 200))} is not a usable path: ${why}.`);
  if (spelling.length > MAX_PATH_LENGTH) throw invalid(`it has more than ${MAX_PATH_LENGTH} characters`);
  if (/[\p{Cc}\p{Cs}]/u.test(spelling)) throw invalid('it holds a control character');
  const tidy = spelling.replaceAll('\\', '/');
  const drive = /^[a-z]:\//i.test(tidy);
  if (paths.sep === '/') {
    if (drive) throw outside(spelling);
    const long = tidy.split('/').some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES);
    if (long) throw invalid(`a name in it has more than ${MAX_NAME_BYTES} bytes`);
    return tidy;
  }
  if (tidy.startsWith('//./')) throw invalid('it names a device');
  for (const name of tidy.slice(drive ? 3 : 0).split('/')) {
    if (name === '.' || name === '..') continue;
    if (/[<>:"|?*]/.test(name)) throw invalid('a name on Windows cannot hold any of < > : " | ? *');
    if (/[. ]$/.test(name)) throw invalid('a name on Windows cannot end in a dot or a space');
    if (isDeviceName(name)) throw invalid(`Windows keeps the name ${name} for a device`);
  }
  return tidy;
}

/** `lstat`, or undefined on any error. */
export function statOf(absolute: string): Stats | undefined {
  try {
    return lstatSync(absolute, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function outside(spelling: string): BatonError {
  return new BatonError(
    'refused',
    `${spelling} leads outside the workspace. Use a path inside it, relative to its root.`,
  );
}

/** The absolute path that a spelling names, before symlinks. */
function toAbsolute(roots: readonly Root[], spelling: string): string {
  const [first] = roots;
  if (!first) throw new BatonError('no_folder', 'No folder is open. Ask the user to open one.');
  if (roots.length === 1 || isAbsolute(spelling)) return nodePath.resolve(first.path, spelling);

  const relative = nodePath.posix.normalize(spelling);
  const [head = '', ...rest] = relative.split('/');
  const named = roots.find(({ name }) => name.normalize() === head.normalize());
  if (named) return nodePath.resolve(named.path, ...rest);
  if (head === '..') throw outside(spelling);

  let fitting: readonly Root[] = [];
  for (let part = relative; part !== '.' && fitting.length === 0; part = nodePath.posix.dirname(part)) {
    fitting = roots.filter(({ path }) => statOf(join(path, part)));
  }
  if (fitting[0] && fitting.length === 1) return nodePath.resolve(fitting[0].path, relative);
  const choices = (fitting.length > 0 ? fitting : roots).map(({ name }) => nodePath.posix.join(name, relative));
  throw new BatonError(
    'tool',
    `This workspace has several folders, so a path starts with its folder's name. Use one of: ${choices.join(', ')}.`,
  );
}

/** The innermost root wins, so that a file in nested roots has one path. */
function placeIn(
  roots: readonly Root[],
  absolute: string,
  folderOf: (root: Root) => string,
): { root: Root; relative: string; path: string } | undefined {
  const places = roots.flatMap((root) => {
    const relative = pathBelow(folderOf(root), absolute);
    if (relative === undefined) return [];
    return [{ root, relative, path: (prefixOf(roots, root) + relative).replace(/\/$/, '') || '.' }];
  });
  return places.sort((a, b) => a.relative.length - b.relative.length)[0];
}

/** Like `realpath`, but the path, or a link's target, need not exist yet. */
function follow(start: string, relative: string, spelling: string): string {
  const namesOf = (path: string): string[] => path.split(sep === '/' ? '/' : /[\\/]/);
  const pending = namesOf(relative);
  let current = start;
  let links = 0;
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    if (name === '' || name === '.') continue;
    if (name === '..') {
      current = dirname(current);
      continue;
    }
    const next = join(current, nameOnDisk(current, name));
    const stats = statOf(next);
    if (stats?.isSymbolicLink()) {
      if (++links > MAX_LINKS) throw new BatonError('tool', `${spelling} is a loop of symbolic links.`);
      const target = readlinkSync(next);
      const { root } = parse(target);
      if (root !== '') current = nodePath.resolve(current, root);
      pending.unshift(...namesOf(target.slice(root.length)));
    } else {
      // The system also knows aliases that no listing shows, such as PROGRA~1.
      current = stats && process.platform !== 'linux' ? resolveLinks(next) : next;
    }
  }
  return current;
}

/** The name as its folder lists it, where the disk ignores letter case or the name has another Unicode form. */
function nameOnDisk(folder: string, name: string): string {
  const stats = statOf(join(folder, name));
  const otherCase = name === name.toLowerCase() ? name.toUpperCase() : name.toLowerCase();
  const anyCase = stats !== undefined && otherCase !== name && statOf(join(folder, otherCase)) !== undefined;
  if (!anyCase && !/\P{ASCII}/u.test(name)) return name;
  let listed: string[];
  try {
    listed = readdirSync(folder);
  } catch {
    return name;
  }
  if (listed.includes(name)) return name;
  const fold = (text: string): string => (stats ? text.normalize().toUpperCase() : text.normalize());
  return listed.find((entry) => fold(entry) === fold(name)) ?? name;
}

/** Undefined for a path that `locate` refuses, such as one outside the workspace. */
export function tryLocate(workspace: Workspace, spelling: string): Located | undefined {
  try {
    return workspace.locate(spelling);
  } catch {
    return undefined;
  }
}

/** Undefined for a file outside the workspace. */
export const workspacePath = (workspace: Workspace, absolute: string): string | undefined =>
  tryLocate(workspace, absolute)?.path;
