import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator } from 'playwright-core';
import { call, type ModelServer, type Script, type ScriptedCall } from '../support/script';
import { type Editor, eventually, submit } from './harness';

/** Both agents on the server's Ollama, which needs no key. */
export const localModels = (server: ModelServer) => ({
  'baton.endpoints': { ollama: { url: server.urls.ollama } },
  'baton.models': { default: 'ollama/implementer', planner: 'ollama/planner' },
});

/** A planner that submits this plan, and an implementer that makes these calls. */
export function job(title: string, files: Record<string, string>, calls: ScriptedCall[]): Script {
  const planned = Object.entries(files).map(([path, action]) => ({ path, action }));
  const plan = { title, summary: 'As asked.', files: planned, steps: ['Make the change.'] };
  return ({ tools, turn }) => {
    if (tools.includes('submit_plan')) return { calls: [call('submit_plan', plan)] };
    return turn === 0 ? { calls } : { text: 'The change is made.' };
  };
}

export const edit = (path: string, from: string, to: string) =>
  call('edit_file', { path, old_text: from, new_text: to });

/** What a user does and sees in the workbench. */
export function workbench(editor: Editor) {
  const { page } = editor;
  const rowIn = (list: Locator, text: string | RegExp) => list.locator('.monaco-list-row').filter({ hasText: text });
  const tree = page.locator('.pane').filter({ has: page.locator('.pane-header', { hasText: 'Context and runs' }) });
  const chatButton = (name: string) => editor.chat().getByRole('button', { name, exact: true });

  const rowButton = (text: string | RegExp, name: string) =>
    rowIn(tree, text).first().getByRole('button', { name, includeHidden: true });

  async function say(text: string) {
    await editor.command('Baton: Open chat');
    await submit(editor.chat().locator('.composer textarea'), text);
  }

  async function newRun() {
    await editor.command('Baton: New run');
    await editor.chat().locator('.composer textarea').waitFor();
    await editor.chat().getByRole('log').waitFor({ state: 'detached' });
  }

  async function plan(text: string) {
    await newRun();
    await say(text);
    await chatButton('Hand off to implementer').waitFor();
  }

  return {
    say,
    newRun,
    plan,
    chatButton,
    rowButton,
    tree,
    read: (path: string) => readFileSync(join(editor.folder, path), 'utf8'),
    status: page.locator('.statusbar-item[id="baton.baton.status"]'),
    code: page.locator('.editor-group-container.active .view-lines').last(),
    notice: (text: string | RegExp) => page.locator('.notification-toast').filter({ hasText: text }),
    dialogButton: (name: string) => page.locator('.monaco-dialog-box').getByRole('button', { name, exact: true }),
    explorerRow: (name: string) => rowIn(page.locator('.explorer-folders-view'), name).first(),
    treeRow: (text: string | RegExp) => rowIn(tree, text).first(),
    verdict: (state: string) =>
      editor
        .chat()
        .getByRole('group', { name: new RegExp(`^${state}: `, 'i') })
        .last()
        .waitFor(),

    async implement(text: string) {
      await plan(text);
      await chatButton('Hand off to implementer').click();
      await this.verdict('unverified');
    },

    async menu(on: Locator, name: string) {
      await on.click({ button: 'right' });
      const item = page.getByRole('menuitem', { name });
      await item.hover();
      // A menu ignores clicks until a timer of 100 ms has fired. A longer one in the same page fires after it.
      await page.evaluate('new Promise((fired) => setTimeout(fired, 200))');
      await item.click();
    },

    async expand(text: string) {
      const row = this.treeRow(text);
      if ((await row.getAttribute('aria-expanded')) !== 'true')
        await row.locator('.monaco-tl-twistie').dispatchEvent('click');
      await row.and(page.locator('[aria-expanded=true]')).waitFor();
    },

    /** One click, sent as one event: a row that is redrawn between a mouse's press and release gets no click. */
    async rowAction(text: string | RegExp, name: string, isDone: () => boolean | Promise<boolean>) {
      await rowButton(text, name).dispatchEvent('click');
      // The editor forgets which row was clicked if the tree is just being renewed, and Baton then asks.
      const question = page.locator('.quick-input-title', { hasText: 'The list changed as you clicked' });
      const nothing = `${name} did nothing.`;
      await eventually(async () => assert.ok((await question.isVisible()) || (await isDone()), nothing));
      if (await question.isVisible()) await editor.pick(text);
      await eventually(async () => assert.ok(await isDone(), nothing));
    },

    async answerInput(text: string) {
      const input = page.locator('.quick-input-box input');
      await input.fill(text);
      await input.press('Enter');
    },

    /** Gives the tree the whole side bar, as it draws only the rows that fit. */
    async withTree(work: () => Promise<void>) {
      const header = page.locator('.pane-header').filter({ hasText: /^Chat/ });
      await editor.command('Baton: Open chat');
      await header.click({ position: { x: 10, y: 10 } });
      try {
        await work();
      } finally {
        await editor.command('Baton: Open chat');
      }
    },
  };
}
