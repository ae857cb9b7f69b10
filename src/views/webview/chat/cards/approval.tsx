import type { JSX } from 'preact';
import { t } from '../../../../core/l10n';
import { Diff } from '../code';
import { Button } from '../controls';
import { count, dollars } from '../format';
import { runs } from '../host';
import { Markdown } from '../markdown';
import { Card, Part } from './card';
import { type Asking, Choices } from './choices';
import { PlanView } from './plan';

export function Approval({ question, answer, diff }: Asking<'approval'> & { diff?: string }): JSX.Element {
  const { from, to, model, plan, estimate } = question;
  const footer = (
    <div class="card-foot">
      <p>
        <Button kind="link" title={t('Choose another model')} onClick={runs('baton.pickModel', to)}>
          {model}
        </Button>
        <span class="meta why">{t('Estimate: {0} tokens · {1}', count(estimate.tokens), dollars(estimate.cost))}</span>
      </p>
      <Choices
        of={[
          [t('Hand off to {0}', to), 'yes'],
          [t('Not now'), 'no'],
        ]}
        answer={answer}
      />
      {plan && <p class="meta">{t('To change the plan, reply below or edit its file.')}</p>}
    </div>
  );
  if (!plan) {
    return (
      <Card icon="arrow-swap" tone="asking" title={t('{0} wants to hand off to {1}', from, to)}>
        <Markdown text={question.brief} />
        {footer}
      </Card>
    );
  }
  return (
    <PlanView path={plan.path} plan={plan.plan} asking>
      {diff && (
        <Part title={t('Changes to the approved plan')}>
          <Diff text={diff} />
        </Part>
      )}
      {footer}
    </PlanView>
  );
}
