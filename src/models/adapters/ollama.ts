import type { ChatRequest, Ollama, Message as OllamaMessage } from 'ollama';
import * as z from 'zod';
import { parseJson } from '../../core/json';
import type { Message } from '../../core/model';
import { mapPaced } from '../../core/pace';
import type { Address } from '../http/endpoint';
import type { Transport } from '../http/exchange';
import { endedEarly } from '../http/service-error';
import type { Quirk } from '../quirks';
import { type Adapter, memoize, type ModelTraits, type FittedCall } from './adapter';
import { setFinishReason } from './finish-reason';

const Origin = z.object({ remote_host: z.string().nullish(), remote_model: z.string().nullish() });
const Tags = z.object({ models: z.array(Origin.extend({ name: z.string() })).nullable() });
const Shown = Origin.extend({
  capabilities: z.array(z.string()).nullish(),
  model_info: z.record(z.string(), z.unknown()).nullish(),
});

export const hasCloudSuffix = (model: string): boolean => /[:-]cloud(:latest)?$/i.test(model);

const isRemote = (model: string, origin: z.infer<typeof Origin>): boolean =>
  Boolean(origin.remote_host || origin.remote_model) || hasCloudSuffix(model);

let sdk: Promise<typeof import('ollama')> | undefined;

/** The SDK takes no options for one request, so each attempt gets a client; the connection is reused all the same. */
export async function ollamaClient({ url }: Address, transport: Transport): Promise<Ollama> {
  const { Ollama } = await (sdk ??= import('ollama'));
  return new Ollama({ host: url, fetch: transport.fetch });
}

function traitsOf(model: string, shown: z.infer<typeof Shown>): ModelTraits {
  const { capabilities, model_info: facts } = shown;
  const window = facts?.[`${String(facts['general.architecture'])}.context_length`];
  const lacking: Record<string, Quirk> = { tools: 'no-tools', thinking: 'no-effort' };
  return {
    window: typeof window === 'number' && window > 0 ? window : undefined,
    vision: capabilities?.includes('vision'),
    remote: isRemote(model, shown),
    // Older servers ignore `truncate: false`.
    truncatesSilently: true,
    mayChange: true,
    quirks: Object.entries(lacking).flatMap(([name, quirk]) => (capabilities?.includes(name) === false ? [quirk] : [])),
  };
}

function wireForm(message: Message): OllamaMessage {
  const { role, text: content } = message;
  if (message.role === 'user') return { role, content, images: message.images?.map(({ base64 }) => base64) };
  if (message.role === 'tool') return { role, content, tool_name: message.name };
  const calls = message.calls.map(({ name, arguments: json }) => ({
    function: { name, arguments: parseJson(json) as Record<string, unknown> },
  }));
  const thinking = z.string().safeParse(parseJson(message.replay?.data ?? 'null')).data;
  return { role, content, thinking, tool_calls: calls.length > 0 ? calls : undefined };
}

/** Only gpt-oss takes a level, and it cannot stop thinking. */
function thinkOf({ model, effort }: FittedCall['request']): ChatRequest['think'] {
  if (effort === undefined) return undefined;
  if (!model.includes('gpt-oss')) return effort !== 'none';
  return effort === 'none' ? 'low' : effort === 'max' ? 'high' : effort;
}

async function chat(client: Ollama, call: FittedCall, history: OllamaMessage[]): Promise<void> {
  const { request, window, reply } = call;
  const { model, system, tools, maxOutput, temperature } = request;
  const body = {
    model,
    stream: true as const,
    think: thinkOf(request),
    // By default Ollama drops old messages to make room, and tells nobody.
    truncate: false,
    shift: false,
    options: { num_ctx: window, num_predict: maxOutput, temperature },
    tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    messages: system ? [{ role: 'system', content: system }, ...history] : history,
  };
  for await (const { message, done, done_reason, prompt_eval_count, eval_count } of await client.chat(body)) {
    reply.addThinking(message?.thinking ?? '');
    reply.addText(message?.content ?? '');
    for (const { function: called } of message?.tool_calls ?? []) {
      const given: unknown = called.arguments ?? {};
      reply.calls.push({ name: called.name, arguments: typeof given === 'string' ? given : JSON.stringify(given) });
    }
    if (!done) continue;
    setFinishReason(reply, done_reason);
    if (prompt_eval_count || eval_count)
      reply.usage = { input: prompt_eval_count ?? 0, output: eval_count ?? 0, cacheRead: 0, cacheWrite: 0 };
    // Thinking that led to a call is sent back with the call, so that the model can go on from it.
    if (reply.calls.length > 0 && reply.thinking) reply.replay = reply.thinking;
    return;
  }
  throw endedEarly();
}

export function ollamaAdapter(address: Address): Adapter {
  return {
    async list(transport) {
      const { models } = Tags.parse(await (await ollamaClient(address, transport)).list());
      return (models ?? []).map((entry) => ({ name: entry.name, remote: isRemote(entry.name, entry) }));
    },
    async describe(model, transport) {
      return traitsOf(model, Shown.parse(await (await ollamaClient(address, transport)).show({ model })));
    },
    sender() {
      const formOf = memoize<Message, OllamaMessage>();
      return async (call) => {
        const history = await mapPaced(call.request.messages, (message) => formOf(message, wireForm));
        await chat(await ollamaClient(address, call.transport), call, history);
      };
    },
  };
}
