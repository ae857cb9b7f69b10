import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Failure } from '../../../core/errors';
import { t } from '../../../core/l10n';
import type { Item } from '../../chat/items';
import type { Chip, ItemPatch, RunView, Setup } from '../../chat/protocol';
import { FailureCard } from './cards/failure';
import { Composer } from './composer/composer';
import { useDrop } from './composer/drop';
import { Working } from './controls';
import { showFailure, post, usePageEvents } from './host';
import { Log } from './log/log';
import { RunStrip } from './run-strip';
import { Welcome } from './welcome';

interface Shown {
  run: RunView | undefined;
  /** In order of their ids. */
  items: Item[];
  earlier: boolean;
}

function patched(items: Item[], patch: ItemPatch): Item[] {
  if (!patch.reset && patch.items.length === 0) return items;
  const all = patch.reset ? patch.items : [...items, ...patch.items];
  return [...new Map(all.map((item) => [item.id, item])).values()].sort((a, b) => a.id - b.id);
}

const isGoing = (run: RunView | undefined): boolean => run?.activity === 'working' || run?.activity === 'elsewhere';

function announcement(run: RunView | undefined): string {
  if (!run) return '';
  if (run.questions.length > 0) return t('A run is waiting for you');
  if (isGoing(run)) return t('{0} is working', run.agent);
  return run.activity === 'idle' ? (run.headline ?? t('{0} has finished', run.agent)) : t('Stopped.');
}

export function App(): JSX.Element {
  const [shown, setShown] = useState<Shown>();
  const [setup, setSetup] = useState<Setup>();
  const [chips, setChips] = useState<Chip[]>([]);
  const [failure, setFailure] = useState<Failure>();
  const dropping = useDrop();
  usePageEvents((update) => {
    if (update.type === 'setup') setSetup(update.setup);
    if (update.type === 'chips') setChips(update.chips);
    if (update.type === 'failure') setFailure(update.failure);
    if (update.type !== 'run') return;
    const { run, patch } = update;
    setShown((before) => ({ run, items: patched(before?.items ?? [], patch), earlier: patch.earlier }));
  });
  useEffect(() => void post({ type: 'ready' }), []);

  const run = shown?.run;
  return (
    <Working.Provider value={isGoing(run)}>
      <main class={dropping ? 'dropping' : undefined}>
        <h1 class="screen-reader-only">{t('Baton chat')}</h1>
        {shown && run ? (
          <Log key={run.id} run={run} items={shown.items} earlier={shown.earlier} buttons={setup?.buttons[run.agent]} />
        ) : (
          <div class="scroller">{shown && setup && <Welcome setup={setup} />}</div>
        )}
        {/* Without a key, Preact would reuse this element for the welcome, and lose the unsent message. */}
        <div key="dock" class="dock">
          {failure && <FailureCard failure={failure} onDismiss={() => showFailure(undefined)} />}
          {run && <RunStrip run={run} />}
          <Composer run={run} setup={setup} chips={chips} />
        </div>
        <p class="screen-reader-only" role="status">
          {announcement(run)}
        </p>
      </main>
    </Working.Provider>
  );
}
