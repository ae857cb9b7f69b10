import { DEFAULT_LIMITS, type Limits } from '../core/definitions';
import type { HandoffIntent } from '../core/events';
import { t } from '../core/l10n';
import type { Question } from '../core/question';
import { agreed, askAnew, COST_CEILING } from './questions';
import { Pause } from './unwinding';
import type { TaskContext } from './context';

const MAX_REPEATED_FAILURES = 3;
const CIRCLE_HANDOFFS = 5;

/**
 * A limit that was set for this run, or else the lower of the user's and the chain's. The workspace's limit caps it.
 */
export function limitOf({ run, task }: TaskContext, name: keyof Limits, fallback = DEFAULT_LIMITS[name]): number {
  const { state, services } = run;
  const { limits, ceilings } = services.settings();
  const lowest = (...values: (number | undefined)[]): number =>
    Math.min(...values.filter((value) => value !== undefined));
  const configured = lowest(limits[name], task.chain.limits[name], state.main.chain.limits[name]);
  const chosen = state.limits[name] ?? (Number.isFinite(configured) ? configured : fallback);
  return lowest(chosen, name === 'cost' && state.waived.has(COST_CEILING) ? undefined : ceilings[name]);
}

/** Pauses the run unless the user says yes. A yes also resets the count towards the limit. */
export async function pauseFor(context: TaskContext, key: string, question: Question): Promise<void> {
  if (!agreed(await askAnew(context, key, question))) throw new Pause();
}

/** Pauses the run if a tool call keeps failing, or the limit on calls or time is reached. */
export async function checkCallLimits(context: TaskContext): Promise<void> {
  const { task, run } = context;
  for (const { count, result } of task.failures.values()) {
    if (count < MAX_REPEATED_FAILURES) continue;
    await pauseFor(context, `rut:${result.seq}`, {
      kind: 'rut',
      agent: task.step,
      tool: result.name,
      error: result.text,
    });
    break;
  }
  if (task.calls >= limitOf(context, 'calls')) {
    const message = t('{0} has made {1} model calls in this turn, which is the limit.', task.step, task.calls);
    await pauseFor(context, 'limit:calls', { kind: 'limit', limit: 'calls', message });
  }
  const minutes = limitOf(context, 'minutes');
  if (run.state.workedMs >= minutes * 60_000) {
    const message = t('The run has reached its time limit of {0} min.', minutes);
    await pauseFor(context, 'limit:minutes', { kind: 'limit', limit: 'minutes', message });
  }
}

/** Pauses the run if handoffs go in a circle, or their limit is reached. */
export async function checkHandoffLimits(context: TaskContext, { to, via }: HandoffIntent): Promise<void> {
  const { task } = context;
  if (via === 'user') return;
  if (task.trail.length >= CIRCLE_HANDOFFS && task.trail.includes(to)) {
    await pauseFor(context, 'circle', { kind: 'circle', path: [...task.trail, to] });
  }
  if (task.handoffs.length >= limitOf(context, 'handoffs')) {
    const message = t(
      'The run has made {0} handoffs since your last message, which is the limit.',
      task.handoffs.length,
    );
    await pauseFor(context, 'limit:handoffs', { kind: 'limit', limit: 'handoffs', message });
  }
}
