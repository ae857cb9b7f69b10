import { MAX_MESSAGE_LENGTH } from '../../core/constants';
import { BatonError } from '../../core/baton-error';
import type { UserMessage } from '../../core/engine';
import type { EventOf } from '../../core/events';
import { t } from '../../core/l10n';
import type { Answer } from '../../core/question';
import type { RunState } from '../../core/state';
import { findName, noSuchAgent } from '../../definitions/names';
import type { Services } from '../services/services';
import { capture } from './capture';

/** The answer, if any, that a typed message gives to an open question. `consumed`: it is nothing but that answer. */
export function answerIn(
  { question, task }: EventOf<'asked'>,
  text: string,
  state: RunState,
): { answer: Answer; consumed: boolean } | undefined {
  if (question.kind === 'question' || question.kind === 'human')
    return { answer: { choice: 'text', text }, consumed: true };
  if (question.kind === 'limit' && (question.limit === 'cost' || question.limit === 'price')) return undefined;
  if (question.kind === 'limit' || question.kind === 'circle' || question.kind === 'rut')
    return { answer: { choice: 'yes' }, consumed: false };
  const inCall = state.tasks.get(task)?.phase.kind === 'acting';
  return inCall && question.kind !== 'unknown' && question.kind !== 'trust'
    ? { answer: { choice: 'no' }, consumed: false }
    : undefined;
}

/** The event for a message, with the content of its attachments. Throws if it cannot be sent. */
export async function checkedMessage(
  services: Services,
  state: RunState,
  { text, references = [], quick, to }: UserMessage,
): Promise<Omit<EventOf<'user_message'>, 'seq' | 'time' | 'task'>> {
  if (!text.trim() && references.length === 0 && to === undefined)
    throw new BatonError('usage', t('The message is empty. Say what you want done.'));
  if (text.length > MAX_MESSAGE_LENGTH)
    throw new BatonError('usage', t('The message is over 2 million characters. Attach it as a file instead.'));
  await services.keys.refresh();
  services.privacy.refresh();
  const captured = await Promise.all(references.map((reference) => capture(services, reference)));
  return {
    type: 'user_message',
    text,
    references: captured,
    quick: quick || undefined,
    to: to === undefined ? undefined : stepFor(services, state, to),
  };
}

/** Whether the run failed before any model answered this very message. Giving it again then means "try again". */
export function repeatsFailedMessage(
  { status, events }: RunState,
  { text, references, to }: Pick<EventOf<'user_message'>, 'text' | 'references' | 'to'>,
): boolean {
  const last = events.findLast(({ type }) => type === 'user_message' || type === 'reply');
  const keyOf = (list: typeof references): string =>
    JSON.stringify(list.map(({ target, lines, hash }) => [target, lines, hash]));
  if (status !== 'failed' || last?.type !== 'user_message') return false;
  return last.text === text && last.to === to && keyOf(last.references) === keyOf(references);
}

function stepFor(services: Services, state: RunState, name: string): string {
  const steps = Object.entries(state.main.chain.steps);
  const agents = [...services.catalog().agents.keys()];
  const agent = findName(name, agents);
  const found =
    findName(
      name,
      steps.map(([step]) => step),
    ) ??
    steps.find(([, step]) => step.agent === agent)?.[0] ??
    agent;
  if (found !== undefined) return found;
  throw new BatonError('usage', noSuchAgent(name, agents));
}
