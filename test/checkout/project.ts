import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { sha256 } from '../../src/core/hash';
import { applyChange } from '../../src/checkout/revert';
import { planRevert } from '../../src/checkout/revert-plan';
import { createWorkspace } from '../../src/checkout/workspace';

/** Looks `it` up at each call. Mocha replaces it for each file, and a test given to an earlier one would never run. */
export const posixOnly = (title: string, test: Mocha.Func | Mocha.AsyncFunc) =>
  (process.platform === 'win32' ? it.skip : it)(title, test);

/** Call inside a `describe`: gives a maker of temporary folders that are removed after each test. */
export function useFolders() {
  const made = [];
  afterEach(() => {
    for (const folder of made.splice(0)) fs.rmSync(folder, { recursive: true, force: true });
  });
  return (files = {}) => {
    const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'baton-workspace-')));
    made.push(folder);
    writeFiles(folder, files);
    return folder;
  };
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
}

export function open(folder, options = {}) {
  return createWorkspace({ roots: [{ name: 'project', path: folder }], ...options });
}

export async function edit(workspace, path, oldText, newText, replaceAll = false) {
  const write = await workspace.prepareEdit(workspace.locate(path), { oldText, newText, replaceAll });
  await workspace.apply(write);
  return write;
}

export async function undo(workspace, blobs, changes) {
  const plan = await planRevert(workspace, blobs, changes);
  for (const change of plan.changes) await applyChange(workspace, blobs, change);
  return { changes: plan.changes, conflicts: plan.left.map(({ path }) => path) };
}

export function memoryBlobs() {
  const contents = new Map();
  return {
    put(content) {
      contents.set(sha256(content), Buffer.from(content));
      return sha256(content);
    },
    get: (hash) => contents.get(hash),
  };
}

/** Open documents as an editor keeps them: one line ending throughout, and saved as UTF-8. */
export function fakeEditor() {
  const open = new Map();
  const lf = (text) => text.replaceAll('\r\n', '\n');
  const documents = {
    get: (absolute) => open.get(absolute),
    unsavedPaths: () => [...open].filter(([, { unsaved }]) => unsaved).map(([absolute]) => absolute),
    maySave: async () => true,
    async replace(absolute, before, after) {
      if (lf(open.get(absolute).text) !== lf(before)) return false;
      open.set(absolute, { text: lf(after), unsaved: false });
      fs.writeFileSync(absolute, lf(after));
      return true;
    },
  };
  const show = (absolute, text, unsaved, newerOnDisk = false) =>
    open.set(absolute, { text: lf(text), unsaved, newerOnDisk });
  return { documents, show };
}

export function git(cwd, ...args) {
  const settings = [
    'user.name=Test',
    'user.email=test@example.com',
    'protocol.file.allow=always',
    'commit.gpgsign=false',
  ];
  return execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], {
    cwd,
    encoding: 'utf8',
    stdio: 'pipe',
  });
}

export function commitAll(folder) {
  git(folder, 'init', '-q');
  git(folder, 'add', '-A');
  git(folder, 'commit', '-qm', 'Start');
}

/** The mode and content of every file and symlink below a folder. */
export function contents(folder, prefix = '') {
  const found = {};
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const absolute = join(folder, entry.name);
    if (entry.isDirectory()) Object.assign(found, contents(absolute, `${prefix}${entry.name}/`));
    else if (entry.isSymbolicLink()) found[prefix + entry.name] = `-> ${fs.readlinkSync(absolute)}`;
    else
      found[prefix + entry.name] = `${fs.statSync(absolute).mode.toString(8)} ${fs.readFileSync(absolute, 'latin1')}`;
  }
  return found;
}

export { pdfWith } from './pdf';
