import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { MAX_MESSAGE_LENGTH } from '../../../../core/constants';
import { t } from '../../../../core/l10n';
import type { Chip, Completion, RunView, Setup } from '../../../chat/protocol';
import { slashCommands, splitSlash } from '../../../chat/slash-commands';
import { mentionOf } from '../../../chat/typed-mentions';
import { Icon } from '../../shared/icon';
import { AttachmentChip, Button, focusComposer, IconButton, TextBox, useSingleAction } from '../controls';
import { count } from '../format';
import { request, broadcast, showFailure, post, usePageEvents } from '../host';
import { pasteImages } from './drop';
import { Help } from './help';
import { ChainPicker, ModelPickers, NextMessage } from './pickers';
import { Suggestions, triggerAt, useCompletions } from './suggestions';

function placeholderFor(run: RunView | undefined, setup: Setup | undefined, isNew: boolean): string {
  if (isNew || run?.onlyVerified) return t('Describe a new change');
  if (!run) return setup?.chain === 'code' ? t('Describe a change') : t('Describe the task');
  if (run.questions.some(({ question }) => question.kind === 'approval' && question.plan))
    return t('Reply to revise the plan');
  return run.activity === 'working' ? t('Steer {0}', run.agent) : t('Reply to {0}', run.agent);
}

/** What sending a message does to an open question, where that may come as a surprise. */
function hintFor(run: RunView | undefined): string | undefined {
  const effects = run?.questions.map(({ onMessage }) => onMessage) ?? [];
  if (effects.includes('declines'))
    return t('Sending a message declines the request above. To allow it, use its buttons.');
  if (effects.includes('answers')) return t('Your message answers the question above.');
  return effects.includes('waits') ? t('Your message will wait until you have answered above.') : undefined;
}

function Chips({ chips }: { chips: Chip[] }): JSX.Element {
  const remove = (key: string): void => {
    focusComposer();
    void request({ type: 'detach', key });
  };
  return (
    <ul class="chips" aria-label={t('Context')}>
      {chips.map((chip) => (
        <AttachmentChip key={chip.key} of={chip}>
          {chip.tokens !== undefined && (
            <span class="meta" title={t('{0} tokens', chip.tokens)}>
              {count(chip.tokens)}
            </span>
          )}
          <IconButton icon="close" label={t('Remove {0}', chip.label)} onClick={() => remove(chip.key)} />
        </AttachmentChip>
      ))}
    </ul>
  );
}

export function Composer({ run, setup, chips }: { run?: RunView; setup?: Setup; chips: Chip[] }): JSX.Element {
  const box = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState('');
  /** Undefined while no suggestions are wanted. */
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(0);
  const [helping, setHelping] = useState(false);
  /** The run for which the user has chosen to follow up. */
  const [followed, setFollowed] = useState<string>();
  const isQuick = splitSlash(text)?.name === 'quick';
  const addressed = run !== undefined && (setup?.agents ?? []).some(({ name }) => text.includes(mentionOf(name)));
  const isNew = run?.finished === true && !addressed && (isQuick || followed !== run.id);
  const [sending, attempt] = useSingleAction();
  const trigger = caret === undefined ? undefined : triggerAt(text, caret);
  const { completions, fresh } = useCompletions(trigger);
  const selected = Math.min(active, completions.length - 1);
  const current = (): string => box.current?.value ?? '';

  const typed = (next: string): void => {
    setText(next);
    setCaret(box.current?.selectionStart);
    setActive(0);
    post({ type: 'draft', text: next });
  };
  const write = (next: string, at = next.length): void => {
    if (!box.current) return;
    box.current.value = next;
    box.current.setSelectionRange(at, at);
    typed(next);
    setCaret(undefined);
  };

  /** The text stays in the box until the host has taken it, so no failure can lose it. */
  const send = (): void => {
    const message = current();
    if (message.trim() === '') return;
    if (message.length > MAX_MESSAGE_LENGTH) {
      return showFailure({
        code: 'usage',
        message: t('This message is too long. Save it as a file, and add that with @.'),
      });
    }
    const slash = splitSlash(message);
    setHelping(slash?.name === 'help');
    if (slash?.rest === '' && slashCommands().some(({ name, needsText }) => name === slash.name && !needsText)) {
      if (slash.name !== 'help') void request({ type: 'send', text: message });
      return write('');
    }
    attempt(async () => {
      if (!(await request({ type: 'send', text: message, newChange: isNew }))) return;
      if (current().startsWith(message)) write(current().slice(message.length).trimStart());
      broadcast({ type: 'sent' });
    });
  };

  const pick = ({ insert, reference }: Completion, submit: boolean): void => {
    if (!trigger) return;
    const before = `${text.slice(0, trigger.start)}${insert} `;
    write(before + text.slice(caret).replace(/^ /, ''), before.length);
    if (reference) void request({ type: 'attach', reference });
    if (submit && slashCommands().some(({ name, needsText }) => `/${name}` === current().trim() && !needsText)) send();
  };

  const onKey = ({ key, shiftKey }: KeyboardEvent): boolean => {
    const completion = completions[selected];
    if (key === 'Escape' && (completion || helping)) {
      setCaret(undefined);
      setHelping(false);
    } else if (!completion || shiftKey) {
      return false;
    } else if (key === 'ArrowDown' || key === 'ArrowUp') {
      setActive((selected + (key === 'ArrowDown' ? 1 : completions.length - 1)) % completions.length);
    } else if (key === 'Enter' || key === 'Tab') {
      if (fresh) pick(completion, key === 'Enter');
    } else {
      if (['ArrowLeft', 'ArrowRight', 'Home', 'End'].includes(key)) setCaret(undefined);
      return false;
    }
    return true;
  };

  const mention = (): void => {
    focusComposer();
    write(`${current()}${/\S$/.test(current()) ? ' ' : ''}@`);
    setCaret(current().length);
  };
  const stop = (): void => {
    focusComposer();
    void request({ type: 'stop' });
  };

  usePageEvents((update) => {
    if (update.type === 'draft' && current() === '') write(update.text);
    if (update.type === 'prefill') write([update.text, current()].filter(Boolean).join('\n\n'));
    if (update.type === 'prefill' || update.type === 'focus') focusComposer();
  });
  useLayoutEffect(() => {
    const onFocus = (): void => {
      if (document.activeElement === document.body) focusComposer();
    };
    window.addEventListener('focus', onFocus);
    return () => window.removeEventListener('focus', onFocus);
  }, []);

  const hint = hintFor(run);
  const suggesting = completions.length > 0;
  return (
    <>
      {helping && <Help onClose={() => setHelping(false)} />}
      <div class="composer">
        {suggesting && (
          <Suggestions of={completions} active={selected} onPick={(completion) => pick(completion, true)} />
        )}
        {run?.finished && <NextMessage isNew={isNew} onChoose={(chosen) => setFollowed(chosen ? undefined : run.id)} />}
        {hint && (
          <p id="message-hint" class="meta hint">
            {hint}
          </p>
        )}
        {chips.length > 0 && <Chips chips={chips} />}
        <TextBox
          id="message"
          label={t('Message')}
          placeholder={placeholderFor(run, setup, isNew)}
          value={text}
          boxRef={box}
          aria-describedby={hint && 'message-hint'}
          aria-autocomplete="list"
          aria-controls={suggesting ? 'suggestions' : undefined}
          aria-activedescendant={suggesting ? `suggestion-${selected}` : undefined}
          onText={typed}
          onKey={onKey}
          onSubmit={send}
          onPaste={pasteImages}
          onBlur={() => setCaret(undefined)}
          onClick={() => setCaret(undefined)}
        />
        <div class="toolbar">
          <div class="pickers">
            <IconButton icon="mention" label={t('Add context')} onClick={mention} />
            {setup?.folder && <ChainPicker setup={setup} />}
          </div>
          {run?.activity === 'working' && (
            <Button icon="debug-stop" title={t('Stop')} onClick={stop}>
              <span class="wide-only">{t('Stop')}</span>
            </Button>
          )}
          <button
            type="button"
            class="primary send"
            title={t('Send')}
            aria-label={t('Send')}
            disabled={text.trim() === ''}
            onClick={send}
          >
            <Icon name={sending ? 'loading' : 'arrow-up'} spin={sending} />
          </button>
        </div>
      </div>
      {setup && <ModelPickers setup={setup} />}
    </>
  );
}
