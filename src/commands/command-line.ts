import { parse } from 'shell-quote';

/** Quoted text in which the shell expands nothing, or an escaped character. */
const INERT = /'[^']*'|"(?:[^"$`\\]|\\[^\n])*"|\\[^\n]/g;
const SHELL_SYNTAX = /[;&|<>()$`#'"\\\p{Cc}]|[^\S ]/u;
/** cmd.exe has no single quotes or backslash escapes, and expands variables inside double quotes. */
const CMD_SYNTAX = /[;&|<>()^%!`$\p{Cc}]|[^\S ]/u;

/** Programs that run whatever they are given, or whose work depends on what they find that day. */
const OPEN_ENDED =
  /^(?:cmd|pwsh|powershell|sudo|doas|su|env|xargs|eval|exec|command|source|\.|time|timeout|nohup|nice|watch|find|awk|sed|rm|rmdir|del|mv|cp|dd|tee|chmod|chown|kill|curl|wget|ssh|scp|rsync|nc)$/i;
/** Ends an entry that is a whole command and no prefix. */
const WHOLE = ' $';
/** Commands whose operands only choose what to read, and those whose operands only choose tests. */
const READER = /^(?:git (?:status|diff|log|show|blame|grep|ls-files)|ls|cat|head|tail|wc|grep|rg)(?= |$)/;
const TEST_RUNNER =
  /^(?:(?:npm|pnpm|yarn|bun)(?: run)? test|(?:cargo|go|dotnet|deno|mix|swift) test|node --test|(?:npx )?(?:jest|vitest|mocha)|(?:python3? -m |(?:uv|poetry) run )?pytest|(?:bundle exec )?rspec)(?= |$)/;
const SCRIPT = /\.(?:[cm]?[jt]sx?|py|rb|exs?)$/;
/** Options that write and run nothing in any of those commands. */
const HARMLESS_OPTION =
  /^(?:--|-\d+|-[vqxsn]+|-[kgt]|-run|--(?:verbose|quiet|silent|bail|grep|filter|nocapture|test-name-pattern|stat|oneline|short|cached|staged|name-only)(?:=.*)?)$/;

/** Whether the command is exactly an entry, or is one plain command that an entry covers. */
export function isAllowed(command: string, entries: readonly string[], platform = process.platform): boolean {
  const words = plainWords(command, platform);
  return entries.some((entry) => {
    const whole = entry.endsWith(WHOLE);
    const text = (whole ? entry.slice(0, -WHOLE.length) : entry).trim();
    if (text === '') return false;
    if (text === command.trim()) return true;
    const wanted = plainWords(text, platform);
    if (!words || !wanted) return false;
    return whole ? isAsHarmless(words, wanted) : startsWith(words, wanted);
  });
}

/** The entry that "Always allow" stores. It is the whole command, as one more word can turn a dry run into a deletion. */
export function suggestPrefix(command: string, platform = process.platform): string | undefined {
  const program = plainWords(command, platform)?.[0];
  if (!program || program.includes('=')) return undefined;
  return OPEN_ENDED.test(program.replace(/^.*[\\/]|\.(?:exe|cmd|bat)$/gi, '')) ? undefined : command.trim() + WHOLE;
}

function startsWith(words: readonly string[], start: readonly string[]): boolean {
  return start.every((word, index) => word === words[index]);
}

/** Whether it is the reader or test runner that was shown, with other files or tests. */
function isAsHarmless(words: readonly string[], shown: readonly string[]): boolean {
  const reader = READER.exec(shown.join(' '));
  const head = (reader ?? TEST_RUNNER.exec(shown.join(' ')))?.[0].split(' ');
  if (!head || !startsWith(shown, head) || !startsWith(words, head)) return false;
  const isHarmless = (word: string): boolean =>
    word.startsWith('-')
      ? HARMLESS_OPTION.test(word)
      : reader !== null || !SCRIPT.test(word) || /test|spec/i.test(word);
  // An option that Baton does not know may take a value, or be what made the command harmless.
  return [...words.slice(head.length), ...shown.slice(head.length)].every(isHarmless);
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
