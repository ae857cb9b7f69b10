import { BatonError } from '../core/baton-error';
import type { SentRequest } from '../core/engine';
import type { Block, EventOf, RunEvent } from '../core/events';
import { t } from '../core/l10n';
import type { Message } from '../core/model';

/** The message that a block stands for. Requests and "what was sent" are both made of these. */
export function blockMessage(events: readonly RunEvent[], thread: EventOf<'thread_started'>, block: Block): Message {
  const source = block.seq === undefined ? undefined : events[block.seq - 1];
  if (source?.type === 'reply') {
    // Signed reasoning holds only behind the prefix that it was made with, and beside unchanged words.
    const intact = source.seq > thread.seq && block.text === undefined && block.arguments === undefined;
    return {
      role: 'assistant',
      text: block.text ?? source.text,
      calls: source.calls.map((call, index) => ({ ...call, arguments: block.arguments?.[index] ?? call.arguments })),
      replay: intact ? source.replay : undefined,
    };
  }
  if (source?.type === 'tool_result') {
    const { callId, name, outcome } = source;
    return { role: 'tool', callId, name, text: block.text ?? source.text, isError: outcome !== 'ok' };
  }
  return { role: 'user', text: block.text ?? '', images: block.images };
}

export function sentRequest(events: readonly RunEvent[], seq: number): SentRequest {
  const call = events[seq - 1];
  if (call?.type === 'side_call') {
    const { agent, model, url, system } = call;
    return { seq, agent, model, url, system, tools: [], messages: [{ role: 'user', text: call.sent }] };
  }
  if (call?.type === 'request') {
    const own = events
      .slice(0, seq)
      .filter((event) => event.task === call.task && 'step' in event && event.step === call.step);
    const thread = own.findLast((event) => event.type === 'thread_started');
    if (thread) {
      const blocks = own.flatMap((event) => (event.type === 'request' && event.seq > thread.seq ? event.blocks : []));
      const messages = blocks.map((block) => blockMessage(events, thread, block));
      return {
        seq,
        agent: call.agent,
        model: call.model,
        url: thread.url,
        system: thread.system,
        tools: thread.tools,
        messages,
      };
    }
  }
  throw new BatonError('usage', t('Event {0} of this run is no model call.', seq));
}
