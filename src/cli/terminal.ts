import { styleText } from 'node:util';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

const CONTROLS = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;
const coloured = process.stderr.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
let midLine = false;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Spells control characters out, so that a model or a file cannot move the cursor or disguise a command. */
function escapeControls(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(CONTROLS, escaped);
}

/** Writes progress to stderr, without ending the line. */
export function stream(text: string, style?: Style): void {
  if (text === '') return;
  process.stderr.write(
    style && coloured ? styleText(style, escapeControls(text), { validateStream: false }) : escapeControls(text),
  );
  midLine = !text.endsWith('\n');
}

export function endLine(): void {
  if (midLine) stream('\n');
}

/** A line of progress, on stderr. */
export function say(text: string, style?: Style): void {
  endLine();
  stream(text, style);
  stream('\n');
}

/** Replaces the line being written. For terminals only. */
export function rewriteLine(text: string): void {
  process.stderr.write('\r\u001b[K');
  midLine = false;
  stream(text.slice(0, process.stderr.columns - 1), 'yellow');
}

/** A line of the command's answer, on stdout. */
export function print(text: string): void {
  process.stdout.write(`${escapeControls(text)}\n`);
}

export function printJson(value: object): void {
  process.stdout.write(`${JSON.stringify(value).replace(CONTROLS, escaped)}\n`);
}

/** The first line, cut to a width. */
export function oneLine(text: string, width = 100): string {
  const [line = ''] = text.trim().split('\n', 1);
  return line.length > width ? `${line.slice(0, width - 1)}…` : line.trimEnd();
}

export const indent = (text: string): string => `  ${text.trimEnd().replaceAll('\n', '\n  ')}`;

/** Adds thousands separators. `toLocaleString` would load locale data, which slows a handoff. */
export const grouped = (amount: number): string => String(Math.round(amount)).replace(/\B(?=(?:\d{3})+$)/g, ',');

export const count = (amount: number, noun: string): string => `${grouped(amount)} ${noun}${amount === 1 ? '' : 's'}`;
