import assert from 'node:assert/strict';
import { MESSAGES, readBundle } from '../../scripts/strings';
import { setTranslator } from '../../src/core/l10n';
import { loadCatalog } from '../../src/definitions/catalog';
import { duration, figure, money } from '../../src/journal/statistics/report-tables';
import { localDescription } from '../../src/language/preset-descriptions';

function speak(language: string): void {
  const bundle = readBundle(`${MESSAGES}.${language}`);
  setTranslator((message) => bundle[message] ?? message);
}

describe('in another language', () => {
  afterEach(() => setTranslator((message) => message));

  it('numbers are written as that language writes them', () => {
    const figures = () => [figure(12_400), money(0.0125), duration(1500)];
    assert.deepEqual(figures(), ['12,400', '$0.0125', '1.5 s']);
    speak('pt-br');
    assert.deepEqual(figures(), ['12.400', '$0,0125', '1,5 s']);
    speak('ko');
    assert.equal(figure(12_400, 'compact'), '1.2만');
  });

  it('every preset is described in it, and nothing else is reworded', () => {
    const { agents, chains } = loadCatalog({ roots: [], trusted: false, consented: () => false });
    speak('ko');
    const described = [...agents.values(), ...chains.values()].map(({ description }) => localDescription(description));
    assert.ok(described.length > 0);
    assert.deepEqual(
      described.filter((text) => !/\p{Script=Hangul}/u.test(text)),
      [],
    );
    assert.equal(localDescription('Run'), 'Run');
  });
});
