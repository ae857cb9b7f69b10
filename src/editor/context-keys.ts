import * as vscode from 'vscode';
import { batched } from './batched';
import { changesToUndo } from '../core/state-facts';
import { handoffsOf, isStored, isWorking } from './run-facts';
import type { Session } from './session';
import { tickStep } from './walkthrough';

function keysOf({ run, context }: Session): Record<string, boolean> {
  return {
    hasContext: context.length > 0,
    hasRun: run !== undefined,
    busy: run !== undefined && isWorking(run),
    canResume: run !== undefined && !isWorking(run) && run.state.status !== 'done',
    hasPlan: run?.state.plan !== undefined,
    hasHandoff: run !== undefined && handoffsOf(run.state).length > 0,
    hasChanges: run !== undefined && changesToUndo(run.state).length > 0,
    canApply: run?.state.checkout !== undefined && !isWorking(run),
    canRedo: run !== undefined && run.state.undos.length > 0,
  };
}

/** Keeps the `baton.*` keys on which menus and the walkthrough depend. */
export function registerContextKeys(session: Session): vscode.Disposable {
  let known: Record<string, boolean> = {};
  const update = batched(50, () => {
    const keys = keysOf(session);
    for (const [name, value] of Object.entries(keys)) {
      if (known[name] !== value) void vscode.commands.executeCommand('setContext', `baton.${name}`, value);
    }
    known = keys;
    if (keys.hasPlan) tickStep(session, 'plan');
    if (keys.hasHandoff) tickStep(session, 'handoff');
  });
  update.request();
  return vscode.Disposable.from(
    update,
    session.onDidChange(update.request),
    session.onEvent((event) => isStored(event) && update.request()),
  );
}
