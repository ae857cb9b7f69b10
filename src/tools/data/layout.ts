import { readDate } from './dates';
import { unguardFormula } from './formula-guard';
import { isCode, isMissingMark, readNumber } from './numbers';
import { type Cell, firstRows, isFilled, type Row, type Sheet, shownRow } from './sheet';

const SAMPLE_ROWS = 100;
const MAX_TITLE_ROWS = 30;

export interface Layout {
  /** For a format with keys, this list grows as rows are read. */
  header: readonly Cell[];
  /** How many non-empty rows stand above the data. */
  skip: number;
  notes: string[];
}

type Kind = 'number' | 'date' | 'text' | 'empty';

function kindOf(cell: Cell | undefined): Kind {
  if (!isFilled(cell)) return 'empty';
  if (typeof cell === 'number' || isCode(cell) || readNumber(cell)) return 'number';
  if (isMissingMark(cell)) return 'empty';
  return readDate(cell) ? 'date' : 'text';
}

/** The kind that most of each column's values have. */
function columnKinds(rows: Row[]): Kind[] {
  const width = Math.max(0, ...rows.map((row) => row.cells.length));
  return Array.from({ length: width }, (_, column) => {
    const kinds = rows.map((row) => kindOf(row.cells[column])).filter((kind) => kind !== 'empty');
    const most = (kind: Kind): boolean => kinds.filter((each) => each === kind).length > kinds.length / 2;
    return (['number', 'date'] as const).find(most) ?? (kinds.length > 0 ? 'text' : 'empty');
  });
}

function typedColumns(kinds: Kind[]): number[] {
  return kinds.flatMap((kind, column) => (kind === 'number' || kind === 'date' ? [column] : []));
}

function filled(row: Row): number {
  return row.cells.filter(isFilled).length;
}

function isYear(cell: Cell | undefined): boolean {
  return /^(?:19|20)\d\d$/.test(String(cell));
}

function holdsLabels(row: Row): boolean {
  return row.cells.every((cell) => isYear(cell) || kindOf(cell) === 'text' || kindOf(cell) === 'empty');
}

function hasRepeats(row: Row): boolean {
  return new Set(row.cells.filter(isFilled)).size < filled(row);
}

/** Words stand over numbers or dates. */
function headsValues(row: Row, below: Row[]): boolean {
  const typed = typedColumns(columnKinds(below));
  return holdsLabels(row) && typed.some((column) => kindOf(row.cells[column]) === 'text');
}

function headerIndex(rows: Row[]): number {
  const counts = rows.map(filled);
  const width = Math.max(...counts.slice(0, MAX_TITLE_ROWS));
  // A lone cell is a title, unless it is the last name of a header whose first is blank.
  const start = rows.findIndex(
    (row) =>
      width === 1 || filled(row) > 1 || (width === 2 && row.cells[0] === null && headsValues(row, rows.slice(1))),
  );
  const first = rows[start];
  // A single column with a remark beside it has no title.
  const isList = counts.slice(start).filter((count) => count > 1).length * 2 <= counts.length - start;
  if (!first || start >= MAX_TITLE_ROWS || (isList && start > 2)) return 0;
  // Lines such as "Exported:, Monday" stand above a fuller row of labels, or are set off from it by a gap.
  for (let index = start + 1; index < Math.min(rows.length, MAX_TITLE_ROWS); index++) {
    const [above, row] = [rows[index - 1], rows[index]];
    if (!above || !row || !holdsLabels(row)) continue;
    const widestAbove = Math.max(...counts.slice(0, index));
    const gap = row.at > above.at + 1;
    const heads = (candidate: Row): boolean => headsValues(candidate, rows.slice(index + 1));
    const labelled = rows.slice(start, index).every((each) => /^#|:$/.test(String(each.cells.find(isFilled))));
    if (filled(row) > widestAbove && (gap || labelled || widestAbove * 2 <= filled(row) || heads(row))) return index;
    if (filled(row) === widestAbove && (labelled || (gap && !heads(first))) && heads(row)) return index;
  }
  return start;
}

function isData(row: Row, below: Row[]): boolean {
  const kinds = columnKinds(below);
  const typed = typedColumns(kinds);
  return (
    typed.length > 0 &&
    !holdsLabels(row) &&
    typed.every((column) => [kinds[column], 'empty'].includes(kindOf(row.cells[column])))
  );
}

/** Units or sub-headings. One word in one column of numbers is more likely a stray value, and is kept. */
function continuesHeader(header: Row, row: Row, below: Row[]): boolean {
  const kinds = columnKinds(below);
  const worded = typedColumns(kinds).filter((column) => kindOf(row.cells[column]) === 'text');
  if (below.length < 2 || worded.length === 0 || !holdsLabels(row)) return false;
  const words = row.cells.filter((cell) => kindOf(cell) !== 'empty').length;
  const bracketed = worded.every((column) => /^[([].*[)\]]$/.test(String(row.cells[column])));
  return bracketed || hasRepeats(header) || worded.length > 1 || (kinds.includes('text') && words === worded.length);
}

/** Finds the header among titles, notes and units, and says what it left out. */
export async function findLayout(sheet: Sheet): Promise<Layout> {
  if (sheet.keys) return { header: sheet.keys, skip: 0, notes: [] };
  const rows = await firstRows(sheet, SAMPLE_ROWS);
  const index = headerIndex(rows);
  const [header, next, ...rest] = rows.slice(index);
  if (!header || !rows[0]) return { header: [], skip: 0, notes: [] };
  const place = (row: Row): string => `${sheet.unit} ${row.at}`;
  const notes = index > 0 ? [`What stands above ${place(header)} was left out as a title: ${shownRow(rows[0])}.`] : [];
  if (next && isData(header, [next, ...rest])) {
    notes.push(
      `There seems to be no header, as ${place(header)} looks like the rows below it, so it was read as data.`,
    );
    return { header: [], skip: index, notes };
  }
  if (!next || !continuesHeader(header, next, rest)) return { header: header.cells, skip: index + 1, notes };
  const [names, other] = hasRepeats(header) && !hasRepeats(next) ? [next, header] : [header, next];
  notes.push(
    `The names are from ${place(names)}; ${place(other)} was left out as units or headings: ${shownRow(other)}.`,
  );
  return { header: names.cells, skip: index + 2, notes };
}

export async function* dataRows(sheet: Sheet, layout: Layout): AsyncGenerator<Row[]> {
  let toSkip = layout.skip;
  for await (const batch of sheet.rows()) {
    yield toSkip > 0 ? batch.slice(toSkip) : batch;
    toSkip -= batch.length;
  }
}

/** Names that SQL can tell apart, which ignores letter case. */
export function columnNames(header: readonly Cell[], width: number): { names: string[]; renamed: string[] } {
  const given = Array.from({ length: width }, (_, column) =>
    unguardFormula(String(header[column] ?? ''))
      .normalize('NFC')
      .replace(/[\s\0]+/g, ' ')
      .trim(),
  );
  const reserved = new Set(given.map((name) => name.toLowerCase()));
  const used = new Set<string>();
  const renamed: string[] = [];
  const names = given.map((original, column) => {
    const base = original || `column_${column + 1}`;
    let name = base;
    for (
      let copy = 2;
      used.has(name.toLowerCase()) || (name !== original && reserved.has(name.toLowerCase()));
      copy++
    ) {
      name = `${base}_${copy}`;
    }
    used.add(name.toLowerCase());
    if (original && name !== original) renamed.push(name);
    return name;
  });
  return { names, renamed };
}
