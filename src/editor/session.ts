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

/** What one window's views share: the engine, the run on show, and the context being gathered. */
export interface Session {
  readonly extension: vscode.ExtensionContext;
  readonly log: vscode.LogOutputChannel;
  /** Loaded on first use. Rejects with `no_folder` when no folder is open. */
  engine(): Promise<Engine>;
  /** Baton is, or has been, in use in this workspace, so loading the engine is no waste. */
  readonly inUse: boolean;
  /** Resolves once the run that was on show before a reload is back. */
  restored(): Promise<void>;

  /** The run on show; undefined for a new conversation. */
  readonly run: Run | undefined;
  show(run: Run | undefined): void;
  /** This window's runs that have a question open, on show or not. */
  readonly waiting: readonly Run[];
  /** Lets go of a run that has been deleted. */
  forget(id: string): void;
  readonly onDidShowRun: vscode.Event<Run | undefined>;
  /** Events of the run on show. */
  readonly onEvent: vscode.Event<RunEvent | LiveEvent>;

  /** The chain, or single agent, that the next new run uses. */
  chain: string;
  readonly context: readonly ContextItem[];
  addContext(references: readonly Reference[]): Promise<void>;
  removeContext(key: string): void;
  /** Context, chain, models, keys, settings, trust, folders, definitions or the list of runs changed. */
  readonly onDidChange: vscode.Event<void>;
  notifyChange(): void;

  /** Sends with the gathered context, starting a run if none is on show. If it throws, nothing was taken. */
  send(message: UserMessage): Promise<void>;
}
