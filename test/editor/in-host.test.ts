import assert from 'node:assert/strict';
import { skipWithoutEditor } from './harness';
import { runInHost } from './in-host/launch';

describe('the suite inside the extension host', function () {
  this.timeout(600_000);

  it('passes', async function () {
    const results = await runInHost();
    if (!results) return skipWithoutEditor(this);
    for (const { title, error } of results) console.log(`      ${error ? '✖' : '✔'} ${title}`);
    assert.ok(results.length > 0, 'no test ran');
    assert.equal(results.flatMap(({ title, error }) => (error ? [`${title}\n${error}`] : [])).join('\n\n'), '');
  });
});
