import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseUserConfig } from '../../src/definitions/config-file';

describe('docs/models.md', () => {
  it('shows settings that load', () => {
    const page = readFileSync(join(__dirname, '../../docs/models.md'), 'utf8');
    const { value, source } = parseUserConfig(/```yaml user-config\n(.*?)```/s.exec(page)![1]!, 'config.yaml');
    assert.deepEqual(source.problems, []);
    assert.deepEqual(value?.prices, {
      'openrouter/vendor/new-model': { input: 2, output: 8, cacheRead: 0.5, cacheWrite: 3 },
    });
    assert.deepEqual([value.endpoints?.openrouter?.headers, value.ollamaContext], [{ 'X-Title': 'Baton' }, 16_384]);
  });
});
