// Lists of the git blobs that paths have had. They stay bytes, as objects for a large repository would take over 100 MB.
// Each entry is some words, a tab, a path and a NUL, as `git ls-files -z --stage` prints it.

export interface BlobEntry {
  path: string;
  /** The blobs are among these. */
  words: string;
}

/** The NUL-ended fields of git's output, one at a time. */
export function* eachField(output: Buffer): Generator<string, undefined> {
  // Decoding many fields at once is several times quicker.
  for (let start = 0; start < output.length; ) {
    const end = output.indexOf(0, Math.min(start + 2 ** 14, output.length - 1));
    if (end < 0) return;
    yield* output.toString('utf8', start, end).split('\0');
    start = end + 1;
  }
}

export function entryOf(field: string): BlobEntry {
  const tab = field.indexOf('\t');
  return { path: field.slice(tab + 1), words: field.slice(0, tab) };
}

export const blobsIn = (words: string): string[] =>
  words.split(' ').filter((word) => word.length >= 40 && /[^0]/.test(word));

export function listOf(entries: Iterable<[path: string, words: string]>): Buffer {
  const parts: Buffer[] = [];
  let text = '';
  for (const [path, words] of entries) {
    text += `${words}\t${path}\0`;
    if (text.length < 2 ** 16) continue;
    parts.push(Buffer.from(text));
    text = '';
  }
  return Buffer.concat([...parts, Buffer.from(text)]);
}

/** The entries of one listing of the index that a later one lacks. Both are sorted by path. */
export function* unstaged(earlier: Buffer, later: Buffer): Generator<[path: string, words: string]> {
  if (earlier.equals(later)) return;
  const fields = eachField(later);
  let next = fields.next().value;
  for (const field of eachField(earlier)) {
    const { path, words } = entryOf(field);
    while (next !== undefined && next !== field && entryOf(next).path <= path) next = fields.next().value;
    if (next !== field) yield [path, words];
  }
}
