import { pendingPlan, referenceKey } from '../../core/state-facts';
import { isAction } from '../../prompt/record';
import { BatonError } from '../../core/baton-error';
import { HUMAN } from '../../core/definitions';
import type { HandoffIntent } from '../../core/events';
import { t } from '../../core/l10n';
import type { PlanVersion } from '../../core/plan';
import type { Reference } from '../../core/reference';
import type { Phase } from '../../core/state';
import { askApproval, replan, rereadPlan, settleStaleness } from './approval';
import { withHash } from '../runs/capture';
import { editorErrors } from '../verifying/editor-errors';
import { guardHandoff } from '../limits';
import { modelOf } from '../calling/model-choice';
import { updatePlanFile } from '../effects/own-files';
import { ask } from '../questions';
import { releaseHandoff } from './release';
import { agentOf, isTainted, record, stepOf, tell, type Work } from '../work';

type Handing = Extract<Phase, { kind: 'handing' }>;

const MAX_ACTIONS = 50;

export function propose(work: Work, to: string, via: HandoffIntent['via'], content: Partial<HandoffIntent> = {}): void {
  const intent = { brief: '', decisions: [], files: [], variables: {}, ...content, from: work.task.step, to, via };
  record(work, { type: 'handoff_proposed', intent });
}

/** Takes a proposed handoff past the guards, the approval, the staleness check and the release, to one event. */
export async function handOff(work: Work, { intent: proposed, seq }: Handing): Promise<void> {
  const { drive, task } = work;
  const { state } = drive;
  if (proposed.to === HUMAN) return askHuman(work, proposed, seq);
  await guardHandoff(work, proposed);
  const step = stepOf(task, proposed.to);
  const model = await modelOf(work, proposed.to);

  const binds = task.parent === undefined && (step.approve || step.verify);
  const saved = binds ? await rereadPlan(work) : undefined;
  const quick = saved !== undefined && isQuick(work, saved.by);
  // Going back to work under a plan that is already approved asks nothing again.
  const asks = saved ? !quick : step.approve && proposed.via !== 'user' && !(step.verify && state.contract);
  if (asks && !(await askApproval(work, seq, proposed, model, referencesFor(work, proposed, saved), saved)))
    return decline(work);
  if (saved && !drive.services.host.trusted()) {
    throw new BatonError('untrusted', t('Nothing can be edited in Restricted Mode. Trust this workspace, then go on.'));
  }
  const version = saved && (await settleStaleness(work, seq, saved));
  if (version && 'replan' in version) return replan(work, version.replan);

  const current = saved ?? pendingPlan(drive.state) ?? state.contract?.approval;
  const privatePlan = task.parent === undefined && current?.private ? (version ?? current) : undefined;
  const crossing = !model.local && (proposed.private || privatePlan !== undefined || task.privateVariables.size > 0);
  const intent = crossing ? await releaseHandoff(work, seq, proposed, model, privatePlan) : proposed;
  if (!intent) return decline(work);
  if (version) await approve(work, version, quick, crossing ? undefined : saved.private);
  else if (crossing && privatePlan) record(work, { type: 'plan_released' });

  const plan = pendingPlan(drive.state) ?? state.contract?.approval;
  const visible = (path: string): boolean => model.local || drive.privacy.why(path) !== 'born';
  const references = referencesFor(work, intent, plan?.private && !model.local ? undefined : plan);
  record(work, {
    type: 'handoff',
    ...intent,
    agent: agentOf(work, intent.to).name,
    model: model.id,
    carry: step.carry,
    references: await Promise.all(
      references.filter(({ target }) => visible(target)).map((reference) => withHash(drive, reference)),
    ),
    artifacts: [...state.artifacts.keys()].filter(visible),
    actions: actionsDone(work, model.local),
    plan: plan?.path,
    released: crossing || undefined,
  });
}

/** `/quick` covers the first plan that answers that message, never a revision that could widen it. */
function isQuick({ drive: { state } }: Work, by: 'agent' | 'user'): boolean {
  const message = state.latestMessage;
  return by === 'agent' && message?.quick === true && (state.contract?.approval.seq ?? 0) < message.seq;
}

async function approve(
  work: Work,
  { path, text, plan }: PlanVersion,
  quick: boolean,
  isPrivate: boolean | undefined,
): Promise<void> {
  const { drive } = work;
  const seen = drive.state.plan?.text;
  const planned = plan.files.flatMap((file) => (file.action === 'edit' && file.sha ? file.path : []));
  const [rules, known, own] = await Promise.all([
    drive.services.snapshots.freezeRules(),
    editorErrors(drive),
    editorErrors(drive, planned).catch(() => []),
  ]);
  const errors = [...known.filter((error) => !planned.includes(error.path)), ...own];
  record(work, { type: 'plan_approved', path, text, plan, quick, rules, errors, private: isPrivate });
  if (text !== seen) await updatePlanFile(work, (now) => (now === seen ? text : now));
}

function decline(work: Work): void {
  tell(work, 'info', t('Not handed off. Your next message goes to {0}.', work.task.step));
  record(work, { type: 'turn_ended' });
}

async function askHuman(work: Work, { from, brief }: HandoffIntent, proposal: number): Promise<void> {
  const { text = '' } = await ask(work, `human:${proposal}`, {
    kind: 'human',
    from,
    brief: brief || (work.drive.state.latestMessage?.text ?? ''),
  });
  if (work.task.parent === undefined) record(work, { type: 'user_message', text, references: [] });
  else record(work, { type: 'note', text: `A person answered: ${text}`, private: isTainted(work) || undefined });
}

/** Each reference once: the latest message's, the handoff's own and the plan's; earlier ones too, unless `carry` is `brief`. */
function referencesFor(work: Work, intent: HandoffIntent, plan: PlanVersion | undefined): Reference[] {
  const { state } = work.drive;
  const step = stepOf(work.task, intent.to);
  const isMain = work.task.parent === undefined;
  const artifacts = [...state.artifacts.values()].filter(
    (artifact) =>
      artifact.task === work.task.id &&
      (step.carry !== 'brief' || artifact.step === intent.from || step.context?.includes(artifact.step)),
  );
  const asFile = (target: string): Reference => ({ kind: 'file', target });
  const all = [
    ...(isMain ? planReferences(work, plan) : []),
    ...(state.latestMessage?.references ?? []),
    ...intent.files.map(asFile),
    ...artifacts.map(({ path }) => asFile(path)),
    ...(isMain && step.carry !== 'brief' ? [...state.references.values()].filter(({ planned }) => !planned) : []),
  ];
  return [...new Map(all.map((reference) => [referenceKey(reference), reference])).values()];
}

function planReferences({ drive: { workspace } }: Work, version: PlanVersion | undefined): Reference[] {
  return (version?.plan.files ?? []).flatMap(({ path }): Reference[] => {
    try {
      const file = workspace.locate(path);
      return file.kind === 'file' ? [{ kind: 'file', target: file.path, planned: true }] : [];
    } catch {
      return [];
    }
  });
}

function actionsDone({ task }: Work, local: boolean): string[] {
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
