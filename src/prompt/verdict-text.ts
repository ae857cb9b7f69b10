import { commandsOf, outcomeOf } from '../core/headline';
import type { TestReport, TestResult } from '../core/test-report';
import type { CheckResult, JudgedCheck, Verdict } from '../core/verdict';
import type { PrivacyFilter } from '../privacy/filter';
import { denialText } from './denial-text';
import { clip, labelled } from './material';

const MAX_ITEMS = 20;
const FIRST_FAILURE_TOKENS = 600;

/** Text from a tainted agent can come back in a check's output, in pieces too short for the guard to mask. */
function mayReadOutput(filter: PrivacyFilter, check: CheckResult): boolean {
  const privateWork = [...filter.sources.state.tasks.values()].some((task) => task.tainted.size > 0);
  return filter.include(privateWork || check.private);
}

const ending = ({ exitCode }: CheckResult): string => (exitCode === null ? 'did not finish' : `exit ${exitCode}`);

/** A runner's own output can bury its failures among the tests that passed. */
function failuresOf(tests: readonly TestResult[] = []): string {
  return tests
    .flatMap(({ name, status, message = '' }) => (status === 'failed' ? `Fails: ${name}\n${message}`.trim() : []))
    .join('\n');
}

/** How the proof failed before the change, which spares the implementer running it. */
export function firstFailureText(
  filter: PrivacyFilter,
  runs: readonly (CheckResult & { report?: TestReport })[],
): string {
  const lead = "The plan's tests are in place and locked. Before any change:";
  if (!filter.include(filter.sources.state.approvedPlan?.approval.private)) return `${lead} they fail.`;
  const failures = [
    ...new Map(runs.filter((run) => !run.refused && run.exitCode !== 0).map((run) => [run.command, run])).values(),
  ];
  return [lead, ...failures.map((run) => failureText(filter, run, FIRST_FAILURE_TOKENS / failures.length))].join('\n');
}

export function failureText(
  filter: PrivacyFilter,
  run: CheckResult & { report?: TestReport },
  tokens = FIRST_FAILURE_TOKENS,
): string {
  const output = mayReadOutput(filter, run)
    ? clip(failuresOf(run.report?.tests) || run.output, tokens) + denialText(run.denied)
    : 'Its output is private.';
  return labelled('result', { of: run.command, end: ending(run) }, output);
}

function checkText(filter: PrivacyFilter, check: JudgedCheck, tokens: number): string {
  const { command, output, failedBefore, failures = [] } = check;
  const outcome = outcomeOf(check);
  if (outcome === 'refused') return `Check \`${command}\` was not allowed to run.`;
  const head = `Check \`${command}\`: ${ending(check)}`;
  if (outcome === 'passed') return `${head}.`;
  if (outcome === 'doubtful') return `${head}, in tests that may have passed before.`;
  if (outcome === 'excused') return `${head}, only for tests that are flaky or were failing already. Leave those.`;
  if (check.failsWithout) return `${head}, only because of changes that someone else made meanwhile. Leave those.`;
  if (outcome === 'empty') return `${head}, but it ran no test.`;
  const old = failedBefore && check.ran === undefined ? ' (it failed before the first edit too)' : '';
  if (!mayReadOutput(filter, check)) return `${head}${old}.\nIts output is private.`;
  const named = failuresOf(failures);
  return (
    [`${head}${old}.`, clip(named, tokens / 2), clip(output, named ? tokens / 2 : tokens)].filter(Boolean).join('\n') +
    denialText(check.denied)
  );
}

/** The engine's findings, for the agent that must repair or review the work. */
export function verdictText(filter: PrivacyFilter, verdict: Verdict, outputTokens: number): string {
  const { state, privacy } = filter.sources;
  const attributes = { state: verdict.proven ? 'proven' : verdict.state };
  if (!filter.include(state.approvedPlan?.approval.private))
    return labelled('verdict', attributes, 'Its plan is private.');
  const commands = commandsOf(verdict);
  const room = outputTokens / Math.max(commands.filter((check) => outcomeOf(check) === 'failed').length, 1);
  const readable = <Item extends { path: string; accepted?: boolean }>(items: Item[]): Item[] =>
    items
      .filter(({ path, accepted }) => !accepted && filter.include(path !== '' && privacy.isPrivate(path)))
      .slice(0, MAX_ITEMS);
  const quotesOutput = commands.every((check) => mayReadOutput(filter, check));
  const weakened = readable(verdict.weakened).map(({ path, line, kind, removed, added }) => {
    const lines =
      kind === 'fewer_tests' && !quotesOutput
        ? []
        : [...removed.map((text) => `- ${text}`), ...added.map((text) => `+ ${text}`)];
    return [
      `Weakened test (${kind.replace('_', ' ')}) in ${path || 'the suite'}${line ? `:${line}` : ''}`,
      clip(lines.join('\n'), 200),
    ].join('\n');
  });
  const othersTests = (quotesOutput && verdict.tests?.failing_without?.slice(0, MAX_ITEMS).join(', ')) || undefined;
  const lines = [
    ...readable(verdict.lostTests ?? []).map(
      ({ path }) => `Someone else renamed or deleted the plan's test ${path}; the user will settle that.`,
    ),
    ...(verdict.reasons.includes('unchanged') ? ['No file has changed.'] : []),
    ...commands.map((check) => checkText(filter, check, room)),
    ...(othersTests
      ? [`These tests fail from changes that someone else made meanwhile. Leave them: ${othersTests}`]
      : []),
    ...weakened,
    ...(verdict.reasons.includes('tests')
      ? ['Restore the weakened tests. If the task needs them changed, leave them and say why: the user decides.']
      : []),
    ...readable(verdict.newErrors).map(({ path, line, message }) => `New error at ${path}:${line}: ${message}`),
    ...verdict.outside
      .filter(({ path }) => filter.includeName(path))
      .slice(0, MAX_ITEMS)
      .map(({ path }) => `${path} changed outside the plan; the user will keep or revert it.`),
    ...verdict.rules
      .filter(({ held, waived }) => !held && !waived)
      .map(
        ({ rule, detail, paths }) =>
          `Rule broken: ${rule} (${paths?.filter((path) => filter.includeName(path)).join(', ') ?? detail})`,
      ),
    ...(verdict.unfinished.length > 0
      ? [`Not created, moved or deleted as planned: ${verdict.unfinished.join(', ')}`]
      : []),
    ...verdict.failedTasks.map((agent) => `A task of ${agent} failed, and nobody finished it.`),
    ...(verdict.untouched.length > 0 ? [`Planned but not changed: ${verdict.untouched.join(', ')}`] : []),
  ];
  return labelled('verdict', attributes, lines.join('\n'));
}
