import { chmodSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BatonError, isDiskFull, messageOf } from '../core/baton-error';
import type { Documents } from '../core/host';
import { t } from '../core/l10n';
import type { Located, PendingWrite, Root, TextFile } from '../core/workspace';
import { writeAtomic } from './atomic';
import { refuseLineNumbers, refusePlaceholders } from './edit-checks';
import { type Edit, findReplacements } from './edit-match';
import { type DecodedText, decodeText, encodeAs, legacyEncoding, textHash, withLf } from './encoding';
import { MAX_FILE_BYTES, readBytes } from './file-bytes';
import { DEPENDENCY_FOLDERS } from './folders';
import { resolveLinks } from './home';
import { hasHardLinks, isReadOnly, writeInPlace } from './in-place';
import { locate, statOf } from './locate';
import { isPdf, pdfText } from './pdf';
import { prefixOf } from './roots';
import { type EncodedText, encodeExactly, replaceText, rewriteText } from './splice';

/** A file as the user sees it: with the editor's unsaved text, if there is any. */
interface Current {
  bytes: Buffer;
  mode: number;
  /** Undefined for a binary file. */
  content: EncodedText | undefined;
  unsaved: boolean;
}

/** Reads and changes single files, through the editor where it has them open. */
export class Files {
  constructor(
    private readonly roots: readonly Root[],
    private readonly documents: Documents | undefined,
    private readonly encoding?: (absolute: string) => string | undefined,
  ) {}

  decode(path: string, bytes: Uint8Array): DecodedText | undefined {
    return decodeText(bytes, this.configured(path));
  }

  async readText(file: Located): Promise<TextFile> {
    const document = this.openDocument(file);
    const disk = readBytes(file.absolute, file.path);
    if (!disk) throw missing(file);
    if (document?.unsaved) return { text: document.text, hash: textHash(document.text) };
    if (isPdf(disk.bytes)) {
      const text = await pdfText(disk.bytes);
      return { text, hash: textHash(text) };
    }
    const decoded = this.decode(file.path, disk.bytes);
    if (!decoded) throw binary(file);
    const { text, encoding, unsure } = decoded;
    // A plan's hashes must hold for a colleague, or a terminal, that has not set the encoding.
    const unconfigured = this.configured(file.path) && decodeText(disk.bytes)?.text;
    return { text, hash: textHash(unconfigured || text), ...(unsure && { guessedEncoding: encoding }) };
  }

  prepareEdit(file: Located, { oldText, newText, replaceAll }: Edit): PendingWrite {
    const current = this.current(file);
    if (oldText === '') {
      if (!current || current.content?.text === '') return this.prepareWrite(file, newText);
      throw new BatonError('tool', `old_text is empty, but ${file.path} is not. Give the text to replace.`);
    }
    if (!current) throw missing(file);
    if (!current.content || isPdf(current.bytes)) throw binary(file);
    const { content } = current;
    const edit = { oldText: withFileEndings(oldText, content), newText: withFileEndings(newText, content), replaceAll };
    if (edit.oldText === edit.newText || edit.oldText === '') {
      throw new BatonError('tool', `old_text and new_text are the same, so nothing would change in ${file.path}.`);
    }
    const replacements = findReplacements(withLf(current.content.text), edit, file.path);
    refusePlaceholders(edit.oldText, edit.newText, file.path);
    refuseLineNumbers(content.text, edit.newText, file.path);
    refuseIfEncodingUnsure(content, edit.newText, file);
    refuseOversize(current.bytes.length + replacements.length * (edit.newText.length - edit.oldText.length), file);
    return pending(file, current, replaceText(current.content, replacements, file.path));
  }

  prepareWrite(file: Located, text: string): PendingWrite {
    refuseOversize(Buffer.byteLength(text), file);
    const current = this.current(file);
    refuseLineNumbers(current?.content?.text ?? '', text, file.path);
    if (!current) {
      let folder = dirname(file.absolute);
      while (!statOf(folder) && dirname(folder) !== folder) folder = dirname(folder);
      if (statOf(folder)?.isFile()) {
        throw new BatonError('tool', `${file.path} cannot be created: a file has the name of one of its folders.`);
      }
      const encoding = text.startsWith('\ufeff') ? 'utf-8' : (this.configured(file.path) ?? 'utf-8');
      return pending(file, undefined, { bytes: encodeExactly(text, encoding, file.path), text: withoutBom(text) });
    }
    if (!current.content || isPdf(current.bytes)) throw binary(file);
    refusePlaceholders(current.content.text, text, file.path);
    refuseIfEncodingUnsure(current.content, withoutBom(text), file);
    return pending(file, current, rewriteText(current.content, withFileEndings(text, current.content), file.path));
  }

  prepareDelete(file: Located): PendingWrite {
    if (this.isLink(file)) {
      throw new BatonError(
        'tool',
        `${file.spelled} is a symbolic link to ${file.path}. Remove the link with a command, or name ${file.path} to delete that file.`,
      );
    }
    const current = this.current(file);
    if (!current) throw missing(file);
    return { ...pending(file, current, undefined), unlink: hasHardLinks(file.absolute) };
  }

  async apply(write: PendingWrite): Promise<void> {
    const { file, after } = write;
    const conflict = new BatonError('conflict', `${file.path} changed in the meantime. Read it again, then retry.`);
    const now = locate(this.roots, file.path);
    if (now.absolute !== file.absolute || now.kind === 'folder') throw conflict;
    const current = this.current(file);
    const same = current && write.before ? current.bytes.equals(write.before) : !current && !write.before;
    if (!same || (current?.unsaved && !write.savesUserText)) throw conflict;

    const document = this.openDocument(file);
    const afterText = after && this.decode(file.path, after) ? write.afterText : undefined;
    // Bypass the editor for a read-only file, which it cannot save, and to break a hard link, which it would keep.
    const onDisk = !current?.unsaved && (isReadOnly(current?.mode) || write.unlink);
    // A document that has not caught up with the disk, or reads it in another encoding, reloads by itself.
    const inEditor =
      afterText !== undefined && current && document && !onDisk && withLf(document.text) === withLf(write.beforeText);
    if (inEditor) {
      const saved = current.unsaved ? readBytes(file.absolute, file.path)?.bytes : undefined;
      if (!(await this.documents?.replace(document.absolute, write.beforeText, afterText))) throw conflict;
      if (saved && this.wasNotSaved(write, saved)) {
        await this.documents?.replace(document.absolute, afterText, write.beforeText);
        throw new BatonError(
          'tool',
          t('The editor could not save {0}, so it was left as it is. Save or revert that file first.', file.path),
        );
      }
      // What the user has typed since is on top of the edit, and the editor saves both.
      if (withLf(this.openDocument(file)?.text ?? afterText) !== withLf(afterText)) return;
    }
    try {
      writeToDisk(write, current?.mode);
    } catch (error) {
      // Take the edit out of the editor too. It would be unrecorded there, and would block the next attempt.
      if (inEditor) await this.documents?.replace(document.absolute, afterText, write.beforeText);
      if (!isDiskFull(error)) throw new BatonError('tool', `${file.path} could not be written: ${messageOf(error)}`);
      throw new BatonError(
        'disk',
        t('The disk is full, so {0} was not written. Free some space, then resume the run.', file.path),
      );
    }
  }

  /** The legacy encoding that the user has set for a file. Baton's own files are always UTF-8. */
  configured(path: string): string | undefined {
    if (/(?:^|\/)\.baton\//.test(path)) return undefined;
    const root = this.roots.find((each) => path.startsWith(prefixOf(this.roots, each)));
    return root && legacyEncoding(this.encoding?.(join(root.path, path.slice(prefixOf(this.roots, root).length))));
  }

  private current(file: Located): Current | undefined {
    const disk = readBytes(file.absolute, file.path);
    if (!disk) return undefined;
    const decoded = this.decode(file.path, disk.bytes);
    const content = decoded && { ...decoded, bytes: disk.bytes };
    const document = this.openDocument(file);
    if (!document?.unsaved) return { ...disk, content, unsaved: false };
    if (!content) throw binary(file);
    const typed = rewriteText(content, document.text, file.path);
    // Just after a save, the editor may still call the document unsaved.
    return { bytes: typed.bytes, mode: disk.mode, content: typed, unsaved: !typed.bytes.equals(disk.bytes) };
  }

  /** The editor refuses to save over a file that it knows to be newer. A read-only one it can never save. */
  private wasNotSaved({ file, after }: PendingWrite, earlier: Buffer): boolean {
    const disk = readBytes(file.absolute, file.path);
    if (!disk?.bytes.equals(earlier) || isReadOnly(disk.mode) || (after && earlier.equals(after))) return false;
    return this.openDocument(file)?.unsaved ?? false;
  }

  /** The user may have opened the file through a symlink, which the editor takes for another document. */
  private openDocument(file: Located): { absolute: string; text: string; unsaved: boolean } | undefined {
    if (!this.documents) return undefined;
    const real = resolveLinks(file.absolute);
    const absolute = this.documents.unsavedPaths().find((path) => resolveLinks(path) === real) ?? file.absolute;
    const document = this.documents.get(absolute);
    // To go by such text would overwrite what is on disk. It stays in the editor, for the user to merge.
    return document && !document.newerOnDisk ? { ...document, absolute } : undefined;
  }

  private isLink({ path, spelled }: Located): boolean {
    if (path === spelled) return false;
    const cut = spelled.lastIndexOf('/');
    const folder = locate(this.roots, cut === -1 ? '.' : spelled.slice(0, cut));
    return statOf(`${folder.absolute}/${spelled.slice(cut + 1)}`)?.isSymbolicLink() ?? false;
  }
}

/** Runs even after the editor has saved, as the editor may have changed line endings or the encoding. */
function writeToDisk({ file, after, mode: wanted, unlink }: PendingWrite, present: number | undefined): void {
  if (!after) return rmSync(file.absolute, { force: true });
  const mode = wanted ?? present;
  const disk = readBytes(file.absolute, file.path);
  // pnpm and uv link a package's files to one store, which all projects share.
  const isPackage = file.path.split('/').some((name) => DEPENDENCY_FOLDERS.has(name));
  if (disk && !disk.bytes.equals(after) && !unlink && !isPackage && hasHardLinks(file.absolute))
    writeInPlace(file.absolute, disk.bytes, after, mode ?? disk.mode);
  else if (!disk?.bytes.equals(after)) writeAtomic(file.absolute, after, mode);
  else if (mode !== undefined && (mode & 0o7777) !== (disk.mode & 0o7777)) chmodSync(file.absolute, mode & 0o7777);
}

function pending(
  file: Located,
  before: Current | undefined,
  after: { bytes: Buffer; text: string } | undefined,
): PendingWrite {
  return {
    file,
    before: before?.bytes ?? null,
    after: after?.bytes ?? null,
    beforeText: before?.content?.text ?? '',
    afterText: after?.text ?? '',
    mode: before?.mode,
    savesUserText: before?.unsaved ?? false,
  };
}

/** A model's text with LF endings, unless the file's lines end in CR alone. */
function withFileEndings(given: string, { text }: EncodedText): string {
  const plain = withLf(withoutBom(given));
  return text.includes('\r') && !text.includes('\n') ? plain.replaceAll('\n', '\r') : plain;
}

function withoutBom(text: string): string {
  return text.replace(/^\ufeff/, '');
}

/** On a guess, a character outside ASCII is written only if the file has it already, so that it gets the same bytes. */
function refuseIfEncodingUnsure(content: EncodedText, added: string, { path }: Located): void {
  if (!content.unsure) return;
  const present = new Set(encodeAs(content.text, content.encoding).equals(content.bytes) ? content.text : '');
  const character = added.match(/\P{ASCII}/gu)?.find((each) => !present.has(each));
  if (character === undefined) return;
  throw new BatonError(
    'tool',
    `${path} is not UTF-8, and ${content.encoding} is only a guess, so ${JSON.stringify(character)} could be written wrongly. Nothing was changed. Use ASCII or an escape, or ask the user to name the encoding: files.encoding in the editor, or "encoding" in .baton/config.yaml.`,
  );
}

function refuseOversize(size: number, { path }: Located): void {
  if (size <= MAX_FILE_BYTES) return;
  throw new BatonError('tool', `${path} would grow past ${MAX_FILE_BYTES / 2 ** 20} MB, the limit for file tools.`);
}

function missing({ path }: Located): BatonError {
  return new BatonError('tool', `${path} does not exist. List or search the files to find the right path.`);
}

function binary({ path }: Located): BatonError {
  return new BatonError('tool', `${path} is a binary file, which cannot be handled as text.`);
}
