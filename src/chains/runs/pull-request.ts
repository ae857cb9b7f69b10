// The text of a pull request: why the change was made, and the evidence for it.
import { commandsOf, lastHeadline, outcomeOf, whyUnproven } from '../../core/headline';
import { BatonError } from '../../core/baton-error';
import { t } from '../../core/l10n';
import type { JudgedCheck, Verdict } from '../../core/verdict';
import { fenced, inline, table } from '../../journal/statistics/markdown';
import { publicVerdict } from '../../privacy/redact';
import type { RunContext } from '../context';

const MAX_ITEMS = 50;

/** It is made to be published, so it holds nothing private, and what a model wrote cannot link, embed or mention. */
export async function pullRequestText({ state, boundary, privacy }: RunContext): Promise<string> {
  const { approvedPlan, verdict: last } = state;
  if (!approvedPlan || !last) throw new BatonError('usage', t('This run has no verdict yet. Let it finish first.'));
  const gate = await boundary.gate();
  const plan = approvedPlan.approval.private ? undefined : approvedPlan.plan;
  // The gate knows private text only as it stands, so it sees each part before that is escaped.
  const masked = (await gate.value({
    plan: plan && { ...plan, tests: undefined },
    verdict: publicVerdict(last.verdict, state),
  })) as {
    plan: typeof plan;
    verdict: Verdict;
  };
  const { verdict } = masked;
  const nameOf = (path: string): string => (privacy.why(path) === 'born' ? t('a private file') : path);
  const names = async (tests: readonly string[] = []): Promise<string[]> =>
    Promise.all(tests.slice(0, MAX_ITEMS + 1).map((name) => gate.text(name, ''))).then((shown) => [
      ...shown,
      ...tests.slice(shown.length),
    ]);
  const commands = commandsOf(verdict);
  const parts = [
    `# ${prose(masked.plan?.title ?? t('A change from a private plan'))}`,
    ...(masked.plan?.summary.split(/\n\s*\n/).map(prose) ?? []),
    ...list(t('Decisions'), masked.plan?.decisions ?? [], '##'),
    `## ${t('Evidence')}`,
    `**${prose(lastHeadline(state, verdict))}**`,
    prose(whyUnproven(verdict) ?? ''),
    commands.length > 0
      ? table(
          [t('Command'), t('Result')],
          commands.map((check) => [check.command, resultOf(check)]),
        )
      : '',
    ...list(t('Failed before, pass now'), await names(verdict.tests?.fixed)),
    ...list(t('Broken'), await names(verdict.tests?.broken)),
    ...list(t('Still failing'), await names(verdict.tests?.still_failing)),
    ...list(t('Fail now, and may have passed before'), await names(verdict.tests?.doubtful)),
    ...list(t('Fail without this run’s change too'), await names(verdict.tests?.failing_without)),
    ...list(t('Flaky'), await names(verdict.tests?.flaky)),
    ...(verdict.weakened.length > 0 ? [`### ${t('Weakened tests')}`] : []),
    ...verdict.weakened
      .slice(0, MAX_ITEMS)
      .map(({ path, removed, added }) =>
        fenced([nameOf(path), ...removed.map((line) => `- ${line}`), ...added.map((line) => `+ ${line}`)].join('\n')),
      ),
    ...list(
      t('Outside the plan'),
      verdict.outside.map(({ path }) => nameOf(path)),
    ),
    ...list(t('Changed meanwhile, not by this run'), verdict.byOthers?.map(nameOf) ?? []),
    ...list(t('Not finished'), verdict.unfinished.map(nameOf)),
    ...list(
      t('Broken rules'),
      verdict.rules.flatMap(({ rule, held }) => (held ? [] : rule)),
    ),
    ...list(t('Not machine-checked'), verdict.unchecked),
    ...list(
      t('Changed files'),
      verdict.changed.map(({ path, to = path, added, removed }) => `${nameOf(to)} (+${added} −${removed})`),
      '##',
    ),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

/** A word joiner after `@` keeps a name from becoming a mention. */
const prose = (text: string): string => inline(text).replace(/(?<!\w)@(?=\w)/g, '@\u2060');

function list(title: string, items: readonly string[], level = '###'): string[] {
  const more = items.length > MAX_ITEMS ? [t('and {0} more', items.length - MAX_ITEMS)] : [];
  const lines = [...items.slice(0, MAX_ITEMS), ...more].map((item) => `- ${prose(item)}`);
  return lines.length > 0 ? [`${level} ${title}`, lines.join('\n')] : [];
}

function resultOf(check: JudgedCheck): string {
  const outcome = outcomeOf(check);
  if (outcome === 'passed')
    return check.failedBefore ? t('Failed without the change, and passes with it') : t('Passes');
  if (outcome === 'excused') return t('Fails only in tests that are flaky or were failing already');
  if (outcome === 'doubtful') return t('Fails in tests that may have passed before');
  if (outcome === 'empty') return t('Ran no test');
  return outcome === 'refused' ? t('Was not allowed to run') : t('Fails');
}
