import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import pLimit from 'p-limit';
import { endLine, say } from './terminal';

/** Runs one dialogue at a time: delegates ask in parallel, but there is one keyboard. */
export const inTurn = pLimit(1);

/** Returns undefined after Ctrl-D, Ctrl-C or an abort. `label` is not escaped, so it must be Baton's own text. */
export function readLine(
  label: string,
  options: { signal?: AbortSignal; hidden?: boolean },
): Promise<string | undefined> {
  if (options.signal?.aborted || process.stdin.readableEnded) return Promise.resolve(undefined);
  endLine();
  const output = options.hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const terminal = options.hidden || process.stderr.isTTY;
  const reader = createInterface({ input: process.stdin, output, terminal, signal: options.signal });
  return new Promise((resolve) => {
    let line: string | undefined;
    reader.on('close', () => {
      if (line === undefined) say('');
      resolve(line);
    });
    // While readline holds the terminal, Ctrl-C raises no signal.
    reader.on('SIGINT', () => {
      process.emit('SIGINT');
      reader.close();
    });
    reader.question(label, (typed) => {
      line = typed.trim();
      reader.close();
    });
  });
}

/** A value that an MCP file asks for. */
export function readInput(description: string, hidden: boolean): Promise<string | undefined> {
  return inTurn(() => {
    say(hidden ? `${description} (what you type is not shown)` : description, 'bold');
    return readLine('> ', { hidden });
  });
}

/** False unless a person at a terminal answers yes. */
export async function confirms(question: string, signal: AbortSignal): Promise<boolean> {
  const answer = process.stdin.isTTY && (await readLine(`${question} [y/N] `, { signal }));
  return /^y(?:es)?$/i.test(answer || '');
}
