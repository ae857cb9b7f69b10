import nodePath, { type PlatformPath } from 'node:path';
import type { Root } from '../core/workspace';
import { batonHome, realFolder } from './home';

/** Roots whose names can start a path: distinct, and without separators. */
export function nameRoots(roots: readonly Root[]): Root[] {
  const named: Root[] = [];
  for (const root of roots) {
    const base = root.name.replace(/[\\/]/g, '-').replace(/^\.{0,2}$/, 'root');
    let name = base;
    for (let copy = 2; named.some((other) => other.name === name); copy++) name = `${base}-${copy}`;
    named.push({ name, path: nodePath.resolve(root.path) });
  }
  return named;
}

/** What the workspace paths of a root's files start with. */
export function prefixOf(roots: readonly Root[], root: Root): string {
  return roots.length > 1 ? `${root.name}/` : '';
}

/** The way from `folder` down to `absolute`, with `/`; undefined if it is not at or below it. */
export function pathBelow(folder: string, absolute: string, paths: PlatformPath = nodePath): string | undefined {
  const relative = paths.relative(folder, absolute);
  const names = relative.split(paths.sep);
  return names[0] === '..' || paths.isAbsolute(relative) ? undefined : names.join('/');
}

/** Folders in a root that are not part of it: other roots, and Baton's own records. */
export function foreignFolders(roots: readonly Root[], root: Root, more: readonly string[] = []): string[] {
  const real = realFolder(root.path);
  return [...roots.map(({ path }) => path), batonHome(), ...more].flatMap(
    (folder) => pathBelow(real, realFolder(folder)) || [],
  );
}
