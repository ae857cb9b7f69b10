/** The four counts do not overlap. `estimated`: some service reported no usage. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  total: number;
  estimated: boolean;
}

export interface HandoffRecord {
  seq: number;
  time: number;
  kind: 'handoff' | 'delegation';
  from: string;
  to: string;
  model: string | null;
  /** The start of the brief; null when it is private. */
  task: string | null;
  /** The input of the receiver's first call; null while there is none. */
  contextTokens: number | null;
  /** From the handoff to the end of the receiver's first reply, less any wait for the user. */
  latencyMs: number | null;
  /** The outcome of the receiver's turn. A turn that is resumed after an error or a stop is judged again. */
  outcome: 'success' | 'error' | 'stopped' | 'pending';
  error?: string;
  /** The `seq` of the receiver's first request. */
  request?: number;
}

export interface CallRecord {
  /** The `seq` of the request. */
  seq: number;
  time: number;
  agent: string;
  model: string;
  purpose: 'turn' | 'summary' | 'batch' | 'discarded';
  tokens: Tokens;
  cost: number | null;
  ms: number;
}

/** A stretch of one task's time. Only `model` and `tools` are work. */
export interface Span {
  agent: string;
  task: string;
  kind: 'model' | 'tools' | 'delegates' | 'user';
  start: number;
  end: number;
}

/** Figures that add up, over agents and over runs. */
export interface Sums {
  handoffCount: number;
  succeeded: number;
  failed: number;
  /** How many handoffs have a latency, and their total. */
  timed: number;
  totalLatencyMs: number;
  callCount: number;
  tokens: Tokens;
  /** USD for the calls whose price is known. */
  knownCost: number;
  unpricedCalls: number;
  workingMs: number;
}

export interface Figures extends Sums {
  /** From 0 to 1, of the handoffs that have succeeded or failed. */
  successRate: number | null;
  meanLatencyMs: number | null;
  /** USD; null when any call has no price. */
  cost: number | null;
}

/** One agent's figures. Its handoffs are those that it received. */
export interface AgentFigures extends Figures {
  agent: string;
  models: string[];
}

export interface Totals extends Figures {
  /** The agent that worked longest. Waiting for the user or for delegates is not work. */
  bottleneck: string | null;
  agents: AgentFigures[];
}

export interface RunStatistics extends Totals {
  startedAt: number;
  endedAt: number;
  handoffs: HandoffRecord[];
  calls: CallRecord[];
}

export interface OverallStatistics extends Totals {
  runs: number;
}
