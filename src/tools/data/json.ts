import { isRecord } from '../../models/json';
import type { ParseError } from 'jsonc-parser';
import { JsonCutter, type Piece } from './json-pieces';
import { badFile, type Cell, isFilled, MAX_COLUMNS, type Row, type Sheet, textCell, tooManyColumns } from './sheet';
import type { TextSource } from './text-source';

type Parse = (piece: Piece) => unknown;

const MAX_LISTS = 100;
/** Strings are matched only to step over them. */
const UNSAFE_VALUE = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.])-?\d{16,}(?![\d.eE])|-?\b(?:NaN|Infinity)\b|```\w*/g;

/** Long ids would lose digits as numbers; Python writes NaN; a chat leaves code fences. */
function madeSafe(text: string): string {
  return text.replace(UNSAFE_VALUE, (found) => {
    if (found.startsWith('"')) return found;
    if (found.startsWith('`')) return '';
    return `"${found}"`;
  });
}

async function loadParser(): Promise<Parse> {
  const { parseJsonc } = await import('./table-readers.vendor');
  return ({ text, line }) => {
    try {
      return JSON.parse(/\d{16}/.test(text) ? madeSafe(text) : text) as unknown;
    } catch {
      const errors: ParseError[] = [];
      const safe = madeSafe(text);
      const value: unknown = parseJsonc(safe, errors, { allowTrailingComma: true, allowEmptyContent: true });
      if (!errors[0]) return value;
      const last = line + safe.slice(0, errors[0].offset).trimEnd().split('\n').length - 1;
      const place = last > line ? `The record from line ${line} to line ${last}` : `Line ${line}`;
      throw badFile(`${place} is not valid JSON. Look for a missing quote, comma or bracket.`);
    }
  };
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

function sheetOf(source: TextSource, parse: Parse, list: string | undefined, shape: Shape): Sheet {
  const grid = shape === 'grid';
  const keys: string[] = [];
  const columns = new Map<string, number>();

  function cellsOf(value: unknown): Cell[] {
    if (grid && Array.isArray(value)) return value.map(cellOf);
    const record = isRecord(value) ? value : { value };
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

  function rowsOf(pieces: Piece[]): Row[] {
    return pieces.flatMap((piece) => {
      const value = list === undefined || piece.list === list ? parse(piece) : undefined;
      if (value === undefined || value === null) return [];
      const records = shape === 'object' ? recordsIn(value) : [value];
      return records
        .map((record) => ({ at: piece.line, cells: cellsOf(record) }))
        .filter((row) => row.cells.some(isFilled));
    });
  }

  async function* rows(): AsyncGenerator<Row[]> {
    const cutter = new JsonCutter(list === undefined ? 'values' : 'lists');
    for await (const chunk of source.chunks()) yield rowsOf(cutter.push(chunk));
    yield rowsOf(cutter.end());
  }

  return { name: list || 'data', notes: [...source.notes], unit: 'line', keys: grid ? undefined : keys, rows };
}

/** The lists in a file that holds one value, with how each one's first item opens; undefined for JSON lines. */
async function listsIn(source: TextSource): Promise<Map<string, { opens: string; items: number }> | undefined> {
  const lists = new Map<string, { opens: string; items: number }>();
  const cutter = new JsonCutter('lists');
  for await (const chunk of source.chunks()) {
    for (const { list, text } of cutter.push(chunk)) {
      const known = lists.get(list);
      if (known) known.items++;
      else if (lists.size < MAX_LISTS) lists.set(list, { opens: /^\s*([[{])/m.exec(text)?.[1] ?? '', items: 1 });
    }
    if (cutter.roots > 1) return undefined;
  }
  cutter.end();
  return lists;
}

/** A list of records, records one to a line, or an object that holds lists (the longest comes first). */
export async function openJson(source: TextSource, byLines: boolean): Promise<Sheet[]> {
  const parse = await loadParser();
  const opensList = /^\s*\[/.test(source.head);
  const lists = byLines && !opensList ? undefined : await listsIn(source);
  const tables = [...(lists ?? [])]
    .filter(([name, { opens }]) => name === '' || opens !== '' || /^tasks$/i.test(name))
    .sort((a, b) => b[1].items - a[1].items)
    .map(([name, { opens }]) => sheetOf(source, parse, name, opens === '[' ? 'grid' : 'records'));
  if (tables.length > 0) return tables;
  return [sheetOf(source, parse, undefined, opensList ? 'grid' : lists ? 'object' : 'records')];
}
