import type { TableResult } from '../../core/events';

export type ExportFormat = 'csv' | 'tsv' | 'json';

export interface QueryRequest {
  absolute: string;
  /** The user's setting for files that are not in Unicode. */
  encoding?: string;
  sql: string;
  exportAs?: ExportFormat;
}

export interface QueryResult {
  /** The first rows. NULL is an empty text. */
  table: TableResult;
  /** How the file was read: its columns and types first, then all that was left out, changed or in doubt. */
  notes: string[];
  exported?: Uint8Array;
}

/** From the worker. Reading a file and running SQL have time limits of their own, so it says which it is at. */
export type QueryReply =
  { kind: 'loading' | 'running' } | { kind: 'done'; result: QueryResult } | { kind: 'failed'; message: string };
