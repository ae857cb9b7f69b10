// What the reporters share: each run of a test runner writes one file of JSON lines, which
// src/commands/runners/records.ts reads. These files run on the project's Node, which may be older than Baton's.
const { appendFileSync } = require('fs');
const { join } = require('path');

const folder = process.env.BATON_REPORTS;
let runs = 0;

/** From here on, a runner that this process starts is part of a test, and reports nothing. Gives the way back. */
function hideFromChildren() {
  const { BATON_REPORTS = '', NODE_OPTIONS = '' } = process.env;
  delete process.env.BATON_REPORTS;
  const others = NODE_OPTIONS.replace(/ ?--require "[^"]*reporters[\\/]+preload\.cjs"/g, '');
  if (others) process.env.NODE_OPTIONS = others;
  else delete process.env.NODE_OPTIONS;
  return () => Object.assign(process.env, { BATON_REPORTS, NODE_OPTIONS });
}

function openRecord() {
  const file = join(folder, `${Date.now()}-${process.pid}-${runs++}.jsonl`);
  const { stringify } = JSON;
  return (entry) => {
    try {
      appendFileSync(file, `${stringify(entry)}\n`);
    } catch {
      // A record without its end counts as a crash. The tests themselves must go on.
    }
  };
}

const textOf = (error) => String((error && error.message) || error).slice(0, 4000);

/** `file` is for a run that has one test file alone. */
function startRun(runner, file) {
  const write = openRecord();
  // Tests replace `fs`, `process.env` and the folder, so this is looked up before they run.
  write({ type: 'start', runner, file, callers: require('./callers.cjs').callers(process.pid) });
  return {
    test: (test) => write({ type: 'test', ...test, message: test.message ? textOf(test.message) : undefined }),
    error: (path, error) => write({ type: 'error', file: path || undefined, message: textOf(error) }),
    partial: () => write({ type: 'partial' }),
    end: () => write({ type: 'end' }),
  };
}

module.exports = { hideFromChildren, openRecord, startRun };
