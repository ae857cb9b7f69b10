import { aligned } from '../core/aligned';
import type { Attempt } from '../core/attempts';
import type { Run } from '../core/engine';
import type { LiveEvent, RunEvent } from '../core/events';
import { headline } from '../core/headline';
import { runCost } from '../core/state-facts';
import { attemptTable } from '../journal/statistics/report-tables';
import { conclude } from './conclude';
import type { Context } from './context';
import type { Result } from './outcome';
import { indent, oneLine, say } from './terminal';

export function describeAttempts(attempts: readonly Attempt[]): string {
  const { rows } = attemptTable(attempts);
  const cells = rows.map(([model = '', outcome = '', lines = '', cost = '', run = '']) => [
    run,
    model,
    cost,
    lines,
    oneLine(outcome, 120),
  ]);
  return indent(aligned(cells));
}

/** Prints an event of another attempt in a race. They all run at once, so only verdicts and problems are shown. */
export function showRival(model: string, event: RunEvent | LiveEvent): void {
  if (event.type === 'verdict') say(`[${model}] ${headline(event.verdict)}`, 'cyan');
  if (event.type === 'notice' && event.level === 'warning') say(`[${model}] ${event.text}`, 'yellow');
  if (event.type === 'status' && event.error) say(`[${model}] ${event.error.message}`, 'red');
}

/**
 * Like `conclude`, for a run that may have raced or escalated. It reports the winner, or else the attempt that most
 * needs the user.
 */
export async function concludeAttempts(context: Context, run: Run): Promise<Result> {
  const attempts = run.attempts();
  const { race } = run.state;
  const hasMoved = (id: string): boolean =>
    context.engine
      .open(id)
      .state.events.some(({ type, time }) => time >= context.startedAt && /^(?:race_|escalated)/.test(type));
  if (attempts.length === 0 || !(hasMoved(run.state.id) || (race && !race.winner))) return conclude(context, run.state);

  const lasts = [...new Map(attempts.map((attempt) => [attempt.run, attempt])).values()];
  const clean = lasts.filter(({ grade, canApply }) => canApply && (grade === 'clean' || grade === 'proven'));
  const winner = lasts.find(({ won }) => won);
  const unfinished = ['paused', 'stopped'].flatMap((status) => lasts.filter((attempt) => attempt.status === status));
  const told = winner ?? unfinished[0] ?? clean[0] ?? lasts.find(({ grade }) => grade) ?? { run: run.state.id };
  const { state } = context.engine.open(told.run);
  const result = { ...(await conclude(context, state)), attempts };
  say(`\nAttempts\n${describeAttempts(attempts)}`);
  if (!state.race) return result;

  const costs = lasts.map((attempt) => context.engine.open(attempt.run).state).map(runCost);
  result.cost = costs.reduce((sum, cost) => (sum === null || cost === null ? null : sum + cost), 0);
  if (winner && !winner.canApply) say(`${winner.model} won, and its change is in the workspace.`, 'green');
  if (!winner && unfinished.length === 0)
    say(
      'None is proven, so the workspace is as it was. Compare them with baton diff --run ID, and pick one with baton apply --run ID.',
      'yellow',
    );
  // If the race has applied no change, a script must not see `done`, unless it asked for `--isolate`.
  const waits = winner ? winner.canApply && !state.isolate : true;
  return result.status === 'done' && waits ? { ...result, status: 'paused', waiting_for: 'choice' } : result;
}
