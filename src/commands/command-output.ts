import { stripVTControlCharacters } from 'node:util';

const HEAD_CHARACTERS = 10_000;
const TAIL_CHARACTERS = 20_000;
const LIVE_INTERVAL_MS = 100;
const LIVE_CHARACTERS = 4000;

/** Keeps the start and the end of a command's output, without keys, and passes news on at a bounded rate. */
export class CommandOutput {
  private head = '';
  private tail = '';
  private total = 0;
  private news = '';
  /** The end of the last chunk, if the next one could complete it to a key. */
  private held = '';
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly secrets: readonly string[],
    private readonly onOutput?: (text: string) => void,
  ) {}

  add(chunk: string): void {
    const text = this.secrets.reduce((masked, secret) => masked.replaceAll(secret, '[key]'), this.held + chunk);
    const ready = text.length - Math.max(0, ...this.secrets.map((secret) => overlap(text, secret)));
    this.held = text.slice(ready);
    this.keep(text.slice(0, ready));
    if (this.onOutput) this.timer ??= setTimeout(() => this.tell(), LIVE_INTERVAL_MS);
  }

  finish(): string {
    this.keep(this.held);
    this.held = '';
    this.tell();
    const omitted = this.total - this.head.length - this.tail.length;
    return plain(this.head + (omitted > 0 ? `\n[… ${omitted} characters left out …]\n` : '') + this.tail);
  }

  private keep(text: string): void {
    const room = HEAD_CHARACTERS - this.head.length;
    this.total += text.length;
    this.head += text.slice(0, room);
    this.tail = (this.tail + text.slice(room)).slice(-TAIL_CHARACTERS);
    this.news += text;
    if (this.news.length > LIVE_CHARACTERS) this.news = `\n[…]\n${this.news.slice(-LIVE_CHARACTERS)}`;
  }

  private tell(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.news !== '') this.onOutput?.(plain(this.news));
    this.news = '';
  }
}

/** The length of the longest start of `secret` with which `text` ends. */
function overlap(text: string, secret: string): number {
  let length = Math.min(text.length, secret.length - 1);
  while (length > 0 && !text.endsWith(secret.slice(0, length))) length--;
  return length;
}

/** Without terminal codes, and without the half characters that a cut can leave. */
function plain(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]|\p{Cs}/gu, '');
}
