import type { JSX } from 'preact';
import { t } from '../../../../core/l10n';
import type { Verdict } from '../../../../core/verdict';
import type { VerdictItem } from '../../../chat/items';
import { Icon } from '../../shared/icon';
import { Output } from '../code';
import { Button, FileLink, Fold } from '../controls';
import { does, runs } from '../host';
import { Bullets, Card, Part, Rows } from './card';
import { ruleInWords, Steps } from './plan';

function lookOf(state: Verdict['state']): { icon: string; tone: 'good' | 'bad' | 'warn'; title: string } {
  if (state === 'clean') return { icon: 'verified-filled', tone: 'good', title: t('Verdict: clean') };
  if (state === 'failed') return { icon: 'error', tone: 'bad', title: t('Verdict: failed') };
  return { icon: 'unverified', tone: 'warn', title: t('Verdict: unverified') };
}

function Check({ check }: { check: Verdict['checks'][number] }): JSX.Element {
  const passed = check.exitCode === 0;
  const noCode = check.refused ? t('not allowed to run') : t('timed out');
  const summary = (
    <>
      <Icon name={passed ? 'pass' : 'error'} tone={passed ? 'good' : 'bad'} />
      <span>
        <code>{check.command}</code>{' '}
        <span class={passed ? 'tag' : 'tag bad'}>
          {check.exitCode === null ? noCode : t('exit {0}', check.exitCode)}
        </span>{' '}
        {check.failedBefore && (
          <span class="meta">{passed ? t('failed before, passes now') : t('failed before the first edit too')}</span>
        )}
      </span>
    </>
  );
  return (
    <Fold class="check" summary={summary}>
      <Output text={check.output.slice(-8000) || t('No output.')} follow />
    </Fold>
  );
}

function Findings({ verdict, open }: { verdict: Verdict; open: boolean }): JSX.Element {
  return (
    <>
      {verdict.state === 'unverified' && (
        <p class="muted">
          {verdict.checks.length === 0
            ? t('The plan has no checks, so nothing was run to test it.')
            : t('A check was not allowed to run, so the change is not fully tested.')}
        </p>
      )}
      <Rows title={t('Outside the plan')} of={verdict.outside}>
        {({ path, command }) => (
          <>
            <Icon name="warning" tone="warn" />
            <div>
              <Button kind="link" onClick={runs('baton.openDiff', path)}>
                {path}
              </Button>{' '}
              <span class="meta">{t('changed while {0} ran', command)}</span>
              {open && (
                <div class="actions" role="group" aria-label={path}>
                  <Button onClick={does({ type: 'settleOutside', choice: 'keep', path })}>{t('Keep')}</Button>
                  <Button onClick={does({ type: 'settleOutside', choice: 'revert', path })}>{t('Revert')}</Button>
                </div>
              )}
            </div>
          </>
        )}
      </Rows>
      {open && verdict.outside.length > 1 && (
        <div class="actions">
          <Button onClick={does({ type: 'settleOutside', choice: 'keep' })}>{t('Keep all')}</Button>
          <Button onClick={does({ type: 'settleOutside', choice: 'revert' })}>{t('Revert all')}</Button>
        </div>
      )}
      <Rows title={t('Checks')} of={verdict.checks}>
        {(check) => <Check check={check} />}
      </Rows>
      <Rows title={t('New errors')} of={verdict.newErrors}>
        {({ path, line, message }) => (
          <>
            <Icon name="error" tone="bad" />
            <span>
              <FileLink path={path} lines={String(line)} /> {message}
            </span>
          </>
        )}
      </Rows>
      <Rows title={t('Changed')} of={verdict.changed}>
        {({ path, added, removed }) => (
          <>
            <Icon name="diff" tone="muted" />
            <span>
              <Button kind="link" onClick={runs('baton.openDiff', path)}>
                {path}
              </Button>{' '}
              <span class="meta good">+{added}</span> <span class="meta bad">−{removed}</span>
            </span>
          </>
        )}
      </Rows>
      <Bullets title={t('Planned, but not touched')} lines={verdict.untouched} literal />
      <Rows title={t('Rules')} of={verdict.rules}>
        {({ rule, held, detail }) => (
          <>
            <Icon name={held ? 'pass' : 'error'} tone={held ? 'good' : 'bad'} label={held ? t('Held') : t('Broken')} />
            <span>
              {ruleInWords(rule)} <span class="meta why">{detail}</span>
            </span>
          </>
        )}
      </Rows>
      <Bullets title={t('Refused calls')} lines={verdict.refused} literal />
      {verdict.steps.length > 0 && (
        <Part title={t('Steps, as ticked by the model')}>
          <Steps steps={verdict.steps.map(({ text, ticked }) => ({ text, done: ticked }))} />
        </Part>
      )}
      <Bullets title={t('Not machine-checked')} lines={verdict.unchecked} />
    </>
  );
}

export function VerdictCard({ item: { verdict, standing, repeatable } }: { item: VerdictItem }): JSX.Element {
  const look = lookOf(verdict.state);
  if (standing === 'replaced') {
    const summary = (
      <>
        <Icon name={look.icon} tone={look.tone} />
        <span class="verb">{look.title}</span>
      </>
    );
    return (
      <Fold summary={summary}>
        <Findings verdict={verdict} open={false} />
      </Fold>
    );
  }
  const reviewable = standing !== 'undone' && verdict.changed.length + verdict.outside.length > 0;
  return (
    <Card {...look} tone={standing === 'current' ? look.tone : undefined}>
      {standing === 'undone' && <p class="warn">{t('These changes have been undone.')}</p>}
      {standing === 'outdated' && <p class="warn">{t('Files have changed since this verdict.')}</p>}
      <Findings verdict={verdict} open={standing !== 'undone'} />
      {(reviewable || repeatable) && (
        <div class="actions">
          {reviewable && (
            <>
              <Button kind="primary" icon="diff-multiple" onClick={runs('baton.reviewChanges')}>
                {t('Review changes')}
              </Button>
              <Button icon="discard" onClick={runs('baton.undo')}>
                {t('Undo')}
              </Button>
            </>
          )}
          {repeatable && (
            <Button icon="refresh" onClick={does({ type: 'resume' })}>
              {t('Check again')}
            </Button>
          )}
        </div>
      )}
    </Card>
  );
}
