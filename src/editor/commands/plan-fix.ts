import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import { locateUri } from '../paths';
import type { Session } from '../session';
import { focusChat, registerCommands } from './command';
import { linesOf } from './context';
import { planningChain } from './hand-off';

const SURROUNDING_LINES = 15;

const isProblem = ({ severity }: vscode.Diagnostic): boolean => severity <= vscode.DiagnosticSeverity.Warning;

async function planFix(session: Session, file: unknown, place: unknown): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const uri = file instanceof vscode.Uri ? file : editor?.document.uri;
  const line = (place instanceof vscode.Range ? place : editor?.selection)?.start.line ?? 0;
  const distance = ({ range }: vscode.Diagnostic): number => Math.abs(range.start.line - line);
  const problems = uri ? vscode.languages.getDiagnostics(uri).filter(isProblem) : [];
  const [nearest] = problems.sort((a, b) => distance(a) - distance(b));
  if (!uri || !nearest) throw new BatonError('usage', t('This file has no error or warning to plan a fix for.'));

  const engine = await session.engine();
  const { path } = locateUri(engine.workspace, uri);
  const { start, end } = nearest.range;
  const messages = problems.filter(({ range }) => range.start.line === start.line).map(({ message }) => message);
  const text = t('Fix this problem at {0}: {1}', `${path}:${start.line + 1}`, messages.join('\n'));
  const document = await vscode.workspace.openTextDocument(uri);
  const around = new vscode.Range(Math.max(0, start.line - SURROUNDING_LINES), 0, end.line + SURROUNDING_LINES, 1);

  session.show(undefined);
  session.chain = planningChain(engine, session.chain);
  await session.addContext([{ kind: 'file', target: path, lines: linesOf(document.validateRange(around)) }]);
  const leaveAsDraft = (): Thenable<void> => vscode.commands.executeCommand('baton.prefillChat', text);
  // The message may quote a private file, so the user reads it before it goes anywhere.
  if (engine.privacy.isPrivate(path)) return leaveAsDraft();
  try {
    await session.send({ text });
  } catch (error) {
    await leaveAsDraft();
    throw error;
  }
  await focusChat();
}

function provideCodeActions(
  { uri }: vscode.TextDocument,
  _range: vscode.Range,
  { diagnostics }: vscode.CodeActionContext,
): vscode.CodeAction[] {
  const problem = diagnostics.find(isProblem);
  if (!problem || !vscode.workspace.getWorkspaceFolder(uri) || uri.path.includes('/.baton/')) return [];
  const action = new vscode.CodeAction(t('Plan a fix with Baton'), vscode.CodeActionKind.QuickFix);
  action.diagnostics = [problem];
  action.command = { command: 'baton.planFix', title: action.title, arguments: [uri, problem.range] };
  return [action];
}

export function registerPlanFix(session: Session): vscode.Disposable {
  return vscode.Disposable.from(
    registerCommands(session, { planFix }),
    vscode.languages.registerCodeActionsProvider(
      { scheme: 'file' },
      { provideCodeActions },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );
}
