import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { downloadAndUnzipVSCode, runTests } from '@vscode/test-electron';
import { build } from 'esbuild';
import { chromium, codeServer, PROJECT } from '../code-server';
import { closedPort, startEditor, writeFiles } from '../harness';
import type { Result, Selection } from '../selection';

async function inCodeServer(runner: string) {
  let exit!: () => void;
  const exited = new Promise<void>((resolve) => (exit = resolve));
  const editor = await startEditor({
    // The last holds the TypeScript that the second runs.
    builtIns: ['typescript-basics', 'typescript-language-features', 'node_modules'],
    readyWhen: exited,
    async prepare(page, address) {
      await page.exposeFunction('codeAutomationExit', exit);
      await page.exposeFunction('codeAutomationLog', () => undefined);
      const remote = (path: string) => `vscode-remote://${address.host}${path}`;
      const payload = { extensionDevelopmentPath: remote(PROJECT), extensionTestsPath: remote(runner) };
      address.searchParams.set('payload', JSON.stringify(Object.entries(payload)));
    },
  });
  await editor.close();
}

async function inElectron(program: string, runner: string, scratch: string) {
  const settings = { 'baton.endpoints': { ollama: { url: `http://127.0.0.1:${await closedPort()}` } } };
  writeFiles(scratch, { 'project/README.md': '', 'user/User/settings.json': JSON.stringify(settings) });
  await runTests({
    vscodeExecutablePath: program,
    extensionDevelopmentPath: PROJECT,
    extensionTestsPath: runner,
    extensionTestsEnv: { BATON_HOME: join(scratch, 'baton') },
    launchArgs: [join(scratch, 'project'), `--user-data-dir=${join(scratch, 'user')}`, '--disable-extensions'],
  });
}

/** Runs the suite in the extension host of a fresh editor. Gives nothing if there is no editor to be had. */
export async function runInHost(selection: Selection = {}): Promise<Result[] | undefined> {
  // Inside the project, so that the suite finds mocha and counts as part of the extension.
  mkdirSync(join(PROJECT, '.vscode-test'), { recursive: true });
  const scratch = mkdtempSync(join(PROJECT, '.vscode-test', 'host-'));
  try {
    await build({
      entryPoints: ['runner.ts', 'suite.ts'].map((file) => join(__dirname, file)),
      outdir: scratch,
      bundle: true,
      platform: 'node',
      external: ['vscode', 'mocha'],
    });
    writeFiles(scratch, { 'selection.json': JSON.stringify(selection) });
    const runner = join(scratch, 'runner.js');
    if (codeServer && chromium) await inCodeServer(runner);
    else {
      const program = await downloadAndUnzipVSCode().catch(() => undefined);
      if (!program) return undefined;
      await inElectron(program, runner, scratch);
    }
    return JSON.parse(readFileSync(join(scratch, 'results.json'), 'utf8'));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
