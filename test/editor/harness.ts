import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FrameLocator, Locator, Page } from 'playwright-core';
import { browserFor } from './browser';
import { chromium, codeServer, PROJECT, serveEditor } from './code-server';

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
  /** Those of `COSTLY_BUILT_INS` that the test needs. */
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
  /** Saves a picture in `BATON_SCREENSHOTS`, by default `.vscode-test/screenshots`, and gives its path. */
  screenshot(name: string): Promise<string>;
  close(): Promise<void>;
}

/** As the newest editor names them. It would rewrite an older name in the settings file, at a moment of its own choosing. */
const THEMES: Record<string, string> = {
  dark: 'Dark Modern',
  light: 'Light Modern',
  'high-contrast': 'Default High Contrast',
};

const QUIET_WORKBENCH = {
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  // A webview takes the focus when it has loaded, which may be while a list is open.
  'workbench.quickOpen.closeOnFocusLost': false,
  'workbench.commandPalette.experimental.enableNaturalLanguageSearch': false,
  'editor.experimental.asyncTokenization': false,
  'chat.disableAIFeatures': true,
  'window.dialogStyle': 'custom',
  'files.autoSave': 'off',
  'editor.minimap.enabled': false,
  'editor.cursorBlinking': 'solid',
  'workbench.reduceMotion': 'on',
  'extensions.ignoreRecommendations': true,
  'security.workspace.trust.startupPrompt': 'never',
  'telemetry.telemetryLevel': 'off',
  'remote.autoForwardPorts': false,
  'git.openRepositoryInParentFolders': 'never',
  'typescript.disableAutomaticTypeAcquisition': true,
  'npm.fetchOnlinePackageInfo': false,
  'json.schemaDownload.enable': false,
};

/** The editor's own extensions that start unasked, and are off unless a test needs them. Each slows every window. */
const COSTLY_BUILT_INS = `configuration-editing debug-auto-launch emmet extension-editing git git-base github
  github-authentication javascript json-language-features markdown-language-features markdown-math merge-conflict npm
  terminal-suggest typescript typescript-language-features`.split(/\s+/);

/** A script that stores what "Disable" in the Extensions view would, before the workbench first opens its storage. */
function disableBuiltIns(kept: EditorOptions['builtIns'] = []): string {
  const off = COSTLY_BUILT_INS.filter((name) => kept !== 'all' && !kept.includes(name));
  const stored = JSON.stringify(off.map((name) => ({ id: `vscode.${name}` })));
  return `if (window === top && location.protocol === 'http:')
    Object.assign(indexedDB.open('vscode-web-state-db-global'), {
      onupgradeneeded: ({ target }) =>
        target.result.createObjectStore('ItemTable').put('${stored}', 'extensionsIdentifiers/disabled'),
      onsuccess: ({ target }) => target.result.close(),
    });`;
}

/** Without a graphics card, a spinner or a progress bar takes much of a core for as long as a test waits. */
const NO_ANIMATIONS = `{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync('*, ::before, ::after { animation-duration: 0s !important; animation-iteration-count: 1 !important }');
  document.adoptedStyleSheets.push(sheet);
}`;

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
      if (this.currentTest?.isFailed())
        await shown?.screenshot(`failed ${this.currentTest.fullTitle()}`.replace(/\W+/g, '-').slice(0, 150));
    });
    if (codeServer && chromium) return suite.call(this);
    it('needs a real editor', function () {
      skipWithoutEditor(this);
    });
  });
}

/** Looks until an assertion holds, for what the editor does in its own time. To act on Baton here would be a retry. */
export async function eventually<T>(check: () => T | Promise<T>, timeoutMs = 60_000): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}

/** Sends a message by events in the chat's page. Real keys could be lost while the editor is handing the page the focus. */
export async function submit(box: Locator, text: string): Promise<void> {
  await box.evaluate((element: HTMLTextAreaElement, value) => {
    element.focus();
    element.value = value;
    element.dispatchEvent(new Event('input', { bubbles: true }));
  }, text);
  await box.dispatchEvent('keydown', { key: 'Enter' });
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

export async function closedPort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** code-server is a remote workspace, where machine-scoped settings have a file of their own. */
const MACHINE_SETTINGS = 'Machine/settings.json';

async function writeSettings(
  userData: string,
  { settings = {}, keybindings = [], theme = 'dark' }: EditorOptions,
): Promise<void> {
  // Baton looks for Ollama unasked, and must not find the one of whoever runs the tests.
  const ollama = { url: `http://127.0.0.1:${await closedPort()}` };
  const all = Object.entries({
    ...QUIET_WORKBENCH,
    'workbench.colorTheme': THEMES[theme] ?? theme,
    ...settings,
    'baton.endpoints': { ollama, ...(settings['baton.endpoints'] as object) },
  });
  const json = (entries: typeof all) => JSON.stringify(Object.fromEntries(entries), null, 2);
  writeFiles(userData, {
    'User/settings.json': json(all.filter(([key]) => !key.startsWith('baton.'))),
    'User/keybindings.json': JSON.stringify(keybindings),
    [MACHINE_SETTINGS]: json(all.filter(([key]) => key.startsWith('baton.'))),
  });
}

function environment(scratch: string, extra: Record<string, string> = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) =>
      !/_API_KEY$|_BASE_URL$|^(BATON_|OLLAMA_|VSCODE_|XDG_|NODE_OPTIONS$|NODE_EXTRA_CA_CERTS$|PORT$)/.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    HOME: join(scratch, 'home'),
    // A terminal's shell outlives the editor by a moment, and would write here while the folder is being removed.
    HISTFILE: '',
    BATON_HOME: join(scratch, 'baton'),
    EXTENSIONS_GALLERY: '{}',
    ...extra,
  };
}

/**
 * Runs in the page, and opens Quick Open anew with this text. Real keys would go to wherever the focus is, which a
 * webview takes some time after it has been shown.
 */
const QUICK_OPEN = `async (typed) => {
  const press = (target, key) => {
    target.dispatchEvent(new KeyboardEvent('keydown', { ...key, bubbles: true }));
    // Or the workbench would take Ctrl for held, and open the file to the side.
    target.dispatchEvent(new KeyboardEvent('keyup', { keyCode: key.keyCode, bubbles: true }));
  };
  const input = () => document.querySelector('.quick-input-box input');
  const until = async (holds) => {
    for (let tries = 0; !holds(); tries++) {
      if (tries > 200) throw new Error('Quick Open did not respond.');
      await new Promise((resolve) => setTimeout(resolve, 25));
    }
  };
  if (input()?.offsetParent) {
    input().focus();
    press(input(), { keyCode: 27, code: 'Escape' });
    await until(() => !input().offsetParent);
  }
  const modifier = navigator.userAgent.includes('Macintosh') ? 'metaKey' : 'ctrlKey';
  press(document.querySelector('.monaco-workbench'), { keyCode: 80, code: 'KeyP', [modifier]: true });
  await until(() => input()?.offsetParent);
  input().value = typed;
  input().dispatchEvent(new Event('input'));
}`;

/**
 * Runs in the page. Rows are reused as a list fills, so one is found and clicked in a single turn of the event loop.
 * `label` is a row's whole label, or the start of one that the typed text has matched; `pattern` matches all its text.
 */
const CLICK_ROW = `({ label, pattern, flags }) => {
  const widget = document.querySelector('.quick-input-widget');
  if (!widget || widget.style.display === 'none') return false;
  const rows = [...widget.querySelectorAll('.quick-input-list .monaco-list-row')]
    .filter((row) => row.offsetParent)
    .sort((a, b) => a.dataset.index - b.dataset.index);
  const name = (row) => row.querySelector('.label-name')?.textContent.trim();
  const row = pattern
    ? rows.find((row) => new RegExp(pattern, flags).test(row.textContent.trim()))
    : (rows.find((row) => name(row) === label) ??
      rows.find((row) => row.querySelector('.highlight') && name(row)?.includes(label)));
  if (!row) return false;
  const shown = () => (widget.style.display === 'none' ? '' : widget.textContent);
  const before = shown();
  window.listAnswered = false;
  const observer = new MutationObserver(() => (window.listAnswered = shown() !== before) && observer.disconnect());
  observer.observe(widget, { subtree: true, childList: true, characterData: true, attributes: true });
  row.querySelector('.label-name').click();
  return true;
}`;

function drive(page: Page): Pick<Editor, 'command' | 'pick' | 'open' | 'goToSymbol' | 'chat' | 'screenshot'> {
  const clickRow = (wanted: { label: string } | { pattern: string; flags: string }, timeoutMs?: number) =>
    eventually(async () => {
      const clicked = await page.evaluate(`(${CLICK_ROW})(${JSON.stringify(wanted)})`);
      assert.ok(clicked, `The open list has no row ${Object.values(wanted)[0]}`);
    }, timeoutMs);
  /** An open list misses the commands and files that the workbench learns of later, so it is opened until it has the row. */
  const quickOpen = (typed: string, label: string) =>
    eventually(async () => {
      await page.evaluate(`(${QUICK_OPEN})(${JSON.stringify(typed)})`);
      await clickRow({ label }, 10_000);
    });
  return {
    command: (title) => quickOpen(`>${title}`, title),
    async pick(text) {
      const pattern = typeof text === 'string' ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i') : text;
      await clickRow({ pattern: pattern.source, flags: pattern.flags });
      await eventually(async () => assert.ok(await page.evaluate('listAnswered'), `Choosing ${text} did nothing.`));
    },
    async open(path) {
      const name = path.split('/').at(-1)!;
      await quickOpen(path, name);
      await page.locator('.quick-input-widget').waitFor({ state: 'hidden' });
      await page.locator(`.editor-group-container.active .monaco-editor[data-uri$="/${name}"]`).first().waitFor();
    },
    goToSymbol: (name) => quickOpen(`#${name}`, name),
    chat: () => page.frameLocator('iframe.webview.ready[src*="purpose=webviewView"]').frameLocator('#active-frame'),
    async screenshot(name) {
      const path = join(process.env.BATON_SCREENSHOTS ?? join(PROJECT, '.vscode-test/screenshots'), `${name}.png`);
      await page.screenshot({ path });
      return path;
    },
  };
}

/** The packaged `.vsix`, installed in code-server with an empty profile, and open in a browser. */
export async function startEditor(options: EditorOptions = {}): Promise<Editor> {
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
    if (options.copyOf) cpSync(options.copyOf, folder, { recursive: true });
    writeFiles(folder, options.files ?? {});
    await writeSettings(userData, options);
    const machineSettings = JSON.parse(readFileSync(join(userData, MACHINE_SETTINGS), 'utf8'));

    const server = await serveEditor({
      program,
      userData,
      env,
      trust: options.trust ?? true,
      launcher: options.launcher,
    });
    cleanups.push(() => server.stop());
    const browser = await browserFor(server.port, options.browserFlags);
    cleanups.push(() => browser.release());
    const page = await browser.newPage();
    await page.addInitScript(disableBuiltIns(options.builtIns));
    if (!options.browserFlags) await page.addInitScript(NO_ANIMATIONS);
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
    const shared = { folder, home: env.BATON_HOME!, userData, reload, configure, close };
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
