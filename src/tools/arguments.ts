import * as z from 'zod';
import { BatonError } from '../core/baton-error';
import { parseJson } from '../core/json';
import type { ToolSpec } from '../core/model';
import type { Tool } from './tool';

interface Shape {
  type?: unknown;
  properties?: Record<string, Shape>;
  items?: Shape;
}

/** Keywords that cost tokens in every request and that zod enforces anyway. */
const OMITTED_KEYWORDS = new Set([
  '$schema',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'minLength',
  'maxLength',
  'maxItems',
  'propertyNames',
  'default',
]);
const specs = new WeakMap<Tool, ToolSpec>();

export function specOf(tool: Tool): ToolSpec {
  let spec = specs.get(tool);
  if (!spec) {
    const parameters =
      tool.parameters ??
      (JSON.parse(
        JSON.stringify(z.toJSONSchema(tool.schema, { io: 'input' }), (key, value: unknown) =>
          OMITTED_KEYWORDS.has(key) ? undefined : value,
        ),
      ) as Record<string, unknown>);
    spec = { name: tool.name, description: tool.description, parameters };
    specs.set(tool, spec);
  }
  return spec;
}

export function parseArguments(tool: Tool, json: string): unknown {
  const value = parseJson(json || '{}');
  if (value === undefined) {
    throw new BatonError(
      'tool',
      `The arguments of ${tool.name} are cut short or not valid JSON, so nothing ran. Call it again with one whole JSON object.`,
    );
  }
  const exact = tool.schema.safeParse(value);
  const parsed = exact.success ? exact : tool.schema.safeParse(coerce(value, specOf(tool).parameters));
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, 5)
    .map(
      (issue) =>
        `${issue.path.join('.') || 'arguments'}: ${issue.message.endsWith('received undefined') ? 'missing' : issue.message}`,
    );
  const names = Object.keys((specOf(tool).parameters as Shape).properties ?? {});
  throw new BatonError(
    'tool',
    `Bad arguments for ${tool.name}. ${problems.join('; ')}. Call it again; it takes ${names.join(', ')}.`,
  );
}

/** Models sometimes quote numbers and lists, give one item for a list, and send null for "none". */
function coerce(value: unknown, shape: Shape): unknown {
  if (shape.type === 'string') return typeof value === 'number' ? String(value) : value;
  const unquoted = typeof value === 'string' && shape.type !== undefined ? (parseJson(value) ?? value) : value;
  if (shape.type === 'array')
    return (Array.isArray(unquoted) ? unquoted : [value]).map((item) => coerce(item, shape.items ?? {}));
  if (shape.type !== 'object' || typeof unquoted !== 'object' || unquoted === null) return unquoted;
  const given = Object.entries(unquoted).filter(([, item]) => item !== null);
  return Object.fromEntries(
    given.map(([name, item]) => [name, coerce(item, shape.properties?.[name] ?? { type: 'string' })]),
  );
}
