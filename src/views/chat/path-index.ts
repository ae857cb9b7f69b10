export interface PathMatch {
  path: string;
  folder: boolean;
}

interface Entry extends PathMatch {
  key: string;
  nameAt: number;
  letters: number;
}

function fold(text: string): string {
  return text.normalize('NFC').toLowerCase();
}

/** A bit for each letter that the text holds, and a few shared by all else: a quick way to rule a path out. */
function lettersOf(text: string): number {
  let letters = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    letters |= 1 << (code >= 97 && code <= 122 ? code - 97 : 26 + (code % 4));
  }
  return letters;
}

/** Tests for the query's characters in order, from a position on. The pattern has no choices, so its time is linear. */
function inOrder(query: string): (key: string, from: number) => boolean {
  const units = query.split('').map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const pattern = new RegExp(units.map((unit) => `[^${unit}]*${unit}`).join(''), 'y');
  return (key, from) => {
    pattern.lastIndex = from;
    return pattern.test(key);
  };
}

/** Lower is better: the start of the name, within the name, within the path, then letters in order. */
function tierOf(
  { key, nameAt }: Entry,
  query: string,
  scattered: ReturnType<typeof inOrder>,
  loosest: number,
): number | undefined {
  if (query === '') return 0;
  if (!key.includes(query)) {
    if (loosest >= 3 && scattered(key, nameAt)) return 3;
    return loosest >= 4 && scattered(key, 0) ? 4 : undefined;
  }
  if (key.startsWith(query, nameAt) || key.startsWith(query)) return 0;
  return key.includes(query, nameAt) ? 1 : 2;
}

const MAX_QUERY_LENGTH = 500;
const TIER = 10_000;

/** A workspace's files and their folders, ready to be searched at every keystroke. */
export class PathIndex {
  private readonly entries: Entry[] = [];
  private readonly folders = new Set<string>();

  add(paths: readonly string[]): void {
    for (const path of paths) {
      this.push(path, false);
      for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) {
        const folder = path.slice(0, end);
        if (this.folders.has(folder)) break;
        this.folders.add(folder);
        this.push(folder, true);
      }
    }
  }

  /** Best first; among equals, the shortest. */
  search(typed: string, limit: number): PathMatch[] {
    const query = fold(typed).replaceAll('\\', '/').replace(/^\.\//, '');
    if (query.length > MAX_QUERY_LENGTH) return [];
    const letters = lettersOf(query);
    const scattered = inOrder(query);
    const best: { entry: Entry; score: number }[] = [];
    let worst = Number.POSITIVE_INFINITY;
    for (const entry of this.entries) {
      if (entry.key.length >= worst || (entry.letters & letters) !== letters) continue;
      const tier = tierOf(entry, query, scattered, (worst - entry.key.length - 1) / TIER);
      if (tier === undefined) continue;
      const score = tier * TIER + entry.key.length;
      if (score >= worst) continue;
      best.splice(best.findLastIndex((other) => other.score <= score) + 1, 0, { entry, score });
      if (best.length > limit) best.pop();
      if (best.length === limit) worst = best[limit - 1]?.score ?? worst;
    }
    return best.map(({ entry: { path, folder } }) => ({ path, folder }));
  }

  private push(path: string, folder: boolean): void {
    const key = fold(path);
    this.entries.push({ path, folder, key, letters: lettersOf(key), nameAt: key.lastIndexOf('/') + 1 });
  }
}
