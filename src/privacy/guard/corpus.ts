import { dirname, join } from 'node:path';
import { entriesOf } from '../../core/fs';
import { pace } from '../../core/pace';
import type { Workspace } from '../../core/workspace';
import { isEnvFile, isEnvTemplate, isPrivateByDefault, mayHoldLogin } from '../defaults';
import type { PrivateFile } from '../finder';
import { stampOf } from '../stamp';
import { guardedLines, SHORTEST_LINE } from './extract';
import { TextIndex } from './text-index';
import type { PublicText } from './public';
import { type Reading, readFile, readingOf } from './readings';
import { isCommon, readsAsEnv, settingsIn, Values } from './values';

/** The length of the pieces by which a line is recognised when a command has printed only part of it. */
export const FRAGMENT: number = 32;
/** Most truncation keeps the start of a line, so a shorter piece is enough there. */
const LINE_START = 24;
/** Fragments take three times the memory of lines, so a text above this size is indexed by whole lines only. */
const MAX_FRAGMENTED = 8 * 2 ** 20;

type Source = Omit<PrivateFile, 'stats'>;

/**
 * An index of all text that the private files have held. Text stays in it when its file is edited, moved or deleted.
 */
export class Corpus {
  readonly lines: TextIndex = new TextIndex();
  /** These two are looked for only in what commands print. */
  readonly shortLines: TextIndex = new TextIndex();
  readonly fragments: TextIndex = new TextIndex(FRAGMENT);
  readonly values: Values = new Values();
  /** For each file, the versions that were read: by their stamp, or by git's id. */
  readonly versions: Map<string, Set<string>> = new Map();

  constructor(
    private readonly workspace: Workspace,
    private readonly publicText: PublicText,
  ) {}

  knows(path: string, version: string | undefined): boolean {
    return version !== undefined && this.versions.get(path)?.has(version) === true;
  }

  async learnFile(file: PrivateFile): Promise<void> {
    const stamp = stampOf(file.stats);
    if (!this.knows(file.path, stamp))
      await this.learn(file, stamp, await readFile(file, (bytes) => this.workspace.decode(file.path, bytes)));
  }

  async learnBlob(file: Source, blob: string, content: Buffer): Promise<void> {
    await this.learn(file, blob, await readingOf(content, (bytes) => this.workspace.decode(file.path, bytes)));
  }

  async learn(file: Source, version: string | undefined, { texts, cells }: Reading): Promise<void> {
    const isEnv = isEnvFile(file.origin) || texts.some(readsAsEnv);
    const hasValues = isEnv || isPrivateByDefault(file.origin) || mayHoldLogin(file.origin);
    // Apart from its login, such a file holds only settings that git and npm print all the time.
    for (const text of mayHoldLogin(file.origin) ? [] : texts) {
      for (const line of guardedLines(file.origin, text)) {
        if (!isEnv) this.learnLine(line, file.path, cells, text.length <= MAX_FRAGMENTED);
        else if (line.length >= SHORTEST_LINE && !isCommonSetting(line)) this.lines.add(line, file.path);
        const rest = pace();
        if (rest) await rest;
      }
    }
    if (hasValues) await this.learnValues(file, texts, isEnv);
    this.versions.set(file.path, (this.versions.get(file.path) ?? new Set<string>()).add(version ?? ''));
  }

  /** Removes a file's text. Returns false if that takes rebuilding the corpus. */
  forget(path: string): boolean {
    this.versions.delete(path);
    const indexes = [this.lines, this.shortLines, this.fragments];
    return !this.values.sources.has(path) && indexes.every((index) => index.remove(path));
  }

  private learnLine(line: string, path: string, isCell: boolean | undefined, fragmented: boolean): void {
    if (line.length >= SHORTEST_LINE) this.lines.add(line, path);
    else this.shortLines.add(line, path);
    if (!fragmented) return;
    if (line.length > LINE_START) this.fragments.add(line.slice(0, LINE_START), path);
    // A spreadsheet cell of one plain word could appear in any output, so it is not indexed.
    if (isCell ? /\P{L}/u.test(line) : line.length > FRAGMENT) this.fragments.add(line, path);
  }

  /** Indexes a file's values, except those that a `.env` file shares with the template beside it. */
  private async learnValues(file: Source, texts: readonly string[], all: boolean): Promise<void> {
    const folder = dirname(file.absolute);
    const names = all ? entriesOf(folder).flatMap(({ name }) => (isEnvTemplate(name) ? name : [])) : [];
    const templates = await Promise.all(
      names.map((name) => this.publicText.learnPublicFile(join(folder, name), this.lines)),
    );
    const placeholders = new Set(templates.flatMap(settingsIn).map(({ value }) => value));
    for (const setting of texts.flatMap(settingsIn)) {
      if ((all || setting.secret) && !placeholders.has(setting.value)) this.values.add(setting, file.path);
    }
  }
}

function isCommonSetting(line: string): boolean {
  const settings = settingsIn(line);
  return settings.length > 0 && !line.includes('#') && settings.every(isCommon);
}
