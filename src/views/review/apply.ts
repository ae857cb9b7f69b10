import * as vscode from 'vscode';
import { pathBelow } from '../../checkout/roots';
import { t } from '../../core/l10n';
import { describeConflicts, describeRenames } from '../../core/undo-words';
import { fromRow, registerCommands, requireTrust, shownRun, withoutLinks } from '../../editor/commands/command';
import { uriOf } from '../../editor/paths';
import type { Session } from '../../editor/session';

/** The files that a tab shows. The API has no type yet for a tab with many diffs, as Review opens. */
function filesIn({ input }: vscode.Tab): vscode.Uri[] {
  if (input instanceof vscode.TabInputText) return [input.uri];
  const diffs = (input as { textDiffs?: unknown[] } | undefined)?.textDiffs ?? [input];
  return diffs.flatMap((diff) => (diff instanceof vscode.TabInputTextDiff ? diff.modified : []));
}

async function apply(session: Session, argument: unknown): Promise<void> {
  const run = await shownRun(session, argument);
  requireTrust();
  const engine = await session.engine();
  const copies = [run, ...run.attempts().map((attempt) => engine.open(attempt.run))]
    .filter(({ state }) => state.checkout !== undefined)
    .flatMap((each) => each.checkout().roots)
    .filter((root) => !engine.workspace.roots.includes(root));
  const isInCopy = ({ fsPath }: vscode.Uri): boolean =>
    copies.some(({ path }) => pathBelow(path, fsPath) !== undefined);
  // The copies are about to be deleted, and a tab with unsaved text could then be neither saved nor closed quietly.
  const { maySave, saveWithoutFormatting } = await import('../../editor/ports/documents');
  const unsaved = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && isInCopy(uri));
  if (!(await maySave(unsaved))) return;
  for (const document of unsaved) await saveWithoutFormatting(document);

  const applied = await run.apply();
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  await vscode.window.tabGroups.close(tabs.filter((tab) => filesIn(tab).some(isInCopy)));
  const problems = [...describeConflicts(applied), ...describeRenames(applied)];
  if (problems.length > 0) void vscode.window.showWarningMessage(withoutLinks(problems.join(' ')));
  const [conflict] = applied.conflicts;
  if (conflict !== undefined) await vscode.window.showTextDocument(uriOf(engine.workspace, conflict));
  else vscode.window.setStatusBarMessage(`$(check) ${t('Files applied: {0}.', applied.changes.length)}`, 5000);
}

export function registerApply(session: Session): vscode.Disposable {
  return registerCommands(session, { apply: fromRow(/^checkout$/, apply) });
}
