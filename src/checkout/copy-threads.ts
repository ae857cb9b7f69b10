import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { assetPath } from '../core/assets';
import type { FileToCopy } from './copy.worker';

/** Fewer files are copied sooner than a thread starts. */
const FILES_PER_BATCH = 500;
const MAX_THREADS = 4;

/** Copies files in other threads, while this one goes on listing them. */
export class CopyThreads {
  private readonly threads: { worker: Worker; ended: Promise<unknown> }[] = [];
  private batch: FileToCopy[] = [];
  private batches = 0;

  constructor(private readonly signal: AbortSignal) {}

  add(file: FileToCopy): void {
    if (this.batch.push(file) < FILES_PER_BATCH) return;
    // A batch holds neighbours, as two threads that write to one folder would wait for each other.
    const turn = this.batches++ % Math.min(availableParallelism(), MAX_THREADS);
    (this.threads[turn] ??= this.start()).worker.postMessage(this.batch);
    this.batch = [];
  }

  /** Waits until all is copied. If the files were too few for a thread, it gives them back. */
  async finish(): Promise<FileToCopy[]> {
    const last = this.threads[this.batches % this.threads.length];
    if (!last) return this.batch;
    if (this.batch.length > 0) last.worker.postMessage(this.batch);
    for (const { worker } of this.threads) worker.postMessage([]);
    await Promise.all(this.threads.map(({ ended }) => ended));
    return [];
  }

  /** Nothing may still be writing when the caller clears up after a failure. */
  async stop(): Promise<void> {
    await Promise.all(this.threads.map(({ worker }) => worker.on('error', () => undefined).terminate()));
  }

  private start(): (typeof this.threads)[number] {
    const worker = new Worker(assetPath('dist', 'copy.worker.js'), { execArgv: [] });
    const ended = once(worker, 'exit', { signal: this.signal });
    // `finish` reports a failure.
    ended.catch(() => undefined);
    return { worker, ended };
  }
}
