import { shortHash } from '../core/hash';
import type { Diagnostic } from '../core/verdict';
import type { Weakening } from '../core/weakening';

// The user accepts a finding as it was shown. Its key leaves out line numbers, which later edits move.

export function weakeningKey({ path, kind, removed, added }: Weakening): string {
  return `tests:${shortHash(JSON.stringify([path, kind, removed, added]))}`;
}

/** A rule is waived for the files that broke it, and holds for the rest. */
export function ruleKeys({ rule, paths = [''] }: { rule: string; paths?: string[] }): string[] {
  return paths.map((path) => `rule:${shortHash(JSON.stringify([rule, path]))}`);
}

export function errorKey({ path, message }: Diagnostic): string {
  return `error:${shortHash(JSON.stringify([path, message]))}`;
}
