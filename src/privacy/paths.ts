import { dirname, join, relative, sep } from 'node:path';
import { resolveLinks } from '../checkout/home';
import { prefixOf, repositoryOf } from '../checkout/roots';
import { isWithin } from '../core/fs';
import type { Root } from '../core/workspace';

/** A key that ignores letter case and Unicode form, so that another spelling does not escape a rule. */
export const keyOf = (path: string): string => path.normalize('NFC').toLowerCase();

/** The path itself, then each folder above it. */
export function* upFrom(file: string): Generator<string> {
  for (let at = file; ; at = dirname(at)) {
    yield at;
    if (at === dirname(at)) return;
  }
}

/**
 * Turns workspace paths into absolute ones under the root's real path, which is the same however the folder was
 * opened, and back. A file elsewhere in the repository has a path with `..`.
 */
export class Paths {
  readonly roots: { prefix: string; real: string }[];
  /** The top folder of each root's repository, or the root itself if it is in none. They are never nested. */
  readonly tops: string[];

  constructor(roots: readonly Root[]) {
    this.roots = roots.map((root) => ({ prefix: prefixOf(roots, root), real: resolveLinks(root.path) }));
    const tops = [...new Set(this.roots.map(({ real }) => repositoryOf(real)))];
    this.tops = tops.filter((top) => !tops.some((other) => other !== top && isWithin(other, top)));
  }

  fileOf(path: string): string {
    const root = this.roots.find(({ prefix }) => `${path}/`.startsWith(prefix)) ?? this.roots[0];
    return join(root?.real ?? sep, path.slice(root?.prefix.length) || '.');
  }

  pathOf(file: string): string {
    const around = this.roots.filter(({ real }) => isWithin(real, file)).sort((a, b) => b.real.length - a.real.length);
    const { prefix = '', real = sep } = around[0] ?? this.roots[0] ?? {};
    return (prefix + relative(real, file).replaceAll(sep, '/')).replace(/\/$/, '');
  }

  topOf(file: string): string | undefined {
    return this.tops.find((top) => isWithin(top, file));
  }

  inWorkspace(file: string): boolean {
    return this.roots.some(({ real }) => isWithin(real, file));
  }
}
