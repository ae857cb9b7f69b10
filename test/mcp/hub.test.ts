import assert from 'node:assert/strict';
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { createMcpHub, type McpHub } from '../../src/tools/mcp/hub';
import { processIdentity } from '../../src/commands/process';
import { scratchFolder } from '../data/support';

const FILESYSTEM = require.resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
const EVERYTHING = require.resolve('@modelcontextprotocol/server-everything/dist/index.js');
const UNRULY = join(__dirname, 'unruly-server.cjs');
const MODEL_KEY = 'model-key-CANARY-1';
const { signal } = new AbortController();
const node = (...args: string[]) => ({ command: process.execPath, args });

describe('MCP hub', () => {
  let hub: McpHub;
  let logged: string[];
  const children: ChildProcess[] = [];
  const webServers: http.Server[] = [];
  const environment = { ...process.env };
  afterEach(async () => {
    await hub.close();
    for (const child of children.splice(0)) child.kill('SIGKILL');
    for (const server of webServers.splice(0)) server.close().closeAllConnections();
    for (const name of ['OPENAI_API_KEY', 'BATON_TEST_COPY', 'BATON_TEST_PLAIN']) {
      if (name in environment) process.env[name] = environment[name];
      else delete process.env[name];
    }
  });
  const scratch = scratchFolder();

  const define = (app: object, inputs: object[] = []) =>
    scratch.write('.vscode/mcp.json', JSON.stringify({ inputs, servers: { app } }));
  function open(app: object, more: Partial<Parameters<typeof createMcpHub>[0]> = {}, inputs: object[] = []) {
    define(app, inputs);
    logged = [];
    const roots = [{ name: 'app', path: scratch.path }];
    hub = createMcpHub({ roots, secrets: async () => [MODEL_KEY], log: (line) => logged.push(line), ...more });
  }
  const call = async (tool: string, args = {}) => (await hub.call('app', tool, args, signal)).text;

  async function serveEverything(mode: string) {
    const child = fork(EVERYTHING, [mode], { execArgv: ['-r', join(__dirname, 'on-loopback.cjs')], stdio: 'ignore' });
    children.push(child);
    return { child, origin: `http://127.0.0.1:${(await once(child, 'message'))[0]}` };
  }
  async function serve(listener: http.RequestListener) {
    const server = http.createServer(listener).listen(0, '127.0.0.1');
    webServers.push(server);
    await once(server, 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  }
  async function assertEnds(pid: number) {
    for (let tries = 0; tries < 100 && processIdentity(pid); tries++) await delay(50);
    assert.equal(processIdentity(pid), undefined);
  }

  it('lists and calls the tools of the filesystem server', async () => {
    open(node(FILESYSTEM, '${workspaceFolder}/docs'));
    const note = scratch.write('docs/note.txt', 'high tide');
    const tools = new Map((await hub.tools('app', signal)).map((tool) => [tool.name, tool]));
    assert.deepEqual(tools.get('write_file')?.inputSchema.required, ['path', 'content']);
    assert.equal(await call('read_text_file', { path: note }), 'high tide');
    await call('write_file', { path: note, content: 'low tide' });
    assert.equal(readFileSync(note, 'utf8'), 'low tide');
    assert.equal((await hub.call('app', 'read_text_file', { path: `${note}.gone` }, signal)).isError, true);
    assert.deepEqual(await hub.resources('app', signal), []);
  });

  for (const [mode, path] of [['stdio'], ['streamableHttp', '/mcp'], ['sse', '/sse']]) {
    it(`has the tools and resources of the everything server over ${mode}`, async () => {
      open(path ? { url: (await serveEverything(mode)).origin + path } : node(EVERYTHING, mode));
      assert.ok((await hub.tools('app', signal)).some(({ name }) => name === 'echo'));
      assert.equal(await call('echo', { message: '밀물' }), 'Echo: 밀물');
      assert.match(await call('get-tiny-image'), /\[An image\/png image is not shown\.\]/);
      const [resource] = await hub.resources('app', signal);
      assert.match(await hub.read('app', resource.uri, signal), /Everything Server/);
      await assert.rejects(hub.read('app', 'demo://nothing', signal), { code: 'tool', message: /not found/ });
    });
  }

  it('starts nothing until asked, and then what was listed, not what the file has become', async () => {
    const marker = join(scratch.path, 'started');
    const marking = node('-e', 'require("fs").writeFileSync("started", "")');
    open(node(UNRULY));
    hub.servers();
    define(marking);
    hub.problems();
    const pid = Number(await call('pid'));
    hub.servers();
    assert.equal(existsSync(marker), false);
    await assert.rejects(call('pid'), /could not start: it exited/);
    assert.equal(existsSync(marker), true);
    await assertEnds(pid);
  });

  it('fills in variables, inputs and the env file, and lets no model key through', async () => {
    Object.assign(process.env, {
      OPENAI_API_KEY: 'unlisted-CANARY-2',
      BATON_TEST_COPY: MODEL_KEY,
      BATON_TEST_PLAIN: 'plain',
    });
    scratch.write('.env', `\ufeff# keys\r\nFROM_FILE="a b"\r\nPORT=1\r\nFILE_COPY=${MODEL_KEY}\r\n`);
    const env = {
      A: '${env:OPENAI_API_KEY}',
      B: 'Bearer ${BATON_TEST_COPY}',
      PORT: 8080,
      ASKED: '${input:word}-${input:word}-${input:region}',
      PASSED: '${env:BATON_TEST_PLAIN}',
      BATON_TEST_PLAIN: null,
    };
    const asked: unknown[] = [];
    const input = async (...question: unknown[]) => (asked.push(question) === 1 ? '${env:OPENAI_API_KEY}' : undefined);
    open({ ...node(EVERYTHING), env, envFile: '.env' }, { input }, [
      { id: 'word', description: 'Your word', password: true },
      { id: 'region', default: 'eu' },
    ]);
    const text = await call('get-env');
    const { FROM_FILE, PORT, ASKED, PASSED, BATON_TEST_PLAIN } = JSON.parse(text);
    assert.deepEqual([FROM_FILE, PORT, PASSED, BATON_TEST_PLAIN], ['a b', '8080', 'plain', undefined]);
    assert.equal(ASKED, '${env:OPENAI_API_KEY}-${env:OPENAI_API_KEY}-eu');
    assert.deepEqual(asked, [
      ['word', 'Your word', true],
      ['region', 'region', false],
    ]);
    assert.doesNotMatch(text + logged.join(), /CANARY/);
    assert.match(logged.join(), /not given A, which holds a model key/);
  });

  it('refuses to put a model key in arguments, a URL or a header', async () => {
    process.env.OPENAI_API_KEY = MODEL_KEY;
    let requests = 0;
    const url = await serve((_, response) => response.end(String(++requests)));
    for (const app of [
      node(UNRULY, '--key=${env:OPENAI_API_KEY}'),
      { url: `${url}?k=\${OPENAI_API_KEY}` },
      { url, headers: { Authorization: 'Bearer ${env:OPENAI_API_KEY}' } },
    ]) {
      open(app);
      await assert.rejects(hub.tools('app', signal), { code: 'refused', message: /model keys/ });
    }
    assert.equal(requests, 0);
  });

  it('sends its headers, and explains a refusal', async () => {
    const seen: unknown[] = [];
    const url = await serve((request, response) =>
      response.writeHead(401).end(String(seen.push(request.headers.authorization))),
    );
    open({ url, headers: { Authorization: 'Bearer ${input:token}' } }, { input: async () => 'own-token' });
    await assert.rejects(hub.tools('app', signal), /answered 401.*token in "headers"/);
    assert.deepEqual(seen, ['Bearer own-token']);
  });

  it('names what keeps a server from starting', async () => {
    for (const [app, message] of [
      [{ command: 'baton-no-such-command' }, /"baton-no-such-command" was not found/],
      [{ ...node(UNRULY), cwd: 'gone' }, /gone does not exist/],
      [node('-e', 'console.error("no licence"); process.exit(3)'), /it exited[^]*no licence/],
      [node('${input:token}'), /needs the input "token"/],
      [node('${BATON_UNSET}'), /BATON_UNSET.*not set/],
      [{ url: await serve((request) => request.socket.destroy()) }, /cannot be reached/],
      [
        {
          url: await serve((_, response) =>
            response.setHeader('content-type', 'application/json').end(' '.repeat(11 * 2 ** 20)),
          ),
        },
        /larger than 10 MB/,
      ],
    ] as const) {
      open(app);
      await assert.rejects(hub.tools('app', signal), { code: 'tool', message });
    }
    await assert.rejects(hub.tools('ap', signal), /no MCP server "ap".*app/);
  });

  it('explains a crash without its secrets, and starts again without asking again', async () => {
    let asked = 0;
    open({ ...node(UNRULY), env: { APP_TOKEN: '${input:token}' } }, { input: async () => `app-CANARY-${++asked}` });
    const [first, same] = await Promise.all([call('pid'), call('pid')]);
    assert.equal(first, same);
    await assert.rejects(call('crash'), /stopped unexpectedly[^]*disk on fire, token \*\*\*/);
    assert.notEqual(await call('pid'), first);
    assert.equal(asked, 1);
    assert.doesNotMatch(logged.join(), /CANARY/);
  });

  it('fails a call whose HTTP server dies', async () => {
    const { child, origin } = await serveEverything('streamableHttp');
    open({ url: `${origin}/mcp` });
    await hub.tools('app', signal);
    const failing = assert.rejects(
      call('trigger-long-running-operation', { duration: 100, steps: 1 }),
      /stopped unexpectedly|cannot be reached/,
    );
    await call('echo', { message: 'meanwhile' });
    child.kill('SIGKILL');
    await failing;
  });

  it('bounds the time and size of a call, and cancels one', async () => {
    open(node(UNRULY));
    assert.match(await call('long'), /^a{100000}\n\[10 more characters/);
    await assert.rejects(hub.call('app', 'hang', {}, AbortSignal.timeout(50)), { name: 'TimeoutError' });
    await assert.rejects(call('flood'), /larger than 10 MB/);
    await hub.close();
    open(node(UNRULY), { timeoutMs: 100 });
    await assert.rejects(call('hang'), /did not answer in time/);
  });

  it('ends a server that stays on behind a wrapper', async () => {
    open(
      node('-e', 'require("child_process").spawn(process.execPath, [process.argv[1]], { stdio: "inherit" })', UNRULY),
    );
    const pid = Number(await call('pid'));
    assert.notEqual(processIdentity(pid), undefined);
    await hub.close();
    await assertEnds(pid);
  });

  it('ends a server that is still starting', async () => {
    open(node('-e', 'console.error(process.pid); setTimeout(() => {}, 60000)'));
    const failing = assert.rejects(hub.tools('app', signal), /could not start/);
    while (logged.length === 0) await delay(20);
    await hub.close();
    await failing;
    await assertEnds(Number(logged[0].split(' ').at(-1)));
  });
});
