import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CART_REQUEST, cartScript, cartScriptWithTests } from '../support/cart-job';
import { sampled } from '../support/sample';
import { call, WIRES } from '../support/script';
import { ended, useScene } from './scene';

const MODEL = ['--model', 'openai/model'];
const PLAN = '.baton/plans/round-totals-to-cents.md';

describe('the cart job in the CLI', () => {
  const scene = useScene();
  const mended = () => scene.read('src/cart.js').includes('Math.round');

  // Each round has every wire once in each role.
  for (let round = 1; round <= sampled(WIRES.length); round++) {
    for (const [index, from] of WIRES.entries()) {
      const to = WIRES[(index + round) % WIRES.length];
      it(`plans on ${from} and implements on ${to}`, async () => {
        const models = ['--model', `planner=${from}/planner`, '--model', `implementer=${to}/implementer`];
        const { events, stdout, stderr } = ended(
          await scene.baton('run', CART_REQUEST, ...models, '--yes', '--json'),
          0,
          { status: 'done', verdict: 'clean' },
        );
        assert.ok(mended());
        assert.deepEqual(scene.server.rejections, []);
        assert.deepEqual(
          scene.server.requests.map(({ wire }) => wire),
          [from, from, to, to],
        );
        assert.equal(events.length, stdout.trimEnd().split('\n').length);
        events
          .slice(0, -1)
          .forEach((event, index) =>
            assert.deepEqual([event.run, event.seq, typeof event.time], [events[0].run, index + 1, 'number']),
          );
        const stored = readdirSync(scene.env.BATON_HOME!, { recursive: true, withFileTypes: true })
          .filter((entry) => entry.isFile())
          .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));
        assert.ok(![stdout, stderr, ...stored].join().includes(scene.server.key));
      });
    }
  }

  it('tells its progress on stderr, and gives the last reply on stdout', async () => {
    const { stdout, stderr } = ended(await scene.baton('run', CART_REQUEST, ...MODEL, '--yes'), 0);
    assert.equal(stdout, '`total()` now rounds to cents, once, after tax.\n');
    assert.match(
      stderr,
      /I will read the cart[^]*✓ read_file src\/cart.js[^]*Round once[^]*Handoff #\d+: planner → implementer[^]*Proven: 1 test failed before[^]*node --test: exit 0[^]*cost/,
    );
  });

  it("shows the planner's test fail before the implementer starts, and pass afterwards", async () => {
    scene.server.script = cartScriptWithTests;
    const { stderr } = ended(await scene.baton('run', CART_REQUEST, ...MODEL, '--yes'), 0);
    assert.match(
      stderr,
      /\+test\('rounding happens once[^]*fail[^]*Rounding the taxed sum[^]*Proven: .*\n  Failed before, pass now\n[^]*rounding happens once/,
    );
  });

  it('pauses at the approval until --yes, then reports, shows, undoes and deletes', async () => {
    const waiting = { status: 'paused', waiting_for: 'approval' };
    const { run } = ended(
      await scene.baton('run', CART_REQUEST, ...MODEL, '--price', 'openai/model=1,2', '--json'),
      3,
      waiting,
    ).events[0];
    ended(await scene.baton('resume', '--json'), 3, waiting);
    assert.ok(!mended());
    const { events } = ended(await scene.baton('resume', '--yes', '--json'), 0, { verdict: 'clean', run });
    assert.ok(events[0].seq > 1 && events.at(-1)!.cost > 0);
    assert.equal(scene.server.requests.length, 4);

    assert.ok('bottleneck' in JSON.parse(ended(await scene.baton('report', '--json'), 0).stdout));
    assert.match(ended(await scene.baton('report'), 0).stdout, /implementer/);
    assert.match(ended(await scene.baton('runs'), 0).stdout, new RegExp(`${run} .* done +proven`));
    const shown = ended(await scene.baton('show', '--run', run, '--call', '3'), 0).stdout;
    for (const text of [scene.server.urls.openai, scene.server.requests[2].system, CART_REQUEST])
      assert.ok(shown.includes(text), text);
    assert.equal(ended(await scene.baton('show'), 0).stdout.match(/^=== Call/gm)?.length, 4);

    assert.match(
      ended(await scene.baton('undo', '--to', '1'), 2).stderr,
      /handoffs are: \d+ \(planner → implementer\)/,
    );
    assert.match(ended(await scene.baton('undo'), 0).stdout, /Restored src\/cart.js/);
    assert.ok(!mended());
    ended(await scene.baton('runs', '--delete', run), 0);
    assert.match(ended(await scene.baton('resume'), 2).stderr, /no runs/);
  });

  it('only plans, even with --yes, and implements once approved and not stale', async () => {
    assert.equal(ended(await scene.baton('plan', CART_REQUEST, ...MODEL, '--yes'), 0).stdout, `${PLAN}\n`);
    scene.write('.cursorrules', 'Be brief.');
    assert.match(ended(await scene.baton('check'), 0).stdout, /^\.cursorrules:.*does not read.*AGENTS\.md/m);
    ended(await scene.baton('implement', PLAN, ...MODEL, '--json'), 3, { waiting_for: 'approval' });
    scene.write('src/cart.js', scene.read('src/cart.js').replace('customer pays', 'customer owes'));
    ended(await scene.baton('implement', PLAN, ...MODEL, '--yes', '--json'), 3, { waiting_for: 'stale' });
    assert.ok(!mended());
    ended(await scene.baton('resume', '--stale', 'continue', '--yes', '--json'), 0, { verdict: 'clean' });
  });

  it('skips the approval for /quick, whose checks must still be allowed', async () => {
    ended(await scene.baton('run', `/quick ${CART_REQUEST}`, ...MODEL, '--allow', 'node --test', '--json'), 0, {
      verdict: 'clean',
    });
    ended(await scene.baton('undo'), 0);
    const { events } = await scene.baton('run', '--quick', CART_REQUEST, ...MODEL, '--json');
    assert.ok(mended());
    assert.equal(events.at(-1)!.verdict.checks[0].refused, true);
  });

  it('exits 1 on a failed verdict, and retries the handoff on another model', async () => {
    scene.server.script = (request) => (request.model === 'reviewer' ? { text: 'All done.' } : cartScript(request));
    const { events } = ended(
      await scene.baton('run', CART_REQUEST, ...MODEL, '--model', 'implementer=chat/reviewer', '--yes', '--json'),
      1,
      { status: 'failed', verdict: 'failed' },
    );
    const { seq, run } = events.find(({ type }) => type === 'handoff')!;
    const shown = async () => (await scene.baton('runs', '--json')).events[0];
    const before = await shown();
    for (const [typo, complaint] of [
      ['implmenter=chat/model', /Did you mean "implementer"\?/],
      ['implementer=antropic/model', /There is no provider "antropic"/],
    ] as const)
      assert.match((await scene.baton('resume', 'Try again', '--model', typo)).stderr, complaint);
    const mistyped = await scene.baton('resume', '--retry', String(seq), '--model', 'implmenter=chat/model');
    assert.match(mistyped.stderr, /Did you mean "implementer"\?/);
    assert.deepEqual(await shown(), before, 'a mistyped model is not stored');
    const retried = ended(
      await scene.baton('resume', '--retry', String(seq), '--model', 'anthropic/model', '--json'),
      0,
      { verdict: 'clean' },
    );
    assert.notEqual(retried.events.at(-1)!.run, run);
  });

  it('refuses a command unless allowed, and settles what it changed outside the plan', async () => {
    const commands = ['touch refused.txt', 'cp AGENTS.md stray.md'].map((command) =>
      call('run_command', { command, writes: true }),
    );
    scene.server.script = async (request) => {
      const reply = await cartScript(request);
      return request.tools.includes('edit_file') && request.turn === 0
        ? { calls: [...commands, ...reply.calls!] }
        : reply;
    };
    const { stderr } = ended(await scene.baton('run', CART_REQUEST, ...MODEL, '--yes', '--allow', 'cp', '--json'), 1, {
      verdict: 'failed',
    });
    assert.match(stderr, /--allow PREFIX[^]*--outside keep\|revert/);
    ended(await scene.baton('resume', '--outside', 'revert', '--json'), 0, { verdict: 'clean' });
    assert.deepEqual(
      readdirSync(scene.cwd).filter((name) => /refused|stray/.test(name)),
      [],
    );
  });
});
