import assert from 'node:assert/strict';
import { LANGUAGES, MANIFEST, MESSAGES, messagesIn, messagesInSource, readBundle } from '../scripts/strings';

const UPDATE = 'Run "npx tsx scripts/strings.ts", and translate what it lists.';

/** What the program reads, or a person must type as it stands. */
const KEPT_AS_IT_IS = {
  placeholders: /\{\d+\}/g,
  'command links': /\]\(command:[^)]*\)/g,
  codicons: /\$\([\w~-]+\)/g,
  code: /```\w*|`[^`]+`/g,
  'line breaks': /\n/g,
  'slash commands': /(?<![\w/.])\/(?:quick|help|model)\b/g,
  'names of variables': /\b[A-Za-z]+(?:_[A-Za-z]+)+\b|\b[A-Z]+\/MODEL\b/g,
  'quoted field names': /"[a-z][a-zA-Z]*"/g,
};

describe('extracting messages', () => {
  it('finds literals in code and markup, and none in comments, strings or methods', () => {
    const source = [
      "// t('comment')",
      'const text = "t(\'string\')" + other.t(method);',
      "const view = <p title={t('It\\'s {0}', t(`inner`))}>{t(",
      '  "Two\\nlines")}</p>;',
    ].join('\n');
    assert.deepEqual(messagesIn('view.tsx', source), ["It's {0}", 'inner', 'Two\nlines']);
  });

  for (const source of ['t(name)', 't(`Hello ${name}`)', "t('a' + 'b')", "t(ok ? 'a' : 'b')", 't()']) {
    it(`refuses ${source}, naming its line`, () => {
      assert.throws(() => messagesIn('a.ts', `// 한글\n${source};\n\n\n`), /a\.ts:2: Give t\(\) one string literal/);
    });
  }

  it('refuses t under another name, and a file that does not parse', () => {
    assert.throws(() => messagesIn('a.ts', "import { t as say } from './l10n';"), /a\.ts:1: Import t/);
    assert.throws(() => messagesIn('a.ts', "t('open"), /a\.ts: /);
  });
});

describe('translations', () => {
  it('start from an English bundle that is current', () => {
    const current = Object.fromEntries(messagesInSource().map((message) => [message, message]));
    assert.deepEqual(readBundle(MESSAGES), current, UPDATE);
  });

  for (const base of [MESSAGES, MANIFEST]) {
    const english = readBundle(base);
    for (const language of LANGUAGES) {
      describe(`${base}.${language}.json`, () => {
        const translated = readBundle(`${base}.${language}`);
        const pairs = Object.entries(english).flatMap(([key, text]) =>
          translated[key] ? [{ text, translation: translated[key] }] : [],
        );

        it('has no string missing or stale', () => {
          const missing = Object.keys(english).filter((key) => !translated[key]?.trim());
          const stale = Object.keys(translated).filter((key) => !(key in english));
          assert.deepEqual({ missing, stale }, { missing: [], stale: [] }, UPDATE);
        });

        it('leaves no sentence in English', () => {
          const copied = pairs.filter(
            ({ text, translation }) => text === translation && /[a-z]+ [a-z]+ [a-z]/.test(text),
          );
          assert.deepEqual(copied, []);
        });

        for (const [name, pattern] of Object.entries(KEPT_AS_IT_IS)) {
          it(`keeps the ${name}`, () => {
            const found = (text: string) => [...(text.match(pattern) ?? [])].sort().join(' ');
            const altered = pairs.filter(({ text, translation }) => found(text) !== found(translation));
            assert.deepEqual(altered, []);
          });
        }
      });
    }
  }
});
