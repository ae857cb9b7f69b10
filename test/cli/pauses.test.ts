import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CART_REQUEST, cartScript } from '../support/cart-job';
import { startBaton } from '../support/cli';
import { byModel, call } from '../support/script';
import { ended, useScene } from './scene';

const MODEL = ['--model', 'openai/model'];
const agent = (fields: string) => `---\ndescription: A test agent\n${fields}\n---\nDo the task.\n`;

describe('pausing and going on in the CLI', () => {
  const scene = useScene();

  it('takes a message as the answer to a question, and another as a follow-up', async () => {
    scene.server.script = byModel({
      model: [{ calls: [call('ask_user', { question: 'Half up?', options: ['yes', 'no'] })] }, { text: 'Noted.' }],
    });
    assert.match(
      ended(await scene.baton('run', 'Round', ...MODEL, '--json'), 3, { waiting_for: 'question' }).stderr,
      /Half up\?/,
    );
    ended(await scene.baton('resume', '--yes', '--json'), 3, { waiting_for: 'question' });
    ended(await scene.baton('resume', 'Half even', '--json'), 0, { status: 'done' });
    scene.input = '\ufeffAnd taxes?\r\n';
    ended(await scene.baton('resume', '-', '--file', 'src/cart.js:11-13'), 0);
    assert.match(scene.server.requests.at(-1)!.text, /Half even[^]*And taxes\?/);
    assert.match(scene.server.requests.at(-1)!.text, /items\.reduce/);
  });

  it('pauses at a cap for want of a price, then of money', async () => {
    const limit = { status: 'paused', waiting_for: 'limit' };
    ended(await scene.baton('run', CART_REQUEST, ...MODEL, '--max-cost', '0.001', '--json'), 3, limit);
    ended(await scene.baton('resume', '--price', 'openai/model=10,50', '--json'), 3, limit);
    ended(await scene.baton('resume', '--yes', '--json'), 3, limit);
    assert.equal(scene.server.requests.length, 0);
    ended(await scene.baton('resume', '--max-cost', '5', '--yes', '--json'), 0, { verdict: 'clean' });
  });

  it('pauses in a rut and in a circle, until a message comes', async () => {
    scene.write('.baton/agents/ping.md', agent('tools: []\nhandoffs: [pong]'));
    scene.write('.baton/agents/pong.md', agent('tools: []\nhandoffs: [ping]'));
    const until = (calls: ReturnType<typeof call>[]) => (request: { text: string }) =>
      request.text.includes('Enough') ? { text: 'Stopping.' } : { calls };
    scene.server.script = until([call('read_file', { path: 'missing.js' })]);
    ended(await scene.baton('run', 'Go', ...MODEL, '--json'), 3, { waiting_for: 'rut' });
    ended(await scene.baton('resume', '--json'), 3, { waiting_for: 'rut' });
    ended(await scene.baton('resume', 'Enough', '--json'), 0, { status: 'done' });
    scene.server.script = (request) =>
      until([call('handoff', { to: request.model === 'planner' ? 'pong' : 'ping', brief: 'Yours.' })])(request);
    ended(await scene.baton('run', 'Go', '--chain', 'ping', ...MODEL, '--model', 'ping=openai/planner', '--json'), 3, {
      waiting_for: 'circle',
    });
    ended(await scene.baton('resume', 'Enough', '--json'), 0, { status: 'done' });
  });

  it('asks once before writes that no plan covers', async () => {
    scene.write('.baton/agents/scribe.md', agent('tools: [write_file]'));
    scene.server.script = byModel({
      model: [{ calls: [call('write_file', { path: 'a.txt', content: 'a' })] }, { text: 'Written.' }],
    });
    ended(await scene.baton('run', 'Write', '--chain', 'scribe', ...MODEL, '--json'), 3, { waiting_for: 'approval' });
    assert.ok(!existsSync(join(scene.cwd, 'a.txt')));
    ended(await scene.baton('resume', '--yes'), 0);
    assert.equal(scene.read('a.txt'), 'a');
  });

  it('lets a workspace file replace a preset only with --trust, and only that once', async () => {
    scene.write('.baton/agents/planner.md', agent('tools: [submit_plan]').replace('Do the task', 'OWN-PLANNER'));
    scene.server.script = () => ({ text: 'Hello.' });
    for (const flags of [['--yes'], ['--trust'], []]) ended(await scene.baton('run', 'Hi', ...MODEL, ...flags), 0);
    assert.deepEqual(
      scene.server.requests.map(({ system }) => system.includes('OWN-PLANNER')),
      [false, true, false],
    );
  });

  it('stops on Ctrl-C, and goes on from there', async () => {
    const { child, finished } = startBaton(['run', CART_REQUEST, ...MODEL, '--yes', '--json'], scene);
    scene.server.script = (request) => {
      if (request.tools.includes('submit_plan')) return cartScript(request);
      child.kill('SIGINT');
      return new Promise(() => {});
    };
    assert.match(ended(await finished, 130, { status: 'paused' }).stderr, /Stopped. To go on: baton resume/);
    scene.server.script = cartScript;
    ended(await scene.baton('resume', '--json'), 0, { verdict: 'clean' });
  });

  it('stops quietly when nobody reads its output', async () => {
    const { child, finished } = startBaton(['run', CART_REQUEST, ...MODEL, '--yes', '--json'], scene);
    child.stdout.destroy();
    assert.doesNotMatch(ended(await finished, 3).stderr, /EPIPE|\n +at /);
    ended(await scene.baton('resume', '--yes', '--json'), 0, { verdict: 'clean' });
  });
});
