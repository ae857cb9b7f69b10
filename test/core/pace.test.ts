import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { mock } from 'node:test';
import { mapPaced, pace } from '../../src/core/pace';

describe('long work', () => {
  let now = 0;
  beforeEach(async () => {
    await nextTurn();
    mock.method(performance, 'now', () => now);
  });
  afterEach(() => mock.restoreAll());

  it('goes straight on while its turn is young, and then gives way, whoever used the time', async () => {
    assert.equal(pace(), undefined);
    now += 6;
    assert.equal(pace(), undefined);
    now += 6;
    let othersRan = false;
    setImmediate(() => (othersRan = true));
    await pace();
    assert.deepEqual([othersRan, pace()], [true, undefined]);
  });

  it('lets other work in while it maps a long list, and keeps the order', async () => {
    const items = Array.from({ length: 1000 }, (_, index) => index);
    let [done, doneAtFirstTurn] = [0, 0];
    setImmediate(() => (doneAtFirstTurn = done));
    const doubled = await mapPaced(items, (item) => {
      [now, done] = [now + 1, done + 1];
      return item * 2;
    });
    assert.deepEqual(
      doubled,
      items.map((item) => item * 2),
    );
    assert.ok(doneAtFirstTurn > 0 && doneAtFirstTurn < 200, `${doneAtFirstTurn}`);
  });

  it('ends if it is cancelled while it gives way', async () => {
    const stop = new AbortController();
    await pace(stop.signal);
    now += 20;
    setImmediate(() => stop.abort(new Error('Stop')));
    await assert.rejects(async () => pace(stop.signal), /Stop/);
  });

  it('ends once it is cancelled', () => {
    assert.throws(() => pace(AbortSignal.abort(new Error('Stop'))), /Stop/);
  });
});
