import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { DEFAULT_CHAIN } from '../core/constants';
import { BatonError } from '../core/baton-error';
import type { Engine, Run, UserMessage } from '../core/engine';
import type { LiveEvent, RunEvent } from '../core/events';
import { t } from '../core/l10n';
import type { Reference } from '../core/reference';
import { batched } from './batched';
import { GatheredContext } from './gathered-context';
import { logError } from './log';
import { findUri, openRoots } from './paths';
import type { ContextItem, Session } from './session';

const TITLE_LENGTH = 60;
/** After a reload, the previous extension host may hold the run's lock for a few more seconds. */
const LOCK_RETRIES = 10;

function titleOf(text: string): string {
  const letters = Array.from(text.trim().split('\n', 1)[0] ?? '');
  if (letters.length > TITLE_LENGTH) return `${letters.slice(0, TITLE_LENGTH - 1).join('')}…`;
  return letters.join('') || t('Untitled run');
}

export class WindowSession implements Session {
  readonly log = vscode.window.createOutputChannel('Baton', { log: true });
  private readonly shown = new vscode.EventEmitter<Run | undefined>();
  private readonly events = new vscode.EventEmitter<RunEvent | LiveEvent>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly fileChanged = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidShowRun = this.shown.event;
  readonly onEvent = this.events.event;
  readonly onDidChange = this.changed.event;
  readonly onDidChangeFile = this.fileChanged.event;

  run: Run | undefined;
  private readonly store: vscode.Memento;
  private readonly gathered: GatheredContext;
  /** Every run that this window has opened, with the way to unsubscribe. They keep working in the background. */
  private readonly followed = new Map<Run, () => void>();
  private loading: Promise<Engine> | undefined;
  private restoring: Promise<void> | undefined;
  private sending: Promise<unknown> = Promise.resolve();

  constructor(readonly extension: vscode.ExtensionContext) {
    this.store = extension.workspaceState;
    this.gathered = new GatheredContext(this.store, () => this.notifyChange());
    const folders = vscode.workspace.onDidChangeWorkspaceFolders(() => void this.restart());
    const edited = batched(300, () => this.updateContext((engine) => this.gathered.followEdits(engine)));
    const edits = vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document.uri.scheme === 'file') edited.request();
    });
    const renames = vscode.workspace.onDidRenameFiles(({ files }) =>
      this.updateContext(({ workspace }) => {
        for (const { oldUri, newUri } of files) {
          const [from, to] = [findUri(workspace, oldUri), findUri(workspace, newUri)];
          if (from && to) this.gathered.followRename(from.path, to.path);
        }
      }),
    );
    const files = vscode.workspace.createFileSystemWatcher('**/*');
    for (const on of [files.onDidCreate, files.onDidChange, files.onDidDelete]) on((uri) => this.fileChanged.fire(uri));
    const emitters = [this.shown, this.events, this.changed, this.fileChanged];
    extension.subscriptions.push(this.log, ...emitters, folders, edited, edits, renames, files);
  }

  get inUse(): boolean {
    return this.store.get('used', false);
  }

  get chain(): string {
    return this.store.get('chain', DEFAULT_CHAIN);
  }

  set chain(name: string) {
    void this.store.update('chain', name);
    this.notifyChange();
  }

  get context(): readonly ContextItem[] {
    return this.gathered.items;
  }

  get waiting(): readonly Run[] {
    return [...this.followed.keys()].filter((run) => run.state.questions.size > 0);
  }

  engine(): Promise<Engine> {
    this.loading ??= this.load().catch((error: unknown) => {
      this.loading = undefined;
      throw error;
    });
    return this.loading;
  }

  restored(): Promise<void> {
    this.restoring ??= this.restore().catch((error: unknown) => logError(this, error));
    return this.restoring;
  }

  show(run: Run | undefined): void {
    if (run === this.run) return;
    this.run = run;
    if (run) this.follow(run);
    void this.store.update('run', run?.state.id);
    this.shown.fire(run);
    this.notifyChange();
  }

  forget(id: string): void {
    if (this.run?.state.id === id) this.show(undefined);
    for (const [run, unsubscribe] of this.followed) {
      if (run.state.id !== id) continue;
      unsubscribe();
      this.followed.delete(run);
    }
    this.notifyChange();
  }

  async addContext(references: readonly Reference[]): Promise<void> {
    await this.gathered.add(await this.engine(), references);
  }

  removeContext(key: string): void {
    this.gathered.remove([key]);
  }

  notifyChange(): void {
    this.changed.fire();
  }

  /** One at a time, so that two quick messages start one run. */
  send(message: UserMessage): Promise<void> {
    const sent = this.sending.then(() => this.deliver(message));
    this.sending = sent.catch(() => undefined);
    return sent;
  }

  /** Ends commands and MCP servers. The open run is remembered, and resumes after a reload. */
  async close(): Promise<void> {
    const loading = this.loading;
    this.loading = undefined;
    for (const unsubscribe of this.followed.values()) unsubscribe();
    this.followed.clear();
    await (await loading?.catch(() => undefined))?.dispose();
  }

  private updateContext(update: (engine: Engine) => unknown): void {
    if (this.context.length === 0) return;
    this.engine()
      .then(update)
      .catch((error: unknown) => logError(this, error));
  }

  private async load(): Promise<Engine> {
    const roots = openRoots();
    if (roots.length === 0) {
      throw new BatonError('no_folder', t('Baton works on the files of a folder. Open a folder first.'));
    }
    // Imported on first use, which keeps activation fast.
    const [{ createEngine }, { createHost }, { EditorDocuments }] = await Promise.all([
      import('../chains/engine'),
      import('./ports/host'),
      import('./ports/documents'),
    ]);
    const engine = createEngine(createHost(this, roots, new EditorDocuments()));
    if (!this.inUse) {
      void this.store.update('used', true);
      this.notifyChange();
    }
    return engine;
  }

  private async restore(): Promise<void> {
    const id = this.store.get<string>('run');
    if (id === undefined) return;
    // Lets activation finish before the engine loads.
    await sleep(0);
    const engine = await this.engine();
    if (this.run) return;
    // Forgotten first, so that a run which has been deleted meanwhile fails once, not at every start.
    void this.store.update('run', undefined);
    const run = engine.open(id);
    this.show(run);
    this.resumeInterrupted(run).catch((error: unknown) => logError(this, error));
  }

  private async resumeInterrupted(run: Run): Promise<void> {
    for (let attempt = 0; attempt < LOCK_RETRIES && this.followed.has(run); attempt++) {
      run.sync();
      const wasWorking = [run.state, ...run.attempts()].some(({ status }) => status === 'running');
      if (!wasWorking || run.busy) return;
      try {
        return await run.resume();
      } catch (error) {
        if (!(error instanceof BatonError && error.code === 'locked')) throw error;
        await sleep(500);
      }
    }
  }

  /** An engine's roots are fixed, so other folders need a new one. */
  private async restart(): Promise<void> {
    const closed = this.close();
    this.run = undefined;
    this.shown.fire(undefined);
    this.restoring = closed.then(() => this.restore()).catch((error: unknown) => logError(this, error));
    await this.restoring;
    this.notifyChange();
  }

  private follow(run: Run): void {
    if (this.followed.has(run)) return;
    const unsubscribe = run.subscribe((event) => {
      if (run === this.run) this.events.fire(event);
      if (['status', 'renamed', 'asked', 'answered', 'applied', 'race_won'].includes(event.type)) this.notifyChange();
      // By then the runs of a race's other attempts exist.
      if (run.state.race && ['checkout_made', 'request', 'race_won'].includes(event.type)) this.followRace(run, event);
    });
    this.followed.set(run, unsubscribe);
    if (run.state.race) this.followRace(run);
  }

  /** Any attempt may come to wait for the user. The chat goes over to the winner. */
  private followRace(run: Run, event?: RunEvent | LiveEvent): void {
    this.engine()
      .then((engine) => {
        for (const attempt of run.attempts()) this.follow(engine.open(attempt.run));
        if (event?.type === 'race_won' && run === this.run) this.show(engine.open(event.run));
        else if (event) this.notifyChange();
      })
      .catch((error: unknown) => logError(this, error));
  }

  private async deliver(message: UserMessage): Promise<void> {
    await this.restored();
    const engine = await this.engine();
    const [gone] = await this.gathered.followEdits(engine);
    if (gone !== undefined)
      throw new BatonError('usage', t('The text that you selected in {0} is gone. Remove it from the context.', gone));
    const taken = this.context;
    const references = [...taken.map((item) => item.reference), ...(message.references ?? [])];
    const isNew = this.run === undefined;
    const run = this.run ?? (await engine.create({ title: titleOf(message.text), chain: this.chain }));
    try {
      await run.send({ ...message, references });
    } catch (error) {
      if (isNew) await engine.delete(run.state.id).catch((failure: unknown) => logError(this, failure));
      throw error;
    }
    if (isNew) this.show(run);
    this.gathered.remove(taken.map((item) => item.key));
  }
}
