// Runs `go test` with -json and prints it as prose again. In GOFLAGS, -json would also change `go list` and `go env`.
const { spawnSync } = require('child_process');
const { readdirSync, readFileSync } = require('fs');
const { join, resolve } = require('path');
const { startRun } = require('./record.cjs');
const { args, jsonOf, program, wrap } = require('./wrap.cjs');

const STATUS = { pass: 'passed', fail: 'failed', skip: 'skipped' };
const FRAME = /^\s*(=== [A-Z]+|--- (PASS|FAIL|SKIP):) /;
const CRASH = /^(panic: |fatal error: )/m;
const flags = [...(process.env.GOFLAGS || '').split(' '), ...args];
const has = (names) => flags.some((flag) => new RegExp(`^--?(test\\.)?(${names})(=(?!false)|$)`).test(flag));
const folderFlag = args.findIndex((argument) => /^-C(=|$)/.test(argument));
const afterFolder = folderFlag < 0 ? 0 : folderFlag + (args[folderFlag] === '-C' ? 2 : 1);
const cwd = folderFlag < 0 ? process.cwd() : resolve(args[afterFolder - 1].replace(/^-C=/, ''));

/** Where each test function of each package is declared. */
function declarations(names) {
  const found = new Map();
  if (names.length === 0) return found;
  const list = ['list', '-e', '-find', '-f', '{{.ImportPath}}\t{{.Dir}}', ...names];
  for (const row of spawnSync(program, list, { cwd, encoding: 'utf8' }).stdout.split('\n')) {
    const [name, folder] = row.split('\t');
    for (const entry of folder ? readdirSync(folder) : []) {
      if (!entry.endsWith('_test.go')) continue;
      const file = join(folder, entry);
      for (const [index, text] of readFileSync(file, 'utf8').split('\n').entries()) {
        const declared = /^func ([^\s(]+)\(/.exec(text);
        if (declared) found.set(`${name} ${declared[1]}`, { file, line: index + 1 });
      }
    }
  }
  return found;
}

const ancestors = (name) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));

function recordPackage(run, group, { tests, output, status, unbuilt }, places) {
  const parents = new Set([...tests.keys()].flatMap(ancestors));
  const failed = [...tests].filter(([, test]) => test.status !== 'passed' && test.status !== 'skipped');
  const explained = new Set(failed.flatMap(([name]) => ancestors(name)));
  for (const [name, test] of tests) {
    if (name.startsWith('Benchmark') && !test.status) continue;
    const message = test.output.filter((text) => !FRAME.test(text)).join('');
    // Go tells a parent's own failure from its log by nothing, so any words of its own count as one.
    const failsItself = test.status === 'failed' && (!explained.has(name) || (message !== '' && !CRASH.test(message)));
    if (!test.status || (test.status === 'failed' && CRASH.test(message))) run.partial();
    if (parents.has(name) && !failsItself) continue;
    const path = name.split('/');
    run.test({ group, path, status: test.status || 'failed', message, ...places.get(`${group} ${path[0]}`) });
  }
  const text = output.join('');
  if (status !== 'passed' && status !== 'skipped' && !unbuilt && (failed.length === 0 || CRASH.test(text)))
    run.error(undefined, text || `${group} ended before its tests had finished.`);
}

function main() {
  const run = startRun('go test');
  const packages = new Map();
  const [raw, verbose] = [has('json'), has('v|bench')];
  const print = (text) => raw || process.stdout.write(text);
  const buildErrors = new Map();
  const noteBuild = (text) => {
    const file = /^(?:vet: )?(\S+\.go):\d+:/.exec(text)?.[1];
    if (file) buildErrors.set(file, `${buildErrors.get(file) || ''}${text}`);
  };
  let other = '';

  function onLine(line) {
    if (raw) process.stdout.write(`${line}\n`);
    const { Action, Package, Test, Output } = jsonOf(line) || {};
    if (!Action || !Package) {
      const text = Action ? Output || '' : `${line}\n`;
      other = (other + text).slice(-2000);
      noteBuild(text);
      return print(text);
    }
    if (!packages.has(Package)) packages.set(Package, { tests: new Map(), output: [] });
    const owner = packages.get(Package);
    if (Test && !owner.tests.has(Test)) owner.tests.set(Test, { output: [] });
    const subject = Test ? owner.tests.get(Test) : owner;
    if (Output) {
      subject.output.push(Output);
      if (!Test && /\[(build|setup) failed\]\n$/.test(Output)) owner.unbuilt = true;
      if (verbose) print(Output);
    }
    if (!STATUS[Action]) return;
    // With -count a test ends more than once.
    if (subject.status !== 'failed') subject.status = STATUS[Action];
    if (Test && subject.status !== 'failed') subject.output = [];
    if (Test || verbose) return;
    for (const { output } of owner.tests.values()) {
      const isResult = (text) => /^\s*--- FAIL/.test(text);
      print([...output.filter(isResult), ...output.filter((text) => !FRAME.test(text))].join(''));
    }
    print(owner.output.filter((text) => text !== 'PASS\n').join(''));
  }

  function onEnd(code) {
    const places = declarations([...packages].flatMap(([name, { tests }]) => (tests.size > 0 ? [name] : [])));
    for (const [name, found] of packages) recordPackage(run, name, found, places);
    for (const [file, text] of buildErrors) if (code !== 0) run.error(resolve(cwd, file), text);
    const all = [...packages.values()];
    const unbuilt =
      all.some((found) => found.unbuilt) || (code !== 0 && all.every(({ status }) => status !== 'failed'));
    if (unbuilt && buildErrors.size === 0) run.error(undefined, other || 'go test failed.');
    if (unbuilt || (code !== 0 && has('failfast'))) run.partial();
    run.end();
  }

  const at = Math.max(args.indexOf('test') + 1, afterFolder);
  // Any -count turns off the cache of results, which misses files that a test's child processes read.
  const added = has('count') ? ['-json'] : ['-json', '-count=1'];
  wrap([...args.slice(0, at), ...added, ...args.slice(at)], onLine, onEnd);
}

if (has('c|n|h|help|list')) wrap(args);
else main();
