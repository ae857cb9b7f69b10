import { isRecord, parseJson } from './json';
import type { ToolCall } from './model';

const SUBJECTS = [
  'command',
  'pattern',
  'path',
  'url',
  'glob',
  'query',
  'title',
  'question',
  'name',
  'symbol',
  'to',
  'step',
];

export function argumentsOf(call: ToolCall): Record<string, unknown> | undefined {
  const values = parseJson(call.arguments);
  return isRecord(values) ? values : undefined;
}

/** The argument that best describes a tool call, such as its path or command, for a one-line summary. */
export function subjectOf(call: ToolCall): string {
  const values = argumentsOf(call) ?? {};
  return String(
    SUBJECTS.map((name) => values[name]).find((value) => typeof value === 'string' || typeof value === 'number') ?? '',
  );
}
