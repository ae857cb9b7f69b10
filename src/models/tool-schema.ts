import { isRecord } from '../core/json';
import type { ToolSpec } from '../core/model';

type Schema = Record<string, unknown>;

const TYPES = new Set<unknown>(['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']);
const SCHEMAS_BY_NAME = ['properties', 'patternProperties', '$defs', 'definitions'];
const SCHEMA_LISTS = ['anyOf', 'oneOf', 'allOf', 'prefixItems'];

/**
 * Rewrites a schema of any JSON Schema draft in the terms that every service takes. Anthropic checks schemas against
 * draft 2020-12, OpenAI wants `items` on each array, and Ollama cannot read `true` in place of a schema.
 */
function portable(given: unknown): Schema {
  if (!isRecord(given)) return {};
  const { $schema: _, additionalItems, ...schema } = given;
  for (const keyword of SCHEMAS_BY_NAME) {
    const inner = schema[keyword];
    if (isRecord(inner))
      schema[keyword] = Object.fromEntries(Object.entries(inner).map(([name, one]) => [name, portable(one)]));
  }
  // Before 2020-12 a tuple was a list under `items`.
  if (Array.isArray(schema.items)) [schema.prefixItems, schema.items] = [schema.items, additionalItems];
  for (const keyword of SCHEMA_LISTS) {
    const inner = schema[keyword];
    if (Array.isArray(inner) && inner.length > 0) schema[keyword] = inner.map(portable);
    else delete schema[keyword];
  }
  if (schema.items === false && Array.isArray(schema.prefixItems)) schema.maxItems ??= schema.prefixItems.length;
  if (schema.items !== undefined || [schema.type].flat().includes('array')) schema.items = portable(schema.items);
  if (isRecord(schema.additionalProperties)) schema.additionalProperties = portable(schema.additionalProperties);
  if (![schema.type].flat().every((type) => TYPES.has(type))) delete schema.type;
  if (!Array.isArray(schema.required)) delete schema.required;
  // In draft 4 these were flags on the bound beside them.
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof schema[flag] === 'boolean') schema[flag] = schema[flag] ? schema[bound] : undefined;
  }
  return schema;
}

/** Services want a plain object at the root, so the fields of a union are offered side by side. */
export function withPortableSchema({ name, description, parameters }: ToolSpec): ToolSpec {
  const { anyOf, oneOf, allOf, ...root } = portable(parameters);
  const fields = [root, anyOf, oneOf, allOf]
    .flat()
    .flatMap((one) => (isRecord(one) && isRecord(one.properties) ? Object.entries(one.properties) : []));
  return { name, description, parameters: { ...root, type: 'object', properties: Object.fromEntries(fields) } };
}
