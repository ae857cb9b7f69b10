import { basename, dirname, join } from 'node:path';
import * as vscode from 'vscode';
import { hashOf } from '../checkout/file-bytes';
import { batonHome, realFolder } from '../checkout/home';
import { filesBelow } from '../checkout/literal-path';
import { statOf } from '../checkout/locate';
import { DEPENDENCY_FOLDERS } from '../checkout/walk';
import { type KnownWrite, Watches } from '../checkout/watches';
import { logError } from './log';
import type { Session } from './session';

/** A link that is renamed or deleted is itself; one that is saved through is its target. */
const placeOf = ({ fsPath }: vscode.Uri): string => join(realFolder(dirname(fsPath)), basename(fsPath));

function hashAt(path: string): string | null {
  const stats = statOf(path);
  return stats && !stats.isDirectory() ? hashOf(path, stats) : null;
}

function arrived(uri: vscode.Uri): KnownWrite[] {
  const place = placeOf(uri);
  const paths = statOf(place)?.isDirectory()
    ? filesBelow(place, DEPENDENCY_FOLDERS).map((file) => join(place, file))
    : [place];
  return paths.map((path) => ({ path, after: hashAt(path) }));
}

const gone = (uri: vscode.Uri): KnownWrite => ({ path: placeOf(uri), after: null });
const touched = (uri: vscode.Uri): KnownWrite => ({ path: placeOf(uri) });

/**
 * Tells each run that is in a command, here or in a terminal, what the user saves, creates, renames and deletes. Each
 * is also noted before it happens, as the command may end in between.
 */
export function registerUserWrites(session: Session): vscode.Disposable {
  const { workspace } = vscode;
  const watches = new Watches(batonHome());
  const replaced = new WeakMap<vscode.TextDocument, string | null>();
  const note = (writes: () => KnownWrite[]): void => {
    try {
      watches.note(writes);
    } catch (error) {
      logError(session, error);
    }
  };
  return vscode.Disposable.from(
    workspace.onWillSaveTextDocument(({ document }) =>
      note(() => {
        const path = realFolder(document.uri.fsPath);
        replaced.set(document, hashAt(path));
        return [{ path }];
      }),
    ),
    workspace.onDidSaveTextDocument((document) => {
      note(() => {
        const path = realFolder(document.uri.fsPath);
        return [{ path, before: replaced.get(document), after: hashAt(path) }];
      });
      replaced.delete(document);
    }),
    workspace.onDidSaveNotebookDocument(({ uri }) => note(() => arrived(uri))),
    workspace.onWillCreateFiles(({ files }) => note(() => files.map(touched))),
    workspace.onDidCreateFiles(({ files }) => note(() => files.flatMap(arrived))),
    workspace.onWillDeleteFiles(({ files }) => note(() => files.map(touched))),
    workspace.onDidDeleteFiles(({ files }) => note(() => files.map(gone))),
    workspace.onWillRenameFiles(({ files }) =>
      note(() => files.flatMap(({ oldUri, newUri }) => [oldUri, newUri].map(touched))),
    ),
    workspace.onDidRenameFiles(({ files }) =>
      note(() => files.flatMap(({ oldUri, newUri }) => [gone(oldUri), ...arrived(newUri)])),
    ),
  );
}
