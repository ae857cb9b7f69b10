import { ownEvents } from '../../core/state-facts';
import type { EventOf, RunEvent } from '../../core/events';
import type { Usage } from '../../core/model';
import { Activity } from './activity';
import { HandoffRecords, privateEvents } from './handoff-records';
import type {
  AgentFigures,
  CallRecord,
  Figures,
  OverallStatistics,
  RunStatistics,
  Span,
  Sums,
  Tokens,
  Totals,
} from './types';

const COUNTS = [
  'handoffCount',
  'succeeded',
  'failed',
  'timed',
  'totalLatencyMs',
  'callCount',
  'knownCost',
  'unpricedCalls',
  'workingMs',
] as const;

function tokensOf({ input, output, cacheRead, cacheWrite, estimated = false }: Usage): Tokens {
  return { input, output, cacheRead, cacheWrite, total: input + output + cacheRead + cacheWrite, estimated };
}

function noSums(): Sums {
  return {
    handoffCount: 0,
    succeeded: 0,
    failed: 0,
    timed: 0,
    totalLatencyMs: 0,
    callCount: 0,
    tokens: tokensOf({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }),
    knownCost: 0,
    unpricedCalls: 0,
    workingMs: 0,
  };
}

function addSums(into: Sums, more: Partial<Sums>): void {
  for (const count of COUNTS) into[count] += more[count] ?? 0;
  if (!more.tokens) return;
  for (const kind of ['input', 'output', 'cacheRead', 'cacheWrite', 'total'] as const) {
    into.tokens[kind] += more.tokens[kind];
  }
  into.tokens.estimated ||= more.tokens.estimated;
}

function figuresOf(sums: Sums): Figures {
  const judged = sums.succeeded + sums.failed;
  // Rounding far below a cent keeps the float noise of long sums out of reports.
  const knownCost = Number(sums.knownCost.toFixed(10));
  return {
    ...sums,
    knownCost,
    successRate: judged > 0 ? sums.succeeded / judged : null,
    meanLatencyMs: sums.timed > 0 ? Math.round(sums.totalLatencyMs / sums.timed) : null,
    cost: sums.unpricedCalls > 0 ? null : knownCost,
  };
}

/** Sums by agent, in order of first appearance. */
class Ledger {
  private readonly agents = new Map<string, { sums: Sums; models: Set<string> }>();

  add(agent: string, more: Partial<Sums>, models: readonly string[] = []): void {
    const entry = this.agents.get(agent) ?? { sums: noSums(), models: new Set() };
    this.agents.set(agent, entry);
    addSums(entry.sums, more);
    for (const model of models) entry.models.add(model);
  }

  totals(): Totals {
    const total = noSums();
    let slowest: AgentFigures | undefined;
    const agents = [...this.agents].map(([agent, { sums, models }]) => {
      const figures = { agent, models: [...models], ...figuresOf(sums) };
      addSums(total, sums);
      if (figures.workingMs > (slowest?.workingMs ?? 0)) slowest = figures;
      return figures;
    });
    return { ...figuresOf(total), bottleneck: slowest?.agent ?? null, agents };
  }
}

function callRecord(
  reply: EventOf<'reply' | 'side_reply' | 'discarded'>,
  seq: number,
  purpose: CallRecord['purpose'],
): CallRecord {
  const { agent, model, cost, ms } = reply;
  return { seq, time: Math.round(reply.time - ms), agent, model, purpose, tokens: tokensOf(reply.usage), cost, ms };
}

function callsOf(events: readonly RunEvent[]): CallRecord[] {
  const calls: CallRecord[] = [];
  const requests = new Map<string, number>();
  const purposes = new Map<number, CallRecord['purpose']>();
  for (const event of events) {
    if (event.type === 'request') requests.set(event.task, event.seq);
    if (event.type === 'side_call') purposes.set(event.seq, event.purpose);
    if (event.type === 'reply') calls.push(callRecord(event, requests.get(event.task) ?? event.seq, 'turn'));
    if (event.type === 'discarded') calls.push(callRecord(event, event.seq, 'discarded'));
    if (event.type === 'side_reply') calls.push(callRecord(event, event.call, purposes.get(event.call) ?? 'summary'));
  }
  return calls;
}

/** The figures of a run and its timeline. `now` extends the work that is under way in a live run. */
export function measureRun(events: readonly RunEvent[], now?: number): { statistics: RunStatistics; spans: Span[] } {
  const activity = new Activity();
  const handoffs = new HandoffRecords(activity, privateEvents(events));
  for (const event of events) {
    handoffs.add(event);
    activity.add(event);
  }
  const spans = activity.finish(now);
  const own = ownEvents(events);
  const calls = callsOf(own);

  const ledger = new Ledger();
  for (const { agent, kind, start, end } of spans) {
    ledger.add(agent, { workingMs: kind === 'model' || kind === 'tools' ? end - start : 0 });
  }
  for (const { agent, model, tokens, cost } of calls) {
    ledger.add(agent, { callCount: 1, tokens, knownCost: cost ?? 0, unpricedCalls: Number(cost === null) }, [model]);
  }
  for (const { to, model, outcome, latencyMs } of handoffs.records) {
    ledger.add(
      to,
      {
        handoffCount: 1,
        succeeded: Number(outcome === 'success'),
        failed: Number(outcome === 'error'),
        timed: Number(latencyMs !== null),
        totalLatencyMs: latencyMs ?? 0,
      },
      model === null ? [] : [model],
    );
  }
  const statistics = {
    startedAt: own[0]?.time ?? 0,
    endedAt: own.at(-1)?.time ?? 0,
    ...ledger.totals(),
    handoffs: handoffs.records,
    calls,
  };
  return { statistics, spans };
}

export function runStatistics(events: readonly RunEvent[]): RunStatistics {
  return measureRun(events).statistics;
}

export function overallStatistics(runs: readonly Pick<RunStatistics, 'agents'>[]): OverallStatistics {
  const ledger = new Ledger();
  for (const run of runs) for (const figures of run.agents) ledger.add(figures.agent, figures, figures.models);
  return { runs: runs.length, ...ledger.totals() };
}
