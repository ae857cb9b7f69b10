import type { TextChange } from '../change';
import { Pairing } from './collections';
import { bodyOf, titleOf } from './compare-code';
import { type Outline, outline, type Unit } from './outline';
import { isTestPath, languageOf } from './paths';
import { withFinalTests } from './rust-inline';
import { isCheckScript } from './scripts';
import { changesSettings } from './settings';
import { keyOf } from './tokens';

/**
 * The file's text in a copy that holds the final tests but not the change, or null for no file. Changed runner settings
 * count as tests. Otherwise a failure that they hide would look fixed.
 */
export function withoutTheChange(change: TextChange, commands: readonly string[]): string | null {
  const { path, before, after } = change;
  if (isTestPath(path) || isCheckScript(change, commands) || changesSettings(change, commands)) return after;
  return before !== null && after !== null && languageOf(path) === 'rust' ? withFinalTests(before, after) : before;
}

export const altersTests = (change: TextChange, commands: readonly string[]): boolean =>
  withoutTheChange(change, commands) !== change.before;

/** The tests in a file's text. A Rust source file has its own among its code. */
export function testsIn(path: string, text: string | null): Outline[] {
  const language = languageOf(path);
  return language && text !== null ? [outline(path, text, language, language === 'rust' && !isTestPath(path))] : [];
}

/** The titles of the tests that are new or whose body differs, and of those that have only a new title. */
export function alteredTestTitles({ path, before, after }: TextChange): { titles: Set<string>; retitled: Set<string> } {
  const tests = (text: string | null): Unit[] =>
    testsIn(path, text).flatMap(({ units }) => units.filter(({ isTest, name }) => isTest && name !== ''));
  const content = (unit: Unit): string => `${keyOf(unit.table?.value ?? [])}\n${bodyOf(unit)}`;
  const pairing = new Pairing(tests(before), tests(after)).by((unit) => `${titleOf(unit)}\n${content(unit)}`);
  const differing = pairing.gained.map(({ name }) => name);
  const titles = new Set(pairing.by(content).gained.map(({ name }) => name));
  return { titles, retitled: new Set(differing.filter((title) => !titles.has(title))) };
}
