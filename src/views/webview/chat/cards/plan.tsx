import type { ComponentChildren, JSX } from 'preact';
import { t } from '../../../../core/l10n';
import type { FileAction, Plan, PlanFile } from '../../../../core/plan';
import type { PlanItem } from '../../../chat/items';
import { Icon } from '../../shared/icon';
import { Button, FileLink, Fold, IconButton } from '../controls';
import { does, runs } from '../host';
import { Inline, Markdown } from '../markdown';
import { Bullets, Card, Part, Rows } from './card';

export function Steps({ steps }: { steps: Plan['steps'] }): JSX.Element {
  return (
    <ol class="rows">
      {steps.map(({ text, done }, index) => (
        <li key={index}>
          {done ? (
            <Icon name="pass-filled" tone="good" label={t('Ticked')} />
          ) : (
            <Icon name="circle-large-outline" tone="muted" label={t('Not ticked')} />
          )}
          <Inline text={text} />
        </li>
      ))}
    </ol>
  );
}

export function PlanFiles({ files }: { files: PlanFile[] }): JSX.Element {
  const looks: Record<FileAction, [icon: string, word: string]> = {
    edit: ['edit', t('edit')],
    create: ['new-file', t('create')],
    delete: ['trash', t('delete')],
    move: ['arrow-right', t('move')],
    read: ['eye', t('read only')],
  };
  return (
    <Rows title={t('Files')} of={files}>
      {({ path, action, lines, why }) => (
        <>
          <Icon name={looks[action][0]} tone={action === 'delete' ? 'bad' : 'muted'} />
          <span>
            {action === 'create' || /[*?]/.test(path) ? path : <FileLink path={path} lines={lines} />}{' '}
            <span class="tag">{looks[action][1]}</span>
            {why && (
              <span class="meta why">
                <Inline text={why} />
              </span>
            )}
          </span>
        </>
      )}
    </Rows>
  );
}

/** A verdict names a rule as the plan's header does, such as `protect: package.json`. */
export function ruleInWords(rule: string): string {
  const [, field, value = ''] = /^(\w+): (.*)$/s.exec(rule) ?? [];
  if (field === 'protect') return t('Never change {0}', value);
  if (field === 'forbid') return t('No added line may match {0}', value);
  return field === 'max_changed_lines' ? t('At most {0} changed lines', value) : rule;
}

function rulesOf({ protect, forbid, maxChangedLines }: Plan): string[] {
  return [
    ...protect.map((glob) => `protect: ${glob}`),
    ...forbid.map((pattern) => `forbid: ${pattern}`),
    ...(maxChangedLines === undefined ? [] : [`max_changed_lines: ${maxChangedLines}`]),
  ].map(ruleInWords);
}

function PlanBody({ plan }: { plan: Plan }): JSX.Element {
  return (
    <>
      {plan.summary !== '' && <Markdown text={plan.summary} />}
      {plan.steps.length > 0 && (
        <Part title={t('Steps')}>
          <Steps steps={plan.steps} />
        </Part>
      )}
      <PlanFiles files={plan.files} />
      <Bullets title={t('Constraints')} lines={plan.constraints} />
      <Bullets title={t('Decisions')} lines={plan.decisions} />
      <Rows title={t('Rules')} of={rulesOf(plan)}>
        {(rule) => (
          <>
            <Icon name="shield" tone="muted" />
            <span>{rule}</span>
          </>
        )}
      </Rows>
      <Rows title={t('Checks')} of={plan.checks}>
        {(check) => (
          <>
            <Icon name="beaker" tone="muted" />
            <code>{check}</code>
          </>
        )}
      </Rows>
    </>
  );
}

export function PlanView(props: {
  path: string;
  plan: Plan;
  asking?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  const open = (
    <IconButton icon="go-to-file" label={t('Open the plan file')} onClick={runs('baton.openReference', props.path)} />
  );
  return (
    <Card icon="checklist" title={props.plan.title} tone={props.asking ? 'asking' : undefined} aside={open}>
      <PlanBody plan={props.plan} />
      {props.children}
    </Card>
  );
}

export function PlanCard({ item: { path, plan, state, offered } }: { item: PlanItem }): JSX.Element {
  if (state === 'replaced') {
    const summary = (
      <>
        <Icon name="checklist" />
        <span class="verb">{t('Earlier plan')}</span>
        <span class="clip">{plan.title}</span>
      </>
    );
    return (
      <Fold summary={summary}>
        <PlanBody plan={plan} />
      </Fold>
    );
  }
  return (
    <PlanView path={path} plan={plan}>
      {offered && (
        <div class="actions">
          <Button icon="arrow-right" onClick={does({ type: 'handOff', path })}>
            {t('Hand off to implementer')}
          </Button>
        </div>
      )}
    </PlanView>
  );
}
