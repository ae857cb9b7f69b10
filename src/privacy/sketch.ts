import { readPart } from '../checkout/file-bytes';
import { isZip, officeText } from './office-text';

const HEAD_BYTES = 2 ** 20;
const MAX_OFFICE_BYTES = 8 * 2 ** 20;
const SAMPLE_SIZE = 32;
/** A longer line, as in minified JSON, is taken clause by clause. */
const LONG_LINE = 400;
/** Less than this is held by many files that have nothing to do with each other. */
const FEWEST_CHARACTERS = 16;

/** A fingerprint that recognises a file's content after an edit, but does not reveal it. */
export interface Sketch {
  /** The smallest hashes of its distinct lines (a MinHash sample), most of which survive an edit. */
  sample: number[];
  /** How many distinct lines it has. */
  lines: number;
}

/** FNV-1a, with a last round that spreads the bits. */
function hashOf(line: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < line.length; at++) hash = Math.imul(hash ^ line.charCodeAt(at), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return (hash ^ (hash >>> 13)) >>> 0;
}

function linesOf(file: string, size: number): string[] {
  const head = readPart(file, 0, Math.min(size, HEAD_BYTES));
  // Saving a workbook changes all of its bytes.
  const cells = isZip(head) && size <= MAX_OFFICE_BYTES ? officeText(readPart(file, 0, size)) : [];
  if (cells.length > 0) return cells;
  return head
    .toString('latin1')
    .replace(/^\xef\xbb\xbf/, '')
    .split(/[\r\n]+/)
    .flatMap((line) => (line.length > LONG_LINE ? line.split(/[,.;]/) : line))
    .map((line) => line.trim());
}

/** The hashes of the distinct lines at the start of a file. None if it holds next to nothing, or cannot be read. */
export function lineHashes(file: string, size: number): Set<number> {
  try {
    const lines = [...new Set(linesOf(file, size))].filter(Boolean);
    return new Set(lines.reduce((sum, { length }) => sum + length, 0) < FEWEST_CHARACTERS ? [] : lines.map(hashOf));
  } catch {
    return new Set();
  }
}

export function sketchOf(hashes: ReadonlySet<number>): Sketch {
  return { sample: [...Uint32Array.from(hashes).sort().subarray(0, SAMPLE_SIZE)], lines: hashes.size };
}

/**
 * Compares a file with a sketch. It is a `copy` if it has the whole sample and at most twice the lines. It is `edited`
 * if it has only grown, or if the two share over half of the larger one, which is git's test for a rename.
 */
export function likeness({ sample, lines }: Sketch, hashes: ReadonlySet<number>): 'copy' | 'edited' | undefined {
  const share = sample.filter((hash) => hashes.has(hash)).length / sample.length;
  if (share === 1 && hashes.size <= 2 * lines) return 'copy';
  // One or two lines may be an import or a licence, which any long file can have.
  const grown = share === 1 && (lines > 2 || hashes.size <= SAMPLE_SIZE);
  return share * lines > Math.max(lines, hashes.size) / 2 || grown ? 'edited' : undefined;
}
