import { globMatcher, tidyGlob } from '../checkout/globs';

const MAX_ALTERNATIVES = 1000;

/** Whether a glob of `private` or `protect` starts at its own folder, rather than at any depth. */
export const isAnchored = (glob: string): boolean => /^\.?[/\\]|[/\\]./.test(glob.trim());

/** Globs that were written for a folder, as they read from `subfolder` of it. Those that lie elsewhere drop out. */
export function globsFrom(subfolder: string, globs: readonly string[] = []): string[] {
  return globs.flatMap((glob) => {
    if (globMatcher([glob], { loose: true })(subfolder)) return ['**'];
    if (!isAnchored(glob)) return [glob];
    return alternatives(tidyGlob(glob))
      .flatMap((each) => remainders(each.split('/'), subfolder.split('/')))
      .map((rest) => `/${rest}`);
  });
}

/** Braces may hold a `/`, so they are spelled out before a glob is cut into names. */
function alternatives(glob: string): string[] {
  const all = [glob];
  for (let index = 0; index < all.length; ) {
    const [, before, choices, after] = /^(.*?)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(all[index] ?? '') ?? [];
    if (choices === undefined) index += 1;
    else all.splice(index, 1, ...choices.split(',').map((choice) => `${before}${choice}${after}`));
    // A rule that forbids is widened rather than dropped.
    if (all.length > MAX_ALTERNATIVES) return ['**'];
  }
  return all;
}

/** What is left of the pattern once it has matched the folders. */
function remainders(pattern: readonly string[], folders: readonly string[]): string[] {
  const [first, ...rest] = pattern;
  const [folder, ...below] = folders;
  if (first === undefined) return ['**'];
  if (folder === undefined) return [pattern.join('/')];
  if (first === '**') return [...new Set([...remainders(pattern, below), ...remainders(rest, folders)])];
  return globMatcher([`/${first}`], { loose: true })(folder) ? remainders(rest, below) : [];
}
