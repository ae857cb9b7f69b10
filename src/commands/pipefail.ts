import { insertAfter, stepsOf, syntaxOf } from './shell-steps';

export const KILLED_BY_SIGPIPE = 141;
const DRAINED_BYTES = 64 * 1024 * 1024;

const PRELUDE = [
  // Some shells other than bash lack the option, and would end at it.
  'command set -o pipefail 2>/dev/null',
  // `head` and `grep -q` stop reading early, which would kill the program before them and hide how it ends.
  `baton_drain() { "$@"; set -- $?; command head -c ${DRAINED_BYTES} >/dev/null; return $1; }`,
  // Being cut off is the only way in which `yes` ends.
  'yes() { command yes "$@" 2>/dev/null || :; }',
].join('; ');

/** The command, changed so that a pipeline fails when any of its parts does. */
export function withPipefail(command: string): string {
  if (process.platform === 'win32' || !/(?<!\|)\|(?!\|)/.test(syntaxOf(command))) return command;
  const drained = insertAfter(sparingNegations(command), /(?<!\|)\|&?\s*(?=(?:head|grep)\b(?![-.]))/g, ' baton_drain ');
  return `${PRELUDE}; ${drained}`;
}

/** `! lint | grep error` would otherwise pass because `lint` failed. */
function sparingNegations(command: string): string {
  if (syntaxOf(command).includes('<<')) return command;
  return stepsOf(command)
    .filter(({ text }) => /^\s*!\s[^(){}`]*$/.test(syntaxOf(text)))
    .reduceRight(
      (script, { start, text }) =>
        `${script.slice(0, start)} (command set +o pipefail 2>/dev/null; ${text}\n)${script.slice(start + text.length)}`,
      command,
    );
}
