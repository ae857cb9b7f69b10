import type { JSX } from 'preact';
import { t } from '../../../../core/l10n';
import { focusComposer } from '../controls';

/** After a finished change: whether the next message begins a run of its own, or stays with this plan. */
export function NextMessage({ isNew, onChoose }: { isNew: boolean; onChoose: (isNew: boolean) => void }): JSX.Element {
  const choice = (value: boolean, label: string, title: string): JSX.Element => (
    <button
      type="button"
      class="quiet"
      title={title}
      aria-pressed={isNew === value}
      onClick={() => {
        onChoose(value);
        focusComposer();
      }}
    >
      {label}
    </button>
  );
  return (
    <div class="next-message" role="group" aria-label={t('Your next message')}>
      {choice(true, t('New change'), t('Gets its own plan, verdict and Undo'))}
      {choice(false, t('Follow up'), t('Stays with this plan and its verdict'))}
    </div>
  );
}
