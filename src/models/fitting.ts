import { isRecord, parseJson } from '../core/json';
import type { Image, Message, ModelRequest, Replay, ToolCall, ToolSpec } from '../core/model';
import { estimateTokens } from '../core/tokens';
import { memoize } from './adapters/adapter';
import type { Quirk } from './quirks';
import { asPlainText, withToolGuide } from './text-tools';
import { withPortableSchema } from './tool-schema';

const UNSEEN_IMAGE = '[An image was attached here, but this model cannot see images.]';
const REFUSED_IMAGE = '[An image was attached here, but the model service refused it.]';
const REFUSED_RESULT = '[This result is left out, because the content filter of the model service refused it.]';
/** Services refuse a message with nothing in it. */
const EMPTY = '(empty)';

/** A model can invent a tool name that services reject, and it would then be in every later request. */
const validName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';

/** Services reject malformed arguments in the history, so they become `{}`. The result has told the model of its error. */
function validCall({ id, name, arguments: json }: ToolCall): ToolCall {
  return { id, name: validName(name), arguments: isRecord(parseJson(json)) ? json : '{}' };
}

export interface FitOptions {
  /** The model and account whose reasoning may be replayed. */
  owner: string;
  /** Parts of earlier requests that the service refused, and that are now left out. */
  refused: WeakSet<Replay | Image | Message | ToolSpec>;
  quirks: ReadonlySet<Quirk>;
}

function validMessage(message: Message, { owner, refused, quirks }: FitOptions): Message {
  const text = /\S/.test(message.text) ? message.text : EMPTY;
  if (message.role === 'tool')
    return { ...message, name: validName(message.name), text: refused.has(message) ? REFUSED_RESULT : text };
  if (message.role === 'user') {
    if (!message.images?.length) return { ...message, text };
    if (quirks.has('no-images')) return { role: 'user', text: `${text}\n${UNSEEN_IMAGE}` };
    const images = message.images.filter((image) => !refused.has(image));
    return { role: 'user', text: images.length < message.images.length ? `${text}\n${REFUSED_IMAGE}` : text, images };
  }
  const { calls, replay } = message;
  return {
    role: 'assistant',
    text: calls.length > 0 ? message.text : text,
    calls: calls.map(validCall),
    replay: replay?.owner === owner && !refused.has(replay) ? replay : undefined,
  };
}

/** Takes out of a request whatever one model would refuse, in the same way for every wire format. Each message is converted once. */
export function createFitter(fit: FitOptions): (request: ModelRequest) => ModelRequest {
  const [native, plain, toolOf] = [
    memoize<Message, Message>(),
    memoize<Message, Message>(),
    memoize<ToolSpec, ToolSpec>(),
  ];
  const toNative = (message: Message): Message => validMessage(message, fit);
  const toPlain = (message: Message): Message => asPlainText(toNative(message));
  return (request) => {
    const { quirks } = fit;
    const tools = request.tools
      .filter((tool) => !fit.refused.has(tool))
      .map((tool) => toolOf(tool, withPortableSchema));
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

const sizeOf = memoize<Message | ToolSpec, number>();

function measure(part: Message | ToolSpec): number {
  if (!('role' in part)) return estimateTokens(JSON.stringify(part));
  const calls = part.role === 'assistant' ? part.calls : [];
  return estimateTokens(part.text + calls.map((call) => call.name + call.arguments).join(''));
}

export function estimateInput({ system, tools, messages }: ModelRequest): number {
  return [...tools, ...messages].reduce((total, part) => total + sizeOf(part, measure), estimateTokens(system));
}
