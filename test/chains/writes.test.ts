import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import iconv from 'iconv-lite';
import { workspaceHome } from '../../src/checkout/home';
import { call, type ScriptedCall } from '../support/script';
import {
  answer,
  calls,
  edit,
  events,
  NO,
  notices,
  open,
  outcomes,
  plan,
  type Rig,
  read,
  resume,
  say,
  settled,
  shell,
  useRig,
  write,
  YES,
} from './rig';

const remove = (path: string) => call('delete_file', { path });
const replaceAll = (path: string, old_text: string, new_text: string) =>
  call('edit_file', { path, old_text, new_text, replace_all: true });
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('');
const DONE = { text: 'Done.' };

describe('writes that could lose work', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.answers.write = YES;
    rig.write({ 'a.txt': 'one\ntwo\n' });
  });
  afterEach(() => mock.restoreAll());

  const journalOf = (run) =>
    join(workspaceHome(rig.home, rig.engine.workspace.roots), 'runs', run.state.id, 'journal.jsonl');

  type Turn = ScriptedCall | ScriptedCall[] | { meanwhile: Record<string, string>; makes: ScriptedCall };
  const replies = (turns: Turn[]) => [
    ...turns.map((turn) => () => {
      if (!('makes' in turn)) return calls(...[turn].flat());
      rig.write(turn.meanwhile);
      return calls(turn.makes);
    }),
    DONE,
  ];

  /** One agent, with no plan. */
  function act(...turns: Turn[]) {
    rig.agent(
      'a',
      'tools: [read_file, search, edit_file, write_file, delete_file, move_file, query_data, run_command, save_artifact]',
    );
    rig.script({ a: replies(turns) });
    return rig.run('Go', { chain: 'a' });
  }

  function implement(files: Record<string, string>, ...turns: Turn[]) {
    const planned = Object.entries(files).map(([path, action]) => ({ path, action }));
    rig.script({ planner: [calls(plan({ files: planned }))], implementer: replies(turns) });
    return rig.run('Go');
  }

  describe('text that the agent has not seen', () => {
    const CHANGES = {
      'added a line': 'one\nmine\ntwo\n',
      'repeated a line': 'one\ntwo\ntwo\n',
      'removed a line': 'one\n',
      'swapped two lines': 'two\none\n',
    };
    for (const [what, mine] of Object.entries(CHANGES)) {
      it(`stays after the user ${what}, and the refusal is enough for the next call`, async () => {
        const run = await act(
          read('a.txt'),
          { meanwhile: { 'a.txt': mine }, makes: write('a.txt', 'ONE\ntwo\n') },
          write('a.txt', mine.toUpperCase()),
        );
        assert.deepEqual(outcomes(run), ['ok', 'error', 'ok']);
        const last = mine.trimEnd().split('\n');
        assert.ok(rig.requests('a')[2].results[0].includes(`\n${last.length}\t${last.at(-1)}\n`));
        assert.equal(rig.read('a.txt'), mine.toUpperCase());
      });
    }

    it('stays in a file that was never read, or read in the same reply', async () => {
      const run = await act([read('a.txt'), write('a.txt', 'x\n'), remove('a.txt'), replaceAll('a.txt', 'o', '0')]);
      assert.deepEqual([outcomes(run), rig.read('a.txt')], [['ok', 'error', 'error', 'error'], 'one\ntwo\n']);
    });

    it('stays in a file that was read in part, whatever the agent edited there', async () => {
      rig.write({ 'long.txt': numbered(30) });
      const part = call('read_file', { path: 'long.txt', start_line: 1, end_line: 20 });
      const run = await act(
        part,
        edit('long.txt', 'line 3\n', 'three\nand more\n'),
        remove('long.txt'),
        remove('long.txt'),
      );
      assert.deepEqual(outcomes(run), ['ok', 'ok', 'error', 'ok']);
      assert.deepEqual(
        rig
          .requests('a')[3]
          .results[0].match(/^\d+(?=\t)/gm)
          ?.at(0),
        '22',
      );
    });

    it("stays though the agent's own edit came after the user's", async () => {
      const run = await act(
        read('a.txt'),
        { meanwhile: { 'a.txt': 'one\ntwo\nmine\n' }, makes: edit('a.txt', 'one', 'ONE') },
        write('a.txt', 'ONE\nTWO\n'),
      );
      assert.deepEqual([outcomes(run), rig.read('a.txt')], [['ok', 'ok', 'error'], 'ONE\ntwo\nmine\n']);
    });

    it('is not reached by replace_all, which a search prepares for', async () => {
      rig.write({ 'a.txt': '  count(1)\nother\n  count(2)\n' });
      const run = await act(call('search', { pattern: 'count' }), replaceAll('a.txt', 'count', 'total'), {
        meanwhile: { 'a.txt': '  total(1)\nother\n  total(2)\nsubtotal\n' },
        makes: replaceAll('a.txt', 'total', 'sum'),
      });
      assert.deepEqual(outcomes(run), ['ok', 'ok', 'error']);
      assert.match(rig.requests('a')[3].results[0], /^4\tsubtotal$/m);
    });

    it('is told from seen text after a restart', async () => {
      const first = await act([read('a.txt'), read('b.ts')]);
      rig.write({ 'a.txt': 'one\ntwo\nmine\n' });
      rig.script({ a: [calls(write('a.txt', 'x\n'), write('b.ts', 'x\n')), DONE] });
      const run = await say(await rig.reopen(first), 'Go on');
      assert.deepEqual([outcomes(run, 'write_file'), rig.read('a.txt')], [['error', 'ok'], 'one\ntwo\nmine\n']);
    });

    it('costs no call where the text was handed over, written, read in pages or printed', async () => {
      rig.write({ 'a.txt': '\ufeffone\r\n</file>\r\n', 'long.txt': numbered(2100), 'cat.txt': 'x\ny\n' });
      rig.settings.allow = ['cat'];
      const handed = await implement(
        { 'a.txt': 'edit', 'new.txt': 'create' },
        [edit('a.txt', 'one', 'two\nthree'), write('a.txt', 'four\n'), write('a.txt', 'five\n')],
        [write('new.txt', 'x\n'), edit('new.txt', 'x', 'y'), remove('new.txt')],
      );
      const asked = await act(
        [read('long.txt'), shell('cat cat.txt')],
        call('read_file', { path: 'long.txt', start_line: 2001 }),
        [write('long.txt', 'short\n'), remove('cat.txt')],
      );
      assert.deepEqual(new Set([...outcomes(handed), ...outcomes(asked)]), new Set(['ok']));
    });

    it('stays in a file that was moved unread, and costs no call in one that was read', async () => {
      const move = (path: string) => call('move_file', { path, to: `lib/${path}` });
      const run = await act(read('a.txt'), [move('a.txt'), move('b.ts'), remove('lib/a.txt'), remove('lib/b.ts')]);
      assert.deepEqual(outcomes(run), ['ok', 'ok', 'ok', 'ok', 'error']);
    });

    it('may be a withheld value, if the agent saw where it stands', async () => {
      rig.write({ '.env': 'TOKEN=correct-horse-battery\n', 'a.txt': 'key = "correct-horse-battery"\nend\n' });
      const run = await implement({ 'a.txt': 'edit' }, write('a.txt', 'key = env.TOKEN\nend\n'));
      assert.deepEqual(outcomes(run), ['ok']);
      assert.ok(rig.server.requests.every(({ raw }) => !raw.includes('correct-horse')));
    });

    it('goes unread where the plan deletes a file that is as it was at approval', async () => {
      rig.write({ 'old/a.txt': 'a\n', 'old/b.txt': 'b\n', 'big.bin': Buffer.of(0, 1, 2, 0, 255) });
      const run = await implement(
        { 'old/*.txt': 'delete', 'big.bin': 'delete' },
        [remove('old/a.txt'), remove('big.bin')],
        { meanwhile: { 'old/b.txt': 'b\nmine\n' }, makes: remove('old/b.txt') },
      );
      assert.deepEqual([outcomes(run).slice(0, 3), rig.read('old/b.txt')], [['ok', 'ok', 'error'], 'b\nmine\n']);
    });
  });

  describe('an artifact of the same name', () => {
    const save = (content: string) => call('save_artifact', { name: 'research.md', content });
    const artifacts = () =>
      fs.readdirSync(join(rig.folder, '.baton/artifacts')).map((name) => [name, rig.read(`.baton/artifacts/${name}`)]);

    it('is kept beside the newest, unless it is a draft of the same agent', async () => {
      await act(save('draft\n'), save('first\n'));
      rig.write({ '.baton/artifacts/research.md': 'first\nmy notes\n' });
      const run = await act(save('second\n'));
      await act(save('third\n'));
      assert.deepEqual(artifacts(), [
        ['research-1.md', 'first\nmy notes\n'],
        ['research-2.md', 'second\n'],
        ['research.md', 'third\n'],
      ]);
      assert.match(notices(run), /research-1\.md/);
    });

    it("has a sibling in a plan's file that the user edits while the planner revises it", async () => {
      const run = await implement({ 'a.txt': 'edit' }, [edit('a.txt', 'one', '1'), call('complete_step', { step: 1 })]);
      const path = '.baton/plans/change-a.md';
      const mine = `${rig.read(path)}My notes.\n`;
      rig.answers.approval = NO;
      const revise = (steps) => () => calls(plan({ steps }));
      rig.script({ planner: [revise(['Again.']), () => (rig.write({ [path]: mine }), revise(['Once more.'])())] });
      await say(run, { text: 'Revise', to: 'planner' });
      assert.deepEqual(fs.readdirSync(join(rig.folder, '.baton/plans')), ['change-a.md']);
      await say(run, 'Revise again');
      assert.equal(rig.read('.baton/plans/change-a-1.md'), mine);
    });

    it('stays private', async () => {
      rig.write({ '.baton/artifacts/research.md': 'salaries\n' });
      rig.engine.privacy.markDerivedPrivate('.baton/artifacts/research.md');
      await act(save('public\n'));
      assert.deepEqual(
        ['research-1.md', 'research.md'].map((name) => rig.engine.privacy.isPrivate(`.baton/artifacts/${name}`)),
        [true, false],
      );
    });
  });

  describe('a file with special rights or links', () => {
    const modeOf = (path: string) => fs.statSync(join(rig.folder, path)).mode & 0o777;

    it('is changed only with a yes if it is read-only, and stays read-only', async () => {
      for (const path of ['a.txt', 'b.ts']) fs.chmodSync(join(rig.folder, path), 0o444);
      const run = await implement({ 'a.txt': 'edit', 'b.ts': 'delete' }, [
        edit('a.txt', 'one', '1'),
        edit('a.txt', 'two', '2'),
        remove('b.ts'),
      ]);
      assert.deepEqual([open(run), rig.read('a.txt')], [{ kind: 'readonly', path: 'a.txt' }, 'one\ntwo\n']);
      await answer(await answer(run, YES), NO);
      assert.deepEqual(outcomes(run).slice(0, 3), ['ok', 'ok', 'refused']);
      assert.deepEqual([rig.read('a.txt'), modeOf('a.txt'), modeOf('b.ts')], ['1\n2\n', 0o444, 0o444]);
    });

    it('keeps its hard link through an edit and an undo', async () => {
      fs.linkSync(join(rig.folder, 'a.txt'), join(rig.base, 'twin.txt'));
      const run = await implement({ 'a.txt': 'edit' }, edit('a.txt', 'one\n', ''));
      assert.equal(rig.read('../twin.txt'), 'two\n');
      await run.undo();
      assert.deepEqual([rig.read('a.txt'), rig.read('../twin.txt')], ['one\ntwo\n', 'one\ntwo\n']);
    });

    it('is made whole after a crash in the middle of a write to a hard link', async () => {
      fs.linkSync(join(rig.folder, 'a.txt'), join(rig.base, 'twin.txt'));
      const done = await implement({ 'a.txt': 'edit' }, edit('a.txt', 'one\n', ''));
      const journal = journalOf(done);
      const lines = fs.readFileSync(journal, 'utf8').split(/(?<=\n)/);
      fs.writeFileSync(journal, lines.slice(0, events(done, 'effect_started')[0].seq).join(''));
      rig.write({ 'a.txt': 'two\ntwo\n' });
      const run = await resume(await rig.reopen(done));
      assert.deepEqual([outcomes(run), rig.read('../twin.txt')], [['ok'], 'two\n']);
    });

    it("leaves a package manager's shared store alone", async () => {
      fs.mkdirSync(join(rig.folder, 'node_modules'));
      fs.linkSync(join(rig.folder, 'a.txt'), join(rig.folder, 'node_modules/a.txt'));
      await act(edit('node_modules/a.txt', 'one', '1'));
      assert.deepEqual([rig.read('node_modules/a.txt'), rig.read('a.txt')], ['1\ntwo\n', 'one\ntwo\n']);
    });

    it('is no way to change a protected file', async () => {
      fs.linkSync(join(rig.folder, 'a.txt'), join(rig.folder, 'twin.txt'));
      rig.settings.protect = ['twin.txt'];
      const run = await implement({ 'a.txt': 'edit' }, edit('a.txt', 'one', '1'));
      assert.deepEqual([outcomes(run)[0], rig.read('twin.txt')], ['refused', 'one\ntwo\n']);
    });

    it('loses the hard link that a command made, when that is undone', async () => {
      rig.answers.command = YES;
      const run = await act(shell('ln -f b.ts a.txt'));
      await run.undo();
      assert.deepEqual([rig.read('a.txt'), rig.read('b.ts')], ['one\ntwo\n', 'export const b = 1;\n']);
    });
  });

  for (const code of ['ENOSPC', 'EDQUOT']) {
    it(`stops at ${code} in the workspace, and makes the edit on resume`, async () => {
      const rename = fs.renameSync;
      mock.method(fs, 'renameSync', (from: string, to: string) => {
        if (to.endsWith('a.txt')) throw Object.assign(new Error(`${code}: no room`), { code });
        rename(from, to);
      });
      const stopped = await implement({ 'a.txt': 'edit' }, edit('a.txt', 'one', '1'));
      assert.deepEqual([stopped.state.status, stopped.state.error?.code], ['failed', 'disk']);
      mock.restoreAll();
      const run = await resume(await rig.reopen(stopped));
      assert.deepEqual([run.state.status, outcomes(run), rig.read('a.txt')], ['done', ['ok'], '1\ntwo\n']);
    });
  }

  it('takes a prefix that "Always" once stored for the command that was shown, and a typed one for a prefix', async () => {
    const asked = await act(shell('echo look'));
    const [question] = events(asked, 'asked');
    await answer(asked, { choice: 'always' });
    assert.deepEqual(rig.settings.allow, ['echo look $']);
    const journal = journalOf(asked);
    fs.writeFileSync(journal, fs.readFileSync(journal, 'utf8').replace(question.question.prefix, 'echo'));
    rig.settings.allow = ['echo', 'ls'];
    rig.answers.command = NO;
    await rig.reopen(asked);
    const run = await act([shell('echo look'), shell('echo worse'), shell('ls -R .')]);
    assert.deepEqual(outcomes(run), ['ok', 'refused', 'ok']);
  });

  describe('a retry', () => {
    async function firstAttempt() {
      rig.server.script = ({ model, turn }) => {
        if (model === 'planner') {
          const files = [
            { path: 'a.txt', action: 'edit' },
            { path: 'new/*', action: 'create' },
          ];
          return calls(plan({ files }));
        }
        return turn ? DONE : calls(edit('a.txt', 'one', `one ${model}`), write(`new/${model}`, 'x\n'));
      };
      return rig.run('Go');
    }
    const handoffOf = (run) => events(run, 'handoff')[0].seq;
    const files = () => [rig.read('a.txt'), ...fs.readdirSync(join(rig.folder, 'new'))];

    it('undoes nothing for a model that cannot be called', async () => {
      const run = await firstAttempt();
      for (const model of ['chat/modle', 'openai/modle', 'anthropic/modle', 'ollama/modle', 'nosuch/model'])
        await assert.rejects(run.retry(handoffOf(run), model), /modle|nosuch/);
      assert.ok(rig.server.rejections.splice(0).every((why) => why.includes('modle')));
      assert.deepEqual([files(), rig.engine.runs().length], [['one implementer\ntwo\n', 'implementer'], 1]);
    });

    it("starts from the handoff's files, whichever attempt it is made from", async () => {
      const first = await firstAttempt();
      const second = await settled(await first.retry(handoffOf(first), 'chat/a'));
      const reopened = await rig.reopen(first);
      await settled(await reopened.retry(handoffOf(first), 'chat/b'));
      assert.deepEqual(files(), ['one b\ntwo\n', 'b']);
      await settled(await rig.engine.open(second.state.id).retry(handoffOf(second), 'chat/c'));
      assert.deepEqual(files(), ['one c\ntwo\n', 'c']);
    });

    it('has the changes from before its handoff, though they were undone since', async () => {
      for (const name of ['a', 'b']) rig.agent(name, 'tools: [edit_file]');
      rig.chain('both', 'start: a\nsteps:\n  a: { next: b }\n  b: {}\n');
      rig.server.script = ({ model, turn }) =>
        turn ? DONE : calls(model === 'a' ? edit('a.txt', 'one', 'first') : edit('a.txt', 'two', model));
      const run = await rig.run('Go', { chain: 'both' });
      await run.undo();
      const again = await settled(await run.retry(handoffOf(run), 'chat/c'));
      assert.equal(rig.read('a.txt'), 'first\nc\n');
      await again.undo();
      assert.equal(rig.read('a.txt'), 'one\ntwo\n');
    });
  });

  describe('when folders are added to the workspace or removed', () => {
    async function inFolders(run, ...names: string[]) {
      rig.host.roots = names.map((name) => ({ name, path: join(rig.base, name) }));
      return rig.reopen(run);
    }
    const reviewed = async (run) => (await run.changedFiles()).map(({ path }) => path).sort();
    beforeEach(() => rig.write({ '../other/a.txt': 'one\n', 'other/a.txt': 'one\n' }));

    for (const version of [1, 2]) {
      it(`reviews, goes on with and undoes a run of format ${version} that had one`, async () => {
        const first = await implement({ 'other/a.txt': 'edit' }, edit('other/a.txt', 'one', '1'));
        const journal = fs.readFileSync(journalOf(first), 'utf8');
        fs.writeFileSync(journalOf(first), journal.replace(/"version":\d+/, `"version":${version}`));
        const run = await inFolders(first, 'project', 'other');
        assert.deepEqual(await reviewed(run), ['project/other/a.txt']);
        rig.script({ implementer: [calls(edit('project/other/a.txt', '1', '11')), DONE] });
        await say(run, { text: 'More', to: 'implementer' });
        assert.equal(rig.read('other/a.txt'), '11\n');
        await (await inFolders(run, 'project')).undo();
        assert.deepEqual([rig.read('other/a.txt'), rig.read('../other/a.txt')], ['one\n', 'one\n']);
      });
    }

    it("leaves a closed folder's files for when it is open again", async () => {
      rig.host.roots = ['project', 'other'].map((name) => ({ name, path: join(rig.base, name) }));
      const both = await act([edit('project/a.txt', 'one', '1'), edit('other/a.txt', 'one', '1')]);
      rig.write({ 'other/a.txt': '1\n' });
      const run = await inFolders(both, 'project');
      assert.deepEqual((await run.undo()).restored, ['a.txt']);
      assert.deepEqual((await (await inFolders(run, 'project', 'other')).undo()).restored, ['other/a.txt']);
      assert.deepEqual([rig.read('other/a.txt'), rig.read('../other/a.txt')], ['1\n', 'one\n']);
    });
  });

  it('takes an approval back with the message that led to it', async () => {
    const first = await implement({ 'a.txt': 'edit' }, edit('a.txt', 'one', '1'));
    rig.answers.write = NO;
    rig.script({ planner: [DONE], implementer: [calls(edit('a.txt', 'two', '2')), DONE] });
    await first.resend(events(first, 'user_message')[0].seq, { text: 'Only explain it' });
    const run = await rig.reopen(await settled(first));
    const { approvedPlan, verdict } = run.state;
    await say(run, { text: 'Go on', to: 'implementer' });
    assert.equal(rig.read('a.txt'), '1\ntwo\n');
    assert.deepEqual([approvedPlan, verdict], [undefined, undefined]);
    await run.undo();
    assert.equal(rig.read('a.txt'), 'one\ntwo\n');
  });

  it("reads, searches and writes in the project's encoding", async () => {
    const cyrillic = (text: string) => iconv.encode(text, 'windows-1251');
    rig.write({ 'a.txt': cyrillic('ЗАКАЗЫ\n'), '.baton/config.yaml': 'encoding: windows-1251\n' });
    const run = await act(
      [call('search', { pattern: 'ЗАКАЗ' }), read('a.txt')],
      [edit('a.txt', 'ЗАКАЗЫ', 'ИТОГИ'), write('a.txt', 'ИТОГИ\nдня\n')],
    );
    assert.equal(rig.requests('a')[1].results[0], 'a.txt:1: ЗАКАЗЫ');
    assert.deepEqual(fs.readFileSync(join(rig.folder, 'a.txt')), cyrillic('ИТОГИ\nдня\n'));
    assert.equal((await run.changedFiles())[0].beforeText, 'ЗАКАЗЫ\n');
    rig.write({ 'orders.csv': cyrillic('kind,count\nЗАКАЗЫ,2\n') });
    const queried = await act(call('query_data', { path: 'orders.csv', sql: 'SELECT kind FROM data' }));
    assert.deepEqual(events(queried, 'tool_result')[0].table?.rows, [['ЗАКАЗЫ']]);
  });
});
