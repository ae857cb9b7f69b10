import assert from 'node:assert/strict';
import { guidedForm } from '../../src/models/small-models/guided-reply';
import { toolsInForm, WIRES } from '../support/script';
import { callsOf, failure, useRig } from './rig';

const ANSWER = `It is done.\nThe "name" stays, and so does the rest of this rather long line.`;
const guided = { guided: 'now' } as const;

describe('a guided reply', () => {
  const { rig, rawServer } = useRig();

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

  it('does not blame the form for a refusal of a request that had none', async () => {
    const { ask, settings } = await rig();
    let refusals = 0;
    const { url } = await rawServer((request, response) => {
      if (request.url === '/api/show') return void response.end('{}');
      refusals += 1;
      response.writeHead(400, { 'content-type': 'application/json' }).end('{"error": "bad grammar in the template"}');
    });
    settings.endpoints.ollama = { url };
    assert.match((await failure(ask('ollama/model'))).message, /bad grammar/);
    assert.equal(refusals, 1);
  });

  for (const [due, held] of [
    [['write_file', 'absent'], ['write_file']],
    [['absent'], ['read_file', 'write_file', 'handoff']],
  ])
    it(`is held to ${held.join()} when ${due.join()} are due, with every tool still described`, async () => {
      const { ask, last } = await rig({ script: () => ({ text: '{"answer": "No."}' }) });
      await ask('ollama/model', { ...guided, due });
      assert.deepEqual([toolsInForm(last()), last().tools.length], [held, 3]);
    });

  it("has a form with only the outline of a tool's schema", () => {
    const properties = {
      id: { type: 'string', pattern: '^\\p{L}+$' },
      kinds: { type: 'array', minItems: 50, maxItems: 9000, items: { enum: ['a'] } },
      other: { $ref: '#/$defs/other' },
      open: true,
    };
    const form: any = guidedForm([{ name: 'find', description: '', parameters: { properties, required: ['id'] } }]);
    assert.deepEqual(form.anyOf[0].properties.arguments, {
      type: 'object',
      properties: {
        id: { type: 'string' },
        kinds: { type: 'array', items: { enum: ['a'] }, minItems: 1 },
        other: {},
        open: {},
      },
      required: ['id'],
    });
  });
});
