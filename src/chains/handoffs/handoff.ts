import { tryLocate } from '../../checkout/locate';
import { pendingPlan, referenceKey } from '../../core/state-facts';
import { isAction } from '../../prompt/history-text';
import type { HandoffIntent } from '../../core/events';
import { t } from '../../core/l10n';
import type { PlanVersion } from '../../core/plan';
import type { Reference } from '../../core/reference';
import type { PhaseOf } from '../../core/state';
import { withHash } from '../runs/capture';
import { ask } from '../questions';
import { agentOf, isTainted, record, stepOf, notify, type TaskContext } from '../context';
import type { ModelInfo } from '../../core/model';
import type { Outgoing } from './release';

const MAX_ACTIONS = 50;

/** Makes the receiver the active agent. The event holds all that the receiver's first request is built from. */
export async function recordHandoff(
  context: TaskContext,
  { intent, released }: Outgoing,
  model: ModelInfo,
): Promise<void> {
  const { run, task } = context;
  const { state } = run;
  const plan = pendingPlan(state) ?? state.approvedPlan?.approval;
  const visible = (path: string): boolean => model.local || run.privacy.why(path) !== 'born';
  const references = referencesFor(context, intent, plan?.private && !model.local ? undefined : plan);
  record(context, {
    type: 'handoff',
    ...intent,
    agent: agentOf(context, intent.to).name,
    model: model.id,
    carry: stepOf(task, intent.to).carry,
    references: await Promise.all(
      references.filter(({ target }) => visible(target)).map((reference) => withHash(run.checkout, reference)),
    ),
    artifacts: [...state.artifacts.keys()].filter(visible),
    actions: actionsDone(context, model.local),
    plan: plan?.path,
    released: released || undefined,
  });
}

export function declineHandoff(context: TaskContext): void {
  notify(context, 'info', t('Not handed off. Your next message goes to {0}.', context.task.step));
  record(context, { type: 'turn_ended' });
}

/** A handoff to `human` is a question, whose answer goes back to the agent. */
export async function askHuman(context: TaskContext, { intent, seq }: PhaseOf<'handing'>): Promise<void> {
  const { from, brief } = intent;
  const { text = '' } = await ask(context, `human:${seq}`, {
    kind: 'human',
    from,
    brief: brief || (context.run.state.latestMessage?.text ?? ''),
  });
  if (context.task.parent === undefined) record(context, { type: 'user_message', text, references: [] });
  else record(context, { type: 'note', text: `A person answered: ${text}`, private: isTainted(context) || undefined });
}

/** Each reference once: the latest message's, the handoff's own and the plan's; earlier ones too, unless `carry` is `brief`. */
export function referencesFor(context: TaskContext, intent: HandoffIntent, plan: PlanVersion | undefined): Reference[] {
  const { state } = context.run;
  const step = stepOf(context.task, intent.to);
  const isMain = context.task.parent === undefined;
  const artifacts = [...state.artifacts.values()].filter(
    (artifact) =>
      artifact.task === context.task.id &&
      (step.carry !== 'brief' || artifact.step === intent.from || step.context?.includes(artifact.step)),
  );
  const asFile = (target: string): Reference => ({ kind: 'file', target });
  const all = [
    ...(isMain ? planReferences(context, plan) : []),
    ...(state.latestMessage?.references ?? []),
    ...intent.files.map(asFile),
    ...artifacts.map(({ path }) => asFile(path)),
    ...(isMain && step.carry !== 'brief' ? [...state.references.values()].filter(({ planned }) => !planned) : []),
  ];
  return [...new Map(all.map((reference) => [referenceKey(reference), reference])).values()];
}

function planReferences({ run: { checkout } }: TaskContext, version: PlanVersion | undefined): Reference[] {
  return (version?.plan.files ?? []).flatMap(({ path }): Reference[] => {
    const file = tryLocate(checkout, path);
    return file?.kind === 'file' ? [{ kind: 'file', target: file.path, planned: true }] : [];
  });
}

function actionsDone({ task }: TaskContext, local: boolean): string[] {
  const actions: string[] = [];
  for (let index = task.history.length - 1; index >= 0 && actions.length < MAX_ACTIONS; index -= 1) {
    const event = task.history[index]?.event;
    if (event?.type === 'handoff') break;
    if (event?.type !== 'tool_result' || event.outcome !== 'ok' || !isAction(event.name) || (event.private && !local))
      continue;
    actions.push(`${event.name}: ${event.text.split('\n', 1)[0]?.slice(0, 120)}`);
  }
  return actions.reverse();
}
