import * as vscode from 'vscode';
import { t } from '../../core/l10n';
import type { Session } from '../../editor/session';
import { loadPage, PageTab } from '../page';
import type { Changes } from '../review/changes';
import type { HostMessage } from './protocol';

const VIEW_ID = 'baton.chat';

type Container = vscode.WebviewView | vscode.WebviewPanel;

/** The chat in the side bar, and in an editor tab. Both show the session's open run. */
class ChatPages implements vscode.WebviewViewProvider {
  readonly tab: PageTab;
  private view: vscode.WebviewView | undefined;
  /** Those whose page has started, and so hears messages. */
  private readonly started = new WeakSet<Container>();
  private readonly queued: HostMessage[] = [];

  constructor(
    private readonly session: Session,
    private readonly changes: Changes,
  ) {
    this.tab = new PageTab('baton.chatTab', session.extension.extensionUri, (panel) => this.load(panel));
  }

  resolveWebviewView(view: vscode.WebviewView): Promise<void> {
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    return this.load(view, (title) => {
      if (view.description !== title) view.description = title;
    });
  }

  /** Reveals the chat and gives it the message. Resolves to whether it was visible already. */
  async reveal(message: HostMessage): Promise<boolean> {
    const { panel } = this.tab;
    const useTab = panel !== undefined && (panel.visible || !this.view?.visible);
    const before = useTab ? panel : this.view;
    const wasVisible = before !== undefined && before.visible && this.started.has(before);
    if (useTab) panel.reveal();
    else await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    const container = useTab ? panel : this.view;
    if (container && this.started.has(container)) await container.webview.postMessage(message);
    else this.queued.push(message);
    return wasVisible;
  }

  private async load(container: Container, showTitle?: (title: string | undefined) => void): Promise<void> {
    const { webview } = container;
    const { ChatHost } = await import('./chat-host');
    const host = new ChatHost(this.session, this.changes, (message) => {
      void webview.postMessage(message);
      if (message.type === 'run') showTitle?.(message.run?.title);
      // The saved draft is the first message that a page gets.
      if (message.type !== 'draft') return;
      this.started.add(container);
      for (const waiting of this.queued.splice(0)) void webview.postMessage(waiting);
    });
    const messages = webview.onDidReceiveMessage((raw) => host.receive(raw));
    container.onDidDispose(() => {
      messages.dispose();
      host.dispose();
    });
    loadPage(webview, this.session.extension.extensionUri, 'chat', t('Baton chat'));
  }
}

export function registerChat(session: Session, changes: Changes): vscode.Disposable {
  const chat = new ChatPages(session, changes);
  const options = { retainContextWhenHidden: true };
  return vscode.Disposable.from(
    chat.tab,
    vscode.window.registerWebviewViewProvider(VIEW_ID, chat, { webviewOptions: options }),
    vscode.commands.registerCommand('baton.focusChat', () => chat.reveal({ type: 'focus' })),
    vscode.commands.registerCommand('baton.openChatTab', async () => {
      await chat.tab.show(t('Baton chat'), vscode.ViewColumn.Beside, options);
      await chat.reveal({ type: 'focus' });
    }),
    vscode.commands.registerCommand('baton.prefillChat', (text: unknown) =>
      chat.reveal(typeof text === 'string' ? { type: 'prefill', text } : { type: 'focus' }),
    ),
  );
}
