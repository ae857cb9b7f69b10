import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import type { Run } from '../../core/engine';
import { t } from '../../core/l10n';
import { describeRun, listRuns, runIcon } from '../run-status';
import type { Session } from '../session';
import { confirm, fieldsOf, focusChat, fromRow, registerCommands, shownRun, textOf, withoutLinks } from './command';

/** The run with that id. Without an id, the run that the chat shows. */
async function runFor(session: Session, id: unknown): Promise<Run> {
  return typeof id === 'string' ? (await session.engine()).open(id) : shownRun(session);
}

async function newRun(session: Session): Promise<void> {
  session.show(undefined);
  await focusChat();
}

async function openRun(session: Session, id: unknown): Promise<void> {
  const run = await runFor(session, id);
  run.sync();
  session.show(run);
  await focusChat();
}

async function searchRuns(session: Session): Promise<void> {
  const rows = listRuns(await session.engine()).map((summary) => ({
    id: summary.id,
    label: summary.title,
    iconPath: runIcon(summary),
    description: describeRun(summary),
    detail: [summary.chain, summary.plan].filter(Boolean).join(' · '),
  }));
  const picked = await vscode.window.showQuickPick(rows, {
    title: t('Search runs'),
    placeHolder: rows.length > 0 ? t('Title, state, chain or plan') : t('This workspace has no runs yet.'),
    matchOnDescription: true,
    matchOnDetail: true,
  });
  if (picked) await openRun(session, picked.id);
}

async function renameRun(session: Session, id: unknown): Promise<void> {
  const run = await runFor(session, id);
  const title = (await vscode.window.showInputBox({ title: t('Rename run'), value: run.state.title }))?.trim();
  if (!title) return;
  run.rename(title);
  session.notifyChange();
}

async function exportRun(session: Session, id: unknown): Promise<void> {
  const run = await runFor(session, id);
  await run.refreshVerdict();
  const { state } = run;
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  const uri = await vscode.window.showSaveDialog({
    title: t('Export run'),
    defaultUri: folder && vscode.Uri.joinPath(folder, `baton-run-${state.id}.md`),
    filters: { Markdown: ['md'] },
  });
  if (!uri) return;
  const { transcriptMarkdown } = await import('../../journal/statistics/transcript');
  await vscode.workspace.fs.writeFile(uri, Buffer.from(transcriptMarkdown(state)));
  await vscode.window.showTextDocument(uri);
}

/** Uses only the summary, because a damaged run cannot be opened but must still be deletable. */
async function deleteRun(session: Session, argument: unknown): Promise<void> {
  const engine = await session.engine();
  const id = textOf(argument) ?? (await shownRun(session)).state.id;
  const summary = engine.runs().find((each) => each.id === id);
  if (!summary) throw new BatonError('usage', t('That run has already been deleted.'));
  const detail = t(
    'Its conversation is deleted permanently, and its changes can no longer be undone or redone. Your files stay as they are.',
  );
  const lost = summary.unapplied
    ? ` ${t('Its checkout is deleted too, with the changes that you have not applied.')}`
    : '';
  if (!(await confirm(t('Delete the run "{0}"?', summary.title), detail + lost, t('Delete')))) return;
  const rescued = await engine.delete(id);
  session.forget(id);
  if (rescued)
    void vscode.window.showInformationMessage(
      withoutLinks(t('The run had the only copy of some files of yours. They are now in {0}', rescued)),
    );
}

async function resume(session: Session, id: unknown): Promise<void> {
  if (typeof id === 'string') await openRun(session, id);
  await (await shownRun(session)).resume();
}

async function stopCommand(session: Session, row: unknown): Promise<void> {
  const { run, key } = fieldsOf(row);
  if (key !== undefined) await (await runFor(session, run)).stopCommand(key);
}

export function registerRunCommands(session: Session): vscode.Disposable {
  return registerCommands(session, {
    newRun,
    openRun: fromRow(/^run/, openRun),
    searchRuns,
    renameRun: fromRow(/^run/, renameRun),
    exportRun,
    exportRunOfRow: fromRow(/^run/, exportRun),
    deleteRun: fromRow(/^run/, deleteRun),
    stop: () => session.run?.stop(),
    stopCommand: fromRow(/^backgroundCommand/, stopCommand),
    resume: fromRow(/^runInterrupted$/, resume),
  });
}
