import type { Attempt } from '../../core/attempts';
import { BatonError } from '../../core/baton-error';
import type { Chain, Settings } from '../../core/definitions';
import type { Engine } from '../../core/engine';
import type { RunEvent } from '../../core/events';
import { lastHeadline } from '../../core/headline';
import { t } from '../../core/l10n';
import type { ModelInfo, Price } from '../../core/model';
import { pace } from '../../core/pace';
import type { RunStatus } from '../../core/state';
import { currentVerdict } from '../../core/state-facts';
import type { Verdict } from '../../core/verdict';
import { inline, table } from './markdown';
import {
  agentTable,
  attemptTable,
  callTable,
  type MostExpensiveModel,
  mostExpensiveSentence,
  handoffTable,
  headlines,
  statusLabel,
  type Table,
} from './report-tables';
import { overallStatistics, runStatistics } from './statistics';
import type { AgentFigures, CallRecord, OverallStatistics, RunStatistics, Totals } from './types';

export interface Report extends RunStatistics {
  id: string;
  title: string;
  chain: string;
  status: RunStatus;
  /** Null once files have changed since, which the headline then says. */
  verdict: Verdict['state'] | null;
  headline: string | null;
  /** Null when a model that the run used has no price, or none was called. */
  dearest: MostExpensiveModel | null;
  /** The attempts of its race and its escalations. Those in other runs do not count towards its figures. */
  attempts: Attempt[];
  overall: OverallStatistics;
}

type Candidate = Pick<ModelInfo, 'local' | 'url'> & { called: boolean };

/** Caches each run's figures by its id, until the run gets another event. */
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
      await pace();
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
  for (const { tokens } of calls) {
    await pace();
    const cost = await engine.models.cost(model, tokens, price);
    if (cost === null) return null;
    total += cost;
  }
  return Number(total.toFixed(10));
}

/** Models that the run has called, and those that it would give the steps which it has not reached. */
function chainModels(events: readonly RunEvent[], settings: Settings): Map<string, Candidate> {
  const models = new Map<string, Candidate>();
  const reached = new Set<string>();
  const isLocal = (id: string): boolean => ['ollama', ...settings.local].includes(id.split('/', 1)[0] ?? '');
  let steps: Chain['steps'] = {};
  let choices: Record<string, string> = {};
  for (const event of events) {
    if (event.type === 'run_started' || event.type === 'configured') steps = event.chain?.steps ?? steps;
    if (event.type === 'configured') choices = event.models ?? choices;
    if (event.type === 'thread_started') models.set(event.model, { local: event.local, url: event.url, called: true });
    if (event.type === 'reply') reached.add(event.step);
    if ((event.type === 'reply' || event.type === 'side_reply') && !models.has(event.model)) {
      models.set(event.model, { local: event.cost === 0, url: '', called: true });
    }
  }
  for (const [step, { agent }] of Object.entries(steps)) {
    const id = reached.has(step) ? undefined : (choices[step] ?? choices[agent] ?? choices.default);
    if (id !== undefined && !models.has(id)) models.set(id, { local: isLocal(id), url: '', called: false });
  }
  return models;
}

/** What the calls would have cost on the chain's most expensive model. It calls no service, so it needs no key. */
export async function findMostExpensiveModel(
  engine: Engine,
  events: readonly RunEvent[],
  calls: readonly CallRecord[],
): Promise<MostExpensiveModel | null> {
  if (calls.length === 0) return null;
  const prices: Record<string, Price> = {};
  for (const event of events) if (event.type === 'configured') Object.assign(prices, event.prices);
  let found: MostExpensiveModel | null = null;
  for (const [id, { local, url, called }] of chainModels(events, engine.settings())) {
    const cost = await priceOn(engine, { id, local, url, window: 0, maxOutput: 0, vision: false }, calls, prices[id]);
    if (cost === null && called) return null;
    if (cost !== null && cost > (found?.cost ?? -1)) found = { model: id, cost };
  }
  return found;
}

export async function buildReport(engine: Engine, runId: string): Promise<Report> {
  const opened = engine.open(runId);
  opened.sync();
  const { state } = opened;
  const { events } = state;
  const run = runStatistics(events);
  return {
    id: runId,
    title: state.title,
    chain: state.main.chain.name,
    status: state.status,
    verdict: currentVerdict(state)?.state ?? null,
    headline: state.verdict ? lastHeadline(state, state.verdict.verdict) : null,
    ...run,
    dearest: await findMostExpensiveModel(engine, events, run.calls),
    attempts: opened.attempts(),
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
  if (report.headline) facts.push(report.headline);
  const blocks = [
    `# ${inline(report.title)}`,
    inline(facts.join(' · ')),
    summary(report),
    ...(report.dearest?.cost ? [inline(mostExpensiveSentence(report.dearest))] : []),
    ...section(`## ${t('Attempts')}`, attemptTable(report.attempts)),
    ...section(`## ${t('Handoffs')}`, handoffTable(report.handoffs, utc)),
    ...section(`## ${t('Agents')}`, agentTable(report.agents)),
    ...section(`## ${t('Model calls')}`, callTable(report.calls, utc)),
    `## ${t('All runs ({0})', report.overall.runs)}`,
    summary(report.overall),
    ...section(`### ${t('Agents')}`, agentTable(report.overall.agents)),
  ];
  return `${blocks.join('\n\n')}\n`;
}
