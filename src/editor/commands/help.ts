import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Session } from '../session';
import { walkthroughId } from '../walkthrough';
import { registerCommands } from './command';

/** VS Code loads extensions' walkthroughs on the first request and shows its own page meanwhile, so this asks twice. */
async function openWalkthrough(session: Session): Promise<void> {
  const id = walkthroughId(session);
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', id, false);
  await sleep(500);
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', id, false);
}

export function registerHelp(session: Session): vscode.Disposable {
  return registerCommands(session, { openWalkthrough, showLog: () => session.log.show() });
}
