// For a runner that is no Node program: a script of its name comes first on PATH, and starts it through this.
const { spawn } = require('child_process');
const { constants } = require('os');
const { createInterface } = require('readline');
const { hideFromChildren } = require('./record.cjs');

const [program, ...args] = process.argv.slice(2);
// The script set these for this process alone.
delete process.env.ELECTRON_RUN_AS_NODE;
process.env.NODE_OPTIONS = process.env.BATON_NODE_OPTIONS || '';
delete process.env.BATON_NODE_OPTIONS;
hideFromChildren();
// A reader that stops early must not end the tests.
process.stdout.on('error', () => {});

/** Gives each line of both streams, in order, to `onLine`, and exits as the program does. Without it, only runs. */
function wrap(newArgs, onLine, onEnd) {
  const child = onLine
    ? spawn('/bin/sh', ['-c', 'exec "$0" "$@" 2>&1', program, ...newArgs], { stdio: ['inherit', 'pipe', 'inherit'] })
    : spawn(program, newArgs, { stdio: 'inherit' });
  if (onLine) createInterface({ input: child.stdout, crlfDelay: Infinity }).on('line', onLine);
  child.on('exit', (code, signal) => {
    process.exitCode = code ?? 128 + constants.signals[signal];
    // A process that a test left behind may hold the pipe open.
    setTimeout(() => child.stdout?.destroy(), 2000).unref();
  });
  child.on('close', (code) => onEnd?.(code));
}

function jsonOf(line) {
  try {
    return line.startsWith('{') ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

module.exports = { args, jsonOf, program, wrap };
