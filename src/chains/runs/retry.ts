// Retry: undoes a run back to a handoff, and goes on from there in a new run with another model.
import { reversed } from '../../checkout/apply';
import { BatonError } from '../../core/baton-error';
import type { RunOptions, RunSummary, UndoResult } from '../../core/engine';
import type { EventOf, RunEvent } from '../../core/events';
import { t } from '../../core/l10n';
import type { Models } from '../../core/model';
import type { RecordedChange, RunState } from '../../core/state';
import { isOwnChange, isUndoable } from '../../core/state-facts';
import type { LeftFile } from '../../core/undo';
import { planRevert } from '../../checkout/revert-plan';
import { applyRevert } from '../effects/reverts';
import { summariseLeft } from '../../core/undo-words';
import { foldAll } from '../../journal/fold';
import { newRunId } from '../../journal/store';
import { notify, type TaskContext } from '../context';
import type { Services } from '../services/services';
import type { OpenRuns } from './open-runs';
import type { LiveRun } from './run';
import { undo } from './undo';

const PROBE_TOKENS = 1024;

/** Gives the new run, which has not been started. */
export async function retry(
  services: Services,
  runs: OpenRuns,
  from: LiveRun,
  handoff: EventOf<'handoff'>,
  { model, ...options }: RunOptions & { model: string },
): Promise<LiveRun> {
  const kept = from.state.events.slice(0, handoff.seq - 1);
  const checkoutThen = foldAll(from.state.id, structuredClone(kept))?.checkout;
  if (checkoutThen !== undefined && checkoutThen !== from.state.checkout)
    throw new BatonError(
      'usage',
      t('That handoff happened in a checkout that is gone. Retry from an earlier handoff.'),
    );
  await checkModel(services.models, model);
  const related = relatedRuns(from.state.id, runs.summaries()).map((id) => runs.open(id));
  // A run that another process holds fails here, before anything is undone.
  for (const run of related) run.recorder.holding(() => {});
  for (const run of related) await run.runner.abort();
  const newestFirst = related
    .map((run) => ({ run, since: sharedEvents(run.state, kept) }))
    .sort((a, b) => lastChangeTime(b.run.state, b.since) - lastChangeTime(a.run.state, a.since));
  const results: UndoResult[] = [];
  for (const { run, since } of newestFirst) {
    const isInTheWay = (): boolean => {
      const { checkout, changes } = run.state;
      // Work in a checkout of its own can stay there, unless the new run starts from that very checkout.
      if (checkout === undefined || (run === from && checkout === checkoutThen)) return true;
      return changes.some((change) => change.seq > since && change.seq < checkout && isUndoable(change));
    };
    // The first Undo empties a checkout, and the second reaches the workspace.
    if (isInTheWay() && (run.state.checkout ?? 0) > since) await run.whileIdle((context) => undo(context, since));
    if (isInTheWay()) results.push(await run.whileIdle((context) => undo(context, since)));
  }
  const run = await runs.branch(from, handoff.seq, newRunId(), []);
  run.configure({ race: [], ...options, models: { [handoff.to]: model } });
  await run.whileIdle(async (context) => {
    const others = related.map(({ state }) => state);
    const left = [...results.flatMap((result) => result.left), ...(await remakeUndone(context, others))];
    const lines = new Set([...summariseLeft(left), ...results.flatMap((result) => result.git)]);
    if (lines.size > 0) notify(context, 'warning', [...lines].join('\n'));
  });
  return run;
}

/** Throws unless the model can be called. A listing may lack a deployment or an alias, so such a name is tried. */
export async function checkModel(models: Models, model: string): Promise<void> {
  const { id } = await models.info(model);
  const listed = await models.list(id.slice(0, id.indexOf('/'))).catch((): string[] => []);
  if (listed.includes(id)) return;
  const messages = [{ role: 'user' as const, text: 'Reply with OK.' }];
  await models.complete(
    { model, system: '', tools: [], messages, maxOutput: PROBE_TOKENS, effort: 'none', cacheKey: 'check' },
    { signal: new AbortController().signal },
  );
}

/** The ids of the run that this one was first branched from, and of all its branches. */
function relatedRuns(id: string, all: readonly RunSummary[]): string[] {
  const parents = new Map(all.map((run) => [run.id, run.parent]));
  const firstOf = (run: string): string => {
    const parent = parents.get(run);
    return parent === undefined ? run : firstOf(parent);
  };
  const first = firstOf(id);
  return all.flatMap((run) => (!run.damage && firstOf(run.id) === first ? run.id : []));
}

/** How many events, from the first on, a run has in common with `kept`. */
function sharedEvents({ events }: RunState, kept: readonly RunEvent[]): number {
  const first = kept.findIndex(({ type, time }, index) => events[index]?.type !== type || events[index].time !== time);
  return first === -1 ? kept.length : first;
}

/** When the run last changed a file after the event `since`, or 0. */
function lastChangeTime({ changes, events }: RunState, since: number): number {
  const last = changes.findLast((change) => change.seq > since && isUndoable(change));
  return (last && events[last.seq - 1]?.time) ?? 0;
}

/** The new run's history has changes from before the handoff. Those that one of `others` has undone are made again. */
async function remakeUndone(context: TaskContext, others: readonly RunState[]): Promise<LeftFile[]> {
  const { state, checkout, blobs } = context.run;
  const key = ({ seq, path }: RecordedChange): string => `${seq} ${path}`;
  const undone = new Set(
    others.flatMap((other) => {
      const shared = sharedEvents(other, state.events);
      return other.changes.filter((change) => change.undone && change.seq <= shared).map(key);
    }),
  );
  const steps = state.changes
    .filter((change) => isOwnChange(change) && undone.has(key(change)))
    .map(reversed)
    .reverse();
  const { changes, left } = await planRevert(checkout, blobs, steps);
  if (changes.length === 0) return left;
  // The Undo that this reverses is in another journal, so it names no event.
  return (await applyRevert(context, { redoes: 0, changes, left, paths: [] })).left;
}
