import * as z from 'zod';
import { RunEvent } from '../core/events';
import type { Blobs } from '../core/workspace';

const INLINE_LIMIT = 16_384;
const POINTER = '\u0000blob:';
const ESCAPED_POINTER = JSON.stringify(POINTER).slice(1, -1);

/** One event as one line. Long strings go into blobs, and so does any string that could pass for a pointer. */
export function encodeLine(event: RunEvent, json: string, blobs: Blobs): string {
  if (json.length <= INLINE_LIMIT && !json.includes(ESCAPED_POINTER)) return json;
  return JSON.stringify(event, (_key, value: unknown) =>
    typeof value === 'string' && (value.length > INLINE_LIMIT || value.startsWith(POINTER))
      ? POINTER + blobs.put(value)
      : value,
  );
}

/** A schema is compiled only for a type of event that keeps coming, as compiling would slow a short journal. */
const COMPILE_AFTER = 100;
const readers = new Map<unknown, { schema: z.ZodType<RunEvent>; uses: number }>(
  RunEvent.options.map((schema) => [schema.shape.type.value, { schema, uses: 0 }]),
);

function parseEvent(value: unknown): RunEvent {
  const reader = typeof value === 'object' && value !== null && 'type' in value && readers.get(value.type);
  if (!reader) throw new Error('no known event');
  if (++reader.uses === COMPILE_AFTER) reader.schema = z.compile(reader.schema);
  return reader.schema.parse(value);
}

/** Throws if the line is not a whole event. */
export function decodeLine(line: string, blobs: Blobs): RunEvent {
  if (!line.includes(ESCAPED_POINTER)) return parseEvent(JSON.parse(line));
  return parseEvent(
    JSON.parse(line, (_key, value: unknown) => {
      if (typeof value !== 'string' || !value.startsWith(POINTER)) return value;
      const content = blobs.get(value.slice(POINTER.length));
      if (!content) throw new Error('a stored text is missing');
      return content.toString('utf8');
    }),
  );
}
