// A Vitest reporter, and the flags that load it.
const { hideFromChildren, startRun } = require('./record.cjs');

const STATUS = { pass: 'passed', fail: 'failed' };

function record(run, file, task, path) {
  const { state, errors = [] } = task.result || {};
  if (task.tasks) {
    for (const error of errors) run.error(file, [...path, error.message].join(': '));
    for (const child of task.tasks) record(run, file, child, [...path, child.name]);
    return;
  }
  if (task.mode === 'run' && state !== 'skip' && !STATUS[state]) run.partial();
  const status = (!(task.fails && state === 'pass') && STATUS[state]) || 'skipped';
  run.test({ file, path, status, line: task.location?.line, message: errors[0] });
}

module.exports = class Reporter {
  static install() {
    const args = process.argv.slice(2);
    if (/^(list|bench|init|complete|-v|--version|-h|--help)$/.test(args[0])) return;
    const chosen = args.some((argument) => /^--reporters?(=|$)/.test(argument));
    const end = args.includes('--') ? args.indexOf('--') : args.length;
    process.argv.splice(2 + end, 0, ...(chosen ? [] : ['--reporter=default']), `--reporter=${__filename}`);
    hideFromChildren();
  }

  onInit(vitest) {
    this.vitest = vitest;
    this.run = startRun('vitest');
    this.configure();
    // With no test file, some versions exit without a word to reporters.
    process.on('exit', () => !this.started && this.run.end());
  }

  configure() {
    for (const { config } of [this.vitest, ...(this.vitest.projects || [])]) {
      Object.assign(config, { bail: 0, includeTaskLocation: true });
      if (config.snapshotOptions) config.snapshotOptions.updateSnapshot = 'none';
    }
  }

  onPathsCollected(paths = []) {
    this.started = paths.length > 0;
    this.configure();
  }

  onTestRunStart(specifications) {
    this.onPathsCollected(specifications);
  }

  onTestRunEnd(modules, errors, reason) {
    if (reason === 'interrupted') this.run.partial();
    this.onFinished(
      modules.map((module) => module.task),
      errors,
    );
  }

  /** Vitest 3 calls both this and `onTestRunEnd`; earlier versions call only this. */
  onFinished(files = [], errors = []) {
    if (this.finished) return;
    this.finished = true;
    for (const file of files) record(this.run, file.filepath, file, file.projectName ? [file.projectName] : []);
    for (const error of errors) this.run.error(error.VITEST_TEST_PATH, error);
    this.run.end();
  }
};
