import type { Response, ResponseOutputItem, ResponseStreamEvent } from 'openai/resources/responses/responses';
import * as z from 'zod';
import { shortHash } from '../../core/hash';
import type { Message } from '../../core/model';
import type { Draft } from '../draft';
import { mapPaced } from '../../core/pace';
import type { Address } from '../http/endpoint';
import { endedEarly, refusalOf } from '../http/service-error';
import { jsonBody, jsonItems, withCommas } from '../json';
import { type Adapter, once, type Turn } from './adapter';
import { type Layout, type Part, partsOf } from './layout';
import { openAiClient } from './openai-client';
import { converses, isReasoningModel, openAiEffort, openAiTraits, splitUsage } from './openai-models';

const MIN_OUTPUT = 16;

const Listing = z.object({ data: z.array(z.object({ id: z.string() })) });

function replyItem(part: Part): object {
  if ('signed' in part) return part.signed;
  if ('call' in part) {
    const { id: call_id, name, arguments: json } = part.call;
    return { type: 'function_call', id: part.id, call_id, name, arguments: json };
  }
  const { id, phase, text } = part;
  if (!id) return { role: 'assistant', phase, content: text };
  const content = [{ type: 'output_text', text, annotations: [] }];
  return { type: 'message', id, role: 'assistant', status: 'completed', phase, content };
}

function itemsOf(message: Message): object[] {
  if (message.role === 'assistant') return partsOf(message).map(replyItem);
  if (message.role === 'tool') return [{ type: 'function_call_output', call_id: message.callId, output: message.text }];
  if (!message.images?.length) return [{ role: 'user', content: message.text }];
  const images = message.images.map(({ mediaType, base64 }) => ({
    type: 'input_image',
    image_url: `data:${mediaType};base64,${base64}`,
    detail: 'auto',
  }));
  return [{ role: 'user', content: [...images, { type: 'input_text', text: message.text }] }];
}

const encode = (message: Message): Buffer => jsonItems(itemsOf(message));

function fieldsOf({ request, quirks }: Turn): object {
  const { model, system, tools, cacheKey } = request;
  const reasons = isReasoningModel(model);
  const effort = openAiEffort(model, request.effort);
  const summary = effort === 'none' || quirks.has('no-summary') ? undefined : 'auto';
  return {
    model,
    stream: true,
    store: false,
    max_output_tokens: Math.max(MIN_OUTPUT, request.maxOutput),
    reasoning: reasons && !quirks.has('no-effort') && (effort ?? summary) ? { effort, summary } : undefined,
    temperature: !reasons || effort === 'none' ? request.temperature : undefined,
    prompt_cache_key: quirks.has('no-cache-hints') ? undefined : shortHash(cacheKey),
    instructions: system || undefined,
    tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', ...tool, strict: false })) : undefined,
  };
}

/** Item ids go back only beside the reasoning that they followed; alone, they are refused. */
function layoutOf(items: readonly ResponseOutputItem[]): Layout | undefined {
  const reasoning = items.filter((item) => item.type === 'reasoning');
  const signed = reasoning.length > 0 && reasoning.every((item) => item.encrypted_content);
  if (!signed && !items.some((item) => item.type === 'message' && item.phase)) return undefined;
  return items.flatMap((item): Layout => {
    const id = signed ? (item.id ?? undefined) : undefined;
    if (item.type === 'function_call') return [{ call: true, id }];
    if (item.type === 'message') return [{ text: textOf(item).length, id, phase: item.phase ?? undefined }];
    if (item.type !== 'reasoning' || !signed) return [];
    return [{ signed: { type: 'reasoning', id, summary: item.summary, encrypted_content: item.encrypted_content } }];
  });
}

function textOf(item: ResponseOutputItem): string {
  if (item.type !== 'message') return '';
  return item.content.map((part) => (part.type === 'refusal' ? part.refusal : part.text)).join('');
}

function conclude(response: Response, streamed: ResponseOutputItem[], draft: Draft): void {
  const items = response.output?.length ? response.output : streamed;
  if (!draft.hasText) draft.addText(items.map(textOf).join(''));
  for (const item of items) if (item.type === 'function_call') draft.calls.push(item);
  if (response.status === 'incomplete')
    draft.stop = response.incomplete_details?.reason === 'content_filter' ? 'refusal' : 'length';
  draft.replay = layoutOf(items);
  if (!response.usage) return;
  const { input_tokens, output_tokens, input_tokens_details: cache } = response.usage;
  draft.usage = splitUsage(input_tokens, output_tokens, cache?.cached_tokens, cache?.cache_write_tokens);
}

async function read(events: AsyncIterable<ResponseStreamEvent>, draft: Draft): Promise<void> {
  const items: ResponseOutputItem[] = [];
  for await (const event of events) {
    switch (event.type) {
      case 'response.output_text.delta':
        draft.addText(event.delta);
        break;
      case 'response.refusal.delta':
        draft.stop = 'refusal';
        draft.addText(event.delta);
        break;
      case 'response.reasoning_summary_part.added':
        if (event.summary_index > 0) draft.addThinking('\n\n');
        break;
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        draft.addThinking(event.delta);
        break;
      case 'response.output_item.done':
        items.push(event.item);
        break;
      case 'response.completed':
      case 'response.incomplete':
        return conclude(event.response, items, draft);
      case 'response.failed':
        throw refusalOf(event.response.error);
      case 'error':
        throw refusalOf(event);
      default:
    }
  }
  throw endedEarly();
}

/** OpenAI's Responses format, with nothing stored at the service. */
export function responsesAdapter(address: Address): Adapter {
  const client = openAiClient(address);
  return {
    async list(link) {
      const { data } = Listing.parse(await client.get('/models', link));
      return data.filter(({ id }) => converses(id)).map(({ id }) => ({ name: id }));
    },
    describe: (model) => Promise.resolve(openAiTraits(model)),
    sender() {
      const bytesOf = once<Message, Buffer>();
      return async (turn) => {
        const input = await mapPaced(turn.request.messages, (message) => bytesOf(message, encode));
        const body = jsonBody(fieldsOf(turn), 'input', withCommas(input));
        await read(await client.stream('/responses', body, turn.link), turn.draft);
      };
    },
  };
}
