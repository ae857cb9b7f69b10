import type { Settings } from './definitions';
import type { Provider } from './model';
import type { Diagnostic } from './verdict';
import type { Answer, Question } from './question';
import type { Root } from './workspace';

/** The environment variable that holds a provider's key in the CLI. */
export const keyVariable = (provider: string): string => `${provider.toUpperCase().replace(/\W/g, '_')}_API_KEY`;

export interface Keys {
  get(provider: string): Promise<string | undefined>;
  /** Every key that the user has, so that none is journalled, shown or sent elsewhere. */
  all(): Promise<string[]>;
}

export interface OpenDocument {
  /** The editor has unified its line endings. */
  text: string;
  unsaved: boolean;
  /** The file was written after the user began to type, so this text lacks something that is on disk. */
  newerOnDisk?: boolean;
}

/** The editor's open documents, by absolute path. */
export interface Documents {
  get(absolute: string): OpenDocument | undefined;
  unsavedPaths(): string[];
  /** Whether the user agrees that Undo, Revert, Redo or Apply saves the unsaved text of these files. */
  maySave(absolutes: readonly string[]): Promise<boolean>;
  /**
   * Replaces the text `before` with `after` as one undoable edit, and saves without running formatters. Line endings
   * are ignored in the comparison. Returns false, and changes nothing, if the document no longer holds `before`. The
   * caller must read the disk to learn whether the save succeeded.
   */
  replace(absolute: string, before: string, after: string): Promise<boolean>;
}

export interface CodeLocation {
  absolute: string;
  /** Counted from 1. */
  line: number;
  text: string;
}

/** What the editor's language extensions know. */
export interface CodeIntelligence {
  symbols(query: string): Promise<CodeLocation[]>;
  definitions(absolute: string, symbol: string): Promise<CodeLocation[]>;
  usages(absolute: string, symbol: string): Promise<CodeLocation[]>;
  /** Errors, with absolute paths: in these files once their analysis has settled, else all that are known. */
  errors(absolutes?: readonly string[]): Promise<Diagnostic[]>;
}

/** What OAuth for MCP servers needs from the editor or the terminal. */
export interface SignIns {
  /** The credentials for a server's URL, as JSON. */
  get(url: string): Promise<string | undefined>;
  set(url: string, credentials: string): Promise<void>;
  /** The address under which the user's browser reaches a loopback URL of this machine. */
  reachable(url: string): Promise<string>;
  /** Sends the user to a sign-in page. False if they decline. */
  open(server: string, page: string): Promise<boolean>;
}

/** What the editor or the terminal gives the engine. */
export interface Host {
  roots: readonly Root[];
  /** `BATON_HOME` */
  home: string;
  keys: Keys;
  /** Flags, environment or editor settings, which override `BATON_HOME/config.yaml`. Read again for each action. */
  settings(): Partial<Settings>;
  /** The allowed command prefixes that were given as flags, for this invocation only. */
  allowedNow?: readonly string[];
  /** Outside agents, as `acp/NAME`, whose commands were typed for this one invocation. They need no further consent. */
  agentsAllowedNow?: readonly string[];
  /** Keeps an "always" answer in the user's own settings. */
  remember(list: 'allow' | 'allowNetwork' | 'hosts', value: string): Promise<void>;
  /** False in Restricted Mode: no commands, edits, MCP or workspace agents. */
  trusted(): boolean;
  /** An answer from flags or a prompt. Without one the question stays open, for `Run.answer`. */
  decide(question: Question, signal: AbortSignal): Promise<Answer | undefined>;
  /**
   * Whether `Run.answer` can be called while the run is busy, so that a delegate's question need not pause the others.
   */
  interactive: boolean;
  /** A value for `${input:id}` in an MCP file. */
  input?(id: string, description: string, secret: boolean): Promise<string | undefined>;
  /** Absent where nobody could sign in. */
  signIns?: SignIns;
  log(message: string): void;
  documents?: Documents;
  /** The editor's `files.encoding` for a file, unless that is Unicode. */
  encoding?(absolute: string): string | undefined;
  intelligence?: CodeIntelligence;
  editorModels?: Provider;
  /** The editor's ripgrep. */
  ripgrep?: string;
}
