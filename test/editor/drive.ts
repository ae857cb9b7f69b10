// Acts in the workbench's page in ways that do not depend on where the focus is.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Locator, Page } from 'playwright-core';
import { screenshot } from './browser';
import type { Editor } from './harness';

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

export function drive(page: Page): Pick<Editor, 'command' | 'pick' | 'open' | 'goToSymbol' | 'chat' | 'screenshot'> {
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
      if (process.env.BATON_SCREENSHOTS) await screenshot(page, join(process.env.BATON_SCREENSHOTS, `${name}.png`));
    },
  };
}

/** Makes a window look as it did when it was new. */
export async function tidy(page: Page): Promise<void> {
  const { command, chat } = drive(page);
  await command('View: Close All Editors');
  await command('Notifications: Clear All Notifications');
  if (await page.locator('.part.panel').isVisible()) await command('View: Toggle Panel Visibility');
  const explorer = page.locator('.explorer-folders-view');
  if (await explorer.isVisible()) await command('Baton: Open chat');
  await explorer.waitFor({ state: 'hidden' });
  await submit(chat().locator('.composer textarea'), '/chain code ');
  await chat().getByRole('log').waitFor({ state: 'detached' });
  await chat().getByRole('button', { name: 'Chain: code', exact: true }).waitFor();
  await command('File: Focus on Files Explorer');
  await explorer.waitFor();
}
