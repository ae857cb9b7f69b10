// Listens to Mocha's own events, as Mocha takes one reporter only and that is the project's.
const { EventEmitter } = require('events');
const { hideFromChildren, startRun } = require('./record.cjs');

let run;
let loading;
let started = false;

function begin() {
  if (run) return;
  hideFromChildren();
  run = startRun('mocha');
  process.on('exit', () => {
    if (started) return;
    run.error(loading, 'Mocha could not load its test files.');
    run.partial();
    run.end();
  });
}

function watch(runner) {
  started = true;
  // A test can both pass and fail, as when it calls `done` twice or is blamed for an uncaught error.
  const results = new Map();
  const keep = (test, status, message) => {
    const key = test.id || test;
    if (results.get(key)?.status !== 'failed')
      results.set(key, { file: test.file, path: test.titlePath(), status, message });
  };
  runner.on('pass', (test) => keep(test, 'passed'));
  runner.on('pending', (test) => keep(test, 'skipped'));
  runner.on('fail', (failed, error) => {
    if (failed.type === 'test') return keep(failed, 'failed', error);
    run.error(failed.file, `${failed.title}: ${error?.message}`);
    run.partial();
  });
  let ended = false;
  runner.on('end', () => (ended = true));
  process.on('uncaughtExceptionMonitor', (error) => ended && run.error(undefined, error));
  process.on('exit', () => {
    for (const result of results.values()) run.test(result);
    if (results.size < runner.total) run.partial();
    if (ended) run.end();
  });
}

const { emit } = EventEmitter.prototype;
EventEmitter.prototype.emit = function (event, ...args) {
  if (!started && this.root === true && event === 'pre-require') {
    begin();
    loading = args[1];
    this.bail(false);
  } else if (!started && this.root === true && event === 'post-require') loading = undefined;
  else if (!started && event === 'start' && this.suite?.root === true) {
    begin();
    watch(this);
  }
  return emit.call(this, event, ...args);
};
