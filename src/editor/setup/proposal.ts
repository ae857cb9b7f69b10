export interface Proposal {
  planner: string;
  implementer: string;
}

const NOT_FOR_CHAT =
  /embed|rerank|whisper|tts|dall-e|image|audio|realtime|moderation|transcribe|sora|veo-|davinci|babbage|\bbge-/;
/** Far dearer or narrower than their family, or served from a cloud by a local Ollama: never a first choice. */
const SPECIAL = /(gpt-[\d.]+|\bo\d)-pro|search|computer-use|[:-]cloud$|:free$/;

/** Makers' own size classes, by name: price lists lag behind new models. The first match counts. */
const CLASSES: [pattern: RegExp, rank: number][] = [
  [/\b(haiku|luna|nano|lite)\b/, 1],
  [/\b(sonnet|terra|flash|mini)\b/, 2],
  [/\b(opus|fable|astra|sol|gpt-\d)|gemini.*\bpro\b/, 3],
];

interface Rated {
  id: string;
  family: string;
  rank: number;
  /** Compared in order; higher is better. */
  merit: number[];
}

function rate(id: string): Rated {
  const name = id.toLowerCase().split('/').at(-1) ?? '';
  const billions = Number(/\b(\d+(?:\.\d+)?)b\b/.exec(name)?.[1] ?? 0);
  const isOpen = billions > 0 || name.endsWith(':latest');
  const rank = isOpen ? 0 : (CLASSES.find(([pattern]) => pattern.test(name))?.[1] ?? 0);
  const undated = name.replace(/-(\d{8}|\d{4}-\d\d-\d\d|\d{4})\b/, '');
  const [, major = 0, minor = 0] = /(\d+)(?:[.-](\d\d?)\b)?/.exec(undated) ?? [];
  const usual = SPECIAL.test(name) ? 0 : 1;
  return {
    id,
    family: /^[a-z]*/.exec(name)?.[0] ?? '',
    rank,
    merit: [usual, rank, billions, Number(major), Number(minor), rank > 0 ? -name.length : 0],
  };
}

function byMerit(a: Rated, b: Rated): number {
  return b.merit.map((value, index) => value - (a.merit[index] ?? 0)).find((gap) => gap !== 0) ?? 0;
}

export function chatModels(listed: readonly string[]): string[] {
  return listed.filter((id) => !NOT_FOR_CHAT.test(id.slice(id.indexOf('/')).toLowerCase()));
}

/**
 * The strongest model plans, and the next class down implements. Open models known only by their size get both
 * jobs: they cost the same, and one machine would have to swap them at every handoff.
 */
export function proposeModels(listed: readonly string[]): Proposal | undefined {
  const rated = chatModels(listed).map(rate).sort(byMerit);
  const [planner] = rated;
  if (!planner) return undefined;
  const cheaper = rated.filter(({ rank }) => rank > 0 && rank < planner.rank);
  const implementer = cheaper.find(({ family }) => family === planner.family) ?? cheaper[0] ?? planner;
  return { planner: planner.id, implementer: implementer.id };
}
