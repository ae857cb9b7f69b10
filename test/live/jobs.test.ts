import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { copyCart } from '../support/cart-job';
import { JOBS } from './jobs';

const CART = 'files: [{ path: src/cart.js, action: edit }]';

describe('the judge of live plans', () => {
  for (const [header, fault] of [
    [`${CART}\nchecks: [npm test]`, undefined],
    [`${CART}\nchecks: [npm test cart.test.js]`, 'fails the right edit'],
    [`${CART}\nchecks: [node --version]`, 'checks miss the fault'],
    [CART, 'no checks'],
    ['files: [{ path: test/cart.test.js, action: edit }]\nchecks: [npm test]', 'bars the right edit'],
  ])
    it(`finds ${fault ?? 'no fault'}`, async () => {
      const cwd = copyCart();
      try {
        writeFileSync(join(cwd, 'plan.md'), `---\n${header}\n---\n# Round\n## Steps\n- [ ] Round the total.\n`);
        assert.equal(await JOBS.plan.fault([{ type: 'plan_saved', path: 'plan.md' }], cwd, 0), fault);
      } finally {
        rmSync(cwd, { recursive: true, force: true });
      }
    });
});
