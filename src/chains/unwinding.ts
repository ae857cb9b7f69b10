import { BatonError, isDiskFull } from '../core/baton-error';

/** Unwinds a task that waits for a person. Its question is in the journal, and driving it again asks again. */
export class Pause extends Error {}

/** The abort reason when the process is going away: nothing is cancelled, and the run goes on next time. */
export class Shutdown extends Error {}

/** Waits for all before it throws, so that nothing is still running when the task unwinds. */
export async function allSettled(promises: readonly Promise<unknown>[]): Promise<void> {
  const failures = (await Promise.allSettled(promises)).filter((outcome) => outcome.status === 'rejected');
  const worst = failures.find(({ reason }) => !(reason instanceof Pause)) ?? failures[0];
  if (worst) throw worst.reason;
}

/** A pause, a stop and a failing disk are the run's matter. Any other failure goes back to the model. */
export function endsTheDrive(signal: AbortSignal, error: unknown): boolean {
  if (error instanceof Pause || signal.aborted || isDiskFull(error)) return true;
  return error instanceof BatonError && (error.code === 'disk' || error.code === 'journal');
}
