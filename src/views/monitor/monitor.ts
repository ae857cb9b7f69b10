import * as vscode from 'vscode';
import { t } from '../../core/l10n';
import { fieldsOf, fromRow, registerCommands, textOf } from '../../editor/commands/command';
import type { Session } from '../../editor/session';
import { loadPage, PageTab } from '../page';

const runIdOf = (argument: unknown): string | undefined => textOf(argument) ?? fieldsOf(argument).run;

export function registerMonitor(session: Session): vscode.Disposable {
  const { extensionUri } = session.extension;
  const tab = new PageTab('baton.monitor', extensionUri, async (panel) => {
    const host = import('./monitor-host').then(({ MonitorHost }) => new MonitorHost(session, panel));
    panel.onDidDispose(async () => (await host).dispose());
    await host;
    loadPage(panel.webview, extensionUri, 'monitor', t('Baton monitor'));
  });

  async function show(runId: string | undefined): Promise<void> {
    const engine = await session.engine();
    if (runId !== undefined && runId !== session.run?.state.id) session.show(engine.open(runId));
    await tab.show(t('Baton monitor'), vscode.ViewColumn.Active);
  }

  return vscode.Disposable.from(
    registerCommands(session, {
      showMonitor: (_, run) => show(runIdOf(run)),
      showMonitorOfRow: fromRow(/^run/, (_, run) => show(runIdOf(run))),
      exportReport: fromRow(/^run/, async (_, run) =>
        (await import('./export-report')).exportReport(session, runIdOf(run)),
      ),
    }),
    tab,
  );
}
