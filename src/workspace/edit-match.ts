import { distance } from 'fastest-levenshtein';
import { BatonError } from '../core/baton-error';
import { changedBlocks } from './line-diff';
import type { Replacement } from './splice';

export interface Edit {
  oldText: string;
  newText: string;
  replaceAll: boolean;
}

const TAB_WIDTHS = [4, 2, 8];
const SHOWN_LINES = 20;
const SHOWN_COLUMNS = 200;

/** Where an edit applies. All three texts have LF endings, and `oldText` is not empty. */
export function findReplacements(text: string, edit: Edit, path: string): Replacement[] {
  const exact = exactMatches(text, edit);
  const matches = exact.length > 0 ? exact : tolerantMatches(text, edit);
  if (matches.length === 0) {
    throw new BatonError('tool', `old_text is not in ${path}. ${nearestLines(text, edit.oldText)}`);
  }
  if (matches.length > 1 && !edit.replaceAll) {
    const lines = new Set(matches.slice(0, SHOWN_LINES).map(({ start }) => text.slice(0, start).split('\n').length));
    const where = `${lines.size > 1 ? 'lines' : 'line'} ${[...lines].join(', ').replace(/, (\d+)$/, ' and $1')}`;
    throw new BatonError(
      'tool',
      `old_text fits several places in ${path}: ${where}${matches.length > SHOWN_LINES ? ', and more' : ''}. Add surrounding lines so that it fits one, or set replace_all.`,
    );
  }
  let reached = 0;
  return matches.filter(({ start, end }) => {
    if (start < reached) return false;
    reached = end;
    return true;
  });
}

function exactMatches(text: string, { oldText, newText, replaceAll }: Edit): Replacement[] {
  const matches: Replacement[] = [];
  const step = replaceAll ? oldText.length : 1;
  for (let start = text.indexOf(oldText); start !== -1; start = text.indexOf(oldText, start + step)) {
    matches.push({ start, end: start + oldText.length, text: newText });
    if (!replaceAll && matches.length > SHOWN_LINES) break;
  }
  return matches;
}

/** Matches that differ in trailing space, or in the same amount of indentation on every line. */
function tolerantMatches(text: string, { oldText, newText }: Edit): Replacement[] {
  if (oldText.trim() === '') return [];
  // A file's last line may lack the ending that old_text gives it.
  const padded = oldText.endsWith('\n') && !text.endsWith('\n');
  const lines = (padded ? `${text}\n` : text).split('\n');
  const bare = lines.map((line) => line.trim());
  const old = oldText.split('\n');
  const oldBare = old.map((line) => line.trim());
  const last = old.length - 1;
  const now = newText.split('\n');
  const matches: Replacement[] = [];
  for (let first = 0, offset = 0; first + last < lines.length; offset += (lines[first++]?.length ?? 0) + 1) {
    const fits = oldBare.every((wanted, index) => {
      const line = bare[first + index] ?? '';
      if (last > 0 && index === 0) return line.endsWith(wanted);
      return last > 0 && index === last ? line.startsWith(wanted) : line === wanted;
    });
    if (!fits) continue;

    // old_text may begin and end in the middle of a line.
    const found = lines.slice(first, first + old.length);
    const [head = '', tail = ''] = [found[0], found[last]];
    const cutHead = last > 0 && (bare[first] !== oldBare[0] || oldBare[0] === '');
    const skipped = cutHead ? head.trimEnd().length - (oldBare[0]?.length ?? 0) : 0;
    found[0] = head.slice(skipped);
    if (oldBare[last] === '') found[last] = '';
    else if (last > 0 && bare[first + last] !== oldBare[last]) found[last] = indentOf(tail) + oldBare[last];

    const reindent = reindenter(old.slice(cutHead ? 1 : 0), found.slice(cutHead ? 1 : 0));
    if (!reindent) continue;
    const result: string[][] = [];
    let kept = 0;
    for (const { from, to, newFrom, newTo } of changedBlocks(old, now)) {
      const fit = (line: string, index: number): string => {
        if (cutHead && newFrom + index === 0) return line.slice(indentOf(old[0] ?? '').length && indentOf(line).length);
        return reindent(line);
      };
      result.push(found.slice(kept, from), now.slice(newFrom, newTo).map(fit));
      kept = to;
    }
    const replacement = [...result.flat(), ...found.slice(kept)].join('\n');
    const end = offset + skipped + found.join('\n').length;
    matches.push({
      start: offset + skipped,
      end: Math.min(end, text.length),
      text: end > text.length ? replacement.replace(/\n$/, '') : replacement,
    });
  }
  return matches;
}

/** Moves a line from the indentation of `old` to that of `found`, if one shift explains them all. */
function reindenter(old: string[], found: string[]): ((line: string) => string) | undefined {
  const pairs = old.flatMap((line, index) =>
    line.trim() === '' ? [] : [{ given: indentOf(line), actual: indentOf(found[index] ?? '') }],
  );
  if (pairs.every(({ given, actual }) => given === actual)) return (line) => line;
  const tabs = pairs.some(({ given, actual }) => actual.includes('\t') || (actual === '' && given.includes('\t')));
  const readings = TAB_WIDTHS.flatMap((width) => {
    const columns = (indent: string): number => indent.replaceAll('\t', ' '.repeat(width)).length;
    const [shift, other] = new Set(pairs.map(({ given, actual }) => columns(actual) - columns(given)));
    return shift === undefined || other !== undefined ? [] : [{ width, columns, shift }];
  });
  const reading = readings.find(({ shift }) => shift === 0) ?? readings[0];
  if (!reading) return undefined;
  const { width, columns, shift } = reading;
  return (line) => {
    if (line.trim() === '') return '';
    const wanted = Math.max(0, columns(indentOf(line)) + shift);
    const indent = tabs ? '\t'.repeat(Math.floor(wanted / width)) + ' '.repeat(wanted % width) : ' '.repeat(wanted);
    return indent + line.slice(indentOf(line).length);
  };
}

function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

function nearestLines(text: string, oldText: string): string {
  if (text === '') return 'The file is empty.';
  const lines = text.replace(/\n$/, '').split('\n');
  const bare = (line: string): string => line.trim().slice(0, SHOWN_COLUMNS);
  const old = oldText.split('\n').map(bare);
  const telling = old
    .map((line, index) => ({ line, index }))
    .sort((a, b) => b.line.length - a.line.length)
    .slice(0, lines.length > 50_000 ? 1 : 4);
  let best = { first: 0, score: -1 };
  for (let first = 0; first < lines.length; first++) {
    const score = telling.reduce((sum, { line, index }) => {
      const other = bare(lines[first + index] ?? '');
      return sum + line.length * (1 - distance(line, other) / Math.max(1, line.length, other.length));
    }, 0);
    if (score > best.score) best = { first, score };
  }
  const from = Math.max(0, best.first - 1);
  const shown = lines
    .slice(from, from + Math.min(old.length + 2, SHOWN_LINES))
    .map((line, index) => `${from + index + 1}: ${line.slice(0, SHOWN_COLUMNS)}`);
  return `Copy it exactly, without line numbers. The nearest lines are:\n${shown.join('\n')}`;
}
