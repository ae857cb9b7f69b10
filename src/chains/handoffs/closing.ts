import { pendingPlan } from '../../core/state-facts';
import { MARKER } from '../../privacy/guard/marker';
import { isFollowUpOnOutput } from '../../prompt/instructions';
import { HUMAN } from '../../core/definitions';
import type { EventOf } from '../../core/events';
import { t } from '../../core/l10n';
import type { Phase } from '../../core/state';
import { needsVerdict, sentBackForRepair } from '../verifying/repair';
import { propose } from './handoff';
import { saveArtifact } from '../effects/own-files';
import { firstRoute } from './routing';
import { agentOf, plans, record, rulesOf, stepOf, tell, type Work } from '../work';

type Closing = Extract<Phase, { kind: 'closing' }>;

/** Ends a turn: the verdict, the step's output, then a `handoff` call, an `after` route or `next`, in that order. */
export async function closeTurn(work: Work, { reply, handoff, submitted }: Closing): Promise<void> {
  const { drive, task } = work;
  const step = stepOf(task);
  const { contract } = drive.state;
  const isMain = task.parent === undefined;
  const handsBack = handoff !== undefined && (handoff.to === HUMAN || plans(agentOf(work, handoff.to)));
  if (isMain && contract && step.verify && !handsBack && !submitted) {
    if (await needsVerdict(work, contract, reply)) return void record(work, { type: 'verifying' });
    if (await sentBackForRepair(work, contract, reply)) return;
  }
  if (handoff) {
    propose(work, handoff.to, 'call', handoff);
    return;
  }
  if (
    step.output !== undefined &&
    !isFollowUpOnOutput(drive.state, task) &&
    !(await saveOutput(work, step.output, reply))
  )
    return;
  const mayGoOn = submitted || !(isMain && plans(agentOf(work)));
  const routed = firstRoute(work, step.after, reply.text)?.to;
  const to = routed ?? (mayGoOn ? step.next : undefined);
  if (to !== undefined) propose(work, to, routed ? 'route' : 'next', { brief: reply.text, private: reply.private });
  else if (step.next !== undefined && approvalWasOvertaken(work)) propose(work, step.next, 'next');
  else {
    // Edits must not be left unjudged because their author handed the run on.
    const { verdict, changedAt } = drive.state;
    if (isMain && contract && (verdict?.seq ?? 0) < changedAt && rulesOf(drive).changes().length > 0)
      return void record(work, { type: 'verifying' });
    if (isMain) await flagCitations(work, reply.text);
    record(work, { type: 'turn_ended' });
  }
}

/** A question about a waiting plan has been answered, so the plan waits again. */
function approvalWasOvertaken({ drive, task }: Work): boolean {
  const { events, answers } = drive.state;
  const plan = task.parent === undefined ? pendingPlan(drive.state) : undefined;
  const asked =
    plan &&
    events.findLast(
      (event) => event.type === 'asked' && ['approval', 'stale', 'release'].includes(event.question.kind),
    );
  return asked?.type === 'asked' && !answers.has(asked.key);
}

/** False when the agent is asked again, once, because it gave nothing to save. */
async function saveOutput(work: Work, name: string, reply: EventOf<'reply'>): Promise<boolean> {
  const { drive, task } = work;
  const turnStart =
    task.history.findLast(({ event }) => event.type === 'handoff' || event.type === 'user_message')?.event.seq ?? 0;
  const savedItself = [...drive.state.artifacts.values()].some(
    ({ path, seq }) => path.endsWith(`/${name}`) && seq > turnStart && seq < reply.seq,
  );
  if (savedItself) return true;
  if (reply.text.trim() && drive.services.host.trusted()) {
    await saveArtifact(work, `output:${reply.seq}`, name, reply.text.replaceAll(MARKER, '…').replace(/\n?$/, '\n'));
  } else if (!reply.text.trim() && task.history.at(-2)?.event.type !== 'note') {
    record(work, { type: 'note', text: `Your reply was empty. Reply with the whole text of ${name}.` });
    return false;
  } else tell(work, 'warning', t('{0} was not saved: the reply was empty, or the workspace is not trusted.', name));
  return true;
}

/** In a chain that does research, names the sources that its last words cite and that nobody read. */
async function flagCitations(work: Work, text: string): Promise<void> {
  const { drive, task } = work;
  const { state, catalog } = drive;
  if (!Object.values(task.chain.steps).some(({ agent }) => catalog.agents.get(agent)?.tools.includes('fetch_url')))
    return;
  const { unreadCitations } = await import('../../tools/web/citations');
  const read = state.events.flatMap((event) => (event.type === 'tool_result' ? (event.sources ?? []) : []));
  const unread = unreadCitations(text, [
    ...read,
    ...state.artifacts.keys(),
    ...[...state.references.values()].map(({ target }) => target),
  ]);
  if (unread.length > 0) tell(work, 'warning', t('Cited, but never read in this run: {0}', unread.join(', ')));
}
