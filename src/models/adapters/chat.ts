import { parseJson } from '../../core/json';
import type { Effort, Message } from '../../core/model';
import { mapPaced } from '../../core/pace';
import type { Address } from '../http/endpoint';
import { jsonBody, jsonItems, withCommas } from '../json';
import type { Quirk } from '../quirks';
import { type Adapter, memoize, type FittedCall } from './adapter';
import { ChatReplay, readChat } from './chat-stream';
import { describeAtGateway, listModels } from './gateway-listing';
import { openAiClient } from './openai-client';
import { gptVersion, openAiEffort } from './openai-models';

/** Gemini's documented stand-in for calls that another model made. */
const SKIP_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };
const CACHE_MARK = { cache_control: { type: 'ephemeral' } };
const FILLER_REPLY: Message = { role: 'assistant', text: 'I have the results.', calls: [] };

function replyOf({ text, calls, replay }: Extract<Message, { role: 'assistant' }>, quirks: ReadonlySet<Quirk>): object {
  const own = replay && ChatReplay.safeParse(parseJson(replay.data)).data;
  const tool_calls = calls.map(({ id, name, arguments: json }, index) => ({
    id,
    type: 'function',
    function: { name, arguments: json },
    extra_content:
      own?.extras?.[index] ?? (index === 0 && quirks.has('thought-signatures') ? SKIP_SIGNATURE : undefined),
  }));
  return {
    role: 'assistant',
    content: text || null,
    tool_calls: calls.length > 0 ? tool_calls : undefined,
    reasoning_content: quirks.has('reasoning-content') ? (own?.reasoning ?? '') : undefined,
    reasoning_details: own?.details,
    thinking_blocks: own?.blocks,
  };
}

/** `mark` is `CACHE_MARK` on the message up to which the prompt is to be cached. */
function wireForm(message: Message, quirks: ReadonlySet<Quirk>, mark?: object): object {
  if (message.role === 'assistant') return replyOf(message, quirks);
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text, ...mark };
  if (!message.images?.length && !mark) return { role: 'user', content: message.text };
  const images = (message.images ?? []).map(({ mediaType, base64 }) => ({
    type: 'image_url',
    image_url: { url: `data:${mediaType};base64,${base64}` },
  }));
  return { role: 'user', content: [{ type: 'text', text: message.text, ...mark }, ...images] };
}

/** For chat templates that want the user and the assistant to take turns. */
function alternating(messages: readonly Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (message.role === 'user' && last?.role === 'user') {
      const images = [...(last.images ?? []), ...(message.images ?? [])];
      turns[turns.length - 1] = { role: 'user', text: `${last.text}\n\n${message.text}`, images };
    } else if (message.role === 'user' && last?.role === 'tool') turns.push(FILLER_REPLY, message);
    else turns.push(message);
  }
  return turns;
}

function effortOf({ request: { model, effort, tools }, quirks }: FittedCall): Effort | undefined {
  if (tools.length > 0 && quirks.has('tools-without-reasoning')) return 'none';
  if (gptVersion(model) !== undefined) return openAiEffort(model, effort);
  return effort === 'max' ? 'high' : effort;
}

function fieldsOf(call: FittedCall): object {
  const { request, quirks } = call;
  return {
    model: request.model,
    stream: true,
    stream_options: quirks.has('no-stream-options') ? undefined : { include_usage: true },
    [quirks.has('max-completion-tokens') ? 'max_completion_tokens' : 'max_tokens']: request.maxOutput,
    reasoning_effort: effortOf(call),
    temperature: request.temperature,
    tools: request.tools.length > 0 ? request.tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
  };
}

/** Chat Completions, as gateways and local servers speak it. */
export function chatAdapter(address: Address): Adapter {
  const client = openAiClient(address);
  return {
    list: (transport) => listModels(client, transport),
    describe: (model, transport) => describeAtGateway(client, address, model, transport),
    sender() {
      const bytesOf = memoize<Message, Buffer>();
      return async (call) => {
        const { request, traits, quirks, transport, reply } = call;
        const encode = (message: Message): Buffer => jsonItems([wireForm(message, quirks)]);
        const asUser = request.system !== '' && quirks.has('no-system-role');
        const history: readonly Message[] = asUser
          ? [{ role: 'user', text: request.system }, ...request.messages]
          : request.messages;
        const turns = asUser || quirks.has('alternating-roles') ? alternating(history) : history;
        const items = await mapPaced(turns, (message) => bytesOf(message, encode));
        const caches = traits.needsCacheMarks && !quirks.has('no-cache-hints');
        const last = turns.at(-1);
        if (caches && last) items[items.length - 1] = jsonItems([wireForm(last, quirks, CACHE_MARK)]);
        const system = caches ? [{ type: 'text', text: request.system, ...CACHE_MARK }] : request.system;
        if (request.system && !asUser) items.unshift(jsonItems([{ role: 'system', content: system }]));
        const body = jsonBody(fieldsOf(call), 'messages', withCommas(items));
        await readChat(await client.stream('/chat/completions', body, transport), transport, reply);
      };
    },
  };
}
