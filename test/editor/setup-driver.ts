import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Editor, eventually, submit } from './harness';

/** Runs in the page. The editor shows three toasts in 800 ms at most, and files any further one away unseen. */
const HAS_TOAST_ROOM = `(() => {
  if (!window.lastToast) {
    window.lastToast = Date.now();
    new MutationObserver((changes) => {
      if (changes.some(({ target }) => target.matches?.('.notifications-toasts'))) window.lastToast = Date.now();
    }).observe(document.body, { subtree: true, childList: true });
  }
  return Date.now() - window.lastToast > 800;
})()`;

/** The prompts and notifications of set-up, as a user meets them. */
export function prompts(editor: Editor) {
  const { page } = editor;
  const widget = page.locator('.quick-input-widget');
  const input = widget.locator('.quick-input-box input');
  const titled = (title: string | RegExp) => widget.locator('.quick-input-title').filter({ hasText: title }).waitFor();
  const toast = (text: string | RegExp) => page.locator('.notification-toast').filter({ hasText: text }).last();
  const awaitToastRoom = () => page.waitForFunction(HAS_TOAST_ROOM, undefined, { polling: 50 });
  return {
    input,
    titled,
    toast,
    row: (text: string | RegExp) => widget.locator('.monaco-list-row').filter({ hasText: text }).first(),
    says: (text: string | RegExp) => widget.locator('.quick-input-message').filter({ hasText: text }).waitFor(),
    async enter(title: string | RegExp, text: string) {
      await titled(title);
      await input.fill(text);
      await awaitToastRoom();
      await input.press('Enter');
    },
    async dismiss() {
      if (await input.isVisible()) await input.press('Escape');
      await editor.command('Notifications: Clear All Notifications');
      await awaitToastRoom();
    },
    async send(text: string) {
      const box = editor.chat().locator('textarea[aria-label="Message"]');
      await submit(box, text);
    },
    settings: () => JSON.parse(readFileSync(join(editor.userData, 'Machine/settings.json'), 'utf8')),
  };
}

/** Every file in a folder, and those that hold a text. Tried again if a lock or a draft goes before it is read. */
export function searchFiles(text: string, folder: string): Promise<{ files: string[]; holders: string[] }> {
  return eventually(() => {
    const files = readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
    return { files, holders: files.filter((file) => readFileSync(file).includes(text)) };
  });
}
