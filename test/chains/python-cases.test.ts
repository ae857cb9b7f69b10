import assert from 'node:assert/strict';
import { headline } from '../../src/core/headline';
import { currentVerdict } from '../../src/core/state-facts';
import { commitAll } from '../checkout/project';
import { needs } from '../runners/project';
import { type Rig, resume, useRig } from './rig';

const SUBTESTS = `import unittest, n
class T(unittest.TestCase):
    def test_all(self):
        for name, want in [("red", 1), ("one", 1)]:
            with self.subTest(name): self.assertEqual(getattr(n, name), want)
`;

const rows = (...cases: string[]): string => `import pytest, n
@pytest.mark.parametrize("row", [${cases.map((name) => `{"name": "${name}"}`).join(', ')}])
def test_row(row): assert getattr(n, row["name"])
`;

describe('the cases of a Python test that was failing already', function () {
  this.timeout(60_000);
  needs('pytest');
  let rig: Rig;
  useRig((fresh) => {
    rig = fresh;
    rig.settings.models = {};
  });

  async function verify(tests: string, change: Record<string, string>, runner: string): Promise<string> {
    const base = { '.gitignore': '__pycache__\n.pytest_cache\n', 'n.py': 'red, one, two = 0, 1, 0\n' };
    rig.write({ ...base, 'test_n.py': tests });
    commitAll(rig.folder);
    rig.write(change);
    const commands = { checks: [`python3 -m ${runner}`], proof: ['grep -q 2 n.py'] };
    return headline(currentVerdict((await resume(await rig.engine.verify(commands))).state)!);
  }

  for (const runner of ['unittest', 'pytest'])
    it(`does not excuse a subtest that the change broke, under ${runner}`, async () => {
      assert.match(await verify(SUBTESTS, { 'n.py': 'red, one, two = 0, 0, 2\n' }, runner), /^Failed: 1 test broke/);
    });

  it('excuses the same subtest in another place', async () => {
    const change = { 'n.py': 'red, one, two = 0, 1, 2\n', 'test_n.py': SUBTESTS.replace('[', '[("two", 2), ') };
    assert.match(await verify(SUBTESTS, change, 'unittest'), /^Proven: .*1 was failing already/);
  });

  it('follows a row that pytest names by its place, when a new row moves it', async () => {
    const change = { 'n.py': 'red, one, two = 0, 1, 2\n', 'test_n.py': rows('two', 'one', 'red') };
    assert.match(await verify(rows('one', 'red'), change, 'pytest'), /^Proven: .*1 was failing already/);
  });
});
