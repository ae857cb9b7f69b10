import type { Carry } from '../../core/definitions';
import type { CheckStage } from '../../core/effect-ids';
import type { TableResult } from '../../core/events';
import type { ModelReply, Usage } from '../../core/model';
import type { Plan } from '../../core/plan';
import type { Verdict } from '../../core/verdict';
import type { Answer, Question } from '../../core/question';
import type { Reference } from '../../core/reference';

/** A reference without its content, which can be megabytes. */
export type Attachment = Pick<Reference, 'kind' | 'target' | 'lines' | 'label' | 'private'>;

/** One model call. Without `usage` it has no reply yet, or never got one. */
export interface CallSummary {
  seq: number;
  usage?: Usage;
  cost?: number | null;
}

interface Placed {
  /** Counts up in order of appearance. */
  id: number;
  /** Of the event that made it. */
  seq: number;
  /** The `task` item that it belongs under. */
  parent?: number;
}

export interface UserItem extends Placed {
  kind: 'user';
  text: string;
  attachments: Attachment[];
  to?: string;
  quick?: boolean;
  /** No agent has it yet. */
  queued: boolean;
}

export interface ReplyItem extends Placed {
  kind: 'reply';
  agent: string;
  model: string;
  /** The first of this agent's turn, which shows its name. */
  leading: boolean;
  text: string;
  thinking: string;
  state: 'streaming' | 'calling' | 'unfinished' | ModelReply['stop'];
  call: CallSummary;
  private?: boolean;
}

export interface ToolItem extends Placed {
  kind: 'tool';
  name: string;
  /** Set when the engine, not a model, runs the command. */
  check?: CheckStage;
  /** The argument that says most: a path, command or pattern. */
  subject: string;
  path?: string;
  lines?: string;
  input?: { format: 'diff' | 'sql' | 'json' | 'text'; text: string };
  outcome: 'pending' | 'running' | 'ok' | 'error' | 'refused' | 'cancelled';
  output: string;
  exitCode?: number | null;
  table?: TableResult;
  changed?: string[];
  call?: CallSummary;
  private?: boolean;
}

export interface TaskItem extends Placed {
  kind: 'task';
  agent: string;
  brief: string;
  outcome: 'running' | 'ok' | 'error';
  result: string;
  refusals: number;
}

export interface HandoffItem extends Placed {
  kind: 'handoff';
  from: string;
  to: string;
  model: string;
  carry: Carry;
  brief: string;
  decisions: string[];
  attachments: Attachment[];
  artifacts: string[];
  actions: string[];
  variables: Record<string, string>;
  plan?: string;
  released?: boolean;
}

export interface PlanItem extends Placed {
  kind: 'plan';
  path: string;
  plan: Plan;
  state: 'draft' | 'approved' | 'replaced';
  /** A draft can be handed off while its run neither works nor asks. */
  offered?: boolean;
}

export interface VerdictItem extends Placed {
  kind: 'verdict';
  verdict: Verdict;
  /** `outdated`: files have changed since. `undone`: none of the run's changes is left. */
  standing: 'current' | 'outdated' | 'undone' | 'replaced';
  /** The run is at rest, so the checks can be run again. */
  repeatable?: boolean;
  /** The handoff that began this change, where an earlier one of the run is not to be undone with it. */
  undoTo?: number;
}

export interface AnswerItem extends Placed {
  kind: 'answer';
  question: Question;
  answer: Answer;
}

export interface NoticeItem extends Placed {
  kind: 'notice';
  level: 'info' | 'warning';
  text: string;
  path?: string;
  call?: CallSummary;
}

export type Item =
  UserItem | ReplyItem | ToolItem | TaskItem | HandoffItem | PlanItem | VerdictItem | AnswerItem | NoticeItem;

/** An item before the log has placed it. */
export type Unplaced<Each extends Item = Item> = Each extends Item ? Omit<Each, keyof Placed> : never;
