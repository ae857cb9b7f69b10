import type { JSX } from 'preact';
import { t } from '../../../../core/l10n';
import { slashCommands } from '../../../chat/slash-commands';
import { Card } from '../cards/card';
import { IconButton } from '../controls';

export function Help({ onClose }: { onClose: () => void }): JSX.Element {
  const entries = [
    ['@', t('Add a file, folder, symbol, URL, earlier run or MCP resource')],
    ['@diff', t('Uncommitted changes')],
    ['@problems', t('Errors in the workspace')],
    ['@selection', t('The text selected in the editor')],
    ['@planner', t('At the start of a message, hand over to that agent')],
    ...slashCommands().map(({ name, description }) => [`/${name}`, description]),
    ['Shift+Enter', t('Start a new line')],
    ['Shift', t('Hold it while dragging files here from the explorer')],
  ];
  return (
    <Card icon="question" title={t('Help')} aside={<IconButton icon="close" label={t('Dismiss')} onClick={onClose} />}>
      <dl class="help" tabIndex={0}>
        {entries.map(([typed, meaning]) => (
          <div key={typed}>
            <dt>
              <code>{typed}</code>
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
