import assert from 'node:assert/strict';
import Anthropic from '@anthropic-ai/sdk';
import { Ollama } from 'ollama';
import OpenAI from 'openai';
import { call, type Wire } from '../support/script';
import type { Gateway } from '../support/wires/wire';
import { useRig } from './rig';

const PATHS = { openai: '/responses', anthropic: '/v1/messages', chat: '/chat/completions', ollama: '/api/chat' };
const hi = { role: 'user', content: 'Hi' } as const;
const VALID = {
  openai: { input: [hi], store: false },
  anthropic: { messages: [hi], max_tokens: 2000 },
  chat: { messages: [hi] },
  ollama: { messages: [hi] },
};
const open = { type: 'object', properties: { a: { type: 'string' } } };
const from = (role: string, ...content: object[]) => ({ role, content });
const use = { type: 'tool_use', id: 'a', name: 'f', input: {} };
const result = { type: 'tool_result', tool_use_id: 'a', content: 'x' };
const text = (words: string, more = {}) => ({ type: 'text', text: words, ...more });
const marked = (ttl?: string) => text('x', { cache_control: { type: 'ephemeral', ttl } });
const functionCall = { type: 'function_call', call_id: 'a', name: 'f', arguments: '{}' };
const output = { type: 'function_call_output', call_id: 'a', output: 'x' };
const reasoning = { type: 'reasoning', id: 'rs_1', summary: [] };
const called = (id = 'a', json: unknown = '{}') => ({
  role: 'assistant',
  tool_calls: [{ id, type: 'function', function: { name: 'f', arguments: json } }],
});
const toolSaid = { role: 'tool', tool_call_id: 'a', content: 'x' };
const chatTools = (parameters: object = open) => [{ type: 'function', function: { name: 'f', parameters } }];

const BAD: [Wire, RegExp, object, Gateway?][] = [
  ['anthropic', /without `tool_result`/, { messages: [hi, from('assistant', use), hi] }],
  ['anthropic', /without `tool_result`/, { messages: [hi, from('assistant', use), from('user', text('x'), result)] }],
  ['anthropic', /unexpected `tool_use_id`/, { messages: [from('user', result)] }],
  ['anthropic', /tool_use.id/, { messages: [hi, from('assistant', { ...use, id: 'a.b' }), hi] }],
  ['anthropic', /must be unique/, { messages: [hi, from('assistant', use, use), hi] }],
  ['anthropic', /dictionary/, { messages: [hi, from('assistant', { ...use, input: '{}' }), hi] }],
  [
    'anthropic',
    /is_error/,
    { messages: [hi, from('assistant', use), from('user', { ...result, content: '', is_error: true })] },
  ],
  ['anthropic', /non-empty content/, { messages: [from('user')] }],
  ['anthropic', /non-whitespace/, { messages: [from('user', text(' \n'))] }],
  ['anthropic', /not valid JSON/, { messages: [from('user', text('cut \ud83d'))] }],
  ['anthropic', /temperature: Extra/, { temperature: 1 }],
  ['anthropic', /forced tool/, { tool_choice: { type: 'any' } }],
  ['anthropic', /max_tokens: Field/, { max_tokens: undefined }],
  ['anthropic', /prefill/, { messages: [hi, from('assistant', text('So'))] }],
  ['anthropic', /enabled" is not/, { thinking: { type: 'enabled', budget_tokens: 1024 } }],
  ['anthropic', /disabled" is not/, { thinking: { type: 'disabled' } }],
  ['anthropic', /1024/, { model: 'claude-haiku-4-5', thinking: { type: 'enabled', budget_tokens: 500 } }],
  [
    'anthropic',
    /greater than `thinking/,
    { model: 'claude-haiku-4-5', thinking: { type: 'enabled', budget_tokens: 2000 } },
  ],
  [
    'anthropic',
    /must start with a thinking/,
    {
      model: 'claude-haiku-4-5',
      thinking: { type: 'enabled', budget_tokens: 1024 },
      messages: [hi, from('assistant', use), from('user', result)],
    },
  ],
  ['anthropic', /signature: Field/, { messages: [hi, from('assistant', { type: 'thinking', thinking: 'x' }), hi] }],
  ['anthropic', /misplaced "system"/, { messages: [{ role: 'system', content: 'x' }, hi] }],
  ['anthropic', /maximum of 4/, { system: Array.from({ length: 5 }, () => marked()) }],
  ['anthropic', /ttl='1h'/, { system: [marked(), marked('1h')] }],
  ['anthropic', /tools.name/, { tools: [{ name: 'a/b', input_schema: open }] }],
  ['anthropic', /union/, { tools: [{ name: 'f', input_schema: { ...open, anyOf: [] } }] }],
  ['anthropic', /additionalProperties/, { tools: [{ name: 'f', strict: true, input_schema: open }] }],
  ['openai', /No tool call found/, { input: [hi, output] }],
  ['openai', /No tool output found/, { input: [hi, functionCall] }],
  ['openai', /too long/, { input: [hi, { ...functionCall, call_id: 'a'.repeat(65) }] }],
  ['openai', /'input_text'/, { input: [hi, from('assistant', { type: 'input_text', text: 'x' }), hi] }],
  ['openai', /below minimum/, { max_output_tokens: 15 }],
  ['openai', /tools.name/, { tools: chatTools() }],
  ['openai', /additionalProperties/, { tools: [{ type: 'function', name: 'f', parameters: open }] }],
  ['openai', /not persisted/, { input: [hi, reasoning, hi] }],
  ['openai', /could not be verified/, { input: [hi, { ...reasoning, encrypted_content: 'x' }, hi] }],
  ['openai', /required 'reasoning'/, { input: [hi, { ...functionCall, id: 'fc_1r0' }, output] }],
  ['openai', /'temperature'/, { temperature: 0 }],
  ['openai', /'minimal'/, { reasoning: { effort: 'minimal' } }],
  ['openai', /'none'/, { model: 'gpt-6-astra', reasoning: { effort: 'none' } }],
  ['openai', /Unknown parameter/, { messages: [] }],
  ['openai', /tool_choice/, { tool_choice: 'auto' }],
  ['chat', /followed by tool messages/, { messages: [hi, called(), hi] }],
  ['chat', /preceding 'tool_calls'/, { messages: [hi, toolSaid] }],
  ['chat', /empty array/, { messages: [hi, { role: 'assistant', content: 'x', tool_calls: [] }, hi] }],
  ['chat', /too long/, { messages: [hi, called('a'.repeat(41))] }],
  ['chat', /'content' or 'tool_calls'/, { messages: [hi, { role: 'assistant', content: null }, hi] }],
  ['chat', /stream_options/, { stream_options: { include_usage: true } }],
  ['chat', /at most 128/, { tools: Array.from({ length: 129 }, () => chatTools()[0]) }],
  ['chat', /max_completion_tokens/, { model: 'gpt-6-astra', max_tokens: 100 }],
  ['chat', /Function tools with reasoning/, { model: 'gpt-6-astra', tools: chatTools() }],
  ['chat', /thought_signature/, { messages: [hi, called(), toolSaid] }, 'gemini'],
  ['chat', /passed back/, { messages: [hi, called(), toolSaid] }, 'deepseek'],
  ['chat', /length 9/, { messages: [hi, called(), toolSaid] }, 'mistral'],
  ['chat', /without `tools=`/, { messages: [hi, called(), toolSaid] }, 'litellm'],
  ['chat', /must alternate/, { messages: [hi, hi] }, 'llama.cpp'],
  ['chat', /at the beginning/, { messages: [hi, { role: 'system', content: 'x' }] }, 'llama.cpp'],
  ['chat', /invalid tool call arguments/, { messages: [hi, called('a', '{"a'), toolSaid] }, 'ollama'],
  ['ollama', /not found/, { model: 'other' }],
  ['ollama', /does not support tools/, { model: 'tiny', tools: chatTools() }],
  ['ollama', /does not support thinking/, { model: 'tiny', think: true }],
  ['ollama', /invalid think/, { think: 'none' }],
  ['ollama', /unmarshal string/, { messages: [hi, called()] }],
  ['ollama', /unmarshal array/, { messages: [from('user', text('x'))] }],
  ['ollama', /unmarshal bool/, { tools: chatTools({ type: 'object', properties: { a: true } }) }],
  ['ollama', /exceeds the context/, { truncate: false, messages: [{ role: 'user', content: 'x'.repeat(20_000) }] }],
];

describe('the strict model server', () => {
  const { rig } = useRig();
  const script = () => ({ thinking: 'Let me see.', text: 'Reading it now.', calls: [call('f', { a: 'b' })] });

  async function start(gateway?: Gateway) {
    const models = ['model', 'other-model', 'tiny', 'claude-haiku-4-5', 'gpt-6-astra'];
    const { server } = await rig({ gateway, models, capabilities: { tiny: [] }, script });
    const post = (wire: Wire, body: object) =>
      fetch(server.urls[wire] + PATHS[wire], {
        method: 'POST',
        headers: { authorization: `Bearer ${server.key}`, 'anthropic-version': '2023-06-01' },
        body: JSON.stringify({ model: 'model', ...VALID[wire], ...body }),
      });
    return { server, post };
  }

  for (const [wire, complaint, body, gateway] of BAD)
    it(`${gateway ?? wire} refuses with ${complaint}`, async () => {
      const { server, post } = await start(gateway);
      assert.equal((await post(wire, {})).status, 200);
      assert.match(String((await post(wire, body)).status), /^40[04]$/);
      assert.match(server.rejections.join(), complaint);
      assert.equal(server.requests.length, 1);
    });

  it("binds Anthropic's thinking to its text, model and prefix", async () => {
    const { server, post } = await start();
    const { content } = (await (await post('anthropic', {})).json()) as any;
    const results = from('user', { ...result, tool_use_id: content[2].id });
    const messages = [hi, from('assistant', ...content), results];
    const edited = from('assistant', { ...content[0], thinking: 'Other.' }, ...content.slice(1));
    assert.equal((await post('anthropic', { messages })).status, 200);
    await post('anthropic', { messages, model: 'other-model' });
    await post('anthropic', { messages: [hi, edited, results] });
    await post('anthropic', { messages, system: 'New rules.' });
    assert.match(
      server.rejections.join('\n'),
      /Invalid `signature`.*\n.*Invalid `signature`.*\n.*different conversation/,
    );
  });

  it("binds OpenAI's reasoning to its model and to the item after it", async () => {
    const { server, post } = await start();
    const { output: items } = (await (await post('openai', {})).json()) as any;
    const input = [hi, ...items, { ...output, call_id: items[2].call_id }];
    assert.equal((await post('openai', { input })).status, 200);
    await post('openai', { input, model: 'other-model' });
    await post('openai', { input: [hi, items[0], hi] });
    assert.match(server.rejections.join('\n'), /could not be verified.*\n.*required following item/);
  });

  it('drops old messages silently, as Ollama does by default', async () => {
    const { server, post } = await start();
    await post('ollama', { messages: [{ role: 'user', content: 'KEEP '.repeat(4000) }, hi] });
    assert.ok(!server.requests[0]!.text.includes('KEEP'));
  });

  it("streams what each SDK's own helper can put together", async () => {
    const { server } = await start();
    const { key: apiKey, urls } = server;
    const request = { model: 'model', messages: [hi] };
    const response = await new OpenAI({ apiKey, baseURL: urls.openai }).responses
      .stream({ model: 'model', input: 'Hi' })
      .finalResponse();
    assert.deepEqual(
      response.output.map((item) => item.type),
      ['reasoning', 'message', 'function_call'],
    );
    const message = await new OpenAI({ apiKey, baseURL: urls.chat }).chat.completions.stream(request).finalMessage();
    assert.deepEqual(message.tool_calls?.[0]?.function, { name: 'f', arguments: '{"a":"b"}' });
    const { content } = await new Anthropic({ apiKey, baseURL: urls.anthropic }).messages
      .stream({ ...request, max_tokens: 99 })
      .finalMessage();
    assert.deepEqual(
      content.map((block) => block.type),
      ['thinking', 'text', 'tool_use'],
    );
    let said = '';
    for await (const part of await new Ollama({ host: urls.ollama }).chat({ ...request, stream: true }))
      said += part.message.content;
    assert.equal(said, 'Reading it now.');
  });
});
