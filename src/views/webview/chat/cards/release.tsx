import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { t } from '../../../../core/l10n';
import { FileLink, TextBox } from '../controls';
import { Card, Part } from './card';
import { type Asking, Choices } from './choices';

/** Plain text, never Markdown: drawing it could hide some of what leaves. */
export function Release({ question, answer }: Asking<'release'>): JSX.Element {
  const [edits, setEdits] = useState<Record<string, string>>({});
  return (
    <Card icon="unlock" tone="asking" title={t('Release to {0}?', question.destination)}>
      <p class="muted">
        {t('This comes from private work. Of that work, only what you release here leaves this machine.')}
      </p>
      {question.parts.map(({ id, label, text, editable }) => (
        <Part key={id} title={label}>
          {editable ? (
            <TextBox
              label={label}
              value={edits[id] ?? text}
              onText={(edited) => setEdits({ ...edits, [id]: edited })}
            />
          ) : (
            <pre class="output" tabIndex={0}>
              {text}
            </pre>
          )}
          {id.startsWith('artifact:') && (
            <p class="meta">
              <FileLink path={label}>{t('The whole file is released. Open it')}</FileLink>
            </p>
          )}
        </Part>
      ))}
      <Choices
        of={[
          [t('Release'), 'yes'],
          [t('Keep private'), 'no'],
        ]}
        answer={({ choice }) => answer(choice === 'yes' ? { choice, edits } : { choice })}
      />
    </Card>
  );
}
