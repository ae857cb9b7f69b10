import { distance } from 'fastest-levenshtein';
import { changedBlocks } from './line-diff';

const SHOWN_LINES = 20;
const SHOWN_COLUMNS = 200;
const LONGEST_OFFER = 600;
const LONGEST_DIFFED_EDIT = 12_000;

/** What to tell a model whose `old_text` is not in the file. */
export function adviceOnMiss(text: string, oldText: string, newText: string): string {
  return nearestLines(text, oldText) + shorterEdit(text, oldText, newText);
}

/** Models misquote the lines around a change. It is offered, never made, as they may have meant another place. */
function shorterEdit(text: string, oldText: string, newText: string): string {
  if (oldText.length + newText.length > LONGEST_DIFFED_EDIT) return '';
  const [old, now] = [oldText.split('\n'), newText.split('\n')];
  const [block, other] = changedBlocks(old, now);
  if (!block || other || block.newFrom === block.newTo) return '';
  const changed = old.slice(block.from, block.to).join('\n');
  if (!changed.trim() || !occursOnceAsWholeLines(text, changed)) return '';
  const offer = JSON.stringify({ old_text: changed, new_text: now.slice(block.newFrom, block.newTo).join('\n') });
  return offer.length > LONGEST_OFFER
    ? ''
    : `\nOnly the lines around your change differ. If this is the place, call edit_file again without them: ${offer}`;
}

function occursOnceAsWholeLines(text: string, part: string): boolean {
  return `\n${text}\n`.includes(`\n${part}\n`) && text.indexOf(part) === text.lastIndexOf(part);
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
