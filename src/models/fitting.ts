import type { Message, ModelRequest, Replay, ToolCall, ToolSpec } from '../core/model';
import { estimateTokens } from '../core/tokens';
import { once } from './adapters/adapter';
import { isRecord, parseJson } from './json';
import type { Quirk } from './quirks';
import { asPlainText, withToolGuide } from './small-models/text-tools';

const UNSEEN_IMAGE = '[An image was attached here, but this model cannot see images.]';
/** Services refuse a message with nothing in it. */
const NOTHING = '(empty)';

/** A name that a model made up must not spoil every later request. */
const validName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';

/** The call's result has already told the model what was wrong with its arguments. */
function validCall({ id, name, arguments: json }: ToolCall): ToolCall {
  return { id, name: validName(name), arguments: isRecord(parseJson(json)) ? json : '{}' };
}

/** Ollama cannot read `true` in place of a schema. */
function withoutBooleans(schema: unknown): Record<string, unknown> {
  if (!isRecord(schema)) return {};
  const result = { ...schema };
  for (const word of ['properties', '$defs']) {
    const inner = schema[word];
    if (isRecord(inner))
      result[word] = Object.fromEntries(Object.entries(inner).map(([name, one]) => [name, withoutBooleans(one)]));
  }
  for (const word of ['anyOf', 'oneOf', 'allOf', 'items']) {
    const inner = schema[word];
    if (inner !== undefined) result[word] = Array.isArray(inner) ? inner.map(withoutBooleans) : withoutBooleans(inner);
  }
  return result;
}

/** Services want a plain object at the root, so a union's fields are offered side by side. */
function validTool({ name, description, parameters }: ToolSpec): ToolSpec {
  const { anyOf, oneOf, allOf, $schema: _, ...root } = withoutBooleans(parameters);
  const fields = [root, anyOf, oneOf, allOf]
    .flat()
    .flatMap((one) => (isRecord(one) && isRecord(one.properties) ? Object.entries(one.properties) : []));
  return { name, description, parameters: { ...root, type: 'object', properties: Object.fromEntries(fields) } };
}

export interface Fit {
  /** The model and account whose reasoning may be replayed. */
  owner: string;
  refused: WeakSet<Replay>;
  quirks: ReadonlySet<Quirk>;
}

function validMessage(message: Message, { owner, refused, quirks }: Fit): Message {
  const text = /\S/.test(message.text) ? message.text : NOTHING;
  if (message.role === 'tool') return { ...message, name: validName(message.name), text };
  if (message.role === 'user')
    return message.images?.length && quirks.has('no-images')
      ? { role: 'user', text: `${text}\n${UNSEEN_IMAGE}` }
      : { ...message, text };
  const { calls, replay } = message;
  return {
    role: 'assistant',
    text: calls.length > 0 ? message.text : text,
    calls: calls.map(validCall),
    replay: replay?.owner === owner && !refused.has(replay) ? replay : undefined,
  };
}

/** Fits neutral requests to one model, the same way for every wire format. Each message is fitted once. */
export function createFitter(fit: Fit): (request: ModelRequest) => ModelRequest {
  const [native, plain, toolOf] = [once<Message, Message>(), once<Message, Message>(), once<ToolSpec, ToolSpec>()];
  const toNative = (message: Message): Message => validMessage(message, fit);
  const toPlain = (message: Message): Message => asPlainText(toNative(message));
  return (request) => {
    const { quirks } = fit;
    const tools = request.tools.map((tool) => toolOf(tool, validTool));
    const textual = quirks.has('no-tools');
    // Some gateways also refuse calls in the history of a request that offers no tools.
    const asText = textual || tools.length === 0;
    return {
      ...request,
      system: textual ? withToolGuide(request.system, tools) : request.system,
      tools: textual ? [] : tools,
      messages: request.messages.map((message) => (asText ? plain(message, toPlain) : native(message, toNative))),
      effort: quirks.has('no-effort') ? undefined : request.effort,
      temperature: quirks.has('no-temperature') ? undefined : request.temperature,
    };
  };
}

const sizeOf = once<Message | ToolSpec, number>();

function measure(part: Message | ToolSpec): number {
  if (!('role' in part)) return estimateTokens(JSON.stringify(part));
  const calls = part.role === 'assistant' ? part.calls : [];
  return estimateTokens(part.text + calls.map((call) => call.name + call.arguments).join(''));
}

export function estimateInput({ system, tools, messages }: ModelRequest): number {
  return [...tools, ...messages].reduce((total, part) => total + sizeOf(part, measure), estimateTokens(system));
}
