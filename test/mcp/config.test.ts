import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createMcpHub } from '../../src/tools/mcp/hub';
import { scratchFolder } from '../data/support';

describe('MCP files', () => {
  const scratch = scratchFolder();
  const hub = () => createMcpHub({ roots: [{ name: 'app', path: scratch.path }], secrets: async () => [], log() {} });
  const only = (server: object, inputs: object[] = []) => {
    scratch.write('.vscode/mcp.json', JSON.stringify({ inputs, servers: { one: server } }));
    return hub().servers()[0];
  };
  afterEach(() => {
    delete process.env.BATON_TEST_TOKEN;
    delete process.env.BATON_TEST_TOOL;
  });

  it('has nothing to say without files', () => {
    assert.deepEqual([hub().servers(), hub().problems()], [[], []]);
  });

  it('reads both files as people save them', () => {
    const typed = `\ufeff{\r\n// tools\r\n"servers": { "files": { "command": "npx", "args": ["-y", "a b", 8, "\${workspaceFolder}",], }, },}`;
    scratch.write('.vscode/mcp.json', Buffer.from(typed, 'utf16le'));
    const mcpServers = {
      docs: { type: 'streamable-http', url: '${BATON_UNSET:-https://example.com}/mcp' },
      off: { command: 'x', disabled: true },
    };
    scratch.write('.mcp.json', JSON.stringify({ mcpServers }));
    assert.deepEqual(
      hub()
        .servers()
        .map(({ name, detail }) => [name, detail]),
      [
        ['files', `npx -y "a b" 8 ${scratch.path}\ncwd: ${scratch.path}`],
        ['docs', 'https://example.com/mcp'],
      ],
    );
    assert.deepEqual(hub().problems(), []);
  });

  it('reports each broken entry at its line, and keeps the others', () => {
    const entries = [
      '"good": { "command": "x", "dev": {} }',
      '"none": { "args": [] }',
      '"args": { "command": "x", "args": "-y" }',
      '"pipe": { "url": "unix:///tmp/x" }',
      '"variable": { "command": "${command:pick}" }',
      '"file": { "command": "x", "envFile": "gone.env" }',
    ];
    scratch.write('.vscode/mcp.json', `{ "servers": {\n${entries.join(',\n')} } }`);
    scratch.write('.mcp.json', '{ "mcpServers": { "good": { "command": "y" } } }');
    assert.deepEqual(
      hub()
        .servers()
        .map(({ name }) => name),
      ['good'],
    );
    const expected = [
      /^1 warning .*ignores dev/,
      /^2 error .*"command"/,
      /^3 error .*args.*array/,
      /^4 error .*http/,
      /^5 error .*command:pick/,
      /^6 error .*gone\.env/,
      /^0 warning .*already/,
    ];
    const problems = hub().problems();
    assert.equal(problems.length, expected.length);
    problems.forEach(({ start, severity, message }, at) =>
      assert.match(`${start.line} ${severity} ${message}`, expected[at]),
    );
  });

  it('uses nothing from a file that is not JSON', () => {
    const file = scratch.write('.mcp.json', '{ "mcpServers": {\n "a": { "command": "x" "args": [] } } }');
    assert.deepEqual(hub().servers(), []);
    assert.deepEqual(
      hub()
        .problems()
        .map((problem) => [problem.file, problem.start.line]),
      [[file, 1]],
    );
  });

  it('shows what runs, where and with which variables, but no secret', () => {
    process.env.BATON_TEST_TOKEN = 'CANARY-from-env';
    process.env.BATON_TEST_TOOL = 'runner';
    scratch.write('.env', 'FROM_FILE=CANARY-from-file');
    const { detail } = only({
      command: '${env:BATON_TEST_TOOL}',
      args: [
        '--api-key=CANARY-123',
        '--token',
        'CANARY-456',
        'postgres://me:CANARY@db/x',
        '${env:BATON_TEST_TOKEN}',
        'a\nb',
      ],
      cwd: 'sub',
      envFile: '${workspaceFolder}/.env',
      env: { PLAIN: 'CANARY-literal', PASSED: '${input:word}', NODE_OPTIONS: '--require ./hook.js' },
    });
    assert.deepEqual(detail.split('\n'), [
      'runner --api-key=*** --token *** postgres://me:***@db/x ${env:BATON_TEST_TOKEN} "a\\nb"',
      `cwd: ${join(scratch.path, 'sub')}`,
      'env: FROM_FILE, PLAIN, PASSED (from ${input:word}), NODE_OPTIONS="--require ./hook.js"',
    ]);
    const remote = only({
      url: 'https://example.com/mcp?key=CANARY-789',
      headers: { A: 'CANARY', B: 'Bearer ${BATON_TEST_TOKEN}' },
    });
    assert.equal(remote.detail, 'https://example.com/mcp?key=***\nheaders: A, B (from ${BATON_TEST_TOKEN})');
  });

  it('gives a new hash for each change in what runs, and for nothing else', () => {
    const base = { command: 'x', args: ['${env:BATON_TEST_TOOL}', '${input:a}'], envFile: '.env' };
    scratch.write('.env', 'A=1');
    const hashes = [{}, { command: 'y' }, { args: [] }, { cwd: 'sub' }, { env: { B: '1' } }, { env: { B: '2' } }].map(
      (change) => only({ ...base, ...change }).hash,
    );
    assert.equal(only({ type: 'stdio', ...base }).hash, hashes[0]);
    hashes.push(only(base, [{ id: 'a', default: 'other' }]).hash);
    scratch.write('.env', 'A=2');
    hashes.push(only(base).hash);
    process.env.BATON_TEST_TOOL = 'changed';
    hashes.push(only(base).hash);
    assert.equal(new Set(hashes).size, hashes.length);
  });
});
