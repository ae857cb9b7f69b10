import { claimKey } from './assertions';
import { declarationOf } from './declarations';
import { define, Scope } from './definitions';
import type { Outline, Unit } from './outline';
import { baseName, languageOf } from './paths';
import { allTokens, parse, type Statement } from './statements';
import { isString, type Token } from './tokens';

interface Docstring {
  /** The class or function that it documents. */
  name: string;
  text: string;
  line: number;
}

interface Example {
  source: string;
  output: string[];
  line: number;
  lastLine: number;
}

const LOOSENS = /#\s*doctest:.*\+(?:ELLIPSIS|IGNORE_EXCEPTION_DETAIL|NORMALIZE_WHITESPACE|NUMBER)/;
const SKIPS = /#\s*doctest:.*\+SKIP/;

/** Examples in a manual are tests only where a command runs them. */
export function mayHoldDoctests(path: string, commands: readonly string[]): boolean {
  if (languageOf(path) === 'python') return true;
  const runs = (command: string): boolean =>
    /--doctest-glob|(?:-b|-M|make) doctest/.test(command) ||
    (/doctest|pytest/.test(command) && command.includes(baseName(path)));
  return /\.(?:rst|md|txt)$/.test(path) && commands.some(runs);
}

/** Each docstring with examples is a test, and each example that is no assignment or import is an assertion. */
export function pythonDoctestsIn(path: string, text: string | null): Outline[] {
  if (!text?.includes('>>>')) return [];
  const lines = text.split('\n');
  const file: Outline = { path, lines, units: [], marks: [], statements: [], tokens: [], definitions: [] };
  const docstrings =
    languageOf(path) === 'python'
      ? docstringsIn(parse(text, 'python'), baseName(path), text)
      : [{ name: baseName(path), text, line: 1 }];
  for (const docstring of docstrings) addTest(file, docstring);
  return [file];
}

/** doctest looks into classes, but not into functions. */
function docstringsIn(body: readonly Statement[], name: string, text: string, descends = true): Docstring[] {
  const [token, next] = body[0]?.tokens ?? [];
  const written = token && isString(token) && !next ? text.slice(token.start, token.end) : '';
  const own = { name, text: written.replace(/^\w*["']{3}|["']{3}$/g, ''), line: token?.line ?? 1 };
  const members = (statements: readonly Statement[]): Docstring[] =>
    statements.flatMap((statement) => {
      const declared = declarationOf(statement, 'python');
      if (!declared) return members(statement.children);
      return docstringsIn(statement.children, `${name} ${declared.name}`, text, declared.kind === 'suite');
    });
  return [own, ...(descends ? members(body) : [])];
}

function examplesIn({ text, line: start }: Docstring): Example[] {
  const examples: Example[] = [];
  let open: Example | undefined;
  text.split('\n').forEach((written, at) => {
    const line = start + at;
    const [, prompt, code = ''] = /^\s*(>>>|\.\.\.)(?: (.*))?$/.exec(written) ?? [];
    if (prompt === '>>>') examples.push((open = { source: code, output: [], line, lastLine: line }));
    else if (written.trim() === '') open = undefined;
    else if (open) {
      if (prompt && open.output.length === 0) open.source += `\n${code}`;
      else open.output.push(written);
      open.lastLine = line;
    }
  });
  return examples.filter(({ source }) => !SKIPS.test(source));
}

/** doctest ignores the stack of a traceback. */
function expectedOutput([first = '', ...rest]: readonly string[]): string {
  const indent = Math.max(0, first.search(/\S/));
  const lines = [first, ...rest].map((line) => line.slice(indent).trimEnd());
  const error = lines[0]?.startsWith('Traceback (') ? lines.findIndex((line, at) => at > 0 && /^\w/.test(line)) : 0;
  return (error > 0 ? ['Traceback', ...lines.slice(error)] : lines).join('\n');
}

function addTest(file: Outline, docstring: Docstring): void {
  const unit: Unit = {
    file,
    isTest: true,
    name: docstring.name,
    outer: undefined,
    statement: undefined,
    assertions: [],
    marks: [],
    table: undefined,
  };
  const scope = new Scope(file.definitions);
  const children = examplesIn(docstring).flatMap(({ source, output, line, lastLine }): Statement[] => {
    const parsed = parse(source, 'python');
    const code = parsed.flatMap(allTokens);
    for (const token of code)
      Object.assign(token, { line: token.line + line - 1, lastLine: token.lastLine + line - 1 });
    if (code.length === 0) return [];
    const last: Token = { kind: 'literal', text: `"${expectedOutput(output)}`, start: 0, end: 0, line, lastLine };
    const statement: Statement = { tokens: [...code, last], attributes: [], children: [], first: last, last };
    const reads = scope.reads(code);
    const known = file.definitions.length;
    for (const each of parsed) if (each.children.length === 0) define(each, scope, 'python');
    const setsUp = file.definitions.length > known || /^(?:def|class|async|@)$/.test(code[0]?.text ?? '');
    if (output.length > 0 || !setsUp) {
      const claim = { relation: 'output', operands: [code, [last]], strictness: LOOSENS.test(source) ? 0 : 1 };
      unit.assertions.push({ ...claim, key: claimKey(claim), unit, statement, guard: undefined, reads });
    }
    return [statement];
  });
  const [first, last] = [children[0]?.first, children.at(-1)?.last];
  if (!first || !last || unit.assertions.length === 0) return;
  unit.statement = { tokens: [], attributes: [], children, first, last };
  file.units.push(unit);
}
