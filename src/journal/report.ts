import { setImmediate as breathe } from 'node:timers/promises';
import { BatonError } from '../core/baton-error';
import type { Engine } from '../core/engine';
import type { RunEvent } from '../core/events';
import { t } from '../core/l10n';
import type { ModelInfo, Price } from '../core/model';
import { inline, table } from './markdown';
import {
  agentTable,
  callTable,
  type Dearest,
  dearestSentence,
  handoffTable,
  headlines,
  statusLabel,
  type Table,
  verdictLabel,
} from './report-tables';
import { overallStatistics, runStatistics } from './statistics';
import type { AgentFigures, CallRecord, OverallStatistics, RunStatistics, Totals } from './statistics-types';

export interface Report extends RunStatistics {
  id: string;
  /** Null when a model that the run used has no price, or none was called. */
  dearest: Dearest | null;
  overall: OverallStatistics;
}

/** A run's figures by its id, good for as long as its last event stays the last. */
const measured = new WeakMap<Engine, Map<string, { updatedAt: number; agents: AgentFigures[] }>>();

/** Across the workspace's runs, leaving out any that cannot be read. `known` saves measuring one again. */
export async function measureOverall(
  engine: Engine,
  known?: { id: string; agents: AgentFigures[] },
): Promise<OverallStatistics> {
  const cache = measured.get(engine) ?? new Map<string, { updatedAt: number; agents: AgentFigures[] }>();
  measured.set(engine, cache);
  const runs: Pick<RunStatistics, 'agents'>[] = known ? [known] : [];
  for (const { id, updatedAt } of engine.runs()) {
    if (id === known?.id) continue;
    let entry = cache.get(id);
    if (entry?.updatedAt !== updatedAt) {
      await breathe();
      try {
        entry = { updatedAt, agents: runStatistics(engine.events(id)).agents };
      } catch (error) {
        if (error instanceof BatonError) continue;
        throw error;
      }
      cache.set(id, entry);
    }
    runs.push(entry);
  }
  return overallStatistics(runs);
}

async function priceOn(
  engine: Engine,
  model: ModelInfo,
  calls: readonly CallRecord[],
  price?: Price,
): Promise<number | null> {
  let total = 0;
  // Call by call, as a price can depend on the size of the request.
  for (const [index, { tokens }] of calls.entries()) {
    if (index % 500 === 499) await breathe();
    const cost = await engine.models.cost(model, tokens, price);
    if (cost === null) return null;
    total += cost;
  }
  return Number(total.toFixed(10));
}

/** What the calls would have cost on the dearest model that the run gave an agent. It asks no service. */
export async function findDearest(
  engine: Engine,
  events: readonly RunEvent[],
  calls: readonly CallRecord[],
): Promise<Dearest | null> {
  const models = new Map(calls.map(({ model, cost }) => [model, { local: cost === 0, url: '' }]));
  const prices: Record<string, Price> = {};
  for (const event of events) {
    if (event.type === 'thread_started') models.set(event.model, { local: event.local, url: event.url });
    if (event.type === 'configured') Object.assign(prices, event.prices);
  }
  let dearest: Dearest | null = null;
  for (const [id, where] of calls.length > 0 ? models : []) {
    const cost = await priceOn(engine, { id, ...where, window: 0, maxOutput: 0, vision: false }, calls, prices[id]);
    if (cost === null) return null;
    if (!dearest || cost > dearest.cost) dearest = { model: id, cost };
  }
  return dearest;
}

export async function buildReport(engine: Engine, runId: string): Promise<Report> {
  const events = engine.events(runId);
  const run = runStatistics(events);
  return {
    id: runId,
    ...run,
    dearest: await findDearest(engine, events, run.calls),
    overall: await measureOverall(engine, { id: runId, agents: run.agents }),
  };
}

const utc = (time: number): string => `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')}Z`;

function section(heading: string, { header, rows }: Table): string[] {
  return rows.length > 0 ? [heading, table(header, rows)] : [];
}

function summary(totals: Totals): string {
  const pairs = headlines(totals);
  return table(
    pairs.map(([label]) => label),
    [pairs.map(([, value]) => value)],
  );
}

export function reportMarkdown(report: Report): string {
  const facts = [report.id, report.chain, utc(report.startedAt), statusLabel(report.status)];
  if (report.verdict) facts.push(verdictLabel(report.verdict));
  const blocks = [
    `# ${inline(report.title)}`,
    inline(facts.join(' · ')),
    summary(report),
    ...(report.dearest ? [inline(dearestSentence(report.dearest))] : []),
    ...section(`## ${t('Handoffs')}`, handoffTable(report.handoffs, utc)),
    ...section(`## ${t('Agents')}`, agentTable(report.agents)),
    ...section(`## ${t('Model calls')}`, callTable(report.calls, utc)),
    `## ${t('All runs ({0})', report.overall.runs)}`,
    summary(report.overall),
    ...section(`### ${t('Agents')}`, agentTable(report.overall.agents)),
  ];
  return `${blocks.join('\n\n')}\n`;
}
