import type { Weakening } from '../../core/weakening';
import type { TextChange } from '../change';
import { lazy } from './collections';
import { compareCode } from './compare-code';
import { changedLines, compareData } from './compare-data';
import type { Outline } from './outline';
import { isTestData, isTestPath, languageOf } from './paths';
import { mayHoldDoctests, pythonDoctestsIn } from './python-doctests';
import { Renames } from './renames';
import { commandsBehind, isCheckScript } from './scripts';
import {
  changesScript,
  changesSettings,
  holdsSettings,
  withoutRenamedSettings,
  withoutUnrelatedEdits,
} from './settings';
import { overriddenAssertions, forgedResults } from './tampering';
import { testsIn } from './test-files';

/**
 * The ways in which a change weakens the tests. `files` includes source files, which show what was renamed. `commands`
 * are the plan's checks and proofs. An unchanged package.json or Makefile among `files` shows what those run.
 */
export function findWeakenings(files: readonly TextChange[], commands: readonly string[]): Weakening[] {
  const plain = (text: string | null): string | null => text?.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n') ?? null;
  const all = files.map(({ path, before, after }) => ({ path, before: plain(before), after: plain(after) }));
  const changes = withoutRenamedSettings(all.filter(({ before, after }) => before !== after));
  const behind = commandsBehind(commands, all);
  const renames = lazy(() => new Renames(changes));

  const settings: TextChange[] = [];
  const code: TextChange[] = [];
  const data: TextChange[] = [];
  for (const change of changes) {
    const { path } = change;
    const isTest = isTestPath(path);
    const isScript = !(isTest && languageOf(path)) && isCheckScript(change, behind);
    if (holdsSettings(path) && !(isTest && /fixture|testdata/.test(path))) {
      if (changesSettings(change, behind)) settings.push(withoutUnrelatedEdits(change, behind));
    } else if (isScript) {
      if (changesScript(change)) settings.push(change);
      else if (change.before !== null) code.push(change);
    } else if (isTestData(path)) data.push(change);
    else if (isTest || languageOf(path) === 'rust') code.push(change);
  }
  const documented = changes.filter(({ path }) => !isTestData(path) && mayHoldDoctests(path, behind));
  const outlines = (side: 'before' | 'after'): Outline[] => [
    ...code.flatMap((change) => testsIn(change.path, change[side])),
    ...documented.flatMap((change) => pythonDoctestsIn(change.path, change[side])),
  ];
  return [
    ...compareCode(outlines('before'), outlines('after'), renames),
    ...compareData(data, renames),
    ...changes.filter(({ path }) => !isTestPath(path)).flatMap(overriddenAssertions),
    ...changes.flatMap(forgedResults),
    ...settings.map((change) => changedLines(change, 'settings')),
  ];
}
