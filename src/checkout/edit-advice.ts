import { distance } from 'fastest-levenshtein';

const SHOWN_LINES = 20;
const SHOWN_COLUMNS = 200;

/** What to tell a model whose `old_text` is not in the file. */
export function adviceOnMiss(text: string, oldText: string): string {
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
