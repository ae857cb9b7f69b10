import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import type { Run, UndoResult } from '../../core/engine';
import type { EventOf } from '../../core/events';
import { t } from '../../core/l10n';
import type { Hunk } from '../../core/workspace';
import {
  confirm,
  fieldsOf,
  focusChat,
  needingItsRow,
  registerCommands,
  requireTrust,
  seqOf,
  shownRun,
  textOf,
  withoutLinks,
} from '../../editor/commands/command';
import { locateUri } from '../../editor/paths';
import { handoffsOf, hasChanges } from '../../editor/run-facts';
import type { Session } from '../../editor/session';

/** The file that a row, a lens or a button names, else the one in the editor. */
async function pathFor(session: Session, argument: unknown): Promise<string> {
  const named = textOf(argument) ?? fieldsOf(argument).path;
  if (named !== undefined) return named;
  const uri = argument instanceof vscode.Uri ? argument : vscode.window.activeTextEditor?.document.uri;
  if (uri) return locateUri((await session.engine()).workspace, uri).path;
  throw new BatonError('usage', t('Open a changed file first.'));
}

async function hunkAtCursor(run: Run, path: string): Promise<string> {
  const cursor = (vscode.window.activeTextEditor?.selection.active.line ?? 0) + 1;
  const distance = ({ line, added }: Hunk): number =>
    Math.max(line - cursor, cursor - (line + Math.max(added.length, 1) - 1), 0);
  const hunks = (await run.changedFiles()).find((file) => file.path === path)?.hunks ?? [];
  const [nearest] = hunks.toSorted((a, b) => distance(a) - distance(b));
  if (nearest) return nearest.id;
  throw new BatonError('usage', t('This run has no changes left in {0}.', path));
}

function reportConflicts({ conflicts }: UndoResult): void {
  if (conflicts.length === 0) return;
  const message = t(
    'Left as it is, because later edits do not merge: {0}. Review the changes to take them back by hand.',
    conflicts.join(', '),
  );
  const review = t('Review changes');
  void vscode.window
    .showWarningMessage(withoutLinks(message), review)
    .then((chosen) => chosen && vscode.commands.executeCommand('baton.reviewChanges'));
}

function decide(choice: 'keep' | 'revert', scope: 'file' | 'hunk') {
  return async (session: Session, argument: unknown, hunkId: unknown): Promise<void> => {
    const run = await shownRun(session, argument);
    const path = await pathFor(session, argument);
    const hunk =
      scope === 'file' ? undefined : (textOf(hunkId) ?? fieldsOf(argument).hunk ?? (await hunkAtCursor(run, path)));
    if (choice === 'keep') return run.keep(path, hunk);
    requireTrust();
    reportConflicts(await run.revert(path, hunk));
  };
}

function handoffRow(handoff: EventOf<'handoff'>): vscode.QuickPickItem & { seq: number } {
  const description = `${handoff.model} · ${new Date(handoff.time).toLocaleTimeString(vscode.env.language)}`;
  return { seq: handoff.seq, label: `${handoff.from} → ${handoff.to}`, description };
}

async function undo(session: Session, argument: unknown): Promise<void> {
  const run = await shownRun(session, argument);
  requireTrust();
  const seq = seqOf(argument);
  if (!hasChanges(run.state)) throw new BatonError('usage', t('This run has no changes to undo.'));
  const paths = new Set(
    run.state.changes.flatMap((each) => (!each.undone && each.seq > (seq ?? 0) ? [each.path] : [])),
  );
  if (paths.size === 0) throw new BatonError('usage', t('No file has changed since this handoff.'));
  const question = seq === undefined ? t('Undo all changes of this run?') : t('Undo the changes since this handoff?');
  const detail = t('Files to restore: {0}. Your own later edits stay, where they merge.', paths.size);
  if (!(await confirm(question, detail, t('Undo')))) return;
  const result = await run.undo(seq);
  vscode.window.setStatusBarMessage(`$(discard) ${t('Files restored: {0}', result.restored.length)}`, 5000);
  reportConflicts(result);
}

async function retry(session: Session, argument: unknown): Promise<void> {
  const run = await shownRun(session, argument);
  const rows = handoffsOf(run.state).toReversed().map(handoffRow);
  if (rows.length === 0) throw new BatonError('usage', t('This run has no handoff to retry from.'));
  const pick = async (): Promise<{ seq: number } | undefined> =>
    rows.length === 1 ? rows[0] : vscode.window.showQuickPick(rows, { title: t('Retry from which handoff?') });
  const seq = seqOf(argument) ?? (await pick())?.seq;
  if (seq === undefined) return;
  if (hasChanges(run.state)) requireTrust();
  const { chooseModel } = await import('../../editor/setup/pickers');
  const model = await chooseModel(session, t('Undo the changes since this handoff, and retry with'));
  if (model === undefined) return;
  session.show(await run.retry(seq, model));
  await focusChat();
}

export function registerDecisions(session: Session): vscode.Disposable {
  return registerCommands(session, {
    keepFile: needingItsRow(decide('keep', 'file')),
    keepHunk: needingItsRow(decide('keep', 'hunk')),
    revertFile: needingItsRow(decide('revert', 'file')),
    revertHunk: needingItsRow(decide('revert', 'hunk')),
    undo: needingItsRow(undo),
    retry: needingItsRow(retry),
  });
}
