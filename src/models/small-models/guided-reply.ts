import type { ModelRequest, ToolSpec } from '../../core/model';
import { isRecord } from '../json';
import { parseLeniently } from './call-arguments';

const KINDS = ['string', 'number', 'integer', 'boolean'];
const ANSWER_OPENING = /^\s*\{\s*"answer"\s*:\s*"/;

function objectOf(properties: Record<string, object>, required: unknown = Object.keys(properties)): object {
  return { type: 'object', properties, required };
}

/** Only the outline, and that a list is not empty: patterns, bounds and references can make a server fail to build its grammar. */
function outlineOf(schema: unknown): object {
  if (!isRecord(schema)) return {};
  const { type, properties } = schema;
  if (Array.isArray(schema.enum)) return { enum: schema.enum };
  if (type === 'array') return { type, items: outlineOf(schema.items), ...(schema.minItems ? { minItems: 1 } : {}) };
  if (isRecord(properties)) {
    const fields = Object.entries(properties).map(([name, inner]) => [name, outlineOf(inner)] as const);
    return objectOf(Object.fromEntries(fields), schema.required ?? []);
  }
  return typeof type === 'string' && [...KINDS, 'object'].includes(type) ? { type } : {};
}

/** What the reply may call, if it is held to a form. */
export function toolsHeldTo({ guided, tools, due }: ModelRequest): readonly ToolSpec[] | undefined {
  if (guided !== 'now') return undefined;
  const narrowed = tools.filter(({ name }) => due?.includes(name));
  return narrowed.length > 0 ? narrowed : tools;
}

/** The JSON Schema of a guided reply: one call of these tools, or an answer. */
export function guidedForm(tools: readonly ToolSpec[]): object {
  const calls = tools.map(({ name, parameters }) =>
    objectOf({ name: { enum: [name] }, arguments: outlineOf(parameters) }),
  );
  return { anyOf: [...calls, objectOf({ answer: { type: 'string' } })] };
}

/** The words of a guided reply that is an answer. One that was cut off gives the words that it has. */
export async function answerIn(reply: string, cutOff: boolean): Promise<string | undefined> {
  if (!ANSWER_OPENING.test(reply)) return undefined;
  const ended = cutOff ? `${reply.replace(/(?<!\\)((?:\\\\)*)\\(?:u[\da-fA-F]{0,3})?$/, '$1')}"}` : reply;
  const value = await parseLeniently(ended);
  return isRecord(value) && typeof value.answer === 'string' && Object.keys(value).length === 1
    ? value.answer
    : undefined;
}
