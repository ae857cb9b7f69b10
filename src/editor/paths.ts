import * as vscode from 'vscode';
import { tryLocate } from '../checkout/locate';
import { nameRoots } from '../checkout/roots';
import { withUpperCaseDrive } from '../commands/start-folder';
import { BatonError } from '../core/baton-error';
import { t } from '../core/l10n';
import type { Located, Root, Workspace } from '../core/workspace';

/** The open folders. Duplicate names get a number, because a workspace path starts with its root's name. */
export function openRoots(): Root[] {
  const folders = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
  return nameRoots(folders.map(({ name, uri }) => ({ name, path: withUpperCaseDrive(uri.fsPath) })));
}

/** Undefined for anything that is not on disk inside the open folders. */
export function findUri(workspace: Workspace, uri: vscode.Uri): Located | undefined {
  return uri.scheme === 'file' ? tryLocate(workspace, uri.fsPath) : undefined;
}

export function locateUri(workspace: Workspace, uri: vscode.Uri): Located {
  const found = findUri(workspace, uri);
  if (found) return found;
  const name = vscode.workspace.asRelativePath(uri);
  throw new BatonError('usage', t('{0} is not a file of the open folders. Save or copy it there first.', name));
}

/** Uses the folder's path as it was opened. With symlinks resolved, an open file would get a second tab. */
export function uriOf(workspace: Workspace, path: string): vscode.Uri {
  const { roots } = workspace;
  const segments = workspace.locate(path).path.split('/');
  const rootName = roots.length > 1 ? segments.shift() : roots[0]?.name;
  const root = roots.find(({ name }) => name === rootName);
  return root
    ? vscode.Uri.joinPath(vscode.Uri.file(root.path), ...segments)
    : vscode.Uri.file(workspace.locate(path).absolute);
}
