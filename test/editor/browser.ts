// One Chromium and one address serve all the editors of a process, in turn. The browser then keeps the workbench's
// 16 MB script compiled, which is much of the cost of opening or reloading a window.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream';
import { type BrowserContext, type Page, chromium as playwright } from 'playwright-core';
import { FAST_TMP } from '../support/folders';
import { chromium } from './code-server';

const FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disk-cache-size=1000000000',
];

/** Benchmarks give other flags. */
const ECONOMIES = [
  // A window lives too short a time for V8's optimising compilers to pay.
  '--js-flags=--no-maglev --no-turbofan --no-wasm-tier-up --no-flush-bytecode',
  // A module that is streamed is compiled anew, whatever the cache holds. This replaces Playwright's own list.
  '--disable-features=ScriptStreaming,PaintHolding,ThirdPartyStoragePartitioning',
  '--renderer-process-limit=1',
  '--disable-site-isolation-trials',
];

/** A browser that no editor has used for this long is closed, as it keeps its process alive. */
const IDLE_MS = 30_000;

interface Browser {
  context: BrowserContext;
  origin: string;
  /** The port of the editor that `origin` now leads to. */
  port?: number;
  idle?: NodeJS.Timeout;
}

async function launch(flags: string[]): Promise<Browser> {
  const relay = createServer({ noDelay: true }, (client) => {
    if (!browser.port) return void client.destroy();
    const editor = connect({ port: browser.port, host: '127.0.0.1', noDelay: true });
    client.on('error', () => editor.destroy());
    editor.on('error', () => client.destroy());
    client.once('data', (head) => {
      // Compressing each message of a WebSocket only costs time on one machine.
      editor.write(head.toString('latin1').replace(/^Sec-WebSocket-Extensions:.*\r\n/im, ''), 'latin1');
      // Either side may hang up at any time, which ends both.
      pipeline(client, editor, client, () => {});
    });
  });
  await once(relay.listen(0, '127.0.0.1').unref(), 'listening');
  const context = await playwright.launchPersistentContext('', {
    executablePath: chromium,
    args: [...FLAGS, ...flags],
    // Its shared memory is files in this folder.
    env: { ...process.env, TMPDIR: FAST_TMP },
    viewport: { width: 1400, height: 900 },
    // Without a graphics card, drawing is a fifth of the browser's work.
    deviceScaleFactor: flags === ECONOMIES && !process.env.BATON_SCREENSHOTS ? 0.5 : 1,
    locale: 'en-US',
  });
  context.setDefaultTimeout(60_000);
  const browser: Browser = { context, origin: `http://127.0.0.1:${(relay.address() as AddressInfo).port}` };
  return browser;
}

/** At full size, whatever the scale at which the page is drawn. */
export async function screenshot(page: Page, path: string): Promise<void> {
  const devtools = await page.context().newCDPSession(page);
  const { data } = await devtools.send('Page.captureScreenshot', {
    clip: { x: 0, y: 0, ...page.viewportSize()!, scale: 1 },
  });
  await devtools.detach();
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, data, 'base64');
}

const browsers = new Map<string, Promise<Browser>>();

/** Lends the browser to the editor on `port`. `release` closes its windows and forgets all that they stored. */
export async function browserFor(port: number, flags = ECONOMIES) {
  const key = flags.join(' ');
  if (!browsers.has(key)) browsers.set(key, launch(flags));
  const browser = await browsers.get(key)!;
  assert.equal(browser.port, undefined, 'Close an editor before you start the next.');
  browser.port = port;
  clearTimeout(browser.idle);
  const { context, origin } = browser;
  return {
    origin,
    newPage: () => context.newPage(),
    async release() {
      const [blank, ...windows] = context.pages();
      for (const window of windows) await window.close();
      browser.port = undefined;
      const devtools = await context.newCDPSession(blank);
      const storageTypes = 'cookies,indexeddb,local_storage,service_workers,cache_storage';
      await devtools.send('Storage.clearDataForOrigin', { origin, storageTypes });
      await devtools.detach();
      await context.clearPermissions();
      browser.idle = setTimeout(() => browsers.delete(key) && void context.close(), IDLE_MS);
    },
  };
}
