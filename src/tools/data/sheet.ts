import { BatonError } from '../../core/baton-error';

/** Text is trimmed and never empty. Numbers come only from formats that have them. */
export type Cell = string | number | null;

export interface Row {
  /** From 1, as a spreadsheet or (for JSON) a text editor numbers it. */
  at: number;
  cells: Cell[];
}

/** One table in a file, whatever its format. */
export interface Sheet {
  name: string;
  /** How it was read. */
  notes: string[];
  /** What `Row.at` counts. */
  unit: 'row' | 'line';
  /** The column names of a format that has no header row. The list grows as rows are read. */
  keys?: string[];
  /** Of a CSV or TSV file. */
  separator?: string;
  /** Batches of rows, without the empty ones. Each call reads the file again, so that none is held in memory. */
  rows(): AsyncIterable<Row[]>;
}

export const MAX_COLUMNS = 2000;
export const MAX_ROW_CHARS = 16 * 2 ** 20;

export function badFile(message: string): BatonError {
  return new BatonError('bad_file', message);
}

export function tooManyColumns(): BatonError {
  return badFile(`It has more than ${MAX_COLUMNS} columns. Remove some, or save it with one record a row.`);
}

export function textCell(text: string): string | null {
  const trimmed = text.trim();
  if (trimmed === '') return null;
  // SQLite would end the text at a NUL, and would tell a decomposed letter from the composed one.
  return /[^\t\n -~]/.test(trimmed) ? trimmed.replaceAll('\0', '').normalize('NFC') : trimmed;
}

export function isFilled(cell: Cell | undefined): cell is string | number {
  return cell !== null && cell !== undefined;
}

/** A value as a message shows it. */
export function shown(value: Cell | undefined): string {
  const text = String(value ?? '');
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

export function shownRow(row: Row): string {
  return shown(row.cells.filter(isFilled).join(' | '));
}

export async function firstRows(sheet: Sheet, count: number): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const batch of sheet.rows()) {
    rows.push(...batch.slice(0, count - rows.length));
    if (rows.length >= count) break;
  }
  return rows;
}
