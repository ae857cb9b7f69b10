import type { Attempt } from '../../core/attempts';
import type { HandoffButton } from '../../core/definitions';
import type { Failure } from '../../core/errors';
import type { Usage } from '../../core/model';
import type { Plan } from '../../core/plan';
import type { Question } from '../../core/question';
import type { Reference } from '../../core/reference';
import type { UnlandedChange } from '../../core/outside-agent';
import type { Attachment, Item } from './items';

export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'] as const;

export interface QuestionView {
  seq: number;
  question: Question;
  /** What a typed message does to the question. Undefined if it just steers the agent. */
  onMessage?: 'answers' | 'declines' | 'waits';
  /** How a revised plan differs from the approved one. */
  diff?: string;
}

export interface RetryView {
  attempt: number;
  attempts: number;
  until: number;
  reason: string;
}

export interface RunView {
  id: string;
  title: string;
  /** `interrupted`: the journal says running, but no process is running it. `elsewhere`: another process is. */
  activity: 'idle' | 'working' | 'waiting' | 'stopped' | 'failed' | 'interrupted' | 'elsewhere';
  agent: string;
  usage: Usage;
  /** USD for the calls whose price is known. */
  spent: number;
  unpriced: boolean;
  error?: Failure;
  /** Of the verdict, while it is current. */
  headline?: string;
  questions: QuestionView[];
  retry?: RetryView;
  /** The checks that run before the first edit are still going. */
  baseline: boolean;
  verifying: boolean;
  /** It only judges changes and has no agent, so a message starts a new run. */
  onlyVerified: boolean;
  /** Its change is done, so the next message may be about another. */
  finished: boolean;
  /** Of the approved plan, until its verdict. */
  steps?: Plan['steps'];
  changedFiles: number;
  canRedo: boolean;
  /** Its changes wait in its own checkout. */
  canApply: boolean;
  /** The attempts of its race, if it is in one. */
  race?: Attempt[];
  /** An outside agent's changes that were held back. */
  unlanded: Pick<UnlandedChange, 'path' | 'why'>[];
}

export interface Setup {
  folder: boolean;
  trusted: boolean;
  chain: string;
  description: string;
  agents: { name: string; model?: string }[];
  /** By agent name. */
  buttons: Record<string, HandoffButton[]>;
  /** The outside agents that are installed, while no model is chosen. */
  installed?: { id: string; label: string }[];
  localOnly: boolean;
  /** Why this machine has no sandbox, and how to get one. */
  noSandbox?: string;
  /** Why settings or definitions cannot be read. */
  problem?: Failure;
}

export interface Chip extends Attachment {
  key: string;
  label: string;
  tokens?: number;
}

export interface Completion {
  icon?: string;
  label: string;
  detail?: string;
  /** Takes the place of what was typed. */
  insert: string;
  reference?: Reference;
}

export interface ItemPatch {
  /** The page drops what it has. */
  reset: boolean;
  items: Item[];
  /** There is more before the first one drawn. */
  earlier: boolean;
}

export type HostMessage =
  | { type: 'run'; run: RunView | undefined; patch: ItemPatch }
  | { type: 'setup'; setup: Setup }
  | { type: 'chips'; chips: Chip[] }
  | { type: 'draft'; text: string }
  | { type: 'prefill'; text: string }
  | { type: 'focus' }
  | { type: 'completions'; query: string; completions: Completion[] }
  /** Answers the page message with this `id`. */
  | { type: 'done'; id: number; failure?: Failure };
