import assert from 'node:assert/strict';
import { call, type SeenRequest } from '../support/script';
import { calls, edit, events, handoff, outcomes, plan, type Rig, read, say, useRig, write } from './rig';

/** Functions of five lines. Each line of a body is found nowhere else; `changed` replaces lines, by number. */
function source(name: string, count: number, changed: Record<number, string> = {}): string {
  const line = (n: number) =>
    [`}`, `export function ${name}${n}(order) {`][n % 5] ?? `  order.add('${name} line ${n}', order.items);`;
  return Array.from({ length: count }, (_, index) => `${changed[index + 1] ?? line(index + 1)}\n`).join('');
}
const times = (request: SeenRequest, part: string) => request.text.split(part).length - 1;
/** How often the request holds each of these lines of a body. */
const copies = (request: SeenRequest, name: string, ...numbers: number[]) =>
  numbers.map((n) => times(request, `'${name} line ${n}'`));
const lines = (path: string, start_line: number, end_line: number) => call('read_file', { path, start_line, end_line });
const file = (path: string, more = {}) => ({ path, action: 'edit', ...more });
const DONE = { text: 'Done.' };

describe('the files in a request', () => {
  let rig: Rig;
  useRig((made) => {
    rig = made;
    rig.write({ 'long.ts': source('long', 1000, { 703: '  return sumOf(order);' }) });
  });
  const last = (model: string) => rig.requests(model).at(-1)!;
  async function handOver(files: object[], more = {}, references: any[] = []) {
    rig.script({ planner: [calls(plan({ files, ...more }))], implementer: [DONE] });
    await rig.run({ text: 'Change it', references });
    return rig.requests('implementer')[0];
  }

  it('gives a long file with no lines as an outline and the lines that the plan speaks of', async () => {
    const request = await handOver([file('long.ts'), file('a.ts')], { steps: ['Rename `sumOf()`.'] });
    assert.match(
      request.text,
      /<file path="long.ts" lines="701-705">\nexport function long701.*\n.*\n {2}return sumOf/,
    );
    assert.match(
      request.text,
      /outline only, of 1000 lines[^]*\n11\texport function long11.*\n16\texport function long16[^]*\n\[The outline stops before line \d+\.\]/,
    );
    assert.deepEqual([copies(request, 'long', 52, 502, 997), times(request, 'const a = 1')], [[0, 0, 0], 1]);
  });

  it('picks no lines for a literal, and none from a lock file or a changelog', async () => {
    const long = (name: string) =>
      source(name, 1000, { 703: `  sumOf('picked from ${name}');`, 803: '  return null;' });
    const names = ['long.ts', 'package-lock.json', 'CHANGELOG.md'];
    rig.write(Object.fromEntries(names.map((name) => [name, long(name)])));
    const request = await handOver(
      names.map((name) => file(name)),
      { steps: ['`sumOf()` gives `null`.'] },
    );
    assert.deepEqual(request.text.match(/picked from [^']+|return null/g), ['picked from long.ts']);
  });

  it('shows each of 40 uses in one file, so that one edit may rename them all', async () => {
    const uses = Array.from({ length: 40 }, (_, index) => [index * 20 + 2, `  sumOf(${index});`]);
    rig.write({ 'long.ts': source('long', 1000, Object.fromEntries(uses)) });
    const rename = call('edit_file', { path: 'long.ts', old_text: 'sumOf', new_text: 'total', replace_all: true });
    rig.script({
      planner: [calls(plan({ files: [file('long.ts')], steps: ['Rename sumOf.'] }))],
      implementer: [calls(rename), DONE],
    });
    assert.deepEqual(outcomes(await rig.run('Change it')), ['ok']);
  });

  it('joins several ranges of one file, under one outline', async () => {
    const request = await handOver(['100-110', '120', '900-2000'].map((lines) => file('long.ts', { lines })));
    assert.deepEqual(request.text.match(/(?<=<file path="long.ts" lines=")[\d-]+/g), ['80-140', '880-1000']);
    assert.deepEqual([copies(request, 'long', 102, 122, 502, 997), times(request, 'outline only')], [[1, 1, 0, 1], 1]);
  });

  it('gives a mentioned file whole to the planner, and its planned and selected lines to the implementer', async () => {
    const mentions = [undefined, '502-503', '102'].map((lines) => ({ kind: 'file', target: 'long.ts', lines }));
    const request = await handOver([file('long.ts', { lines: '100-110' })], {}, mentions);
    assert.deepEqual(copies(last('planner'), 'long', 102, 502, 802), [1, 1, 1]);
    assert.deepEqual(copies(request, 'long', 102, 502, 802), [1, 1, 0]);
  });

  it('keeps the files of a large plan within one budget, with a share for each', async () => {
    const names = Array.from({ length: 60 }, (_, index) => `f${index}x`);
    rig.write(Object.fromEntries(names.map((name) => [`${name}.ts`, source(name, 300)])));
    const request = await handOver(names.map((name) => file(`${name}.ts`, { lines: '22-300' })));
    assert.ok(request.text.length < 85_000, `${request.text.length} characters`);
    for (const name of names) assert.deepEqual(copies(request, name, 7, 297), [1, 0]);
    assert.match(request.text, /shown in part/);
  });

  it('sends nothing of files that are only moved or deleted', async () => {
    const request = await handOver([
      { path: 'long.ts', action: 'move', to: 'lib/long.ts' },
      { path: 'b.ts', action: 'delete' },
    ]);
    assert.doesNotMatch(request.text, /<file /);
  });

  it('sends the planned lines of a file that is moved and edited', async () => {
    const request = await handOver([{ path: 'long.ts', action: 'move', to: 'lib/long.ts', lines: '1-5' }]);
    assert.match(request.text, /<file path="long.ts"/);
  });

  it('answers a read with only the lines that the conversation lacks, until the file changes', async () => {
    rig.script({
      planner: [calls(plan({ files: [file('long.ts', { lines: '100-200' })] }))],
      implementer: [
        calls(read('long.ts')),
        calls(lines('long.ts', 1, 900), lines('long.ts', 502, 503)),
        calls(edit('long.ts', 'sumOf', 'total'), lines('long.ts', 600, 800)),
        DONE,
      ],
    });
    await rig.run('Change it');
    const [, whole, again, edited] = rig.requests('implementer');
    assert.match(whole.results[0], /\n79\t.*\n\[Lines 80-220 are unchanged from where they are shown above.\]\n221\t/);
    assert.deepEqual(copies(again, 'long', 52, 152, 502, 802), [1, 1, 2, 1]);
    assert.match(edited.results[1], /^600\t[^]*\n703\t {2}return total[^]*\n800\t}$/);
  });

  it('lets a file be replaced once its parts have all been seen, and a planned one be deleted unread', async () => {
    const replace = write('long.ts', 'new\n');
    rig.script({
      planner: [calls(plan({ files: [file('long.ts', { lines: '100-200' }), { path: 'b.ts', action: 'delete' }] }))],
      implementer: [calls(replace, call('delete_file', { path: 'b.ts' }), read('long.ts')), calls(replace), DONE],
    });
    const run = await rig.run('Change it');
    assert.deepEqual(
      outcomes(run, 'write_file').map((outcome) => outcome === 'ok'),
      [false, true],
    );
    assert.deepEqual([rig.read('long.ts'), rig.read('b.ts')], ['new\n', undefined]);
  });

  it('sends a file again once compaction has dropped it', async () => {
    const names = ['one', 'two', 'three', 'four', 'five', 'six', 'seven'];
    rig.write(Object.fromEntries(names.map((name) => [`${name}.ts`, source(name, 100)])));
    rig.agent('reader', 'model: ollama/small\ntools: [read_file]');
    rig.chain('x', 'start: reader\nsteps:\n  reader: {}\n');
    rig.script({ small: [...[...names, 'one'].map((name) => calls(read(`${name}.ts`))), DONE] });
    const run = await rig.run('Read', { chain: 'x' });
    assert.ok(events(run, 'compacted').length > 0);
    assert.deepEqual(copies(last('small'), 'one', 52), [1]);
    assert.match(last('small').results[0], /one line 52/);
  });

  it('brings only what has changed after a hand-back and a revision', async () => {
    rig.write({ 'short.ts': source('short', 200) });
    const files = [file('long.ts', { lines: '100-200' }), file('short.ts')];
    rig.script({
      planner: [
        calls(read('long.ts'), read('short.ts')),
        calls(plan({ files })),
        calls(plan({ files: [...files, file('long.ts', { lines: '600' })] })),
      ],
      implementer: [
        calls(edit('long.ts', "'long line 152'", "'first',\n'added'"), edit('short.ts', "'short line 52'", "'second'")),
        calls(handoff('planner', 'There is more.')),
        DONE,
      ],
    });
    await rig.run('Change it');
    for (const model of ['planner', 'implementer']) {
      const request = last(model);
      assert.deepEqual(
        [copies(request, 'long', 102, 202, 602), copies(request, 'short', 22, 152)],
        [
          [1, 1, 1],
          [1, 1],
        ],
      );
      assert.match(request.text, /<file path="long.ts" lines="150-155">\n.*\n.*\n {2}order.add\('first',\n'added'/);
      assert.match(request.text, /short.ts has changed[^]*lines="50-54">[^<]*'second'/);
    }
  });

  it("sends a file's lines anew when someone else has changed it", async () => {
    rig.write({ 'short.ts': source('short', 200) });
    rig.script({ planner: [calls(plan({ files: [file('short.ts')] })), DONE], implementer: [DONE] });
    const run = await rig.run('Change it');
    rig.write({ 'short.ts': source('short', 200, { 52: '  typed();' }) });
    await say(run, { text: 'Look', to: 'planner' });
    await say(run, { text: 'Go on', to: 'implementer' });
    assert.equal(times(last('implementer'), 'typed();'), 1);
  });

  it('renames across 20 files in under 300,000 characters, with every use shown', async () => {
    const sizes = [900, 700, 600, 450, 350, 300, 250, 200, 200, 150, 150, 120, 100, 100, 80, 80, 60, 60, 40, 40];
    const paths = sizes.map((_, index) => `src/m${index}.ts`);
    for (const [index, size] of sizes.entries()) {
      const uses = { 12: `  oldName(${index}, 'top');`, [size - 7]: `  oldName(${index}, 'end');` };
      rig.write({ [paths[index]]: source(`m${index}x`, size, uses) });
    }
    const rename = (path: string) =>
      call('edit_file', { path, old_text: 'oldName', new_text: 'newName', replace_all: true });
    rig.script({
      planner: [
        calls(call('search', { pattern: 'oldName' })),
        calls(plan({ files: paths.map((path) => file(path)), steps: ['Rename oldName to newName.'] })),
      ],
      implementer: [
        ...[0, 5, 10, 15].map((from) => calls(...paths.slice(from, from + 5).map(rename))),
        calls(call('search', { pattern: 'oldName' })),
        DONE,
      ],
    });
    await rig.run('Rename it');
    const sent = rig.server.requests.reduce((sum, { raw }) => sum + raw.length, 0);
    assert.ok(paths.every((path) => !rig.read(path)!.includes('oldName')));
    assert.equal(times(rig.requests('implementer')[0], '  oldName('), 40);
    assert.ok(rig.server.requests.length === 8 && sent < 300_000, `${sent} characters`);
  });
});
