import assert from 'node:assert/strict';
import { join } from 'node:path';
import { LANGUAGES, MANIFEST, MESSAGES, readBundle } from '../../scripts/strings';
import { CART_REQUEST, cartScript } from '../support/cart-job';
import { startModelServer } from '../support/model-server';
import type { ModelServer } from '../support/script';
import { PROJECT } from './code-server';
import { describeEditor, type Editor, eventually, startEditor, submit } from './harness';

const NARROW = 250;
/** It has the longest words, and a region. `test/views` draws each row and card in every language. */
const IN_DEPTH = 'pt-br';

for (const language of LANGUAGES) {
  describeEditor(`the installed extension in ${language}`, () => {
    let server: ModelServer;
    let editor: Editor;
    const messages = readBundle(`${MESSAGES}.${language}`);
    const manifest = readBundle(`${MANIFEST}.${language}`);
    const say = (message: string, value = '') => messages[message].replace('{0}', value);
    const button = (name: string) => editor.chat().getByRole('button', { name, exact: true });

    /** The rows and buttons whose words are cut off, or make the chat scroll sideways. */
    const overflowing = () =>
      editor
        .chat()
        .locator('body, [role=log], button:not(.link)')
        .evaluateAll((all) =>
          all.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.textContent.slice(0, 60)),
        );

    before(async () => {
      server = await startModelServer({ script: cartScript });
      editor = await startEditor({
        locale: language,
        copyOf: join(PROJECT, 'examples/cart'),
        files: { '.baton/chains/broken.yaml': 'steps:\n  nobody: {}\n' },
        settings: {
          'baton.endpoints': { cloud: { url: server.urls.chat, headers: { Authorization: `Bearer ${server.key}` } } },
          'baton.models': { default: 'cloud/model' },
        },
      });
    });
    after(async () => {
      await editor?.close();
      await server?.close();
    });

    it('opens a translated chat from a translated command, and the chat knows its language', async () => {
      await editor.command(`Baton: ${manifest['command.focusChat']}`);
      await editor.chat().getByText(say('Plan, hand off, prove')).waitFor();
      assert.equal(await editor.chat().locator('html').getAttribute('lang'), language);
    });

    if (language !== IN_DEPTH) return;

    it('fits the approval of a plan and its verdict in a narrow side bar', async () => {
      await editor.command(`Baton: ${manifest['command.focusChat']}`);
      await editor
        .chat()
        .getByRole('textbox', { name: say('Message') })
        .waitFor();
      const { page } = editor;
      const bar = (await page.locator('.part.sidebar').boundingBox())!;
      await page.mouse.move(bar.x + bar.width, 400);
      await page.mouse.down();
      await page.mouse.move(bar.x + NARROW, 400, { steps: 4 });
      await page.mouse.up();
      await eventually(async () => assert.ok((await editor.chat().locator('body').boundingBox())!.width <= NARROW + 2));
      await editor.screenshot(`${language}-welcome`);

      const box = editor.chat().getByRole('textbox', { name: say('Message') });
      await submit(box, CART_REQUEST);
      await button(say('Hand off to {0}', 'implementer')).waitFor();
      await page.locator('.statusbar').getByText(say('{0} waits for you', 'planner')).waitFor();
      await editor.screenshot(`${language}-plan`);
      assert.deepEqual(await overflowing(), []);

      await button(say('Hand off to {0}', 'implementer')).click();
      await editor
        .chat()
        .getByRole('group', { name: messages['Proven: {0}.'].split('{0}')[0] })
        .waitFor();
      await editor.screenshot(`${language}-verdict`);
      assert.deepEqual(await overflowing(), []);
    });

    it('translates what the language server finds', async () => {
      await editor.open('.baton/chains/broken.yaml');
      await editor.page.keyboard.press('ControlOrMeta+Shift+m');
      await editor.page.locator('.markers-panel').getByText(say('There is no agent "{0}".', 'nobody')).waitFor();
    });
  });
}
