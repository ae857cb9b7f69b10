import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { FrameLocator, Page } from 'playwright-core';
import { browserFor, screenshot } from './browser';
import { chromium, codeServer, PROJECT, serveEditor } from './code-server';
import { drive, eventually, tidy } from './drive';
import {
  environment,
  MACHINE_SETTINGS,
  NO_ANIMATIONS,
  NO_BLOBS,
  settingsOf,
  writeFiles,
  writeSettings,
} from './profile';

export { eventually, submit } from './drive';
export { closedPort, writeFiles } from './profile';

export interface EditorOptions {
  /** Written into the folder, after `copyOf`. */
  files?: Record<string, string>;
  /** A folder to start from. */
  copyOf?: string;
  /** Subfolders to open as the roots of a multi-root workspace. */
  roots?: string[];
  noFolder?: boolean;
  /** The user's own settings. */
  settings?: Record<string, unknown>;
  keybindings?: object[];
  env?: Record<string, string>;
  /** False opens the folder in Restricted Mode. */
  trust?: boolean;
  /** `dark` (the default), `light`, `high-contrast`, or a theme's name. */
  theme?: string;
  locale?: string;
  /** Another code-server than the usual one. */
  program?: string;
  /** The start of a command line that runs the editor. */
  launcher?: string[];
  /** The editor's own extensions that the test needs beside `BASIC_BUILT_INS`, by their folders' names. */
  builtIns?: string[] | 'all';
  /** For benchmarks, which get a browser with none of the tests' economies. */
  browserFlags?: string[];
  /** Awaited in place of Baton's status bar item, for a window that may end before it has drawn that. */
  readyWhen?: Promise<void>;
  /** Runs before the workbench loads; may add to its address. */
  prepare?: (page: Page, address: URL) => Promise<void>;
}

export interface Editor {
  page: Page;
  folder: string;
  /** `BATON_HOME` */
  home: string;
  /** Holds the logs, `User/settings.json`, and the `baton.*` settings in `Machine/settings.json`. */
  userData: string;
  /** Runs a command from the palette, such as `Baton: Open chat`. */
  command(title: string): Promise<void>;
  /** Chooses a row of the open quick pick. */
  pick(text: string | RegExp): Promise<void>;
  /** Opens a file by its path in the folder. */
  open(path: string): Promise<void>;
  /** Goes to a symbol of the workspace, once a language extension has found it. */
  goToSymbol(name: string): Promise<void>;
  /** The chat's page. Run `Baton: Open chat` first. */
  chat(): FrameLocator;
  reload(): Promise<void>;
  /** Replaces the user's settings with these on top of those it started with, and waits until the editor has them. */
  configure(settings?: Record<string, unknown>): Promise<void>;
  /** The same folder in another window, which has an extension host of its own. Close its `page`. */
  secondWindow(): Promise<Editor>;
  /** Saves a picture in `BATON_SCREENSHOTS`, if that is set. */
  screenshot(name: string): Promise<void>;
  /** Closes what is open, and replaces the files and the settings. Stored runs stay. */
  startOver(options: EditorOptions): Promise<void>;
  close(): Promise<void>;
}

const NO_EDITOR = `
  ################################################################################
  THE TESTS IN A REAL EDITOR DID NOT RUN: ${codeServer ? 'Chromium' : 'code-server'} was not found.
  Get code-server: https://coder.com/docs/code-server/install, or
    micromamba create -p ~/.cache/baton/code-server -c conda-forge code-server
  Get Chromium or Chrome from your system's packages.
  Put both on PATH, or name them in BATON_CODE_SERVER and BATON_CHROMIUM.
  ################################################################################
`;

/** Says loudly that there is no editor to test in, and fails under CI. */
export function skipWithoutEditor(test: Mocha.Context): void {
  if (process.env.CI) throw new Error(NO_EDITOR);
  console.warn(NO_EDITOR);
  test.skip();
}

/** The editor that is open in this process. */
let shown: Editor | undefined;

/** A suite that needs the real editor. A test that fails leaves a screenshot. */
export function describeEditor(name: string, suite: (this: Mocha.Suite) => void): void {
  describe(name, function () {
    this.timeout(300_000);
    afterEach(async function () {
      if (!shown || !this.currentTest?.isFailed()) return;
      const name = `failed ${this.currentTest.fullTitle()}`.replace(/\W+/g, '-').slice(0, 150);
      await screenshot(shown.page, join(PROJECT, '.vscode-test/screenshots', `${name}.png`));
    });
    if (codeServer && chromium) return suite.call(this);
    it('needs a real editor', function () {
      skipWithoutEditor(this);
    });
  });
}

let sharedWindow: { editor: Editor; options: EditorOptions } | undefined;

/** The options that `startOver` applies. All others take effect only at launch. */
const CHANGEABLE = ['files', 'copyOf', 'settings', 'theme'];

/** Within this suite, `startEditor` starts over in one window. Only these options say how that is launched. */
export function shareEditor(options: EditorOptions = {}): void {
  before(async () => {
    if (codeServer && chromium) sharedWindow = { editor: await launchEditor(options), options };
  });
  after(async () => {
    await sharedWindow?.editor.close();
    sharedWindow = undefined;
  });
}

/** The packaged `.vsix`, installed in code-server, and open in a browser. Unless it is shared, its profile is empty. */
export async function startEditor(options: EditorOptions = {}): Promise<Editor> {
  if (!sharedWindow) return launchEditor(options);
  for (const name of Object.keys(options) as (keyof EditorOptions)[]) {
    if (!CHANGEABLE.includes(name))
      assert.deepEqual(
        options[name],
        sharedWindow.options[name],
        `The shared window was launched with another ${name}.`,
      );
  }
  await sharedWindow.editor.startOver(options);
  return { ...sharedWindow.editor, close: async () => {} };
}

async function launchEditor(options: EditorOptions): Promise<Editor> {
  const program = options.program ?? codeServer;
  if (!program || !chromium) throw new Error(NO_EDITOR);
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'baton-editor-')));
  const folder = join(scratch, 'project');
  const userData = join(scratch, 'user');
  const env = environment(scratch, options.env);
  const cleanups: (() => unknown)[] = [() => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 })];
  const close = async () => {
    shown = undefined;
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };

  try {
    for (const made of [folder, env.HOME!, ...(options.roots ?? []).map((root) => join(folder, root))]) {
      mkdirSync(made, { recursive: true });
    }
    const fill = ({ copyOf, files = {} }: EditorOptions) => {
      if (copyOf) cpSync(copyOf, folder, { recursive: true });
      writeFiles(folder, files);
    };
    fill(options);
    let machineSettings = await writeSettings(userData, options);

    const server = await serveEditor({
      program,
      userData,
      env,
      trust: options.trust ?? true,
      launcher: options.launcher,
      builtIns: options.builtIns,
    });
    cleanups.push(() => server.stop());
    const browser = await browserFor(server.port, options.browserFlags);
    cleanups.push(() => browser.release());
    const page = await browser.newPage();
    if (!options.browserFlags) await page.addInitScript(`${NO_ANIMATIONS}\n${NO_BLOBS}`);
    page.on('dialog', (dialog) => void dialog.accept());
    // The workbench hands this language to extensions, also without a language pack of its own.
    if (options.locale) await page.addInitScript(`globalThis._VSCODE_NLS_LANGUAGE = ${JSON.stringify(options.locale)}`);

    const address = new URL(browser.origin);
    if (options.roots) {
      const folders = options.roots.map((root) => ({ path: join(folder, root) }));
      writeFiles(scratch, { 'project.code-workspace': JSON.stringify({ folders }) });
      address.searchParams.set('workspace', join(scratch, 'project.code-workspace'));
    } else if (options.noFolder) address.searchParams.set('ew', 'true');
    else address.searchParams.set('folder', folder);
    await options.prepare?.(page, address);

    // The status bar item shows that Baton has been activated.
    const ready = (window = page) =>
      window.locator('.statusbar-item[id="baton.baton.status"]').waitFor({ timeout: 90_000 });
    await page.goto(address.href);
    await (options.readyWhen ?? ready());
    const reload = async () => {
      // Unlike the browser's reload, the command waits until the workbench has stored its state.
      await Promise.all([page.waitForEvent('load'), drive(page).command('Developer: Reload Window')]);
      await ready();
    };
    const configure = async (settings = {}) => {
      // The title shows when the workbench has read the file. It tells extensions before it passes on any later act.
      const title = randomUUID();
      writeFiles(userData, {
        [MACHINE_SETTINGS]: JSON.stringify({ ...machineSettings, ...settings, 'window.title': title }),
      });
      await eventually(async () => assert.equal(await page.title(), title));
    };
    let isUsed = false;
    const startOver = async (next: EditorOptions) => {
      if (isUsed) await tidy(page);
      isUsed = true;
      for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
      fill(next);
      machineSettings = await settingsOf(next);
      await configure();
    };
    const shared = { folder, home: env.BATON_HOME!, userData, reload, configure, startOver, close };
    const secondWindow = async (): Promise<Editor> => {
      const second = await browser.newPage();
      await second.goto(address.href);
      await ready(second);
      return { ...shared, page: second, ...drive(second), secondWindow };
    };
    shown = { ...shared, page, ...drive(page), secondWindow };
    return shown;
  } catch (error) {
    await close();
    throw error;
  }
}
