import * as vscode from 'vscode';
import type { Session } from '../../editor/session';
import type { Changes } from './changes';
import { registerDecisions } from './decisions';
import { registerDiffs } from './diffs';
import { registerLenses } from './lenses';

export function registerReview(session: Session, changes: Changes): vscode.Disposable {
  return vscode.Disposable.from(
    registerDiffs(session, changes),
    registerLenses(session, changes),
    registerDecisions(session),
  );
}
