import type { Attempt } from './attempts';
import type { Commit, CommitOptions } from './commit';
import type { Catalog, Limits, Settings } from './definitions';
import type { EventOf, LiveEvent, RunEvent } from './events';
import type { Message, Models, Price, ToolSpec } from './model';
import type { PlanVersion } from './plan';
import type { Guard, Privacy } from './privacy';
import type { Answer } from './question';
import type { Reference } from './reference';
import type { Need } from './sandbox';
import type { RunState, RunStatus } from './state';
import type { TestResult } from './test-report';
import type { LeftFile } from './undo';
import type { Verdict } from './verdict';
import type { Hunk, Workspace } from './workspace';

/** Choices that stay with a run. */
export interface RunOptions {
  /** By agent name, with `default` for the rest. */
  models?: Record<string, string>;
  limits?: Partial<Limits>;
  prices?: Record<string, Price>;
  /** Work in a copy of the workspace, until `Run.apply`. */
  isolate?: boolean;
  /** The models that take over in turn when a verdict still fails after repair. By default, those of the settings. */
  escalate?: string[];
  /** Other implementers that try the next approved plan at the same time. */
  race?: string[];
}

export interface UserMessage {
  text: string;
  references?: Reference[];
  /** Plan and implement without the approval stop. */
  quick?: boolean;
  /** The agent to hand over to. */
  to?: string;
}

export interface RunSummary {
  id: string;
  title: string;
  chain: string;
  createdAt: number;
  updatedAt: number;
  status: RunStatus;
  cost: number | null;
  /** Absent if files have changed since the verdict. */
  verdict?: Verdict['state'];
  proven?: boolean;
  headline?: string;
  /** Files have changed since its last verdict. */
  outdated?: boolean;
  /** It is outdated because its changes have been undone. */
  undone?: boolean;
  /** Workspace path of its plan. */
  plan?: string;
  parent?: string;
  /** Its changes wait in a checkout of its own. */
  unapplied?: boolean;
  /** For an attempt in a race, the run that represents the race in lists: the winner, or else the first attempt. */
  race?: string;
  /** Why its journal cannot be read to the end. */
  damage?: string;
}

export interface ChangedFile {
  path: string;
  absolute: string;
  kind: 'created' | 'edited' | 'deleted';
  /** The text without the run's changes; undefined if there was no file. */
  beforeText: string | undefined;
  added: number;
  removed: number;
  /** The hunks that the user has not yet kept or reverted. */
  hunks: Hunk[];
  kept: boolean;
  /** If the change is outside the plan, the command that was running when it was made. */
  outside?: string;
}

export interface UndoOptions {
  /** Only these files, whoever changed them. */
  paths?: string[];
  /** Also the changes of unknown author. */
  unknown?: boolean;
}

export interface UndoResult {
  restored: string[];
  deleted: string[];
  left: LeftFile[];
  /** The paths in `left` that Undo tried to restore and could not. */
  conflicts: string[];
  /** Sentences about changes to git, such as commits, that were not undone, and how to undo them. */
  git: string[];
  /** Undo changed nothing, as something else has taken the changes out, perhaps only for a while. */
  foundGone?: true;
}

/** A kind of problem in a verdict that the user can accept. Without `rule`, every broken rule is waived. */
export interface Finding {
  kind: 'tests' | 'errors' | 'rule';
  rule?: string;
}

export interface VerifyOptions {
  /** A plan file. If the base commit has this file, that version is used. */
  plan?: string;
  /** A branch or commit. The work tree is compared with its merge base with HEAD. */
  base?: string;
  checks?: string[];
  proof?: string[];
}

/** A model request exactly as it was sent, after private text was masked. */
export interface SentRequest {
  seq: number;
  agent: string;
  model: string;
  url: string;
  system: string;
  tools: ToolSpec[];
  messages: Message[];
}

export interface BatchTask {
  id: string;
  task: string;
  /** Higher goes first. */
  priority?: number;
}

export type BatchResult = { id: string; result: string } | { id: string; error: string };

/**
 * One conversation. Methods that start work return once the request is in the journal, and `settled` waits for the work
 * itself. If the work fails, the error is in `state.error`. A method throws only if it changed nothing, as when another
 * process has locked the run.
 */
export interface Run {
  readonly state: RunState;
  /** This process is working on it. */
  readonly busy: boolean;
  /** Calls the listener for each event, after `state` has been updated. Returns a function that unsubscribes. */
  subscribe(listener: (event: RunEvent | LiveEvent) => void): () => void;
  /** Reads the events that another process has added to the journal. */
  sync(): void;
  /** Resolves when the run's loop has stopped. */
  settled(): Promise<void>;

  /** Starts a turn, steers a busy agent, answers an open `question` or `human`, or replies to a plan. */
  send(message: UserMessage): Promise<void>;
  /** Replaces the `user_message` at `seq`, and drops what followed from the conversation. Files stay. */
  resend(seq: number, message: UserMessage): Promise<void>;
  /** `question` is the `seq` of an `asked` event. */
  answer(question: number, answer: Answer): Promise<void>;
  /** Continues after a stop, failure or crash. A pending approval is asked again with the plan file's current text. */
  resume(): Promise<void>;
  stop(): Promise<void>;
  /** Runs the proof and the checks again, reusing no result. */
  checkAgain(): Promise<void>;
  /** Checks whether the files have changed since the last verdict, and if so marks it outdated. */
  refreshVerdict(): Promise<void>;
  /** Each of these three leads to a new verdict. `restoreTests` returns the files whose weakened tests it restored. */
  accept(...findings: Finding[]): Promise<void>;
  restoreTests(): Promise<string[]>;
  grant(needs: Need[]): Promise<void>;
  /** Stops waiting for the checks that run before the first edit (effects whose id starts `baseline`). */
  skipBaseline(): void;
  /** The background commands that this process is running for the run. */
  backgroundCommands(): { id: string; command: string }[];
  stopCommand(id: string): Promise<void>;
  configure(options: RunOptions): void;
  /** Like `configure`, but validates user input: for an unknown agent or model it throws, and stores nothing. */
  reconfigure(options: RunOptions): Promise<void>;
  rename(title: string): void;

  /** The tests that ran for the last verdict, each once. `file` is a workspace path here. */
  testResults(): TestResult[];
  changedFiles(): Promise<ChangedFile[]>;
  keep(path: string, hunk?: string): Promise<void>;
  revert(path: string, hunk?: string): Promise<UndoResult>;
  /** Keep or Revert for changes outside the plan (all of them, without `path`); a new verdict follows. */
  keepOrRevertOutside(choice: 'keep' | 'revert', path?: string): Promise<UndoResult>;
  /** Applies an outside agent's held-back changes, and adds their files to the plan. A new verdict follows. */
  keepUnlanded(paths: readonly string[]): Promise<void>;
  /** Takes back the run's own changes, or those after the `handoff` event at `seq`. */
  undo(seq?: number, options?: UndoOptions): Promise<UndoResult>;
  /** Brings back what the newest Undo, Revert or Retry took. */
  redo(): Promise<UndoResult>;
  /** Undoes back to the `handoff` event at `seq`, and repeats that handoff to `model` in a new run. */
  retry(seq: number, model: string, options?: RunOptions): Promise<Run>;
  /** The run's own changes, for `git apply`. */
  patch(include?: (path: string) => boolean): Promise<Buffer>;
  /** The git hooks, and settings of hook managers, that the run changed. */
  changedHooks(): Promise<string[]>;
  /** Commits the run's changes alone, through the user's git and hooks: one commit in each repository. */
  commit(options: CommitOptions): Promise<Commit[]>;
  pullRequestText(): Promise<string>;
  /** The files that it works on: its own checkout if it has one, else the workspace. */
  checkout(): Workspace;
  /** Merges the run's checkout into the workspace, which ends a race. A second call returns the same result. */
  apply(): Promise<EventOf<'applied'>>;
  /** The attempts of its race and its escalations. Empty if there were none. */
  attempts(): Attempt[];
  /** The request that was sent for the `request` or `side_call` event at `seq`. */
  sent(seq: number): SentRequest;
}

export interface Engine {
  readonly workspace: Workspace;
  readonly privacy: Privacy;
  readonly guard: Guard;
  readonly models: Models;
  /** `settings` and `catalog` read their files again on each call. */
  settings(): Settings;
  catalog(): Catalog;
  /** The sandbox's name, or else why there is none and how to get one. Both are absent if the user turned it off. */
  sandbox(): Promise<{ name?: string; problem?: string }>;
  /** The model that an agent gets under a run's choices, or else in a new run. */
  modelFor(agent: string, choices?: Record<string, string>): Promise<string | undefined>;
  /** How many tokens the reference would add to a request, and whether it is private. */
  measure(reference: Reference): Promise<{ tokens: number; private: boolean }>;
  /**
   * Starts these MCP servers and lists their tools. Without `trustAll`, it skips those that lack the user's consent.
   */
  mcpTools(servers: readonly string[], trustAll: boolean): Promise<Map<string, string[]>>;
  /** The resources of the MCP servers that the user has consented to. */
  mcpResources(): Promise<{ server: string; uri: string; name: string }[]>;

  /**
   * An idle run, which `send` starts. `chain` may also name one agent. Throws, with nothing stored, for a bad
   * file or a missing model or key.
   */
  create(options: RunOptions & { title: string; chain?: string; variables?: Record<string, string> }): Promise<Run>;
  /**
   * Prepares a run to implement a plan file; `resume` starts it. It reuses the run that wrote the plan, unless that one
   * has implemented it already. `approved` means that the user has seen the file's current text. With `withoutPlanner`,
   * a proof that passes before the change ends the run instead of going back to the planner.
   */
  implement(
    path: string,
    options: RunOptions & { chain?: string; approved: boolean; withoutPlanner?: boolean },
  ): Promise<Run>;
  /** A run with no agent, which judges the work tree against a commit. `resume` starts it. */
  verify(options: VerifyOptions): Promise<Run>;
  /** The commands that the project's manifests define for its tests. */
  testCommands(): Promise<string[]>;
  /** The plan files, each in the version that `verify` would use with this base. */
  plansToVerify(base: string): Promise<PlanVersion[]>;
  /** Runs several tasks per request, and reports results in order. Repeating an unfinished batch resumes it. */
  batch(
    tasks: readonly BatchTask[],
    options: RunOptions & { agent: string; title: string; onResult: (result: BatchResult) => void },
  ): Promise<Run>;
  /** Newest first. */
  runs(): RunSummary[];
  /** Calls `Run.refreshVerdict` on the newest runs whose verdict is not yet outdated. */
  refreshVerdicts(): Promise<void>;
  /** Always returns the same object for an id. The run is not locked until something is written. */
  open(id: string): Run;
  /** A run's events without keeping it open, for statistics. */
  events(id: string): RunEvent[];
  /** If the run held the only copy of some of the user's files, saves those and returns the folder that they are in. */
  delete(id: string): Promise<string | undefined>;
  /** Stops every run and MCP server. */
  dispose(): Promise<void>;
}

export type OpenQuestion = EventOf<'asked'>;
