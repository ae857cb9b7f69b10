// The settings and the environment that an editor starts with in a test.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import type { EditorOptions } from './harness';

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
  // Or the extension host still looks through every process for open ports, every few seconds.
  'remote.autoForwardPortsSource': 'output',
  'git.openRepositoryInParentFolders': 'never',
  'typescript.disableAutomaticTypeAcquisition': true,
  'typescript.tsserver.useSyntaxServer': 'never',
  'terminal.integrated.gpuAcceleration': 'off',
  'npm.fetchOnlinePackageInfo': false,
  'json.schemaDownload.enable': false,
};

/** Without a graphics card, a spinner or a progress bar takes much of a core for as long as a test waits. */
export const NO_ANIMATIONS = `{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync('*, ::before, ::after { animation-duration: 0s !important; animation-iteration-count: 1 !important }');
  document.adoptedStyleSheets.push(sheet);
}`;

/** The workbench reads each message of its WebSocket as a Blob, which costs a round trip to the browser's main process. */
export const NO_BLOBS = `if (window === top) {
  window.WebSocket = class extends WebSocket {
    constructor(...args) {
      super(...args);
      this.binaryType = 'arraybuffer';
    }
  };
  const read = FileReader.prototype.readAsArrayBuffer;
  FileReader.prototype.readAsArrayBuffer = function (data) {
    if (data instanceof ArrayBuffer) queueMicrotask(() => this.onload({ target: { result: data } }));
    else read.call(this, data);
  };
}`;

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
export const MACHINE_SETTINGS = 'Machine/settings.json';

export async function settingsOf({ settings = {}, theme = 'dark' }: EditorOptions): Promise<object> {
  // Baton looks for Ollama unasked, and must not find the one of whoever runs the tests.
  const ollama = { url: `http://127.0.0.1:${await closedPort()}` };
  return {
    'workbench.colorTheme': THEMES[theme] ?? theme,
    ...settings,
    'baton.endpoints': { ollama, ...(settings['baton.endpoints'] as object) },
  };
}

/** Gives the machine's settings. */
export async function writeSettings(userData: string, options: EditorOptions): Promise<object> {
  const all = Object.entries({ ...QUIET_WORKBENCH, ...(await settingsOf(options)) });
  const [user, machine] = [false, true].map((own) =>
    Object.fromEntries(all.filter(([key]) => key.startsWith('baton.') === own)),
  );
  writeFiles(userData, {
    'User/settings.json': JSON.stringify(user, null, 2),
    'User/keybindings.json': JSON.stringify(options.keybindings ?? []),
    [MACHINE_SETTINGS]: JSON.stringify(machine, null, 2),
  });
  return machine;
}

export function environment(scratch: string, extra: Record<string, string> = {}): NodeJS.ProcessEnv {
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
