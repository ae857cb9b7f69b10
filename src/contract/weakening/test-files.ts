import type { TextChange } from '../change';

const TEST_PATH =
  /(?:^|\/)(?:tests?|specs?|__tests__|__mocks__|__snapshots__|__fixtures__|fixtures|snapshots|testdata)\/|(?:^|[/._-])(?:test|spec)\.\w+$|(?:^|\/)(?:test[_-][^/]*|conftest\.py|tests\.(?:py|rs))$|\.snap$/;

/** Tests, and what they lean on: fixtures, snapshots and helpers. */
export const isTestFile = (path: string): boolean => TEST_PATH.test(path);

const isTest = (path: string, commands: readonly string[]): boolean =>
  isTestFile(path) || commands.some((command) => command.split(/\s+/).includes(path));

/** The file's text in a copy that holds the final tests, but not the change. Null stands for no file. */
export const withoutTheChange = (change: TextChange, commands: readonly string[]): string | null =>
  isTest(change.path, commands) ? change.after : change.before;

export const altersTests = (change: TextChange, commands: readonly string[]): boolean =>
  withoutTheChange(change, commands) !== change.before;

/** The titles of the tests that are new, or whose body differs. */
export function alteredTestTitles({ before, after }: TextChange): string[] {
  const titles = (text: string | null): string[] =>
    [...(text ?? '').matchAll(/\b(?:it|test)\(\s*['"`](.*?)['"`]|\b(?:def|func|fn|void) (\w+)/g)].map(
      (match) => match[1] ?? match[2] ?? '',
    );
  const old = new Set(titles(before));
  return titles(after).filter((title) => !old.has(title));
}
