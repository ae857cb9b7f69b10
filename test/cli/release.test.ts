import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CLI } from '../support/cli';
import { call } from '../support/script';
import { ended, useScene } from './scene';

describe('a release at a terminal', () => {
  const scene = useScene();

  it('asks about each of several files', async () => {
    scene.write('.env', 'API_TOKEN=CANARY-12345\n');
    const header = 'description: Reads\ntools: [read_file, save_artifact]\nhandoffs: [planner]';
    scene.write('.baton/agents/reader.md', `---\n${header}\n---\nRead.\n`);
    const saves = ['RAW', 'SUM'].map((name) => call('save_artifact', { name, content: `${name}-TEXT` }));
    scene.server.script = ({ wire, turn }) => {
      if (wire !== 'ollama') return { text: 'Thanks.' };
      if (turn === 0) return { calls: [call('read_file', { path: '.env' })] };
      return { calls: [...saves, call('handoff', { to: 'planner', brief: 'Go on.' })] };
    };
    const models = ['--model', 'openai/planner', '--model', 'reader=ollama/model'];
    ended(await scene.baton('run', 'Look', '--chain', 'reader', ...models), 3);

    const terminal = ['--import', 'data:text/javascript,process.stdin.isTTY=true'];
    const child = spawn(process.execPath, [...terminal, CLI, 'resume'], { cwd: scene.cwd, env: scene.env });
    const answers = ['yes', 'no', 'yes'];
    let printed = '';
    child.stderr.setEncoding('utf8').on('data', (text) => {
      printed += text;
      if (printed.endsWith('[l]ater: ')) child.stdin.write(`${answers.shift() ?? 'later'}\n`);
    });
    assert.deepEqual(await once(child, 'close'), [0, null], printed);
    assert.match(printed, /Release all of \S+RAW\?.*Release all of \S+SUM\?/s);
    const sent = scene.server.requests.at(-1)!.text;
    assert.deepEqual([sent.includes('RAW'), sent.includes('SUM-TEXT')], [false, true]);
  });
});
