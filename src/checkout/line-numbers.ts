import { BatonError } from '../core/baton-error';
import { splitLines } from './line-diff';

const NUMBERED = /^ *(\d+)\t/;
/** Files in which a first column of row numbers is ordinary. */
const DATA = /\.(?:tsv|tab|txt|csv|dat|data|tbl|bed|log|out|expected|golden|snap)$/i;

/** Refuses new text that still has the numbers which `read_file` puts before each line. `before` is the whole file. */
export function refuseLineNumbers(before: string, text: string, path: string): void {
  const lines = splitLines(text).filter((line) => line.trim() !== '');
  if (!isNumbered(lines)) return;
  const old = splitLines(before).filter((line) => line.trim() !== '');
  const known = new Set(old.map((line) => line.trimEnd()));
  const quotesFile = lines.some((line) => NUMBERED.test(line) && known.has(line.replace(NUMBERED, '').trimEnd()));
  if (!quotesFile && (DATA.test(path) || old.some((line) => NUMBERED.test(line)))) return;
  throw new BatonError(
    'tool',
    `Nothing was written to ${path}: the text still has the line numbers that read_file shows. Send it without them.`,
  );
}

/** Most lines have a number, and most numbers follow on. A model may have added lines of its own between them. */
function isNumbered(lines: readonly string[]): boolean {
  const numbers = lines.flatMap((line) => NUMBERED.exec(line)?.[1] ?? []).map(Number);
  const following = numbers.filter((number, index) => number === (numbers[index - 1] ?? 0) + 1);
  return following.length > 0 && numbers.length * 2 >= lines.length && following.length * 2 >= numbers.length;
}
