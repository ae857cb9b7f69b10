import assert from 'node:assert/strict';
import { call } from '../support/script';
import type { Gateway } from '../support/wires/wire';
import { answered, callsOf, failure, inOrder, user, useRig } from './rig';

const REPLY = {
  thinking: 'Two files matter here.',
  text: 'Reading.',
  calls: [call('read_file', { path: 'a' }), call('read_file', { path: 'b' }), call('handoff')],
};
const CALLS = [
  ['read_file', { path: 'a' }],
  ['read_file', { path: 'b' }],
  ['handoff', {}],
];
/** Each with the window that Baton should find when the model's is 9,000. */
const GATEWAYS: [Gateway, number][] = [
  ['azure', 128_000],
  ['bedrock', 128_000],
  ['dashscope', 128_000],
  ['deepseek', 128_000],
  ['groq', 128_000],
  ['kimi', 128_000],
  ['xai', 128_000],
  ['gemini', 128_000],
  ['litellm', 128_000],
  ['llama.cpp', 9000],
  ['lm-studio', 9000],
  ['mistral', 9000],
  ['ollama', 9000],
  ['openrouter', 9000],
  ['sparse', 128_000],
  ['vllm', 9000],
];

describe('gateways', () => {
  const { rig, rawServer } = useRig();

  async function through(gateway: Gateway, provider: string, options = {}) {
    const all = await rig({ gateway, models: ['model'], windows: { model: 9000 }, script: () => REPLY, ...options });
    all.settings.endpoints[provider] = { url: all.server.urls.chat };
    all.keys[provider] = all.server.key;
    return all;
  }

  for (const [gateway, window] of GATEWAYS) {
    for (const provider of gateway === 'azure' ? ['azure'] : [gateway === 'ollama' ? 'ollama-v1' : gateway, 'chat'])
      it(`${gateway}, named "${provider}", continues a foreign conversation and its own`, async () => {
        const { server, ask, models, retries } = await through(gateway, provider);
        const foreign = gateway === 'bedrock' ? 'openai/model' : 'anthropic/model';
        const messages = [user('Go.'), user('Now.'), ...answered(await ask(foreign)), user('More.')];
        for (let step = 0; step < 2; step++) {
          const reply = await ask(`${provider}/model`, { messages });
          assert.deepEqual([reply.text, reply.thinking, callsOf(reply)], [REPLY.text, REPLY.thinking, CALLS]);
          assert.equal(reply.usage.estimated, gateway === 'sparse' || undefined);
          messages.push(...answered(reply));
        }
        await ask(`${provider}/model`, { messages, tools: [] });
        assert.equal(new Set(server.rejections).size, server.rejections.length, 'each refusal is learned from');
        if (provider !== 'chat' && gateway !== 'llama.cpp') assert.deepEqual(server.rejections, []);
        assert.deepEqual([(await models.info(`${provider}/model`)).window, retries], [window, []]);
      });

    it(`${gateway}'s errors are understood`, async () => {
      const script = inOrder(
        { ...REPLY, fault: { kind: 'error-in-200' } },
        REPLY,
        { fault: { kind: 'quota' } },
        { fault: { kind: 'overflow' } },
      );
      const provider = gateway === 'azure' ? 'azure' : 'chat';
      const { ask, retries } = await through(gateway, provider, { script });
      assert.deepEqual([callsOf(await ask(`${provider}/model`)), retries.length], [CALLS, 1]);
      assert.equal((await failure(ask(`${provider}/model`))).code, 'quota');
      // Where the window is listed, the long request is not even sent, so only the short one meets the gateway's words.
      for (const text of ['Go.', 'word '.repeat(9000)])
        assert.equal((await failure(ask(`${provider}/model`, { messages: [user(text)] }))).code, 'overflow');
      assert.equal((await failure(ask(`${provider}/nonesuch`))).code, 'unknown_model');
    });
  }

  it('gives signed or required reasoning back', async () => {
    for (const [gateway, wanted] of [
      ['openrouter', /"reasoning_details":\[\{[^}]*"text":"Two files matter here\."[^}]*"signature"/],
      ['deepseek', /"reasoning_content":"Two files matter here\."/],
      ['gemini', /"thought_signature":"(?!skip)/],
    ] as const) {
      const { ask, last } = await through(gateway, gateway);
      await ask(`${gateway}/model`, { messages: [user('Go.'), ...answered(await ask(`${gateway}/model`))] });
      assert.match(last().raw, wanted);
    }
  });

  it('learns the window from an overflow, when there is no listing to tell it', async () => {
    for (const gateway of ['gemini', 'xai', 'kimi', 'dashscope'] as const) {
      const { ask, models } = await through(gateway, gateway);
      await failure(ask(`${gateway}/model`, { messages: [user('word '.repeat(9000))] }));
      assert.equal((await models.info(`${gateway}/model`)).window, 9000, gateway);
    }
  });

  it('assumes a small window until LM Studio has loaded the model', async () => {
    const { ask, models } = await through('lm-studio', 'studio', { unloaded: ['model'] });
    assert.equal((await models.info('studio/model')).window, 4096);
    await ask('studio/model');
    assert.equal((await models.info('studio/model')).window, 9000);
  });

  it('gives an Azure deployment its tools and its reasoning together', async () => {
    const { ask, last, server } = await through('azure', 'azure', { models: ['gpt-6.3-astra', 'gpt-4o'] });
    const first = await ask('azure/gpt-6.3-astra', { effort: 'high' });
    await ask('azure/gpt-6.3-astra', { effort: 'high', messages: [user('Go.'), ...answered(first)] });
    assert.deepEqual([last().wire, last().tools.length, (last().body.reasoning as any)?.effort], ['openai', 3, 'high']);
    assert.match(last().raw, /"encrypted_content":"/);
    await ask('azure/gpt-4o', { effort: 'high' });
    assert.deepEqual(server.rejections, []);
  });

  it('uses Chat Completions for an Azure deployment that has no Responses', async () => {
    const { ask, server } = await through('azure', 'azure', { chatOnly: ['model'] });
    for (let step = 0; step < 2; step++) await ask('azure/model');
    assert.deepEqual([server.requests.map(({ wire }) => wire), server.rejections.length], [['chat', 'chat'], 1]);
  });

  for (const [format, wire] of [
    ['responses', 'openai'],
    ['messages', 'anthropic'],
    ['chat', 'chat'],
  ] as const)
    it(`lets any endpoint speak ${format}`, async () => {
      const { ask, last, server, settings, keys, models } = await rig({ script: () => REPLY });
      for (const name of ['mine', 'openai']) {
        settings.endpoints[name] = { url: server.urls[wire], format };
        keys[name] = server.key;
        await ask(`${name}/model`, { messages: [user('Go.'), ...answered(await ask(`${name}/model`))] });
        assert.deepEqual([last().wire, (await models.list(name)).length, server.rejections], [wire, 4, []]);
      }
    });

  it("marks Claude's instructions and newest message for caching, unless the gateway refuses that", async () => {
    for (const [gateway, marks, refusals] of [
      ['litellm', 2, 0],
      ['openrouter', 2, 0],
      ['vllm', 0, 1],
    ] as const) {
      const { ask, last, server } = await through(gateway, 'gw', { models: ['claude-opus-5-6', 'other'] });
      await ask('gw/claude-opus-5-6', { messages: [user('Go.'), ...answered(await ask('gw/claude-opus-5-6'))] });
      const marked = (last().body.messages as object[]).map((one) => JSON.stringify(one).includes('cache_control'));
      assert.deepEqual(
        [marked.filter(Boolean).length, marked.at(-1), server.rejections.length],
        [marks, marks > 0, refusals],
      );
      await ask('gw/other');
      assert.doesNotMatch(last().raw, /cache_control/);
    }
  });

  it("keeps Azure's api-version, and sends the key as api-key alone", async () => {
    const { server, ask, last, settings } = await through('azure', 'azure');
    settings.endpoints.azure = { url: `${server.urls.chat}/?api-version=preview` };
    await ask('azure/model');
    assert.deepEqual(
      [server.traffic.at(-1)!.path, last().headers.authorization],
      ['/chat/v1/responses?api-version=preview', undefined],
    );
  });

  async function replyingWith(answer: (body: any) => [status: number, type: string, body: string]) {
    const all = await rig();
    const { url } = await rawServer(async (request, response) => {
      if (request.method === 'GET') return void response.writeHead(403).end();
      const [status, type, body] = answer(JSON.parse(Buffer.concat(await request.toArray()).toString()));
      response.writeHead(status, { 'content-type': type }).end(body);
    });
    all.settings.endpoints.chat = { url };
    return all;
  }
  const json = (status: number, body: object): [number, string, string] => [
    status,
    'application/json',
    JSON.stringify(body),
  ];
  const whole = (content: string, finish_reason = 'stop') =>
    json(200, { choices: [{ message: { content }, finish_reason }] });

  it('takes a reply in one piece, a refusal, and an error in a JSON 200', async () => {
    assert.equal((await (await replyingWith(() => whole('Hello.'))).ask('chat/model')).text, 'Hello.');
    assert.equal((await (await replyingWith(() => whole('', 'content_filter'))).ask('chat/model')).stop, 'refusal');
    const { ask } = await replyingWith(() => json(200, { error: { code: 402, message: 'No credit.' } }));
    assert.equal((await failure(ask('chat/model'))).code, 'quota');
  });

  it('takes [DONE] for the end when no finish reason comes', async () => {
    const stream = 'data: {"choices":[{"delta":{"content":"Hi"}}]}\r\n\r\ndata: [DONE]\r\n\r\n';
    assert.equal((await (await replyingWith(() => [200, 'text/event-stream', stream])).ask('chat/model')).text, 'Hi');
  });

  it('learns nothing from a refusal that is about this request alone', async () => {
    for (const message of ['Invalid image_url: unsupported image format.', 'No provisioned throughput.']) {
      const { ask, models } = await replyingWith(() =>
        json(400, { error: { message, type: 'invalid_request_error' } }),
      );
      assert.ok((await failure(ask('chat/model'))).message.includes(message.slice(0, -1)));
      assert.equal((await models.info('chat/model')).vision, true);
    }
  });

  it('finds out what a deployment of unknown family does not take', async () => {
    const refusal = (message: string) => json(400, { error: { message } });
    const { ask, retries } = await replyingWith((body) => {
      if (body.max_tokens) return refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.");
      if (body.max_completion_tokens > 2000)
        return refusal('max_tokens is too large. This model supports at most 2000.');
      if (body.temperature) return refusal("Unsupported value: 'temperature' does not support 0.2.");
      if (body.reasoning_effort !== 'none') return refusal('Function tools with reasoning_effort are not supported.');
      return whole(`${body.tools.length} tools`);
    });
    assert.deepEqual([(await ask('chat/model', { temperature: 0.2, effort: 'high' })).text, retries], ['3 tools', []]);
  });
});
