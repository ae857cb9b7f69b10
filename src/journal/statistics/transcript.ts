import { subjectOf } from '../../core/call-subject';
import type { EventOf, RunEvent } from '../../core/events';
import { commandsOf, headline, lastHeadline } from '../../core/headline';
import { t } from '../../core/l10n';
import type { RunState } from '../../core/state';
import { runCost } from '../../core/state-facts';
import { agentOf } from './activity';
import { privateEvents } from './handoff-records';
import { fenced, inline } from './markdown';
import { money, statusLabel } from './report-tables';

const heading = (text: string): string => `## ${inline(text)}`;
const list = (lines: readonly string[]): string => lines.map((line) => `- ${inline(line)}`).join('\n');

/** The events that are still part of the conversation: an edited message takes what followed it along. */
function withoutRewound({ events, verdict }: RunState): RunEvent[] {
  const kept: RunEvent[] = [];
  for (const event of events) {
    if (event.type !== 'rewound') kept.push(event);
    else {
      const dropped = kept.splice(kept.findLastIndex(({ seq }) => seq < event.message) + 1);
      // The files stay as they are, and so does their verdict.
      kept.push(...dropped.filter(({ seq }) => seq === verdict?.seq));
    }
  }
  return kept;
}

function verdictBlocks({ seq, verdict }: EventOf<'verdict'>, state: RunState): string[] {
  const { changed, outside, untouched, rules, weakened } = verdict;
  const isReplaced = withoutRewound(state).some((later) => later.type === 'verdict' && later.seq > seq);
  const title = heading(isReplaced ? headline(verdict) : lastHeadline(state, verdict));
  if (state.approvedPlan?.approval.private) return [title];
  return [
    title,
    list([
      ...changed.map(({ path, to = path, added, removed }) => t('Changed {0} (+{1} −{2})', to, added, removed)),
      ...outside.map(({ path }) => t('Changed outside the plan: {0}', path)),
      ...untouched.map((path) => t('Planned but not touched: {0}', path)),
      ...weakened.map(({ path }) => t('Weakened tests: {0}', path)),
      ...rules.map(({ rule, held }) => (held ? t('Rule followed: {0}', rule) : t('Rule broken: {0}', rule))),
      ...commandsOf(verdict).map(({ command, exitCode }) =>
        exitCode === null ? t('{0} did not finish', command) : t('{0} exited with {1}', command, exitCode),
      ),
    ]),
  ];
}

function replyBlocks(reply: EventOf<'reply'>, outcomes: ReadonlyMap<string, string>): string[] {
  const calls = reply.calls.map((call) =>
    [call.name, subjectOf(call), outcomes.get(call.id)].filter(Boolean).join(' '),
  );
  return [reply.text.trim() && fenced(reply.text), list(calls)];
}

function blocksOf(event: RunEvent, state: RunState, outcomes: ReadonlyMap<string, string>): string[] {
  switch (event.type) {
    case 'user_message':
      return [
        heading(t('You')),
        fenced(event.text),
        list(event.references.filter((each) => !each.private).map((each) => each.label ?? (each.target || each.kind))),
      ];
    case 'answered':
      return event.answer.choice === 'text' ? [heading(t('You')), fenced(event.answer.text ?? '')] : [];
    case 'reply':
      return replyBlocks(event, outcomes);
    case 'handoff':
      return [heading(t('Handoff from {0} to {1}', event.from, event.to)), fenced(event.brief), list(event.decisions)];
    case 'task_started':
      return [heading(t('Task for {0}', agentOf(event.chain, event.chain.start))), fenced(event.brief)];
    case 'task_ended':
      return event.ok ? [] : [heading(t('The task failed')), fenced(event.result)];
    case 'side_reply':
      return event.results ? [heading(t('{0} (batch)', event.agent)), ...Object.values(event.results).map(fenced)] : [];
    case 'plan_saved':
      return [heading(t('Plan: {0}', event.path)), fenced(event.text)];
    case 'verdict':
      return verdictBlocks(event, state);
    case 'status':
      return event.error ? [heading(t('Failed')), fenced(event.error.message)] : [];
    default:
      return [];
  }
}

/** A run as Markdown to share. Private text is left out, and so is tool output, which may not have been masked. */
export function transcriptMarkdown(state: RunState): string {
  const hidden = privateEvents(state.events);
  const outcomes = new Map<string, string>();
  const labels = { error: t('(failed)'), refused: t('(refused)'), cancelled: t('(cancelled)') };
  for (const event of state.events) {
    if (event.type === 'tool_result' && event.outcome !== 'ok') outcomes.set(event.callId, labels[event.outcome]);
  }

  const facts = [state.id, state.main.chain.name, statusLabel(state.status)];
  const blocks = [`# ${inline(state.title)}`, inline([...facts, t('Cost: {0}', money(runCost(state)))].join(' · '))];
  const omission = `*${t('Text derived from private files is left out here.')}*`;
  let speaker = '';
  for (const event of withoutRewound(state)) {
    const own = blocksOf(event, state, outcomes).filter(Boolean);
    if (own.length === 0) continue;
    const next = event.type === 'reply' ? `${event.task} ${event.agent} ${event.model}` : '';
    if (event.type === 'reply' && next !== speaker) blocks.push(heading(`${event.agent} (${event.model})`));
    speaker = next;
    if (!hidden.has(event.seq)) blocks.push(...own);
    else if (blocks.at(-1) !== omission) blocks.push(omission);
  }
  return `${blocks.join('\n\n')}\n`;
}
