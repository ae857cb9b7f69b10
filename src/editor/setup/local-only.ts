import * as vscode from 'vscode';
import { t } from '../../core/l10n';
import type { Session } from '../session';
import { setLocalOnly } from '../settings';
import { currentSettings } from './connection';
import { userSettings } from './user-settings';

export async function toggleLocalOnly(session: Session): Promise<void> {
  const turnOn = !(await currentSettings(session)).localOnly;
  await setLocalOnly(turnOn);
  if (turnOn) {
    void vscode.window.showInformationMessage(t('Local only is on: Baton sends nothing off this machine.'));
  } else if ((await currentSettings(session)).localOnly) {
    const file = userSettings().localOnly ? 'BATON_HOME/config.yaml' : '.baton/config.yaml';
    void vscode.window.showWarningMessage(
      t('Local only stays on, because {0} sets local_only. Change it there.', file),
    );
  } else {
    void vscode.window.showInformationMessage(t('Local only is off: agents may use cloud models again.'));
  }
}
