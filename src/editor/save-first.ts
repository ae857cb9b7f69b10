import * as vscode from 'vscode';
import { t } from '../core/l10n';
import type { Workspace } from '../core/workspace';
import { findUri } from './paths';

/** Tests run on the disk, so a verdict would leave out unsaved text. False if the user cancels, or a save fails. */
export async function offerToSave(workspace: Workspace): Promise<boolean> {
  const unsaved = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && findUri(workspace, uri));
  if (unsaved.length === 0) return true;
  const [save, leave] = [t('Save All'), t('Go on without saving')];
  const options = { modal: true, detail: t('Only saved changes can be verified.') };
  const chosen = await vscode.window.showWarningMessage(t('Save your files first?'), options, save, leave);
  if (chosen !== save) return chosen === leave;
  await Promise.all(unsaved.map((document) => document.save()));
  return !unsaved.some(({ isDirty }) => isDirty);
}
