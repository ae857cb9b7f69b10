import * as vscode from 'vscode';
import { BatonError, failureOf } from '../../core/baton-error';
import type { Run } from '../../core/engine';
import { t } from '../../core/l10n';
import { Target } from '../../editor/commands/command';
import { approveHandoff } from '../../editor/commands/hand-off';
import { logError } from '../../editor/log';
import { hasChanges, pendingApproval } from '../../editor/run-facts';
import { offerToSave } from '../../editor/save-first';
import type { Session } from '../../editor/session';
import type { Changes } from '../review/changes';
import { showUnlanded } from '../review/diffs';
import { attachmentOf, ChatLog } from './chat-log';
import { Completer } from './completer';
import { type Intent, PageMessage } from './intents';
import type { HostMessage } from './protocol';
import { readSetup, runView } from './run-view';
import { attachDropped, resubmit, submit } from './submit';

/** Deltas that arrive within this time are drawn together. */
const FRAME_MS = 60;
const DRAFT_KEY = 'chat.draft';

/** The extension's side of one chat page: it sends the session's state to the page, and performs the page's intents. */
export class ChatHost implements vscode.Disposable {
  private log = new ChatLog();
  private logged: Run | undefined;
  private frame: NodeJS.Timeout | undefined;
  private setupTurn = 0;
  private counted: { run: Run; files: number } | undefined;
  private readonly completer: Completer;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly session: Session,
    private readonly changes: Changes,
    private readonly post: (message: HostMessage) => void,
  ) {
    this.completer = new Completer(session);
    this.subscriptions = vscode.Disposable.from(
      this.completer,
      session.onDidShowRun(() => this.drawAll()),
      session.onDidChange(() => this.drawAll()),
      changes.onDidChange(() => this.countFiles()),
      session.onEvent((event) => {
        this.currentLog().apply(event);
        this.drawSoon();
        if (event.type === 'configured') void this.drawSetup();
        // `run.busy` turns false a moment after the last event.
        if (event.type === 'status') void session.run?.settled().then(() => this.drawSoon());
      }),
    );
  }

  dispose(): void {
    clearTimeout(this.frame);
    this.subscriptions.dispose();
  }

  async receive(raw: unknown): Promise<void> {
    const { data: message, error } = PageMessage.safeParse(raw);
    if (!message) return this.session.log.warn(`The chat sent a message that was not understood: ${error.message}`);
    try {
      await this.perform(message.intent, message.run);
      this.post({ type: 'done', id: message.id });
    } catch (thrown) {
      if (!(thrown instanceof BatonError)) this.session.log.error(thrown instanceof Error ? thrown : String(thrown));
      this.post({ type: 'done', id: message.id, failure: failureOf(thrown) });
    }
  }

  private async perform(intent: Intent, shownId: string | undefined): Promise<unknown> {
    const { session } = this;
    const shown = (): Run => {
      if (session.run && session.run.state.id === shownId) return session.run;
      throw new BatonError('usage', t('The chat has switched to another run, so nothing was done.'));
    };
    switch (intent.type) {
      case 'ready':
        this.post({ type: 'draft', text: session.extension.workspaceState.get(DRAFT_KEY, '') });
        await session.restored();
        this.log.window.showNewest();
        return this.drawAll();
      case 'command': {
        const [name, ...values] = intent.command;
        return vscode.commands.executeCommand(name, ...values);
      }
      case 'copy':
        return vscode.env.clipboard.writeText(intent.text);
      case 'showEarlier':
      case 'showNewest':
        this.log.window[intent.type]();
        return this.drawRun();
      case 'draft':
        return session.extension.workspaceState.update(DRAFT_KEY, intent.text);
      case 'complete':
        return this.completer.complete(intent.query, intent.leading, (completions) =>
          this.post({ type: 'completions', query: intent.query, completions }),
        );
      case 'attach':
        return session.addContext([intent.reference]);
      case 'detach':
        return session.removeContext(intent.key);
      case 'drop':
        return attachDropped(session, intent.uris);
      case 'image':
        return session.addContext([
          { kind: 'image', target: intent.name, mediaType: intent.mediaType, content: intent.base64 },
        ]);
      case 'send':
        return intent.to
          ? session.send({ text: intent.text, to: intent.to })
          : submit(session, intent.text, intent.newChange);
      case 'resend':
        return resubmit(session, shown(), intent.seq, intent.text);
      case 'answer': {
        const run = shown();
        const approves = pendingApproval(run.state)?.seq === intent.question && intent.answer.choice === 'yes';
        if (approves) return approveHandoff(session, run, intent.question, intent.answer);
        return run.answer(intent.question, intent.answer);
      }
      case 'keepOrRevertOutside':
        return shown().keepOrRevertOutside(intent.choice, intent.path);
      case 'grant':
        return shown().grant(intent.needs);
      case 'accept':
        return shown().accept({ kind: intent.kind, rule: intent.rule });
      case 'keepUnlanded':
        return shown().keepUnlanded(intent.paths);
      case 'showUnlanded':
        return showUnlanded(session, shown(), intent.path);
      case 'attempt': {
        const { action, run } = intent;
        if (action === 'open') return vscode.commands.executeCommand('baton.openRun', run);
        return vscode.commands.executeCommand(
          action === 'apply' ? 'baton.apply' : 'baton.reviewChanges',
          new Target({ run }),
        );
      }
      case 'checkAgain': {
        const run = shown();
        return (await offerToSave(run.checkout())) && run.checkAgain();
      }
      case 'restoreTests':
      case 'stop':
      case 'resume':
      case 'skipBaseline':
        return shown()[intent.type]();
    }
  }

  private currentLog(): ChatLog {
    const { run } = this.session;
    if (run !== this.logged) {
      this.logged = run;
      this.log = new ChatLog();
      for (const event of run?.state.events ?? []) this.log.apply(event);
    }
    return this.log;
  }

  private drawAll(): void {
    this.drawRun();
    const chips = this.session.context.map(({ reference, ...item }) => ({ ...attachmentOf(reference), ...item }));
    this.post({ type: 'chips', chips });
    void this.drawSetup();
    this.countFiles();
  }

  /** Counts the files as they are now, since git or the user may have taken changes out. */
  private countFiles(): void {
    const { run } = this.session;
    if (!run) return;
    (hasChanges(run.state) ? this.changes.of(run) : Promise.resolve([])).then(
      ({ length: files }) => {
        if (this.counted?.run === run && this.counted.files === files) return;
        this.counted = { run, files };
        this.drawSoon();
      },
      (error: unknown) => logError(this.session, error),
    );
  }

  private drawSoon(): void {
    this.frame ??= setTimeout(() => this.drawRun(), FRAME_MS);
  }

  private drawRun(): void {
    clearTimeout(this.frame);
    this.frame = undefined;
    const { run } = this.session;
    const log = this.currentLog();
    if (run) log.align(run.state);
    const files = this.counted?.run === run ? this.counted?.files : undefined;
    this.post({ type: 'run', run: run && runView(run, log, files ?? 0), patch: log.window.takePatch() });
  }

  private async drawSetup(): Promise<void> {
    const turn = ++this.setupTurn;
    const setup = await readSetup(this.session);
    if (turn === this.setupTurn) this.post({ type: 'setup', setup });
  }
}
