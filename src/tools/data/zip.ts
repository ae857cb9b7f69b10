import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createInflateRaw } from 'node:zlib';
import { BatonError } from '../../core/baton-error';
import { badFile } from './sheet';

const MAX_PART_BYTES = 1536 * 2 ** 20;
/** Sheets pack to about a tenth. Small parts may pack as well as they like. */
const MAX_RATIO = 200;
const SMALL_PART_BYTES = 16 * 2 ** 20;
/** The directory is at the end, and a workbook's takes a few kilobytes. */
const TAIL_BYTES = 4 * 2 ** 20;
const IN_ZIP64_FIELD = 0xffffffff;

export interface ZipPart {
  size: number;
  bytes(): AsyncIterable<Buffer>;
}

interface Entry {
  size: number;
  packed: number;
  offset: number;
  deflated: boolean;
}

function damaged(): BatonError {
  return badFile('The workbook is damaged or cut short. Open it in a spreadsheet and save it again.');
}

function bomb(): BatonError {
  return badFile('The workbook unpacks to far more than a real one of its size (a zip bomb), so it was not read.');
}

async function readAt(absolute: string, position: number, length: number): Promise<Buffer> {
  const file = await open(absolute);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

function entryOf(header: Buffer, extra: Buffer): Entry {
  let field = 0;
  while (field + 4 <= extra.length && extra.readUInt16LE(field) !== 1) field += 4 + extra.readUInt16LE(field + 2);
  let wide = 0;
  const number = (at: number): number => {
    const value = header.readUInt32LE(at);
    return value === IN_ZIP64_FIELD ? Number(extra.readBigUInt64LE(field + 4 + 8 * wide++)) : value;
  };
  return { size: number(24), packed: number(20), offset: number(42), deflated: header.readUInt16LE(10) !== 0 };
}

async function* unpack(absolute: string, { size, packed, offset, deflated }: Entry): AsyncGenerator<Buffer> {
  if (size > SMALL_PART_BYTES && size > packed * MAX_RATIO) throw bomb();
  if (size > MAX_PART_BYTES) throw badFile('A sheet unpacks to more than 1.5 GB. Save it as CSV.');
  if (packed === 0) return;
  try {
    const header = await readAt(absolute, offset, 30);
    const start = offset + 30 + header.readUInt16LE(26) + header.readUInt16LE(28);
    const file = createReadStream(absolute, { start, end: start + packed - 1 });
    const stream: AsyncIterable<Buffer> = deflated
      ? pipeline(file, createInflateRaw({ chunkSize: 256 * 1024 }), () => {})
      : file;
    let seen = 0;
    for await (const chunk of stream) {
      seen += chunk.length;
      // The directory may lie about the size.
      if (seen > size) throw bomb();
      yield chunk;
    }
  } catch (error) {
    throw error instanceof BatonError ? error : damaged();
  }
}

/** The parts of a zip file by lower-case name. Each is unpacked as a stream, and only when asked for. */
export async function openZip(absolute: string, fileSize: number): Promise<Map<string, ZipPart>> {
  const tailStart = Math.max(0, fileSize - TAIL_BYTES);
  const tail = await readAt(absolute, tailStart, fileSize - tailStart);
  const parts = new Map<string, ZipPart>();
  try {
    const stated = tail.readUInt32LE(tail.lastIndexOf('PK\x05\x06', undefined, 'latin1') + 16);
    const zip64 = (): number => Number(tail.readBigUInt64LE(tail.lastIndexOf('PK\x06\x06', undefined, 'latin1') + 48));
    let at = (stated === IN_ZIP64_FIELD ? zip64() : stated) - tailStart;
    while (tail.readUInt32LE(at) === 0x02014b50) {
      const nameEnd = at + 46 + tail.readUInt16LE(at + 28);
      const extraEnd = nameEnd + tail.readUInt16LE(at + 30);
      const entry = entryOf(tail.subarray(at), tail.subarray(nameEnd, extraEnd));
      if (entry.offset + entry.packed > fileSize) throw damaged();
      const name = tail.toString('utf8', at + 46, nameEnd).replaceAll('\\', '/');
      parts.set(name.toLowerCase(), { size: entry.size, bytes: () => unpack(absolute, entry) });
      at = extraEnd + tail.readUInt16LE(at + 32);
    }
  } catch {
    throw damaged();
  }
  if (parts.size === 0) throw damaged();
  return parts;
}
