import { type Context, createContext, Script } from 'node:vm';
import { BatonError, messageOf } from '../core/baton-error';

const TIME_LIMIT_MS = 1000;
const MAX_PATTERN_LENGTH = 10_000;

let runner: { script: Script; context: Context } | undefined;

/** The index of the first text that matches, or -1. */
export function firstMatch(source: string, flags: string, texts: readonly string[]): number {
  const pattern = compilePattern(source, flags);
  return withinTimeLimit(source, () => texts.findIndex((text) => pattern.test(text)));
}

export function patternProblem(source: string): string | undefined {
  try {
    compilePattern(source, '');
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function compilePattern(source: string, flags: string): RegExp {
  if (source.length > MAX_PATTERN_LENGTH) {
    throw new BatonError('tool', `A regular expression can have at most ${MAX_PATTERN_LENGTH} characters.`);
  }
  // Other dialects ask for any letter case inside the pattern.
  const body = source.replace(/^\(\?i\)/, '');
  const wanted = new Set(flags.replace(/[gy]/g, '') + (body === source ? '' : 'i'));
  if (/\\[pP]\{/.test(body)) wanted.add('u');
  try {
    return new RegExp(body, [...wanted].join(''));
  } catch (error) {
    const reason = messageOf(error).split(': ').at(-1);
    throw new BatonError(
      'tool',
      `"${source.slice(0, 200)}" is not a valid regular expression: ${reason}. To match a special character itself, put \\ before it.`,
    );
  }
}

/** Only a `vm` time-out can interrupt a regular expression that is backtracking. */
export function withinTimeLimit<Result>(source: string, work: () => Result): Result {
  runner ??= { script: new Script('work()'), context: createContext({}) };
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout: TIME_LIMIT_MS }) as Result;
  } catch (error) {
    // The error comes from the other context, so it is no instance of this one's Error.
    if ((error as { code?: unknown } | undefined)?.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new BatonError(
      'tool',
      `The regular expression "${source.slice(0, 200)}" takes too long to match. Simplify it: avoid a repeat inside a repeat, such as (a+)+.`,
    );
  } finally {
    runner.context.work = undefined;
  }
}
