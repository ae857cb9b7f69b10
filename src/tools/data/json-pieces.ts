import { badFile, MAX_ROW_CHARS } from './sheet';

/** The text of one record, cut from a JSON file that is too big to parse whole. */
export interface Piece {
  /** The keys that lead to its list, joined by dots. */
  list: string;
  line: number;
  text: string;
}

const MAX_DEPTH = 200;
/** A whole string or comment, a bracket or a comma; else the start of a string or comment that is cut short. */
const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|\/\/.*\n|\/\*[\s\S]*?\*\/|[[\]{},]|"|\/(?=[/*]|$)/g;

/** Finds where records start and end; parsing each is left to a real parser. */
export class JsonCutter {
  /** Top-level values begun so far. */
  roots = 0;
  private buffer = '';
  private scanned = 0;
  /** Where the open piece starts, or -1. */
  private start: number;
  private counted = 0;
  private line = 1;
  private depth = 0;
  private listDepth = 0;
  private list = '';
  private readonly keys: string[] = [];
  private pieces: Piece[] = [];

  /** `values`: each top-level value is a record. `lists`: each item of an outermost list is. */
  constructor(private readonly mode: 'values' | 'lists') {
    this.start = mode === 'values' ? 0 : -1;
  }

  push(chunk: string): Piece[] {
    this.buffer += chunk;
    this.scan();
    const keep = this.start < 0 ? this.scanned : this.start;
    this.lineAt(keep);
    this.buffer = this.buffer.slice(keep);
    this.scanned -= keep;
    this.counted = 0;
    if (this.start >= 0) this.start = 0;
    if (this.buffer.length > MAX_ROW_CHARS) {
      throw badFile(`The record at line ${this.line} is longer than 16 MB, or is not closed. Use a list of records.`);
    }
    return this.take();
  }

  end(): Piece[] {
    this.buffer += '\n';
    this.scan();
    if (this.mode === 'values') this.cut(this.buffer.length, 0);
    else if (this.depth > 0) {
      throw badFile(`The JSON breaks off at line ${this.lineAt(this.scanned)}: a bracket is not closed.`);
    }
    return this.take();
  }

  private take(): Piece[] {
    const { pieces } = this;
    this.pieces = [];
    return pieces;
  }

  private scan(): void {
    TOKEN.lastIndex = this.scanned;
    for (let match = TOKEN.exec(this.buffer); match; match = TOKEN.exec(this.buffer)) {
      const { 0: token, index } = match;
      if (token === '"' && this.buffer.includes('\n', index)) {
        throw badFile(`Line ${this.lineAt(index)} is not valid JSON: a quote is not closed.`);
      }
      if (token === '"' || token === '/') {
        this.scanned = index;
        return;
      }
      if (token === '{' || token === '[') this.open(token, index);
      else if (token === '}' || token === ']') this.close(index);
      else if (token === ',') {
        if (this.start >= 0 && this.depth === this.listDepth) this.cut(index, index + 1);
      } else if (token.startsWith('"')) this.string(token, index);
    }
    this.scanned = this.buffer.length;
  }

  private open(bracket: string, index: number): void {
    if (this.depth === 0) this.roots++;
    if (this.start < 0 && bracket === '[') {
      this.list = this.keys.slice(0, this.depth).join('.');
      this.listDepth = this.depth + 1;
      this.start = index + 1;
    }
    if (++this.depth > MAX_DEPTH) throw badFile(`Line ${this.lineAt(index)} is nested more than ${MAX_DEPTH} deep.`);
  }

  private close(index: number): void {
    if (this.depth === 0) throw badFile(`Line ${this.lineAt(index)} is not valid JSON: a bracket was never opened.`);
    if (this.start >= 0 && this.depth === this.listDepth) this.cut(index, -1);
    if (--this.depth === 0 && this.mode === 'values') this.cut(index + 1, index + 1);
  }

  private string(token: string, index: number): void {
    if (this.depth === 0 && this.mode === 'values') this.cut(index + token.length, index + token.length);
    else if (this.start < 0 && this.depth > 0) this.keys[this.depth - 1] = token.slice(1, -1);
  }

  private cut(end: number, next: number): void {
    const text = this.buffer.slice(this.start, end).trimStart();
    if (text !== '') this.pieces.push({ list: this.list, line: this.lineAt(end - text.length), text });
    this.start = next;
  }

  private lineAt(index: number): number {
    const passed = this.buffer.slice(this.counted, index);
    for (let at = passed.indexOf('\n'); at >= 0; at = passed.indexOf('\n', at + 1)) this.line++;
    this.counted = Math.max(this.counted, index);
    return this.line;
  }
}
