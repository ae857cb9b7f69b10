import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { bundle } from './bundle';
import { type Child, startChild } from './child';
import type { BatonMethods, Place } from './contenders/baton';
import type { ContenderMethods, Reply } from './scenario';
import type { ServerMethods } from './server';

export const PROJECT = resolve(__dirname, '..');

export interface Options {
  /** Tiny sizes, which only show that a row works. */
  small: boolean;
  /** A folder for the engine's CPU profiles. */
  profile?: string;
}

/** What the rows share: the server, scratch folders, and the processes that they start. */
export class Stage {
  url = '';
  private readonly scratch = realpathSync(mkdtempSync(join(tmpdir(), 'baton-bench-')));
  /** No key, proxy, tracing switch or agent file of the user's reaches a measured process. */
  readonly env = {
    PATH: process.env.PATH,
    SystemRoot: process.env.SystemRoot,
    HOME: this.scratch,
    USERPROFILE: this.scratch,
    BATON_HOME: mkdtempSync(join(this.scratch, 'home-')),
    NODE_PATH: join(__dirname, 'node_modules'),
  };
  private server: Child<ServerMethods> | undefined;
  private readonly children: { close(): Promise<void> }[] = [];
  private readonly folders: string[] = [];

  constructor(private readonly options: Options) {}

  async open(): Promise<void> {
    process.on('exit', () => rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 }));
    // The bundled engine finds its presets beside the nearest manifest.
    for (const name of ['package.json', 'presets'])
      cpSync(join(PROJECT, name), join(this.scratch, name), { recursive: true });
    execFileSync(process.execPath, ['--import', 'tsx', 'scripts/build.ts'], { cwd: PROJECT, stdio: ['ignore', 2, 2] });
    await bundle(this.scratch, this.options.profile === undefined);
    this.server = startChild(join(this.scratch, 'server.js'), this.env);
    this.url = await this.server.call('listen');
  }

  size<Size>(full: Size, small: Size): Size {
    return this.options.small ? small : full;
  }

  /** The bundle of a file in `contenders/`. */
  program(name: string): string {
    return join(this.scratch, 'contenders', `${name}.js`);
  }

  baton(): Child<BatonMethods> {
    const { profile } = this.options;
    const file = this.program('baton');
    if (profile) cpSync(file, join(profile, 'baton.js'));
    const flags = profile ? ['--cpu-prof', '--cpu-prof-interval=200', `--cpu-prof-dir=${profile}`] : [];
    return this.owned(startChild(file, this.env, flags));
  }

  peer(name: string): Child<ContenderMethods> {
    return this.owned(startChild(this.program(name), this.env));
  }

  folder(files: Record<string, string> = {}): string {
    const folder = mkdtempSync(join(this.scratch, 'folder-'));
    this.folders.push(folder);
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    return folder;
  }

  /** A workspace of these files, with an empty home. */
  place(files: Record<string, string>): Place {
    return { url: this.url, folder: this.folder(files), home: this.folder() };
  }

  /** What the server saw of `work`, which must ask for each reply and `closing` more. */
  async play<Value>(replies: Reply[], work: () => Promise<Value>, { keepAll = false, closing = 1 } = {}) {
    if (!this.server) throw new Error('The server has not been started.');
    await this.server.call('play', { replies, keepAll });
    const value = await work();
    const seen = await this.server.call('seen');
    const expected = replies.length + closing;
    if (seen.arrivals.length !== expected)
      throw new Error(`The server got ${seen.arrivals.length} requests, not ${expected}.`);
    return { ...seen, value };
  }

  /** Ends what a row started, so that it does not weigh on the next. */
  async clear(): Promise<void> {
    await Promise.all(this.children.splice(0).map((child) => child.close()));
    for (const folder of this.folders.splice(0)) rmSync(folder, { recursive: true, force: true });
  }

  async close(): Promise<void> {
    await this.clear();
    await this.server?.close();
  }

  private owned<Started extends { close(): Promise<void> }>(child: Started): Started {
    this.children.push(child);
    return child;
  }
}
