import * as vscode from 'vscode';
import { t } from '../../core/l10n';
import { fieldsOf, registerCommands, textOf } from '../../editor/commands/command';
import type { Session } from '../../editor/session';
import { pageHtml } from '../page';

const VIEW_TYPE = 'baton.monitor';

const runIdOf = (argument: unknown): string | undefined => textOf(argument) ?? fieldsOf(argument).run;

export function registerMonitor(session: Session): vscode.Disposable {
  let open: vscode.WebviewPanel | undefined;

  async function attach(panel: vscode.WebviewPanel): Promise<void> {
    open?.dispose();
    open = panel;
    const { extensionUri } = session.extension;
    const host = import('./monitor-host').then(({ MonitorHost }) => new MonitorHost(session, panel));
    panel.onDidDispose(async () => {
      if (open === panel) open = undefined;
      (await host).dispose();
    });
    panel.iconPath = vscode.Uri.joinPath(extensionUri, 'media', 'icon.png');
    panel.webview.options = {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [vscode.Uri.joinPath(extensionUri, 'dist', 'webview')],
    };
    await host;
    panel.webview.html = pageHtml(panel.webview, extensionUri, 'monitor', t('Baton monitor'));
  }

  async function show(runId: string | undefined): Promise<void> {
    const engine = await session.engine();
    if (runId !== undefined && runId !== session.run?.state.id) session.show(engine.open(runId));
    if (open) return open.reveal();
    await attach(vscode.window.createWebviewPanel(VIEW_TYPE, t('Baton monitor'), vscode.ViewColumn.Active));
  }

  return vscode.Disposable.from(
    registerCommands(session, {
      showMonitor: (_, run) => show(runIdOf(run)),
      exportReport: async (_, run) => (await import('./export-report')).exportReport(session, runIdOf(run)),
    }),
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, { deserializeWebviewPanel: attach }),
  );
}
