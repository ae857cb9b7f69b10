import { posix } from 'node:path';
import * as vscode from 'vscode';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { Reference } from '../../core/reference';
import type { Workspace } from '../../core/workspace';
import { locateUri, uriOf } from '../paths';
import type { Session } from '../session';
import { fieldsOf, fromRow, registerCommands, textOf } from './command';

/** A range as one-based lines, such as `12-40`. A range that ends at the start of a line excludes that line. */
export function linesOf({ start, end }: vscode.Range): string {
  const last = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  return last === start.line + 1 ? String(last) : `${start.line + 1}-${last}`;
}

/** What the explorer has selected, else the clicked file, else the one in the editor. */
export function chosenUris(clicked: unknown, selected: unknown): vscode.Uri[] {
  const candidates: unknown[] = Array.isArray(selected) && selected.length > 0 ? selected : [clicked];
  const uris = candidates.filter((each) => each instanceof vscode.Uri);
  const active = vscode.window.activeTextEditor?.document.uri;
  return uris.length === 0 && active ? [active] : uris;
}

function referencesTo(workspace: Workspace, uri: vscode.Uri, withSelection: boolean): Reference[] {
  const { kind, path: target } = locateUri(workspace, uri);
  if (kind === 'folder') return [{ kind, target }];
  const editor = vscode.window.activeTextEditor;
  const inEditor = withSelection && editor?.document.uri.toString() === uri.toString();
  const selections = inEditor ? editor.selections.filter((selection) => !selection.isEmpty) : [];
  if (selections.length === 0) return [{ kind: 'file', target }];
  return selections.map((selection) => ({ kind: 'file', target, lines: linesOf(selection) }));
}

async function pickFiles(workspace: Workspace): Promise<Reference[]> {
  const rows = workspace
    .list()
    .then((paths) => paths.map((path) => ({ label: posix.basename(path), description: path })));
  const picked = await vscode.window.showQuickPick(rows, {
    title: t('Add to Baton context'),
    canPickMany: true,
    matchOnDescription: true,
  });
  return (picked ?? []).map((row) => ({ kind: 'file', target: row.description }));
}

/** The Explorer and tab menus pass `selected`, and add whole files. Without it, the text selection is added. */
async function addToContext(session: Session, clicked: unknown, selected: unknown): Promise<void> {
  const { workspace } = await session.engine();
  const uris = clicked === 'pick' ? [] : chosenUris(clicked, selected);
  const references =
    uris.length > 0
      ? uris.flatMap((uri) => referencesTo(workspace, uri, selected === undefined))
      : await pickFiles(workspace);
  if (references.length === 0) return;
  await session.addContext(references);
  // The chat is not revealed, as it would hide the Explorer while the user may be adding more.
  const message = t('$(attach) Items in the Baton context: {0}', session.context.length);
  vscode.window.setStatusBarMessage(message, 4000);
}

async function removeFromContext(session: Session, argument: unknown): Promise<void> {
  const key = textOf(argument) ?? fieldsOf(argument).key;
  if (key !== undefined) return session.removeContext(key);
  const rows = session.context.map((item) => ({
    label: item.label,
    description: item.reference.target,
    key: item.key,
  }));
  const picked = await vscode.window.showQuickPick(rows, { title: t('Remove from context'), canPickMany: true });
  for (const row of picked ?? []) session.removeContext(row.key);
}

async function openReference(session: Session, argument: unknown, lines: unknown): Promise<void> {
  const path = textOf(argument) ?? fieldsOf(argument).path;
  if (path === undefined) return;
  const { run } = session;
  const isInCheckout = run?.state.checkout !== undefined && run.state.changes.some((change) => change.path === path);
  const workspace = isInCheckout ? run.checkout() : (await session.engine()).workspace;
  const { kind } = workspace.locate(path);
  if (kind === 'missing') {
    if (!/[*?{]/.test(path)) throw new BatonError('usage', t('{0} does not exist.', path));
    return vscode.commands.executeCommand('workbench.action.quickOpen', path.replace(/[*?{].*/, ''));
  }
  const uri = uriOf(workspace, path);
  if (kind === 'folder') return vscode.commands.executeCommand('revealInExplorer', uri);
  const [first, last = first] = (textOf(lines)?.match(/\d+/g) ?? []).map((line) => Math.max(0, Number(line) - 1));
  const selection =
    first === undefined ? undefined : new vscode.Range(first, 0, last ?? first, Number.MAX_SAFE_INTEGER);
  await vscode.commands.executeCommand('vscode.open', uri, { selection });
}

export function registerContextCommands(session: Session): vscode.Disposable {
  return registerCommands(session, {
    addToContext,
    removeFromContext: fromRow(/^context$/, removeFromContext),
    openReference: fromRow(/^change(Kept)?$/, openReference),
  });
}
