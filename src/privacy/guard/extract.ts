const SHORTEST_LINE = 20;
export const SHORTEST_SECRET: number = 8;

const SECRET_NAME =
  /secret|token(?!izer)|passw(?:or)?d|passphrase|credential|private|(?:key|pass|pwd|auth)\d*$|(?:^|[_.-])(?:keys?|pass|pwd|pw|salt|dsn|pat)(?:$|[_.-])/i;
const ASSIGNMENT =
  /^[ \t]*(?:#[ \t]*)?(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*(?:"((?:\\.|[^"\\]){0,20000})"|'([^']{0,20000})'|`([^`]{0,20000})`|(.*))/gm;
/** Development defaults that are also everyday words of source code. */
const STOCK_VALUES = new Set([
  'password',
  'postgres',
  'changeme',
  'localhost',
  'undefined',
  'development',
  'production',
]);

/** The values of a `.env` file that its names, or a URL's form, show to be secret. Lines commented out count too. */
export function secretValues(text: string): string[] {
  const values = [...text.matchAll(ASSIGNMENT)].flatMap(([, name = '', double, single, back, bare = '']) => {
    const value = (double ?? single ?? back ?? bare.replace(/\s#.*/, '')).trim();
    const password = /:\/\/[^\s:/@]*:([^\s/@]+)@/.exec(value)?.[1] ?? '';
    // Some loaders end a bare value at any `#`.
    return SECRET_NAME.test(name) ? [value, bare.split('#')[0]?.trim() ?? '', password] : [password];
  });
  return [...new Set(values)].filter(
    (value) => value.length >= SHORTEST_SECRET && !STOCK_VALUES.has(value.toLowerCase()) && !/^\$\{\w+\}$/.test(value),
  );
}

/** The row of column names, which may follow a title. A first row that holds data is none. */
function tableHeader(text: string): string | undefined {
  const rows = text
    .slice(0, 1 << 16)
    .split(/\r\n?|\n/)
    .filter((line) => line.trim() !== '')
    .slice(0, 10)
    .map((line) => ({ line, cells: line.split(/[,;\t|]/).map((cell) => cell.replaceAll('"', '').trim()) }))
    .map(({ line, cells }) => ({ line, cells: cells.filter(Boolean) }));
  const width = rows.map(({ cells }) => cells.length).sort((a, b) => a - b)[rows.length >> 1] ?? 0;
  const first = rows.find(({ cells }) => cells.length >= 2 && cells.length > width / 2);
  const isName = (cell: string): boolean => !/^\P{L}*\d\P{L}*$|\S@\S|\d{5}/u.test(cell);
  return first?.cells.every(isName) ? first.line.trim() : undefined;
}

/** The lines of a private file that the guard looks for. */
export function* guardedLines(path: string, text: string): Generator<string> {
  const header = /\.(?:csv|tsv|tab|psv)$/i.test(path) ? tableHeader(text) : undefined;
  const markdownRule = /\r?\n[ \t]*\|?[ \t]*:?-+:?[ \t]*\|[-:| \t]*$/my;
  for (const match of text.matchAll(/[^\r\n]+/g)) {
    const line = match[0].trim();
    if (line.length < SHORTEST_LINE || line === header) continue;
    markdownRule.lastIndex = match.index + match[0].length;
    // A ruler says nothing, and every program prints them.
    if (!markdownRule.test(text) && /[^-=_*#~+|:./\s─━═]/.test(line)) yield line;
  }
}
