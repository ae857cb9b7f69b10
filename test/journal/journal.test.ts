import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs, { appendFileSync, cpSync, existsSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { mock } from 'node:test';
import { createEngine } from '../../src/chains/engine';
import type { Run } from '../../src/core/engine';
import { workspaceHome } from '../../src/checkout/home';
import { Recorder } from '../../src/journal/recorder';
import { RunStore } from '../../src/journal/store';
import {
  answer,
  calls,
  edit,
  events,
  held,
  notices,
  open,
  outcomes,
  plan,
  type Rig,
  resume,
  say,
  settled,
  shell,
  useRig,
  when,
} from '../chains/rig';

describe('stored runs', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));
  afterEach(() => mock.restoreAll());

  const roots = () => [{ name: 'project', path: rig.folder }];
  const folderOf = (id: string) => join(workspaceHome(rig.home, roots()), 'runs', id);
  const fileOf = (run: Run) => join(folderOf(run.state.id), 'journal.jsonl');
  const lines = (run: Run) => readFileSync(fileOf(run), 'utf8').split(/(?<=\n)/);
  const job = () =>
    rig.script({ planner: [calls(plan())], implementer: [calls(edit('a.ts', '1', '2')), { text: 'Done.' }] });

  it('writes no intent that it could not read again', async () => {
    job();
    const run = await rig.run('Go');
    const stored = lines(run);
    const { state, journal } = new RunStore(dirname(folderOf(run.state.id)), roots()).open(run.state.id);
    const recorder = new Recorder(state, journal, String, assert.ifError);
    assert.throws(() => recorder.holding(() => recorder.record({ type: 'reverting', changes: [] })), /undone/);
    assert.deepEqual(lines(run), stored);
  });

  it('opens a journal of format 1, and goes on with it', async () => {
    const fixture = join(__dirname, '../fixtures/journal-1');
    cpSync(join(fixture, 'project'), rig.folder, { recursive: true });
    cpSync(join(fixture, 'run'), folderOf('stored'), { recursive: true });
    const run = rig.engine.open('stored');
    assert.equal(run.state.events.length, lines(run).length);
    assert.deepEqual(
      [run.state.status, run.state.verdict?.verdict.state, run.state.main.step],
      ['done', 'clean', 'implementer'],
    );
    assert.equal(
      run.state.main.history[0].event.type === 'user_message' && run.state.main.history[0].event.text.length,
      20_000,
    );
    assert.equal((await say(run, 'And now?')).state.status, 'done');
    assert.deepEqual(await run.undo(), { restored: ['a.ts'], deleted: [], left: [], conflicts: [], git: [] });
    assert.equal(rig.read('a.ts'), 'export const a = 1;\n');
  });

  it('opens a journal of format 2 with its proof, goes on with it, and undoes it', async () => {
    const fixture = join(__dirname, '../fixtures/journal-2');
    cpSync(join(fixture, 'project'), rig.folder, { recursive: true });
    cpSync(join(fixture, 'run'), folderOf('stored'), { recursive: true });
    const run = rig.engine.open('stored');
    assert.equal(run.state.events.length, lines(run).length);
    const { state, proven } = run.state.verdict!.verdict;
    assert.deepEqual([run.state.status, state, proven], ['done', 'clean', true]);
    assert.equal((await say(run, 'And now?')).state.status, 'done');
    await run.undo();
    assert.deepEqual([rig.read('a.ts'), rig.read('test/two.sh')], ['export const a = 1;\n', undefined]);
  });

  it('resumes a journal of format 1 that ends in a note asking for JSON', async () => {
    const fixture = join(__dirname, '../fixtures/journal-1');
    cpSync(join(fixture, 'project'), rig.folder, { recursive: true });
    cpSync(join(fixture, 'run'), folderOf('stored'), { recursive: true });
    const file = join(folderOf('stored'), 'journal.jsonl');
    const stored = readFileSync(file, 'utf8').split(/(?<=\n)/);
    const kept = stored.slice(0, stored.findLastIndex((line) => JSON.parse(line).type === 'reply') + 1);
    const { seq, time, task } = JSON.parse(kept.at(-1)!);
    const text = 'Call edit_file now, as one JSON object.';
    const note = { type: 'note', seq: seq + 1, time, task, text, guided: true, due: ['edit_file'] };
    writeFileSync(file, `${kept.join('')}${JSON.stringify(note)}\n`);
    rig.script({ implementer: [{ text: 'Done.' }] });
    const run = rig.engine.open('stored');
    await run.resume();
    await run.settled();
    assert.equal(run.state.status, 'done');
    assert.ok(rig.requests('implementer')[0].text.includes(text));
  });

  it('lists three runs after one lost its last bytes and every index was emptied', async () => {
    const runs = [await rig.run('One'), await rig.run('Two'), await rig.run('Three')];
    rig.engine.runs();
    for (const run of runs) writeFileSync(join(folderOf(run.state.id), 'summary.json'), '');
    truncateSync(fileOf(runs[2]), statSync(fileOf(runs[2])).size - 10);
    const size = statSync(fileOf(runs[2])).size;
    const torn = await rig.reopen(runs[2]);
    assert.deepEqual(
      rig.engine.runs().map(({ status, damage }) => [status, damage]),
      ['running', 'done', 'done'].map((status) => [status, undefined]),
    );
    assert.deepEqual([torn.state.events.length, statSync(fileOf(torn)).size], [runs[2].state.events.length - 1, size]);
    await resume(torn);
    assert.deepEqual([(await rig.reopen(torn)).state.status, rig.server.requests.length], ['done', 3]);
  });

  it('reports other damage, opens up to it, and keeps the file', async () => {
    const first = await rig.run('One');
    const damaged = lines(first).with(4, '{"type":"nonsense"}\n').join('');
    writeFileSync(fileOf(first), damaged);
    const run = await rig.reopen(first);
    assert.equal(run.state.events.length, 4);
    assert.match(rig.engine.runs()[0].damage!, /Line 5 of .*journal\.jsonl is damaged/);
    await assert.rejects(run.send({ text: 'More' }), /Line 5/);
    assert.equal(readFileSync(fileOf(run), 'utf8'), damaged);
  });

  it('reads the last line of a long journal as strictly as the first', async () => {
    const first = await rig.run('One');
    const start = lines(first);
    const renamed = (index: number, title: unknown) =>
      `${JSON.stringify({ type: 'renamed', seq: start.length + index + 1, time: 1, task: 'main', title, later: true })}\n`;
    const more = Array.from({ length: 300 }, (_, index) => renamed(index, `Title ${index}`));
    appendFileSync(fileOf(first), more.join('') + renamed(300, 7));
    const { state } = await rig.reopen(first);
    assert.deepEqual([state.title, 'later' in state.events.at(-1)!], ['Title 299', false]);
    assert.match(state.error!.message, new RegExp(`Line ${start.length + 301} of .* is damaged`));
  });

  it('refuses a journal from a newer version, untouched', async () => {
    const run = await rig.run('One');
    const newer = `${lines(run)
      .join('')
      .replace(/"version":\d+/, '"version":99')}{"torn`;
    writeFileSync(fileOf(run), newer);
    await assert.rejects(rig.reopen(run), /newer Baton \(format 99\)/);
    assert.match(rig.engine.runs()[0].damage!, /Update Baton/);
    assert.equal(readFileSync(fileOf(run), 'utf8'), newer);
  });

  it('keeps long texts, and texts that look like pointers, whole and owner-only', async () => {
    const texts = ['x'.repeat(50_000), `\u0000blob:${'0'.repeat(64)}`];
    const run = await rig.reopen(await say(await rig.run(texts[0]), texts[1]));
    assert.deepEqual(
      events(run, 'user_message').map(({ text }) => text),
      texts,
    );
    assert.ok(statSync(fileOf(run)).size < 30_000);
    assert.deepEqual([statSync(fileOf(run)).mode & 0o77, statSync(folderOf(run.state.id)).mode & 0o77], [0, 0]);
  });

  it('lets one window write a run at a time, and shows the other what it wrote', async () => {
    const pause = held();
    rig.script({ planner: [pause.reply] });
    const run = await rig.start('Go');
    await pause.reached;
    const keys = { get: async () => undefined, all: async () => [] };
    const other = createEngine({
      roots: roots(),
      home: rig.home,
      keys,
      settings: () => ({}),
      trusted: () => true,
      interactive: true,
      log() {},
      remember: async () => {},
      decide: async () => undefined,
    });
    const twin = other.open(run.state.id);
    for (const act of [() => twin.send({ text: 'Mine' }), () => twin.undo(), () => other.delete(run.state.id)])
      await assert.rejects(act, /Another window or terminal/);
    pause.release();
    await settled(run);
    other.open(run.state.id).rename('Renamed');
    assert.deepEqual([rig.engine.runs()[0].title, run.state.title], ['Renamed', 'Renamed']);
  });

  it("takes over a dead holder's lock", async () => {
    const run = await rig.run('Go');
    const script = `require('./src/journal/lock').acquireLock(process.argv[1]); console.log('held'); setInterval(() => {}, 1000)`;
    const holder = spawn(process.execPath, ['-r', 'tsx/cjs', '-e', script, folderOf(run.state.id)], {
      cwd: join(__dirname, '../..'),
    });
    await once(holder.stdout, 'data');
    await assert.rejects(run.send({ text: 'Mine' }), new RegExp(`process ${holder.pid}`));
    holder.kill('SIGKILL');
    await once(holder, 'exit');
    assert.equal((await say(run, 'Mine')).state.status, 'done');
  });

  it('deletes a run', async () => {
    const { id } = (await rig.run('Go')).state;
    await rig.engine.delete(id);
    assert.deepEqual([rig.engine.runs(), existsSync(folderOf(id))], [[], false]);
    await assert.rejects(rig.engine.delete('..'), /no run/);
  });

  it('goes on after the disk fills up at any write, with no edit done twice', async function () {
    this.timeout(300_000);
    const real = fs.writeSync;
    let failures = 0;
    for (let room = 1, finished = false; !finished; room += 1) {
      rig.write({ 'a.ts': 'x\n' });
      rig.server.script = ({ model, turn }) =>
        model === 'planner' ? calls(plan()) : turn ? { text: 'Done.' } : calls(edit('a.ts', 'x', 'x+'));
      let run = await rig.start('Go');
      let left = room;
      mock.method(fs, 'writeSync', (fd: number, bytes: any, ...rest: any[]) => {
        if (fd <= 2 || left-- > 0) return (real as any)(fd, bytes, ...rest);
        if (left === -1 && rest.length === 3) return real(fd, bytes, rest[0], 5, rest[2]);
        throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
      });
      await run.settled();
      mock.restoreAll();
      finished = left >= 0;
      if (!finished) {
        assert.match(run.state.error?.message ?? '', /space/, `at write ${room}`);
        failures += 1;
        run = await resume(room % 2 ? run : await rig.reopen(run));
      }
      assert.deepEqual(
        [run.state.status, rig.read('a.ts'), outcomes(run)],
        ['done', 'x+\n', ['ok']],
        `at write ${room}`,
      );
    }
    assert.ok(failures > 20);
  });

  describe('after a crash in the middle of an effect', () => {
    /** Cuts the journal just after the edit's intent. */
    async function cutAtIntent(content: string) {
      job();
      const run = await rig.run('Go');
      writeFileSync(fileOf(run), lines(run).slice(0, events(run, 'effect_started')[0].seq).join(''));
      rig.write({ 'a.ts': content });
      return resume(await rig.reopen(run));
    }

    for (const [name, content] of [
      ['had landed', 'export const a = 2;\n'],
      ['had not', 'export const a = 1;\n'],
    ]) {
      it(`settles an edit that ${name} by its hashes`, async () => {
        const run = await cutAtIntent(content);
        assert.deepEqual(
          [rig.read('a.ts'), outcomes(run), run.state.changes.length],
          ['export const a = 2;\n', ['ok'], 1],
        );
      });
    }

    it('leaves a file that matches neither, and reports it', async () => {
      const run = await cutAtIntent('mine 1\n');
      assert.deepEqual([rig.read('a.ts'), outcomes(run)], ['mine 1\n', ['error']]);
      assert.match(notices(run), /a\.ts changed while Baton was not running/);
    });

    for (const choice of ['rerun', 'skip'] as const) {
      it(`asks about a command with an unknown end (${choice})`, async () => {
        rig.answers.command = { choice: 'yes' };
        rig.script({
          planner: [calls(plan())],
          implementer: [calls(shell('echo ran >> a.ts; echo up; test -e ../go || sleep 60')), { text: 'Done.' }],
        });
        const first = await rig.start('Go');
        await when(first, (event) => event.type === 'output');
        const run = await resume(await rig.reopen(first));
        assert.equal(open(run).kind, 'unknown');
        appendFileSync(join(rig.base, 'go'), '');
        await answer(run, { choice });
        assert.equal(rig.read('a.ts')!.match(/ran/g)!.length, choice === 'rerun' ? 2 : 1);
        await run.undo();
        assert.equal(rig.read('a.ts'), 'export const a = 1;\n');
      });
    }
  });
});
