import assert from 'node:assert/strict';
import ignore from 'ignore';
import { IgnoreRules } from '../../src/checkout/ignore-rules';

const PATTERNS =
  String.raw`* *.log !keep.log /dist dist/ build/** **/out a?c [ab].txt x[0-9]y.js \#notes \!bang doc/*.md
  .env* *~ über.txt c++ (old) $tmp a\ b lib/**/gen-*.ts *.[oa] !/lib`.split(/(?<!\\)\s+/);
const PATHS = `a.log keep.log dist dist/ lib/ build/x/y lib/out abc a.txt c.txt x1y.js #notes !bang doc/a.md .env.local
  a~ über.txt c++ (old) $tmp lib/x/gen-1.ts m.o plain.js`.split(/\s+/);

describe('ignore rules', () => {
  it('answer as the matcher does, though they spare it most paths', () => {
    for (const lines of PATTERNS.flatMap((first) => PATTERNS.map((second) => [first, second]))) {
      const rules = IgnoreRules.above({ inRepository: true, global: lines.join('\r\n'), parents: [] });
      const matcher = ignore({ ignorecase: false }).add(lines);
      const paths = [...PATHS, 'a b'];
      assert.deepEqual(
        paths.filter((path) => rules.ignores(path)),
        paths.filter((path) => matcher.ignores(path)),
        lines.join(' '),
      );
    }
  });
});
