import { sep } from 'node:path';
import * as z from 'zod';
import type { Checkout } from '../../checkout/checkout';
import { withTimeLimit } from '../../core/abort';
import { argumentsOf } from '../../core/call-subject';
import type { EventOf } from '../../core/events';
import { sha256 } from '../../core/hash';
import { t } from '../../core/l10n';
import type { ModelReply, ModelRequest, ToolCall } from '../../core/model';
import { type AgentAction, isOutsideAgent, whyUnlanded } from '../../core/outside-agent';
import { estimateTokens } from '../../core/tokens';
import { agentEnvironment, type OutsideAgent, outsideAgents, requireOutsideAgent } from '../../models/acp/agents';
import { runAgentTurn, type TurnEnd } from '../../models/acp/client';
import type { Frame } from '../../prompt/composer';
import { callsIn, outsideAgentGuide, promptOf, showableLength, withoutCalls } from '../../prompt/outside-agent';
import { chooseModel } from '../calling/model-choice';
import { agentOf, notify, record, stepOf, type TaskContext } from '../context';
import { tickStep } from '../effects/own-files';
import { watch } from '../effects/watched';
import { checkCallLimits, limitOf } from '../limits';
import { makeCopy } from '../runs/isolation';
import { runBaseline } from '../verifying/before-change';
import { checkoutId, collectChanges, restoreInterrupted, saveInterrupted } from './landing';
import { askConsent, judgeRequest, mayWrite, requireConsent } from './permissions';

const MAX_NAMED = 30;
const Tick = z.object({ step: z.int().positive() });

/** If the active step is on an outside agent: asks for consent before anything is run, and tells it what was held back. */
export async function briefOutsideAgent(context: TaskContext): Promise<void> {
  const { run, task } = context;
  const { services, state, privacy } = run;
  await askConsentForOthers(context);
  const model = await chooseModel(services, agentOf(context), state.models, task.step);
  if (model === undefined || !isOutsideAgent(model)) return;
  await services.models.info(model, run.signal);
  await requireConsent(context, requireOutsideAgent(model, services.settings()));

  const last = state.events.findLast(
    (event) => event.task === task.id && (event.type === 'unlanded' || event.type === 'request'),
  );
  const changes = (last?.type === 'unlanded' ? last.changes : [])
    .filter(({ path, why }) => state.unlanded.has(path) && why !== 'role' && !privacy.isPrivate(path))
    .slice(0, MAX_NAMED);
  if (changes.length === 0) return;
  const text = changes.every(({ why }) => why === 'interrupted')
    ? `Your last turn was interrupted. Look at these files to see how far you got, and go on: ${changes.map(({ path }) => path).join(', ')}`
    : `These changes of yours did not reach the project, and are no longer in your folder:\n${changes.map((change) => `- ${change.path}: ${whyUnlanded(change)}`).join('\n')}`;
  const isTold = state.events.slice(last?.seq).some((event) => event.type === 'note' && event.text === text);
  if (!isTold) record(context, { type: 'note', text });
}

/** Rivals and later implementers start when the user may have walked away, so they are asked about now. */
async function askConsentForOthers(context: TaskContext): Promise<void> {
  const { state, services } = context.run;
  const settings = services.settings();
  const others = [...state.rivals, ...(state.escalate ?? settings.escalate)].filter(isOutsideAgent);
  if (others.length === 0 || !state.approvedPlan || !stepOf(context.task).verify || settings.localOnly) return;
  for (const agent of outsideAgents(settings)) if (others.includes(agent.id)) await askConsent(context, agent);
}

/** The agent has tools of its own, and is told in words how to call those of Baton's that it needs. */
export function frameForOutsideAgent(context: TaskContext, frame: Frame): Frame {
  const guide = outsideAgentGuide(frame.tools, mayWrite(context));
  return { ...frame, tools: [], system: (filter) => `${frame.system(filter)}\n\n${guide}` };
}

/**
 * One turn of an outside agent, in place of a model call. It works in a checkout of its own, while the run's files are
 * watched. Its changes are journalled here, and the loop lands them next.
 */
export async function askOutsideAgent(context: TaskContext, request: ModelRequest): Promise<ModelReply> {
  const { run } = context;
  const agent = requireOutsideAgent(request.model, run.services.settings());
  await requireConsent(context, agent);
  await runBaseline(context);
  for (;;) {
    const msLeft = limitOf(context, 'minutes') * 60_000 - run.state.workedMs;
    const signal = msLeft < 2 ** 31 ? withTimeLimit(run.signal, Math.ceil(Math.max(msLeft, 0))) : run.signal;
    try {
      const reply = await run.exclusive(() => workInCopy(context, agent, request, signal));
      return { ...reply, calls: await takeTicks(context, reply.calls) };
    } catch (error) {
      if (run.signal.aborted || !signal.aborted || error !== signal.reason) throw error;
      await checkCallLimits(context);
    }
  }
}

async function workInCopy(
  context: TaskContext,
  agent: OutsideAgent,
  { system, messages }: ModelRequest,
  signal: AbortSignal,
): Promise<ModelReply> {
  const { run, task } = context;
  const { services, state } = run;
  const thread = task.threads.get(task.step)?.start.seq ?? 0;
  const copy = await makeCopy(run, checkoutId(run), { withPrivate: false });
  const writes = mayWrite(context);
  const restored = writes ? await restoreInterrupted(run, copy) : [];
  const { seq } = record(context, { type: 'agent_started', restored, writes });
  // A session from before a branch is the other run's.
  const found = state.events.findLast(
    (event) => event.type === 'branched' || (event.type === 'agent_session' && event.thread === thread),
  );
  const earlier = found?.type === 'agent_session' ? found : undefined;
  const progress = new Progress(context, copy, thread, agent.costRestarts ? undefined : earlier);
  const id = `agent:${seq}`;
  try {
    const end = await whileWatching(context, agent, id, () =>
      runAgentTurn({
        agent,
        cwd: copy.roots[0]?.path ?? '',
        env: { ...agentEnvironment(agent, services.keys.values), ...copy.env, PWD: copy.roots[0]?.path },
        signal,
        silenceSeconds: services.settings().commandTimeoutSeconds,
        session: earlier?.id,
        prompt: (resumed) => progress.counted(promptOf(system, messages, resumed)),
        judge: (request) => judgeRequest(context, copy, request),
        onStart: (pid, identity) => void record(context, { type: 'process_started', id, pid, identity }),
        onSession: (session) => (progress.session = session),
        onCost: (total) => (progress.sessionCost = total),
        onText: (kind, text) => progress.say(kind, text),
        onAction: (action) => progress.act(action),
      }),
    );
    const reply = progress.finish(end);
    record(context, { type: 'agent_finished', changes: await collectChanges(run, copy) });
    await services.checkouts.remove(checkoutId(run));
    return reply;
  } finally {
    await saveInterrupted(context);
  }
}

/** The agent has the user's rights, so nothing keeps it out of the workspace. What changes there meanwhile is named. */
async function whileWatching(
  context: TaskContext,
  agent: OutsideAgent,
  id: string,
  work: () => Promise<TurnEnd>,
): Promise<TurnEnd> {
  const { checkout, services, signal } = context.run;
  const changedInWorkspace = checkout.isCopy ? await startComparing(services.workspace) : undefined;
  let turn: Promise<TurnEnd> | undefined;
  const options = { id, tainted: false, masked: true, signal };
  const { changes } = await watch(context, { kind: 'agent', tool: agent.id }, options, async () => {
    turn = work();
    return turn.then(
      () => ({ exitCode: 0 }),
      () => ({ exitCode: null }),
    );
  });
  const paths = [
    ...changes.flatMap(({ path, byproduct }) => (byproduct ? [] : path)),
    ...((await changedInWorkspace?.()) ?? []),
  ];
  if (paths.length > 0) {
    const names = paths.slice(0, MAX_NAMED).join(', ') + (paths.length > MAX_NAMED ? ', …' : '');
    const text = t(
      'These files changed in the workspace while {0} was working. If you did not change them, it did: {1}',
      agent.label,
      names,
    );
    notify(context, 'warning', text);
  }
  if (!turn) throw new Error('The watch ended without starting the agent.');
  return turn;
}

/** For a run in a checkout of its own, whose journal has no place for the workspace's changes. */
async function startComparing({ snapshots }: Checkout): Promise<() => Promise<string[]>> {
  const scope = { rules: await snapshots.freezeRules(), always: [] };
  const snapshot = await snapshots.take(scope);
  return async () => {
    const changes = await snapshots.changesSince(snapshot, scope, { put: sha256, get: () => undefined });
    return changes.flatMap(({ path, ignored }) => (ignored || /(?:^|\/)\.baton\/plans\//.test(path) ? [] : path));
  };
}

/** Ticks have no result that is worth another turn. Gives the other calls. */
async function takeTicks(context: TaskContext, calls: readonly ToolCall[]): Promise<ToolCall[]> {
  const steps = mayWrite(context) ? (context.run.state.approvedPlan?.plan.steps.length ?? 0) : 0;
  for (const call of calls) {
    const step = call.name === 'complete_step' ? Tick.safeParse(argumentsOf(call)).data?.step : undefined;
    if (step !== undefined && step <= steps) await tickStep(context, step);
  }
  return calls.filter(({ name }) => name !== 'complete_step');
}

/** Shows and journals what an agent says and does, and makes a reply of it. */
class Progress {
  session: string | undefined;
  sessionCost: number | undefined;
  private sessionIsRecorded = false;
  private promptTokens = 0;
  /** What it said before each of its actions. */
  private readonly earlierTexts: string[] = [];
  private text = '';
  private shown = 0;
  private thinking = '';

  constructor(
    private readonly context: TaskContext,
    private readonly copy: Checkout,
    private readonly thread: number,
    private readonly earlier: EventOf<'agent_session'> | undefined,
  ) {}

  counted<Prompt extends { text: string }>(prompt: Prompt): Prompt {
    this.promptTokens = estimateTokens(prompt.text);
    return prompt;
  }

  say(kind: 'text' | 'thinking', piece: string): void {
    const { run, task } = this.context;
    let text = piece;
    this[kind] += piece;
    if (kind === 'text') text = this.text.slice(this.shown, (this.shown = showableLength(this.text, this.shown)));
    if (text) run.recorder.announce({ type: 'delta', task: task.id, kind, text: run.recorder.redact(text) });
  }

  act(action: AgentAction): void {
    // Only now is it sure that the session holds the prompt, and is worth going on with after an interruption.
    if (!this.sessionIsRecorded) this.recordSession(this.earlierCost);
    const starts = action.outcome !== 'cancelled' && this.text.trim() !== '';
    record(this.context, {
      type: 'agent_action',
      ...action,
      title: this.relative(action.title).slice(0, 500),
      output: action.output && this.relative(action.output),
      said: starts ? this.relative(withoutCalls(this.text)) : undefined,
    });
    if (!starts) return;
    this.earlierTexts.push(this.text);
    [this.text, this.thinking, this.shown] = ['', '', 0];
  }

  finish({ stop, usage }: TurnEnd): ModelReply {
    const texts = [...this.earlierTexts, this.text];
    const [total, before] = [this.sessionCost, this.earlierCost ?? 0];
    this.recordSession(total);
    const output = estimateTokens(texts.join(''));
    return {
      text: this.relative(texts.map(withoutCalls).findLast(Boolean) ?? ''),
      thinking: this.thinking || undefined,
      calls: texts.flatMap(callsIn),
      stop,
      usage: {
        ...(usage ?? { input: this.promptTokens, output, cacheRead: 0, cacheWrite: 0, estimated: true }),
        billed: total !== undefined && total >= before ? total - before : total,
      },
    };
  }

  private get earlierCost(): number | undefined {
    return this.earlier?.id === this.session ? this.earlier?.cost : undefined;
  }

  private recordSession(cost: number | undefined): void {
    this.sessionIsRecorded = true;
    if (this.session !== undefined)
      record(this.context, { type: 'agent_session', thread: this.thread, id: this.session, cost });
  }

  /** The checkout is gone by the time that anyone reads this. */
  private relative(text: string): string {
    return text.replaceAll(`${this.copy.roots[0]?.path}${sep}`, '');
  }
}
