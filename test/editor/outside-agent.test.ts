import assert from 'node:assert/strict';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { batonCall, scriptedAgent } from '../outside-agents/scripted-agent';
import { type Chat, startChat } from './chat-driver';
import { describeEditor, eventually } from './harness';
import { prompts } from './setup-driver';
import { workbench } from './workbench';

const PLAN = {
  title: 'Add a greeting',
  summary: 'There is none.',
  files: [{ path: 'hello.txt', action: 'create' }],
  steps: ['Add it.'],
  proof: ['test -f hello.txt'],
};

describeEditor('a newcomer with an outside agent and no key', () => {
  let folder: string;
  let agent: ReturnType<typeof scriptedAgent>;
  let chat: Chat;
  before(async () => {
    folder = mkdtempSync(join(tmpdir(), 'baton-agent-'));
    agent = scriptedAgent(folder);
    mkdirSync(join(folder, '.local/bin'), { recursive: true });
    writeFileSync(join(folder, '.local/bin/gemini'), `#!/bin/sh\nexec ${agent.command}\n`, { mode: 0o755 });
    chat = await startChat({ theme: 'high-contrast', env: { HOME: folder }, settings: { 'baton.models': undefined } });
  });
  after(async () => {
    await chat?.close();
    rmSync(folder, { recursive: true, force: true });
  });

  it('starts at once, consents once, follows its work, keeps what was held back, and is told to sign in', async () => {
    agent.play([
      [{ say: `Here is a plan.${batonCall('submit_plan', PLAN)}` }],
      [
        { say: 'Writing the greeting.' },
        { write: { 'hello.txt': 'Hello\n', 'extra.txt': 'More\n' } },
        { ask: { kind: 'edit', file: 'package.json' } },
        { say: 'It is written.' },
      ],
    ]);
    await chat.button('Use Gemini CLI').waitFor();
    await chat.screenshot('outside-agent-welcome');
    await chat.button('Use Gemini CLI').click();
    await chat.button('Use Gemini CLI').waitFor({ state: 'detached' });
    await chat.send('Add a greeting');
    await chat.card('Start the outside agent Gemini CLI?').waitFor();
    await chat.screenshot('outside-agent-consent');
    await chat.button('Allow').click();

    await chat.card('Add a greeting').getByRole('button', { name: 'acp/gemini' }).click();
    const ui = prompts(chat);
    for (const model of ['cloud/model', 'acp/gemini']) await ui.row(model).waitFor();
    await chat.screenshot('outside-agent-choice');
    await ui.input.press('Escape');
    await chat.button('Hand off to implementer').click();

    const card = chat.card('These changes were held back');
    await card.waitFor();
    await chat.screenshot('outside-agent-verdict');
    assert.match(
      // `innerText` would leave out the replies that are out of view.
      (await chat.frame.getByRole('log').textContent())!,
      /Writing the greeting\..*Edit\s*hello\.txt.*package\.json\s*Refused.*It is written\..*Proven.*extra\.txt\s*the plan does not allow it/s,
    );
    assert.deepEqual([existsSync(join(chat.folder, 'extra.txt')), await chat.violations()], [false, []]);
    await chat.button('extra.txt').click();
    await chat.page.locator('.monaco-diff-editor').getByText('More').waitFor();
    await chat.screenshot('outside-agent-unlanded');
    await chat.button('Keep').press('Enter');
    await eventually(() => assert.equal(readFileSync(join(chat.folder, 'extra.txt'), 'utf8'), 'More\n'));
    await card.waitFor({ state: 'detached' });
    assert.deepEqual(chat.server.requests, []);

    agent.play([], { signedOut: true });
    await chat.send('/new');
    await chat.frame.getByRole('log').waitFor({ state: 'detached' });
    await chat.send('Add a farewell');
    await chat.sees(/Gemini CLI needs you to sign in/);
    await workbench(chat)
      .treeRow(/^Add a farewell.*failed/)
      .waitFor();
    await chat.screenshot('outside-agent-sign-in');
  });
});
