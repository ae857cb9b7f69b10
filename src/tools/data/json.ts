import type { Token } from 'stream-json/core/parser.js';
import { splitLines } from '../../checkout/line-diff';
import { messageOf } from '../../core/baton-error';
import { isRecord } from '../../core/json';
import {
  badFile,
  type Cell,
  MAX_COLUMNS,
  type Row,
  type Sheet,
  textCell,
  type TextSource,
  tooManyColumns,
} from './sheet';

interface Item {
  /** The keys that lead to its list, joined by dots. */
  list: string;
  line: number;
  value: unknown;
}

const MAX_LISTS = 100;
const MAX_DEPTH = 200;
/** What is not JSON, but is often found in it: Python writes NaN, and a chat leaves code fences. */
const NOT_JSON = /(NaN|-?Infinity|```\w*)/;
const VALUE_TOKENS = new Set(
  'startObject endObject startArray endArray keyValue stringValue numberValue trueValue falseValue nullValue'.split(
    ' ',
  ),
);

/**
 * Parses a file as a stream. `values` gives each top-level value, and `lists` each item of an outermost list.
 * `roots` counts the top-level values so far.
 */
async function* readItems(
  source: TextSource,
  mode: 'values' | 'lists',
): AsyncGenerator<{ items: Item[]; roots: number }> {
  const { Assembler, END_OF_JSON, jsoncParser } = await import('./table-readers.vendor');
  const tokenize = jsoncParser({
    jsonStreaming: true,
    streamWhitespace: false,
    streamNumbers: false,
    maxDepth: MAX_DEPTH,
  });
  const assembler = new Assembler();
  const keys: string[] = [];
  let items: Item[] = [];
  let list: string | undefined;
  let stringLine: number | undefined;
  let [line, itemLine, roots] = [1, 1, 0];

  function consume(token: Token): void {
    if (token.name === 'startString' || token.name === 'startKey') stringLine = line;
    if (token.name === 'endString' || token.name === 'endKey') stringLine = undefined;
    if (!VALUE_TOKENS.has(token.name)) return;
    if (assembler.done) {
      if (keys.length === 0 && list === undefined) roots++;
      if (mode === 'lists' && (list === undefined || token.name === 'endArray')) return stepOutsideItems(token);
      itemLine = line;
    }
    // A long id would lose digits as a number.
    if (token.name === 'numberValue' && /^-?\d{16,}$/.test(token.value)) assembler.stringValue(token.value);
    else assembler.consume(token);
    if (assembler.done) items.push({ list: list ?? '', line: itemLine, value: assembler.current });
  }

  function stepOutsideItems(token: Token): void {
    if (token.name === 'startObject') keys.push('');
    else if (token.name === 'keyValue') keys[keys.length - 1] = token.value;
    else if (token.name === 'endObject') keys.pop();
    else list = token.name === 'startArray' ? keys.join('.') : undefined;
  }

  function feed(text: string | typeof END_OF_JSON): void {
    try {
      const tokens = tokenize(text as string);
      if (typeof tokens !== 'symbol') for (const token of tokens.values) consume(token as Token);
    } catch (error) {
      if (/maxDepth/.test(messageOf(error))) throw badFile(`Line ${line} is nested more than ${MAX_DEPTH} deep.`);
      if (text === END_OF_JSON && stringLine === undefined) {
        throw badFile(`The JSON breaks off at line ${line}. Look for a missing quote or bracket.`);
      }
      throw badFile(`Line ${stringLine ?? line} is not valid JSON. Look for a missing quote, comma or bracket.`);
    }
  }

  function feedRepaired(text: string): void {
    for (const [index, part] of text.split(NOT_JSON).entries()) {
      if (index % 2 === 0 || stringLine !== undefined) feed(part);
      else if (!part.startsWith('`')) feed(`"${part}"`);
    }
  }

  /** Line by line, as the parser does not count lines. */
  function feedLines(text: string): void {
    const feedLine = NOT_JSON.test(text) ? feedRepaired : feed;
    for (const content of splitLines(text)) {
      feedLine(content);
      if (content.endsWith('\n')) line++;
    }
  }

  let rest = '';
  for await (const chunk of source.chunks()) {
    const text = rest + chunk;
    // The last word may go on in the next chunk.
    rest = /[-`\w]*$/.exec(text.slice(-20))?.[0] ?? '';
    feedLines(text.slice(0, text.length - rest.length));
    yield { items, roots };
    items = [];
  }
  feedLines(rest);
  feed(END_OF_JSON);
  yield { items, roots };
}

function cellOf(value: unknown): Cell {
  if (value === null || value === undefined) return null;
  if (typeof value === 'number') return value;
  return textCell(typeof value === 'string' ? value : JSON.stringify(value));
}

/** A file that is one object of objects holds records by key, or (as pandas writes it) columns by row number. */
function recordsIn(value: unknown): unknown[] {
  const entries = isRecord(value) ? Object.entries(value) : [];
  const inner = entries.flatMap(([key, each]) => (isRecord(each) ? [{ key, each }] : []));
  if (inner.length === 0 || inner.length < entries.length) return [value];
  const rowKeys = [...new Set(inner.flatMap(({ each }) => Object.keys(each)))];
  if (!rowKeys.every((key) => /^\d+$/.test(key))) return inner.map(({ key, each }) => ({ _key: key, ...each }));
  if (inner.length > MAX_COLUMNS) throw tooManyColumns();
  return rowKeys.map((row) => Object.fromEntries(inner.map(({ key, each }) => [key, each[row]])));
}

/** What a file's records are: objects, lists of cells, or the parts of its one object. */
type Shape = 'records' | 'grid' | 'object';

function sheetOf(source: TextSource, list: string | undefined, shape: Shape): Sheet {
  const grid = shape === 'grid';
  const keys: string[] = [];
  const columns = new Map<string, number>();

  function cellsOf(value: unknown): Cell[] {
    if (grid && Array.isArray(value)) return value.map(cellOf);
    const record = isRecord(value) ? value : value === null ? {} : { value };
    const cells: Cell[] = [];
    for (const [key, field] of Object.entries(record)) {
      let column = columns.get(key);
      if (column === undefined) {
        column = keys.push(key) - 1;
        columns.set(key, column);
        if (column >= MAX_COLUMNS) throw tooManyColumns();
      }
      while (cells.length < column) cells.push(null);
      cells[column] = cellOf(field);
    }
    return cells;
  }

  async function* rows(): AsyncGenerator<Row[]> {
    for await (const { items } of readItems(source, list === undefined ? 'values' : 'lists')) {
      yield items
        .filter((item) => list === undefined || item.list === list)
        .flatMap(({ line, value }) =>
          (shape === 'object' ? recordsIn(value) : [value]).map((record) => ({ at: line, cells: cellsOf(record) })),
        );
    }
  }

  return { name: list || 'data', notes: [...source.notes], unit: 'line', keys: grid ? undefined : keys, rows };
}

/** The lists in a file that holds one value, each with its first item. Undefined for JSON lines. */
async function listsIn(source: TextSource): Promise<Map<string, { first: unknown; size: number }> | undefined> {
  const lists = new Map<string, { first: unknown; size: number }>();
  for await (const { items, roots } of readItems(source, 'lists')) {
    if (roots > 1) return undefined;
    for (const { list, value } of items) {
      const known = lists.get(list);
      if (known) known.size++;
      else if (lists.size < MAX_LISTS) lists.set(list, { first: value, size: 1 });
    }
  }
  return lists;
}

/** A list of records, records one to a line, or an object that holds lists (the longest comes first). */
export async function openJson(source: TextSource, byLines: boolean): Promise<Sheet[]> {
  const opensList = /^\s*\[/.test(source.head);
  const lists = byLines && !opensList ? undefined : await listsIn(source);
  const tables = [...(lists ?? [])]
    .filter(([name, { first }]) => name === '' || typeof first === 'object' || /^tasks$/i.test(name))
    .sort((a, b) => b[1].size - a[1].size)
    .map(([name, { first }]) => sheetOf(source, name, Array.isArray(first) ? 'grid' : 'records'));
  if (tables.length > 0) return tables;
  return [sheetOf(source, undefined, opensList ? 'grid' : lists ? 'object' : 'records')];
}
