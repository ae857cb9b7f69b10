// Listens to node:test's own events. A second --test-reporter would change or break the project's choice of reporters.
const { resolve } = require('path');
const { Readable } = require('stream');
const { hideFromChildren, startRun } = require('./record.cjs');

const RUNNER = 'node:test';
const cwd = process.cwd();
const entry = process.execArgv.includes('--test') ? undefined : process.argv[1];
const isFile = (data) => data.nesting === 0 && data.file !== undefined && resolve(cwd, data.name) === data.file;
const causeOf = (data) => data.details.error.cause || data.details.error;

/** The process that starts one process for each file knows which of them failed to load or crashed. */
function watchFiles() {
  const run = startRun(RUNNER);
  const stderr = new Map();
  process.on('exit', run.end);
  return (type, data) => {
    if (type === 'test:stderr') {
      const file = resolve(cwd, data.file);
      stderr.set(file, `${stderr.get(file) || ''}${data.message}`.slice(-4000));
    } else if (type === 'test:fail' && isFile(data) && data.details.error.failureType !== 'subtestsFailed') {
      const text = stderr.get(data.file) || '';
      run.error(data.file, text.slice(Math.max(0, text.search(/^\w*Error\b/m))) || causeOf(data));
    }
  };
}

function watchTests() {
  hideFromChildren();
  const run = startRun(RUNNER, entry);
  const open = [];
  let finished = false;
  // A test that a shared helper declares belongs to the file that was run.
  const fileOf = (data) => (!entry || /[._-](test|spec)\.\w+$/.test(data.file) ? data.file : entry);
  process.on('exit', () => finished && run.end());

  function report(passed, data) {
    const file = fileOf(data);
    const { hasChildren } = open[data.nesting] || {};
    const path = [...open.slice(0, data.nesting).map(({ name }) => name), data.name];
    const skipped = [data.skip, data.todo, data.expectFailure].some((flag) => flag !== undefined && flag !== false);
    const failure = passed || skipped ? undefined : data.details.error.failureType;
    if (failure === 'cancelledByParent') run.partial();
    if (failure === 'subtestsFailed' || (hasChildren && !failure)) return;
    if (data.details.type === 'suite' || isFile(data)) {
      if (failure) run.error(file, `${data.name}: ${causeOf(data).message || causeOf(data)}`);
      return;
    }
    const status = skipped ? 'skipped' : passed ? 'passed' : 'failed';
    run.test({
      file,
      path,
      status,
      line: file === data.file ? data.line : undefined,
      message: failure && causeOf(data),
    });
  }

  return (type, data) => {
    if (type === 'test:start') {
      open.length = data.nesting;
      if (open[data.nesting - 1]) open[data.nesting - 1].hasChildren = true;
      open.push({ name: data.name });
    } else if (type === 'test:pass' || type === 'test:fail') report(type === 'test:pass', data);
    else if (type === 'test:plan' && data.nesting === 0) finished = true;
    else if (type === 'test:diagnostic' && /^(Error|Warning): .*(asynchronous activity|uncaught)/s.test(data.message))
      run.error(entry, data.message);
  };
}

// The process of one file may start others before it declares its first test.
if (process.env.NODE_TEST_CONTEXT) hideFromChildren();

const { push } = Readable.prototype;
let stream;
let listener;
Readable.prototype.push = function (event, encoding) {
  if (event && typeof event.type === 'string' && this.constructor.name === 'TestsStream') {
    const { type, data } = event;
    if (!stream && (process.env.BATON_REPORTS || process.env.NODE_TEST_CONTEXT)) {
      stream = this;
      listener = data.name === undefined || isFile(data) ? watchFiles() : watchTests();
    }
    if (stream === this) listener(type, data);
  }
  return push.call(this, event, encoding);
};
