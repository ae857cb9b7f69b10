import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type CommandOptions, runCommand } from '../../src/commands/process';
import type { Policy } from '../../src/commands/sandbox/policy';
import { needsSandbox } from './support';

describe('one command in the sandbox', () => {
  const system = needsSandbox();
  let base: string;
  let cwd: string;
  beforeEach(() => {
    base = realpathSync(mkdtempSync(join(tmpdir(), 'baton-sandbox-')));
    cwd = join(base, 'a folder, with: odd "marks"');
    mkdirSync(join(cwd, 'config'), { recursive: true });
    writeFileSync(join(cwd, 'config/key'), 'secret');
  });
  afterEach(() => rmSync(base, { recursive: true, force: true }));

  const run = (command: string, policy: Partial<Policy> = {}, options: Partial<CommandOptions> = {}) =>
    runCommand({
      command,
      cwd,
      timeoutMs: 60_000,
      signal: new AbortController().signal,
      secrets: [],
      sandbox: { kind: 'work', system: system(), store: join(base, 'store'), group: base, folders: [cwd], ...policy },
      ...options,
    });

  it('leaves the workspace as it was after a look, with overlays and without', async () => {
    for (const overlays of new Set([system().overlays, false])) {
      const { exitCode, denied } = await run('rm -r config', { kind: 'look', system: { ...system(), overlays } });
      assert.deepEqual([exitCode === 0, denied?.map(({ kind }) => kind)], [overlays, ['write']]);
      assert.deepEqual(readdirSync(join(cwd, 'config')), ['key']);
    }
  });

  it('names what a look wrote, but not the caches of its tools', async function () {
    if (!system().overlays) this.skip();
    const caches = 'mkdir .pytest_cache config/__pycache__; touch .pytest_cache/v config/__pycache__/a.pyc';
    assert.deepEqual((await run(caches, { kind: 'look' })).denied, []);
    assert.deepEqual((await run(`${caches} config/z; mkdir empty`, { kind: 'look' })).denied?.[0].paths?.sort(), [
      join(cwd, 'config/z'),
      join(cwd, 'empty'),
    ]);
  });

  it('lets files move and link across the folders above a private file', async () => {
    const command = "touch a && ln a config/b && node -e \"fs.renameSync('a', 'config/c')\" && ! mv config other";
    assert.equal((await run(command, { hidden: [join(cwd, 'config/key')] })).exitCode, 0);
  });

  it('gives a stopped command time to tidy up', async () => {
    const stop = new AbortController();
    const script = 'sh -c \'trap "echo tidy >done; exit" TERM; echo ready; while :; do sleep 0.05; done\'; true';
    const { exitCode } = await run(script, {}, { signal: stop.signal, onRawOutput: () => stop.abort() });
    assert.deepEqual([exitCode, readFileSync(join(cwd, 'done'), 'utf8')], [null, 'tidy\n']);
  });

  it('does not pass off a sandbox that could not start as a command that failed', async () => {
    await assert.rejects(run('true', {}, { cwd: join(cwd, 'missing') }), /sandbox could not start.*missing/);
  });

  it('keeps the loader’s variables from the programs that run outside it', async () => {
    const { output } = await run('echo $LD_PRELOAD', {}, { env: { LD_PRELOAD: 'planted.so' } });
    // The loader complains once for each program that it starts: here, the two shells inside.
    assert.equal(output.match(/cannot be preloaded/g)?.length, 2);
    assert.match(output, /^planted.so$/m);
  });
});
