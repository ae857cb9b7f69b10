import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../core/baton-error';
import type { RunSummary } from '../../core/engine';
import type { EventOf, RunEvent } from '../../core/events';
import type { RunState } from '../../core/state';
import { fold, startState } from '../../journal/fold';
import type { Journal } from '../../journal/journal';
import { Recorder } from '../../journal/recorder';
import { summarise } from '../../journal/store';
import { LiveRun } from './run';
import type { Services } from '../services/services';
import { Shutdown } from '../unwinding';

/** The runs that this process has open, each once. */
export class OpenRuns {
  private readonly byId = new Map<string, LiveRun>();

  constructor(private readonly services: Services) {}

  /** Stores a new run that begins with these events. */
  begin(start: EventOf<'run_started'>, rest: readonly RunEvent[] = []): LiveRun {
    const { id, journal } = this.services.store.newRun();
    const state = startState(id, start);
    journal.beginWriting();
    try {
      journal.append(start, false);
      for (const event of rest) {
        journal.append(event, false);
        fold(state, event);
      }
    } finally {
      journal.endWriting();
    }
    return this.add(state, journal);
  }

  open(id: string): LiveRun {
    const run = this.ifOpen(id);
    if (run) return run;
    const { state, journal } = this.services.store.open(id);
    if (journal.damage !== undefined)
      Object.assign(state, { status: 'failed', error: { code: 'journal', message: journal.damage } });
    return this.add(state, journal);
  }

  /** A run that is open here, with what other processes have added to it. */
  ifOpen(id: string): LiveRun | undefined {
    const run = this.byId.get(id);
    run?.sync();
    return run;
  }

  summaries(): RunSummary[] {
    return this.services.store.list((id) => {
      const run = this.ifOpen(id);
      return run && summarise(run.state, run.recorder.journal.damage);
    });
  }

  async close(id: string): Promise<void> {
    await this.byId.get(id)?.runner.abort();
    this.byId.delete(id);
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.byId.values()].map((run) => run.runner.abort(new Shutdown())));
  }

  private add(state: RunState, journal: Journal): LiveRun {
    const { services } = this;
    const recorder = new Recorder(state, journal, services.keys.redact, (error) => services.host.log(messageOf(error)));
    const run = new LiveRun(services, recorder, this);
    this.byId.set(state.id, run);
    return run;
  }

  branch(parent: LiveRun, beforeSeq: number): LiveRun {
    const [start, ...rest] = structuredClone(parent.state.events.slice(0, beforeSeq - 1));
    if (start?.type !== 'run_started') throw new Error('A run without its first event cannot branch.');
    const run = this.begin(start, rest);
    const blobs = join(parent.recorder.journal.folder, 'blobs');
    if (existsSync(blobs)) cpSync(blobs, join(run.recorder.journal.folder, 'blobs'), { recursive: true, force: false });
    run.recorder.holding(() => run.recorder.record({ type: 'branched', parent: parent.state.id }));
    return run;
  }
}
