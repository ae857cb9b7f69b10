import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { unlessAborted } from '../../core/abort';
import { assetPath } from '../../core/assets';
import { BatonError, messageOf, systemCode } from '../../core/baton-error';
import type { TableResult } from '../../core/events';
import type { ReadAs } from './sheet';

export type ExportFormat = 'csv' | 'tsv' | 'json';

export interface QueryRequest {
  absolute: string;
  readAs?: ReadAs;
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

/** From the worker. Reading a file and running SQL have time limits of their own, so it reports each phase. */
export type QueryReply =
  { kind: 'loading' | 'running' } | { kind: 'done'; result: QueryResult } | { kind: 'failed'; message: string };

const LOAD_MS = 300_000;
const QUERY_MS = 60_000;
const EXPORT_MS = 300_000;
/** An idle worker gives its table's memory back. */
const IDLE_MS = 300_000;

interface QueryOptions extends QueryRequest {
  signal: AbortSignal;
  /** For the SQL alone, once the file is loaded. */
  timeoutMs?: number;
}

let worker: Worker | undefined;
let idleTimer: NodeJS.Timeout | undefined;
/** Queries take turns, so that only one table is in memory. */
const inTurn = pLimit(1);

function startWorker(): Worker {
  const started = new Worker(assetPath('dist', 'query.worker.js'), {
    execArgv: [],
    env: {},
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  });
  const forget = (): void => {
    if (worker === started) worker = undefined;
  };
  return started.on('error', forget).on('exit', forget);
}

function crashMessage(error: unknown): string {
  return systemCode(error) === 'ERR_WORKER_OUT_OF_MEMORY'
    ? 'The file or the result needs too much memory. Split the file, or select less.'
    : `The query could not run: ${messageOf(error)}`;
}

function runInWorker(options: QueryOptions): Promise<QueryResult> {
  const { signal, absolute, readAs, sql, exportAs, timeoutMs = exportAs ? EXPORT_MS : QUERY_MS } = options;
  signal.throwIfAborted();
  clearTimeout(idleTimer);
  const running = (worker ??= startWorker());
  return new Promise((resolve, reject) => {
    // This timer is also what keeps the process alive while a query runs.
    let deadline: NodeJS.Timeout | undefined;
    const finish = (): void => {
      clearTimeout(deadline);
      signal.removeEventListener('abort', onAbort);
      running.off('message', onReply).off('error', onError).off('exit', onExit).unref();
      idleTimer = setTimeout(() => void closeData(), IDLE_MS).unref();
    };
    // SQLite cannot be interrupted from outside its thread, so stopping it means ending the worker.
    const stop = (error: unknown): void => {
      finish();
      if (worker === running) void closeData();
      reject(error);
    };
    const allow = (ms: number, what: string, advice: string): void => {
      clearTimeout(deadline);
      const late = new BatonError('tool', `${what} was stopped after ${ms / 1000} seconds. ${advice}`);
      deadline = setTimeout(() => stop(late), ms);
    };
    const onAbort = (): void => stop(signal.reason);
    const onError = (error: unknown): void => stop(new BatonError('tool', crashMessage(error)));
    const onExit = (): void => stop(new BatonError('tool', 'The query was stopped before it finished.'));
    const onReply = (reply: QueryReply): void => {
      switch (reply.kind) {
        case 'loading':
          return allow(LOAD_MS, 'Reading the file', 'Split it, or save it as CSV.');
        case 'running':
          return allow(timeoutMs, 'The query', 'Filter before joining, and give any recursion an end.');
        case 'done':
          finish();
          return resolve(reply.result);
        case 'failed':
          finish();
          return reject(new BatonError('tool', reply.message));
      }
    };
    signal.addEventListener('abort', onAbort);
    running.on('message', onReply).on('error', onError).on('exit', onExit);
    onReply({ kind: 'loading' });
    running.postMessage({ absolute, readAs, sql, exportAs } satisfies QueryRequest);
  });
}

/** Runs one SELECT over a CSV, TSV, JSON or xlsx file. Fails with a `tool` error, or with the signal's reason. */
export function queryData(options: QueryOptions): Promise<QueryResult> {
  // A query that is still waiting for its turn stops at once too.
  return unlessAborted(inTurn(runInWorker, options), options.signal);
}

/** Frees the loaded table. A later query starts afresh. */
export async function closeData(): Promise<void> {
  clearTimeout(idleTimer);
  const ending = worker;
  worker = undefined;
  await ending?.terminate();
}
