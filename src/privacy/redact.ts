import type { RunEvent } from '../core/events';
import { commandsOf } from '../core/headline';
import type { JudgedCheck, Verdict } from '../core/verdict';
import type { Guard } from '../core/privacy';
import type { Question } from '../core/question';
import type { RunState } from '../core/state';

/** Event fields that never hold text from a model or a file. */
const PUBLIC_FIELDS = new Set(
  `type seq time task private step agent model name callId outcome usage cost ms tokens stop from to via carry released
  ok by path hash upTo call parent readOnly quick repair id exitCode changes key`.split(/\s+/),
);
/** Large fields that are left out: signed reasoning, attachments and whole prompts. `baton show` prints them. */
const BULK = new Set(['replay', 'blocks', 'system', 'sent', 'content', 'tests']);
/** Fields that hold what a command printed, in which the guard looks for shorter pieces. */
const PRINTED = new Set([
  'output',
  'failures',
  'fixed',
  'broken',
  'still_failing',
  'failing_without',
  'doubtful',
  'flaky',
]);
/** Events that have no `private` field, but can quote an agent that has read private text. */
const QUOTING = new Set<RunEvent['type']>([
  'asked',
  'answered',
  'effect_started',
  'effect_ended',
  'reverting',
  'reverted',
  'redone',
  'applying',
  'applied',
  'escalated',
  'baseline',
  'tests_applied',
  'plan_amended',
]);

const keeping = (value: object, keep: (key: string) => boolean): Record<string, unknown> =>
  Object.fromEntries(Object.entries(value).filter(([key]) => keep(key)));

export function isPrivateEvent(event: RunEvent): boolean {
  if (event.type === 'handoff_proposed' || event.type === 'escalated') return event.intent.private === true;
  if (event.type === 'tool_result' && event.handoff?.private) return true;
  return 'private' in event && event.private === true;
}

export function hasReadPrivate(state: RunState): boolean {
  return state.events.some(isPrivateEvent);
}

/** Whether the question may quote text that is derived from private files. */
export function mayQuotePrivate(question: Question, state: RunState): boolean {
  return question.kind !== 'limit' && question.kind !== 'circle' && hasReadPrivate(state);
}

export function publicVerdict(verdict: Verdict, state: RunState): Verdict {
  const quiet = (check: JudgedCheck): JudgedCheck => ({ ...check, output: '', failures: undefined });
  const unnamed = (names: string[]): string[] => names.map(() => '(private)');
  const { tests } = verdict;
  // A test may be named after the data that it ran on.
  const withoutNames = {
    tests: tests && {
      ran: tests.ran,
      fixed: unnamed(tests.fixed),
      broken: unnamed(tests.broken),
      broken_new: tests.broken_new,
      still_failing: unnamed(tests.still_failing),
      flaky: unnamed(tests.flaky),
      doubtful: tests.doubtful && unnamed(tests.doubtful),
      failing_without: tests.failing_without && unnamed(tests.failing_without),
    },
    weakened: verdict.weakened.map((each) => ({ ...each, removed: [], added: [] })),
  };
  if (!hasReadPrivate(state)) {
    const unlessPrivate = (check: JudgedCheck): JudgedCheck => (check.private ? quiet(check) : check);
    const hidden = commandsOf(verdict).some((check) => check.private) && withoutNames;
    const weakened = verdict.weakened.map((each) => (each.private ? { ...each, removed: [], added: [] } : each));
    return {
      ...verdict,
      weakened,
      ...hidden,
      checks: verdict.checks.map(unlessPrivate),
      proofs: verdict.proofs.map(unlessPrivate),
    };
  }
  const word = (text: string): string => (state.approvedPlan?.approval.private ? '(private)' : text);
  return {
    ...verdict,
    steps: verdict.steps.map((step) => ({ ...step, text: word(step.text) })),
    outside: verdict.outside.map(({ path }) => ({ path, command: 'a command' })),
    rules: verdict.rules.map(({ rule, held, waived }) => ({ rule: word(rule), held, waived })),
    ...withoutNames,
    checks: verdict.checks.map((check) => ({ ...quiet(check), command: word(check.command) })),
    proofs: verdict.proofs.map((check) => ({ ...quiet(check), command: word(check.command) })),
    newErrors: verdict.newErrors.map((error) => ({ ...error, message: '(private)' })),
    refused: verdict.refused.map(() => '(private)'),
    unchecked: verdict.unchecked.map(word),
  };
}

/** The event as `--json` prints it. `tainted`: some earlier event of the run was private. */
export function publicEvent(event: RunEvent, state: RunState, tainted: boolean): object {
  if (event.type === 'verdict') return { ...event, verdict: publicVerdict(event.verdict, state) };
  if (isPrivateEvent(event) || (tainted && QUOTING.has(event.type))) {
    return {
      ...keeping(event, (key) => PUBLIC_FIELDS.has(key)),
      private: true,
      ...(event.type === 'asked' && { question: { kind: event.question.kind } }),
      ...(event.type === 'answered' && { question: event.question, answer: { choice: event.answer.choice } }),
      ...(event.type === 'reply' && { calls: event.calls.map(({ id, name }) => ({ id, name })) }),
    };
  }
  return {
    ...keeping(event, (key) => !BULK.has(key)),
    ...('references' in event && {
      references: event.references.map((each) => keeping(each, (key) => !BULK.has(key))),
    }),
    ...(event.type === 'thread_started' && { tools: event.tools.map((tool) => tool.name) }),
  };
}

/** A copy of JSON data with every string passed through the guard. What was masked is added to `hits`. */
export async function masked<Data>(data: Data, guard: Guard, hits?: Set<string>): Promise<Data> {
  async function copy(value: unknown, printed: boolean): Promise<unknown> {
    if (typeof value === 'string') {
      const result = await guard.mask(value, printed ? '' : undefined);
      for (const hit of result.hits) hits?.add(hit);
      return result.text;
    }
    if (typeof value !== 'object' || value === null) return value;
    const entries: [string, unknown][] = [];
    for (const [key, inner] of Object.entries(value))
      entries.push([key, await copy(inner, printed || PRINTED.has(key))]);
    return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
  }
  return (await copy(data, false)) as Data;
}
