import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { withTimeLimit } from '../../src/core/abort';

describe('a time limit', () => {
  it('still ends the work after a garbage collection', async () => {
    setFlagsFromString('--expose-gc');
    const collectGarbage = runInNewContext('gc') as () => void;
    const signal = withTimeLimit(new AbortController().signal, 200);
    const aborted = once(signal, 'abort');
    await nextTurn();
    collectGarbage();
    await aborted;
    assert.equal(signal.reason.name, 'TimeoutError');
  });
});
