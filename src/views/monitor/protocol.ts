import * as z from 'zod';
import type { Table } from '../../journal/statistics/report-tables';
import type { HandoffRecord, Span } from '../../journal/statistics/types';

/** Positions are fractions of the timeline's width. */
export interface Bar {
  kind: Span['kind'];
  /** Parallel tasks of one agent lie in rows of their own. */
  row: number;
  from: number;
  to: number;
  label: string;
}

export interface Lane {
  agent: string;
  rows: number;
  bars: Bar[];
  /** What the bars show, for those who cannot see them. */
  summary: string;
  worked: string;
}

export interface Timeline {
  lanes: Lane[];
  /** Where a long stretch with no work was shortened. */
  breaks: number[];
  start: string;
  end: string;
}

export interface GraphNode {
  label: string;
  detail: string;
  state: 'active' | 'waiting' | 'visited' | 'unvisited';
}

export interface GraphEdge {
  /** Indexes of nodes. */
  from: number;
  to: number;
  taken: number;
}

export interface Graph {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

/** The newest rows of a table. `requests` holds, for each, the call to show as it was sent. */
export interface Excerpt extends Table {
  total: number;
  requests: (number | undefined)[];
}

export interface RunView {
  id: string;
  title: string;
  facts: string[];
  status: string;
  headlines: [string, string][];
  mostExpensive?: string;
  attempts: Table;
  timeline: Timeline;
  graph: Graph;
  handoffs: Excerpt & { outcomes: HandoffRecord['outcome'][] };
  agents: Table;
  calls: Excerpt;
}

export interface OverallView {
  runs: number;
  headlines: [string, string][];
  agents: Table;
  recent: Table & { ids: string[] };
}

export type HostMessage =
  | { type: 'run'; run: RunView | undefined }
  | { type: 'overall'; overall: OverallView }
  | { type: 'problem'; message: string };

export const PageMessage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  z.object({ type: z.literal('export'), run: z.string(), format: z.enum(['json', 'md']) }),
  z.object({ type: z.literal('open'), run: z.string() }),
  z.object({ type: z.literal('showSent'), run: z.string(), seq: z.number() }),
]);
export type PageMessage = z.infer<typeof PageMessage>;
