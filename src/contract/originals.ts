import { commandsOf } from '../core/headline';
import type { Verdict } from '../core/verdict';

/** The user's own version of a file that was changed in a run's checkout. */
export interface Original {
  absolute: string;
  /** What is installed so that it loads this file. Without a `program`, any command may load it. */
  loadedBy: readonly { program?: string }[];
}

/**
 * In a run's own checkout, a check may still load the user's original of a changed file. Its result then says nothing
 * of the change, whether it passed or failed.
 */
export function unverifiedIfOriginalsRan(verdict: Verdict, originals: readonly Original[]): Verdict {
  const mayHaveLoaded = ({ absolute, loadedBy }: Original): boolean =>
    commandsOf(verdict).some(
      ({ command, output }) =>
        loadedBy.some(({ program }) => program === undefined || command.split(/\s+/).includes(program)) ||
        // A stack trace or a compiler message may name an original file that the installed packages did not point to.
        namesFile(output, absolute),
    );
  if (!originals.some(mayHaveLoaded)) return verdict;
  const reasons = verdict.reasons.filter((reason) => reason !== 'check' && reason !== 'proof');
  return {
    ...verdict,
    state: reasons.length > 0 ? 'failed' : 'unverified',
    proven: false,
    reasons,
    unproven: 'checkout',
  };
}

/** Whether the output holds this path whole. The path of the copy may end with that of the original. */
function namesFile(output: string, file: string): boolean {
  return output
    .split(file)
    .slice(0, -1)
    .some((before) => !/[\w.-]$/.test(before));
}
