import assert from 'node:assert/strict';
import { mock } from 'node:test';
import type { Provider } from '../../src/core/model';
import { addressOf, isLoopback } from '../../src/models/http/endpoint';
import { type PullProgress, pullModel } from '../../src/models/ollama-pull';
import { callsOf, failure, user, useRig } from './rig';

const CLOUDY = { models: ['here', 'alias', 'big:cloud', 'gpt-oss:120b-cloud'], remote: ['alias'] };

describe('Ollama', () => {
  const { rig } = useRig();

  it('gets the smaller of its maximum and the setting as its context size', async () => {
    const { ask, last, models, settings } = await rig({ windows: { planner: 8192 } });
    const sizes = async (model: string) => {
      await ask(model);
      return [(await models.info(model)).window, (last().body.options as any).num_ctx];
    };
    assert.deepEqual(
      [await sizes('ollama/planner'), await sizes('ollama/model')],
      [
        [8192, 8192],
        [32_768, 32_768],
      ],
    );
    settings.ollamaContext = 4096;
    assert.deepEqual(await sizes('ollama/planner'), [4096, 4096]);
    assert.deepEqual([last().body.truncate, last().body.shift], [false, false]);
  });

  it('is never sent a 9,000-token handoff for a window of 4,096', async () => {
    const { server, ask } = await rig({ windows: { model: 4096 } });
    const error = await failure(ask('ollama/model', { messages: [user('KEEP-7731'), user('word '.repeat(7200))] }));
    assert.deepEqual([error.code, server.traffic.map(({ path }) => path)], ['overflow', ['/api/show']]);
  });

  it('counts no cloud model as local, even when its endpoint is marked', async () => {
    const { models, settings } = await rig(CLOUDY);
    settings.local = ['ollama'];
    const infos = await Promise.all(CLOUDY.models.map((name) => models.info(`ollama/${name}`)));
    assert.deepEqual(
      infos.map(({ local }) => local),
      [true, false, false, false],
    );
  });

  it('notices when a local name has been pointed at the cloud', async () => {
    const remote: string[] = [];
    const { models } = await rig({ remote });
    assert.equal((await models.info('ollama/model')).local, true);
    remote.push('model');
    const later = Date.now() + 30_001;
    const clock = mock.method(Date, 'now', () => later);
    assert.equal((await models.info('ollama/model').finally(() => clock.mock.restore())).local, false);
  });

  it('reads its address in each form that OLLAMA_HOST takes', () => {
    const read = (url: string) => addressOf('ollama', { url }, undefined).url;
    for (const form of ['127.0.0.1', '0.0.0.0', ':11434', '0.0.0.0:11434', ' http://127.0.0.1:11434/ '])
      assert.equal(read(form), 'http://127.0.0.1:11434');
    for (const near of ['localhost', '[::1]:80', '[::]', '127.1']) assert.ok(isLoopback(read(near)), near);
    for (const far of ['192.0.2.1', 'localhost.example', '127.0.0.1.example', 'http://127.0.0.1@example.invalid'])
      assert.ok(!isLoopback(read(far)), far);
  });

  it('pulls a model with progress, and names one that does not exist', async () => {
    const { server, models } = await rig({ pullable: ['small:1b'] });
    const seen: PullProgress[] = [];
    const { signal } = new AbortController();
    await pullModel(server.url, 'small:1b', (progress) => seen.push(progress), signal);
    assert.deepEqual(
      seen.map(({ completed }) => completed),
      [0, 0, 400, 1000, 1000, 1000],
    );
    assert.ok((await models.list('ollama')).includes('ollama/small:1b'));
    assert.equal((await failure(pullModel(server.url, 'nonesuch', () => {}, signal))).code, 'unknown_model');
    await assert.rejects(
      pullModel(server.url, 'small:1b', () => {}, AbortSignal.abort()),
      { name: 'AbortError' },
    );
  });
});

describe('local only', () => {
  const { rig } = useRig();

  it('sends nothing at all to other providers, loopback or not', async () => {
    const { server, ask, models, settings } = await rig();
    settings.localOnly = true;
    for (const provider of ['openai', 'anthropic', 'chat', 'vscode'])
      for (const work of [
        () => models.list(provider),
        () => models.info(`${provider}/model`),
        () => ask(`${provider}/model`),
      ])
        assert.equal((await failure(work())).code, 'local_only');
    assert.deepEqual(server.traffic, []);
    settings.local = ['chat'];
    assert.equal((await ask('chat/model')).text, 'Done.');
  });

  it("hides and refuses Ollama's cloud models, also one that was in use", async () => {
    const { server, ask, models, settings } = await rig(CLOUDY);
    await ask('ollama/alias');
    settings.localOnly = true;
    for (const name of CLOUDY.models.slice(1)) assert.equal((await failure(ask(`ollama/${name}`))).code, 'local_only');
    assert.deepEqual([await models.list('ollama'), server.requests.length], [['ollama/here'], 1]);
  });
});

describe("the editor's own models", () => {
  const { rig } = useRig();
  const usage = { input: 9, output: 1, cacheRead: 0, cacheWrite: 0 };
  const editorModels: Provider = {
    list: async () => ['vendor/family'],
    describe: async () => ({ local: false, url: 'vscode', window: 64_000, maxOutput: 4096, vision: false }),
    complete: async ({ model }) =>
      model === 'waiting'
        ? new Promise(() => {})
        : { text: model, calls: [{ id: 'call_1', name: 'read_file', arguments: "{path: 'a'}" }], stop: 'end', usage },
  };

  it('are listed, described and called like the others, at an unknown price', async () => {
    const { ask, models } = await rig({ editorModels });
    assert.deepEqual(await models.list('vscode'), ['vscode/vendor/family']);
    const reply = await ask('vscode/vendor/family');
    assert.deepEqual([reply.text, callsOf(reply)], ['vendor/family', [['read_file', { path: 'a' }]]]);
    assert.match(reply.calls[0]!.id, /^[a-zA-Z0-9]{9}$/);
    assert.equal(await models.cost(await models.info('vscode/vendor/family'), usage), null);
  });

  it('stop while the editor is still waiting', async () => {
    const { ask } = await rig({ editorModels });
    await assert.rejects(ask('vscode/waiting', {}, { signal: AbortSignal.timeout(5) }), { name: 'TimeoutError' });
  });
});
