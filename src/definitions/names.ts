import { distance } from 'fastest-levenshtein';
import { t } from '../core/l10n';

const LONGEST_NAME = 200;
const MOST_CHOICES_SHOWN = 20;

function essence(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]+/g, '');
}

/** The choice that was meant, whatever its letter case, spaces, `_` and `-`. An exact spelling wins. */
export function findName(asked: string, choices: Iterable<string>): string | undefined {
  const names = [...choices];
  if (names.includes(asked)) return asked;
  const wanted = essence(asked);
  return wanted === '' ? undefined : names.find((name) => essence(name) === wanted);
}

/** The choice that a typing slip most likely stands for. */
export function suggestName(asked: string, choices: Iterable<string>): string | undefined {
  const wanted = essence(asked);
  if (wanted === '' || wanted.length > LONGEST_NAME) return undefined;
  let best: string | undefined;
  let bestDistance = (wanted.length < 4 ? 1 : Math.max(2, Math.floor(wanted.length / 3))) + 1;
  for (const name of choices) {
    const apart = distance(wanted, essence(name));
    if (apart < bestDistance) [best, bestDistance] = [name, apart];
  }
  return best;
}

/** The sentence that follows "there is no such name". */
export function nameHint(asked: string, choices: readonly string[]): string {
  const suggestion = suggestName(asked, choices);
  if (suggestion !== undefined) return t('Did you mean "{0}"?', suggestion);
  const shown = choices.slice(0, MOST_CHOICES_SHOWN).join(', ');
  return t('Choose from: {0}.', choices.length > MOST_CHOICES_SHOWN ? `${shown}, …` : shown);
}
