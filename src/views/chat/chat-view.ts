import * as vscode from 'vscode';
import { t } from '../../core/l10n';
import type { Session } from '../../editor/session';
import { pageHtml } from '../page';
import type { HostMessage } from './protocol';

const VIEW_ID = 'baton.chat';

class ChatView implements vscode.WebviewViewProvider {
  /** Set once its page is listening. */
  private listening: vscode.WebviewView | undefined;
  private readonly held: HostMessage[] = [];

  constructor(private readonly session: Session) {}

  async resolveWebviewView(view: vscode.WebviewView): Promise<void> {
    const { extensionUri } = this.session.extension;
    const { ChatHost } = await import('./chat-host');
    const host = new ChatHost(this.session, (message) => {
      void view.webview.postMessage(message);
      if (message.type === 'draft') this.release(view);
      if (message.type !== 'run') return;
      if (view.description !== message.run?.title) view.description = message.run?.title;
    });
    const messages = view.webview.onDidReceiveMessage((raw) => host.receive(raw));
    view.onDidDispose(() => {
      this.listening = undefined;
      messages.dispose();
      host.dispose();
    });
    view.webview.options = {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [vscode.Uri.joinPath(extensionUri, 'dist', 'webview')],
    };
    view.webview.html = pageHtml(view.webview, extensionUri, 'chat', t('Baton chat'));
  }

  /** Brings the chat forward, opening it if need be, and gives it the message. Says whether it was on show already. */
  async reveal(message: HostMessage): Promise<boolean> {
    const wasOnShow = this.listening?.visible ?? false;
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    if (this.listening) await this.listening.webview.postMessage(message);
    else this.held.push(message);
    return wasOnShow;
  }

  private release(view: vscode.WebviewView): void {
    this.listening = view;
    for (const message of this.held.splice(0)) void view.webview.postMessage(message);
  }
}

export function registerChat(session: Session): vscode.Disposable {
  const chat = new ChatView(session);
  return vscode.Disposable.from(
    vscode.window.registerWebviewViewProvider(VIEW_ID, chat, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.commands.registerCommand('baton.focusChat', () => chat.reveal({ type: 'focus' })),
    vscode.commands.registerCommand('baton.prefillChat', (text: unknown) =>
      chat.reveal(typeof text === 'string' ? { type: 'prefill', text } : { type: 'focus' }),
    ),
  );
}
