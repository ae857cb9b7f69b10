import { isAscii, isUtf8 } from 'node:buffer';
import { shortHash } from '../core/hash';
import type * as Charsets from './charsets.vendor';

export interface DecodedText {
  /** Without the BOM. Bytes that are invalid in the encoding read as U+FFFD. */
  text: string;
  /** A name that iconv-lite knows, such as `utf-8`, `utf-16le`, `euc-kr`, `shift_jis` or `windows-1252`. */
  encoding: string;
  bom: boolean;
  /** The encoding was guessed from too little evidence. */
  unsure?: boolean;
}

const BOMS: Record<string, Buffer> = {
  'utf-8': Buffer.of(0xef, 0xbb, 0xbf),
  'utf-16le': Buffer.of(0xff, 0xfe),
  'utf-16be': Buffer.of(0xfe, 0xff),
};
/** Supersets of what the detector names, which also have `€` and curly quotes. */
const WINDOWS_NAMES: Record<string, string> = { 'ISO-8859-1': 'windows-1252', 'ISO-8859-9': 'windows-1254' };
const SAMPLE_BYTES = 32_768;
const NOT_ASCII = /\P{ASCII}/gu;
const INVALID = /\ufffd/g;
/** Control characters other than those of layout and terminal colours. */
const CONTROL = /[^\P{Cc}\s\x7f-\x9f]/gu;

/** Undefined for a binary file. `configured` is the user's encoding for files that are not in Unicode. */
export function decodeText(bytes: Uint8Array, configured?: string): DecodedText | undefined {
  const buffer = asBuffer(bytes);
  const found = detectEncoding(buffer, configured);
  if (!found) return undefined;
  const text = decodeAs(buffer.subarray(bomOf(found).length), found.encoding);
  return text.includes('\0') ? undefined : { ...found, text };
}

/** A BOM decides, then valid Unicode, then the configured encoding, then a guess. Undefined for a binary file. */
export function detectEncoding(bytes: Buffer, configured?: string): Omit<DecodedText, 'text'> | undefined {
  for (const [encoding, mark] of Object.entries(BOMS)) {
    if (bytes.subarray(0, mark.length).equals(mark)) return { encoding, bom: true };
  }
  const found = encodingWithoutBom(bytes, configured);
  return found && { ...found, bom: false };
}

function encodingWithoutBom(
  bytes: Buffer,
  configured: string | undefined,
): Pick<DecodedText, 'encoding' | 'unsure'> | undefined {
  if (bytes.includes(0)) {
    const encoding = guessUtf16(bytes);
    return encoding === undefined ? undefined : { encoding };
  }
  if (isUtf8(bytes)) return { encoding: configured !== undefined && isAscii(bytes) ? configured : 'utf-8' };
  const sample = nonAsciiLines(bytes);
  if (controlCount(sample.toString('latin1')) > 1 + sample.length / 50) return undefined;
  const utf8 = sample.toString('utf8');
  if (count(utf8, NOT_ASCII) >= 2 * count(utf8, INVALID)) return { encoding: 'utf-8' };
  return configured === undefined ? guessLegacy(sample) : { encoding: configured };
}

/** The name, if it is a known encoding other than Unicode. Unicode is recognised from the bytes, and needs no setting. */
export function legacyEncoding(name: string | undefined): string | undefined {
  return name !== undefined && !/^(?:utf|ucs)/i.test(name) && charsets().iconv.encodingExists(name) ? name : undefined;
}

export function textHash(text: string): string {
  return shortHash(withLf(text));
}

export function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

export function bomOf({ encoding, bom }: Omit<DecodedText, 'text'>): Buffer {
  return (bom ? BOMS[encoding] : undefined) ?? Buffer.alloc(0);
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function decodeAs(bytes: Buffer, encoding: string): string {
  if (encoding === 'utf-8') return bytes.toString('utf8');
  if (encoding === 'utf-16le') return bytes.toString('utf16le');
  if (encoding !== 'utf-16be') return charsets().iconv.decode(bytes, encoding, { stripBOM: false });
  return Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2)))
    .swap16()
    .toString('utf16le');
}

/** Lossy where the encoding lacks a character: callers decode the result to find out. */
export function encodeAs(text: string, encoding: string): Buffer {
  if (encoding === 'utf-8') return Buffer.from(text, 'utf8');
  if (encoding === 'utf-16le') return Buffer.from(text, 'utf16le');
  if (encoding === 'utf-16be') return Buffer.from(text, 'utf16le').swap16();
  return charsets().iconv.encode(text, encoding);
}

/** The tables are large and few projects need them, but decoding has to stay synchronous. */
function charsets(): typeof Charsets {
  return require('./charsets.vendor') as typeof Charsets;
}

function count(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}

function controlCount(text: string): number {
  return count(text.replaceAll('\x1b', ''), CONTROL);
}

/** Without a BOM, UTF-16 shows by the zero half of its spaces, line ends and Latin letters. */
function guessUtf16(bytes: Buffer): string | undefined {
  if (bytes.length % 2 !== 0) return undefined;
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const [best] = ['utf-16le', 'utf-16be']
    .map((encoding) => ({ encoding, text: decodeAs(sample, encoding) }))
    .map((guess) => ({ ...guess, ascii: count(guess.text, /[ -~\t\r\n]/g) }))
    .sort((a, b) => b.ascii - a.ascii);
  if (!best || best.ascii < best.text.length / 20 || controlCount(best.text) > 0) return undefined;
  if (/[\p{Cs}\p{Cn}]/u.test(best.text.slice(0, -1))) return undefined;
  // ASCII with a stray NUL also reads as UTF-16: as one Latin letter among ideographs.
  const spaced = /[ \n]/.test(best.text) || best.ascii > best.text.length / 2;
  return spaced ? best.encoding : undefined;
}

function guessLegacy(sample: Buffer): Pick<DecodedText, 'encoding' | 'unsure'> {
  const { analyse, iconv } = charsets();
  // The detector ignores fewer than ten multi-byte characters, so a short sample is repeated, and then proves nothing.
  const isShort = sample.filter((byte) => byte > 0x7f).length < 30;
  const best = analyse(isShort ? Buffer.alloc(sample.length * 10, sample) : sample).find(
    ({ name, confidence }) => confidence > 10 && !name.startsWith('UTF') && iconv.encodingExists(name),
  );
  const name = best?.name ?? 'ISO-8859-1';
  return { encoding: WINDOWS_NAMES[name] ?? name.toLowerCase(), unsure: isShort || best?.confidence !== 100 };
}

/** A sample of the lines that are not plain ASCII, as only those tell encodings apart. */
function nonAsciiLines(bytes: Buffer): Buffer {
  let sample = '';
  for (let at = 0; at < bytes.length && sample.length <= SAMPLE_BYTES; at++) {
    if ((bytes[at] ?? 0) < 0x80) continue;
    const before = bytes.toString('latin1', Math.max(0, at - 200), at);
    const newline = bytes.indexOf('\n', at);
    const end = newline === -1 ? bytes.length : newline;
    sample += `${before.slice(before.lastIndexOf('\n') + 1)}${bytes.toString('latin1', at, Math.min(end, at + SAMPLE_BYTES))}\n`;
    at = end;
  }
  return Buffer.from(sample, 'latin1');
}
