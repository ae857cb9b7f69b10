// A change to a file with unsaved text goes through the editor, which saves that text along with it.
import { currentVersion } from '../../checkout/versions';
import { Declined } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { FileChange, Located, Workspace } from '../../core/workspace';
import type { Services } from '../services/services';

/** The files in which these changes would save the user's unsaved text. */
export async function unsavedAmong(
  { host }: Services,
  workspace: Workspace,
  changes: readonly FileChange[],
): Promise<Located[]> {
  if (!host.documents?.unsavedPaths().length) return [];
  const files: Located[] = [];
  for (const { path } of changes.filter(({ after }) => after !== null)) {
    const { write } = await currentVersion(workspace, path);
    if (write?.savesUserText) files.push(write.file);
  }
  return files;
}

/** Throws unless the user agrees that these files are saved. Call it before anything is changed. */
export async function requireConsentToSave(services: Services, files: readonly Located[]): Promise<void> {
  if (files.length === 0 || (await services.host.documents?.maySave(files.map(({ absolute }) => absolute)))) return;
  const names = files.map(({ path }) => path).join(', ');
  throw new Declined('usage', t('Your unsaved text stays unsaved. Save or revert {0}, then try again.', names));
}
