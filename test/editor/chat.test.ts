import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startProtectedServer } from '../mcp/protected-server';
import { CART_REQUEST, cartScript } from '../support/cart-job';
import { said } from '../support/chat-events';
import { call, type Script, type ScriptedReply } from '../support/script';
import { type Chat, gate, startChat } from './chat-driver';
import { describeEditor, eventually, writeFiles } from './harness';
import { searchFiles } from './setup-driver';
import { workbench } from './workbench';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const FILES = {
  'web/serve.sh': 'until [ -e ready ]; do sleep 0.1; done; echo listening; sleep 600\n',
  '.env': 'API_TOKEN=CANARY-12345678\n',
  'pay.csv':
    'name,team,pay\nE1 Private-Record,north,5200\nE2 Private-Record,north,4800\nE3 Private-Record,south,6100\n',
  // Hangs before the edit; after it, writes a stray file, once.
  'check.js': `const fs = require('node:fs');
    const mark = 'node_modules/.checked';
    fs.mkdirSync('node_modules', { recursive: true });
    if (!fs.existsSync('quick.txt')) setInterval(() => {}, 1000);
    else if (!fs.existsSync(mark)) for (const file of ['junk.txt', mark]) fs.writeFileSync(file, 'x');`,
  '.baton/config.yaml': 'private: [pay.csv]\n',
  '.baton/agents/helper.md': '---\ndescription: Answers questions\ntools: [read_file, run_command]\n---\nHelp.\n',
  '.baton/agents/clerk.md': '---\ndescription: Uses an app\ntools: [everything/echo]\n---\nUse the app.\n',
  '.baton/agents/scribe.md': '---\ndescription: Keeps notes\ntools: [notes/*]\n---\nKeep notes.\n',
  '.mcp.json': JSON.stringify({
    mcpServers: {
      everything: {
        command: process.execPath,
        args: [require.resolve('@modelcontextprotocol/server-everything/dist/index.js')],
      },
    },
  }),
  '.github/agents/scout.agent.md': [
    '---',
    'description: Looks around',
    'handoffs:',
    '  - { label: Draft it, agent: helper, prompt: Draft what was found., send: false }',
    '  - { label: Do it, agent: helper, prompt: Do what was found., send: true }',
    '---',
    'Look around.',
  ].join('\n'),
};

const inTurn =
  (...replies: ScriptedReply[]): Script =>
  ({ turn }) =>
    replies[Math.min(turn, replies.length - 1)];

describeEditor('the chat', () => {
  let chat: Chat;
  const read = (path: string) => readFileSync(join(chat.folder, path), 'utf8');
  const lastRequest = () => chat.server.requests.at(-1)!;
  const chip = (name: string | RegExp) =>
    chat.frame.getByRole('list', { name: 'Context' }).getByRole('listitem').filter({ hasText: name });

  before(async () => {
    chat = await startChat({ files: FILES });
    await chat.resize(420);
  });
  afterEach(() => assert.deepEqual(chat.server.rejections.splice(0), []));
  after(() => chat?.close());

  it('takes a change from plan to verdict, with the approval outlasting a reload', async () => {
    await chat.begin('code', cartScript);
    await chat.sees('Plan, hand off, prove');
    assert.deepEqual(await chat.violations(), []);
    await chat.screenshot('chat-welcome');
    await chat.send(CART_REQUEST);
    const plan = chat.card('Round totals to cents');
    await chat.button('Hand off to implementer').waitFor();
    assert.match(
      await plan.innerText(),
      /Never change package\.json.*npm test.*cloud\/model\s+Estimate: .* tokens · \$0\.\d+/s,
    );
    await chat.page.locator('.activitybar .badge-content', { hasText: '1' }).waitFor();
    await plan.getByRole('button', { name: 'src/cart.js:15-18' }).click();
    await chat.page.locator('.statusbar-item', { hasText: /Ln 18, .*selected/ }).waitFor();
    await chat.screenshot('chat-plan');
    const file = '.baton/plans/round-totals-to-cents.md';
    writeFileSync(join(chat.folder, file), read(file).replace('Keep the exported names.', 'Keep every name.'));
    await plan.getByText('Keep every name.').waitFor();

    await chat.reload();
    await chat.show();
    await chat.button('Hand off to implementer').click();
    await chat.button('Checks, rules and steps').click();
    assert.match(await chat.card(/^Proven: /).innerText(), /exit 0\s+failed before, passes now/);
    assert.match(read('src/cart.js'), /Math\.round/);
    await plan.getByRole('button', { name: /^Plan/ }).click();
    await plan.getByRole('img', { name: 'Ticked', exact: true }).waitFor();
    await chat.button(/^planner implementer/).click();
    await chat.sees(/Carried: the conversation, the plan/);
    await chat.page.locator('.activitybar .badge-content', { hasText: '1' }).waitFor({ state: 'hidden' });
    assert.deepEqual(await chat.violations(), []);
    await chat.screenshot('chat-verdict');

    await chat.button('What was sent').last().press('Enter');
    await chat.page.locator('.tab.active', { hasText: /sent/i }).waitFor();
    await chat.button('Undo to here').click();
    await chat.page.getByRole('dialog').getByRole('button', { name: 'Undo' }).click();
    await chat.sees('These changes have been undone.');
    await plan.getByRole('img', { name: 'Not ticked' }).waitFor();
    assert.doesNotMatch(read('src/cart.js'), /Math\.round/);
    await chat.screenshot('chat-handoff');
  });

  it('keeps the draft through hiding and a reload, and sends nothing during composition', async () => {
    await chat.begin('helper', inTurn({ text: 'Hello.' }));
    await chat.box.focus();
    const devtools = await chat.page.context().newCDPSession(chat.page);
    await devtools.send('Input.imeSetComposition', { text: '안녕', selectionStart: 2, selectionEnd: 2 });
    await devtools.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', windowsVirtualKeyCode: 13 });
    await devtools.send('Input.insertText', { text: '안녕' });
    await chat.box.dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });
    await chat.command('View: Show Explorer');
    await chat.show();
    assert.equal(await chat.box.inputValue(), '안녕');
    await chat.reload();
    await chat.show();
    await eventually(async () => assert.equal(await chat.box.inputValue(), '안녕'));
    assert.equal(chat.server.requests.length, 0);
  });

  it('keeps a message that could not be sent, and says why', async () => {
    const file = join(chat.folder, '.baton/agents/helper.md');
    await chat.begin('helper', inTurn({ text: 'Got it.' }));
    writeFileSync(file, '---\nhandoffs: [nobody]\n---\nHelp.\n');
    await chat.box.fill('Do not lose me');
    await chat.box.press('Enter');
    await chat.frame.locator('.dock').getByRole('alert').filter({ hasText: 'nobody' }).waitFor();
    assert.equal(await chat.box.inputValue(), 'Do not lose me');
    writeFileSync(file, FILES['.baton/agents/helper.md']);
    await chat.box.press('Enter');
    await chat.sees('Got it.');
  });

  it('steers a working agent, and resends an edited message', async () => {
    const held = gate();
    await chat.begin('helper', async ({ turn, text }) => {
      if (turn > 0) return { text: text.includes('in Celsius') ? 'Celsius it is.' : 'Kelvin it is.' };
      await held.opened;
      return { thinking: 'The rules come first.', calls: [call('read_file', { path: 'AGENTS.md' })] };
    });
    await chat.send('How warm is it?');
    await eventually(() => assert.equal(chat.server.requests.length, 1));
    await chat.send('Answer in Celsius');
    await chat.sees('The agent gets this at its next step.');
    held.open();
    await chat.sees('Celsius it is.');

    await chat.button('Edit and resend').last().press('Enter');
    const editor = chat.frame.getByRole('textbox', { name: 'Edit your message' });
    await editor.fill('Answer in Kelvin');
    await editor.press('Enter');
    await chat.sees('Kelvin it is.');
    assert.equal(await chat.frame.getByText('Celsius').count(), 0);
  });

  it('stops, counts down to a retry, offers a mend, and goes on', async () => {
    await chat.begin('helper', () => gate().opened.then(() => ({})));
    await chat.send('Hello');
    await eventually(() => assert.equal(chat.server.requests.length, 1));
    await chat.button('Stop').click();
    const faults: ScriptedReply[] = [
      { fault: { kind: 'status', status: 429, retryAfterSeconds: 3 } },
      { fault: { kind: 'status', status: 401 } },
    ];
    chat.server.script = () => faults.shift() ?? { text: 'Back again.' };
    await chat.button('Go on').click();
    await chat.sees(/Trying again in \d s/);
    await chat.button('Set the key').waitFor();
    await chat.screenshot('chat-failure');
    await chat.button('Go on').click();
    await chat.sees('Back again.');
  });

  it('asks before a command, and shows its output as it comes', async () => {
    const command = `node -e "console.log('first' + 'line'); setInterval(() => fs.existsSync('go') && process.exit(3), 50)"`;
    await chat.begin(
      'helper',
      inTurn({ calls: [call('run_command', { command, writes: true })] }, { text: 'It ended.' }),
    );
    await chat.send('Run it');
    await chat.card('Run this command?').getByRole('button', { name: 'Run', exact: true }).click();
    await chat.sees('firstline');
    await chat.screenshot('chat-command');
    writeFileSync(join(chat.folder, 'go'), '');
    await chat.sees('It ended.');
    await chat.sees('exit 3');
  });

  it('follows new text until the reader scrolls up', async () => {
    const held = gate();
    const long = (word: string) => Array.from({ length: 60 }, (_, line) => `${word} ${line}.`).join('\n\n');
    await chat.begin('helper', async ({ turn }) => {
      if (turn === 0) return { text: long('First'), calls: [call('read_file', { path: 'AGENTS.md' })] };
      await held.opened;
      return { text: long('Second') };
    });
    const log = chat.frame.getByRole('log');
    const fromEnd = () => log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
    await chat.send('Talk');
    await chat.sees('First 59.');
    await eventually(async () => assert.ok((await fromEnd()) < 2));
    await log.press('Home');
    await eventually(async () => assert.equal(await log.evaluate((box) => box.scrollTop), 0));
    held.open();
    await chat.sees('Second 59.');
    assert.equal(await log.evaluate((box) => box.scrollTop), 0);
    await chat.button('Go to the newest').click();
    await eventually(async () => assert.ok((await fromEnd()) < 2));
  });

  it('completes mentions into chips, and reads those typed in full', async () => {
    await chat.begin('helper', inTurn({ text: 'Seen.' }));
    await chat.box.pressSequentially('Compare @cart.te');
    await chat.frame.getByRole('option', { name: /^cart\.test\.js/, selected: true }).waitFor();
    await chat.screenshot('chat-mention');
    await chat.box.press('Enter');
    await chip(/cart\.test\.js\s*\d+/).waitFor();
    assert.equal(await chat.box.inputValue(), 'Compare test/cart.test.js ');
    await chat.box.pressSequentially('@pay');
    await chat.frame.getByRole('option', { name: 'pay.csv', exact: true }).click();
    await chip('pay.csv')
      .getByRole('img', { name: /Private/ })
      .waitFor();
    await chat.screenshot('chat-chips');
    await chat.button('Remove pay.csv').click();
    await chat.send('Compare with @src/cart.js, and @.env');
    await chat.sees('Seen.');
    assert.match(lastRequest().text, /node:test/);
    assert.match(lastRequest().text, /function subtotal/);
    assert.doesNotMatch(lastRequest().raw, /CANARY|pay\.csv/);
  });

  it('completes the selection, problems, the diff, runs, agents and addresses', async () => {
    chat.store('Yesterday', said('Hello'));
    await chat.begin('helper', inTurn({ text: 'Hello.' }));
    await chat.open('src/cart.js');
    await workbench(chat).code.click();
    await chat.page.keyboard.press('ControlOrMeta+A');
    await chat.page.locator('.statusbar-item', { hasText: /\d+ selected/ }).waitFor();
    for (const [typed, option] of [
      ['@sel', /^selection src\/cart\.js:1-/],
      ['@prob', /^problems/],
      ['@dif', /^diff/],
      ['@Yesterday', /Earlier run/],
      ['@impl', /^implementer/],
      ['@https://docs.invalid/a', /Web page/],
    ] as const) {
      await chat.box.fill('');
      await chat.frame.getByRole('option').first().waitFor({ state: 'detached' });
      await chat.box.fill(typed);
      await chat.frame.getByRole('option', { name: option }).first().waitFor();
    }
    await chat.box.press('Escape');
    assert.equal(await chat.frame.getByRole('option').count(), 0);
  });

  it('completes an MCP server’s resources once it may start', async () => {
    await chat.begin('clerk', inTurn({ text: 'Ready.' }, { text: 'Read it.' }));
    await chat.send('Hello');
    await chat.card('Start the MCP server everything?').getByRole('button', { name: 'Allow', exact: true }).click();
    await chat.sees('Ready.');
    await chat.box.fill('Read @architecture');
    await chat.frame.getByRole('option', { name: /architecture.* everything/ }).click();
    await chip(/architecture.*\d/).waitFor();
    await chat.send('Read it');
    await chat.sees('Read it.');
    assert.match(lastRequest().text, /Everything Server/);
  });

  it('signs in to an MCP server in the browser, and keeps its token out of every file', async () => {
    // code-server drops the path and query of a loopback link, so the page has a name that the browser maps back.
    const pageOrigin = 'https://login.test';
    const notes = await startProtectedServer({ pageOrigin });
    await chat.page.context().route(`${pageOrigin}/**`, async (route) => {
      const { headers } = await fetch(route.request().url().replace(pageOrigin, notes.issuer), { redirect: 'manual' });
      await route.fulfill({ status: 302, headers: { location: headers.get('location') ?? '' } });
    });
    try {
      writeFiles(chat.folder, { '.vscode/mcp.json': JSON.stringify({ servers: { notes: { url: notes.url } } }) });
      await chat.begin('scribe', inTurn({ text: 'Signed in.' }));
      await chat.send('Hello');
      await chat.card('Start the MCP server notes?').getByRole('button', { name: 'Allow', exact: true }).click();
      const opened = chat.page.context().waitForEvent('page');
      await chat.page.locator('.notification-toast').getByRole('button', { name: 'Sign in' }).click();
      await chat.page.getByRole('dialog').getByRole('button', { name: 'Open', exact: true }).click();
      await chat.sees('Signed in.');
      await (await opened).close();
      assert.deepEqual(lastRequest().tools, ['notes__whoami']);
      for (const folder of [chat.home, chat.userData])
        assert.deepEqual((await searchFiles(notes.access, folder)).holders, []);
    } finally {
      await chat.page.context().unrouteAll();
      notes.close();
    }
  });

  it('takes pasted images and dropped files', async () => {
    await chat.begin('helper', inTurn({ text: 'A pixel.' }));
    await chat.box.evaluate((box, base64) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(
        new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], 'image.png', { type: 'image/png' }),
      );
      box.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
    }, PIXEL);
    await chip(/image-\w+\.png/).waitFor();

    await chat.open('package.json');
    const tab = (await chat.page.locator('.tab.active').boundingBox())!;
    const target = (await chat.box.boundingBox())!;
    await chat.page.mouse.move(tab.x + 40, tab.y + 10);
    await chat.page.mouse.down();
    await chat.page.keyboard.down('Shift');
    await chat.page.mouse.move(target.x + 50, target.y + 10, { steps: 20 });
    await chat.page.mouse.move(target.x + 60, target.y + 12, { steps: 5 });
    await chat.page.mouse.up();
    await chat.page.keyboard.up('Shift');
    await chip('package.json').waitFor();

    await chat.send('What is this?');
    await chat.sees('A pixel.');
    assert.ok(lastRequest().raw.includes(PIXEL));
    assert.match(lastRequest().text, /node --test/);
  });

  it('offers an agent’s own buttons, and hands over to a named agent', async () => {
    await chat.begin('scout', ({ system }) => ({ text: system.includes('Look around.') ? 'Found it.' : 'Helping.' }));
    await chat.send('Look');
    await chat.button('Draft it').click();
    assert.equal(await chat.box.inputValue(), '@helper Draft what was found.');
    assert.equal(chat.server.requests.length, 1);
    await chat.box.fill('');
    await chat.button('Do it').click();
    await chat.sees('Helping.');
    await chat.send('@scout once more');
    await chat.frame.getByRole('heading', { name: 'Handoff from helper to scout' }).waitFor();
  });

  it('lists its commands, and names one that does not exist', async () => {
    await chat.begin('helper', inTurn({ text: 'Hello.' }));
    await chat.box.fill('/he');
    await chat.box.press('Enter');
    assert.match(await chat.card('Help').innerText(), /\/quick.*\/handoff/s);
    assert.deepEqual(await chat.violations(), []);
    await chat.screenshot('chat-help');
    await chat.box.fill('/hnadoff');
    await chat.box.press('Enter');
    await chat.sees('There is no command /hnadoff.');
  });

  it('runs `triage` through a person', async () => {
    await chat.begin('triage', ({ tools }) =>
      tools.includes('handoff')
        ? { calls: [call('handoff', { to: 'billing', brief: 'Refund the order.' })] }
        : { text: 'We will refund you.' },
    );
    await chat.send('My lawyer will write to you');
    const card = chat.card('triage needs a person');
    await card.getByRole('textbox').fill('Offer the money back');
    await chat.screenshot('chat-human');
    await card.getByRole('textbox').press('Enter');
    await chat.frame.getByRole('heading', { name: 'Handoff from billing to writer' }).waitFor();
    await chat.button('.baton/artifacts/reply.md').waitFor();
    assert.match(chat.server.requests[0].text, /Offer the money back/);
    assert.equal(await chat.frame.getByText('Offer the money back').count(), 1);
    await chat.screenshot('chat-triage');
  });

  it('runs `team`, each delegate in a group of its own', async () => {
    const names = ['one', 'two'];
    const files = names.map((name) => ({ path: `${name}.txt`, action: 'create' }));
    const tasks = names.map((name) => ({ to: 'worker', brief: `Make file-${name}` }));
    await chat.begin('team', ({ tools, turn, text }) => {
      if (tools.includes('submit_plan'))
        return { calls: [call('submit_plan', { title: 'Two files', summary: 'Two.', files, steps: ['Make both.'] })] };
      if (tools.includes('delegate'))
        return turn === 0 ? { calls: [call('delegate', { tasks })] } : { text: 'Both are made.' };
      const name = text.includes('file-one') ? 'one' : 'two';
      const writes = [`${name}.txt`, ...(name === 'two' ? ['stray.txt'] : [])].map((path) =>
        call('write_file', { path, content: name }),
      );
      return turn === 0 ? { calls: writes } : { text: `Made ${name}.` };
    });
    await chat.send('Make two files');
    await chat.button('Hand off to supervisor').click();
    await chat.card(/^Unverified: /).waitFor();
    const second = chat.frame.locator('.task', { hasText: 'Make file-two' });
    await second.getByRole('button', { name: /Refused: 1/ }).click();
    assert.match(await second.innerText(), /stray\.txt\s+Refused.*Made two\./s);
    assert.doesNotMatch(await second.innerText(), /Made one/);
    assert.deepEqual(
      [read('one.txt'), read('two.txt'), existsSync(join(chat.folder, 'stray.txt'))],
      ['one', 'two', false],
    );
    await chat.screenshot('chat-team');
  });

  it('lets a change outside the plan be reverted, after /quick and a skipped wait', async () => {
    const plan = {
      title: 'One file',
      summary: 'One.',
      files: [{ path: 'quick.txt', action: 'create' }],
      steps: ['Make it.'],
      checks: ['node check.js'],
    };
    await chat.begin('code', ({ tools, turn }) => {
      if (tools.includes('submit_plan')) return { calls: [call('submit_plan', plan)] };
      return turn === 0 ? { calls: [call('write_file', { path: 'quick.txt', content: 'x' })] } : { text: 'Made.' };
    });
    await chat.send('/quick Make a file');
    await chat.button('Always allow').click();
    await chat.button('Skip the wait').click();
    const verdict = chat.card(/^Failed: /);
    await verdict.getByText('changed while node check.js ran').waitFor();
    await chat.button('Check again').waitFor();
    await chat.screenshot('chat-outside');
    await verdict.getByRole('button', { name: 'Revert', exact: true }).click();
    await chat.card(/^Clean: /).waitFor();
    assert.equal(existsSync(join(chat.folder, 'junk.txt')), false);
  });

  it('runs `analysis`, and only the released text reaches the cloud', async () => {
    const sql = 'select team, avg(pay) as mean from data group by team';
    await chat.begin('analysis', ({ wire, turn }) => {
      if (wire !== 'ollama') return { text: 'South pays more.' };
      if (turn > 0) return { text: 'Means are ready. Badge-E3 earns most.' };
      return { calls: [call('query_data', { path: 'pay.csv', sql, save_as: 'means.csv' })] };
    });
    await chat.send('Compare the teams in pay.csv');
    const release = chat.card(/^Release to/);
    const brief = release.getByRole('textbox').first();
    assert.equal(await brief.inputValue(), 'Means are ready. Badge-E3 earns most.');
    await chat.frame.getByRole('row', { name: /south 6100/ }).waitFor();
    assert.deepEqual(
      chat.server.requests.filter(({ wire }) => wire !== 'ollama'),
      [],
    );
    assert.deepEqual(await chat.violations(), []);
    await chat.screenshot('chat-release');
    await brief.fill('Means are ready.');
    await release.getByRole('button', { name: 'Release', exact: true }).click();
    await chat.sees('South pays more.');
    assert.match(lastRequest().text, /Means are ready\./);
    assert.doesNotMatch(lastRequest().raw, /Badge-E3|Private-Record/);
  });

  it('streams the output of a background command, and stops it from the tree', async () => {
    const user = workbench(chat);
    const stopped = gate();
    const serve = call('run_command', { command: 'sh serve.sh', cwd: 'web', background: true, writes: true });
    await chat.begin('helper', async ({ turn }) => {
      if (turn === 0) return { calls: [serve] };
      await stopped.opened;
      return { text: 'It has stopped.' };
    });
    await chat.send('Serve it');
    await chat.sees('It runs in the folder web.');
    await chat.screenshot('background-question');
    await chat.button('Run').click();
    await chat.frame.locator('.tool.ok .fold-head', { hasText: 'sh serve.sh' }).click();
    writeFiles(chat.folder, { 'web/ready': '' });
    await chat.sees('listening');
    await user.withTree(async () => {
      const row = user.treeRow(/sh serve.sh/);
      await row.hover();
      await chat.screenshot('background-tree');
      await row.getByRole('button', { name: 'Stop this command' }).click();
      await row.waitFor({ state: 'detached' });
    });
    stopped.open();
    await chat.sees('It has stopped.');
  });
});
