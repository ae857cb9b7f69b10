import { posix } from 'node:path';
import { BatonError } from '../core/baton-error';
import { byPath, groupBy } from '../core/group-by';
import { pace } from '../core/pace';
import type { Plan } from '../core/plan';
import type { Reference } from '../core/reference';
import { estimateTokens } from '../core/tokens';
import type { PrivacyFilter } from '../privacy/filter';
import { merged, parseRange, type Range, textIn, widened, without } from './line-ranges';
import { isTable, openFile, renderOutline, renderRanges, renderReferences } from './references';
import { type FileText, type KnownLines, knownSinceChanges } from './shown-lines';

/** Every later request repeats them, so a plan's files take no more than this, however large the window. */
const ALL_FILES_TOKENS = 20_000;
const SHORT_FILE = { lines: 400, tokens: 6000 };
const OUTLINE_TOKENS = { least: 60, most: 600 };
const MENTIONS_TOKENS = 1500;
const TAG_TOKENS = 20;
const AROUND_A_RANGE = 20;
const AROUND_A_MENTION = 2;
const MAX_NAMES = 100;
const MAX_MENTIONS = 200;
const WORD = /[\p{L}\p{N}_$]+/gu;
const LITERALS = new Set('null undefined true false None True False nil self this'.split(' '));
/** These repeat the project's names in lines that no change should touch. */
const RECORDS =
  /(?:^|\/)(?:(?:changelog|changes|history)(?:\.(?:md|rst|txt))?|[^/]*[-.]lock(?:\.json|\.yaml)?|go\.sum)$/i;

interface Planned extends FileText, KnownLines {
  /** What sending the rest of it would take; infinite for a long file. */
  wholeTokens: number;
  /** The ranges that the plan or the user gave. */
  given: Range[];
  sent: Range[];
}

/** The references of a handoff: the plan's files cut to what matters, then the others. */
export async function renderWithPlan(
  filter: PrivacyFilter,
  references: readonly Reference[],
  plan: Plan | undefined,
  room: number,
): Promise<string[]> {
  const entries = byPath(plan?.files ?? []);
  const isPlanned = ({ kind, target }: Reference): boolean =>
    (kind === 'file' || kind === 'symbol') && entries.has(target) && !isTable(target);
  const others = references.filter((each) => !isPlanned(each));
  const files: Planned[] = [];
  for (const [path, own] of groupBy(references.filter(isPlanned), ({ target }) => target)) {
    await pace();
    const listed = entries.get(path) ?? [];
    const selected = own.flatMap(({ lines }) => parseRange(lines));
    if (
      selected.length === 0 &&
      listed.every(({ action, lines }) => (action === 'move' && !lines) || action === 'delete')
    )
      continue;
    const file = await openText(filter, path);
    if (!file) {
      // The usual rendering says why there is no text.
      others.push({ kind: 'file', target: path });
      continue;
    }
    const known = knownSinceChanges(filter, file);
    const planned = listed.flatMap(({ lines }) => parseRange(lines));
    const given = [...widened(planned, AROUND_A_RANGE, file.lines.length), ...widened(selected, 0, file.lines.length)];
    files.push({ ...file, ...known, given, sent: [], wholeTokens: wholeTokens(file, known) });
  }
  const budget = Math.min(others.length > 0 ? room * 0.7 : room, ALL_FILES_TOKENS);
  const parts = plan ? await renderPlanned(filter, files, namesIn(plan), budget) : [];
  return [...parts, ...(await renderReferences(filter, others, room - estimateTokens(parts.join('\n'))))];
}

async function openText(filter: PrivacyFilter, path: string): Promise<FileText | undefined> {
  try {
    const file = await openFile(filter, filter.sources.checkout.locate(path));
    return typeof file === 'string' || file.lines.length === 0 ? undefined : file;
  } catch (error) {
    if (error instanceof BatonError) return undefined;
    throw error;
  }
}

const allOf = ({ lines }: FileText): Range[] => [[1, lines.length]];
const tokensIn = ({ lines }: FileText, ranges: readonly Range[]): number =>
  estimateTokens(textIn(lines, ranges)) + ranges.length * TAG_TOKENS;

function wholeTokens(file: FileText, { held }: KnownLines): number {
  const isShort = file.lines.length <= SHORT_FILE.lines && tokensIn(file, allOf(file)) <= SHORT_FILE.tokens;
  return isShort ? tokensIn(file, without(allOf(file), held)) : Number.POSITIVE_INFINITY;
}

async function renderPlanned(
  filter: PrivacyFilter,
  files: Planned[],
  names: string[],
  room: number,
): Promise<string[]> {
  const short = files.filter((file) => Number.isFinite(file.wholeTokens));
  const long = files.filter((file) => !Number.isFinite(file.wholeTokens));
  const shortTokens = short.reduce((sum, file) => sum + file.wholeTokens, 0);
  const shortFit = shortTokens <= (long.length > 0 ? room * 0.6 : room);
  let left = room;
  const sendWhole = (file: Planned): void => {
    file.sent = allOf(file);
    left -= file.wholeTokens;
  };
  if (shortFit) short.forEach(sendWhole);

  // Files that need the least go first, so that what they leave of an equal share passes to the others.
  const asked = (file: Planned): number => tokensIn(file, file.given);
  const cut = (shortFit ? long : files)
    .map((file) => ({ file, tokens: asked(file) }))
    .sort((a, b) => a.tokens - b.tokens);
  for (const [index, { file }] of cut.entries()) {
    await pace();
    const share = (left * 0.85) / (cut.length - index);
    const spent = add(file, file.given, share);
    const isCut = without(file.given, [...file.sent, ...file.held]).length > 0;
    if (isCut && room < ALL_FILES_TOKENS) filter.shortened.push(file.path);
    const spare = Math.min(share - spent, MENTIONS_TOKENS);
    const bare = RECORDS.test(file.path) ? [] : mentions(file, names);
    const around = widened(bare, AROUND_A_MENTION, file.lines.length);
    // For a rename, seeing every use without context helps more than seeing some uses with it.
    const found = tokensIn(file, around) <= spare ? around : bare;
    left -= spent + add(file, [...file.changed, ...found], spare);
  }
  const outlineRoom = Math.min(left / Math.max(long.length, 1) / (shortFit ? 1 : 2), OUTLINE_TOKENS.most);
  left -= outlineRoom * long.length;
  // The plan points to no part of these short files, so they are sent whole if they fit.
  for (const file of short.filter(({ sent }) => sent.length === 0).sort((a, b) => a.wholeTokens - b.wholeTokens))
    if (file.wholeTokens <= left) sendWhole(file);

  const isPartial = (file: Planned): boolean => without(allOf(file), [...file.sent, ...file.held]).length > 0;
  const parts = files.flatMap((file) => [
    long.includes(file) && file.held.length === 0 && isPartial(file) && outlineRoom >= OUTLINE_TOKENS.least
      ? renderOutline(filter, file, outlineRoom - TAG_TOKENS * 2)
      : '',
    renderRanges(filter, file, file.sent, file),
  ]);
  const texts = parts.filter(Boolean);
  if (files.some(isPartial))
    texts.push(
      "Some of the plan's files are shown in part or not at all, so a name may have uses that are not shown. Search, or read the lines that you need.",
    );
  return texts;
}

/** Adds ranges to what is sent of a file, in order, until `room` tokens are spent. Returns the tokens spent. */
function add(file: Planned, ranges: readonly Range[], room: number): number {
  let spent = 0;
  for (const range of ranges) {
    for (const [first, last] of without([range], [...file.sent, ...file.held])) {
      let end = first - 1;
      for (let cost = TAG_TOKENS; end < last; end += 1, cost = 0) {
        cost += estimateTokens(file.lines[end] ?? '');
        if (spent + cost > room) break;
        spent += cost;
      }
      if (end >= first) file.sent = merged([...file.sent, [first, end]]);
      if (end < last) return spent;
    }
  }
  return spent;
}

/** The identifiers that a plan mentions: in backticks, in camelCase or snake_case, or as a file to move or delete. */
function namesIn({ title, summary, steps, files }: Plan): string[] {
  const prose = [title, summary, ...steps.map(({ text }) => text), ...files.map(({ why }) => why ?? '')].join('\n');
  const stem = (path: string): string =>
    posix.parse(path.replace(/\/(?:\*\*|index\.\w+|__init__\.py|mod\.rs)$/, '')).name;
  const quoted = [...prose.matchAll(/`([^`\n]+)`/g)].flatMap(([, code = '']) =>
    code.includes('/') ? [] : (/^(?:[\p{L}\p{N}_$]+(?:\.|::|#))*([\p{L}\p{N}_$]+)(?:\(.*\))?$/u.exec(code)?.[1] ?? []),
  );
  const coded = (prose.match(WORD) ?? []).filter((word) => /\p{Ll}\p{Lu}|\p{L}_\p{L}/u.test(word));
  const gone = files.flatMap(({ path, action }) =>
    action === 'move' || action === 'delete' ? (stem(path).match(WORD) ?? []) : [],
  );
  return [...new Set([...quoted, ...coded, ...gone])]
    .filter((name) => name.length > 2 && !LITERALS.has(name))
    .slice(0, MAX_NAMES);
}

/** The lines that hold one of the names. The rarest name comes first, as it is the most specific. */
function mentions({ lines }: FileText, names: readonly string[]): Range[] {
  const places = new Map(names.map((name): [string, Range[]] => [name, []]));
  for (const [index, line] of lines.entries())
    for (const word of new Set(line.match(WORD))) places.get(word)?.push([index + 1, index + 1]);
  return [...places.values()]
    .sort((a, b) => a.length - b.length)
    .flat()
    .slice(0, MAX_MENTIONS);
}
