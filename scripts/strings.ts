// Collects the words for people into l10n/bundle.l10n.json, and tells what each translation lacks.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Argument, parseSync, Visitor } from 'oxc-parser';

export type Bundle = Record<string, string>;

export const LANGUAGES = ['ko', 'es', 'pt-br'];
export const MESSAGES = 'l10n/bundle.l10n';
export const MANIFEST = 'package.nls';

const root = resolve(__dirname, '..');

function literalText(node: Argument | undefined): string | undefined {
  if (node?.type === 'Literal' && typeof node.value === 'string') return node.value;
  if (node?.type === 'TemplateLiteral' && node.expressions.length === 0) {
    return node.quasis[0]?.value.cooked ?? undefined;
  }
  return undefined;
}

/** The first argument of each `t()`. Throws on what would stay in English unnoticed. */
export function messagesIn(file: string, source: string): string[] {
  const { program, errors } = parseSync(file, source);
  if (errors[0]) throw new Error(`${file}: ${errors[0].message}`);
  const refuse = (offset: number, reason: string): never => {
    throw new Error(`${file}:${source.slice(0, offset).split('\n').length}: ${reason}`);
  };
  const messages: string[] = [];
  new Visitor({
    ImportSpecifier({ imported, local, start }) {
      if (imported.type === 'Identifier' && imported.name === 't' && local.name !== 't') {
        refuse(start, 'Import t under its own name.');
      }
    },
    CallExpression({ callee, arguments: [first], start }) {
      if (callee.type !== 'Identifier' || callee.name !== 't') return;
      messages.push(literalText(first) ?? refuse(start, 'Give t() one string literal, with {0} for values.'));
    },
  }).visit(program);
  return messages;
}

export function messagesInSource(): string[] {
  const messages: string[] = readdirSync(join(root, 'src'), { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) => messagesIn(join('src', file), readFileSync(join(root, 'src', file), 'utf8')));
  return [...new Set(messages)].sort();
}

export function readBundle(name: string): Bundle {
  const file = join(root, `${name}.json`);
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Bundle) : {};
}

function writeBundle(name: string, entries: [string, string][]): void {
  const file = join(root, `${name}.json`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`);
}

/** Rewrites a translation in the order of `keys`, without stale entries, and returns the keys that it lacks. */
function tidy(name: string, keys: string[]): string[] {
  const bundle = readBundle(name);
  const kept = keys.flatMap((key): [string, string][] => (bundle[key] ? [[key, bundle[key]]] : []));
  writeBundle(name, kept);
  return keys.filter((key) => !bundle[key]);
}

function main(): void {
  const messages = messagesInSource();
  writeBundle(
    MESSAGES,
    messages.map((message) => [message, message]),
  );
  const keysOf = { [MESSAGES]: messages, [MANIFEST]: Object.keys(readBundle(MANIFEST)) };
  for (const [base, keys] of Object.entries(keysOf)) {
    for (const language of LANGUAGES) {
      const missing = tidy(`${base}.${language}`, keys);
      console.log(`${base}.${language}.json: ${missing.length} of ${keys.length} missing`);
      for (const key of missing) console.log(`  ${JSON.stringify(key)}`);
      if (missing.length > 0) process.exitCode = 1;
    }
  }
}

if (require.main === module) main();
