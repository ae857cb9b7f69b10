import assert from 'node:assert/strict';
import { useRig } from '../models/rig';
import { call } from '../support/script';
import { ended, useScene } from './scene';

describe('baton doctor --live', () => {
  const scene = useScene();
  const CALLS = { calls: [call('report_status', { status: 'ok' })] };

  it('says so, and makes one tool call to each chosen model', async () => {
    scene.server.script = () => CALLS;
    const models = ['--model', 'mine/model', '--model', 'planner=anthropic/planner', '--model', 'reviewer=mine/model'];
    const mine = ['--endpoint', `mine=${scene.server.urls.openai}`, '--endpoint-format', 'mine=responses'];
    scene.env.MINE_API_KEY = scene.server.key;
    const { stdout, stderr } = ended(await scene.baton('doctor', '--live', ...models, ...mine), 0);
    assert.match(stderr, /one small paid request to each of anthropic\/planner, mine\/model/);
    assert.match(stdout, /Baton \d.*Node \d[^]*✓ live +mine\/model\n.*format responses.*\n.*tokens in/);
    assert.deepEqual(scene.server.requests.map(({ wire }) => wire).sort(), ['anthropic', 'openai']);
  });

  it("prints a service's own error without the key, and fails a model that makes no call", async () => {
    const body = { error: { message: `Region closed for ${scene.server.key}`, code: 'region' } };
    scene.server.script = ({ model }) =>
      model === 'planner' ? { fault: { kind: 'body', status: 503, body } } : { text: 'ok' };
    const { stdout } = ended(
      await scene.baton('doctor', '--live', '--model', 'chat/model', '--model', 'planner=openai/planner'),
      1,
    );
    assert.match(
      stdout,
      /✗ live +openai\/planner[^]*503 region Region closed for …[^]*✗ live +chat\/model[^]*made no tool call/,
    );
    assert.equal(scene.server.requests.length, 2);
  });
});

describe('baton doctor --update-prices', () => {
  const scene = useScene();
  const { rawServer } = useRig();

  it('gives a price to a model that had none, so that a run under a cap does not pause', async () => {
    const model = { id: 'model', match: { equals: 'model' }, prices: { input_mtok: 1, output_mtok: 5 } };
    const table = JSON.stringify([{ id: 'openai', name: 'OpenAI', api_pattern: 'none', models: [model] }]);
    scene.env.BATON_PRICES_URL = (await rawServer((_, response) => response.end(table))).url;
    scene.server.script = () => ({ text: 'Hello.' });
    const { stdout } = ended(await scene.baton('doctor', '--update-prices', '--model', 'openai/model'), 0);
    assert.match(stdout, /prices +downloaded for 1 model/);
    ended(await scene.baton('run', 'Hello', '--model', 'openai/model', '--max-cost', '5'), 0);
  });
});
