import assert from 'node:assert/strict';
import { guidedForm } from '../../src/models/small-models/guided-reply';
import { WIRES } from '../support/script';
import { callsOf, useRig } from './rig';

const ANSWER = `It is done.\nThe "name" stays, and so does the rest of this rather long line.`;
const guided = { guided: 'now' } as const;

describe('a guided reply', () => {
  const { rig } = useRig();

  for (const wire of WIRES)
    it(`is shown as its words on ${wire}, never as JSON`, async () => {
      const { server, ask, shown } = await rig({ script: () => ({ text: JSON.stringify({ answer: ANSWER }) }) });
      const reply = await ask(`${wire}/model`, guided);
      assert.deepEqual([reply.text, shown.text, reply.calls, server.rejections], [ANSWER, ANSWER, [], []]);
    });

  for (const text of ['Plain words.', '{"answer": 4}', '{"answer": "a", "sure": true}'])
    it(`that reads ${text} is kept as it is`, async () => {
      const { ask } = await rig({ script: () => ({ text }) });
      assert.equal((await ask('ollama/model', guided)).text, text);
    });

  for (const [text, words] of [
    ['{"answer": "One\\ntw', 'One\ntw'],
    ['{"answer": "One\\', 'One'],
    ['{"answer": "One\\u00', 'One'],
    ['{"answer": "C:\\\\', 'C:\\'],
  ])
    it(`that is cut off at ${text} gives the words so far`, async () => {
      const { ask } = await rig({ script: () => ({ text, cutOff: true }) });
      assert.equal((await ask('ollama/model', guided)).text, words);
    });

  it('is neither asked for nor unwrapped unless the request is guided', async () => {
    const { ask, last } = await rig({ script: () => ({ text: '{"answer": "4"}' }) });
    assert.equal((await ask('ollama/model')).text, '{"answer": "4"}');
    assert.equal(last().body.format, undefined);
  });

  for (const capabilities of [['tools'], []])
    it(`is held to the tools on Ollama, with the capabilities [${capabilities.join()}]`, async () => {
      const script = () => ({ text: '{"name": "read_file", "arguments": {"path": "a"}}' });
      const { ask, last } = await rig({ script, capabilities: { model: capabilities } });
      assert.deepEqual(callsOf(await ask('ollama/model', guided)), [['read_file', { path: 'a' }]]);
      assert.match(JSON.stringify(last().body.format), /"name":\{"enum":\["read_file"\]\}.*"answer"/);
    });

  it('goes without its form, from then on, where the server cannot build a grammar', async () => {
    const { server, ask } = await rig({ script: () => ({ text: '{"answer": "Yes."}' }), grammars: false });
    for (const _ of [1, 2]) assert.equal((await ask('ollama/model', guided)).text, 'Yes.');
    assert.equal(server.rejections.length, 1);
  });

  it("has a form with only the outline of a tool's schema", () => {
    const properties = {
      id: { type: 'string', pattern: '^\\p{L}+$' },
      kinds: { type: 'array', maxItems: 9000, items: { enum: ['a'] } },
      other: { $ref: '#/$defs/other' },
      open: true,
    };
    const form: any = guidedForm([{ name: 'find', description: '', parameters: { properties, required: ['id'] } }]);
    assert.deepEqual(form.anyOf[0].properties.arguments, {
      type: 'object',
      properties: { id: { type: 'string' }, kinds: { type: 'array', items: { enum: ['a'] } }, other: {}, open: {} },
      required: ['id'],
    });
  });
});
