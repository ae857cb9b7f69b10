import { type DateOrder, hasShortYear, readDate } from './dates';
import { type DecimalMark, isCode, isMissingMark, readNumber } from './numbers';
import { type Cell, shown } from './sheet';

const DATE_NAME = /date|day|time|ordered|created|updated|due|datum|fecha|날짜|일자|日付|日期/i;

interface Example {
  at: number;
  text: string;
}

type Trait =
  | 'number' // under either decimal mark
  | DecimalMark // a number under this mark alone
  | 'twoNumbers' // 1,234
  | 'date'
  | DateOrder
  | 'twoDates' // 01/02/2024
  | 'rewrittenDate'
  | 'shortYear'
  | 'code'
  | 'missing'
  | 'boolean'
  | 'other';

export interface ColumnType {
  sql: 'INTEGER' | 'REAL' | 'TEXT';
  /** What its values look like, where the SQL type does not say. */
  hint?: string;
  notes: string[];
  convert(cell: string | number): Cell;
}

/** What the rest of the file says about a column that does not settle its own decimal mark. */
export interface FileHabits {
  mark: DecimalMark | undefined;
  /** Semicolons are what spreadsheets use where the comma is the decimal mark. */
  semicolons: boolean;
  unit: string;
}

/** Sees every value of a column before choosing its type, so that a late `007` or `1,5` is not misread. */
export class ColumnProfile {
  private values = 0;
  /** The run of first values that are 1982 to 2064, if they count days as a spreadsheet does. */
  private serials = 0;
  private readonly traits = new Map<Trait, Example & { count: number }>();
  private readonly units = new Set<string>();
  private readonly fractions = { '.': false, ',': false };

  add(cell: string | number, at: number): void {
    this.values++;
    if (this.serials === this.values - 1 && Number(cell) > 30_000 && Number(cell) < 60_000) this.serials++;
    if (typeof cell === 'number') {
      if (!Number.isInteger(cell)) this.fractions['.'] = this.fractions[','] = true;
      this.see('number', cell, at);
    } else this.see(this.traitOf(cell, at), cell, at);
  }

  /** The decimal mark that this column's values prove. */
  provenMark(): DecimalMark | undefined {
    const [points, commas] = [this.count('.'), this.count(',')];
    if (!this.isNumeric() || points === commas) return undefined;
    return points > commas ? '.' : ',';
  }

  type(name: string, habits: FileHabits): ColumnType {
    const column = `Column ${shown(name)}`;
    const example = (...traits: Trait[]): string => {
      const found = traits.map((trait) => this.traits.get(trait)).find((each) => each !== undefined);
      return `${shown(found?.text)} in ${habits.unit} ${found?.at}`;
    };
    const text = (...notes: string[]): ColumnType => ({ sql: 'TEXT', notes, convert: String });
    const known = this.values - this.count('missing');
    const missing =
      this.count('missing') > 0 ? [`${column}: marks such as ${example('missing')} were read as NULL.`] : [];

    if (this.count('code') > 0) {
      const allDigits = this.count('code') + this.numbers() === known;
      return allDigits ? text(`${column} is TEXT, to keep every digit of values such as ${example('code')}.`) : text();
    }
    if (this.isNumeric()) {
      const units = [...this.units].filter((unit) => unit !== '' || this.units.has('%'));
      if (units.length > 1) return text(`${column} is TEXT, as it mixes units: ${units.map(shown).join(', ')}.`);
      if (this.count('.') > 0 && this.count(',') > 0) {
        return text(`${column} is TEXT, as it mixes decimal marks: ${example('.')} and ${example(',')}.`);
      }
      const type = this.numberType(column, habits, example);
      if (DATE_NAME.test(name) && this.serials === known) {
        type.notes.push(`${column} may hold a spreadsheet's day numbers; date(… + 2415018.5) turns one into a date.`);
      }
      if (units[0]) type.notes.push(`${column}: the unit ${shown(units[0])} was dropped from its numbers.`);
      type.notes.push(...missing);
      return type;
    }
    if (known > 0 && this.count('boolean') === this.values) {
      return { sql: 'TEXT', hint: "'true' or 'false'", notes: [], convert: (cell) => String(cell).toLowerCase() };
    }
    if (this.count('shortYear') > known / 2) {
      return text(
        `${column} was left as text: dates such as ${example('shortYear')} do not say which part is the year.`,
      );
    }
    const dates = this.count('date', 'dayFirst', 'monthFirst', 'twoDates');
    if (dates > known / 2) {
      const type = this.dateType(column, example);
      if (!type.hint) return type;
      if (dates < known)
        type.notes.push(`${column} has values that are not dates, such as ${example('other', 'number')}.`);
      type.notes.push(...missing);
      return type;
    }
    const mixed = this.numbers() > 0 && this.numbers() * 4 >= known;
    return mixed
      ? text(`${column} is TEXT: it has numbers, but also values such as ${example('other', 'date', 'boolean')}.`)
      : text();
  }

  private numberType(column: string, habits: FileHabits, example: (...traits: Trait[]) => string): ColumnType {
    const notes: string[] = [];
    const mark = this.provenMark() ?? habits.mark ?? (habits.semicolons ? ',' : '.');
    const doubtful = this.traits.get('twoNumbers');
    if (doubtful && !this.provenMark()) {
      const reading = readNumber(doubtful.text);
      const other = reading?.[mark === '.' ? ',' : '.'];
      notes.push(
        `${column} is ambiguous: ${example('twoNumbers')} was read as ${reading?.[mark]}, but could mean ${other}.`,
      );
    } else if (mark === ',' && this.count(',') > 0) notes.push(`${column} was read with a decimal comma.`);
    const strays = this.values - this.count('missing') - this.numbers();
    if (strays > 0) {
      notes.push(
        `${column} has ${strays} value(s) that are not numbers, such as ${example('other', 'date', 'boolean', 'twoDates', 'dayFirst', 'monthFirst', 'shortYear')}. ` +
          "They are kept as text, and distort SUM, AVG and MAX; filter with typeof(…) <> 'text'.",
      );
    }
    const convert = (cell: string | number): Cell => {
      if (typeof cell === 'number') return cell;
      return readNumber(cell)?.[mark] ?? (isMissingMark(cell) ? null : String(cell));
    };
    return { sql: this.fractions[mark] ? 'REAL' : 'INTEGER', notes, convert };
  }

  private dateType(column: string, example: (...traits: Trait[]) => string): ColumnType {
    const left = (why: string): ColumnType => ({
      sql: 'TEXT',
      notes: [`${column} was left as text: ${why}`],
      convert: String,
    });
    const [dayFirst, monthFirst] = [this.count('dayFirst') > 0, this.count('monthFirst') > 0];
    if (dayFirst && monthFirst) {
      return left(`it has the day first (${example('dayFirst')}) and also the month first (${example('monthFirst')}).`);
    }
    if (!dayFirst && !monthFirst && this.count('twoDates') > 0) {
      return left(`${example('twoDates')} is ambiguous, as the day or the month could come first. Ask which.`);
    }
    const order = monthFirst ? 'monthFirst' : 'dayFirst';
    const rewritten = this.traits.get('rewrittenDate');
    const as = rewritten && readDate(rewritten.text)?.[order];
    return {
      sql: 'TEXT',
      hint: 'YYYY-MM-DD',
      notes: as ? [`${column}: dates were rewritten, such as ${example('rewrittenDate')} to ${as}.`] : [],
      convert: (cell) => readDate(String(cell))?.[order] ?? (isMissingMark(String(cell)) ? null : String(cell)),
    };
  }

  private traitOf(text: string, at: number): Trait {
    const number = readNumber(text);
    if (number) {
      if (this.units.size < 5) this.units.add(number.unit);
      this.fractions['.'] ||= text.includes('.') || !Number.isInteger(number['.'] ?? 0);
      this.fractions[','] ||= text.includes(',') || !Number.isInteger(number[','] ?? 0);
      if (number['.'] === number[',']) return 'number';
      if (number[','] === undefined) return '.';
      return number['.'] === undefined ? ',' : 'twoNumbers';
    }
    const date = readDate(text);
    if (date) {
      if ((date.dayFirst ?? date.monthFirst) !== text) this.see('rewrittenDate', text, at);
      if (date.dayFirst === date.monthFirst) return 'date';
      if (!date.monthFirst) return 'dayFirst';
      return date.dayFirst ? 'twoDates' : 'monthFirst';
    }
    if (isCode(text)) return 'code';
    if (isMissingMark(text)) return 'missing';
    if (hasShortYear(text)) return 'shortYear';
    return /^(?:true|false)$/i.test(text) ? 'boolean' : 'other';
  }

  private see(trait: Trait, cell: string | number, at: number): void {
    const seen = this.traits.get(trait);
    if (seen) seen.count++;
    else this.traits.set(trait, { at, text: String(cell), count: 1 });
  }

  private count(...traits: Trait[]): number {
    return traits.reduce((sum, trait) => sum + (this.traits.get(trait)?.count ?? 0), 0);
  }

  private numbers(): number {
    return this.count('number', '.', ',', 'twoNumbers');
  }

  private isNumeric(): boolean {
    return this.count('code') === 0 && this.numbers() > (this.values - this.count('missing')) / 2;
  }
}
