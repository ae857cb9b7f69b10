import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { hasUnappliedChanges } from '../core/attempts';
import { currentVerdict, isVerdictUndone, runCost } from '../core/state-facts';
import { BatonError, messageOf } from '../core/baton-error';
import type { RunSummary } from '../core/engine';
import type { RunEvent } from '../core/events';
import { headline } from '../core/headline';
import { t } from '../core/l10n';
import type { RunState } from '../core/state';
import type { Blobs } from '../core/workspace';
import type { Root } from '../core/workspace';
import { foldAll } from './fold';
import { Journal, journalFile } from './journal';
import { acquireLock } from './lock';

const CachedSummary = z.object({
  stamp: z.string(),
  summary: z.object({
    id: z.string(),
    title: z.string(),
    chain: z.string(),
    createdAt: z.number(),
    updatedAt: z.number(),
    status: z.enum(['running', 'paused', 'stopped', 'done', 'failed']),
    cost: z.number().nullable(),
    verdict: z.enum(['clean', 'failed', 'unverified']).optional(),
    proven: z.boolean().optional(),
    headline: z.string().optional(),
    outdated: z.boolean().optional(),
    undone: z.boolean().optional(),
    plan: z.string().optional(),
    parent: z.string().optional(),
    unapplied: z.boolean().optional(),
    race: z.string().optional(),
    damage: z.string().optional(),
  }),
});

export function summarise(state: RunState, damage?: string): RunSummary {
  const verdict = currentVerdict(state);
  return {
    id: state.id,
    title: state.title,
    chain: state.main.chain.name,
    createdAt: state.createdAt,
    updatedAt: state.events.findLast(({ type }) => type !== 'files_compared')?.time ?? state.createdAt,
    status: state.status,
    cost: runCost(state),
    verdict: verdict?.state,
    proven: verdict?.proven,
    headline: verdict && headline(verdict),
    outdated: (state.verdict && !verdict) || undefined,
    undone: isVerdictUndone(state) || undefined,
    plan: state.plan?.path,
    parent: state.parent,
    unapplied: hasUnappliedChanges(state) || undefined,
    race: state.race?.winner ?? state.race?.attempts[0]?.run,
    damage,
  };
}

export const newRunId = (): string =>
  `${new Date().toISOString().replace(/\D/g, '').slice(2, 14)}-${randomBytes(2).toString('hex')}`;

/** A workspace's runs, a folder each. The journals alone are the truth; `summary.json` only saves reading them. */
export class RunStore {
  constructor(
    private readonly folder: string,
    private readonly roots: readonly Root[] = [],
  ) {}

  newRun(): { id: string; journal: Journal } {
    const id = newRunId();
    return { id, journal: new Journal(join(this.folder, id), this.roots) };
  }

  /** Stores a run that begins with these events and has the blobs of the run `parent`. A crash leaves all of it or none. */
  branch(id: string, parent: string, events: readonly RunEvent[]): void {
    const draft = join(this.folder, `${id}.new`);
    rmSync(draft, { recursive: true, force: true });
    const blobs = join(this.folderOf(parent), 'blobs');
    const journal = new Journal(draft, this.roots);
    journal.beginWriting();
    try {
      if (existsSync(blobs)) cpSync(blobs, join(draft, 'blobs'), { recursive: true });
      for (const event of events) journal.append(event, event === events.at(-1));
    } finally {
      journal.endWriting();
    }
    renameSync(draft, join(this.folder, id));
  }

  has(id: string): boolean {
    return /^[\w-]+$/.test(id) && existsSync(journalFile(join(this.folder, id)));
  }

  open(id: string): { state: RunState; journal: Journal } {
    const journal = new Journal(this.folderOf(id), this.roots);
    const state = foldAll(id, journal.read());
    if (state) return { state, journal };
    throw new BatonError('journal', journal.damage ?? t('Run {0} was cut off before it began. Start a new one.', id));
  }

  /** Newest first. `known` gives the summary of a run that is open here, whose journal need not be read again. */
  list(known: (id: string) => RunSummary | undefined): RunSummary[] {
    const ids = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return ids.flatMap((id) => this.summary(id, known) ?? []).sort((a, b) => b.createdAt - a.createdAt);
  }

  /** `first` is called with as much of the run as can be read. If it throws, the run is not deleted. */
  delete(id: string, first: (state: RunState, blobs: Blobs) => void): void {
    const folder = this.folderOf(id);
    const release = acquireLock(folder);
    try {
      const { state, journal } = this.open(id);
      first(state, journal.blobs);
    } catch (error) {
      if (!(error instanceof BatonError && error.code === 'journal')) {
        release();
        throw error;
      }
    }
    rmSync(folder, { recursive: true, force: true });
  }

  private folderOf(id: string): string {
    if (this.has(id)) return join(this.folder, id);
    throw new BatonError('usage', t('This workspace has no run "{0}". Choose one from its list of runs.', id));
  }

  private summary(id: string, known: (id: string) => RunSummary | undefined): RunSummary | undefined {
    if (!/^[\w-]+$/.test(id)) return undefined;
    const stats = statSync(journalFile(join(this.folder, id)), { throwIfNoEntry: false });
    if (!stats?.size) return undefined;
    // The headline is translated, so the stamp includes a translated phrase and changes with the language.
    const stamp = `${stats.size}:${stats.mtimeMs}:${t('none broken')}`;
    const cache = join(this.folder, id, 'summary.json');
    try {
      const open = known(id);
      if (open) return open;
      const cached = CachedSummary.parse(JSON.parse(readFileSync(cache, 'utf8')));
      if (cached.stamp === stamp && cached.summary.id === id) return cached.summary;
    } catch {
      // A missing or broken cache is made again below, where a journal that cannot be read is reported.
    }
    let summary: RunSummary;
    try {
      const { state, journal } = this.open(id);
      summary = summarise(state, journal.damage);
    } catch (error) {
      const time = stats.mtimeMs;
      return {
        id,
        title: id,
        chain: '',
        createdAt: time,
        updatedAt: time,
        status: 'failed',
        cost: null,
        damage: messageOf(error),
      };
    }
    try {
      writeFileSync(cache, JSON.stringify({ stamp, summary }), { mode: 0o600 });
    } catch {
      // A full disk must not hide the list.
    }
    return summary;
  }
}
