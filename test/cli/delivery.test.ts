import assert from 'node:assert/strict';
import { commitAll, git } from '../checkout/project';
import { CART_REQUEST } from '../support/cart-job';
import { ended, useScene } from './scene';

describe('from a change to a pull request, in the CLI', () => {
  const scene = useScene();
  beforeEach(() => {
    commitAll(scene.cwd);
    git(scene.cwd, 'config', 'user.name', 'Test');
    git(scene.cwd, 'config', 'user.email', 'test@example.com');
  });

  it("verifies a change made by hand with no model, and offers the project's test command", async () => {
    scene.env = { BATON_HOME: scene.env.BATON_HOME };
    scene.write('src/cart.js', scene.read('src/cart.js').replace(/return (subtotal.*);/, 'return +($1).toFixed(2);'));
    const offer = ended(await scene.baton('verify', '--json', '--require', 'clean'), 1, { verdict: 'unverified' });
    assert.match(offer.stderr, /baton verify --check 'npm test'/);
    const { stderr } = ended(await scene.baton('verify', '--check', 'node --test', '--require', 'proven'), 0);
    assert.match(stderr, /✓ Proven: 1 test failed before and passes now/);
    assert.doesNotMatch(stderr, /baton undo/);
  });

  it('shows, commits and reports the change of a run', async () => {
    ended(await scene.baton('run', CART_REQUEST, '--model', 'openai/model', '--yes'), 0);
    assert.match(ended(await scene.baton('diff'), 0).stdout, /^diff --git a\/src\/cart.js[^]*\n\+.*Math\.round/);
    assert.match(
      ended(await scene.baton('commit', '--branch', 'cents'), 0).stdout,
      /^Committed \w+ on cents: src\/cart.js/,
    );
    assert.equal(git(scene.cwd, 'log', '-1', '--format=%s'), 'Round totals to cents\n');
    assert.match(
      ended(await scene.baton('report', '--pr'), 0).stdout,
      /^# Round totals to cents[^]*\*\*Proven: 1 test/,
    );
  });
});
