import type { JSX } from 'preact';
import {
  commandsOf,
  doubtAboutOutside,
  type Grade,
  gradeOf,
  headline,
  lostTestsInWords,
  whyUnproven,
} from '../../../../core/headline';
import { t } from '../../../../core/l10n';
import { needInWords } from '../../../../core/sandbox-words';
import type { Verdict } from '../../../../core/verdict';
import type { VerdictItem } from '../../../chat/items';
import { Icon } from '../../shared/icon';
import { Breakable } from '../breakable';
import { Button, Collapsible, FileLink } from '../controls';
import { onCommand, onIntent } from '../host';
import { Bullets, Card, Rows, Section } from './card';
import { ruleInWords, Steps } from './plan';
import { Check, TestLists, Weakened } from './verdict-tests';

export const GRADE_ICONS: Record<Grade, { icon: string; tone?: 'good' | 'bad' | 'warn' }> = {
  proven: { icon: 'pass-filled', tone: 'good' },
  clean: { icon: 'circle-large-outline' },
  unverified: { icon: 'unverified', tone: 'warn' },
  failed: { icon: 'error', tone: 'bad' },
};

function Details({ verdict, open }: { verdict: Verdict; open: boolean }): JSX.Element {
  return (
    <>
      <Rows title={t('Proof')} of={verdict.proofs}>
        {(check) => <Check check={check} />}
      </Rows>
      <Rows title={t('Checks')} of={commandsOf(verdict).slice(verdict.proofs.length)}>
        {(check) => <Check check={check} />}
      </Rows>
      {open && <NeedsOffer verdict={verdict} />}
      <Rows title={t('Rules')} of={verdict.rules}>
        {({ rule, held, waived, detail }) => (
          <>
            <Icon
              name={held ? 'pass' : 'error'}
              tone={held ? 'good' : waived ? 'muted' : 'bad'}
              label={held ? t('Followed') : t('Broken')}
            />
            <div>
              {ruleInWords(rule)} {waived && <span class="tag">{t('waived')}</span>}
              <span class="meta why">{detail}</span>
              {open && !held && !waived && (
                <div class="actions" role="group" aria-label={rule}>
                  <Button onClick={onIntent({ type: 'accept', kind: 'rule', rule })}>{t('Waive')}</Button>
                </div>
              )}
            </div>
          </>
        )}
      </Rows>
      {verdict.steps.length > 0 && (
        <Section title={t('Steps, as ticked by the model')}>
          <Steps steps={verdict.steps.map(({ text, ticked }) => ({ text, done: ticked }))} />
        </Section>
      )}
    </>
  );
}

function NeedsOffer({ verdict }: { verdict: Verdict }): JSX.Element | null {
  const denied = commandsOf(verdict).flatMap((check) => (check.outcome === 'failed' && check.denied) || []);
  const needs = [...new Set(denied.flatMap(({ kind }) => (kind === 'write' || kind === 'outside' ? [] : kind)))];
  if (needs.length === 0) return null;
  return (
    <div class="actions" role="group" aria-label={t('Beyond the sandbox')}>
      <Button icon="unlock" onClick={onIntent({ type: 'grant', needs })}>
        {t('Allow and check again')}
      </Button>
      <span class="meta">{needs.map(needInWords).join(' ')}</span>
    </div>
  );
}

/** With `open`, the user can still settle its findings. */
function Findings({ verdict, open }: { verdict: Verdict; open: boolean }): JSX.Element {
  // The tests that prove a change say enough. Any other verdict shows all that it rests on.
  const isBrief = verdict.proven && Boolean(verdict.tests?.fixed.length);
  return (
    <>
      {whyUnproven(verdict) && <p class="muted">{whyUnproven(verdict)}</p>}
      {lostTestsInWords(verdict).map((text) => (
        <p key={text}>
          <Breakable text={text} />
        </p>
      ))}
      <Weakened weakened={verdict.weakened} open={open} />
      <Rows title={t('Outside the plan')} of={verdict.outside}>
        {({ path, command }) => (
          <>
            <Icon name="warning" tone="warn" />
            <div>
              <Button kind="link" onClick={onCommand('baton.openDiff', path)}>
                <Breakable text={path} />
              </Button>{' '}
              {command && (
                <span class="meta why">
                  <Breakable text={t('changed while {0} ran', command)} />
                </span>
              )}
              {open && (
                <div class="actions" role="group" aria-label={path}>
                  <Button onClick={onIntent({ type: 'keepOrRevertOutside', choice: 'keep', path })}>{t('Keep')}</Button>
                  <Button onClick={onIntent({ type: 'keepOrRevertOutside', choice: 'revert', path })}>
                    {t('Revert')}
                  </Button>
                </div>
              )}
            </div>
          </>
        )}
      </Rows>
      {open && doubtAboutOutside(verdict) && <p class="meta">{doubtAboutOutside(verdict)}</p>}
      {open && verdict.outside.length > 1 && (
        <div class="actions">
          <Button onClick={onIntent({ type: 'keepOrRevertOutside', choice: 'keep' })}>{t('Keep all')}</Button>
          <Button onClick={onIntent({ type: 'keepOrRevertOutside', choice: 'revert' })}>{t('Revert all')}</Button>
        </div>
      )}
      <TestLists tests={verdict.tests} />
      {!isBrief && <Details verdict={verdict} open={open} />}
      <Rows title={t('New errors')} of={verdict.newErrors}>
        {({ path, line, message, accepted }) => (
          <>
            <Icon name="error" tone={accepted ? 'muted' : 'bad'} />
            <span>
              <FileLink path={path} lines={String(line)} /> {message}
            </span>
          </>
        )}
      </Rows>
      {open && verdict.reasons.includes('errors') && (
        <div class="actions" role="group" aria-label={t('New errors')}>
          <Button onClick={onIntent({ type: 'accept', kind: 'errors' })}>{t('Accept')}</Button>
        </div>
      )}
      <Rows title={t('Changed')} of={verdict.changed}>
        {({ path, to, added, removed }) => (
          <>
            <Icon name="diff" tone="muted" />
            {to === undefined ? (
              <Button kind="link" onClick={onCommand('baton.openDiff', path)}>
                <Breakable text={path} />
              </Button>
            ) : (
              <FileLink path={to} />
            )}{' '}
            <span class="counts">
              <span class="meta good">+{added}</span> <span class="meta bad">−{removed}</span>
            </span>
          </>
        )}
      </Rows>
      <Bullets title={t('Changed meanwhile, not by this run')} lines={verdict.byOthers ?? []} literal />
      <Bullets
        title={t('Not finished')}
        lines={[...verdict.unfinished, ...verdict.failedTasks.map((agent) => t('Task for {0}', agent))]}
        literal
      />
      <Bullets
        title={t('Planned, but not touched')}
        lines={verdict.untouched.filter((path) => !verdict.unfinished.includes(path))}
        literal
      />
      <Bullets title={t('Refused calls')} lines={verdict.refused} literal />
      <Bullets title={t('Not machine-checked')} lines={verdict.unchecked} />
      {isBrief && (
        <Collapsible class="details" summary={<span>{t('Checks, rules and steps')}</span>}>
          <Details verdict={verdict} open={open} />
        </Collapsible>
      )}
    </>
  );
}

/** The next steps are buttons. Undo, and Check again while the verdict is current, are rarely wanted and stay quiet. */
function Actions({ item }: { item: VerdictItem }): JSX.Element {
  const { verdict, status, repeatable, undoTo, onlyVerified, unapplied } = item;
  const reviewable = status !== 'undone' && verdict.changed.length + verdict.outside.length > 0;
  const hasOwnChanges = reviewable && !onlyVerified;
  const checkAgain = repeatable && (
    <Button kind={status === 'current' ? 'quiet' : undefined} icon="refresh" onClick={onIntent({ type: 'checkAgain' })}>
      {t('Check again')}
    </Button>
  );
  return (
    <>
      <div class="actions">
        {reviewable && (
          <Button kind="primary" onClick={onCommand('baton.reviewChanges')}>
            {t('Review changes')}
          </Button>
        )}
        {hasOwnChanges && unapplied && repeatable && <Button onClick={onCommand('baton.apply')}>{t('Apply')}</Button>}
        {hasOwnChanges && !unapplied && status === 'current' && verdict.state !== 'failed' && (
          <Button onClick={onCommand('baton.commit')}>{t('Commit')}</Button>
        )}
        {status !== 'current' && checkAgain}
      </div>
      <div class="actions minor">
        {hasOwnChanges && (
          <Button
            kind="quiet"
            icon="discard"
            onClick={undoTo === undefined ? onCommand('baton.undo') : onCommand('baton.undo', undoTo)}
          >
            {t('Undo')}
          </Button>
        )}
        {status === 'current' && checkAgain}
      </div>
    </>
  );
}

/** Only the grade, which every language puts before a colon, is bold. */
function Headline({ text }: { text: string }): JSX.Element {
  const end = text.indexOf(':') + 1;
  return (
    <>
      {text.slice(0, end)}
      <span class="grounds">{text.slice(end)}</span>
    </>
  );
}

export function VerdictCard({ item }: { item: VerdictItem }): JSX.Element {
  const { verdict, status } = item;
  const title = headline(verdict);
  const style = status === 'current' || status === 'replaced' ? GRADE_ICONS[gradeOf(verdict)] : { icon: 'history' };
  if (status === 'replaced') {
    const summary = (
      <>
        <Icon name={style.icon} tone="muted" />
        <span class="clip preview" title={title}>
          {title}
        </span>
      </>
    );
    return (
      <Collapsible summary={summary}>
        <Findings verdict={verdict} open={false} />
      </Collapsible>
    );
  }
  return (
    <Card
      {...style}
      heading={status === 'current' ? <Headline text={title} /> : undefined}
      title={
        status === 'current'
          ? title
          : status === 'undone'
            ? t('These changes have been undone.')
            : t('Files have changed since this verdict.')
      }
    >
      {status !== 'current' && <p class="muted">{title}</p>}
      <Findings verdict={verdict} open={status !== 'undone'} />
      <Actions item={item} />
    </Card>
  );
}
