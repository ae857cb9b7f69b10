import { createEngine } from '../chains/engine';
import type { Engine, Run, RunSummary } from '../core/engine';
import type { Host } from '../core/host';
import type { Guard } from '../core/privacy';
import { isVerifyOnly } from '../core/state-facts';
import { type Invocation, usage } from './arguments';
import { createHost } from './host';
import { oneOf } from './options';
import { say } from './terminal';

/** What every command works with. */
export interface Context extends Invocation {
  engine: Engine;
  host: Host;
  /** Masks private text in what is printed. It reads no file until it is first used. */
  guard: Guard;
  /** Aborted by Ctrl-C, or when nobody reads the output any more. */
  interrupted: AbortSignal;
  startedAt: number;
  /** The verdict that `--require` demands for the command to succeed. */
  required?: 'clean' | 'proven';
}

export function createContext(invocation: Invocation, interrupted: AbortSignal): Context {
  const required = oneOf(invocation.flags.require, 'require', ['clean', 'proven']);
  const host = createHost(invocation);
  const engine = createEngine(host);
  return { ...invocation, engine, host, guard: engine.guard, interrupted, startedAt: Date.now(), required };
}

/**
 * The run with this id or id prefix. By default it is this folder's newest run or, for a race, the winner or first
 * attempt.
 */
export function findRun(
  engine: Engine,
  id: string | undefined,
  runs: readonly RunSummary[] = engine.runs(),
): RunSummary {
  const newest = runs.find((run) => run.id === runs[0]?.race) ?? runs[0];
  const matching =
    id === undefined ? runs.filter((run) => run === newest) : runs.filter((run) => id !== '' && run.id.startsWith(id));
  const found = matching.length === 1 ? matching[0] : matching.find((run) => run.id === id);
  if (found) return found;
  if (id === undefined) throw usage('This folder has no runs. Start one with baton run REQUEST.');
  throw usage(
    `${matching.length > 1 ? 'Several runs match' : 'This folder has no run'} "${id}". baton runs lists them.`,
  );
}

/** As `findRun`, but by default it passes over runs that only verified, unless one has something for Redo. */
export function openRunWithChanges({ engine, flags }: Context, { forRedo = false } = {}): Run {
  const runs = engine.runs();
  const onlyVerified = ({ id }: RunSummary): boolean => {
    const { approvedPlan, undos } = engine.open(id).state;
    return isVerifyOnly(approvedPlan) && !(forRedo && undos.length > 0);
  };
  const passed = flags.run === undefined ? runs.findIndex((run) => !onlyVerified(run)) : 0;
  const { id } = findRun(engine, flags.run, runs.slice(Math.max(passed, 0)));
  if (passed > 0) say(`The newest run only verified changes, so this is run ${id}.`, 'dim');
  return engine.open(id);
}
