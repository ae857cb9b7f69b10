import { parse, quote } from 'shell-quote';

/** Quoted text in which the shell expands nothing, or an escaped character. */
const INERT = /'[^']*'|"(?:[^"$`\\]|\\[^\n])*"|\\[^\n]/g;
const SHELL_SYNTAX = /[;&|<>()$`#'"\\\p{Cc}]|[^\S ]/u;
/** cmd.exe has no single quotes or backslash escapes, and expands variables inside double quotes. */
const CMD_SYNTAX = /[;&|<>()^%!`$\p{Cc}]|[^\S ]/u;

/** Programs whose name alone would allow anything. */
const INTERPRETER = /^(?:(?:ba|z|da|k|fi|c|tc)?sh|node|tsx|python[\d.]*|py|ruby|perl|php|java)$/i;
/** Programs with which further arguments can do harm, whatever the first ones were. */
const OPEN_ENDED =
  /^(?:cmd|pwsh|powershell|sudo|doas|su|env|xargs|eval|exec|command|source|\.|time|timeout|nohup|nice|watch|find|awk|sed|rm|rmdir|del|mv|cp|dd|tee|chmod|chown|kill|curl|wget|ssh|scp|rsync|nc)$/i;
const HAS_SUBCOMMANDS =
  /^(?:git|gh|npm|npx|pnpm|pnpx|yarn|bun|bunx|deno|cargo|go|dotnet|docker|kubectl|make|just|mvnw?|gradlew?|pip3?|uvx?|poetry|bundle|composer|swift|dart|flutter|mix|terraform)$/i;
const NAMES_ITS_TARGET = /^(?:run|run-script|exec|x|dlx|compose|task)$/;

/** Whether the command is one plain command that starts with the words of a prefix, or is exactly a prefix. */
export function isAllowed(command: string, prefixes: readonly string[], platform = process.platform): boolean {
  const words = plainWords(command, platform);
  return prefixes.some((prefix) => {
    if (prefix.trim() === '') return false;
    if (prefix.trim() === command.trim()) return true;
    const wanted = plainWords(prefix, platform);
    return words !== undefined && wanted !== undefined && wanted.every((word, index) => word === words[index]);
  });
}

/** What "Always allow" offers. Nothing if the command is not plain, or if no prefix of it would be narrow enough. */
export function suggestPrefix(command: string, platform = process.platform): string | undefined {
  const words = plainWords(command, platform);
  if (!words?.[0]) return undefined;
  const program = words[0].replace(/^.*[\\/]|\.(?:exe|cmd|bat)$/gi, '');
  if (OPEN_ENDED.test(program) || words[0].includes('=')) return undefined;
  const length = !HAS_SUBCOMMANDS.test(program) ? 1 : NAMES_ITS_TARGET.test(words[1] ?? '') ? 3 : 2;
  const kept = words.slice(0, length);
  if (kept.length < length) return undefined;
  if (INTERPRETER.test(program) || kept.some((word) => word.startsWith('-') || INTERPRETER.test(word))) {
    const target = words.at(-1) ?? '-';
    return words.length > length && !target.startsWith('-') ? command.trim() : undefined;
  }
  if (kept.every((word) => /^[\w@:./+-]+$/.test(word))) return kept.join(' ');
  return platform === 'win32' ? command.trim() : quote(kept);
}

/** Every word that might name a file: also those in redirects, substitutions, `--flag=value` and quoted scripts. */
export function commandWords(command: string): string[] {
  const words = shellWords(command) ?? [];
  const pieces = [...words, command].flatMap((text) => text.split(/[\s;&|<>()`'"=,:@]+/));
  return [...new Set([...words, ...pieces])].filter((word) => word !== '');
}

function plainWords(command: string, platform: NodeJS.Platform): string[] | undefined {
  const text = command.trim().replaceAll('\t', ' ');
  if (platform === 'win32') {
    if (CMD_SYNTAX.test(text)) return undefined;
    return text.match(/(?:"[^"]*"|[^ ])+/g)?.map((word) => word.replaceAll('"', ''));
  }
  const words = SHELL_SYNTAX.test(text.replace(INERT, '')) ? undefined : shellWords(text);
  return words?.length ? words : undefined;
}

function shellWords(command: string): string[] | undefined {
  try {
    return parse(command, (name) => `$${name}`).flatMap((entry) =>
      typeof entry === 'string' ? [entry] : 'pattern' in entry ? [entry.pattern] : [],
    );
  } catch {
    return undefined;
  }
}
