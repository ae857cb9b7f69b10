import { parse, quote } from 'shell-quote';

/** Quoted text in which the shell expands nothing, or an escaped character. */
const INERT = /'[^']*'|"(?:[^"$`\\]|\\[^\n])*"|\\[^\n]/g;
const SHELL_SYNTAX = /[;&|<>()$`#'"\\\p{Cc}]|[^\S ]/u;
/** cmd.exe has no single quotes or backslash escapes, and expands variables inside double quotes. */
const CMD_SYNTAX = /[;&|<>()^%!`$\p{Cc}]|[^\S ]/u;

/** Programs that do whatever their arguments say, so that their name alone is no useful permission. */
const OPEN_ENDED =
  /^(?:(?:ba|z|da|k|fi|c|tc)?sh|cmd|pwsh|powershell|node|tsx|python[\d.]*|py|ruby|perl|php|java|sudo|doas|su|env|xargs|eval|exec|command|source|\.|time|timeout|nohup|nice|watch|find|awk|sed|rm|rmdir|del|mv|cp|dd|tee|chmod|chown|kill|curl|wget|ssh|scp|rsync|nc)$/i;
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

/** What "Always allow" offers; nothing for a command with pipes, redirects or substitutions. */
export function suggestPrefix(command: string, platform = process.platform): string | undefined {
  const words = plainWords(command, platform);
  if (!words?.[0]) return undefined;
  const program = words[0].replace(/^.*[\\/]|\.(?:exe|cmd|bat)$/gi, '');
  if (OPEN_ENDED.test(program) || words[0].includes('=')) return command.trim();
  const length = !HAS_SUBCOMMANDS.test(program) ? 1 : NAMES_ITS_TARGET.test(words[1] ?? '') ? 3 : 2;
  const kept = words.slice(0, length);
  if (kept.some((word) => word.startsWith('-') || OPEN_ENDED.test(word))) return command.trim();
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
