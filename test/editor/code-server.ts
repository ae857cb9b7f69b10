import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { sharedFolder } from '../support/folders';

export const PROJECT = resolve(__dirname, '../..');

const run = promisify(execFile);
const onPath = (name: string) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name));
const firstThatExists = (files: (string | undefined)[]) => files.find((file) => file && existsSync(file));
const cached = (name: string) => join(homedir(), '.cache', 'baton', name, 'bin', 'code-server');

export const codeServer = firstThatExists([
  process.env.BATON_CODE_SERVER,
  ...onPath('code-server'),
  cached('code-server'),
]);

/** The oldest editor that the manifest admits. */
export const oldCodeServer = firstThatExists([process.env.BATON_OLD_CODE_SERVER, cached('code-server-old')]);

export const chromium = firstThatExists([
  process.env.BATON_CHROMIUM,
  // The headless shell has no browser window to draw, and starts faster.
  ...['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath),
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
]);

/** Builds the extension and packs it with a plain `vsce package`, unless `test/run.ts` or an earlier test has. */
export async function vsix(): Promise<string> {
  const file = join(sharedFolder('vsix'), 'baton.vsix');
  const vsce = join(PROJECT, 'node_modules/@vscode/vsce/vsce');
  if (!existsSync(file)) await run(process.execPath, [vsce, 'package', '--out', file], { cwd: PROJECT });
  return file;
}

const installed = new Map<string, string>();

/** The folder of extensions in which this editor has installed the `.vsix`, once in a process. */
async function install(program: string, env: NodeJS.ProcessEnv): Promise<string> {
  if (!installed.has(program)) {
    const folder = mkdtempSync(join(sharedFolder('installed'), 'editor-'));
    const folders = ['--user-data-dir', join(folder, 'user'), '--extensions-dir', join(folder, 'extensions')];
    await run(program, [...folders, '--install-extension', await vsix()], { env });
    installed.set(program, join(folder, 'extensions'));
  }
  return installed.get(program)!;
}

/** Each of the editor's ninety extensions slows every window, so a test gets only these and those that it names. */
const BASIC_BUILT_INS = ['theme-defaults', 'theme-seti', 'markdown-basics', 'json', 'yaml'];
/** From the program's folder, as conda, the release archive, Debian and npm lay it out. */
const EDITOR_FOLDERS = ['../share/code-server', '..', '../lib/code-server', '../..'];

function linkBuiltIns(program: string, names: string[], folder: string): string {
  const near = (path: string) => resolve(dirname(realpathSync(program)), path, 'lib/vscode/extensions');
  const source = firstThatExists(EDITOR_FOLDERS.map(near));
  if (!source)
    throw new Error(`The built-in extensions of ${program} were not found. Set BATON_CODE_SERVER to another.`);
  mkdirSync(folder);
  for (const name of [...BASIC_BUILT_INS, ...names]) symlinkSync(realpathSync(join(source, name)), join(folder, name));
  return folder;
}

export interface ServerOptions {
  program: string;
  userData: string;
  env: NodeJS.ProcessEnv;
  trust: boolean;
  launcher?: string[];
  builtIns?: string[] | 'all';
}

/** Serves the workbench, with the `.vsix` installed, on a free loopback port. */
export async function serveEditor({
  program,
  userData,
  trust,
  launcher = [],
  builtIns = [],
  ...options
}: ServerOptions) {
  const env = {
    NODE_COMPILE_CACHE: sharedFolder('code-server'),
    ...options.env,
    // A conda build runs on the first Node on PATH, and needs the one that lies beside it.
    PATH: `${dirname(program)}${delimiter}${options.env.PATH}`,
  };
  const folders = ['--user-data-dir', userData, '--extensions-dir', await install(program, env)];
  if (builtIns !== 'all')
    folders.push('--builtin-extensions-dir', linkBuiltIns(program, builtIns, join(userData, 'built-in')));
  const flags = ['--auth', 'none', '--bind-addr', '127.0.0.1:0', '--disable-telemetry', '--disable-update-check'];
  const [first, ...words] = [...launcher, program, ...folders, ...flags];
  const server = spawn(first, [...words, ...(trust ? ['--disable-workspace-trust'] : [])], {
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const exited = once(server, 'exit');
  const kill = () => {
    try {
      process.kill(-server.pid!, 'SIGKILL');
    } catch {
      // It has already gone.
    }
  };
  process.on('exit', kill);

  let output = '';
  const url = await new Promise<string>((found, failed) => {
    const read = (chunk: Buffer) => {
      output += chunk.toString();
      const address = /listening on (http:\/\/\S+)/.exec(output)?.[1];
      if (address) found(address);
    };
    server.stdout.on('data', read);
    server.stderr.on('data', read);
    void exited.then(() => failed(new Error(`code-server ended before it listened:\n${output}`)));
  });
  return {
    port: Number(new URL(url).port),
    async stop() {
      process.off('exit', kill);
      kill();
      await exited;
    },
  };
}
