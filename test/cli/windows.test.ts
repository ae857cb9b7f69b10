import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { findProgram } from '../../src/commands/programs';
import { held } from '../chains/rig';
import { scriptedAgent } from '../outside-agents/scripted-agent';
import { sleepingFor } from '../sandbox/support';
import { byModel, call } from '../support/script';
import { ended, useScene } from './scene';

const ALONE = ['--chain', 'implementer', '--model', 'openai/model', '--allow', 'sh', '--json'];
/** These hold no slash, so here they are names that are looked up on PATH. */
const POWERSHELL = 'C:\\Windows\\System32\\WindowsPowerShell\\v1.0\\powershell.exe';
const TASKKILL = 'C:\\Windows\\System32\\taskkill.exe';

/** Lists a script's descendants in the table below. As on Windows, an orphan keeps its parent's id. */
const AS_PARENT = 'export CHILD_OF="$SYSTEM $$ $STARTED"';
/** Prints `PID PARENT STARTED` for each. */
const PROCESS_TABLE = `for file in $(grep -lsz "^CHILD_OF=$SYSTEM " /proc/[0-9]*/environ); do
  pid=$(echo $file | cut -d/ -f3)
  echo $pid $(grep -z ^CHILD_OF= $file | tr -d '\\0' | cut -d' ' -f2,3)
done`;

(process.platform === 'linux' ? describe : describe.skip)('the CLI, with stand-ins for the programs of Windows', () => {
  const scene = useScene();
  const seconds = `600.${process.pid}`;
  let system: string;
  const install = (name: string, script: string) =>
    writeFileSync(join(system, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  async function runScript(script: string, more = {}): Promise<string> {
    scene.write('script.sh', script);
    const calls = [call('run_command', { command: 'sh script.sh', ...more })];
    scene.server.script = byModel({ model: [{ calls }, { text: 'Done.' }] });
    const { events } = ended(await scene.baton('run', 'Go', ...ALONE), 0);
    return events.find(({ type }) => type === 'tool_result')!.text;
  }

  /** Gives what the script printed. The server then refuses its first request, so Baton closes it. */
  async function startMcpServer(script: string): Promise<string> {
    symlinkSync('/bin/sh', join(system, 'sh.exe'));
    const refusal = JSON.stringify({ jsonrpc: '2.0', id: 0, error: { code: 1, message: 'No.' } });
    const args = [
      '-c',
      `${AS_PARENT}; { ${script}; } > "$SYSTEM/notes.log"; read request; echo '${refusal}'; cat > /dev/null`,
    ];
    const notes = { command: join(system, 'sh.exe'), args, env: { SYSTEM: system } };
    scene.write('.mcp.json', JSON.stringify({ mcpServers: { notes } }));
    scene.write('.baton/agents/scribe.md', '---\ndescription: Takes notes\ntools: [notes/add]\n---\nTake notes.\n');
    scene.server.script = () => ({ text: 'Done.' });
    await scene.baton('run', 'Go', '--chain', 'scribe', '--model', 'openai/model', '--trust');
    return readFileSync(join(system, 'notes.log'), 'utf8').trim();
  }

  beforeEach(() => {
    system = realpathSync(mkdtempSync(join(tmpdir(), 'baton-windows-')));
    install('cmd.exe', `${AS_PARENT}; line=\${4#?}; eval "\${line%?}"`);
    install(POWERSHELL, PROCESS_TABLE);
    install(TASKKILL, `${PROCESS_TABLE} | grep " $2 " | cut -d' ' -f1 | xargs kill -9`);
    symlinkSync(rgPath, join(system, 'rg.exe'));
    symlinkSync(findProgram('git')!, join(system, 'git.exe'));
    writeFileSync(join(system, 'blocking.log'), '');
    Object.assign(scene.env, {
      NODE_OPTIONS: `--require ${JSON.stringify(join(__dirname, 'as-windows.cjs'))}`,
      PATH: `${system}${delimiter}${process.env.PATH}`,
      ComSpec: join(system, 'cmd.exe'),
      CD: scene.cwd,
      SYSTEM: system,
      BLOCKING_CALLS: join(system, 'blocking.log'),
    });
  });
  afterEach(() => {
    for (const pid of sleepingFor(seconds)) process.kill(Number(pid), 'SIGKILL');
    rmSync(system, { recursive: true, force: true });
  });

  it('starts commands and MCP servers in the true spelling of a folder that was opened in another case', async () => {
    const [real, opened] = [join(system, 'Shop'), join(system, 'shop')];
    mkdirSync(real);
    symlinkSync(real, opened);
    rmSync(scene.cwd, { recursive: true });
    scene.cwd = scene.env.CD = opened;
    assert.equal(/^In (.*)/m.exec(await runScript('echo "In $CD"'))?.[1], real);
    assert.equal(await startMcpServer('echo "$CD"'), real);
  });

  it('names cmd.exe to the agent, blocks on no program, and ends what a command left behind', async () => {
    assert.match(await runScript(`sleep ${seconds} > /dev/null 2>&1 &\necho Started`), /Started/);
    assert.deepEqual(
      {
        shell: /Commands run in ([\w.]+),/.exec(scene.server.requests[0].text)?.[1],
        blockedOn: readFileSync(join(system, 'blocking.log'), 'utf8'),
        leftBehind: sleepingFor(seconds).length,
      },
      { shell: 'cmd.exe', blockedOn: '', leftBehind: 0 },
    );
  });

  it('ends the whole tree of a background command with the run', async () => {
    assert.match(await runScript(`sleep ${seconds}`, { background: true }), /background/);
    assert.deepEqual(sleepingFor(seconds), []);
  });

  it('ends what an outside agent left behind', async () => {
    const agent = scriptedAgent(join(system, 'agent'));
    agent.play([[{ say: 'Hello.' }]]);
    const flags = ['--acp', `small=sleep ${seconds} > /dev/null 2>&1 & ${agent.command}`, '--model', 'acp/small'];
    ended(await scene.baton('run', 'Go', '--chain', 'implementer', ...flags), 0);
    assert.deepEqual([agent.prompts().length, sleepingFor(seconds)], [1, []]);
  });

  it('ends what the wrapper of an MCP server left behind', async () => {
    assert.match(await startMcpServer(`sleep ${seconds} > /dev/null 2>&1 & echo Started`), /Started/);
    assert.deepEqual(sleepingFor(seconds), []);
  });

  it('leaves a run to the terminal that works on it, though PowerShell fails', async () => {
    install(POWERSHELL, 'exit 1');
    const { reply, reached, release } = held();
    scene.server.script = () => (scene.server.requests.length === 1 ? reply() : { text: 'Taken over.' });
    const first = scene.baton('run', 'Go', ...ALONE);
    await reached;
    const second = await scene.baton('resume').finally(release);
    const { code } = await first;
    assert.match(second.stderr + second.stdout, /Another window or terminal/);
    assert.deepEqual([code, scene.server.requests.length], [0, 1]);
  });
});
