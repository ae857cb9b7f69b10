// Reads what Jest's `runCLI` returns. A --reporters flag would replace the project's own reporters.
const Module = require('module');
const { hideFromChildren, startRun } = require('./record.cjs');

const STATUS = { passed: 'passed', failed: 'failed' };

function record(run, results) {
  for (const { testFilePath: file, testResults, testExecError, failureMessage } of results.testResults) {
    if (testExecError) run.error(file, testExecError.message || failureMessage);
    for (const { ancestorTitles, title, status, location, failureMessages, failing } of testResults) {
      run.test({
        file,
        path: [...ancestorTitles, title],
        status: (!(failing && status === 'passed') && STATUS[status]) || 'skipped',
        line: location?.line,
        message: failureMessages[0],
      });
    }
  }
  if (results.runExecError) run.error(undefined, results.runExecError);
  if (results.wasInterrupted) run.partial();
}

async function reported(runCLI, argv, projects) {
  if (!process.env.BATON_REPORTS) return runCLI(argv, projects);
  const restore = hideFromChildren();
  const run = startRun('jest');
  // With no test file, Jest says so and exits before `runCLI` returns.
  let foundNone = false;
  const { write } = process.stdout;
  process.stdout.write = function (text, ...rest) {
    foundNone ||= typeof text === 'string' && /^\S*No (tests|files) found/.test(text);
    return write.call(this, text, ...rest);
  };
  process.on('exit', () => foundNone && run.end());
  const settings = { ci: true, updateSnapshot: false, u: false, bail: 0, testLocationInResults: true };
  try {
    const outcome = await runCLI({ ...argv, ...settings }, projects);
    record(run, outcome.results);
    run.end();
    return outcome;
  } catch (error) {
    run.error(undefined, error);
    throw error;
  } finally {
    process.stdout.write = write;
    restore();
  }
}

const { _load } = Module;
Module._load = function (request, ...rest) {
  const loaded = _load.call(this, request, ...rest);
  if (request !== '@jest/core' || !loaded.runCLI) return loaded;
  const runCLI = (argv, projects) => reported(loaded.runCLI, argv, projects);
  return { __esModule: true, ...loaded, runCLI };
};
