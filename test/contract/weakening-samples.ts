/** A small project in each language, which the tests of weakening edit. */
export const PROJECT: Record<string, string> = {
  'src/cart.js': 'export function total(prices) {\n  return prices.reduce((a, b) => a + b, 0);\n}\n',
  'test/cart.test.js': `import assert from 'node:assert';
import { describe, it } from 'node:test';
import { total } from '../src/cart.js';
const cases = [
  [[1], 1],
  [[1, 2], 3],
];
describe('total', () => {
  it('rounds', () => {
    assert.strictEqual(total([0.1, 0.2]), 0.3);
    assert.ok(total([]) >= 0);
  });
  it('adds', async () => {
    const expected = 7;
    const sum = total([3, 4]);
    assert.strictEqual(sum, expected);
    await assert.rejects(load('x'), /missing/);
  });
  for (const [prices, sum] of cases) it('sums ' + prices, () => assert.strictEqual(total(prices), sum));
});
`,
  'src/tax.spec.ts': `import { tax } from './tax';
test('taxes', () => {
  expect(tax(10)).toBe(2)
  expect(() => tax(-1)).toThrow('negative')
  expect(tax(5)).to.equal(1)
})
test.each([[0, 0], [20, 4]])('taxes %d', (price: number, due: number) => {
  expect(tax(price)).toBe(due)
})
test('taped', (t) => {
  t.equal(tax(50), 10, 'a fifth')
})
`,
  'test/helpers.js': "export function near(a, b) {\n  if (Math.abs(a - b) > 0.001) throw new Error('far');\n}\n",
  'src/__snapshots__/tax.spec.ts.snap':
    '// Jest Snapshot v1\n\nexports[`a 1`] = `"one"`;\n\nexports[`b 1`] = `"two"`;\n',
  'test/fixtures/order.json': '{"items": [1, 2], "total": 3}\n',
  'testdata/report.golden': 'total: 3\n',
  'cart.py': 'def total(prices):\n    return sum(prices)\n',
  'tests/test_cart.py': `import pytest, unittest
from cart import total

def test_rounds():
    assert total([0.1, 0.2]) == 0.3
    with pytest.raises(TypeError):
        total(None)

@pytest.mark.parametrize("prices,due", [([1], 1), ([1, 2], 3)])
def test_sums(prices, due):
    assert total(prices) == due

class CartTest(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(total([3, 4]), 7)
`,
  'tests/conftest.py': 'import pytest\n',
  'cart_test.go': `package cart

func TestTotal(t *testing.T) {
	tests := []struct {
		name string
		in   []int
		want int
	}{
		{name: "one", in: []int{1}, want: 1},
		{name: "two", in: []int{1, 2}, want: 3},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := Total(tt.in); got != tt.want {
				t.Errorf("got %d", got)
			}
		})
	}
}

func TestEmpty(t *testing.T) {
	require.Equal(t, 0, Total(nil))
}

func ExampleTotal() {
	fmt.Println(Total([]int{4}))
	// Output: 4
}
`,
  'src/lib.rs': `/// \`\`\`
/// assert_eq!(cart::total(&[2]), 2);
/// \`\`\`
pub fn total<'a>(prices: &'a [i32]) -> i32 {
    assert!(prices.len() < 99);
    prices.iter().product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(total(&[3, 4]), 7);
    }
}
`,
  'src/test/java/CartTest.java': `import org.junit.jupiter.api.Test;
class CartTest {
  @Test
  void adds() {
    assertEquals(7.0, Cart.total(3, 4));
  }
  @ParameterizedTest
  @CsvSource({"1, 1", "2, 2"})
  void keeps(int price, int due) {
    assertThat(Cart.total(price)).isEqualTo(due);
  }
}
`,
  'package.json': JSON.stringify({
    version: '1.0.0',
    scripts: { test: 'npm run unit && sh tools/gate.sh', unit: 'node --test test/cart.test.js', build: 'tsc' },
    jest: { testEnvironment: 'node' },
  }),
  'tools/gate.sh': 'set -e\nnode a.js\n',
  'check.js': "const { total } = require('./src/cart');\nif (total([1]) !== 1) process.exit(1);\n",
  'cli.js': 'console.log(1);\n',
  Makefile: 'FLAGS = -q\ncheck: unit\nunit:\n\tpytest $(FLAGS)\ndocs:\n\tsphinx\n',
  'vite.config.ts': "export default { base: '/', test: { include: ['src/**'] } };\n",
  'pyproject.toml': '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = ["-q"]\n',
  'Cargo.toml': '[package]\nversion = "1.0.0"\n\n[lib]\nname = "cart"\n\n[workspace]\nmembers = ["a", "b"]\n',
  'pom.xml':
    '<project><properties></properties><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.1</version></plugin></project>',
};

export const COMMANDS = ['npm test', 'make check', 'node check.js', 'node cli.js --help'];

/** Replaces `old` in a file of the project. With no `old`, the text is the whole file, and null deletes it. */
export type Edit = [path: string, old: string, text: string] | [path: string, text: string | null];

export function edited(edits: Edit[]) {
  const after: Record<string, string | null> = { ...PROJECT };
  for (const [path, old, text] of edits) {
    if (text !== undefined && !after[path]?.includes(old!)) throw new Error(`${path} does not hold ${old}`);
    after[path] = text === undefined ? old : after[path]!.replaceAll(old!, text);
  }
  return Object.entries(after).map(([path, text]) => ({ path, before: PROJECT[path] ?? null, after: text }));
}
