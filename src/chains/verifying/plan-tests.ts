import { isDeepStrictEqual } from 'node:util';
import { applyTestPatch, revertTestPatch, type TestPatch, testPatches } from '../../contract/plan-tests';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { Contract } from '../../core/state';
import { landWrite } from '../effects/writes';
import { record, rulesOf, type Work } from '../work';

/** The text with the earlier version of the tests taken out and the new one put in; undefined if that does not fit. */
function withTests(
  text: string | null,
  earlier: TestPatch | undefined,
  patch: TestPatch | undefined,
): string | null | undefined {
  // A part that a revision leaves as it was is put in again only if it was undone.
  if (patch && isDeepStrictEqual(earlier, patch))
    return withTests(text, undefined, patch) ?? (patch.deletes ? null : text);
  // A file that the earlier tests created is theirs, however it has been formatted since.
  const takenOut = earlier && (earlier.creates ? null : revertTestPatch(earlier, text));
  const base = takenOut === undefined ? text : takenOut;
  if (!patch) return base;
  const patched = applyTestPatch(patch, base);
  const adds = patch.patch.hunks.some(({ lines }) => lines.some((line) => line.startsWith('+')));
  const isThere = (adds || patched === undefined) && revertTestPatch(patch, base) !== undefined;
  return isThere ? base : patched;
}

/** Makes the files hold `diff` in place of `earlier`, as journalled writes. If any part does not fit, nothing is written. */
export async function putTests(
  work: Work,
  contract: Contract,
  id: string,
  earlier: string | undefined,
  diff: string | undefined,
): Promise<void> {
  const { workspace, state, privacy } = work.drive;
  const byPath = (text: string | undefined): Map<string, TestPatch> =>
    new Map(testPatches(text).map((patch) => [patch.path, patch]));
  const [old, now] = [byPath(earlier), byPath(diff)];
  const paths = [...new Set([...old.keys(), ...now.keys()])].filter(
    (path) => state.effects.get(`${id}:${path}`)?.ended?.exitCode !== 0,
  );
  const textFor = async (path: string): Promise<{ text: string | null; isSame: boolean }> => {
    const file = workspace.locate(path);
    if (file.path !== path)
      throw new BatonError(
        'bad_file',
        t('The plan’s tests name {0}, which is really {1}. Use that path.', path, file.path),
      );
    if (rulesOf(work.drive).judgeStanding(path) !== undefined)
      throw new BatonError(
        'bad_file',
        t('The plan’s tests change {0}, which is protected. Put them in another file.', path),
      );
    const current = file.kind === 'missing' ? null : (await workspace.readText(file)).text;
    const text = withTests(current, old.get(path), now.get(path));
    if (text === undefined)
      throw new BatonError('bad_file', t('The plan’s tests do not fit {0} as it is now. Revise the plan.', path));
    return { text, isSame: text === current };
  };

  for (const path of paths) await textFor(path);
  for (const path of paths) {
    if ((await textFor(path)).isSame) continue;
    if (contract.approval.private) privacy.markBorn(path, state.id);
    await landWrite(work, `${id}:${path}`, async () => {
      const [{ text }, file] = [await textFor(path), workspace.locate(path)];
      return text === null ? workspace.prepareDelete(file) : workspace.prepareWrite(file, text);
    });
  }
  if (diff !== contract.appliedTests) record(work, { type: 'tests_applied', tests: diff });
}
