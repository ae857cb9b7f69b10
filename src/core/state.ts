import type { Chain, Limits } from './definitions';
import type { Failure } from './errors';
import type { Block, Change, EventOf, HandoffIntent, RunEvent } from './events';
import type { Price, Usage } from './model';
import type { UnlandedChange } from './outside-agent';
import type { Plan } from './plan';
import type { Diagnostic, Verdict } from './verdict';
import type { Answer } from './question';
import type { Reference } from './reference';

/**
 * What a task does next. `routing` decides who answers a message, `thinking` calls the model, and `acting` runs the
 * reply's tool calls. `closing` ends the turn, `verifying` judges the change, and `handing` approves and makes a
 * handoff.
 */
export type Phase =
  | { kind: 'idle' }
  | { kind: 'routing' }
  | { kind: 'thinking' }
  | { kind: 'acting'; reply: EventOf<'reply'>; results: Map<string, EventOf<'tool_result'>> }
  | { kind: 'closing'; reply: EventOf<'reply'>; handoff?: HandoffIntent; submitted: boolean }
  /** With `anew`, no earlier check result is reused. */
  | { kind: 'verifying'; seq: number; anew: boolean; next: Phase }
  | { kind: 'handing'; intent: HandoffIntent; seq: number };

export type PhaseOf<Kind extends Phase['kind']> = Extract<Phase, { kind: Kind }>;

/** The events that a request can be built from. */
export type HistoryEvent = EventOf<'user_message' | 'reply' | 'tool_result' | 'note' | 'handoff' | 'task_started'>;

export interface HistoryEntry {
  /** The step that was active; for a handoff, its receiver. */
  step: string;
  event: HistoryEvent;
}

/** A series of one step's requests, each of which extends the one before, so that providers can cache them. */
export interface Thread {
  start: EventOf<'thread_started'>;
  blocks: Block[];
  /** How many entries of the task's history the blocks cover. */
  covered: number;
  tokens: number;
  shown: Set<string>;
}

export interface TaskState {
  id: string;
  parent?: string;
  chain: Chain;
  step: string;
  phase: Phase;
  readOnly: boolean;
  variables: Record<string, string>;
  /** Variables that were derived from private files, and that the user has not released. */
  privateVariables: Set<string>;
  history: HistoryEntry[];
  threads: Map<string, Thread>;
  compactions: Map<string, { trimmedUpTo: number; summary?: EventOf<'compacted'> }>;
  /** Steps that have had private text in a request. */
  tainted: Set<string>;
  /** Model calls in this turn, and handoffs, since the user last spoke or lifted the limit. */
  calls: number;
  handoffs: EventOf<'handoff'>[];
  /** Steps passed through since a file, artifact or plan last changed. */
  trail: string[];
  /** For each failing call of the last reply, in how many successive replies it has failed. */
  failures: Map<string, { count: number; result: EventOf<'tool_result'> }>;
  /** An outside agent's turn, until its changes have been applied or held back. */
  agentTurn?: EventOf<'agent_started' | 'agent_finished'>;
  ended?: EventOf<'task_ended'>;
}

export interface RecordedChange extends Change {
  seq: number;
  task: string;
  /** The id of the effect that made it. */
  effect?: string;
  undone: boolean;
  /** The `reverted` event that took it back. */
  undoneBy?: number;
  /** It holds edits that the user made in the run's checkout. */
  byHand?: boolean;
}

/** An Undo or a Revert that can be redone, with the plan's progress from before it. */
interface Undone {
  event: EventOf<'reverted'>;
  /** The paths that have not been redone yet. */
  paths: Set<string>;
  ticks: number[];
  prepared: boolean;
  changedAt: number;
}

/** An approved plan, and the progress made under it. */
export interface ApprovedPlan {
  approval: EventOf<'plan_approved'>;
  /** The approved plan that this one replaced. */
  previous?: ApprovedPlan;
  /** The plan, including the user's amendments. */
  plan: Plan;
  /** The numbers of the completed steps, counted from 1. */
  ticks: Set<number>;
  /**
   * The `seq` of this change's first approval. Revisions of the plan keep it, so that they are judged as one change.
   */
  since: number;
  /** The editor's errors, and the snapshot of the files, at the first approval. */
  errors: Diagnostic[];
  start?: EventOf<'baseline'>['start'];
  /** Effect ids of the checks that ran before any change, and of the proof as it ran with the plan's tests. */
  baseline: string[];
  withTests: string[];
  hasBaseline: boolean;
  /** The plan's tests are in place, and its proof has run. `round` differs for each attempt to get there. */
  prepared: boolean;
  round: number;
  /** The `## Tests` that are on disk, and the last whose proof failed as it should. */
  appliedTests?: string;
  preparedTests?: string;
  /** Keys of the findings that the user has accepted. */
  accepted: Set<string>;
  refused: string[];
  repairs: number;
}

export interface EffectRecord {
  started: EventOf<'effect_started'>;
  process?: EventOf<'process_started'>;
  ended?: EventOf<'effect_ended'>;
}

export type RunStatus = EventOf<'status'>['status'];

/** A run's state, computed by folding its events. It is updated in place, and views only read it. */
export interface RunState {
  id: string;
  title: string;
  createdAt: number;
  /** `events[seq - 1]` is the event with that `seq`. */
  events: RunEvent[];
  /** `running` while `Run.busy` is false means that a process died here, or that another one holds the run. */
  status: RunStatus;
  error?: Failure;
  /** The run that this one is a branch of. */
  parent?: string;
  models: Record<string, string>;
  limits: Partial<Limits>;
  prices: Record<string, Price>;
  waived: Set<string>;
  /** The choices of `RunOptions`. `rivals` are the other models of a race that has not started yet. */
  isolate: boolean;
  escalate?: string[];
  rivals: string[];
  /** While the run works in a copy of the workspace, the `seq` of the event that made it. */
  checkout?: number;
  /** An Apply that has begun and not ended. */
  applying?: EventOf<'applying'>;
  /** `launched`: the runs of all its attempts have been created. */
  race?: Pick<EventOf<'race_started'>, 'seq' | 'handoff' | 'attempts'> & {
    launched: boolean;
    winner?: string;
    applied?: boolean;
  };
  main: TaskState;
  tasks: Map<string, TaskState>;
  inbox: EventOf<'user_message'>[];
  latestMessage?: EventOf<'user_message'>;
  /** Open questions by id: at most one for each task. */
  questions: Map<number, EventOf<'asked'>>;
  answers: Map<string, Answer>;
  /** Everything attached or handed on so far, each once. */
  references: Map<string, Reference>;
  artifacts: Map<string, EventOf<'artifact_saved'>>;
  /** The newest plan, approved or not. */
  plan?: EventOf<'plan_saved'>;
  approvedPlan?: ApprovedPlan;
  /**
   * The plan that an edited message took back, while no other is in force. It permits nothing, but its changes stay.
   * `finishedAt` is the `seq` of that edit, if the change was finished by then.
   */
  withdrawn?: { approvedPlan: ApprovedPlan; finishedAt?: number };
  effects: Map<string, EffectRecord>;
  /** Effect ids of the background commands that are running, or whose end their agent has not been told. */
  backgroundCommands: Set<string>;
  changes: RecordedChange[];
  /** Outside agents' changes that the user can still keep, by path. */
  unlanded: Map<string, UnlandedChange>;
  /** Oldest first. */
  undos: Undone[];
  /** An Undo, a Revert or a Redo that has begun and not ended. */
  reverting?: EventOf<'reverting'>;
  /** What the user kept in review: paths, and `PATH#HUNK`. */
  kept: Set<string>;
  /** Files where the user took changes back, until an agent has been told. */
  unreportedReverts: Set<string>;
  /** `outdated`: the files on disk were last seen to differ from those that it judged. */
  verdict?: Pick<EventOf<'verdict'>, 'seq' | 'files' | 'runs'> & { verdict: Verdict; outdated: boolean };
  /** The `seq` of the last event that changed a file or the approved plan. */
  changedAt: number;
  usage: Usage;
  /** USD for the calls whose price is known. */
  spent: number;
  /** Some call had no price, so the total is unknown. */
  unpriced: boolean;
  /** Milliseconds spent working since the user last spoke or lifted the limit. */
  workedMs: number;
}
