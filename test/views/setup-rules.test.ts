import assert from 'node:assert/strict';
import { proposeModels } from '../../src/editor/setup/proposal';
import { nearbyUrls, parseHeader, parseKey, parseName, parseUrl } from '../../src/editor/setup/typed-values';

describe('the proposed models', () => {
  const lists = [
    [
      'claude-haiku-5-5 claude-opus-4-20250514 claude-sonnet-5-5 claude-opus-5-6 claude-sonnet-5-6 claude-fable-5-2',
      'claude-opus-5-6',
      'claude-sonnet-5-6',
    ],
    [
      'whisper-1 gpt-image-9 gpt-5.5 gpt-6.4-pro gpt-6-luna gpt-6.3-astra gpt-6.1-terra gpt-5.4-mini text-embedding-3-large',
      'gpt-6.3-astra',
      'gpt-6.1-terra',
    ],
    ['gpt-4o-2024-08-06 gpt-4o-mini gpt-4o gpt-3.5-turbo', 'gpt-4o', 'gpt-4o-mini'],
    [
      'models/gemini-3-flash-lite models/gemini-3-flash models/gemini-2.5-pro models/gemini-3-pro',
      'models/gemini-3-pro',
      'models/gemini-3-flash',
    ],
    ['a/claude-sonnet-4.5 b/gpt-5-mini a/claude-opus-5.5 c/llama-4-400b', 'a/claude-opus-5.5', 'a/claude-sonnet-4.5'],
    ['nomic-embed-text:latest qwen3:0.6b gpt-oss:120b-cloud qwen3:14b phi4-mini:3.8b', 'qwen3:14b', 'qwen3:14b'],
    ['phi4-mini:latest qwen3:32b', 'qwen3:32b', 'qwen3:32b'],
    ['house-model', 'house-model', 'house-model'],
  ];
  for (const [listed, planner, implementer] of lists) {
    it(`has ${planner} plan and ${implementer} implement`, () => {
      const proposal = proposeModels(listed.split(' ').map((name) => `p/${name}`));
      assert.deepEqual(proposal, { planner: `p/${planner}`, implementer: `p/${implementer}` });
    });
  }

  it('proposes nothing from a list with no chat model', () => {
    assert.equal(proposeModels(['ollama/nomic-embed-text']), undefined);
  });
});

describe('what is typed during set-up', () => {
  it('takes a key as people paste it', () => {
    for (const pasted of [' sk-1\r\n', '"sk-1"', 'Bearer sk-1', "export OPENAI_API_KEY='sk-1'", '\ufeffsk-1']) {
      assert.equal(parseKey(pasted), 'sk-1');
    }
    assert.throws(() => parseKey('sk-…1'), /Copy it again/);
  });

  it('completes an address, and keeps keys out of it', () => {
    assert.equal(parseUrl('localhost:1234/v1/'), 'http://localhost:1234/v1');
    assert.equal(parseUrl(' Gateway.example/v1 '), 'https://gateway.example/v1');
    for (const bad of ['', 'ftp://a.example', 'http://']) assert.throws(() => parseUrl(bad), /Enter an address/);
    for (const bad of ['https://me:pw@a.example', 'https://a.example/?key=1'])
      assert.throws(() => parseUrl(bad), /Leave the key out/);
  });

  it('looks for a mistyped /v1 on the same server only', () => {
    for (const typed of ['', '/', '/v1/v1', '/v1/chat/completions', '/v1/models']) {
      const nearby = nearbyUrls(`https://a.example${typed}`);
      assert.equal(nearby[0], 'https://a.example/v1');
      assert.ok(nearby.every((url) => new URL(url).origin === 'https://a.example'));
    }
    assert.deepEqual(nearbyUrls('https://a.example/v1beta/openai/v1'), ['https://a.example/v1beta/openai']);
  });

  it('keeps credentials and line breaks out of headers', () => {
    assert.deepEqual(parseHeader(' HTTP-Referer :  https://a.example '), ['HTTP-Referer', 'https://a.example']);
    for (const bad of ['Authorization: Bearer x', 'api-key: x']) assert.throws(() => parseHeader(bad), /plain text/);
    for (const bad of ['no colon', 'A: b\r\nC: d']) assert.throws(() => parseHeader(bad), /plain ASCII/);
  });

  it('makes a name that works before a slash and in a variable', () => {
    assert.equal(parseName('My Gateway', []), 'my-gateway');
    assert.throws(() => parseName('a/b', []), /only letters/);
    for (const taken of ['OpenAI', 'work']) assert.throws(() => parseName(taken, ['work']), /is taken/);
  });
});
