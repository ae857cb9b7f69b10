import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Session } from '../session';
import { registerCommands } from './command';

/** Twice: the editor reads extensions' walkthroughs only once one is asked for, and shows its own meanwhile. */
async function openWalkthrough(session: Session): Promise<void> {
  const id = `${session.extension.extension.id}#baton.start`;
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', id, false);
  await sleep(500);
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', id, false);
}

export function registerHelp(session: Session): vscode.Disposable {
  return registerCommands(session, { openWalkthrough, showLog: () => session.log.show() });
}
