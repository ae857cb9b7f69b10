import type { Cell } from './sheet';

/** Turns a stored number into the cell that its number format means. */
export type Format = (value: number) => Cell;

const DAY_SECONDS = 86_400;
/** Days from each date system's start to 1970. */
const EPOCH_1900 = 25_569;
const EPOCH_1904 = 24_107;
const LAST_SERIAL = 2_958_465;

/** Formats that workbooks name by number alone (ECMA-376, 18.8.30), the East Asian dates among them. */
export function builtInFormat(id: number): string {
  if (id === 46) return '[h]:mm:ss';
  if ((id >= 18 && id <= 21) || id === 32 || id === 33 || id === 45 || id === 47) return 'h:mm:ss';
  return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? 'yyyy-mm-dd' : 'General';
}

function clock(value: number): string {
  const seconds = Math.round(value * DAY_SECONDS);
  return [seconds / 3600, (seconds / 60) % 60, seconds % 60]
    .map((part) => String(Math.floor(part)).padStart(2, '0'))
    .join(':');
}

function date(value: number, from1904: boolean): string {
  // The 1900 system counts a 29 February 1900 that never was.
  const days = from1904 ? value - EPOCH_1904 : value - EPOCH_1900 + (value < 60 ? 1 : 0);
  const stamp = new Date(Math.round(days * DAY_SECONDS) * 1000).toISOString();
  return stamp.slice(0, 19).replace('T00:00:00', '').replace('T', ' ');
}

export function formatOf(code: string, from1904: boolean): Format | undefined {
  if (/^0{2,}$/.test(code)) {
    return (value) => (Number.isInteger(value) && value >= 0 ? String(value).padStart(code.length, '0') : value);
  }
  const symbols = code.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general/gi, '');
  const isDate = /[yd]/i.test(symbols) || (/m/i.test(symbols) && !/[hs]/i.test(symbols));
  if (!isDate && !/[hs]/i.test(symbols)) return undefined;
  return (value) => {
    if (value < 0 || value > LAST_SERIAL) return value;
    return isDate ? date(value, from1904) : clock(value);
  };
}
