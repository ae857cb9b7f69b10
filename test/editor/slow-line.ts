import assert from 'node:assert/strict';
import type { Page } from 'playwright-core';
import { contributes } from '../../package.json';
import { eventually } from './harness';

/** A key for each command of the tree's rows, which passes what a click that has lost its row does. */
export const LOST_CLICKS = [...new Set(contributes.menus['view/item/context'].map(({ command }) => command))].map(
  (command, index) => ({ key: `Ctrl+Alt+Shift+${String.fromCharCode(65 + index)}`, command, args: null }),
);

/** Runs in the page. While `held` is a list, what the extension host sends is put there, and not yet delivered. */
const HOLDING = `if (window === top) {
  const listen = WebSocket.prototype.addEventListener;
  WebSocket.prototype.addEventListener = function (type, listener, ...rest) {
    const deliver = (event) => (window.held ? held.push({ event, listener }) : listener(event));
    listen.call(this, type, type === 'message' ? deliver : listener, ...rest);
  };
}`;
const HELD_TEXT = 'new Blob(held.map(({ event }) => event.data)).text()';
const RELEASE = '{ const all = held; held = undefined; for (const { event, listener } of all) listener(event); }';

/** For `prepare`, in an editor whose tests call `duringRedraw`. */
export async function withSlowLine(page: Page): Promise<void> {
  await page.addInitScript(HOLDING);
}

/**
 * Clicks in the moment when the extension host has begun to redraw the tree, and the window has not heard of it yet.
 * `cause` must lead to a redraw, whose message matches `announced`.
 */
export async function duringRedraw(page: Page, cause: () => unknown, announced: RegExp, click: () => Promise<void>) {
  await page.evaluate('held = []');
  try {
    await cause();
    await eventually(async () => assert.match(await page.evaluate<string>(HELD_TEXT), announced));
    await click();
  } finally {
    await page.evaluate(RELEASE);
  }
}
