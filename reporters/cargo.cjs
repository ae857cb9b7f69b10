// Runs `cargo test`. Stable Rust reports tests only in prose, so what is read must agree with the totals that it prints.
const { existsSync } = require('fs');
const { basename, dirname, join, resolve } = require('path');
const { stripVTControlCharacters } = require('util');
const { startRun } = require('./record.cjs');
const { args, jsonOf, wrap } = require('./wrap.cjs');

const split = args.includes('--') ? args.indexOf('--') : args.length;
const [own, forTests] = [args.slice(0, split), args.slice(split)];
const TOTALS = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored/gm;

/** The deepest module of the test's path that has a file of its own. */
function fileOf(root, path) {
  for (let depth = path.length - 1; depth > 0; depth--) {
    const module = join(dirname(root), ...path.slice(0, depth));
    const file = [`${module}.rs`, join(module, 'mod.rs')].find(existsSync);
    if (file) return file;
  }
  return root;
}

function identify(name, { root, crate }) {
  const example = /^(.+?) - (.*?) ?\(line (\d+)\)/.exec(name);
  if (example)
    return { group: `${crate} (doc)`, path: [example[1], example[2] || 'example'], line: Number(example[3]) };
  const path = name.split('::');
  return { file: fileOf(root, path), path };
}

/** Gives whether it found a failure. */
function recordBinary(run, binary) {
  const text = `${binary.lines.join('\n')}\n`;
  const crashed = /^error: (doc)?test failed/m.test(text);
  const totals = [...text.matchAll(TOTALS)];
  // Examples in documentation can run in two batches; otherwise an earlier total is text that a test printed.
  const counted = binary.crate ? totals : totals.slice(-1);
  const expected = [1, 2, 3].map((column) => counted.reduce((sum, row) => sum + Number(row[column]), 0));
  const plain = (name) => name.replace(/ - (should panic|compile fail|compile)$/, '');
  const statuses = new Map();
  const progress = text.replace(
    /^(failures|successes):\n\n---- [^]*?(?=^failures:\n {4}\S[^]*?\n\ntest result: )/gm,
    '',
  );
  for (const [, name, ignored] of progress.matchAll(/test (\S+(?: - .*?)?) \.\.\. (ignored)?/g))
    statuses.set(plain(name), ignored ? 'skipped' : 'passed');
  const lists = [...text.matchAll(/^failures:\n((?: {4}.+\n)+)\ntest result: /gm)];
  for (const [, list] of binary.crate ? lists : lists.slice(-1))
    for (const name of list.trim().split(/\n +/)) statuses.set(plain(name), 'failed');
  const count = (wanted) => [...statuses.values()].filter((status) => status === wanted).length;
  const agrees = ['passed', 'failed', 'skipped'].every((status, index) => count(status) === expected[index]);
  const messages = new Map(
    text.split(/^---- (?=.+ stdout ----$)/m).map((part) => {
      const [, name, message] = /^(.+) stdout ----\n([^]*)/.exec(part) || [];
      return [
        name,
        message?.replace(/^[^]*?^thread .* panicked at /m, '').replace(/^(note: run with|failures:)[^]*/m, ''),
      ];
    }),
  );
  const tests = [...statuses].map(([name, status]) => ({
    ...identify(name, binary),
    status,
    message: messages.get(name),
  }));
  // Examples of one item are numbered in the order of their lines, not in that in which they ended.
  for (const test of tests.sort((a, b) => (a.line || 0) - (b.line || 0)))
    if (agrees || test.status === 'failed') run.test(test);
  const unfinished = totals.length === 0 && /^running \d+ test/m.test(text);
  if (!agrees || unfinished) run.partial();
  if (unfinished || (crashed && (count('failed') === 0 || /^ *process didn't exit successfully.*\(signal/m.test(text))))
    run.error(binary.root, text.slice(-500));
  return crashed;
}

function main() {
  const run = startRun('cargo test');
  const roots = new Map();
  const binaries = [];
  let explained = false;
  let built = false;
  let last = '';

  function onLine(line) {
    const event = built ? undefined : jsonOf(line);
    if (event?.reason) {
      built = event.reason === 'build-finished';
      if (event.executable) roots.set(basename(event.executable), event.target.src_path);
      if (event.reason !== 'compiler-message') return;
      const { level, rendered, spans } = event.message;
      process.stdout.write(rendered);
      const name = spans.find((span) => span.is_primary)?.file_name;
      if (level !== 'error' || !name) return;
      // The name is relative to the root of Cargo's workspace, which is above the target.
      let folder = dirname(event.target.src_path);
      while (!existsSync(resolve(folder, name)) && dirname(folder) !== folder) folder = dirname(folder);
      run.error(resolve(folder, name), rendered);
      explained = true;
      return;
    }
    process.stdout.write(`${line}\n`);
    const text = stripVTControlCharacters(line);
    last = `${last}${text}\n`.slice(-500);
    const executable = /^ +Running (?:.*\((.+)\)$|`(?:.* )?(\S*\/deps\/[^\s`]+))/.exec(text);
    const key = executable && basename(executable[1] || executable[2]);
    const crate = /^ {3}Doc-tests (\S+)$/.exec(text)?.[1];
    if (built && (roots.has(key) || crate)) {
      binaries.push({ root: roots.get(key), crate, lines: [] });
      roots.delete(key);
    } else binaries.at(-1)?.lines.push(text);
  }

  function onEnd(code) {
    for (const binary of binaries) explained = recordBinary(run, binary) || explained;
    if (code !== 0 && !explained) run.error(undefined, last);
    if (code !== 0 && binaries.length === 0) run.partial();
    run.end();
  }

  // Quiet output names no test.
  const loud = (list) => list.filter((flag) => !/^(-q|--quiet|--format=terse|--no-fail-fast)$/.test(flag));
  process.env.CARGO_TERM_QUIET = 'false';
  wrap([...loud(own), '--no-fail-fast', '--message-format=json', ...loud(forTests)], onLine, onEnd);
}

if (args.some((flag) => /^(--message-format|--no-run$|--list$|--format(?!=terse)|-h$|--help$)/.test(flag))) wrap(args);
else main();
