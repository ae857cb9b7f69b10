import { splitLines } from '../checkout/line-diff';
import { BatonError } from '../core/baton-error';
import { shortHash } from '../core/hash';
import type { Image } from '../core/model';
import type { Privacy } from '../core/privacy';
import type { Reference } from '../core/reference';
import { estimateTokens } from '../core/tokens';
import type { Located } from '../core/workspace';
import type { PrivacyFilter, Files } from '../privacy/filter';
import { merged, parseRange, type Range, rangeText, textIn, widened, without } from './line-ranges';
import { clip, labelled } from './material';
import { type FileText, fileKey, type KnownLines, knownExactly, WORTH_OMITTING } from './shown-lines';

const FOLDER_NAMES = 200;
const FOLDER_FILES = 30;
const FOLDER_TOKENS = 20_000;
const TABLE_TOKENS = 4000;

export const isTable = (path: string): boolean => /\.(?:csv|tsv|xlsx|jsonl)$/i.test(path);

export const isPrivateFile = (privacy: Privacy, file: Located): boolean =>
  privacy.isPrivate(file.path) || (file.spelled !== file.path && privacy.isPrivate(file.spelled));

export const pointsAtPath = ({ kind }: Reference): boolean => kind === 'file' || kind === 'folder' || kind === 'symbol';

/** The current text of each reference that the reader has not had, within `room` tokens in all. */
export async function renderReferences(
  filter: PrivacyFilter<Files>,
  references: readonly Reference[],
  room: number,
): Promise<string[]> {
  const wholeFiles = new Set(
    references.filter((each) => each.kind === 'file' && !each.lines).map((each) => each.target),
  );
  const parts: string[] = [];
  let left = room;
  for (const [index, reference] of references.entries()) {
    if (reference.kind === 'image') continue;
    const pointOnly = reference.lines !== undefined && wholeFiles.has(reference.target);
    // Leave each later reference enough for a pointer, and a share for an outline.
    const share = Math.max(left - (references.length - index - 1) * Math.min(200, left / references.length), 0);
    const text = pointOnly
      ? `See ${reference.target}, lines ${reference.lines}.`
      : await renderOne(filter, reference, share);
    if (!text) continue;
    parts.push(text);
    left -= estimateTokens(text);
  }
  return parts;
}

export function imagesOf(filter: PrivacyFilter<Files>, references: readonly Reference[]): Image[] {
  return references.flatMap(({ kind, target, content, mediaType, hash, private: isPrivate }) =>
    kind === 'image' &&
    content &&
    mediaType &&
    filter.include(isPrivate || filter.sources.privacy.isPrivate(target)) &&
    filter.markShown(`image:${hash}`)
      ? { mediaType, base64: content }
      : [],
  );
}

async function renderOne(filter: PrivacyFilter<Files>, reference: Reference, room: number): Promise<string> {
  if (!pointsAtPath(reference)) return renderCaptured(filter, reference, room);
  try {
    const file = filter.sources.checkout.locate(reference.target);
    if (file.kind === 'folder') return await renderFolder(filter, file, room);
    return await renderFile(filter, file, reference.lines, room);
  } catch (error) {
    if (!(error instanceof BatonError)) throw error;
    return `${reference.target} is attached, and its text is not shown: ${error.message}`;
  }
}

function renderCaptured(filter: PrivacyFilter<Files>, reference: Reference, room: number): string {
  const { kind, target, content = '', hash } = reference;
  if (!filter.include(reference.private)) return `An attached ${kind} is private and was left out.`;
  if (!filter.markShown(`${kind}:${target}:${hash}`)) return '';
  const text = clip(content, room);
  if (text !== content) filter.shortened.push(target || kind);
  return labelled('attachment', { kind, name: target, sha: hash }, text);
}

/** A file's text, or what the reader is told instead. */
export async function openFile(filter: PrivacyFilter<Files>, file: Located): Promise<FileText | string> {
  const { checkout, privacy } = filter.sources;
  if (!filter.includeName(file.path)) return 'An attached file is private: only a local model can read it.';
  if (!filter.include(isPrivateFile(privacy, file))) return `${file.path} is private: only a local model can read it.`;
  if (file.kind === 'missing') return `${file.path} does not exist now.`;
  if (/\.xlsx$/i.test(file.path)) return `${file.path} is an attached table: use query_data on it.`;
  const { text, hash } = await checkout.readText(file);
  return { path: file.path, hash, lines: splitLines(text) };
}

async function renderFile(
  filter: PrivacyFilter<Files>,
  located: Located,
  lines: string | undefined,
  room: number,
): Promise<string> {
  const file = await openFile(filter, located);
  if (typeof file === 'string') return file;
  const { path, hash } = file;
  if (file.lines.length === 0)
    return filter.markShown(fileKey(path, '', hash)) ? labelled('file', { path, sha: hash }, '') : '';
  const wanted = widened(lines ? parseRange(lines) : [[1, file.lines.length]], 0, file.lines.length);
  const known = knownExactly(filter, file);
  const text = textIn(file.lines, without(wanted, known.held));
  const pointer = lines ? `See ${path}, lines ${lines}.` : '';
  if (text === '') return pointer;
  const allowed = isTable(path) ? Math.min(room, TABLE_TOKENS) : room;
  if (text.length < allowed * 4 && estimateTokens(text) <= allowed)
    return renderRanges(filter, file, wanted, known, lines !== undefined);
  const outlined = renderOutline(filter, file, Math.min(room / 2, 1500), lines);
  if (outlined) filter.shortened.push(path);
  return outlined || pointer;
}

/**
 * Renders the lines in `wanted` that the model has not been shown, one block per range. A selection always names its
 * range.
 */
export function renderRanges(
  filter: PrivacyFilter<Files>,
  { path, hash, lines }: FileText,
  wanted: readonly Range[],
  { held, changed }: KnownLines,
  isSelection = false,
): string {
  const missing = without(wanted, held);
  if (missing.length === 0) return '';
  const omits = textIn(lines, without(wanted, missing)).length >= WORTH_OMITTING;
  const blocks = (omits ? missing : merged(wanted)).map((range) => {
    const part = !isSelection && range[0] === 1 && range[1] === lines.length ? '' : rangeText(range);
    filter.markShown(fileKey(path, part, hash));
    return labelled(
      'file',
      { path, lines: part, sha: part && !isSelection ? undefined : hash },
      textIn(lines, [range]),
    );
  });
  if (changed.length > 0) blocks.unshift(`${path} has changed since you were shown it.`);
  if (omits)
    blocks.push(
      `The rest of ${isSelection ? `lines ${wanted.map(rangeText).join(', ')} of ` : ''}${path} is as shown above.`,
    );
  return blocks.join('\n');
}

/** Empty if the reader has had an outline of this version. */
export function renderOutline(filter: PrivacyFilter<Files>, file: FileText, room: number, lines?: string): string {
  const { path, hash } = file;
  if (!filter.markShown(fileKey(path, 'outline', hash))) return '';
  const how = isTable(path) ? 'query_data, or read_file with a line range' : 'read_file with start_line and end_line';
  const attributes = {
    path,
    lines,
    sha: hash,
    shown: `outline only, of ${file.lines.length} lines; for more use ${how}`,
  };
  return labelled('file', attributes, outline(file.lines.join('').slice(0, 2_000_000), room));
}

async function renderFolder(filter: PrivacyFilter<Files>, folder: Located, room: number): Promise<string> {
  const { checkout, privacy } = filter.sources;
  const all = await checkout.list({ glob: /^\.?$/.test(folder.path) ? undefined : folder.path });
  // Attaching a folder does not attach its private files: even a local model has to ask for those.
  const paths = all.filter((path) => !privacy.isPrivate(path));
  const hidden = all.length - paths.length;
  const names = [
    ...paths.slice(0, FOLDER_NAMES),
    ...(paths.length > FOLDER_NAMES ? [`and ${paths.length - FOLDER_NAMES} more; use list_files`] : []),
    ...(hidden > 0 ? [`and ${hidden} private, which only a local model can list and read`] : []),
  ].join('\n');
  const listing = labelled('folder', { path: folder.path }, clip(names, room / 2));
  const parts = filter.markShown(`folder:${folder.path}:${shortHash(names)}`) ? [listing] : [];
  if (paths.length > FOLDER_FILES) return parts.join('');
  const files = paths.map((target): Reference => ({ kind: 'file', target }));
  parts.push(...(await renderReferences(filter, files, Math.min(room, FOLDER_TOKENS) - estimateTokens(listing))));
  return parts.join('\n');
}

const LANDMARK =
  /^(?:#{1,6} |\s{0,4}(?:(?:export|default|pub|public|private|protected|static|async|abstract)\s+)*(?:function|class|interface|enum|struct|trait|impl|type|def|fn|func|module|namespace)\b|export )/;
const OPENING_LINES = 5;

/** A file's first lines, headings and declarations, with their line numbers. */
function outline(text: string, tokens: number): string {
  const picked: string[] = [];
  let room = tokens;
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    if (line.length > 200 || (index >= OPENING_LINES && !LANDMARK.test(line))) continue;
    const numbered = `${index + 1}\t${line}`;
    room -= estimateTokens(numbered) + 1;
    if (room < 0) return [...picked, `[The outline stops before line ${index + 1}.]`].join('\n');
    picked.push(numbered);
  }
  return picked.join('\n');
}
