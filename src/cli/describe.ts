import { runCost } from '../core/state-facts';
import type { PlanFile, PlanVersion } from '../core/plan';
import type { Verdict } from '../core/verdict';
import type { RunState } from '../core/state';
import { count, grouped, indent } from './terminal';

const OUTPUT_LINES = 25;

export function money(usd: number | null): string {
  if (usd === null) return 'unknown';
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

export function describeSpending(state: RunState): string {
  const { input, output, cacheRead, cacheWrite } = state.usage;
  return `${count(input + cacheRead + cacheWrite, 'token')} in, ${grouped(output)} out, cost ${money(runCost(state))}`;
}

const section = (title: string, items: readonly string[]): string[] =>
  items.length > 0 ? [indent(`${title}\n${indent(items.join('\n'))}`)] : [];

export function describeEntry({ action, path, to, lines, why }: PlanFile): string {
  return `${action.padEnd(6)} ${path}${lines ? `:${lines}` : ''}${to ? ` → ${to}` : ''}${why ? `  (${why})` : ''}`;
}

export function describePlan({ path, plan }: PlanVersion): string {
  return [
    `Plan: ${plan.title} (${path})`,
    ...(plan.summary ? [indent(plan.summary)] : []),
    ...section(
      'Steps',
      plan.steps.map((step, index) => `${index + 1}. ${step.text}`),
    ),
    ...section('Files', plan.files.map(describeEntry)),
    ...section('Constraints', plan.constraints),
    ...section('Decisions', plan.decisions),
    ...section('Rules', [
      ...plan.protect.map((glob) => `protect ${glob}`),
      ...plan.forbid.map((pattern) => `forbid ${pattern}`),
      ...(plan.maxChangedLines === undefined ? [] : [`at most ${count(plan.maxChangedLines, 'changed line')}`]),
    ]),
    ...(plan.tests
      ? section('Tests, added on approval and then locked', [plan.tests.trimEnd()])
      : [indent('This plan has no tests of its own.')]),
    ...section('Proof, which must fail before the change and pass after it', plan.proof ?? []),
    ...section('Checks to run', plan.checks),
  ].join('\n');
}

function describeCheck({ command, exitCode, output, refused, failedBefore }: Verdict['checks'][number]): string {
  const end = refused ? 'not allowed to run' : exitCode === null ? 'did not finish' : `exit ${exitCode}`;
  const line = `${exitCode === 0 ? '✓' : '✗'} ${command}: ${end}${failedBefore ? ' (it failed before the first edit)' : ''}`;
  const tail = output.trimEnd().split('\n').slice(-OUTPUT_LINES).join('\n');
  return exitCode === 0 || !tail ? line : `${line}\n${indent(tail)}`;
}

/** The verdict, without its heading. */
export function describeVerdict(verdict: Verdict): string {
  return [
    ...section('Checks', verdict.checks.map(describeCheck)),
    ...section(
      'Changed',
      verdict.changed.map(({ path, added, removed }) => `${path} +${added} -${removed}`),
    ),
    ...section('Planned, but not touched', verdict.untouched),
    ...section(
      'Outside the plan',
      verdict.outside.map(({ path, command }) => `${path} changed while ${command} ran`),
    ),
    ...section(
      'Rules',
      verdict.rules.map(({ rule, held, detail }) => `${held ? '✓' : '✗'} ${rule}${detail ? `: ${detail}` : ''}`),
    ),
    ...section(
      'New errors',
      verdict.newErrors.map(({ path, line, message }) => `${path}:${line}: ${message}`),
    ),
    ...section('Refused', verdict.refused),
    ...section(
      'Steps, as the model ticked them',
      verdict.steps.map(({ text, ticked }) => `[${ticked ? 'x' : ' '}] ${text}`),
    ),
    ...section('Not machine-checked', verdict.unchecked),
  ].join('\n');
}
