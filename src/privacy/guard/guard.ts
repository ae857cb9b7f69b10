import { t } from '../../core/l10n';
import type { Guard, Masked, Privacy } from '../../core/privacy';
import type { Workspace } from '../../core/workspace';
import { findCredentials } from './credentials';
import { Corpus, spansOf } from './corpus';
import { SHORTEST_SECRET } from './extract';
import type { Span } from './fold';
import { MARKER } from './marker';
import { PublicText } from './public';
import { findPrivateFiles } from '../finder';

interface GuardOptions {
  workspace: Workspace;
  privacy: Privacy;
  keys: () => Promise<string[]>;
  /**
   * When the run began, in milliseconds since 1970: a file changed later cannot make a private line public.
   * By default, when the guard was made, which is too late for a run that is resumed.
   */
  since?: () => number;
}

interface Hit extends Span {
  what: string;
}

function withhold(text: string, hits: Hit[]): Masked {
  let masked = '';
  let done = -1;
  for (const { start, end } of hits.sort((a, b) => a.start - b.start)) {
    if (start > done) masked += text.slice(Math.max(0, done), start) + MARKER;
    done = Math.max(done, end);
  }
  return { text: masked + text.slice(Math.max(0, done)), hits: [...new Set(hits.map((hit) => hit.what))] };
}

const spellingsOf = (key: string): string[] => [key, JSON.stringify(key).slice(1, -1), encodeURIComponent(key)];

export function createGuard({ workspace, privacy, keys, since }: GuardOptions): Guard {
  const madeAt = Date.now();
  const publicText = new PublicText(workspace, privacy, since ?? (() => madeAt));
  let corpus = new Corpus(workspace, publicText);
  let ownKeys: string[] = [];
  let refreshed: Promise<void> | undefined;

  async function reread(): Promise<void> {
    privacy.refresh();
    const [files, allKeys] = await Promise.all([findPrivateFiles(workspace, privacy), keys()]);
    // Local servers take any key, and users give them words such as `none`.
    ownKeys = [...new Set(allKeys.filter((key) => key.length >= SHORTEST_SECRET).flatMap(spellingsOf))];
    publicText.update(files);
    const present = new Set(files.map((file) => file.path));
    const released = [...corpus.stamps.keys()].filter((path) => !present.has(path) && !privacy.isPrivate(path));
    const next = released.every((path) => corpus.forget(path)) ? corpus : new Corpus(workspace, publicText);
    // Largest first, so that a small extract can be released without reading its source again.
    for (const file of files.sort((a, b) => b.stats.size - a.stats.size)) await next.learn(file);
    corpus = next;
  }

  function refresh(): Promise<void> {
    refreshed = refreshed ? refreshed.then(reread, reread) : reread();
    return refreshed;
  }

  async function privateLines(text: string): Promise<(Span & { source: string })[]> {
    await (refreshed ?? refresh());
    const lines = corpus.lines.find(text);
    if (lines.length > 0) await publicText.lookUp(text, lines, corpus.lines);
    return lines.filter((line) => !publicText.has(line));
  }

  async function mask(text: string): Promise<Masked> {
    return withhold(text, [
      ...(await privateLines(text)).map((line) => ({ ...line, what: t('a line of {0}', line.source) })),
      ...corpus.findValues(text).map((value) => ({ ...value, what: t('a secret value of {0}', value.source) })),
      ...ownKeys.flatMap((key) => spansOf(text, key)).map((span) => ({ ...span, what: t('one of your API keys') })),
      ...(await findCredentials(text)).map((found) => ({ ...found, what: t('a credential ({0})', found.kind) })),
    ]);
  }

  return {
    refresh,
    mask,
    holdsPrivate: async (text) => (await privateLines(text)).length > 0 || corpus.findValues(text).length > 0,
  };
}
