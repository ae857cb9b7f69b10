import { isRecord, parseJson } from '../core/json';
import type { ToolSpec } from '../core/model';

const MAX_REPAIRED_CHARACTERS = 1_000_000;

/** Whether every string and bracket that opens also closes. Text that was cut off fails this, whatever it ends in. */
export function isClosed(text: string): boolean {
  let depth = 0;
  let quote: string | undefined;
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === '\\') at++;
    else if (quote) quote = character === quote ? undefined : quote;
    else if (character === '"' || character === "'") quote = character;
    else if (character === '{' || character === '[') depth++;
    else if (character === '}' || character === ']') depth--;
  }
  return !quote && depth <= 0 && /[}\]]$/.test(text);
}

/** Reads JSON that has single quotes, a trailing comma or a raw line break. It never completes text that was cut off. */
export async function parseLeniently(written: string): Promise<unknown> {
  const text = written.trim();
  const parsed = parseJson(text);
  if (parsed !== undefined || text.length > MAX_REPAIRED_CHARACTERS || !isClosed(text)) return parsed;
  // The repairer would drop the backslash of `\d`, and so change a pattern or a path.
  const escaped = text.replace(/\\(["'\\/bfnrt]|u[\da-fA-F]{4})?/g, (whole, known?: string) =>
    known ? whole : '\\\\',
  );
  const { jsonrepair } = await import('jsonrepair');
  try {
    return parseJson(jsonrepair(escaped));
  } catch {
    return undefined;
  }
}

function propertiesOf(schema: unknown): Record<string, unknown> {
  return isRecord(schema) && isRecord(schema.properties) ? schema.properties : {};
}

const HAS_TYPE: Record<string, (value: unknown) => boolean> = {
  array: Array.isArray,
  object: isRecord,
  integer: Number.isInteger,
  number: Number.isFinite,
  boolean: (value) => typeof value === 'boolean',
};

/** Parses strings where the schema wants another type, and drops null for optional fields. Undefined if nothing changed. */
async function withWantedTypes(values: Record<string, unknown>, tool: ToolSpec): Promise<object | undefined> {
  const { required } = tool.parameters;
  let mended: Record<string, unknown> | undefined;
  for (const [name, schema] of Object.entries(propertiesOf(tool.parameters))) {
    const value = values[name];
    if (!isRecord(schema) || typeof schema.type !== 'string') continue;
    if (value === null && !(Array.isArray(required) && required.includes(name)))
      mended = { ...(mended ?? values), [name]: undefined };
    const fits = HAS_TYPE[schema.type];
    if (typeof value !== 'string' || !fits) continue;
    const meant = await parseLeniently(schema.type === 'boolean' ? value.toLowerCase() : value);
    if (fits(meant)) mended = { ...(mended ?? values), [name]: meant };
  }
  return mended;
}

/** A call's arguments as the JSON object that was meant, or as they were written if that is in doubt. */
export async function repairArguments(written: string, tool: ToolSpec | undefined): Promise<string> {
  if (['', 'null'].includes(written.trim())) return '{}';
  const exact = parseJson(written);
  const values = isRecord(exact) ? exact : await parseLeniently(typeof exact === 'string' ? exact : written);
  if (!isRecord(values)) return written;
  // A stray quote splits a string in two, and its second half turns up as a field that the tool does not have.
  const properties = propertiesOf(tool?.parameters);
  const split = Object.keys(properties).length > 0 && Object.keys(values).some((name) => !(name in properties));
  if (exact === undefined && split) return written;
  const mended = tool && (await withWantedTypes(values, tool));
  return !mended && values === exact ? written : JSON.stringify(mended ?? values);
}
