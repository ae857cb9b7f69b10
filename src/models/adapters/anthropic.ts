import type Anthropic from '@anthropic-ai/sdk';
import type { RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages';
import * as z from 'zod';
import { parseJson } from '../../core/json';
import type { Effort, Message } from '../../core/model';
import type { ReplyBuilder } from '../reply-builder';
import { loadAlone, mapPaced } from '../../core/pace';
import type { Address } from '../http/endpoint';
import { SDK_OPTIONS, sentOver } from '../http/exchange';
import { endedEarly } from '../http/service-error';
import { COMMA, jsonBody, jsonItems } from '../json';
import { type Adapter, type ListedName, memoize, type ModelTraits, type FittedCall } from './adapter';
import { setFinishReason } from './finish-reason';
import { type ReplyOrder, type Part, partsOf } from './reply-order';

const MAX_LISTED = 5000;
const MIN_BUDGET = 1024;
const BUDGETS: Record<Effort, number> = { none: 0, low: 2048, medium: 8192, high: 16_384, max: 32_000 };

const OPEN = {
  user: Buffer.from('{"role":"user","content":['),
  assistant: Buffer.from('{"role":"assistant","content":['),
};
const CLOSE = Buffer.from(']}');

const Support = z.object({ supported: z.boolean() }).nullish();
const Described = z.object({
  max_input_tokens: z.number().positive().nullish().catch(undefined),
  max_tokens: z.number().positive().nullish().catch(undefined),
  capabilities: z
    .object({
      image_input: Support,
      effort: z.object({ max: Support }).nullish(),
      thinking: z.object({ types: z.object({ adaptive: Support }) }).nullish(),
    })
    .nullish()
    .catch(undefined),
});

function traitsOf(model: string, described: unknown): ModelTraits {
  const { max_input_tokens, max_tokens, capabilities } = Described.safeParse(described).data ?? {};
  const adaptive =
    capabilities?.thinking?.types.adaptive?.supported ?? !/-3[-.]|-4([-.][015])?([-@]\d{8}.*)?$/.test(model);
  return {
    window: max_input_tokens ?? 200_000,
    maxOutput: max_tokens ?? 32_000,
    vision: capabilities?.image_input?.supported,
    needsThinkingBudget: !adaptive,
    lacksMaxEffort: capabilities?.effort?.max?.supported === false,
  };
}

function replyBlocks(part: Part): object[] {
  if ('signed' in part) return [part.signed];
  if ('text' in part) return part.text.trim() ? [{ type: 'text', text: part.text }] : [];
  return [{ type: 'tool_use', id: part.call.id, name: part.call.name, input: parseJson(part.call.arguments) }];
}

function blocksOf(message: Message): object[] {
  if (message.role === 'assistant') return partsOf(message).flatMap(replyBlocks);
  if (message.role === 'tool')
    return [
      {
        type: 'tool_result',
        tool_use_id: message.callId,
        content: message.text,
        is_error: message.isError || undefined,
      },
    ];
  const images = (message.images ?? []).map(({ mediaType, base64 }) => ({
    type: 'image',
    source: { type: 'base64', media_type: mediaType, data: base64 },
  }));
  return [...images, { type: 'text', text: message.text }];
}

const encode = (message: Message): Buffer => jsonItems(blocksOf(message));

/** Joins neighbouring messages of one role: tool results and the user's text after them must be one message. */
function turnsOf(messages: readonly (readonly [Message['role'], Buffer])[]): Buffer[] {
  const parts: Buffer[] = [];
  let open: Buffer | undefined;
  for (const [role, bytes] of messages) {
    const opening = role === 'assistant' ? OPEN.assistant : OPEN.user;
    if (opening === open) parts.push(COMMA);
    else if (open) parts.push(CLOSE, COMMA, opening);
    else parts.push(opening);
    parts.push(bytes);
    open = opening;
  }
  return open ? [...parts, CLOSE] : parts;
}

/** With a budget, thinking cannot begin in the middle of a run of tool calls that began without it. */
function mayThink(messages: readonly Message[]): boolean {
  let opening: Message | undefined;
  for (let at = messages.length - 1; at >= 0; at--) {
    const message = messages[at];
    if (message?.role !== 'assistant') continue;
    if (message.calls.length === 0) break;
    opening = message;
  }
  return opening?.role !== 'assistant' || partsOf(opening).some((part) => 'signed' in part);
}

function thinkingOf({ request: { effort, maxOutput, messages }, traits, quirks }: FittedCall): object {
  if (quirks.has('no-effort')) return {};
  if (traits.needsThinkingBudget) {
    const budget_tokens = Math.min(BUDGETS[effort ?? 'none'], Math.floor(maxOutput / 2));
    return budget_tokens >= MIN_BUDGET && mayThink(messages) ? { thinking: { type: 'enabled', budget_tokens } } : {};
  }
  // The newest models refuse to have thinking switched off.
  if (effort === 'none') return { output_config: { effort: 'low' } };
  const level = effort === 'max' && traits.lacksMaxEffort ? 'high' : effort;
  return { thinking: { type: 'adaptive', display: 'summarized' }, output_config: level && { effort: level } };
}

function fieldsOf(call: FittedCall): object {
  const { model, system, tools, maxOutput } = call.request;
  const cache_control = call.quirks.has('no-cache-hints') ? undefined : { type: 'ephemeral' };
  // Without it the service holds each argument back until it is whole, and a long file looks like a dead stream.
  const eager_input_streaming = call.quirks.has('no-eager-streaming') ? undefined : true;
  const specs = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: parameters,
    eager_input_streaming,
  }));
  return {
    model,
    stream: true,
    max_tokens: maxOutput,
    ...thinkingOf(call),
    // The top-level mark caches the whole history. The one on `system` lets other runs reuse the instructions.
    cache_control,
    tools: specs.length > 0 ? specs : undefined,
    system: system.trim() ? [{ type: 'text', text: system, cache_control }] : undefined,
  };
}

/** Blocks are put together here: the SDK's helper makes cut-off arguments look whole. */
async function read(events: AsyncIterable<RawMessageStreamEvent>, reply: ReplyBuilder): Promise<void> {
  const order: ReplyOrder = [];
  let signed = { type: 'thinking', thinking: '', signature: '' };
  let text = { text: 0 };
  let call = { name: '', arguments: '' };
  let wholeInput: unknown;
  const addText = (delta: string): void => {
    text.text += delta.length;
    reply.addText(delta);
  };
  for await (const event of events) {
    if (event.type === 'content_block_start') {
      const block = event.content_block;
      if (block.type === 'thinking') order.push({ signed: (signed = { ...block }) });
      else if (block.type === 'redacted_thinking') order.push({ signed: { ...block } });
      else if (block.type === 'text') {
        order.push((text = { text: 0 }));
        addText(block.text);
      } else if (block.type === 'tool_use') {
        order.push({ call: true });
        reply.calls.push((call = { name: block.name, arguments: '' }));
      }
      wholeInput = block.type === 'tool_use' ? block.input : undefined;
    } else if (event.type === 'content_block_stop') {
      // Some gateways give the whole input at the start, and no deltas.
      if (wholeInput) call.arguments ||= JSON.stringify(wholeInput);
    } else if (event.type === 'content_block_delta') {
      const { delta } = event;
      if (delta.type === 'text_delta') addText(delta.text);
      else if (delta.type === 'input_json_delta') call.arguments += delta.partial_json;
      else if (delta.type === 'signature_delta') signed.signature = delta.signature;
      else if (delta.type === 'thinking_delta') {
        signed.thinking += delta.thinking;
        reply.addThinking(delta.thinking);
      }
    } else if (event.type === 'message_start' || event.type === 'message_delta') {
      const counts = event.type === 'message_start' ? event.message.usage : event.usage;
      const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = reply.usage ?? {};
      reply.usage = {
        input: counts?.input_tokens ?? input,
        output: counts?.output_tokens ?? output,
        cacheRead: counts?.cache_read_input_tokens ?? cacheRead,
        cacheWrite: counts?.cache_creation_input_tokens ?? cacheWrite,
      };
      if (event.type === 'message_start') continue;
      const { stop_reason, stop_details } = event.delta;
      setFinishReason(reply, stop_reason);
      // A classifier has cut the reply off, so what came before is no answer.
      if (stop_details)
        reply.abnormalFinish = `refusal: ${stop_details.explanation ?? stop_details.category ?? 'no reason given'}`;
    } else if (event.type === 'message_stop') {
      const thoughts = order.flatMap((slot) => ('signed' in slot ? [slot.signed] : []));
      if (thoughts.length > 0 && thoughts.every((block) => block.signature || block.data)) reply.replay = order;
      return;
    }
  }
  throw endedEarly();
}

export function anthropicAdapter(address: Address): Adapter {
  let client: Promise<Anthropic> | undefined;
  const load = (): Promise<Anthropic> =>
    (client ??= loadAlone(() => import('@anthropic-ai/sdk')).then(
      ({ Anthropic }) =>
        new Anthropic({ ...SDK_OPTIONS, baseURL: address.url, streamIdleTimeout: null, openTelemetry: false }),
    ));
  return {
    async list(transport) {
      const listed: ListedName[] = [];
      for await (const { id, created_at, lifecycle } of (await load()).models.list(
        { limit: 1000 },
        sentOver(transport),
      )) {
        if (lifecycle === 'retired') continue;
        const released = Date.parse(created_at) / 1000 || undefined;
        if (listed.push({ name: id, released, deprecated: lifecycle === 'deprecated' }) === MAX_LISTED) break;
      }
      return listed;
    },
    async describe(model, transport) {
      // A gateway may not describe its models; the first request shows whether it has this one.
      const described = await (await load()).models.retrieve(model, {}, sentOver(transport)).catch(() => undefined);
      return traitsOf(model, described);
    },
    sender() {
      const bytesOf = memoize<Message, Buffer>();
      return async (call) => {
        const { messages } = call.request;
        const turns = turnsOf(await mapPaced(messages, (message) => [message.role, bytesOf(message, encode)] as const));
        const body = jsonBody(fieldsOf(call), 'messages', turns);
        const options = { body, stream: true, ...sentOver(call.transport) };
        await read(await (await load()).post('/v1/messages', options), call.reply);
      };
    },
  };
}
