import { posix } from 'node:path';
import * as vscode from 'vscode';
import type { ChangedFile, Run } from '../../core/engine';
import type { LiveEvent, RunEvent } from '../../core/events';
import { batched } from '../../editor/batched';
import { findUri } from '../../editor/paths';
import { hasChanges } from '../../editor/run-facts';
import type { Session } from '../../editor/session';

function affectsFiles(event: RunEvent | LiveEvent): boolean {
  return event.type === 'effect_ended'
    ? event.changes.length > 0
    : ['kept', 'reverted', 'redone', 'checkout_made', 'applied', 'checkout_discarded'].includes(event.type);
}

/** The changed files of the open run, cached for the chat, the tree, the diffs and the code lenses. */
export class Changes implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly announce = batched(100, () => this.changed.fire());
  private readonly listeners: vscode.Disposable;
  private cached: Promise<ChangedFile[]> | undefined;

  constructor(private readonly session: Session) {
    this.listeners = vscode.Disposable.from(
      // git and other programs change files that no editor has open.
      session.onDidChangeFile((uri) => this.changedOnDisk(uri)),
      session.onDidShowRun(() => this.forget()),
      session.onEvent((event) => affectsFiles(event) && this.forget()),
      vscode.workspace.onDidCreateFiles(() => this.forget()),
      vscode.workspace.onDidRenameFiles(() => this.forget()),
      vscode.workspace.onDidDeleteFiles(() => this.forget()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.forgetIfAmongThem(document.uri)),
    );
  }

  of(run: Run): Promise<ChangedFile[]> {
    if (run !== this.session.run) return run.changedFiles();
    this.cached ??= run.changedFiles();
    return this.cached;
  }

  /** What the open run has changed in that file. */
  async in(uri: vscode.Uri): Promise<ChangedFile | undefined> {
    const { run } = this.session;
    const path = this.changedPath(uri);
    return run && path !== undefined ? (await this.of(run)).find((file) => file.path === path) : undefined;
  }

  forget(): void {
    this.cached = undefined;
    this.announce.request();
  }

  dispose(): void {
    vscode.Disposable.from(this.listeners, this.announce, this.changed).dispose();
  }

  private changedPath(uri: vscode.Uri): string | undefined {
    const { run } = this.session;
    if (!run || !hasChanges(run.state)) return undefined;
    const path = findUri(run.checkout(), uri)?.path;
    return run.state.changes.some((change) => change.path === path) ? path : undefined;
  }

  /** An install changes thousands of files, so most are ruled out by name before the disk is asked. */
  private changedOnDisk(uri: vscode.Uri): void {
    const name = posix.basename(uri.path);
    if (this.session.run?.state.changes.some(({ path }) => path.endsWith(name))) this.forgetIfAmongThem(uri);
  }

  private forgetIfAmongThem(uri: vscode.Uri): void {
    if (this.changedPath(uri) !== undefined) this.forget();
  }
}
