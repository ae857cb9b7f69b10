import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type FrameLocator, type Page, chromium as playwright } from 'playwright-core';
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
  browserFlags?: string[];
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
  /** The chat's page. Run `Baton: Open chat` first. */
  chat(): FrameLocator;
  reload(): Promise<void>;
  /** The same folder in another window, which has an extension host of its own. Close its `page`. */
  secondWindow(): Promise<Editor>;
  /** Saves a picture in `BATON_SCREENSHOTS`, by default `.vscode-test/screenshots`, and gives its path. */
  screenshot(name: string): Promise<string>;
  close(): Promise<void>;
}

const THEMES: Record<string, string> = {
  dark: 'Default Dark Modern',
  light: 'Default Light Modern',
  'high-contrast': 'Default High Contrast',
};

const QUIET_WORKBENCH = {
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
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

const BROWSER_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
];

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

/** A suite that needs the real editor. */
export function describeEditor(name: string, suite: (this: Mocha.Suite) => void): void {
  describe(name, function () {
    this.timeout(300_000);
    if (codeServer && chromium) return suite.call(this);
    it('needs a real editor', function () {
      skipWithoutEditor(this);
    });
  });
}

/** Tries an assertion until it holds, for what the editor does in its own time. */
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
    // code-server is a remote workspace, where machine-scoped settings have a file of their own.
    'Machine/settings.json': json(all.filter(([key]) => key.startsWith('baton.'))),
  });
}

function environment(scratch: string, extra: Record<string, string> = {}): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/_API_KEY$|_BASE_URL$|^(OLLAMA_|VSCODE_|XDG_|NODE_OPTIONS$|PORT$)/.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    HOME: join(scratch, 'home'),
    BATON_HOME: join(scratch, 'baton'),
    EXTENSIONS_GALLERY: '{}',
    ...extra,
  };
}

function drive(page: Page): Pick<Editor, 'command' | 'pick' | 'open' | 'chat' | 'screenshot'> {
  const input = page.locator('.quick-input-box input');
  const rows = page.locator('.quick-input-list .monaco-list-row');
  const shown = () =>
    page
      .locator('.quick-input-widget')
      .evaluate((widget: any) => (widget.style.display === 'none' ? '' : widget.textContent));
  const steady = () =>
    eventually(async () => {
      const before = await shown();
      await sleep(200);
      assert.equal(await shown(), before);
    });
  /** Commands and files appear as the workbench finds them, so the search is repeated. */
  const quickOpen = (typed: string, label: string) =>
    eventually(async () => {
      if (!(await input.isVisible())) await page.keyboard.press('F1');
      await input.fill('', { timeout: 2000 });
      await input.fill(typed, { timeout: 2000 });
      const exact = rows.filter({ has: page.locator('.label-name').getByText(label, { exact: true }) });
      const partial = rows.filter({ hasText: label });
      await partial.first().waitFor({ timeout: 3000 });
      await ((await exact.count()) > 0 ? exact : partial).first().click({ timeout: 3000 });
    });
  return {
    command: (title) => quickOpen(`>${title}`, title),
    async pick(text) {
      const row = rows.filter({ hasText: text }).first();
      await row.waitFor();
      // Rows are reused as a list fills or gives way to the next, so a click on a changing list may hit another.
      await steady();
      const before = await shown();
      await row.click();
      await eventually(async () => assert.notEqual(await shown(), before), 3000).catch(() => {});
    },
    async open(path) {
      const name = path.split('/').at(-1)!;
      await quickOpen(path, name);
      await page.locator(`.editor-group-container.active .monaco-editor[data-uri$="/${name}"]`).first().waitFor();
    },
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
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };

  try {
    for (const made of [folder, env.HOME!, ...(options.roots ?? []).map((root) => join(folder, root))]) {
      mkdirSync(made, { recursive: true });
    }
    if (options.copyOf) cpSync(options.copyOf, folder, { recursive: true });
    writeFiles(folder, options.files ?? {});
    await writeSettings(userData, options);

    const extensions = join(scratch, 'extensions');
    const server = await serveEditor({ program, userData, extensions, env, trust: options.trust ?? true });
    cleanups.push(() => server.stop());
    const browser = await playwright.launch({
      executablePath: chromium,
      args: [...BROWSER_FLAGS, ...(options.browserFlags ?? [])],
    });
    cleanups.push(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, locale: options.locale ?? 'en-US' });
    page.setDefaultTimeout(60_000);
    page.on('dialog', (dialog) => void dialog.accept());
    // The workbench hands this language to extensions, also without a language pack of its own.
    if (options.locale) await page.addInitScript(`globalThis._VSCODE_NLS_LANGUAGE = ${JSON.stringify(options.locale)}`);

    const address = new URL(server.url);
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
    await ready();
    const reload = async () => {
      // Unlike the browser's reload, the command waits until the workbench has stored its state.
      await Promise.all([page.waitForEvent('load'), drive(page).command('Developer: Reload Window')]);
      await ready();
    };
    const shared = { folder, home: env.BATON_HOME!, userData, reload, close };
    const secondWindow = async (): Promise<Editor> => {
      const second = await browser.newPage({ viewport: page.viewportSize() });
      second.setDefaultTimeout(60_000);
      await second.goto(address.href);
      await ready(second);
      return { ...shared, page: second, ...drive(second), secondWindow };
    };
    return { ...shared, page, ...drive(page), secondWindow };
  } catch (error) {
    await close();
    throw error;
  }
}

/** For `afterEach`. `variant` tells apart the pictures of a test that runs more than once. */
export async function screenshotIfFailed({ currentTest }: Mocha.Context, editor, variant = ''): Promise<void> {
  if (currentTest?.isFailed()) await editor?.screenshot(`failed ${variant} ${currentTest.title}`.replace(/\W+/g, '-'));
}
