export type DecimalMark = '.' | ',';

/** A text's value under each decimal mark, where it has one. */
export interface NumberReading {
  '.'?: number;
  ','?: number;
  /** A currency sign, `%` or a short unit; empty if there is none. */
  unit: string;
}

const PLAIN = /^-?(?:0|[1-9]\d{0,14})$/;
const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d{0,14})\.(?:\d{1,2}|\d{4,})$/;
/** Zip codes, long ids and phone numbers: as numbers they would lose a zero, a plus or their last digits. */
const CODE = /^(?:0\d+|-?\d{16,}|\+\d{7,})$/;
const DRESSED =
  /^([-+]?)((?:[A-Z]{1,2})?\p{Sc})? ?([-+]?)([\d.,][\d.,' ]*?(?:[eE][-+]\d+)?)(-?)(?: ?(\p{Sc}|%|원)| (\p{L}{1,3}))?$/u;
const DIGITS = {
  '.': /^(?:0|[1-9]\d*|[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:[ ']\d{3})+))?(?:\.\d+)?(?:[eE][-+]\d+)?$/,
  ',': /^(?:0|[1-9]\d*|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[ ']\d{3})+))?(?:,\d+)?(?:[eE][-+]\d+)?$/,
};
const MISSING = /^(?:n\/?a|n\.a\.|nan|null|none|nil|\\N|[-–—?.]|--|#(?:N\/A|DIV\/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))$/i;

export function isCode(text: string): boolean {
  return CODE.test(text);
}

/** What people and programs put where a number or date is not known. */
export function isMissingMark(text: string): boolean {
  return text.length <= 7 && MISSING.test(text);
}

/** Reads `1,234.5`, `1.234,5`, `1 234`, `(12)`, `12-`, `−12`, `$12` and `12 %`. */
export function readNumber(text: string): NumberReading | undefined {
  if (PLAIN.test(text)) return { '.': Number(text), ',': Number(text), unit: '' };
  if (PLAIN_DECIMAL.test(text)) return { '.': Number(text), unit: '' };
  if (text.length > 40 || !/^.{0,5}[\d０-９]/.test(text) || isCode(text)) return undefined;
  const plain = /[^ -~]/.test(text) ? text.normalize('NFKC').replace(/[−–]/g, '-').replaceAll('’', "'") : text;
  const bracketed = plain.startsWith('(') && plain.endsWith(')');
  const match = DRESSED.exec(bracketed ? plain.slice(1, -1) : plain);
  if (!match) return undefined;
  const [, before = '', currency, after = '', digits = '', behind = '', symbol, word] = match;
  const sign = before + after + behind + (bracketed ? '-' : '');
  if (sign.length > 1) return undefined;
  const under = (mark: DecimalMark): number | undefined => {
    if (!DIGITS[mark].test(digits)) return undefined;
    const value = Number(sign + digits.replace(mark === '.' ? /[,' ]/g : /[.' ]/g, '').replace(',', '.'));
    // Grouped digits past the exact range are a card or account number.
    return Number.isFinite(value) && (Math.abs(value) < 1e15 || /e/i.test(digits)) ? value : undefined;
  };
  const reading = { '.': under('.'), ',': under(','), unit: currency ?? symbol ?? word ?? '' };
  return reading['.'] === undefined && reading[','] === undefined ? undefined : reading;
}
