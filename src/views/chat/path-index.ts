export interface PathMatch {
  path: string;
  folder: boolean;
}

interface Entry extends PathMatch {
  key: string;
  nameAt: number;
}

function fold(text: string): string {
  return text.normalize('NFC').toLowerCase();
}

function holdsInOrder(key: string, query: string, from: number): boolean {
  let at = from;
  for (let index = 0; index < query.length; index++) {
    at = key.indexOf(query.charAt(index), at) + 1;
    if (at === 0) return false;
  }
  return true;
}

/** Lower is better: the start of the name, within the name, within the path, then letters in order. */
function tierOf({ key, nameAt }: Entry, query: string, loosest: number): number | undefined {
  const at = key.lastIndexOf(query);
  if (at >= 0) return key.startsWith(query, nameAt) || key.startsWith(query) ? 0 : at >= nameAt ? 1 : 2;
  if (loosest >= 3 && holdsInOrder(key, query, nameAt)) return 3;
  return loosest >= 4 && holdsInOrder(key, query, 0) ? 4 : undefined;
}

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
    const best: { entry: Entry; score: number }[] = [];
    let worst = Number.POSITIVE_INFINITY;
    for (const entry of this.entries) {
      if (entry.key.length >= worst) continue;
      const tier = query === '' ? 0 : tierOf(entry, query, (worst - entry.key.length - 1) / TIER);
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
    this.entries.push({ path, folder, key, nameAt: key.lastIndexOf('/') + 1 });
  }
}
