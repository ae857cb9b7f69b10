import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import * as vscode from 'vscode';
import { sha256 } from '../../../src/core/hash';
import { registerNewerOnDisk } from '../../../src/editor/newer-on-disk';
import { EditorDocuments } from '../../../src/editor/ports/documents';
import { intelligence } from '../../../src/editor/ports/intelligence';
import { pdfWith } from '../../checkout/pdf';

const folder = realpathSync(vscode.workspace.workspaceFolders![0].uri.fsPath);
const onDisk = (path: string) => readFileSync(path, 'utf8');

async function openFile(name: string, text: string) {
  const path = join(folder, name);
  writeFileSync(path, text);
  const editor = await vscode.window.showTextDocument(vscode.Uri.file(path), { preview: false });
  const type = (typed: string) => editor.edit((edit) => edit.insert(new vscode.Position(0, 0), typed));
  return { path, document: editor.document, type };
}

async function until(holds: () => boolean | PromiseLike<boolean>) {
  const deadline = Date.now() + 50_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, String(holds));
    await sleep(50);
  }
}

describe('in the extension host', () => {
  it('registers every command that the manifest names', async () => {
    const extension = vscode.extensions.getExtension('baton.baton')!;
    await extension.activate();
    const registered = await vscode.commands.getCommands(true);
    const named = extension.packageJSON.contributes.commands.map(({ command }) => command);
    assert.deepEqual(
      named.filter((command) => !registered.includes(command)),
      [],
    );
  });

  describe('bundles that load on first use', () => {
    const dist = join(vscode.extensions.getExtension('baton.baton')!.extensionPath, 'dist');
    const pdf = () => new Uint8Array(Buffer.from(pdfWith('Hello paper')));
    const answering = (body: object) => async () => Response.json(body);
    const listsModels = async (Client) => {
      const client = new Client({ apiKey: 'key', fetch: answering({ data: [{ id: 'm' }] }) });
      assert.equal((await client.models.list()).data[0].id, 'm');
    };
    /** Some do more of their loading, or look at their surroundings, only when they are called. */
    const uses = {
      'lib-unpdf.js': async ({ extractText }) => assert.deepEqual((await extractText(pdf())).text, ['Hello paper']),
      'lib-openai.js': ({ OpenAI }) => listsModels(OpenAI),
      'lib-anthropic-ai-sdk.js': ({ Anthropic }) => listsModels(Anthropic),
      'lib-ollama.js': async ({ Ollama }) =>
        assert.deepEqual(await new Ollama({ fetch: answering({ models: [] }) }).list(), { models: [] }),
      'lib-charsets.js': ({ iconv }) => assert.equal(iconv.encode('한', 'euc-kr').toString('hex'), 'c7d1'),
      'lib-jsonrepair.js': ({ jsonrepair }) => assert.equal(jsonrepair('[1,'), '[1]'),
    };
    for (const name of new Set([
      ...Object.keys(uses),
      ...readdirSync(dist).filter((file) => file.startsWith('lib-')),
    ])) {
      it(name, async () => {
        const library = require(join(dist, name));
        assert.notDeepEqual(Object.keys(library), []);
        await uses[name]?.(library);
      });
    }

    it('page.worker.js', async () => {
      const worker = new Worker(join(dist, 'page.worker.js'), {
        workerData: { url: '', contentType: '', bytes: pdf() },
      });
      assert.deepEqual(await once(worker, 'message'), [{ title: '', text: 'Hello paper\n' }]);
      await worker.terminate();
    });

    it('query.worker.js', async () => {
      const absolute = join(folder, 'table.json');
      writeFileSync(absolute, '[{"n": 1}, {"n": 2}]');
      const worker = new Worker(join(dist, 'query.worker.js'));
      worker.postMessage({ absolute, sql: 'SELECT sum(n) FROM data' });
      const reply: any = await new Promise((resolve, reject) =>
        worker.on('error', reject).on('message', (each) => /done|failed/.test(each.kind) && resolve(each)),
      );
      await worker.terminate();
      assert.deepEqual(reply.result?.table.rows ?? reply, [['3']]);
    });
  });

  it('finds the text and the errors of a file by any spelling of its path', async () => {
    const { path, document } = await openFile('linked.txt', 'a\n');
    const link = join(folder, 'link');
    symlinkSync(folder, link, 'junction');
    const found = vscode.languages.createDiagnosticCollection();
    found.set(document.uri, [new vscode.Diagnostic(new vscode.Range(0, 0, 0, 1), 'broken')]);
    try {
      const spelled = join(link, 'linked.txt');
      assert.deepEqual(await intelligence.errors([spelled]), [{ path, line: 1, message: 'broken' }]);
      assert.equal(new EditorDocuments().get(spelled)?.text, 'a\n');
      assert.equal(await new EditorDocuments().replace(spelled, 'a\n', 'b\n'), true);
    } finally {
      found.dispose();
      rmSync(link);
    }
  });

  describe('documents', () => {
    let documents: EditorDocuments;
    let formatter: vscode.Disposable;
    before(() => {
      documents = new EditorDocuments();
      formatter = vscode.workspace.onWillSaveTextDocument((event) =>
        event.waitUntil(Promise.resolve([vscode.TextEdit.insert(new vscode.Position(0, 0), 'formatted\n')])),
      );
    });
    after(() => formatter.dispose());

    it('gives unsaved text', async () => {
      const { path, type } = await openFile('unsaved.txt', 'a\n');
      await type('typed\n');
      assert.deepEqual(documents.get(path), { text: 'typed\na\n', unsaved: true });
      // As it starts, the workbench may be rewriting the user's settings.
      const unsaved = documents.unsavedPaths().filter((each) => each.startsWith(folder));
      assert.deepEqual(unsaved, [path]);
      await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
    });

    for (const inUse of [true, false])
      it(`knows that a file was written after the user began to type, also after a reload, ${inUse ? 'by its content' : 'without reading it before Baton is used'}`, async () => {
        const stored = new Map<string, unknown>();
        const workspaceState = { get: stored.get.bind(stored), update: stored.set.bind(stored) };
        const register = () => registerNewerOnDisk({ extension: { workspaceState } as never, inUse });
        let watching = register();
        try {
          const { path, document, type } = await openFile(`overtaken-${inUse}.txt`, 'a\n');
          await type('typed\n');
          await until(() => document.isDirty);
          assert.equal(documents.get(path)?.newerOnDisk, undefined);
          assert.equal(JSON.stringify([...stored]).includes(sha256('a\n')), inUse);
          watching.dispose();
          writeFileSync(path, 'newer\n');
          watching = register();
          assert.equal(documents.get(path)?.newerOnDisk, true);
          await vscode.commands.executeCommand('workbench.action.files.revert');
          await until(() => document.getText() === 'newer\n');
          await type('again\n');
          assert.equal(documents.get(path)?.newerOnDisk, undefined);
        } finally {
          watching.dispose();
          await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
        }
      });

    it('saves an edit without formatters, on the undo stack, and not as a save of the user', async () => {
      const { path, document } = await openFile('front.txt', 'a\r\nb\r\n');
      assert.equal(await documents.replace(path, 'a\nb\n', 'a\nB\nc\n'), true);
      assert.equal(onDisk(path), 'a\r\nB\r\nc\r\n');
      await vscode.commands.executeCommand('undo');
      await until(() => document.getText() === 'a\r\nb\r\n');
      await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
    });

    it('edits beside line ends and emoji without splitting them', async () => {
      const texts = ['😀\nb\n', '😁\nb\n', '😁\n\nb\n', '😁x\nb\n', '😁\nb', '\n😁\nb', '🈁\nb', 'b'];
      const { path } = await openFile('pairs.txt', texts[0].replaceAll('\n', '\r\n'));
      for (const [index, after] of texts.slice(1).entries()) {
        assert.equal(await documents.replace(path, texts[index], after), true);
        assert.equal(onDisk(path), after.replaceAll('\n', '\r\n'));
      }
    });

    it('changes nothing once the user has typed', async () => {
      const { path, document, type } = await openFile('typed.txt', 'a\n');
      await type('mine\n');
      assert.equal(await documents.replace(path, 'a\n', 'b\n'), false);
      assert.deepEqual([document.getText(), onDisk(path)], ['mine\na\n', 'a\n']);
      await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
    });

    it('saves a changed document that is behind another, and gives the front back', async () => {
      const behind = await openFile('behind.txt', 'a\n');
      await behind.type('mine\n');
      const front = await openFile('other.txt', 'x\n');
      await front.type('unsaved\n');
      assert.equal(await documents.replace(behind.path, 'mine\na\n', 'mine\nb\n'), true);
      assert.deepEqual([onDisk(behind.path), onDisk(front.path)], ['mine\nb\n', 'x\n']);
      assert.equal(vscode.window.activeTextEditor?.document, front.document);
      await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
    });

    it('leaves an unchanged document behind another to the disk, and can still undo there', async () => {
      const { path, document } = await openFile('reloaded.txt', 'a\n');
      await openFile('cover.txt', '');
      assert.equal(documents.get(path), undefined);
      writeFileSync(path, 'changed\n');
      await vscode.window.showTextDocument(document);
      await until(() => document.getText() === 'changed\n');
      await vscode.commands.executeCommand('undo');
      await until(() => document.getText() === 'a\n');
      await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor');
    });
  });

  describe('code intelligence', () => {
    it('lists errors, and no warnings', async () => {
      const { path, document } = await openFile('faulty.txt', 'a\nb\n');
      const found = vscode.languages.createDiagnosticCollection();
      found.set(document.uri, [
        new vscode.Diagnostic(new vscode.Range(1, 0, 1, 1), 'broken'),
        new vscode.Diagnostic(new vscode.Range(0, 0, 0, 1), 'odd', vscode.DiagnosticSeverity.Warning),
      ]);
      assert.deepEqual(await intelligence.errors([path]), [{ path, line: 2, message: 'broken' }]);
      assert.deepEqual(await intelligence.errors([join(folder, 'other.txt')]), []);
      found.dispose();
    });

    it("finds symbols, definitions and usages through the editor's TypeScript", async () => {
      const { path } = await openFile('sums.ts', 'const addAll = 1;\nfunction add() {}\nadd();\n');
      // The editor is asked until its TypeScript has read the file, so that Baton is asked only once.
      const found = () => vscode.commands.executeCommand<unknown[]>('vscode.executeWorkspaceSymbolProvider', 'addAll');
      await until(async () => (await found()).length > 0);
      assert.deepEqual(await intelligence.definitions(path, 'add'), [
        { absolute: path, line: 2, text: 'function add() {}' },
      ]);
      const usages = await intelligence.usages(path, 'add');
      assert.deepEqual(
        usages.map(({ line }) => line),
        [2, 3],
      );
      assert.deepEqual(await intelligence.symbols('addAll'), [{ absolute: path, line: 1, text: 'addAll' }]);
      assert.deepEqual(await intelligence.usages(path, 'missing('), []);
    });
  });
});
