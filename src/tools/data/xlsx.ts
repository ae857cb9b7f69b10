import { posix } from 'node:path';
import { BatonError } from '../../core/baton-error';
import { badFile, type Cell, isFilled, MAX_COLUMNS, type Row, type Sheet, textCell, tooManyColumns } from './sheet';
import { builtInFormat, type Format, formatOf } from './xlsx-formats';
import { openZip, type ZipPart } from './zip';

const MAX_STRINGS_BYTES = 256 * 2 ** 20;

type Attributes = Record<string, string | undefined>;

interface Visitor {
  open(name: string, attributes: Attributes): void;
  /** `text` is what stood just before the closing tag. */
  close?(name: string, text: string): void;
}

interface Workbook {
  strings: (string | null)[];
  formats: (Format | undefined)[];
}

/** Yields after each stretch, so that the caller can take what the visitor has gathered. */
async function* visit(part: ZipPart | undefined, visitor: Visitor): AsyncGenerator<void> {
  if (!part) return;
  const { SaxesParser } = await import('./table-readers.vendor');
  const parser = new SaxesParser({ position: false, xmlns: false });
  const local = (name: string): string => name.slice(name.indexOf(':') + 1);
  let text = '';
  parser.on('opentag', (tag) => {
    text = '';
    visitor.open(local(tag.name), tag.attributes);
  });
  parser.on('text', (more) => (text += more));
  parser.on('cdata', (more) => (text += more));
  parser.on('closetag', (tag) => visitor.close?.(local(tag.name), text));
  const decoder = new TextDecoder();
  try {
    for await (const bytes of part.bytes()) {
      parser.write(decoder.decode(bytes, { stream: true }));
      yield;
    }
    parser.close();
  } catch (error) {
    throw error instanceof BatonError ? error : badFile('The workbook holds damaged XML. Save it again.');
  }
}

async function visitAll(part: ZipPart | undefined, visitor: Visitor): Promise<void> {
  const stretches = visit(part, visitor);
  while (!(await stretches.next()).done);
}

/** Joins the runs of a rich text, leaving out the pronunciation that Japanese workbooks keep beside it. */
class RichText {
  private runs = '';

  private beforePhonetic = '';

  close(name: string, text: string): void {
    if (name === 't') this.runs += text;
    else if (name === 'rPh') this.runs = this.beforePhonetic;
  }

  open(name: string): void {
    if (name === 'rPh') this.beforePhonetic = this.runs;
  }

  take(): string | null {
    const text = this.runs.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
    this.runs = '';
    return textCell(text.replace(/\r\n?/g, '\n'));
  }
}

async function readStrings(part: ZipPart | undefined): Promise<(string | null)[]> {
  if (part && part.size > MAX_STRINGS_BYTES) throw badFile('Its texts unpack to more than 256 MB. Save it as CSV.');
  const strings: (string | null)[] = [];
  const rich = new RichText();
  await visitAll(part, {
    open: (name) => rich.open(name),
    close: (name, text) => (name === 'si' ? strings.push(rich.take()) : rich.close(name, text)),
  });
  return strings;
}

async function readFormats(part: ZipPart | undefined, from1904: boolean): Promise<(Format | undefined)[]> {
  const codes = new Map<number, string>();
  const formats: (Format | undefined)[] = [];
  let inCellStyles = false;
  await visitAll(part, {
    open(name, { numFmtId, formatCode }) {
      const id = Number(numFmtId ?? 0);
      if (name === 'numFmt') codes.set(id, formatCode ?? '');
      else if (name === 'cellXfs') inCellStyles = true;
      else if (name === 'xf' && inCellStyles) formats.push(formatOf(codes.get(id) ?? builtInFormat(id), from1904));
    },
    close(name) {
      if (name === 'cellXfs') inCellStyles = false;
    },
  });
  return formats;
}

function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}

function storedCell({ t: type, s: style }: Attributes, stored: string, workbook: Workbook): Cell {
  if (stored === '') return null;
  if (type === 's') return workbook.strings[Number(stored)] ?? null;
  if (type === 'b') return String(stored === '1');
  if (type === 'd') return stored.replace(/T00:00:00(?:\.0+)?Z?$/, '').replace('T', ' ');
  const value = Number(stored);
  if ((type !== undefined && type !== 'n') || !Number.isFinite(value) || /^\d{16,}$/.test(stored))
    return textCell(stored);
  // Spreadsheets keep 15 digits; what follows is noise from binary fractions.
  const number = stored.length > 15 ? Number(value.toPrecision(15)) : value;
  return workbook.formats[Number(style ?? 0)]?.(number) ?? number;
}

function sheetOf(name: string, part: ZipPart, workbook: Workbook): Sheet {
  const notes: string[] = [];
  const noted = new Set<string>();
  const noteOnce = (kind: string, note: string): void => {
    if (!noted.has(kind)) notes.push(note);
    noted.add(kind);
  };

  async function* rows(): AsyncGenerator<Row[]> {
    const rich = new RichText();
    let batch: Row[] = [];
    let row: Row = { at: 0, cells: [] };
    let cell: Attributes = {};
    let column = -1;
    let value: Cell = null;
    let uncomputed = false;
    const visitor: Visitor = {
      open(tag, attributes) {
        if (tag === 'c') {
          [cell, value, uncomputed] = [attributes, null, false];
          column = attributes.r ? columnOf(attributes.r) : column + 1;
        } else if (tag === 'row') {
          [row, column] = [{ at: Number(attributes.r ?? row.at + 1), cells: [] }, -1];
          if (isTrue(attributes.hidden)) noteOnce('hidden', `Hidden rows, such as row ${row.at}, are included.`);
        } else if (tag === 'mergeCell') {
          noteOnce('merged', `Merged cells, such as ${attributes.ref}, have their value in the first cell alone.`);
        } else rich.open(tag);
      },
      close(tag, text) {
        if (tag === 'v') {
          value = storedCell(cell, text, workbook);
          uncomputed &&= text === '' && cell.t !== 'str';
        } else if (tag === 'f') uncomputed = true;
        else if (tag === 'is') value = rich.take();
        else if (tag === 'c') {
          if (uncomputed) {
            noteOnce(
              'formula',
              `Formulas with no saved result, as in row ${row.at}, are NULL. Save it from a spreadsheet.`,
            );
          }
          if (value === null) return;
          if (column >= MAX_COLUMNS) throw tooManyColumns();
          while (row.cells.length < column) row.cells.push(null);
          row.cells[column] = value;
        } else if (tag !== 'row') rich.close(tag, text);
        else if (row.cells.some(isFilled)) batch.push(row);
      },
    };
    for await (const _ of visit(part, visitor)) {
      yield batch;
      batch = [];
    }
  }

  return { name, notes, unit: 'row', rows };
}

function isTrue(attribute: string | undefined): boolean {
  return attribute === '1' || attribute === 'true';
}

/** The sheets in the order of their tabs, with hidden ones last. */
export async function openXlsx(absolute: string, fileSize: number): Promise<Sheet[]> {
  const parts = await openZip(absolute, fileSize);
  if (!parts.has('xl/workbook.xml')) throw badFile('It is a zip file but no xlsx workbook. Save it as xlsx or CSV.');

  // By id, and by the last word of the type.
  const related = new Map<string | undefined, ZipPart | undefined>();
  await visitAll(parts.get('xl/_rels/workbook.xml.rels'), {
    open(_, { Id, Type, Target }) {
      const part = Target === undefined ? undefined : parts.get(posix.resolve('/xl', Target).slice(1).toLowerCase());
      related.set(Id, part).set(Type?.split('/').at(-1), part);
    },
  });

  let from1904 = false;
  const tabs: { name: string; part: ZipPart; hidden: boolean }[] = [];
  await visitAll(parts.get('xl/workbook.xml'), {
    open(name, attributes) {
      if (name === 'workbookPr') from1904 ||= isTrue(attributes.date1904);
      if (name !== 'sheet') return;
      const part = related.get(Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1]);
      if (part) tabs.push({ name: attributes.name ?? '', part, hidden: /hidden/i.test(attributes.state ?? '') });
    },
  });

  const workbook = {
    strings: await readStrings(related.get('sharedStrings')),
    formats: await readFormats(related.get('styles'), from1904),
  };
  return tabs.sort((a, b) => Number(a.hidden) - Number(b.hidden)).map((tab) => sheetOf(tab.name, tab.part, workbook));
}
