import type * as vscode from 'vscode';
import type { Engine, Run, UserMessage } from '../core/engine';
import type { LiveEvent, RunEvent } from '../core/events';
import type { Reference } from '../core/reference';

/** Something that the user has added for the next message. */
export interface ContextItem {
  key: string;
  reference: Reference;
  label: string;
  /** Undefined until measured. */
  tokens?: number;
  private: boolean;
}

/** What one window's views share: the engine, the open run, and the context for the next message. */
export interface Session {
  readonly extension: vscode.ExtensionContext;
  readonly log: vscode.LogOutputChannel;
  /** Loaded on first use. Rejects with `no_folder` when no folder is open. */
  engine(): Promise<Engine>;
  /** Baton has been used in this workspace. Until then, background features do not load the engine. */
  readonly inUse: boolean;
  /** Resolves once the run that was open before a reload is open again. */
  restored(): Promise<void>;

  /** The run that the chat shows; undefined for a new conversation. */
  readonly run: Run | undefined;
  show(run: Run | undefined): void;
  /** The runs opened in this window that are waiting for an answer. */
  readonly waiting: readonly Run[];
  /** Stops following a run that has been deleted. */
  forget(id: string): void;
  readonly onDidShowRun: vscode.Event<Run | undefined>;
  /** Events of the open run. */
  readonly onEvent: vscode.Event<RunEvent | LiveEvent>;

  /** The chain, or single agent, that the next new run uses. */
  chain: string;
  readonly context: readonly ContextItem[];
  addContext(references: readonly Reference[]): Promise<void>;
  removeContext(key: string): void;
  /** Context, chain, models, keys, settings, trust, folders, definitions or the list of runs changed. */
  readonly onDidChange: vscode.Event<void>;
  notifyChange(): void;
  /** A file in the workspace was created, changed or deleted, by any program. */
  readonly onDidChangeFile: vscode.Event<vscode.Uri>;

  /** Sends a message with the context, and starts a run if none is open. If it throws, the context is kept. */
  send(message: UserMessage): Promise<void>;
}
