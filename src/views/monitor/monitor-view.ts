import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Attempt } from '../../core/attempts';
import type { Agent } from '../../core/definitions';
import type { Run } from '../../core/engine';
import { lastHeadline } from '../../core/headline';
import { t } from '../../core/l10n';
import { isWorkingElsewhere, type ListedRun } from '../../editor/run-status';
import {
  agentTable,
  attemptTable,
  callTable,
  handoffTable,
  headlines,
  money,
  statusLabel,
} from '../../journal/statistics/report-tables';
import { measureRun } from '../../journal/statistics/statistics';
import type { OverallStatistics, RunStatistics } from '../../journal/statistics/types';
import { graphOf } from './graph';
import type { OverallView, RunView } from './protocol';
import { timelineOf } from './timeline';

/** The page shows the newest rows; the exports hold them all. */
const MAX_ROWS = 100;
const MAX_RECENT_RUNS = 10;

function statusOf(run: Pick<Run, 'state' | 'busy'>): string {
  const { status, questions } = run.state;
  if (run.busy) return statusLabel(questions.size > 0 ? 'paused' : status);
  return status === 'running' && !isWorkingElsewhere(run) ? t('Interrupted') : statusLabel(status);
}

/** In stages, so that a long run does not hold up the editor's other extensions. */
export async function runView(
  { state, busy }: Pick<Run, 'state' | 'busy'>,
  agents: ReadonlyMap<string, Agent>,
  language: string,
  attempts: readonly Attempt[] = [],
): Promise<{ view: RunView; statistics: RunStatistics }> {
  const { statistics, spans } = measureRun(state.events, busy ? Date.now() : undefined);
  await yieldToEventLoop();
  const format = new Intl.DateTimeFormat(language, { timeStyle: 'medium' });
  const clock = (time: number): string => format.format(time);
  const timeline = timelineOf(spans, clock);
  await yieldToEventLoop();
  const handoffs = statistics.handoffs.slice(-MAX_ROWS);
  const calls = statistics.calls.slice(-MAX_ROWS);
  const view: RunView = {
    id: state.id,
    title: state.title,
    status: statusOf({ state, busy }),
    facts: [
      ...(state.verdict ? [lastHeadline(state, state.verdict.verdict)] : []),
      t('Chain: {0}', state.main.chain.name),
      dateFormat(language).format(statistics.startedAt),
    ],
    headlines: headlines(statistics),
    attempts: attemptTable(attempts),
    timeline,
    graph: graphOf(state, agents),
    handoffs: {
      ...handoffTable(handoffs, clock),
      total: statistics.handoffs.length,
      requests: handoffs.map(({ request }) => request),
      outcomes: handoffs.map(({ outcome }) => outcome),
    },
    agents: agentTable(statistics.agents),
    calls: { ...callTable(calls, clock), total: statistics.calls.length, requests: calls.map(({ seq }) => seq) },
  };
  return { view, statistics };
}

function dateFormat(language: string): Intl.DateTimeFormat {
  return new Intl.DateTimeFormat(language, { dateStyle: 'medium', timeStyle: 'short' });
}

export function overallView(overall: OverallStatistics, runs: readonly ListedRun[], language: string): OverallView {
  const recent = runs.slice(0, MAX_RECENT_RUNS);
  const format = dateFormat(language);
  return {
    runs: overall.runs,
    headlines: headlines(overall),
    agents: agentTable(overall.agents),
    recent: {
      ids: recent.map(({ id }) => id),
      header: [t('Title'), t('Chain'), t('Started'), t('Status'), t('Cost')],
      rows: recent.map((run) => [
        run.title,
        run.chain,
        format.format(run.createdAt),
        run.interrupted ? t('Interrupted') : statusLabel(run.status),
        money(run.cost),
      ]),
    },
  };
}
