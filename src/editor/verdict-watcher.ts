import * as vscode from 'vscode';
import { batched } from './batched';
import { logError } from './log';
import type { Session } from './session';

const SETTLE_MS = 1000;
const IRRELEVANT = /\/(?:\.git|\.baton|node_modules)\//;

/** Notices when the files are no longer those that a verdict judged, whoever changed them. */
export function watchVerdicts(session: Session): vscode.Disposable {
  let comparing = Promise.resolve();
  let isQueued = false;
  const compare = async (): Promise<void> => {
    isQueued = false;
    // Nothing shows a verdict in a window where Baton has not been used.
    if (!session.inUse) return;
    const engine = await session.engine();
    const standing = (): string => JSON.stringify(engine.runs().map(({ verdict }) => verdict));
    const before = standing();
    await engine.refreshVerdicts();
    if (session.run?.state.verdict?.outdated) await session.run.refreshVerdict();
    if (standing() !== before) session.notifyChange();
  };
  const refresh = batched(SETTLE_MS, () => {
    if (!isQueued) comparing = comparing.then(compare).catch((error: unknown) => logError(session, error));
    isQueued = true;
  });
  const changed = ({ path, scheme }: vscode.Uri): void => {
    if (scheme !== 'output' && !IRRELEVANT.test(path)) refresh.request();
  };
  const files = vscode.workspace.createFileSystemWatcher('**/*');
  return vscode.Disposable.from(
    refresh,
    files,
    files.onDidCreate(changed),
    files.onDidChange(changed),
    files.onDidDelete(changed),
    vscode.workspace.onDidSaveTextDocument(({ uri }) => changed(uri)),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && refresh.request()),
    session.onDidShowRun(refresh.request),
    session.onEvent((event) => event.type === 'status' && event.status !== 'running' && refresh.request()),
  );
}
