import * as z from 'zod';
import { parseJson } from '../../core/json';
import type { Message, ToolCall } from '../../core/model';

/**
 * The order of a reply's parts, stored with the reply, because services check that signed reasoning comes back in its place.
 * It holds only the lengths of texts and the places of calls, as the message has their content.
 */
const ReplyOrder = z.array(
  z.union([
    z.object({ signed: z.record(z.string(), z.unknown()) }),
    z.object({ text: z.number(), id: z.string().optional(), phase: z.string().optional() }),
    z.object({ call: z.literal(true), id: z.string().optional() }),
  ]),
);
export type ReplyOrder = z.infer<typeof ReplyOrder>;

export type Part =
  { signed: Record<string, unknown> } | { text: string; id?: string; phase?: string } | { call: ToolCall; id?: string };

/** The reply's parts as they came, or plain text and calls if its order is gone or no longer fits. */
export function partsOf({ text, calls, replay }: Extract<Message, { role: 'assistant' }>): Part[] {
  const order = replay && ReplyOrder.safeParse(parseJson(replay.data)).data;
  const parts: Part[] = [];
  let [textAt, callAt] = [0, 0];
  for (const slot of order ?? []) {
    if ('signed' in slot) parts.push(slot);
    else if ('text' in slot) parts.push({ ...slot, text: text.slice(textAt, (textAt += slot.text)) });
    else parts.push(...calls.slice(callAt, ++callAt).map((call) => ({ id: slot.id, call })));
  }
  if (!order || textAt !== text.length || callAt !== calls.length)
    return [...(text ? [{ text }] : []), ...calls.map((call) => ({ call }))];
  // Services refuse reasoning with no text or call after it, as a truncated reply leaves.
  return parts.slice(0, parts.findLastIndex((part) => !('signed' in part)) + 1);
}
