import { isAscii, isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { decodeText } from '../../checkout/encoding';
import { badFile } from './sheet';

const CHUNK_BYTES = 256 * 1024;
const SAMPLE_BYTES = 64 * 1024;

export interface TextSource {
  notes: string[];
  /** The first stretch of the text. */
  head: string;
  /** Decoded, without a BOM, with `\n` for every kind of line end. */
  chunks(): AsyncIterable<string>;
}

function byteChunks(absolute: string): AsyncIterable<Buffer> {
  return createReadStream(absolute, { highWaterMark: CHUNK_BYTES });
}

/** Known by a BOM, or by the zero bytes that fill out digits, separators and line ends. */
function wideEncoding(start: Buffer): string | undefined {
  const mark = start.toString('hex', 0, 4);
  if (mark === 'fffe0000' || mark === '0000feff') return 'utf-32';
  if (mark.startsWith('fffe')) return 'utf-16le';
  if (mark.startsWith('feff')) return 'utf-16be';
  const sample = start.subarray(0, 4096);
  const zeros = (parity: number): number => sample.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (even + odd <= Math.max(1, sample.length / 16)) return undefined;
  if (Math.min(even, odd) * 4 < Math.max(even, odd)) return odd > even ? 'utf-16le' : 'utf-16be';
  throw badFile('It is a binary file. Save the table as CSV, TSV, JSON or xlsx.');
}

/** Where the last character starts, if it may go on in the next chunk. */
function wholeLength(bytes: Buffer): number {
  for (let at = bytes.length - 1; at >= Math.max(0, bytes.length - 3); at--) {
    if ((bytes[at] ?? 0) >= 0xc0) return at;
  }
  return bytes.length;
}

/** Looks through the whole file, as its first accented letter may come after a million plain rows. */
async function detectEncoding(absolute: string, configured: string | undefined): Promise<string> {
  let rest: Buffer | undefined;
  for await (const chunk of byteChunks(absolute)) {
    const wide = rest ? undefined : wideEncoding(chunk);
    if (wide) return wide;
    const bytes = rest?.length ? Buffer.concat([rest, chunk]) : chunk;
    const whole = wholeLength(bytes);
    if (!isUtf8(bytes.subarray(0, whole))) return legacyEncoding(absolute, configured);
    rest = bytes.subarray(whole);
  }
  return !rest || isUtf8(rest) ? 'utf-8' : legacyEncoding(absolute, configured);
}

async function legacyEncoding(absolute: string, configured: string | undefined): Promise<string> {
  let sample = '';
  let readsAsUtf8 = 0;
  let doesNot = 0;
  for await (const chunk of byteChunks(absolute)) {
    if (isAscii(chunk)) continue;
    const lines = chunk.toString('latin1').split(/[\r\n]+/);
    // A full chunk may end inside a character.
    if (chunk.length === CHUNK_BYTES && lines.length > 1) lines.pop();
    for (const line of lines.filter((text) => /[\x80-\xff]/.test(text))) {
      if (isUtf8(Buffer.from(line, 'latin1'))) readsAsUtf8++;
      else doesNot++;
      if (sample.length < SAMPLE_BYTES) sample += `${line}\n`;
    }
    if (sample.length >= SAMPLE_BYTES && doesNot > 0) break;
  }
  if (readsAsUtf8 >= doesNot) throw badFile('It is partly UTF-8 and partly another encoding. Save it again as UTF-8.');
  const encoding = decodeText(Buffer.from(sample, 'latin1'), configured)?.encoding;
  if (!encoding) throw badFile('It is a binary file. Save the table as CSV, TSV, JSON or xlsx.');
  return encoding;
}

export async function openText(absolute: string, configured?: string): Promise<TextSource> {
  const { iconv } = await import('./table-readers.vendor');
  const encoding = await detectEncoding(absolute, configured);

  async function* chunks(): AsyncGenerator<string> {
    const decoder = iconv.getDecoder(encoding as Parameters<typeof iconv.getDecoder>[0]);
    let afterReturn = false;
    for await (const bytes of byteChunks(absolute)) {
      const text = decoder.write(bytes);
      yield (afterReturn && text.startsWith('\n') ? text.slice(1) : text).replace(/\r\n?/g, '\n');
      afterReturn = text.endsWith('\r');
    }
    yield decoder.end() ?? '';
  }

  const reading = chunks();
  const first = await reading.next();
  await reading.return(undefined);
  const guess = `The file is not UTF-8, and was read as ${encoding}. If letters look wrong, save it as UTF-8.`;
  return {
    notes: encoding.startsWith('utf') || configured ? [] : [guess],
    head: first.done ? '' : first.value,
    chunks,
  };
}
