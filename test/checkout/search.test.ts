import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { installedRipgrep } from '../../src/checkout/ripgrep';
import { fakeEditor, git, open, pdfWith, posixOnly, useFolders } from './project';

describe('listing and searching', () => {
  const folderWith = useFolders();
  const query = (workspace, pattern, options = {}) =>
    workspace.search({ pattern, limit: 50, include: () => true, signal: new AbortController().signal, ...options });
  const places = async (...args) => (await query(...args)).matches.map(({ path, line }) => `${path}:${line}`);
  const named = (paths) => Object.fromEntries(paths.map((path) => [path, 'needle\n']));

  for (const withGit of [true, false]) {
    it(`honours ignore files ${withGit ? 'in' : 'outside'} a repository`, async () => {
      const shown = ['.baton/artifacts/r.md', '.hidden/a', 'a.ts', 'sub/build/kept', 'sub/keep.log', 'sub/top'];
      const hidden = ['x.log', 'build/a', 'top', 'sub/own', 'node_modules/p/a.ts', 'sub/build/x.log', 'quiet'];
      const folder = folderWith({
        ...named([...shown, ...hidden]),
        '.gitignore': '*.log\r\nbuild/\r\n/top\r\n.baton/\r\n.gitignore\r\n.ignore\r\n',
        'sub/.gitignore': '!keep.log\n!build/\nown\n',
        '.ignore': 'quiet\n',
      });
      if (withGit) git(folder, 'init', '-q');
      const workspace = open(folder);
      assert.deepEqual(await workspace.list(), shown);
      assert.deepEqual(
        await places(workspace, 'needle'),
        shown.map((path) => `${path}:1`),
      );
      assert.deepEqual(await workspace.list({ glob: 'node_modules/p/*.ts' }), ['node_modules/p/a.ts']);
      assert.deepEqual(await places(workspace, 'needle', { glob: 'node_modules/p/**/*.ts' }), [
        'node_modules/p/a.ts:1',
      ]);
      assert.deepEqual(
        [await workspace.list({ glob: 'build' }), await workspace.list({ glob: '.git/*' })],
        [['build/a'], []],
      );
      assert.deepEqual(await workspace.list({ glob: 'sub/o*' }), []);
      assert.deepEqual(await workspace.list({ glob: '*.log' }), ['sub/keep.log']);
      assert.deepEqual(await places(workspace, 'needle', { glob: '*.log' }), ['sub/keep.log:1']);
      assert.deepEqual(await workspace.findAll(['*.log', '*.ts', 'HEAD']), [
        'a.ts',
        'sub/build/x.log',
        'sub/keep.log',
        'x.log',
      ]);
    });
  }

  it('reads an ignore file as Windows tools save it', async () => {
    for (const rules of ['\ufeffsecret\r\n', Buffer.from('\ufeffsecret\r\n', 'utf16le')]) {
      const workspace = open(folderWith({ ...named(['a', 'secret']), '.gitignore': rules }));
      assert.deepEqual(await workspace.list(), ['.gitignore', 'a']);
    }
  });

  it('applies the rules of the repository around a root, but not inside a nested one', async () => {
    const folder = folderWith({
      '.gitignore': '*.log\n/scratch\n',
      ...named(['app/a.log', 'app/a', 'app/lib/b.log', 'scratch/c.log']),
    });
    for (const path of ['.', 'app/lib']) git(join(folder, path), 'init', '-q');
    assert.deepEqual(await open(join(folder, 'app')).list(), ['a', 'lib/b.log']);
    assert.deepEqual(await open(join(folder, 'scratch')).list(), ['c.log']);
  });

  it('understands globs and folders', async () => {
    const folder = folderWith(named(['a.ts', 'app/[id]/page.tsx', 'lib/src/c.js', 'src/b.ts']));
    for (const [glob, paths] of [
      ['*.ts', ['a.ts', 'src/b.ts']],
      ['src', ['src/b.ts']],
      ['.\\src\\', ['src/b.ts']],
      [join(folder, 'src/*.ts'), ['src/b.ts']],
      ['**/*.{js,tsx}', ['app/[id]/page.tsx', 'lib/src/c.js']],
      ['app/[id]', ['app/[id]/page.tsx']],
      ['!*.ts*', ['lib/src/c.js']],
    ]) {
      assert.deepEqual(await open(folder).list({ glob }), paths, glob);
    }
    await assert.rejects(open(folder).list({ glob: '../*' }), { code: 'refused' });
  });

  it('looks inside PDFs, other encodings and unsaved text, but not binary files', async () => {
    const folder = folderWith({
      'paper.PDF': pdfWith('total needle'),
      'korean.c': iconv.encode('// 합계를 구한다\r\ntotal needle\r\n', 'euc-kr'),
      'wide.txt': Buffer.from('\ufeff합계\r\ntotal needle\r\n', 'utf16le'),
      'typed (1).ts': '',
      'erased.ts': 'total needle',
      'image.bin': 'total needle\n\0\x01\x02',
    });
    const { documents, show } = fakeEditor();
    show(join(folder, 'typed (1).ts'), '\n\ntotal needle', true);
    show(join(folder, 'erased.ts'), '', true);
    const workspace = open(folder, { documents });
    assert.deepEqual(await places(workspace, '^total needle$'), [
      'korean.c:2',
      'paper.PDF:1',
      'typed (1).ts:3',
      'wide.txt:2',
    ]);
    assert.deepEqual(await places(workspace, '// .+ '), ['korean.c:1']);
    assert.deepEqual(await places(workspace, '합계'), ['korean.c:1', 'wide.txt:1']);
  });

  it('takes the common dialects of pattern', async () => {
    const workspace = open(folderWith({ a: '--flag a/b\nuser를 Foo(12)\n' }));
    for (const pattern of ['(?i)FOO', '\\buser\\b', 'Foo(?=\\()', '[[:digit:]]{2}', '.*Foo', '\\p{Script=Hangul}']) {
      assert.deepEqual(await places(workspace, pattern), ['a:2'], pattern);
    }
    for (const pattern of ['--flag', 'a\\/b']) assert.deepEqual(await places(workspace, pattern), ['a:1']);
    await assert.rejects(query(workspace, 'Foo('), /not a valid regular expression/);
  });

  it('bounds its results and its time, and tells nothing of excluded files', async () => {
    const workspace = open(
      folderWith({
        a: 'x\nx\n',
        private: 'x\n',
        long: `${'-'.repeat(9000)}y${'-'.repeat(9000)}`,
        slow: `${'a'.repeat(60)}!`,
      }),
    );
    assert.equal((await query(workspace, 'x', { limit: 2 })).more, true);
    assert.equal((await query(workspace, 'x', { limit: 2, include: (path) => path !== 'private' })).more, false);
    assert.match((await query(workspace, 'y')).matches[0].text, /^…-{100}y-{299}…$/);
    await assert.rejects(query(workspace, '^(a+)+(?!.)'), /takes too long/);
    await assert.rejects(query(workspace, 'x', { signal: AbortSignal.abort() }), { name: 'AbortError' });
  });

  posixOnly('asks the given ripgrep only what it accepts, so that no search takes the slow way', async () => {
    const tools = folderWith();
    writeFileSync(join(tools, 'rg'), `#!/bin/sh\n"${installedRipgrep()}" "$@" 2>> "${tools}/errors"`, { mode: 0o755 });
    const folder = folderWith({ 'a (1).ts': '' });
    const { documents, show } = fakeEditor();
    show(join(folder, 'a (1).ts'), 'x', true);
    const workspace = open(folder, { ripgrep: join(tools, 'rg'), documents });
    for (const pattern of ['합계', '\\bx\\b', 'a.*b[.*]$', '\\<a\\/'])
      await query(workspace, pattern, { glob: '*.ts' });
    await workspace.findAll(['*']);
    assert.equal(readFileSync(join(tools, 'errors'), 'utf8'), '');
  });

  it('says so when ripgrep does not run, and lists nothing in a folder that is gone', async () => {
    const folder = folderWith({ a: '' });
    await assert.rejects(open(folder, { ripgrep: join(folder, 'no-rg') }).list(), /no-rg could not list the files/);
    assert.deepEqual(await open(join(folder, 'gone')).list(), []);
  });

  posixOnly('does not follow symlinks', async () => {
    const [folder, outside] = [folderWith(), folderWith(named(['a']))];
    symlinkSync(outside, join(folder, 'folder'));
    symlinkSync(join(outside, 'a'), join(folder, 'file'));
    assert.deepEqual(await places(open(folder), 'needle'), []);
  });
});
