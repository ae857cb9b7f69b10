import * as vscode from 'vscode';
import type { Session } from '../session';
import { registerCommands } from './command';

export function registerHelp(session: Session): vscode.Disposable {
  const walkthrough = `${session.extension.extension.id}#baton.start`;
  return registerCommands(session, {
    showLog: () => session.log.show(),
    openWalkthrough: () => vscode.commands.executeCommand('workbench.action.openWalkthrough', walkthrough, false),
  });
}
