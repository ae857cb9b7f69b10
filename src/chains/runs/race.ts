// A race is one run for each implementer, all branched from one handoff, each in a checkout of its own.
// Every one of their journals lists them all, so resuming any of them after a crash resumes the race.
import pLimit from 'p-limit';
import { withAmendment, withTick } from '../../contract/plan-file';
import { BatonError, messageOf } from '../../core/baton-error';
import type { RunState } from '../../core/state';
import { currentVerdict } from '../../core/state-facts';
import { newRunId } from '../../journal/store';
import { isIdle, notify, record, stepOf, type TaskContext } from '../context';
import { updatePlanFile } from '../effects/own-files';
import type { Services } from '../services/services';
import { attemptHandoff } from './escalation';
import { applyCheckout, discardCheckout } from './isolation';
import type { OpenRuns } from './open-runs';
import type { LiveRun } from './run';

/** If the user asked for a race, starts the rivals of the implementer that is about to begin. */
export async function startRace(context: TaskContext): Promise<void> {
  const { run, task } = context;
  const { state } = run;
  const { approvedPlan, rivals } = state;
  const isImplementing = rivals.length > 0 && approvedPlan && task === state.main && stepOf(task).verify;
  const handoff = isImplementing ? attemptHandoff(state, approvedPlan) : undefined;
  // Rivals start from the files of the handoff, so once work has begun a race waits for the next plan.
  if (handoff && !state.changes.some(({ seq, undone }) => seq > handoff.seq && !undone)) {
    const attempts = [{ run: state.id, model: handoff.model }, ...rivals.map((model) => ({ run: newRunId(), model }))];
    record(context, { type: 'race_started', handoff: handoff.seq, attempts });
  }
  if (state.race?.attempts[0]?.run === state.id && !state.race.launched) await run.launchRace?.();
}

const isUndecided = ({ race }: RunState): boolean => race !== undefined && race.winner === undefined;

const wasApplied = ({ events, race }: RunState): boolean =>
  events.slice(race?.seq).some(({ type }) => type === 'applied');

const isProven = ({ busy, state }: LiveRun): boolean =>
  !busy && state.status === 'done' && isIdle(state) && currentVerdict(state)?.proven === true;

export class Races {
  /** A race is decided in several steps, and two attempts can end at once. */
  private readonly inTurn = pLimit(1);
  /** Each settles when an attempt has come to rest and its race has been looked at. The value is the attempt's id. */
  private readonly watching = new Map<Promise<void>, string>();

  constructor(
    private readonly services: Services,
    private readonly runs: OpenRuns,
  ) {}

  /** The runs of its race that have not been deleted, itself included. */
  attemptsOf(run: LiveRun): LiveRun[] {
    const ids = (state: RunState): string[] => state.race?.attempts.map((attempt) => attempt.run) ?? [state.id];
    const own = ids(run.state);
    return own
      .flatMap((id) => (this.services.store.has(id) ? this.runs.open(id) : []))
      .filter(({ state }) => String(ids(state)) === String(own));
  }

  /** Creates the rivals of the run that the user started, and sets them going. */
  async launch(first: LiveRun, signal: AbortSignal): Promise<void> {
    const { race, main } = first.state;
    if (!race) return;
    const { handoff, attempts } = race;
    for (const { run: id, model } of attempts.filter(({ run }) => !this.services.store.has(run))) {
      const models = { ...first.state.models, [main.step]: model };
      await this.runs.branch(first, handoff, id, [
        { type: 'configured', models, limits: first.state.limits, prices: first.state.prices, escalate: [] },
        { type: 'race_started', handoff, attempts },
      ]);
    }
    signal.throwIfAborted();
    this.resume(first);
  }

  /** Call when `run` has been set going. Its rivals go on too, under the cost limit that it has. */
  resume(run: LiveRun): void {
    if (!isUndecided(run.state) && !this.attemptsOf(run).some(({ state }) => isUndecided(state))) return;
    const attempts = this.attemptsOf(run);
    const shared = {
      states: attempts.map(({ state }) => state),
      reservations: this.services.sharedBudgets.get(run.state.id)?.reservations ?? new Map<Promise<void>, number>(),
    };
    const isOver = this.winnerAmong(attempts) !== undefined;
    for (const attempt of attempts) {
      const { state, runner } = attempt;
      this.services.sharedBudgets.set(state.id, shared);
      // A crash can come between an attempt's last step and the record that it is done.
      const isUnfinished = !isIdle(state) || state.status === 'running';
      if (attempt !== run && !isOver && isUnfinished) {
        const { limits, prices, waived } = run.state;
        attempt.recorder.holding(() =>
          attempt.recorder.record({ type: 'configured', limits: { cost: limits.cost }, prices, waived: [...waived] }),
        );
        // If the plan must go back to the planner, one attempt is enough to take it there.
        runner.withoutPlanner ||= state.id !== state.race?.attempts[0]?.run;
        if (!attempt.busy) runner.start();
      }
      this.watch(attempt);
    }
  }

  /** Waits until no attempt of the run's race is at work, and a winner has been applied. */
  async settled(run?: LiveRun): Promise<void> {
    const isWanted = (id: string): boolean =>
      !run || run.state.race?.attempts.some((attempt) => attempt.run === id) === true;
    for (;;) {
      const pending = [...this.watching].flatMap(([done, id]) => (isWanted(id) ? [done] : []));
      if (pending.length === 0) return;
      await Promise.all(pending);
    }
  }

  /** Applies an attempt at the user's word, which ends its race. */
  pick(run: LiveRun): Promise<void> {
    return this.inTurn(async () => {
      // Its open question and its background commands belong to the checkout, which is about to go.
      if (run.state.checkout !== undefined) await run.stopAlone();
      await run.runner.whileIdle((context) => applyCheckout(context));
      const attempts = this.attemptsOf(run);
      if (run.state.race && wasApplied(run.state) && attempts.some(({ state }) => !state.race?.applied))
        await this.finish(run, attempts);
    });
  }

  private watch(attempt: LiveRun): void {
    const done: Promise<void> = attempt.runner
      .settled()
      .then(() => this.inTurn(() => this.decide(attempt)))
      .catch((error: unknown) => this.services.host.log(messageOf(error)))
      .finally(() => this.watching.delete(done));
    this.watching.set(done, attempt.state.id);
  }

  private winnerAmong(attempts: readonly LiveRun[]): LiveRun | undefined {
    const named = attempts.find(({ state }) => state.race?.winner)?.state.race?.winner;
    return (
      attempts.find(({ state }) => wasApplied(state)) ??
      attempts.find(({ state }) => state.id === named) ??
      attempts.find(isProven)
    );
  }

  private async decide(attempt: LiveRun): Promise<void> {
    const attempts = this.attemptsOf(attempt);
    const winner = attempts.some(({ state }) => isUndecided(state)) && this.winnerAmong(attempts);
    if (!winner) return;
    await Promise.all(attempts.filter((each) => each !== winner).map((loser) => loser.stopAlone()));
    await winner.runner.settled();
    if (!winner.state.isolate && isProven(winner) && !wasApplied(winner.state))
      await winner.runner.whileIdle((context) =>
        applyCheckout(context, { unattended: true }).catch((error: unknown) => {
          if (!(error instanceof BatonError)) throw error;
          notify(context, 'warning', error.message);
        }),
      );
    await this.finish(winner, attempts);
    // The user has changed other files meanwhile, and nobody has tested the two together.
    if (wasApplied(winner.state) && !currentVerdict(winner.state)) {
      await winner.checkAgain();
      this.watch(winner);
    }
  }

  /** The winner's journal is written last, so that a crash on the way leaves the race open, to be finished again. */
  private async finish(winner: LiveRun, attempts: readonly LiveRun[]): Promise<void> {
    const won = { type: 'race_won', run: winner.state.id, applied: wasApplied(winner.state) } as const;
    for (const loser of attempts.filter((each) => each !== winner)) {
      await loser.stopAlone();
      await loser.runner.whileIdle(async (context) => {
        if (won.applied) await discardCheckout(context);
        record(context, won);
      });
    }
    await winner.runner.whileIdle(async (context) => {
      record(context, won);
      await updatePlanFile(context, (text) => withProgress(text, winner.state));
    });
    for (const { state } of attempts) this.services.sharedBudgets.delete(state.id);
  }
}

/** The attempts share one plan file, so only the winner's ticks and amendments go into it. */
function withProgress(text: string, { events, race, approvedPlan, main }: RunState): string {
  // Private work may have chosen an amendment's names, and the plan's file is not private.
  const amendments =
    main.tainted.size > 0 ? [] : events.slice(race?.seq).filter((event) => event.type === 'plan_amended');
  const amended = amendments.reduce((now, amendment) => withAmendment(now, amendment), text);
  return [...(approvedPlan?.ticks ?? [])].reduce((now, step) => withTick(now, step), amended);
}
