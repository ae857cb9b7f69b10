import assert from 'node:assert/strict';
import { png } from '../support/png';
import { call, type ScriptedReply, type SeenRequest, WIRES } from '../support/script';
import { calls, events, notices, read, resume, Rig, useRig } from './rig';
import { startModelServer } from '../support/model-server';

const prose = (count: number) => 'A line of some ordinary length, in words.\n'.repeat(count);

describe('replies that cannot be used', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));

  for (const wire of WIRES)
    it(`are asked for again on ${wire}, and then fail the run by name`, async () => {
      rig.agent('a', `model: ${wire}/a\ntools: [read_file]`);
      const unusable: [ScriptedReply, RegExp][] = [
        [{}, /was empty/],
        [{ thinking: 'Hm.', text: ' \n' }, /only reasoning/],
        [{ thinking: 'Hm.', cutOff: true }, /whole output limit/],
        [{ text: 'Let me look.', finish: 'function_call_filter: MALFORMED_FUNCTION_CALL' }, /MALFORMED_FUNCTION_CALL/],
      ];
      for (const [reply, named] of unusable) {
        rig.script({ a: [reply, reply, reply, reply, { text: 'Done.' }] });
        const run = await rig.run('Go', { chain: 'a' });
        assert.deepEqual([run.state.status, events(run, 'reply'), events(run, 'discarded').length], ['failed', [], 3]);
        assert.match(run.state.error!.message, named);
        assert.equal((await resume(run)).state.status, 'done');
        assert.match(rig.requests('a').at(-1)!.text, /last reply was empty or broken/);
      }
    });

  it('tells a model that nothing ran when its written call is never closed', async () => {
    const text = '<tool_call>\n<function=read_file>\n<parameter=path>\na.ts';
    rig.script({ local: [{ text }, { text: 'Done.' }] });
    await rig.run('Go', { models: { default: 'ollama/local' } });
    assert.equal(rig.requests('local').length, 2, 'The call was taken for the answer.');
    assert.match(rig.requests('local')[1].results[0], /nothing ran/);
  });

  for (const summary of [{ thinking: 'Hm.' }, { text: 'Half a summ', cutOff: true }])
    it(`never lets the summary ${JSON.stringify(summary)} replace the history`, async () => {
      rig.agent('a', 'model: anthropic/a\ntools: [read_file]');
      rig.settings.limits = { context: 4096 };
      let written: ScriptedReply = summary;
      const work = ({ tools, text }: SeenRequest) =>
        tools.length === 0
          ? written
          : text.includes('SUMMARY')
            ? { text: 'Done.' }
            : { text: prose(100), calls: [read('a.ts')] };
      rig.script({ a: [work] });
      const run = await rig.run('Go', { chain: 'a' });
      assert.deepEqual(
        events(run, 'compacted').flatMap(({ summary }) => summary ?? []),
        [],
      );
      assert.match(run.state.error!.message, /no usable summary.*Nothing was dropped/);
      assert.equal(rig.requests('a').at(-1)!.body.max_tokens, 32_000);
      written = { text: 'SUMMARY' };
      assert.equal((await resume(run)).state.status, 'done');
    });
});

describe('attached images', () => {
  let rig: Rig;
  useRig((fresh) => (rig = fresh));
  const attach = (bytes: Buffer) => {
    rig.write({ 'shot.JPG': bytes });
    return rig.run({ text: 'Go', references: [{ kind: 'file', target: 'shot.JPG' }] });
  };

  it('are judged by their bytes', async () => {
    await assert.rejects(attach(png().subarray(0, 50)), /not a whole PNG/);
    await assert.rejects(attach(Buffer.from('version https://git-lfs')), /not a whole PNG/);
    await assert.rejects(attach(png(1, 8001)), /1 by 8001 pixels/);
    const pasted = {
      kind: 'image',
      target: 'a.png',
      mediaType: 'image/png',
      content: png(9000).toString('base64'),
    } as const;
    await assert.rejects(rig.run({ text: 'Go', references: [pasted] }), /9000 by 2 pixels/);
    assert.deepEqual(rig.server.requests, []);
    await attach(png(8000));
    assert.match(rig.server.requests[0].raw, /"media_type":"image\/png"/);
  });
});

describe('a window of a million tokens', () => {
  it('is compacted before 200,000, where prices double', async () => {
    const rig = new Rig(await startModelServer({ models: ['a'], windows: { a: 1_000_000 } }));
    try {
      rig.agent('a', 'tools: [read_file]');
      const step = { text: prose(4000), calls: [call('read_file', { path: 'a.ts' })] };
      const work = ({ tools, text }: SeenRequest) =>
        tools.length === 0
          ? { text: 'SUMMARY' }
          : text.includes('SUMMARY') || text.length > 900_000
            ? { text: 'Done.' }
            : step;
      rig.script({ a: [calls(read('b.ts')), work] });
      const run = await rig.run('Go', { chain: 'a' });
      assert.match(notices(run), /was summarised/);
      assert.ok(events(run, 'request').every(({ tokens }) => tokens < 200_000));
    } finally {
      await rig.close();
      await rig.server.close();
    }
  });
});
