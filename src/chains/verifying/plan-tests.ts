import { type TestPatch, testPatches, withTests } from '../../contract/plan-tests';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { Contract } from '../../core/state';
import { landWrite } from '../effects/writes';
import { record, rulesOf, type Work } from '../work';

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
