import { isRecord } from '../core/json';
import type { ToolSpec } from '../core/model';
import { isClosed, parseLeniently } from './call-arguments';

interface WrittenCall {
  name: string;
  arguments: string;
}

/** The first is the usual one. Some open models write the others. */
const TAGS = ['tool_call', 'tool call', 'tools'];
const TAG = `(?:${TAGS.join('|')})`;
const TAGGED = new RegExp(`<${TAG}>(.*?)(?:</${TAG}>\\s*|$)`, 'gsy');
const SHOWS_CALL = new RegExp(`["']name["']|<${TAG}>|<function=`);
const CALL_START = new RegExp(
  String.raw`^\s*(?:<${TAG}>|\`{3}\w*)?\s*\{\s*"name":\s*"([\w-]+)",\s*"(?:arguments|parameters)":\s*`,
);
const MARKUP_START = /^[ \t]*<(?:tool_call>|tool call>|function=)/m;
const OPENINGS = ['{', '[', '```', ...TAGS.map((tag) => `<${tag}>`), '<function=', '<|python_tag|>'];
/** A call written as text has its `name` field or its tag within this many characters. */
const NAME_WITHIN = 60;
const CALL_FIELDS = ['name', 'arguments', 'parameters', 'id', 'type'];

/** Whether a streaming reply may still turn out to be a call written as text, and should not be shown yet. */
export function mayBeCall(beginning: string): boolean {
  const start = beginning.trimStart().slice(0, NAME_WITHIN);
  if (!OPENINGS.some((opening) => start.startsWith(opening) || opening.startsWith(start))) return false;
  return start.length < NAME_WITHIN || SHOWS_CALL.test(start);
}

/** The contents of the tags or fences that make up the whole text. Undefined if there is anything between them. */
function wrappedParts(text: string, wrapper: RegExp): string[] | undefined {
  const matches = [...text.matchAll(wrapper)];
  const covered = matches.reduce((length, [whole]) => length + whole.length, 0);
  return covered === text.length ? matches.map(([, inner = '']) => inner.trim()) : undefined;
}

/** Qwen's coder models write `<function=NAME><parameter=KEY>VALUE</parameter></function>`. */
function fromMarkup(text: string): object | undefined {
  const [, name, inner = ''] = /^<function=([\w-]+)>(.*)<\/function>$/s.exec(text) ?? [];
  const fields = [...inner.matchAll(/<parameter=([\w-]+)>\n?(.*?)\n?<\/parameter>/gs)];
  // With a closing tag missing, a value would be lost or would swallow the next one.
  const whole = fields.length === inner.split('<parameter=').length - 1;
  return name && whole
    ? { name, arguments: Object.fromEntries(fields.map(([, key = '', value]) => [key, value])) }
    : undefined;
}

function callOf(value: unknown, tools: readonly ToolSpec[], tagged: boolean): WrittenCall | undefined {
  if (!isRecord(value)) return undefined;
  if (isRecord(value.function)) return callOf(value.function, tools, tagged);
  const { name } = value;
  if (typeof name !== 'string' || !Object.keys(value).every((field) => CALL_FIELDS.includes(field))) return undefined;
  // A tool that was never offered is still a call, to be refused; other JSON with a name is an answer.
  if (!tagged && !('arguments' in value) && !tools.some((tool) => tool.name === name)) return undefined;
  const given = value.arguments ?? value.parameters ?? {};
  return { name, arguments: typeof given === 'string' ? given : JSON.stringify(given) };
}

/** The calls that a reply's whole text spells out. An example with prose around it is never one. */
export async function callsWrittenAs(reply: string, tools: readonly ToolSpec[]): Promise<WrittenCall[]> {
  const text = reply.trim().replace(/^(\[TOOL_CALLS\]|<\|python_tag\|>)\s*/, '');
  if (!OPENINGS.some((opening) => text.startsWith(opening))) return [];
  const unfenced = wrappedParts(text, /```(?:json|tool_call|xml)?\s(.*?)```(?=\s*(?:```|$))\s*/gisy) ?? [text];
  const calls: WrittenCall[] = [];
  for (const block of unfenced) {
    const tagged = wrappedParts(block, TAGGED);
    for (const part of tagged ?? [block]) {
      const value = fromMarkup(part) ?? (await parseLeniently(part));
      for (const one of Array.isArray(value) ? value : [value]) {
        const call = callOf(one, tools, tagged !== undefined);
        if (!call) return [];
        calls.push(call);
      }
    }
  }
  return calls;
}

/**
 * A call that the reply began and that cannot be run: it is cut short, never closed, or follows prose. Its arguments
 * are no valid JSON, so the model is told that nothing ran.
 */
export function unfinishedCall(reply: string, tools: readonly ToolSpec[]): WrittenCall[] {
  const text = reply.trim();
  const offered = (name: string | undefined): string | undefined => tools.find((tool) => tool.name === name)?.name;
  const asJson = offered(CALL_START.exec(text)?.[1]);
  const json = text.slice(text.indexOf('{'));
  if (asJson && !isClosed(json.slice(0, json.lastIndexOf('}') + 1))) return [{ name: asJson, arguments: text }];
  const opening = MARKUP_START.exec(text);
  if (!opening) return [];
  const [before, markup] = [text.slice(0, opening.index), text.slice(opening.index)];
  const inCodeFence = before.split('```').length % 2 === 0 && !/^```\w*\s*$/.test(before);
  const proseFollows = new RegExp(`</${TAG}>(?!.*<${TAG}>)\\s*[^\\s\`]`, 's').test(markup);
  if (inCodeFence || proseFollows) return [];
  const name = offered(/(?:<function=|["']name["']:\s*["']|>\s*)([\w-]+)/.exec(markup)?.[1]);
  return name || before === '' ? [{ name: name ?? 'tool_call', arguments: markup }] : [];
}
