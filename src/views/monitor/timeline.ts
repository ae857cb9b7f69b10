import { t } from '../../core/l10n';
import { duration } from '../../journal/statistics/report-tables';
import type { Span } from '../../journal/statistics/types';
import type { Bar, Lane, Timeline } from './protocol';

/** A row is drawn in at most about this many bars, however long the run. */
const RESOLUTION = 300;
const MAX_ROWS = 6;
/** All stretches without work together take at most this much width for each unit of work. */
const IDLE_SHARE = 0.15;

const isWork = (span: Span): boolean => span.kind === 'model' || span.kind === 'tools';

interface Scale {
  at(time: number): number;
  breaks: number[];
}

/** Time, with the stretches where nobody works shortened: a night's wait must not flatten a minute's work. */
function scaleOf(spans: readonly Span[], start: number, end: number): Scale {
  const gaps: { start: number; end: number }[] = [];
  let reached = start;
  for (const span of [...spans.filter(isWork), { start: end, end }]) {
    if (span.start > reached) gaps.push({ start: reached, end: span.start });
    reached = Math.max(reached, span.end);
  }
  const worked = gaps.reduce((rest, gap) => rest - (gap.end - gap.start), end - start);
  const longest = Math.max(1, (worked * IDLE_SHARE) / Math.max(2, gaps.length));
  let removed = 0;
  const cuts = gaps
    .filter((gap) => gap.end - gap.start > longest)
    .map((gap) => {
      const before = removed;
      removed += gap.end - gap.start - longest;
      return { ...gap, before };
    });

  const at = (time: number): number => {
    let low = 0;
    for (let high = cuts.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((cuts[middle]?.start ?? 0) <= time) low = middle + 1;
      else high = middle;
    }
    const cut = cuts[low - 1];
    const dropped = cut
      ? cut.before + (cut.end - cut.start - longest) * Math.min(1, (time - cut.start) / (cut.end - cut.start))
      : 0;
    return Math.round((1e4 * (time - start - dropped)) / (end - start - removed)) / 1e4;
  };
  const breaks = cuts.filter((cut) => cut.end - cut.start > 2 * longest).map((cut) => at((cut.start + cut.end) / 2));
  return { at, breaks: breaks.length > RESOLUTION / 10 ? [] : breaks };
}

/** A task keeps to one row, the first that is free when it starts. */
function intoRows(spans: readonly Span[]): Span[][] {
  const ends = new Map(spans.map((span) => [span.task, span.end]));
  const rows: { freeAt: number; spans: Span[] }[] = [];
  const rowOf = new Map<string, Span[]>();
  for (const span of spans) {
    if (!rowOf.has(span.task)) {
      let row = rows.find(({ freeAt }) => freeAt <= span.start) ?? rows[MAX_ROWS - 1];
      if (!row) rows.push((row = { freeAt: 0, spans: [] }));
      row.freeAt = Math.max(row.freeAt, ends.get(span.task) ?? 0);
      rowOf.set(span.task, row.spans);
    }
    rowOf.get(span.task)?.push(span);
  }
  return rows.map((row) => row.spans);
}

function kindLabel(kind: Span['kind'], ms: number): string {
  if (kind === 'model') return t('Model: {0}', duration(ms));
  if (kind === 'tools') return t('Tools and checks: {0}', duration(ms));
  return kind === 'user' ? t('Waiting for you: {0}', duration(ms)) : t('Waiting for delegates: {0}', duration(ms));
}

type Times = Map<Span['kind'], number>;

function addTime(times: Times, { kind, start, end }: Span): void {
  times.set(kind, (times.get(kind) ?? 0) + end - start);
}

const describe = (times: Times): string => [...times].map(([kind, ms]) => kindLabel(kind, ms)).join(', ');

/** Spans too thin to see are joined, and take the colour of the kind that fills most of them. */
function barsOf(spans: readonly Span[], row: number, scale: Scale): Bar[] {
  const thin = 1 / RESOLUTION;
  const groups: { from: number; to: number; times: Times }[] = [];
  for (const span of spans) {
    const [from, to] = [scale.at(span.start), scale.at(span.end)];
    let group = groups.at(-1);
    if (!group || to - group.from > 2 * thin) groups.push((group = { from, to, times: new Map() }));
    group.to = Math.max(group.to, to);
    addTime(group.times, span);
  }
  return groups.map(({ from, to, times }) => {
    const [kind] = [...times].reduce((most, each) => (each[1] > most[1] ? each : most));
    return { kind, row, from, to, label: describe(times) };
  });
}

function laneOf(agent: string, spans: readonly Span[], scale: Scale): Lane {
  const times: Times = new Map();
  for (const span of spans) addTime(times, span);
  const rows = intoRows(spans);
  return {
    agent,
    rows: rows.length,
    bars: rows.flatMap((row, index) => barsOf(row, index, scale)),
    summary: describe(times),
    worked: duration((times.get('model') ?? 0) + (times.get('tools') ?? 0)),
  };
}

export function timelineOf(unsorted: readonly Span[], clock: (time: number) => string): Timeline {
  const spans = unsorted.toSorted((a, b) => a.start - b.start);
  const [first] = spans;
  if (!first) return { lanes: [], breaks: [], start: '', end: '' };
  const end = spans.reduce((latest, span) => Math.max(latest, span.end), first.end);
  const scale = scaleOf(spans, first.start, end);
  const byAgent = new Map<string, Span[]>();
  for (const span of spans) {
    const own = byAgent.get(span.agent) ?? [];
    byAgent.set(span.agent, own);
    own.push(span);
  }
  return {
    lanes: [...byAgent].map(([agent, own]) => laneOf(agent, own, scale)),
    breaks: scale.breaks,
    start: clock(first.start),
    end: clock(end),
  };
}
