import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { MARKER } from '../../src/privacy/guard/marker';
import { png } from '../support/png';
import { call } from '../support/script';
import {
  answer,
  calls,
  edit,
  events,
  handoff,
  NO,
  notices,
  open,
  outcomes,
  plan,
  type Rig,
  read,
  say,
  shell,
  useRig,
  write,
  YES,
} from './rig';

const LINE = 'the private sentence numbered 48151623';

describe('the privacy boundary', () => {
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.write({
      'sub/.env.local': 'API_TOKEN=CANARY-12345\n',
      'sub/open.txt': 'TOKEN of esteem\n',
      'secret/pay.txt': `${LINE}\n`,
      '.baton/config.yaml': 'private: [secret]\n',
    });
    rig.agent(
      'local',
      'model: ollama/local\ntools: [read_file, write_file, save_artifact, run_command, fetch_url]\nhandoffs: [b]\ndelegates: [b]',
    );
    rig.agent('b', 'tools: [read_file, list_files, search, recall]\nhandoffs: [local]', 'Client: {{client}}');
  });
  const cloudBytes = () => rig.server.requests.flatMap(({ wire, raw }) => (wire === 'ollama' ? [] : raw)).join('\n');

  it('keeps a .env value from the cloud and the journal with no set-up', async () => {
    rig.answers.command = YES;
    const files = [
      { path: 'a.ts', action: 'edit' },
      { path: 'sub/.env.local', action: 'edit' },
    ];
    rig.script({
      planner: [
        calls(call('search', { pattern: 'TOKEN' }), read('sub/.env.local')),
        calls(plan({ files, checks: ['grep -r API_ sub; false'] })),
      ],
      implementer: [
        calls(edit('sub/.env.local', 'API', 'x'), shell('cat sub/.env.local'), shell('grep -rh TOKEN .; env')),
        { text: 'Done.' },
      ],
    });
    const run = await rig.run({
      text: `Use ${rig.server.key}`,
      references: [
        { kind: 'folder', target: 'sub' },
        { kind: 'file', target: 'sub/.env.local' },
      ],
    });
    assert.deepEqual(outcomes(run).sort(), ['ok', 'ok', 'refused', 'refused', 'refused']);
    assert.match(cloudBytes(), /TOKEN of esteem/);
    const journals = readdirSync(rig.home, { recursive: true, encoding: 'utf8' }).filter((file) =>
      file.endsWith('.jsonl'),
    );
    for (const text of [cloudBytes(), ...journals.map((file) => readFileSync(join(rig.home, file), 'utf8'))]) {
      assert.ok(!text.includes('CANARY-12345') && !text.includes(rig.server.key));
    }
    assert.match(notices(run), /Withheld from the output of grep/);
  });

  it('shows an attached image to a model that can see, once, unless it is private', async () => {
    rig.write({ 'open.png': png(2), 'secret/scan.png': png(3) });
    rig.script({ planner: [calls(plan())] });
    await rig.run({
      text: 'Go',
      references: ['open.png', 'secret/scan.png'].map((target) => ({ kind: 'file', target })),
    });
    for (const { raw } of rig.server.requests) {
      assert.deepEqual(
        [png(2), png(3)].map((bytes) => raw.split(bytes.toString('base64')).length - 1),
        [1, 0],
      );
    }
  });

  it('tells a cloud agent which local one can read a file', async () => {
    rig.script({ b: [calls(read('secret/pay.txt')), { text: 'Ok.' }] });
    await rig.run('Go', { chain: 'b' });
    assert.match(rig.requests('b')[1].results[0], /is private.*: local\./);
  });

  it('never writes the marker into a file', async () => {
    rig.script({
      planner: [calls(plan())],
      implementer: [calls(write('a.ts', `const key = '${MARKER}';\n`)), { text: 'Done.' }],
    });
    assert.deepEqual(outcomes(await rig.run('Go')), ['refused']);
  });

  describe('at a handoff from private work', () => {
    async function toRelease() {
      rig.chain('x', 'start: local\nsteps:\n  local: {}\n  b: { carry: full }\n');
      rig.script({
        local: [
          calls(read('secret/pay.txt')),
          {
            text: 'EARLIER-REPLY',
            calls: [call('save_artifact', { name: 'sum.csv', content: 'team,total\nred,7\n' })],
          },
          calls(handoff('b', `BRIEF-NAME; ${LINE}`, { decisions: ['DECIDED'], variables: { client: 'VAR-NAME' } })),
        ],
        b: [calls(call('recall', { query: 'EARLIER private sentence' })), { text: 'Ok.' }],
      });
      return rig.run('Go', { chain: 'x' });
    }

    it('shows what would leave, and sends that alone, as the user edited it', async () => {
      const run = await toRelease();
      assert.deepEqual(
        open(run).parts.map(({ text }: any) => text),
        [`BRIEF-NAME; ${MARKER}`, 'DECIDED', 'VAR-NAME', 'team  total\nred   7\n[1 rows]'],
      );
      assert.equal(cloudBytes(), '');
      assert.equal(rig.engine.privacy.isPrivate('.baton/artifacts/sum.csv'), true);
      await answer(run, { choice: 'yes', edits: { brief: 'CLEAN-BRIEF', 'variable:client': 'someone' } });
      await say(run, 'A later turn');
      assert.match(rig.requests('b')[0].text, /Client: someone[\s\S]*red,7[\s\S]*CLEAN-BRIEF[\s\S]*DECIDED/);
      assert.doesNotMatch(cloudBytes(), /NAME|EARLIER-REPLY|48151623/);
    });

    it('sends nothing when the user declines, and the artifact stays private in the next run', async () => {
      const run = await answer(await toRelease(), NO);
      assert.deepEqual([run.state.main.step, cloudBytes()], ['local', '']);
      rig.script({ b: [calls(read('.baton/artifacts/sum.csv')), { text: 'Ok.' }] });
      assert.deepEqual(outcomes(await rig.run('Go', { chain: 'b' })), ['refused']);
    });
  });

  it('heeds a mark that is made while a request is being built', async () => {
    rig.write({ 'late.txt': 'LATE-7731\n' });
    rig.script({ planner: [calls(read('late.txt')), { text: 'Read.' }] });
    const run = await rig.run('Go');
    const { guard, privacy } = rig.engine;
    const refresh = guard.refresh.bind(guard);
    guard.refresh = async () => {
      guard.refresh = refresh;
      await refresh();
      privacy.mark('late.txt');
    };
    await run.send({ text: 'More' });
    await run.settled();
    assert.deepEqual(
      rig.requests('planner').map(({ text }) => text.includes('LATE-7731')),
      [false, true, false],
    );
  });

  it("asks before a private planner's plan goes to a cloud implementer", async () => {
    rig.settings.models = { planner: 'ollama/planner', implementer: 'openai/implementer' };
    rig.script({
      planner: [calls(read('secret/pay.txt')), calls(plan({ summary: 'BORN-OF-PRIVATE-WORK and long enough' }))],
    });
    const run = await rig.run('Go');
    assert.match(open(run).parts[0].text, /BORN-OF-PRIVATE/);
    await answer(run, YES);
    assert.match(cloudBytes(), /BORN-OF-PRIVATE/);
  });

  it("asks before a delegate's private result, and a tainted supervisor's brief, go to a cloud", async () => {
    rig.agent('a', 'delegates: [local]');
    rig.answers.release = NO;
    const delegate = (to: string, brief: string) => calls(call('delegate', { tasks: [{ to, brief }] }));
    rig.script({
      a: [delegate('local', 'Look'), { text: 'Ok.' }],
      local: [calls(read('secret/pay.txt')), delegate('b', 'TAINTED-BRIEF'), { text: 'TAINTED-RESULT' }],
    });
    await rig.run('Go', { chain: 'a' });
    assert.deepEqual(
      rig.asked.map((question: any) => question.parts[0].text),
      ['TAINTED-BRIEF', 'TAINTED-RESULT'],
    );
    assert.doesNotMatch(cloudBytes(), /TAINTED/);
  });

  it("asks for a tainted agent's commands and URLs, whatever was allowed", async () => {
    rig.settings = { ...rig.settings, allow: ['echo'], hosts: ['127.0.0.1'] };
    rig.answers = { command: NO, release: NO };
    rig.script({
      local: [
        calls(shell('echo one')),
        calls(read('secret/pay.txt')),
        calls(shell('echo two'), call('fetch_url', { url: `${rig.server.url}/x` })),
        { text: 'Ok.' },
      ],
    });
    assert.deepEqual(outcomes(await rig.run('Go', { chain: 'local' })), ['ok', 'ok', 'refused', 'refused']);
  });

  it('withholds private work across a change of model, and under a mark made later', async () => {
    rig.write({ 'later.txt': 'SHORT-1\n' });
    rig.script({ local: [calls(read('later.txt')), { text: 'ABOUT-IT' }] });
    const run = await rig.run('Go', { chain: 'local' });
    rig.engine.privacy.mark('later.txt');
    run.configure({ models: { local: 'openai/model' } });
    await say(run, 'And now?');
    assert.match(cloudBytes(), /And now\?/);
    assert.doesNotMatch(cloudBytes(), /SHORT-1|ABOUT-IT/);
  });

  it('lets nothing leave under Local only', async () => {
    rig.write({ '.baton/config.yaml': 'local_only: true\n' });
    rig.settings.hosts = ['127.0.0.1'];
    await assert.rejects(rig.run('Go'), /Local only/i);
    rig.agent('a', 'model: ollama/a\ntools: [fetch_url]');
    rig.script({ a: [calls(call('fetch_url', { url: `${rig.server.url}/page` })), { text: 'Ok.' }] });
    assert.deepEqual(outcomes(await rig.run('Go', { chain: 'a' })), ['refused']);
    assert.deepEqual(
      rig.server.traffic.filter(({ path }) => !path.startsWith('/api/')),
      [],
    );
  });

  it('prepares data on the local model, and hands the released table on with no upload', async () => {
    rig.write({ 'secret/sales.csv': 'id;team;amount\nagent-007;red;1,5\nagent-008;red;2,5\n' });
    rig.settings.models = { default: 'openai/model', other: 'ollama/local' };
    rig.answers.release = YES;
    const sql = 'SELECT team, sum(amount) AS total FROM data GROUP BY team';
    rig.script({
      local: [
        calls(call('query_data', { path: 'secret/sales.csv', sql, save_as: 'totals' })),
        { text: 'Saved totals.' },
      ],
      model: [calls(call('query_data', { path: 'secret/sales.csv', sql })), { text: 'Red.' }],
    });
    const run = await rig.run('Who sold most?', { chain: 'analysis' });
    assert.deepEqual([outcomes(run), events(run, 'tool_result')[0].table?.rows], [['ok', 'refused'], [['red', '4']]]);
    assert.match(rig.requests('model')[0].text, /red,4/);
    assert.doesNotMatch(cloudBytes(), /agent-007/);
  });

  it('fetches only hosts that the user allows, judged again at a redirect', async () => {
    const seen: string[] = [];
    const site = createServer((request, response) => {
      seen.push(request.url!);
      if (request.url === '/away') response.writeHead(302, { location: `http://localhost:${port}/other` }).end();
      else response.writeHead(200, { 'content-type': 'text/plain' }).end('PAGE-TEXT');
    });
    await new Promise<void>((resolve) => site.listen(0, '127.0.0.1', resolve));
    const { port } = site.address() as AddressInfo;
    rig.agent('a', 'tools: [fetch_url]');
    rig.settings.hosts = [`127.0.0.1:${port}`];
    rig.answers.host = NO;
    const fetch = (path: string) => call('fetch_url', { url: `http://127.0.0.1:${port}${path}` });
    rig.script({
      a: [calls(fetch('/page'), fetch('/away'), fetch(`/?q=${encodeURIComponent(LINE)}`)), { text: 'Ok.' }],
    });
    const run = await rig
      .run({ text: 'Go', references: [{ kind: 'url', target: `http://127.0.0.1:${port}/attached` }] }, { chain: 'a' })
      .finally(() => site.close());
    assert.deepEqual(
      [outcomes(run), seen],
      [
        ['ok', 'refused', 'refused'],
        ['/attached', '/page', '/away'],
      ],
    );
    assert.match(rig.requests('a')[0].text, /PAGE-TEXT/);
  });

  describe('with an MCP server', () => {
    beforeEach(() => {
      const args = [require.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'), rig.folder];
      rig.write({ '.mcp.json': JSON.stringify({ mcpServers: { fs: { command: process.execPath, args } } }) });
      rig.agent('a', 'tools: [fs/read_text_file, fs/write_file]');
    });
    const tool = (name: string, path: string, more = {}) =>
      call(`fs__${name}`, { path: join(rig.folder, path), ...more });

    it('starts it only after consent to its command', async () => {
      const run = await rig.run('Go', { chain: 'a' });
      assert.match(open(run).detail, /server-filesystem/);
      await answer(run, NO);
      assert.deepEqual(rig.requests('a')[0].tools, []);
    });

    it('offers the granted tools alone, through the permit step and the gate', async () => {
      rig.answers.trust = YES;
      rig.script({
        a: [
          calls(
            tool('read_text_file', 'a.ts'),
            tool('read_text_file', 'secret/pay.txt'),
            tool('list_directory', '.'),
            tool('write_file', 'x.txt', { content: LINE }),
            tool('write_file', 'y.txt', { content: 'fine' }),
          ),
          { text: 'Ok.' },
        ],
      });
      const run = await rig.run('Go', { chain: 'a' });
      assert.deepEqual(
        [outcomes(run), run.state.changes.map(({ path }) => path)],
        [['ok', 'refused', 'refused', 'error', 'ok'], ['y.txt']],
      );
    });
  });
});
