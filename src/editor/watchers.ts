import * as vscode from 'vscode';
import { batched } from './batched';
import { logError } from './log';
import { findUri } from './paths';
import { pendingApproval } from './run-facts';
import type { Session } from './session';

const DEFINITIONS = '**/{.baton/agents/*,.baton/chains/*,.baton/config.yaml,.github/agents/*,.claude/agents/**}';
const FOLLOW_MS = 1000;

function watch(glob: string, listener: (uri: vscode.Uri) => void): vscode.Disposable {
  const watcher = vscode.workspace.createFileSystemWatcher(glob);
  return vscode.Disposable.from(
    watcher,
    watcher.onDidChange(listener),
    watcher.onDidCreate(listener),
    watcher.onDidDelete(listener),
  );
}

/** The card must show what a yes would approve. */
async function refreshApproval(session: Session, uri: vscode.Uri): Promise<void> {
  const { run } = session;
  const shown = run && pendingApproval(run.state)?.plan;
  if (!shown) return;
  const { workspace } = await session.engine();
  const file = findUri(workspace, uri);
  if (file?.path !== shown.path) return;
  const text = file.kind === 'file' ? (await workspace.readText(file)).text : undefined;
  const differs = text !== shown.text || run.state.status === 'failed';
  if (differs && !run.busy && pendingApproval(run.state)) await run.resume();
}

async function passModelsOn(session: Session): Promise<void> {
  const { run } = session;
  if (run) run.configure({ models: (await session.engine()).settings().models });
}

/** Brings what changes outside Baton into the session: settings, keys, trust, files and other processes' work. */
export function registerWatchers(session: Session): vscode.Disposable {
  const report = (error: unknown): void => logError(session, error);
  const notify = batched(100, () => session.notifyChange());
  const sync = (): void => {
    try {
      session.run?.sync();
    } catch (error) {
      report(error);
    }
  };
  const following = setInterval(() => session.run?.busy === false && sync(), FOLLOW_MS);

  return vscode.Disposable.from(
    notify,
    new vscode.Disposable(() => clearInterval(following)),
    watch(DEFINITIONS, notify.request),
    watch('**/*.md', (uri) => void refreshApproval(session, uri).catch(report)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('baton.models')) passModelsOn(session).catch(report);
      if (change.affectsConfiguration('baton')) notify.request();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(notify.request),
    session.extension.secrets.onDidChange(notify.request),
    // A terminal or another window may have added runs or privacy marks meanwhile.
    vscode.window.onDidChangeWindowState(({ focused }) => focused && notify.request()),
  );
}
