import assert from 'node:assert/strict';
import { chmodSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { decodeText } from '../../src/checkout/encoding';
import { sampled } from '../support/sample';
import { edit, fakeEditor, open, pdfWith, posixOnly, useFolders } from './project';

describe('editing', () => {
  const folderWith = useFolders();
  const latin = (text) => Buffer.from(text, 'latin1');

  async function edited(content, oldText, newText, replaceAll) {
    const folder = folderWith({ f: content });
    const write = await edit(open(folder), 'f', oldText, newText, replaceAll);
    assert.deepEqual(readdirSync(folder), ['f']);
    const bytes = readFileSync(join(folder, 'f'));
    assert.deepEqual(bytes, write.after);
    return typeof content === 'string' ? bytes.toString() : bytes;
  }

  async function written(content, text) {
    const workspace = open(folderWith({ f: content }));
    return (await workspace.prepareWrite(workspace.locate('f'), text)).after;
  }

  for (const [name, content, oldText, newText, result, all] of [
    ['mixed endings', 'a\r\nb\r\nc\n', 'a\nb', 'a\nB', 'a\r\nB\r\nc\n'],
    ['a line added among CRLF', 'a\r\nb\r\nc\n', 'a', 'a\nx', 'a\r\nx\r\nb\r\nc\n'],
    ['a line added among LF', 'a\r\nb\r\nc\n', 'c', 'c\r\nd', 'a\r\nb\r\nc\nd\n'],
    ['a line added after the last', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    ['CR endings', 'a\rb\r', 'a\nb', 'a\nx\nb', 'a\rx\rb\r'],
    ['joined lines', 'a\r\nb\r\n', '\nb', 'b', 'ab\r\n'],
    ['a BOM', '\ufeffa\nb', '\ufeffa', '\ufeffA', '\ufeffA\nb'],
    ['dollar signs', 'p=OLD;', 'OLD', '$& $$ $1', 'p=$& $$ $1;'],
    ['emoji that share a half', '😀😀x', '😀x', '😁x', '😀😁x'],
    ['every place', 'x=1\r\nx=1\n', 'x=1', 'x=2\ny', 'x=2\r\ny\r\nx=2\ny\n', true],
    ['trailing space in the file', 'a  \nb\t\nc\n', 'a\nb\nc', 'a\nb\nC', 'a  \nb\t\nC\n'],
    ['trailing space in old_text', 'a\nb\n', 'a \nb \n', 'A\nb \n', 'A\nb\n'],
    ['parts of lines', 'x = f( \n  1) + 2\n', 'f(\n  1)', 'g(\n  3)', 'x = g(\n  3) + 2\n'],
    [
      'too little indentation',
      '    if a:\n        b\n',
      'if a:\n    b',
      'if a:\n    c\nd',
      '    if a:\n        c\n    d\n',
    ],
    ['too much indentation', 'if a:\n  b\n', '  if a:\n    b\n', '  if z:\n    b\n', 'if z:\n  b\n'],
    ['spaces for tabs', '\tif a {\n\t\tb\n', '  if a {\n    b', '  if a {\n    c\n  }', '\tif a {\n\t\tc\n\t}\n'],
    ['a last newline that is not there', 'a\nb', 'b\n', 'c\n', 'a\nc'],
    ['a leading newline', 'a \n  b \n  c\n', '\nb\nc', '\nb\nd', 'a \n  b \n  d\n'],
    ['an empty file', '', '', 'new', 'new'],
  ]) {
    it(`handles ${name}`, async () => assert.equal(await edited(content, oldText, newText, all), result));
  }

  const samples = [
    ['windows-1252', ['café', 'AÇÃO é não', 'Größe “so” – 5 €', '¿Qué año?', 'l’été']],
    ['euc-kr', ['장바구니의 합계를 센트 단위로 반올림한다.', 'user를 찾는다', '// 똠방각하 이름을 고친다 그리고 저장']],
    ['shift_jis', ['// 合計を丸める', '// テスト', '// 日本語']],
    ['euc-jp', ['// 買い物かごの合計をセント単位に丸めてから表示する。これはテストです。']],
    ['gb18030', ['// 这个函数把购物车的总价四舍五入到分，然后在页面上显示出来给我们的用户。']],
    ['windows-1251', ['// Эта функция округляет сумму корзины до копеек и показывает её пользователю.']],
    ['utf-16le', ['café', '합계 😀', '\ufeffcafé']],
    ['utf-16be', ['café', '\ufeff합계']],
    ['utf-8', ['café 합계', '\ufeffcafé']],
  ];
  for (const [encoding, texts] of samples) {
    it(`reads and keeps ${String(encoding)}`, async () => {
      for (const text of texts) {
        const bytes = (value) => iconv.encode(`${text}\nx=${value}\n`, encoding);
        assert.equal(decodeText(bytes(1)).text, `${text.replace('\ufeff', '')}\nx=1\n`);
        assert.deepEqual(await edited(bytes(1), 'x=1', 'x=2'), bytes(2));
        assert.deepEqual(await written(bytes(1), `${text}\r\nx=2\r\n`), bytes(2));
      }
    });
  }

  it('keeps the bytes of a file too short to guess, and reads it as configured', async () => {
    for (const [encoding, text] of [
      ['euc-kr', '// 합계'],
      ['euc-kr', '// 값'],
      ['shift_jis', '表示'],
    ]) {
      const bytes = (value) => iconv.encode(`${text}\nx=${value}\n`, encoding);
      assert.equal(decodeText(bytes(1)).unsure, true);
      assert.equal(decodeText(bytes(1), encoding).text, `${text}\nx=1\n`);
      assert.deepEqual(await edited(bytes(1), 'x=1', 'x=2'), bytes(2));
    }
  });

  it('keeps bytes that do not survive decoding, also on the edited line', async () => {
    for (const start of [
      'caf\xe9 \x81\x9d',
      '\xc3\xa9\xc3\xa9\xc3\xa9 \xff\xe2\x82',
      '\x82\xa0\x82\xa2\xed\x40\x87\x90',
    ]) {
      assert.deepEqual(
        await edited(latin(`${start}\n${start} x=1 ${start}\n`), 'x=1', 'x=2'),
        latin(`${start}\n${start} x=2 ${start}\n`),
      );
    }
  });

  it('changes no byte outside the edit, whatever the bytes are', async () => {
    const folder = folderWith();
    const workspace = open(folder);
    const piece = fc.oneof(
      fc.constantFrom('a', ' ', '\t', '\n', '\r\n', '\r', '\xc3\xa9'),
      fc.integer({ min: 128, max: 253 }).map((code) => String.fromCharCode(code)),
    );
    const side = fc.array(piece, { maxLength: 30 }).map((pieces) => pieces.join(''));
    const property = fc.asyncProperty(side, side, async (head, tail) => {
      writeFileSync(join(folder, 'f'), latin(`${head}   OLD ${tail}`));
      const write = await workspace.prepareEdit(workspace.locate('f'), {
        oldText: 'OLD',
        newText: 'new!',
        replaceAll: false,
      });
      assert.deepEqual(write.after, latin(`${head}   new! ${tail}`));
    });
    await fc.assert(property, { seed: 1, numRuns: sampled(500) });
  });

  it('writes exactly the text that it is given, whatever the endings were', async () => {
    const folder = folderWith();
    const workspace = open(folder);
    const text = (...endings) =>
      fc
        .array(fc.constantFrom('a', 'b', '😀', '😁', '\n', ...endings), { maxLength: 25 })
        .map((parts) => parts.join(''));
    const property = fc.asyncProperty(text('\r\n'), text(), async (before, after) => {
      writeFileSync(join(folder, 'f'), before);
      const write = await workspace.prepareWrite(workspace.locate('f'), after);
      assert.equal(write.after.toString().replaceAll('\r\n', '\n'), after);
    });
    await fc.assert(property, { seed: 2, numRuns: sampled(500) });
  });

  for (const [encoding, old, added] of [
    ['windows1254', 'ışık', 'ğ'],
    ['windows1254', 'ışık', 'ð'],
    ['windows1251', 'ЗАКАЗЫ', 'итог'],
    ['windows1250', 'čaj', 'żółw'],
    ['windows1250', 'čaj', 'à'],
  ]) {
    it(`writes ${added} beside ${old} in ${encoding} as configured, and never on a guess`, async () => {
      const bytes = (value) => iconv.encode(`// ${old}\nx=${value}\n`, encoding);
      const folder = folderWith({ f: bytes(1), plain: 'x=1\n' });
      const [guessing, told] = [open(folder), open(folder, { encoding: () => encoding })];
      await assert.rejects(edit(guessing, 'f', 'x=1', `x=${added}`), /files\.encoding/);
      const [guessed, known] = await Promise.all([guessing, told].map((each) => each.readText(each.locate('f'))));
      assert.deepEqual([known.text, known.hash], [`// ${old}\nx=1\n`, guessed.hash]);
      if (iconv.decode(bytes(added), encoding).includes('?'))
        return assert.rejects(edit(told, 'f', '1', added), /hold/);
      assert.deepEqual((await edit(told, 'f', 'x=1', `x=${added}`)).after, bytes(added));
      assert.deepEqual((await edit(told, 'plain', 'x=1', added)).after, iconv.encode(`${added}\n`, encoding));
    });
  }

  it('writes a character on a guess only if the file has it, and with the same bytes', async () => {
    const western = latin('// ol\xe1, voc\xea n\xe3o est\xe1 em casa\nx=1\n');
    assert.deepEqual((await edited(western, 'x=1', 'x=ã')).subarray(-4), latin('x=\xe3\n'));
    await assert.rejects(edited(western, 'x=1', 'x=é'), /files\.encoding/);
    // Shift JIS has two codes for ≒, and this is not the one that would be written.
    const japanese = Buffer.concat([iconv.encode('// テスト\nx=1 ', 'shift_jis'), latin('\x87\x90 1\n')]);
    await assert.rejects(edited(japanese, 'x=1 ≒ 1', 'x=2 ≒ 2'), /files\.encoding/);
  });

  it("refuses text that still has read_file's line numbers, but not a table's own", async () => {
    const workspace = open(folderWith({ 'a.js': 'one\ntwo\nthree\n', 'a.txt': 'one\ntwo\n', rows: '1\tAnn\n' }));
    const write = (path, text) => workspace.prepareWrite(workspace.locate(path), text);
    for (const [path, text] of [
      ['a.js', '1\tone\nadded\n2\tTWO\n3\tthree\n'],
      ['a.txt', '1\tone\n2\tTWO\n'],
      ['new.py', '12\tdef f():\n13\t    pass\n'],
    ])
      await assert.rejects(write(path, text), /line numbers/, path);
    await assert.rejects(edit(workspace, 'a.js', 'two\nthree', '2\tTWO\n3\tthree'), /line numbers/);
    for (const path of ['new.tsv', 'rows'])
      assert.equal((await write(path, '1\tAnn\n2\tBo\n')).afterText, '1\tAnn\n2\tBo\n');
  });

  it('refuses text that the encoding cannot hold', async () => {
    const western = open(folderWith({ f: latin('caf\xe9\nx=1\n') }), { encoding: () => 'windows-1252' });
    await assert.rejects(edit(western, 'f', 'x=1', 'x=한'), /windows-1252, which cannot hold "한"/);
    await assert.rejects(written('a', '\ud800'), /cannot hold/);
  });

  it('names the places of an ambiguous edit, and the nearest lines of a missed one', async () => {
    await assert.rejects(edited('x=1\nx=1\n', 'x=1', 'x=2'), /lines 1 and 2/);
    await assert.rejects(edited('aaa', 'aa', 'b'), /several places/);
    await assert.rejects(edited(' a\n b\n\n  a\n  b\n', 'a\nb', 'c'), /lines 1 and 4/);
    await assert.rejects(edited('if a:\n  b\n  c\n', 'if a:\n  b\nc', 'x'), /not in f/);
    await assert.rejects(
      edited(`${'filler\n'.repeat(50)}const total = sum(items);\n`, 'const total = sum(item)', 'x'),
      /51: const total/,
    );
    await assert.rejects(edited('a', '', 'b'), /old_text is empty/);
  });

  it('creates a missing file from an empty old_text only', async () => {
    const folder = folderWith({ file: '' });
    await assert.rejects(edit(open(folder), 'new/a.txt', 'x', 'y'), /does not exist/);
    await assert.rejects(edit(open(folder), 'file/a.txt', '', 'y'), /a file has the name/);
    await edit(open(folder), 'new/a.txt', '', 'y');
    assert.equal(readFileSync(join(folder, 'new/a.txt'), 'utf8'), 'y');
  });

  it('refuses placeholders in place of code, and nothing that only looks like one', async () => {
    const code = Array.from({ length: 200 }, (_, line) => `step(${line});\n`).join('');
    const placeholders = [
      '// ... rest unchanged',
      '# ... existing code ...',
      '/* rest of the file remains the same */',
      '<!-- ... -->',
      '{/* ... other fields */}',
      '// 기존 코드 유지 ...',
      '[rest of the file unchanged]',
      '... rest unchanged',
      'go(); // ...rest unchanged',
      '// Other methods remain unchanged',
    ];
    for (const line of placeholders)
      await assert.rejects(written(code, `step(0);\nnew();\n${line}\n`), /placeholder/, line);
    await assert.rejects(edited(code, 'step(1);\nstep(2);\nstep(3);', '// ... existing code ...'), /placeholder/);
    const innocent = [
      'const { a, ...rest } = b;',
      '...rest,',
      '...',
      '// Sort the rest of the list.',
      'say("more...");',
      '// Wait...',
      '# Existing users',
      '// Takes (first, ...rest) and more.',
      '# Retry with the same key...',
      '// Keep trying...',
      '// Loading more results...',
    ];
    for (const line of innocent) assert.equal(String(await written(code, `${line}\n`)), `${line}\n`);
  });

  it('lands a comment that reads like a placeholder where no code is lost', async () => {
    for (const comment of [
      '# Retry with the same key...',
      '# ...and keep the other one',
      '# The rest of the request stays the same',
    ]) {
      const after = `${comment}\nsend(key)\nwait(key)\n`;
      assert.equal(await edited('send()\nwait()\n', 'send()\nwait()\n', after), after);
    }
  });

  it('names a difference that cannot be seen, and quotes no more of the file for that', async () => {
    const filler = 'total = 1\n'.repeat(30);
    for (const [line, oldText, named] of [
      ['say("a\u00a0b")', 'say("a b")', /line 31, column 7, the file has U\+00A0 and old_text has U\+0020/],
      ['say("a b")', 'say("a\u00a0b")', /column 7, the file has U\+0020 and old_text has U\+00A0/],
      ['x\u200b = 1', 'x = 1', /the file has U\+200B/],
      ['cafe\u0301 = 1', 'café = 1', /the file has U\+0065 U\+0301 and old_text has U\+00E9/],
      ['p\u0430ss = 1', 'pass = 1', /the file has U\+0430 and old_text has U\+0061/],
      ['a\tb = 1', 'a b = 1', /the file has U\+0009/],
      [`${'-'.repeat(300)} it’s so`, "it's so", /line 31, column 304, the file has U\+2019/],
      ['key = "abcd"', 'key = "abé"', /column 10, old_text has U\+00E9, and the file does not\./],
      ['if a:\n  b\n  c', 'if a:\n  b\nc', /differs only in white space/],
    ]) {
      await assert.rejects(edited(`${filler}${line}\n`, oldText, 'new'), named);
    }
  });

  posixOnly('keeps the mode', async () => {
    const folder = folderWith({ f: 'a' });
    chmodSync(join(folder, 'f'), 0o775);
    await edit(open(folder), 'f', 'a', 'b');
    assert.equal(statSync(join(folder, 'f')).mode & 0o777, 0o775);
  });

  it('reads a PDF, and refuses other binary files, folders and huge files', async () => {
    const folder = folderWith({
      'a.pdf': pdfWith('Hello paper'),
      'bad.pdf': '%PDF-1.4 no',
      png: latin('\x89PNG\r\n\x1a\n\0\0\0\rIHDR'),
      huge: '',
    });
    truncateSync(join(folder, 'huge'), 33 * 2 ** 20);
    const workspace = open(folder);
    const read = (path) => workspace.readText(workspace.locate(path));
    assert.equal((await read('a.pdf')).text, 'Hello paper\n');
    for (const [path, why] of Object.entries({
      'bad.pdf': /cannot be read/,
      png: /binary/,
      '.': /folder/,
      huge: /32 MB/,
    })) {
      await assert.rejects(read(path), why);
    }
  });

  it('hashes the text alike however it is saved', async () => {
    const workspace = open(
      folderWith({ a: 'x\ny\n', b: '\ufeffx\r\ny\r\n', c: Buffer.from('x\ny\n', 'utf16le'), d: 'x\n' }),
    );
    const [a, b, c, d] = await Promise.all(
      ['a', 'b', 'c', 'd'].map(async (path) => (await workspace.readText(workspace.locate(path))).hash),
    );
    assert.deepEqual([b, c], [a, a]);
    assert.notEqual(d, a);
  });

  it('leaves a file alone that changed after the edit was prepared', async () => {
    const folder = folderWith({ f: 'a' });
    const workspace = open(folder);
    const writes = [
      await workspace.prepareDelete(workspace.locate('f')),
      await workspace.prepareWrite(workspace.locate('g'), 'x'),
    ];
    for (const write of writes) {
      writeFileSync(write.file.absolute, 'mine');
      await assert.rejects(workspace.apply(write), { code: 'conflict' });
      assert.equal(readFileSync(write.file.absolute, 'utf8'), 'mine');
    }
  });

  describe('in an editor', () => {
    function editorWith(content) {
      const folder = folderWith({ f: content });
      const { documents, show } = fakeEditor();
      const absolute = join(folder, 'f');
      return {
        workspace: open(folder, { documents }),
        documents,
        absolute,
        show: (text, unsaved, newerOnDisk = false) => show(absolute, text, unsaved, newerOnDisk),
      };
    }

    it('keeps what the user types while an edit is on its way', async () => {
      const { workspace, absolute, show } = editorWith('a\r\nb\n');
      show('a\nb\n', false);
      const write = await workspace.prepareEdit(workspace.locate('f'), {
        oldText: 'b',
        newText: 'B',
        replaceAll: false,
      });
      show('a\nb\ntyped\n', true);
      await assert.rejects(workspace.apply(write), { code: 'conflict' });
      assert.equal((await workspace.readText(workspace.locate('f'))).text, 'a\nb\ntyped\n');
      const again = await edit(workspace, 'f', 'b', 'B');
      assert.deepEqual([write.savesUserText, again.savesUserText], [false, true]);
      assert.match(readFileSync(absolute, 'utf8'), /^a\r\nB\ntyped\r?\n$/);
    });

    it('goes through the document, and still leaves exact bytes on disk', async () => {
      const { workspace, documents, absolute, show } = editorWith(latin('caf\xe9\r\nx=1\n'));
      show('café\nx=1\n', false);
      await edit(workspace, 'f', 'x=1', 'x=2');
      assert.equal(documents.get(absolute).text, 'café\nx=2\n');
      assert.deepEqual(readFileSync(absolute), latin('caf\xe9\r\nx=2\n'));
    });

    it('keeps both sides when the file was written after the user began to type', async () => {
      const { workspace, documents, absolute, show } = editorWith('a\npulled\n');
      show('typed\na\n', true, true);
      assert.equal((await workspace.readText(workspace.locate('f'))).text, 'a\npulled\n');
      await edit(workspace, 'f', 'a', 'A');
      assert.deepEqual([readFileSync(absolute, 'utf8'), documents.get(absolute).text], ['A\npulled\n', 'typed\na\n']);
    });

    it('does not write what the editor has refused to save', async () => {
      const { workspace, documents, absolute, show } = editorWith('a\npulled\n');
      show('typed\na\n', true);
      documents.replace = async (_path, _before, after) => Boolean(show(after, true));
      await assert.rejects(edit(workspace, 'f', 'a', 'A'), /could not save f/);
      assert.deepEqual([readFileSync(absolute, 'utf8'), documents.get(absolute).text], ['a\npulled\n', 'typed\na\n']);
    });

    it('edits the disk when a saved document lags behind it', async () => {
      const { workspace, absolute, show } = editorWith('new\n');
      show('old\n', false);
      await edit(workspace, 'f', 'new', 'newer');
      assert.equal(readFileSync(absolute, 'utf8'), 'newer\n');
    });
  });
});
