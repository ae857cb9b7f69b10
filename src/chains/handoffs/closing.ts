import { pendingPlan, currentVerdict } from '../../core/state-facts';
import { Audience } from '../../privacy/audience';
import { MARKER } from '../../privacy/guard/marker';
import { isFollowUpOnOutput } from '../../prompt/instructions';
import { verdictText } from '../../prompt/plan-text';
import { HUMAN } from '../../core/definitions';
import type { EventOf, RunEvent } from '../../core/events';
import { t } from '../../core/l10n';
import type { Contract, Phase } from '../../core/state';
import { netChanges } from '../../journal/changes';
import { verify } from '../effects/checks';
import { propose } from './handoff';
import { modelOf } from '../calling/model-choice';
import { windowFor } from '../calling/model-window';
import { saveArtifact } from '../effects/own-files';
import { firstRoute } from './routing';
import { agentOf, plans, record, stepOf, tell, type Work } from '../work';

type Closing = Extract<Phase, { kind: 'closing' }>;

const MAX_REPAIRS = 2;
const REPAIR_OUTPUT_TOKENS = 4000;

/** Ends a turn: the verdict, the step's output, then a `handoff` call, an `after` route or `next`, in that order. */
export async function closeTurn(work: Work, { reply, handoff, submitted }: Closing): Promise<void> {
  const { drive, task } = work;
  const step = stepOf(task);
  const { contract } = drive.state;
  const isMain = task.parent === undefined;
  const handsBack = handoff !== undefined && (handoff.to === HUMAN || plans(agentOf(work, handoff.to)));
  if (isMain && contract && !handsBack && !submitted && (await sentBackForRepair(work, contract, reply))) return;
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
    if (isMain) await flagCitations(work, reply.text);
    // Edits must not be left unjudged because their author handed the run on.
    const unjudged =
      isMain && contract && !currentVerdict(drive.state) && netChanges(drive.state, contract.approval.seq).length > 0;
    if (unjudged) await verify(work, contract, reply.seq);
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

/** An agent changed or ran something, or was asked to repair. */
const isWork = (event: RunEvent): boolean =>
  (event.type === 'effect_started' && !/^(?:check|baseline|output):/.test(event.id)) ||
  (event.type === 'note' && event.repair === true);

async function sentBackForRepair(work: Work, contract: Contract, reply: EventOf<'reply'>): Promise<boolean> {
  const { drive, task } = work;
  const { state } = drive;
  if (!stepOf(task).verify) return false;
  const earlier = state.events.findLast(
    (event) => event.type === 'verdict' && event.seq < reply.seq && event.seq > contract.approval.seq,
  );
  const worked = !earlier || state.events.slice(earlier.seq).some(isWork);
  const judged = state.verdict !== undefined && state.verdict.seq > reply.seq;
  if (!currentVerdict(state) || (worked && !judged)) await verify(work, contract, reply.seq);
  const verdict = currentVerdict(state);
  // What the user took back is not the agent's to put in again.
  if (!verdict || !worked || contract.repairs >= MAX_REPAIRS) return false;
  // A change outside the plan is the user's to settle, so it alone sends nothing back.
  if (verdict.newErrors.length === 0 && verdict.checks.every((check) => check.refused || check.exitCode === 0))
    return false;
  const model = await modelOf(work);
  const audience = new Audience(drive, model.local);
  const found = verdictText(
    audience,
    verdict,
    Math.min(REPAIR_OUTPUT_TOKENS, windowFor(model, agentOf(work)).capacity / 6),
  );
  const idle = verdict.changed.length === 0 || netChanges(state, earlier?.seq).length === 0;
  const advice = idle
    ? `No file has changed${verdict.changed.length > 0 ? ' since the last verdict' : ''}: code in a reply changes nothing. Make the change with a tool call now.`
    : 'Repair this within the plan, then reply again.';
  const text = `${found}\n${advice} If you cannot, say why.`;
  record(work, { type: 'note', text, repair: true, private: audience.tainted || undefined });
  return true;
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
