import { readFileSync, statSync } from 'node:fs';
import * as vscode from 'vscode';
import { sha256 } from '../core/hash';
import type { Session } from './session';

const STORED = 'unsavedSince';

/** Starts a mark that is made of a file's time and size. Any other mark is a hash. */
const BY_STATS = 'stats ';

/** By path: the mark that the file had when its document got unsaved text. */
let marks = new Map<string, string>();
/** The editor itself is writing these, so a change on disk is nobody else's. */
const saving = new WeakSet<vscode.TextDocument>();

/** Only a mark `byContent` stays the same when the file is written again with the same bytes. */
function markOnDisk({ uri }: vscode.TextDocument, byContent: boolean): string {
  try {
    if (byContent) return sha256(readFileSync(uri.fsPath));
    const { mtimeMs, size } = statSync(uri.fsPath);
    return `${BY_STATS}${mtimeMs} ${size}`;
  } catch {
    return '';
  }
}

/** Whether something else has written the file since the user began to type. The editor then does not reload it. */
export function isNewerOnDisk(document: vscode.TextDocument): boolean {
  const mark = marks.get(document.uri.fsPath);
  if (!document.isDirty || mark === undefined || saving.has(document)) return false;
  return mark !== markOnDisk(document, !mark.startsWith(BY_STATS));
}

/** The marks are stored, because unsaved text outlives a reload of the window. */
export function registerNewerOnDisk(session: Pick<Session, 'extension' | 'inUse'>): vscode.Disposable {
  const { workspaceState } = session.extension;
  const { workspace } = vscode;
  marks = new Map(workspaceState.get<[string, string][]>(STORED));
  const store = (): void => void workspaceState.update(STORED, [...marks]);
  const remember = (document: vscode.TextDocument): void => {
    if (document.uri.scheme !== 'file' || !document.isDirty || marks.has(document.uri.fsPath)) return;
    // Typing in a workspace where Baton has never been used must not cost a read of the file.
    marks.set(document.uri.fsPath, markOnDisk(document, session.inUse));
    store();
  };
  const forget = (document: vscode.TextDocument): void => {
    saving.delete(document);
    if (document.uri.scheme === 'file' && marks.delete(document.uri.fsPath)) store();
  };
  workspace.textDocuments.forEach(remember);
  return vscode.Disposable.from(
    workspace.onDidOpenTextDocument(remember),
    workspace.onDidChangeTextDocument(({ document }) => (document.isDirty ? remember : forget)(document)),
    workspace.onWillSaveTextDocument(({ document }) => {
      if (!isNewerOnDisk(document)) saving.add(document);
    }),
    workspace.onDidSaveTextDocument((document) => {
      forget(document);
      remember(document);
    }),
    // A change of language also closes a document, and opens it again with its unsaved text.
    workspace.onDidCloseTextDocument((document) => {
      if (!document.isDirty) forget(document);
    }),
  );
}
