import { distance } from 'fastest-levenshtein';
import { t } from '../core/l10n';

const MAX_NAME_LENGTH = 200;
const MAX_CHOICES_SHOWN = 20;

function normalise(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]+/g, '');
}

/** Finds a name among the choices, ignoring letter case, spaces, `_` and `-`. An exact match wins. */
export function findName(asked: string, choices: Iterable<string>): string | undefined {
  const names = [...choices];
  if (names.includes(asked)) return asked;
  const wanted = normalise(asked);
  return wanted === '' ? undefined : names.find((name) => normalise(name) === wanted);
}

/** The closest choice to a misspelt name, if one is close enough. */
export function suggestName(asked: string, choices: Iterable<string>): string | undefined {
  const wanted = normalise(asked);
  if (wanted === '' || wanted.length > MAX_NAME_LENGTH) return undefined;
  let best: string | undefined;
  let bestDistance = (wanted.length < 4 ? 1 : Math.max(2, Math.floor(wanted.length / 3))) + 1;
  for (const name of choices) {
    const apart = distance(wanted, normalise(name));
    if (apart < bestDistance) [best, bestDistance] = [name, apart];
  }
  return best;
}

/** For an error about an unknown name: the closest choice, or else the list of choices. */
export function nameHint(asked: string, choices: readonly string[]): string {
  const suggestion = suggestName(asked, choices);
  if (suggestion !== undefined) return t('Did you mean "{0}"?', suggestion);
  const shown = choices.slice(0, MAX_CHOICES_SHOWN).join(', ');
  return t('Choose from: {0}.', choices.length > MAX_CHOICES_SHOWN ? `${shown}, …` : shown);
}

export const noSuchAgent = (asked: string, choices: readonly string[]): string =>
  `${t('There is no agent "{0}".', asked)} ${nameHint(asked, choices)}`;
