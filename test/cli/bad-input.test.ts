import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { CART_REQUEST } from '../support/cart-job';
import { startModelServer } from '../support/model-server';
import { ended, useScene } from './scene';

describe('bad input to the CLI', () => {
  const scene = useScene();

  const mistakes: [string[], RegExp][] = [
    [[], /Give a command/],
    [['resum'], /Did you mean resume\?/],
    [['run'], /Give a REQUEST/],
    [['run', 'x', '--modle', 'a/b'], /Did you mean --model\?/],
    [['run', 'x', '--model', 'gpt'], /PROVIDER\/MODEL/],
    [['run', 'x', '--model', 'implmenter=openai/model'], /Did you mean "implementer"\?/],
    [['run', 'x', '--max-cost', '1,50'], /--max-cost takes an amount/],
    [['run', 'x', '--price', 'openai/model=1'], /two amounts/],
    [['run', 'x', '--endpoint', 'gate=localhost:1'], /not a URL/],
    [['run', 'x', '--var', 'tone'], /NAME=VALUE/],
    [['run', 'x', '--file', 'nowhere.js'], /no nowhere.js/],
    [['run', 'x', '--model', 'openai/model', '--chain', 'cod'], /code/],
    [['run', 'x', '--model', 'openai/model', '--local-only'], /local/i],
    [['run', 'x'], /--model PROVIDER\/MODEL/],
    [['plan', 'x', '--quick'], /does not take --quick/],
    [['resume', '--stale', 'maybe'], /continue or replan/],
    [['show', '--run', 'nope'], /baton runs lists them/],
    [['implement', 'missing.md'], /no missing.md/],
    [['batch', 'AGENTS.md'], /--agent NAME/],
  ];
  for (const [args, message] of mistakes) {
    it(`says what is wrong with: baton ${args.join(' ')}`, async () => {
      const { stderr, events } = ended(await scene.baton(...args, '--json'), 2, { status: 'failed' });
      assert.match(stderr, message);
      assert.equal(events.length, 1);
      assert.equal(scene.server.requests.length, 0);
    });
  }

  it('names the variable of a missing key', async () => {
    scene.env.ANTHROPIC_API_KEY = undefined;
    assert.match(ended(await scene.baton('run', 'x', '--model', 'anthropic/model'), 2).stderr, /ANTHROPIC_API_KEY/);
  });

  it('keeps the run after a wrong key', async () => {
    scene.env.OPENAI_API_KEY = 'wrong-key-12345';
    const { stdout, stderr } = ended(await scene.baton('run', CART_REQUEST, '--model', 'openai/model', '--json'), 1, {
      error: 'bad_key',
    });
    assert.match(stderr, /OPENAI_API_KEY[^]*baton resume/);
    assert.doesNotMatch(stdout + stderr, /wrong-key-12345/);
    assert.match(ended(await scene.baton('doctor'), 1).stdout, /✗ openai[^]*✓ anthropic/);
    scene.env.OPENAI_API_KEY = scene.server.key;
    ended(await scene.baton('resume', '--yes', '--json'), 0, { verdict: 'clean' });
  });

  it('names a wrong base URL and an unknown model', async () => {
    assert.match(
      ended(await scene.baton('run', 'x', '--model', 'openai/modle', '--json'), 1, { error: 'unknown_model' }).stderr,
      /modle/,
    );
    scene.env.OPENAI_BASE_URL = `${scene.server.urls.openai}/v1`;
    assert.match(
      ended(await scene.baton('run', 'x', '--model', 'openai/model', '--json'), 1, { error: 'bad_url' }).stderr,
      /OPENAI_BASE_URL/,
    );
  });

  it('says that Ollama is not running', async () => {
    const gone = await startModelServer();
    await gone.close();
    scene.env.OLLAMA_HOST = new URL(gone.url).host;
    assert.match(
      ended(await scene.baton('run', 'x', '--model', 'ollama/model', '--json'), 1, { error: 'unreachable' }).stderr,
      /Ollama[^]*OLLAMA_HOST/,
    );
  });

  it('places a fault in a file', async () => {
    scene.write('.baton/agents/odd.md', '---\ndescription: Odd\ntools: [read_fiel]\n---\nRead.\n');
    assert.match((await scene.baton('check')).stdout, /^\.baton\/agents\/odd\.md:3:9: .*read_file/);
    scene.write('.baton/config.yaml', 'limits: [');
    ended(await scene.baton('check', '--json'), 2, { error: 'bad_file' });
    assert.match(ended(await scene.baton('run', 'x', '--model', 'openai/model'), 2).stderr, /config\.yaml:1:\d+/);
  });

  it('checks an MCP file as what it is, and names a misspelt server in an agent', async () => {
    scene.write('.mcp.json', JSON.stringify({ mcpServers: { notes: { command: 'notes' } } }));
    const good = await scene.baton('check', '.mcp.json');
    scene.write('.baton/agents/scribe.md', '---\ndescription: Takes notes\ntools: [ntoes/add]\n---\nTake notes.\n');
    const misspelt = await scene.baton('check');
    scene.write('.vscode/mcp.json', '{ "servers": { "a": ');
    const broken = await scene.baton('check');
    assert.deepEqual(
      [good.code, /no MCP server "\w+"/.exec(misspelt.stdout)?.[0], /not valid JSON/.exec(broken.stdout)?.[0]],
      [0, 'no MCP server "ntoes"', 'not valid JSON'],
    );
  });

  it('has a version, and a manual page with every option of its help', async () => {
    assert.equal(
      ended(await scene.baton('--version'), 0).stdout.trim(),
      JSON.parse(readFileSync('package.json', 'utf8')).version,
    );
    const options = (text: string) => [...new Set(['--help', '--version', ...text.match(/--[a-z][a-z-]+/g)!])].sort();
    assert.deepEqual(
      options(readFileSync('docs/cli.md', 'utf8')),
      options(ended(await scene.baton('--help'), 0).stdout),
    );
  });
});
