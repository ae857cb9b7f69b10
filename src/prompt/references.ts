import { BatonError } from '../core/baton-error';
import { shortHash } from '../core/hash';
import type { Image } from '../core/model';
import type { Privacy } from '../core/privacy';
import type { Reference } from '../core/reference';
import { estimateTokens } from '../core/tokens';
import type { Located } from '../core/workspace';
import type { Audience, Files } from '../privacy/audience';
import { clip, labelled } from './material';
import { outline } from './outline';

const FOLDER_NAMES = 200;
const FOLDER_FILES = 30;
const FOLDER_TOKENS = 20_000;
const TABLE = /\.(?:csv|tsv|xlsx|jsonl)$/i;
const TABLE_TOKENS = 4000;

export const isPrivateFile = (privacy: Privacy, file: Located): boolean =>
  privacy.isPrivate(file.path) || (file.spelled !== file.path && privacy.isPrivate(file.spelled));

export const pointsAtPath = ({ kind }: Reference): boolean => kind === 'file' || kind === 'folder' || kind === 'symbol';

/** The current text of each reference that the reader has not had, within `room` tokens in all. */
export async function renderReferences(
  audience: Audience<Files>,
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
      : await renderOne(audience, reference, share);
    if (!text) continue;
    parts.push(text);
    left -= estimateTokens(text);
  }
  return parts;
}

export function imagesOf(audience: Audience<Files>, references: readonly Reference[]): Image[] {
  return references.flatMap(({ kind, target, content, mediaType, hash, private: isPrivate }) =>
    kind === 'image' &&
    content &&
    mediaType &&
    audience.admits(isPrivate || audience.sources.privacy.isPrivate(target)) &&
    audience.introduce(`image:${hash}`)
      ? { mediaType, base64: content }
      : [],
  );
}

async function renderOne(audience: Audience<Files>, reference: Reference, room: number): Promise<string> {
  if (!pointsAtPath(reference)) return renderCaptured(audience, reference, room);
  try {
    const file = audience.sources.workspace.locate(reference.target);
    if (file.kind === 'folder') return await renderFolder(audience, file, room);
    return await renderFile(audience, file, reference.lines, room);
  } catch (error) {
    if (!(error instanceof BatonError)) throw error;
    return `${reference.target} is attached, and its text is not shown: ${error.message}`;
  }
}

function renderCaptured(audience: Audience<Files>, reference: Reference, room: number): string {
  const { kind, target, content = '', hash } = reference;
  if (!audience.admits(reference.private)) return `An attached ${kind} is private and was left out.`;
  if (!audience.introduce(`${kind}:${target}:${hash}`)) return '';
  const text = clip(content, room);
  if (text !== content) audience.shortened.push(target || kind);
  return labelled('attachment', { kind, name: target, sha: hash }, text);
}

async function renderFile(
  audience: Audience<Files>,
  file: Located,
  lines: string | undefined,
  room: number,
): Promise<string> {
  const { workspace, privacy } = audience.sources;
  if (!audience.admitsName(file.path)) return 'An attached file is private: only a local model can read it.';
  if (!audience.admits(isPrivateFile(privacy, file))) return `${file.path} is private: only a local model can read it.`;
  if (file.kind === 'missing') return `${file.path} does not exist now.`;
  if (/\.xlsx$/i.test(file.path)) return `${file.path} is an attached table: use query_data on it.`;
  const { text: whole, hash } = await workspace.readText(file);
  if (audience.hasSeen(`file:${file.path}::${hash}`)) return lines ? `See ${file.path}, lines ${lines}.` : '';
  if (!audience.introduce(`file:${file.path}:${lines ?? ''}:${hash}`)) return '';
  const [first = 1, last = first] = lines?.split('-').map(Number) ?? [];
  const text = lines
    ? whole
        .split(/(?<=\n)/)
        .slice(first - 1, last)
        .join('')
    : whole;
  const isTable = TABLE.test(file.path);
  const allowed = isTable ? Math.min(room, TABLE_TOKENS) : room;
  if (text.length < allowed * 4 && estimateTokens(text) <= allowed)
    return labelled('file', { path: file.path, lines, sha: hash }, text);
  audience.shortened.push(file.path);
  const how = isTable ? 'query_data, or read_file with a line range' : 'read_file with start_line and end_line';
  const attributes = { path: file.path, lines, sha: hash, shown: `outline only; for more use ${how}` };
  return labelled('file', attributes, outline(whole.slice(0, 2_000_000), Math.min(room / 2, 1500)));
}

async function renderFolder(audience: Audience<Files>, folder: Located, room: number): Promise<string> {
  const { workspace, privacy } = audience.sources;
  const all = await workspace.list({ glob: /^\.?$/.test(folder.path) ? undefined : folder.path });
  // The folder was attached, not its secrets: even a local model has to ask for those.
  const paths = all.filter((path) => !privacy.isPrivate(path));
  const hidden = all.length - paths.length;
  const names = [
    ...paths.slice(0, FOLDER_NAMES),
    ...(paths.length > FOLDER_NAMES ? [`and ${paths.length - FOLDER_NAMES} more; use list_files`] : []),
    ...(hidden > 0 ? [`and ${hidden} private, which only a local model can list and read`] : []),
  ].join('\n');
  const listing = labelled('folder', { path: folder.path }, clip(names, room / 2));
  const parts = audience.introduce(`folder:${folder.path}:${shortHash(names)}`) ? [listing] : [];
  if (paths.length > FOLDER_FILES) return parts.join('');
  const files = paths.map((target): Reference => ({ kind: 'file', target }));
  parts.push(...(await renderReferences(audience, files, Math.min(room, FOLDER_TOKENS) - estimateTokens(listing))));
  return parts.join('\n');
}
