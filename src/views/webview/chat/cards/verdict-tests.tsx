import type { JSX } from 'preact';
import { outcomeOf, weakeningInWords } from '../../../../core/headline';
import { t } from '../../../../core/l10n';
import { denialInWords } from '../../../../core/sandbox-words';
import type { JudgedCheck, Verdict } from '../../../../core/verdict';
import { Icon } from '../../shared/icon';
import { Breakable } from '../breakable';
import { Diff, Output, escapeInvisible } from '../code';
import { Button, FileLink, Collapsible } from '../controls';
import { onCommand, onIntent } from '../host';
import { Rows } from './card';

const MAX_NAMES = 20;
const MAX_LINES = 40;
/** A test's full name is `FILE > SUITE > TITLE`. The file is left to the tooltip. */
const LEADING_FILE = /^\S+\.\w+ > /;

type Tone = 'good' | 'bad' | 'warn' | 'muted';

const ICONS: Record<ReturnType<typeof outcomeOf>, [icon: string, tone: Tone]> = {
  passed: ['pass', 'good'],
  excused: ['info', 'muted'],
  doubtful: ['warning', 'warn'],
  empty: ['warning', 'warn'],
  failed: ['error', 'bad'],
  refused: ['circle-slash', 'warn'],
};

function remark(check: JudgedCheck): string {
  const outcome = outcomeOf(check);
  if (outcome === 'refused') return '';
  if (outcome === 'empty') return t('no test ran');
  if (outcome === 'excused') return t('only in tests that are flaky or were failing already');
  if (outcome === 'doubtful') return t('in tests that may have passed before');
  const basis = check.ran === undefined ? t('judged by exit code') : t('tests run: {0}', check.ran);
  if (check.errored) return `${t('there is an error outside any test (such as a failed import)')} · ${basis}`;
  if (!check.failedBefore) return basis;
  return `${outcome === 'passed' ? t('failed before, passes now') : t('failed before the change too')} · ${basis}`;
}

export function Check({ check }: { check: JudgedCheck }): JSX.Element {
  const [icon, tone] = ICONS[outcomeOf(check)];
  const noCode = check.refused ? t('not allowed to run') : t('timed out');
  const summary = (
    <>
      <Icon name={icon} tone={tone} />
      <span class="wrapping">
        <code class="command">
          <Breakable text={escapeInvisible(check.command)} />
        </code>{' '}
        <span class={tone === 'bad' ? 'tag bad' : 'tag'}>
          {check.exitCode === null ? noCode : t('exit {0}', check.exitCode)}
        </span>
        <span class="meta why">{remark(check)}</span>
        {outcomeOf(check) === 'failed' &&
          check.denied?.map((denial) => (
            <span key={denial.kind} class="meta why">
              {denialInWords(denial)}
            </span>
          ))}
      </span>
    </>
  );
  return (
    <Collapsible class="check" summary={summary}>
      <Output text={check.output.slice(-8000) || t('No output.')} follow />
    </Collapsible>
  );
}

function Names({ title, names = [], style }: { title: string; names?: string[]; style: [string, Tone] }): JSX.Element {
  const [icon, tone] = style;
  return (
    <>
      <Rows title={title} of={names.slice(0, MAX_NAMES)}>
        {(name) => (
          <>
            <Icon name={icon} tone={tone} />
            <Button kind="link" title={name} onClick={onCommand('baton.openTest', name)}>
              {name.replace(LEADING_FILE, '')}
            </Button>
          </>
        )}
      </Rows>
      {names.length > MAX_NAMES && <p class="meta">{t('and {0} more', names.length - MAX_NAMES)}</p>}
    </>
  );
}

export function TestLists({ tests }: Pick<Verdict, 'tests'>): JSX.Element {
  return (
    <>
      <Names title={t('Broken')} names={tests?.broken} style={['error', 'bad']} />
      <Names title={t('Failed before, pass now')} names={tests?.fixed} style={['pass', 'good']} />
      <Names title={t('Still failing')} names={tests?.still_failing} style={['error', 'muted']} />
      <Names title={t('Fail now, and may have passed before')} names={tests?.doubtful} style={['error', 'warn']} />
      <Names
        title={t('Fail without this run’s change too')}
        names={tests?.failing_without}
        style={['error', 'muted']}
      />
      <Names title={t('Flaky')} names={tests?.flaky} style={['warning', 'warn']} />
      {tests && tests.ran > 0 && (
        <p class="meta">
          <Button kind="link" onClick={onCommand('baton.showTestResults')}>
            {t('Show all test results ({0})', tests.ran)}
          </Button>
        </p>
      )}
    </>
  );
}

export function Weakened({ weakened, open }: Pick<Verdict, 'weakened'> & { open: boolean }): JSX.Element {
  const unsettled = weakened.filter(({ accepted }) => !accepted);
  return (
    <>
      <Rows title={t('Weakened tests')} of={weakened}>
        {({ path, line, kind, removed, added, accepted }) => {
          const lines = [
            ...removed.slice(0, MAX_LINES).map((text) => `-${text}`),
            ...added.slice(0, MAX_LINES).map((text) => `+${text}`),
          ];
          return (
            <>
              <Icon name="warning" tone={accepted ? 'muted' : 'warn'} />
              <div class="check">
                {path && <FileLink path={path} lines={line === undefined ? undefined : String(line)} />}{' '}
                {accepted && <span class="tag">{t('accepted')}</span>}
                <span class="meta why">{weakeningInWords(kind)}</span>
                {lines.length > 0 && <Diff text={escapeInvisible(lines.join('\n'))} />}
              </div>
            </>
          );
        }}
      </Rows>
      {open && unsettled.length > 0 && (
        <div class="actions" role="group" aria-label={t('Weakened tests')}>
          <Button onClick={onIntent({ type: 'accept', kind: 'tests' })}>{t('Accept')}</Button>
          {unsettled.some(({ kind }) => kind !== 'fewer_tests') && (
            <Button onClick={onIntent({ type: 'restoreTests' })}>{t('Restore the tests')}</Button>
          )}
        </div>
      )}
    </>
  );
}
