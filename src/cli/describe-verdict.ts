import { commandsOf, doubtAboutOutside, lostTestsInWords, outcomeOf, whyUnproven } from '../core/headline';
import { needsFor } from '../core/sandbox';
import { denialInWords } from '../core/sandbox-words';
import type { JudgedCheck, Verdict } from '../core/verdict';
import { section } from './describe';
import { count, indent } from './terminal';

const OUTPUT_LINES = 25;
const MAX_NAMES = 20;

const NOTES = {
  passed: '',
  excused: ', only in tests that are flaky or were failing already',
  doubtful: ', in tests that may have passed before',
  empty: ', but no test ran',
  failed: '',
  refused: '',
};

function describeCheck(check: JudgedCheck): string {
  const { command, exitCode, output, failedBefore, ran } = check;
  const outcome = outcomeOf(check);
  const end = outcome === 'refused' ? 'not allowed to run' : exitCode === null ? 'did not finish' : `exit ${exitCode}`;
  const facts = [
    outcome !== 'refused' && outcome !== 'empty' && (ran === undefined ? 'judged by exit code' : count(ran, 'test')),
    failedBefore && outcome !== 'excused' && 'it failed before the change',
  ].filter(Boolean);
  const mark = outcome === 'passed' ? '✓' : outcome === 'failed' ? '✗' : '–';
  const line = `${mark} ${command}: ${end}${NOTES[outcome]}${facts.length > 0 ? ` (${facts.join('; ')})` : ''}`;
  const tail = output.trimEnd().split('\n').slice(-OUTPUT_LINES).join('\n');
  if (outcome !== 'failed') return line;
  const needs = needsFor(check.denied).join(', ');
  const advice = needs && `To allow it, put "needs: [${needs}]" in the plan.`;
  const details = [tail, ...(check.denied ?? []).map(denialInWords), advice];
  return [line, ...details.filter(Boolean).map((text) => indent(text))].join('\n');
}

function first(names: readonly string[] = []): string[] {
  return names.length > MAX_NAMES ? [...names.slice(0, MAX_NAMES), `and ${names.length - MAX_NAMES} more`] : [...names];
}

function describeWeakening({ path, line, kind, removed, added, accepted }: Verdict['weakened'][number]): string {
  const place = `${path || 'The suite'}${line ? `:${line}` : ''}`;
  const lines = first([...removed.map((text) => `- ${text}`), ...added.map((text) => `+ ${text}`)]);
  return [
    `${place}: ${kind.replace('_', ' ')}${accepted ? ' (accepted)' : ''}`,
    ...lines.map((text) => indent(text)),
  ].join('\n');
}

/** The verdict, without its headline. */
export function describeVerdict(verdict: Verdict): string {
  const { tests } = verdict;
  const notes = [whyUnproven(verdict) ?? [], lostTestsInWords(verdict)].flat();
  return [
    ...notes.map((note) => indent(note)),
    ...section('Failed before, pass now', first(tests?.fixed)),
    ...section('Broken', first(tests?.broken)),
    ...section('Still failing', first(tests?.still_failing)),
    ...section('Fail now, and may have passed before', first(tests?.doubtful)),
    ...section('Fail without this run’s change too', first(tests?.failing_without)),
    ...section('Flaky', first(tests?.flaky)),
    ...section('Weakened tests', verdict.weakened.map(describeWeakening)),
    ...section('Proof', verdict.proofs.map(describeCheck)),
    ...section('Checks', commandsOf(verdict).slice(verdict.proofs.length).map(describeCheck)),
    ...section(
      'Changed',
      verdict.changed.map(({ path, to = path, added, removed }) => `${to} +${added} -${removed}`),
    ),
    ...section('Changed meanwhile, not by this run', first(verdict.byOthers)),
    ...section('Not finished', [...verdict.unfinished, ...verdict.failedTasks.map((agent) => `a task of ${agent}`)]),
    ...section(
      'Planned, but not touched',
      verdict.untouched.filter((path) => !verdict.unfinished.includes(path)),
    ),
    ...section(
      'Outside the plan',
      verdict.outside
        .map(({ path, command }) => (command ? `${path} changed while ${command} ran` : path))
        .concat(doubtAboutOutside(verdict) ?? []),
    ),
    ...section(
      'Rules',
      verdict.rules.map(
        ({ rule, held, waived, detail }) =>
          `${held ? '✓' : '✗'} ${rule}${detail ? `: ${detail}` : ''}${waived ? ' (waived)' : ''}`,
      ),
    ),
    ...section(
      'New errors',
      verdict.newErrors.map(
        ({ path, line, message, accepted }) => `${path}:${line}: ${message}${accepted ? ' (accepted)' : ''}`,
      ),
    ),
    ...section('Refused', verdict.refused),
    ...section(
      'Steps, as the model ticked them',
      verdict.steps.map(({ text, ticked }) => `[${ticked ? 'x' : ' '}] ${text}`),
    ),
    ...section('Not machine-checked', verdict.unchecked),
  ].join('\n');
}
