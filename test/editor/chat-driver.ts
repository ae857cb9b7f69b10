import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { FrameLocator } from 'playwright-core';
import type { RunEvent } from '../../src/core/events';
import { Journal } from '../../src/journal/journal';
import { RunStore } from '../../src/journal/store';
import { workspaceHome } from '../../src/checkout/home';
import { type Draft, journalOf } from '../support/chat-events';
import { startModelServer } from '../support/model-server';
import type { Script } from '../support/script';
import { type EditorOptions, eventually, startEditor, submit } from './harness';

const documentOf = async (frame: FrameLocator) => (await (await frame.locator('body').elementHandle())!.ownerFrame())!;

/** What axe-core finds in a webview's page, a line each. */
export async function violationsIn(frame: FrameLocator): Promise<string[]> {
  const page = await documentOf(frame);
  if (!(await page.evaluate('!!window.axe')))
    await page.evaluate(readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8'));
  return page.evaluate(`axe.run(document, { preload: false }).then(({ violations }) => violations.flatMap(
    ({ id, nodes }) => nodes.map((node) => id + ': ' + node.html.slice(0, 100) + ' ' + node.failureSummary)))`);
}

export type Chat = Awaited<ReturnType<typeof startChat>>;

/** Holds a scripted reply back until `open` is called. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** The real editor on the cart example, its chat open, with a cloud model and a local one that play a script. */
export async function startChat({ models, ...options }: EditorOptions & { models?: string[] } = {}) {
  const server = await startModelServer({ models });
  const editor = await startEditor({
    copyOf: resolve(__dirname, '../../examples/cart'),
    ...options,
    settings: {
      'baton.endpoints': {
        cloud: { url: server.urls.chat, headers: { Authorization: `Bearer ${server.key}` } },
        ollama: { url: server.urls.ollama },
      },
      'baton.models': { default: 'cloud/model', planner: 'cloud/planner', 'data-prep': 'ollama/model' },
      'baton.prices': { 'cloud/planner': { input: 3, output: 15 }, 'cloud/model': { input: 1, output: 5 } },
      ...options.settings,
    },
  }).catch(async (error) => {
    await server.close();
    throw error;
  });
  const frame = editor.chat();
  const box = frame.getByRole('textbox', { name: 'Message' });
  const runsFolder = () => join(workspaceHome(editor.home, [{ name: 'project', path: editor.folder }]), 'runs');
  const chat = {
    ...editor,
    server,
    frame,
    box,
    button: (name: string | RegExp) => frame.getByRole('button', { name, exact: true }),
    card: (name: string | RegExp) => frame.getByRole('group', { name }),
    sees: (text: string | RegExp) => frame.getByText(text).first().waitFor(),
    async show() {
      await editor.command('Baton: Open chat');
      await box.waitFor();
    },
    async send(text: string) {
      await submit(box, `${text} `);
      await eventually(async () => assert.equal(await box.inputValue(), ''));
    },
    /** An empty conversation on that chain. */
    async begin(chain: string, script: Script) {
      server.script = script;
      server.requests.length = 0;
      await chat.send(`/chain ${chain}`);
      await frame.getByRole('log').waitFor({ state: 'detached' });
      await chat.button(`Chain: ${chain}`).waitFor();
    },
    /** Stores a run as another process would have. Gives the way to read its events again. */
    store(title: string, drafts: Draft[]): () => RunEvent[] {
      const { journal } = new RunStore(runsFolder()).newRun();
      journal.beginWriting();
      const events = journalOf(title, drafts);
      // Flushed, as a real run is, or its next message would wait for all of this to reach the disk.
      for (const event of events) journal.append(event, event === events.at(-1));
      journal.endWriting();
      return () => new Journal(journal.folder).read();
    },
    async openRun(title: string) {
      await chat.send('/new');
      await frame.getByRole('log').waitFor({ state: 'detached' });
      await chat.send('/runs');
      // The list draws only the rows that fit, and other tests may have stored many runs.
      await editor.page.locator('.quick-input-box input').fill(title);
      await editor.pick(title);
      await frame.getByRole('log').waitFor();
    },
    document: () => documentOf(frame),
    violations: () => violationsIn(frame),
    /** Drags the side bar's edge until the chat is about this wide. */
    async resize(width: number) {
      const bar = (await editor.page.locator('.part.sidebar').boundingBox())!;
      await editor.page.mouse.move(bar.x + bar.width, 400);
      await editor.page.mouse.down();
      await editor.page.mouse.move(bar.x + width, 400, { steps: 4 });
      await editor.page.mouse.up();
    },
    async close() {
      await editor.close();
      await server.close();
    },
  };
  try {
    await chat.show();
  } catch (error) {
    await chat.close();
    throw error;
  }
  return chat;
}
