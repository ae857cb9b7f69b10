import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../core/baton-error';
import type { Engine, Run, RunSummary } from '../core/engine';
import { batonHome, workspaceHome } from '../workspace/home';
import { openRoots } from './paths';

export interface ListedRun extends RunSummary {
  /** Its journal says `running`, and no process is at work on it. */
  interrupted: boolean;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}

/** A glance at the run's lock. Taking it would be exact, but could turn away a process that is about to go on. */
function isHeld(id: string): boolean {
  const folder = join(workspaceHome(batonHome(), openRoots()), 'runs', id);
  return (existsSync(folder) ? readdirSync(folder) : []).some((name) => {
    const pid = /^lock\.(\d+)\./.exec(name)?.[1];
    return pid !== undefined && isAlive(Number(pid));
  });
}

/** Another window or a terminal is at work on it. */
export function isWorkingElsewhere({ state, busy }: Pick<Run, 'state' | 'busy'>): boolean {
  return !busy && state.status === 'running' && isHeld(state.id);
}

export function listRuns(engine: Engine): ListedRun[] {
  return engine.runs().map((run) => ({ ...run, interrupted: run.status === 'running' && !isHeld(run.id) }));
}
