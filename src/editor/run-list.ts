import { join } from 'node:path';
import type { Engine, Run, RunSummary } from '../core/engine';
import { isLocked } from '../journal/lock';
import { batonHome, workspaceHome } from '../checkout/home';
import { openRoots } from './paths';

export interface ListedRun extends RunSummary {
  /** Its journal says `running`, and no process is at work on it. */
  interrupted: boolean;
}

const isHeld = (id: string): boolean => isLocked(join(workspaceHome(batonHome(), openRoots()), 'runs', id));

/** Another window or a terminal is at work on it. */
export function isWorkingElsewhere({ state, busy }: Pick<Run, 'state' | 'busy'>): boolean {
  return !busy && state.status === 'running' && isHeld(state.id);
}

export function listRuns(engine: Engine): ListedRun[] {
  return engine.runs().map((run) => ({ ...run, interrupted: run.status === 'running' && !isHeld(run.id) }));
}
