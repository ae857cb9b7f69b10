export type DateOrder = 'dayFirst' | 'monthFirst';

/** A text as an ISO date under each order, where it is one. */
export type DateReading = Partial<Record<DateOrder, string>>;

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const ISO = /^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?$/;
const TIME = /,?[ T](\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?(?:([ap])m)? ?(?:(Z|UTC)|([-+]\d\d):?(\d\d)?)?$/i;
const YEAR_FIRST = /^(\d{4})[-/.년年] ?(\d\d?)[-/.월月] ?(\d\d?)[.일日]?$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})$/;
const DAY_NAME = /^(\d\d?)\.?[- ]([a-z]{3,9})\.?,?[- ](\d{4})$/i;
const NAME_DAY = /^([a-z]{3,9})\.? (\d\d?),? (\d{4})$/i;

/** `01/02/24` has three readings, and no century. */
export function hasShortYear(text: string): boolean {
  return /^\d\d?(?:\/\d\d?\/|-[a-z]{3}-|-\d\d-|\.\d\d\.)\d\d$/i.test(text);
}

function two(value: number | string): string {
  return String(value).padStart(2, '0');
}

function isoDate(year = '', month = '', day = ''): string | undefined {
  const number = /\d/.test(month)
    ? Number(month)
    : MONTHS.findIndex((name) => name.startsWith(month.toLowerCase())) + 1;
  const exists = new Date(Date.UTC(Number(year), number - 1, Number(day))).getUTCMonth() === number - 1;
  return exists ? `${year}-${two(number)}-${two(day)}` : undefined;
}

function isoTime([, hours, minutes, seconds = '', half, utc, offset, offsetMinutes = '00']: RegExpExecArray): string {
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  return ` ${two(hour)}:${minutes}${seconds}${utc ? 'Z' : ''}${offset ? `${offset}:${offsetMinutes}` : ''}`;
}

function readDay(text: string): DateReading {
  const either = (date: string | undefined): DateReading => ({ dayFirst: date, monthFirst: date });
  let match = YEAR_FIRST.exec(text);
  if (match) return either(isoDate(match[1], match[2], match[3]));
  match = DAY_NAME.exec(text);
  if (match) return either(isoDate(match[3], match[2], match[1]));
  match = NAME_DAY.exec(text);
  if (match) return either(isoDate(match[3], match[1], match[2]));
  match = YEAR_LAST.exec(text);
  if (!match) return {};
  const [, first, mark, second, year] = match;
  const dayFirst = isoDate(year, second, first);
  // Where dates have dots, the day comes first.
  return { dayFirst, monthFirst: mark === '.' && dayFirst ? undefined : isoDate(year, first, second) };
}

/** Gives the form that SQLite's date functions read and that sorts by time. */
export function readDate(text: string): DateReading | undefined {
  if (text.length < 8 || text.length > 40 || !/\d{4}/.test(text)) return undefined;
  if (ISO.test(text)) return { dayFirst: text, monthFirst: text };
  const time = TIME.exec(text);
  const { dayFirst, monthFirst } = readDay(text.slice(0, time?.index));
  if (!dayFirst && !monthFirst) return undefined;
  const suffix = time ? isoTime(time) : '';
  return { dayFirst: dayFirst && dayFirst + suffix, monthFirst: monthFirst && monthFirst + suffix };
}
