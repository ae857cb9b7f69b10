import * as z from 'zod';
import { STOPPED_BY } from './constants';
import { Carry, Chain, Limits } from './definitions';
import { Failure } from './errors';
import { Image, ModelReply, Price, ToolSpec } from './model';
import { AgentAction, UnlandedChange } from './outside-agent';
import { Amendment, PlanVersion } from './plan';
import { Diagnostic, Verdict } from './verdict';
import { Answer, Question } from './question';
import { Reference } from './reference';
import { Denial } from './sandbox';
import { GitChange, IndexChange, LeftFile, Restoration } from './undo';
import { FileChange, WatchScope } from './workspace';

/** Version 2 only adds events and fields, so a journal of version 1 is read as it is. */
export const JOURNAL_VERSION = 2;

/** The task of the conversation itself. A delegate's id is `PARENT/CALL.INDEX`. */
export const MAIN_TASK = 'main';

const EffectIds = z.array(z.string());
const Variables = z.record(z.string(), z.string());
/** The content is derived from private files, so no cloud model gets it. */
const Private = z.boolean().optional();

/** Work that one step wants to pass on, before any approval or release. */
export const HandoffIntent = z.object({
  from: z.string(),
  to: z.string(),
  via: z.enum(['call', 'next', 'route', 'user']),
  brief: z.string(),
  decisions: z.array(z.string()),
  files: z.array(z.string()),
  variables: Variables,
  private: Private,
});
export type HandoffIntent = z.infer<typeof HandoffIntent>;

/**
 * A message as it was sent. `seq` points to the event that holds it, and `text` overrides that event's text. Without
 * `seq`, `text` is a message that the composer wrote itself.
 */
export const Block = z.object({
  seq: z.number().optional(),
  text: z.string().optional(),
  /** Replace a reply's call arguments, when the gate changed them. */
  arguments: z.array(z.string()).optional(),
  images: z.array(Image).optional(),
});
export type Block = z.infer<typeof Block>;

/** A change by an agent, a command or the user's undo. */
export const Change = FileChange.extend({
  /** The command that ran while it changed. */
  command: z.string().optional(),
  /** The plan does not allow it. */
  outside: z.boolean().optional(),
  /** It changed during a check or a proof, or between a crash and the resume, so anyone may have made it. */
  author: z.literal('unknown').optional(),
  /** A git-ignored file that a command made or added to, such as a cache. It is not part of the run's work. */
  byproduct: z.boolean().optional(),
  /** It removed ignored or uncommitted content, which git cannot restore. */
  destroyed: z.boolean().optional(),
  /** The file was moved here from this path. */
  from: z.string().optional(),
  /** The file was moved here from a place that snapshots do not cover. */
  movedIn: z.boolean().optional(),
});
export type Change = z.infer<typeof Change>;

export const TableResult = z.object({
  columns: z.array(z.string()),
  rows: z.array(z.array(z.string())),
  total: z.number(),
});
export type TableResult = z.infer<typeof TableResult>;

const CommandLine = { command: z.string(), background: z.boolean().optional() };

export const StoppedBy = z.enum(STOPPED_BY);
export type StoppedBy = z.infer<typeof StoppedBy>;

const Intent = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('write'), change: FileChange }),
  z.object({ kind: z.literal('command'), ...CommandLine, snapshot: z.string(), scope: WatchScope }),
  /** A command that the sandbox keeps from changing the workspace, so that it needs no snapshot. */
  z.object({ kind: z.literal('look'), ...CommandLine, network: z.boolean().optional() }),
  /** An outside agent's turn. `tool` is its model name. */
  z.object({ kind: z.literal('agent'), tool: z.string(), snapshot: z.string(), scope: WatchScope }),
  z.object({ kind: z.literal('mcp'), tool: z.string(), snapshot: z.string(), scope: WatchScope }),
]);
export type EffectIntent = z.infer<typeof Intent>;

/** The result of an Undo, a Revert or a Redo. `conflicts` are the paths in `left` that it tried to restore. */
const outcome = {
  changes: z.array(Restoration),
  paths: z.array(z.string()),
  conflicts: z.array(z.string()),
  left: z.array(LeftFile).optional(),
  index: z.array(IndexChange).optional(),
  /** Sentences for the user about changes to git that were not undone. */
  git: z.array(z.string()).optional(),
};

/** `conflicts` are files that got conflict markers. For a file that is `left`, `detail` says where the run's version is. */
const applied = {
  changes: z.array(Restoration),
  conflicts: z.array(z.string()),
  left: z.array(LeftFile),
  /** The files that the user has moved since the copy was made. The other lists have their new paths. */
  renamed: z.array(z.object({ from: z.string(), path: z.string() })).optional(),
};

const envelope = {
  seq: z.number(),
  time: z.number(),
  task: z.string(),
  /** Only on disk: the open folders by name, where there are several and the event names files. */
  folders: z.record(z.string(), z.string()).optional(),
};

function event<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & typeof envelope & Shape> {
  return z.object({ type: z.literal(type), ...envelope, ...shape });
}

/** Every line of a journal. `seq` counts from 1; `time` is in milliseconds since 1970. */
export const RunEvent = z.discriminatedUnion('type', [
  event('run_started', { version: z.number(), title: z.string(), chain: Chain, variables: Variables }),
  /** Events before this one were copied from `parent`, and count towards its statistics alone. */
  event('branched', { parent: z.string() }),
  event('renamed', { title: z.string() }),
  event('configured', {
    /** The workspace's own version of the chain, once the user has consented to it. */
    chain: Chain.optional(),
    models: z.record(z.string(), z.string()).optional(),
    limits: Limits.partial().optional(),
    prices: z.record(z.string(), Price).optional(),
    waived: z.array(z.string()).optional(),
    isolate: z.boolean().optional(),
    escalate: z.array(z.string()).optional(),
    race: z.array(z.string()).optional(),
  }),
  /** `stopped` means that the user pressed Stop, and `paused` that a question is waiting for an answer. */
  event('status', { status: z.enum(['running', 'paused', 'stopped', 'done', 'failed']), error: Failure.optional() }),

  /** Waits in the inbox until `delivered`, so that it never comes between a call and its result. */
  event('user_message', {
    text: z.string(),
    references: z.array(Reference),
    quick: z.boolean().optional(),
    /** The agent that the user addressed with `@agent`. */
    to: z.string().optional(),
  }),
  event('delivered', { skipRoutes: z.boolean().optional() }),
  /** The user edited the message at `message`: it and all that followed leave the conversation. */
  event('rewound', {
    message: z.number(),
    /** Approvals given since that message are withdrawn too. */
    approvals: z.boolean().optional(),
  }),
  /** `seq` is the id to answer; `key` finds the answer again after a restart. */
  event('asked', { key: z.string(), question: Question }),
  event('answered', { question: z.number(), answer: Answer }),
  /** A message from the engine to the active agent. */
  event('note', {
    text: z.string(),
    repair: z.boolean().optional(),
    undo: z.boolean().optional(),
    /** The background commands whose end it reports. */
    commands: EffectIds.optional(),
    private: Private,
  }),
  /** A message from the engine to the user. */
  event('notice', { level: z.enum(['info', 'warning']), text: z.string() }),

  /** No route sent the message elsewhere, so the step's own agent answers it. */
  event('turn_started', {}),
  /** The active step has a new system prompt, tools or model. Each later request of the thread extends the last. */
  event('thread_started', {
    step: z.string(),
    model: z.string(),
    local: z.boolean(),
    url: z.string(),
    system: z.string(),
    tools: z.array(ToolSpec),
    privacy: z.string(),
  }),
  /** One model call: the thread so far, plus `blocks`. `tokens` estimates the whole input. */
  event('request', {
    step: z.string(),
    agent: z.string(),
    model: z.string(),
    blocks: z.array(Block),
    tokens: z.number(),
    /** Keys of the references whose text the blocks hold. */
    shown: z.array(z.string()).optional(),
    private: Private,
  }),
  event('reply', {
    step: z.string(),
    agent: z.string(),
    model: z.string(),
    ...ModelReply.shape,
    cost: z.number().nullable(),
    ms: z.number(),
    private: Private,
  }),
  /** A call outside any thread: a summary or a batch. `sent` is its whole input. */
  event('side_call', {
    purpose: z.enum(['summary', 'batch']),
    agent: z.string(),
    model: z.string(),
    url: z.string(),
    system: z.string(),
    sent: z.string(),
  }),
  event('side_reply', {
    call: z.number(),
    agent: z.string(),
    model: z.string(),
    text: z.string(),
    usage: ModelReply.shape.usage,
    cost: z.number().nullable(),
    ms: z.number(),
    /** Batch results by task id. */
    results: z.record(z.string(), z.string()).optional(),
    private: Private,
  }),
  /** A model's work that was paid for and not used: a broken stream, an empty reply, or one that the cost cap cut short. */
  event('discarded', {
    agent: z.string(),
    model: z.string(),
    usage: ModelReply.shape.usage,
    cost: z.number().nullable(),
    ms: z.number(),
  }),
  /** Up to `upTo`, the step's history loses its tool output, or is replaced by `summary` if there is one. */
  event('compacted', { step: z.string(), upTo: z.number(), summary: z.string().optional(), private: Private }),
  /** These events hold text from files that have since been marked private. */
  event('concealed', { events: z.array(z.number()) }),

  /** Flushed to disk before the effect starts. `id` is a tool call's, or a check's. */
  event('effect_started', { id: z.string(), intent: Intent }),
  event('process_started', { id: z.string(), pid: z.number(), identity: z.string() }),
  /** `output` is absent if the effect was interrupted. */
  event('effect_ended', {
    id: z.string(),
    changes: z.array(Change),
    git: GitChange.optional(),
    /** Baton ended it while shutting down and compared the files at once, so `changes` is complete. */
    shutdown: z.boolean().optional(),
    stoppedBy: StoppedBy.optional(),
    denied: z.array(Denial).optional(),
    exitCode: z.number().nullable().optional(),
    output: z.string().optional(),
    /** For a check or a proof, the blob that holds its `TestReport`. */
    report: z.string().optional(),
  }),
  event('tool_result', {
    step: z.string(),
    callId: z.string(),
    name: z.string(),
    text: z.string(),
    outcome: z.enum(['ok', 'error', 'refused', 'cancelled']),
    /** The workspace paths and URLs that the result quotes. */
    sources: z.array(z.string()).optional(),
    /** The lines of a file that the result quotes, one per line of `text`, and the hash of that file's text. */
    read: z.object({ path: z.string(), hash: z.string(), first: z.number(), last: z.number() }).optional(),
    table: TableResult.optional(),
    /** An accepted `handoff` or `submit_plan`, which ends the turn. */
    handoff: HandoffIntent.optional(),
    submitted: z.boolean().optional(),
    /** The agent has declared that it is done, so this reply's text is its final answer. */
    finished: z.boolean().optional(),
    private: Private,
  }),
  event('artifact_saved', { path: z.string(), hash: z.string(), step: z.string(), private: Private }),

  /**
   * An outside agent's checkout is ready. `restored` lists files kept from an interrupted turn, and `writes` says
   * whether its step may edit.
   */
  event('agent_started', { restored: z.array(z.string()), writes: z.boolean() }),
  /** The agent's session for the thread that started at `thread`, and what it has cost so far. */
  event('agent_session', { thread: z.number(), id: z.string(), cost: z.number().optional() }),
  /** `said` is what the agent said since its last action. */
  event('agent_action', { ...AgentAction.shape, said: z.string().optional() }),
  /** What the agent changed in its checkout. The writes that copy this to the run's files follow. */
  event('agent_finished', { changes: z.array(FileChange) }),
  /** Ends the agent's turn, finished or not, and lists its changes that were held back. */
  event('unlanded', { changes: z.array(UnlandedChange) }),

  event('plan_saved', { ...PlanVersion.shape, by: z.enum(['agent', 'user']), private: Private }),
  /** The plan that is in force from here on. With `quick`, nobody approved it, so each of its checks asks first. */
  event('plan_approved', {
    ...PlanVersion.shape,
    quick: z.boolean(),
    /** Set when the work tree is verified: for each open folder, the commit that it is compared with. */
    base: z.record(z.string(), z.string()).optional(),
    /** The id of the ignore rules as they were at approval. */
    rules: z.string(),
    errors: z.array(Diagnostic),
    private: Private,
  }),
  /** The user has released the newest plan, which was derived from private files. */
  event('plan_released', {}),
  event('plan_amended', Amendment.shape),
  event('step_ticked', { step: z.number() }),
  /** `runs` are the effects of the checks before the first edit, and `start` the files as they were then. */
  event('baseline', {
    runs: EffectIds.optional(),
    start: z.object({ snapshot: z.string(), scope: WatchScope }).optional(),
  }),
  /** The `## Tests` diff that the files now hold. It is absent once the tests have been taken back. */
  event('tests_applied', { tests: z.string().optional() }),
  /** The implementer may start. `runs` are the effects of the proof, if it ran on files with no change yet. */
  event('prepared', { runs: EffectIds.optional() }),
  event('verifying', { anew: z.boolean().optional() }),
  /** `files` is the fingerprint of what was judged, and `runs` are the effects whose results can be used again. */
  event('verdict', {
    verdict: Verdict,
    files: z.string().optional(),
    runs: z.object({ after: EffectIds, copy: z.object({ without: EffectIds, with: EffectIds }).optional() }).optional(),
  }),
  /** The files on disk have come to differ from those of the last verdict, or are the same again. */
  event('files_compared', { outdated: z.boolean() }),
  /** The user has accepted weakened tests or new errors, or waived a rule. */
  event('accepted', { keys: z.array(z.string()) }),
  /** The user's Keep: of a change outside the plan, or in review, of a whole file or one hunk. */
  event('kept', { path: z.string(), hunk: z.string().optional() }),
  /** Flushed to disk before any file changes. `reverted` follows, or `redone` if `redoes` is set. */
  event('reverting', {
    redoes: z.number().optional(),
    since: z.number().optional(),
    changes: z.array(Restoration),
    paths: z.array(z.string()),
    undone: z.array(z.number()),
    left: z.array(LeftFile),
    /** The changes to git's index that are to be taken back. */
    index: z.array(IndexChange),
    git: z.array(z.string()),
  }),
  /** The user's Revert or Undo. `undone` lists the `effect_ended` events that it takes back for `paths`. */
  event('reverted', {
    /** Set when all that followed this event was taken back. */
    since: z.number().optional(),
    undone: z.array(z.number()),
    ...outcome,
  }),
  /** Takes back the `reverted` event `of` for `paths`: the user's Redo, or changes that came back from a stash. */
  event('redone', { of: z.number(), ...outcome }),

  /** From here on the run works in a copy of the workspace. */
  event('checkout_made', {}),
  /** Flushed to disk before Apply changes any file of the workspace. `applied` follows. */
  event('applying', applied),
  /** The copy is gone. `files` is the workspace's fingerprint, if the last verdict holds for it too. */
  event('applied', {
    ...applied,
    files: z.string().optional(),
    /** Packages that were installed or code that was built in the checkout did not come along. */
    needsSetUp: z.boolean().optional(),
  }),
  /** The copy is gone, and the changes in it were never applied. */
  event('checkout_discarded', {}),
  /** The attempt that began at the event `handoff` has failed. It is taken back, and `intent` goes to `model`. */
  event('escalated', { handoff: z.number(), model: z.string(), intent: HandoffIntent }),
  /** Recorded in every attempt. The first is the run that the user started, and the others branch at `handoff`. */
  event('race_started', { handoff: z.number(), attempts: z.array(z.object({ run: z.string(), model: z.string() })) }),
  event('race_won', { run: z.string(), applied: z.boolean() }),

  event('handoff_proposed', { intent: HandoffIntent }),
  /** `from` and `to` are steps; `agent` and `model` are the receiver's. */
  event('handoff', {
    ...HandoffIntent.shape,
    agent: z.string(),
    model: z.string(),
    carry: Carry,
    references: z.array(Reference),
    artifacts: z.array(z.string()),
    actions: z.array(z.string()),
    /** The path of the plan that is handed over, if any. */
    plan: z.string().optional(),
    released: z.boolean().optional(),
  }),
  /** The active agent has nothing more to do, and takes the next message. */
  event('turn_ended', {}),
  event('task_started', {
    parent: z.string(),
    chain: Chain,
    brief: z.string(),
    readOnly: z.boolean(),
    private: Private,
  }),
  event('task_ended', { ok: z.boolean(), stopped: z.boolean().optional(), result: z.string(), private: Private }),
]);
export type RunEvent = z.infer<typeof RunEvent>;

export type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;

/** An event before the journal has numbered it. */
export type EventDraft = RunEvent extends infer Each
  ? Each extends RunEvent
    ? Omit<Each, 'seq' | 'time' | 'task'>
    : never
  : never;

/** Progress that is shown as it happens and never stored. */
export type LiveEvent =
  | { type: 'delta'; task: string; kind: 'text' | 'thinking'; text: string }
  /** A running command's output; `id` is its `effect_started` event's. */
  | { type: 'output'; task: string; id: string; text: string }
  /** The model call is being retried, so the task's deltas so far must be discarded. */
  | { type: 'retry'; task: string; attempt: number; attempts: number; until: number; reason: string };
