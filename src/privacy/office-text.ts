import type * as Unzip from './unzip.vendor';

const MAX_PART_BYTES = 64 * 2 ** 20;
const TEXT_PART = /^(?:xl\/(?:sharedStrings|worksheets\/[^/]+)|word\/[^/]+|ppt\/slides\/[^/]+|content)\.xml$/i;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

export const isZip = (bytes: Buffer): boolean => bytes.toString('latin1', 0, 4) === 'PK\x03\x04';

/** The text cells of a workbook, or the paragraphs of a document or of slides. None for any other zip file. */
export function officeText(bytes: Buffer): string[] {
  const { unzipSync } = require('./unzip.vendor') as typeof Unzip;
  let room = MAX_PART_BYTES;
  try {
    const parts = unzipSync(bytes, {
      filter: ({ name, originalSize }) => TEXT_PART.test(name) && (room -= originalSize) >= 0,
    });
    return Object.values(parts).flatMap((part) => textsIn(Buffer.from(part).toString()));
  } catch {
    // A damaged file, which no program can print either.
    return [];
  }
}

function textsIn(xml: string): string[] {
  return xml
    .replace(/<(?:\w+:)?([vf])\b[^<>]*>[^<]*<\/(?:\w+:)?\1>/g, '')
    .replace(/<\/(?:\w+:)?(?:si|is|p|h)>/g, '\n')
    .replace(/<[^<>]*>/g, '')
    .replace(/&(?:#(x?[\da-f]{1,5})|(\w+));/gi, (entity, code?: string, name?: string) =>
      code ? String.fromCodePoint(Number(`0${code}`) || 0x20) : (ENTITIES[name ?? ''] ?? entity),
    )
    .split(/[\r\n]+/)
    .map((text) => text.trim())
    .filter(Boolean);
}
