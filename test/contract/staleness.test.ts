import assert from 'node:assert/strict';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { PlanFile } from '../../src/core/plan';
import { findStale, stampFiles } from '../../src/contract/staleness';
import { useScratch } from '../definitions/scratch';

const lines = (names: string) => `${names.split('').join('\n')}\n`;

describe('stale plans', () => {
  const scratch = useScratch();
  async function planned(contents, files: PlanFile[]) {
    const project = scratch(contents);
    const seen = join(project.home, 'seen');
    const stamped = await stampFiles(files, project.workspace, seen);
    return { ...project, seen, stamped, compare: (list = stamped) => findStale(list, project.workspace, seen) };
  }

  it('stamps single files only, and finds nothing when only line endings change', async () => {
    const paths = ['a.js', 'logo.png', 'src', 'src/*.js', 'new.js', '../outside'];
    const plan = await planned(
      { 'a.js': 'x\n', 'logo.png': Buffer.from([0, 1, 0, 0, 2]), 'src/b.js': '' },
      paths.map((path, index) => ({ path, action: index < 4 ? 'read' : 'create' })),
    );
    assert.deepEqual(
      plan.stamped.map(({ sha }) => sha?.length),
      [12, 12, undefined, undefined, undefined, undefined],
    );
    plan.write({ 'a.js': '\uFEFFx\r\n' });
    assert.deepEqual(await plan.compare(), { stale: [], files: plan.stamped });
  });

  it('names what changed, went or appeared, and of the files that it returns only what is still gone', async () => {
    const plan = await planned({ 'a.js': 'one\n', 'b.js': 'b\n', 'c.bin': Buffer.from([0, 0, 0, 1, 2]) }, [
      { path: 'a.js', action: 'edit' },
      { path: 'b.js', action: 'read' },
      { path: 'c.bin', action: 'delete' },
      { path: 'd.js', action: 'create' },
    ]);
    plan.write({ 'a.js': 'two\n', 'c.bin': Buffer.from([0, 0, 0, 1, 3]), 'd.js': '' });
    rmSync(join(plan.folder, 'b.js'));
    const { stale, files } = await plan.compare();
    assert.deepEqual(
      stale.map(({ path, change }) => `${path} ${change}`),
      ['a.js changed', 'b.js missing', 'c.bin changed', 'd.js exists'],
    );
    assert.match(stale[0].diff!, /^-one\n\+two$/m);
    assert.deepEqual((await plan.compare(files)).stale, [{ path: 'b.js', change: 'missing' }]);
  });

  for (const [what, after, range] of [
    ['lines come in above', 'xyabcdefgh', '5-7'],
    ['lines go above', 'cdefgh', '1-3'],
    ['lines come in below', 'abcdexfgh', '3-5'],
    ['it grows inside', 'xabcdyyefgh', '4-8'],
    ['its ends are rewritten', 'xabCdEEfgh', '4-7'],
    ['it moves past other code', 'abfghijkcde', '9-11'],
    ['it is deleted', 'abfgh', undefined],
  ] as const) {
    it(`follows a range when ${what}`, async () => {
      const plan = await planned({ 'a.js': lines('abcdefgh') }, [{ path: 'a.js', action: 'edit', lines: '3-5' }]);
      plan.write({ 'a.js': lines(after) });
      assert.equal((await plan.compare()).files[0].lines, range);
    });
  }

  it("reports a colleague's plan as changed without a diff, and a plan typed by hand not at all", async () => {
    const plan = await planned({ 'a.js': 'x\n' }, []);
    const file = { path: 'a.js', action: 'edit', lines: '1' } as const;
    const { stale, files } = await plan.compare([{ ...file, sha: '../../secret' }]);
    assert.deepEqual([stale, files[0].lines], [[{ path: 'a.js', change: 'changed' }], '1']);
    assert.deepEqual((await plan.compare([file])).stale, []);
  });

  it('finds what a plan typed by hand names and is gone, and a move whose target is taken', async () => {
    const plan = await planned({ 'new.js': '', 'a.js': '', 'b.js': '', 'src/c.js': '', 'lib/c.js': '' }, []);
    const { stale } = await plan.compare([
      { path: 'old.js', action: 'edit' },
      { path: 'gone/**', action: 'edit' },
      { path: 'a.js', action: 'move', to: 'new.js' },
      { path: 'b.js', action: 'move', to: 'a.js' },
      { path: 'src', action: 'move', to: 'lib' },
    ]);
    assert.deepEqual(
      stale.map(({ path, change }) => `${path} ${change}`),
      ['old.js missing', 'gone/** missing', 'new.js exists', 'lib/c.js exists'],
    );
  });

  it("keeps seen text from other users, and from a plan that borrows another file's hash", async () => {
    const plan = await planned({ '.env': 'TOKEN=CANARY\n', 'a.js': 'x\n' }, [{ path: '.env', action: 'read' }]);
    const { stale } = await plan.compare([{ path: 'a.js', action: 'read', sha: plan.stamped[0].sha }]);
    assert.deepEqual(stale, [{ path: 'a.js', change: 'changed' }]);
    if (process.platform === 'win32') return;
    assert.deepEqual(
      readdirSync(plan.seen).map((name) => statSync(join(plan.seen, name)).mode & 0o777),
      [0o600, 0o600],
    );
  });
});
