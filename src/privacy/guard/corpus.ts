import { isUtf8 } from 'node:buffer';
import { readdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { BatonError, systemCode } from '../../core/baton-error';
import { pace } from '../../core/pace';
import type { Workspace } from '../../core/workspace';
import { decodeText } from '../../checkout/encoding';
import { guardedLines, secretValues } from './extract';
import type { Span } from './fold';
import { TextIndex } from './index';
import type { PublicText } from './public';
import { isEnvFile, isEnvTemplate } from '../defaults';
import type { PrivateFile } from '../finder';
import { stampOf } from '../stamp';

/** Of a larger file, only so much is guarded. */
const MAX_BYTES = 256 * 2 ** 20;
const SNIFF_BYTES = 1 << 16;
/** Accents, Hangul letters and kana voicing marks that stand apart from their base. */
const COMBINING = /[\u0300-\u036f]|[\u1160-\u11ff]|[\u3099-\u309a]/;

/** Up to the last whole line, if the file is longer. */
async function readHead(file: PrivateFile, limit: number): Promise<Buffer> {
  const handle = await open(file.absolute);
  try {
    if (file.stats.size <= limit) return await handle.readFile();
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(limit), 0, limit, 0);
    const end = buffer.lastIndexOf('\n', bytesRead - 2) + 1 || bytesRead;
    // In UTF-16LE the newline has a second byte.
    return buffer.subarray(0, buffer[end] === 0 && end % 2 === 1 ? end + 1 : end);
  } finally {
    await handle.close();
  }
}

/** Unlike for reading, a stray NUL does not make a file binary: a command would print its lines all the same. */
function textsOf(bytes: Buffer): string[] {
  const decoded = decodeText(bytes);
  if (!decoded) return isUtf8(bytes) ? [bytes.toString()] : [];
  // A command prints an older encoding garbled, and a model retypes accents in their composed form.
  const garbled = decoded.encoding === 'utf-8' ? [] : [bytes.toString()];
  const composed = COMBINING.test(decoded.text) ? [decoded.text.normalize('NFC')] : [];
  return [decoded.text, ...garbled, ...composed];
}

async function readings(workspace: Workspace, file: PrivateFile): Promise<string[]> {
  try {
    if (/\.pdf$/i.test(file.path)) return [(await workspace.readText(workspace.locate(file.path))).text];
    if (file.stats.size > SNIFF_BYTES && textsOf(await readHead(file, SNIFF_BYTES)).length === 0) return [];
    return textsOf(await readHead(file, MAX_BYTES));
  } catch (error) {
    // What cannot be read cannot be passed on. Any other failure must not leave the guard half blind.
    if (error instanceof BatonError || ['ENOENT', 'EACCES', 'EPERM'].includes(systemCode(error) ?? '')) return [];
    throw error;
  }
}

/** Every place where the word stands as it is. */
export function spansOf(text: string, word: string): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(word); start >= 0; start = text.indexOf(word, start + word.length)) {
    spans.push({ start, end: start + word.length });
  }
  return spans;
}

/** All that the private files have held. Text stays in when its file is edited, moved or deleted. */
export class Corpus {
  readonly lines: TextIndex = new TextIndex();
  /** The files that were read, and how each then stood. */
  readonly stamps: Map<string, string | undefined> = new Map();
  private readonly values = new TextIndex();
  /** Values that are mostly spaces or escapes, which the index cannot hold, with their files. */
  private readonly oddValues = new Map<string, string>();

  constructor(
    private readonly workspace: Workspace,
    private readonly publicText: PublicText,
  ) {}

  async learn(file: PrivateFile): Promise<void> {
    const stamp = stampOf(file.stats);
    if (stamp && this.stamps.get(file.path) === stamp) return;
    const texts = await readings(this.workspace, file);
    for (const text of texts) {
      for (const line of guardedLines(file.path, text)) {
        this.lines.add(line, file.path);
        const rest = pace();
        if (rest) await rest;
      }
    }
    if (isEnvFile(file.path)) await this.learnValues(file, texts);
    this.stamps.set(file.path, stamp);
  }

  /** False if the corpus must be built anew to be rid of the file. */
  forget(path: string): boolean {
    this.stamps.delete(path);
    return !isEnvFile(path) && this.lines.remove(path);
  }

  findValues(text: string): (Span & { source: string })[] {
    const odd = [...this.oddValues].flatMap(([value, source]) =>
      spansOf(text, value).map((span) => ({ ...span, source })),
    );
    return [...this.values.find(text), ...odd];
  }

  /** What a `.env` file still has from the template beside it is no secret. */
  private async learnValues(file: PrivateFile, texts: readonly string[]): Promise<void> {
    const names = readdirSync(dirname(file.absolute)).filter(isEnvTemplate);
    const templates = await Promise.all(
      names.map((name) => this.publicText.admit(join(dirname(file.absolute), name), this.lines)),
    );
    const placeholders = new Set(templates.flatMap(secretValues));
    for (const value of texts.flatMap(secretValues)) {
      if (!placeholders.has(value) && !this.values.add(value, file.path)) this.oddValues.set(value, file.path);
    }
  }
}
