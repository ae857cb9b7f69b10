import assert from 'node:assert/strict';
import { byModel, call } from '../support/script';
import { ended, useScene } from './scene';

const MODEL = ['--model', 'openai/model'];

describe('approving and widening a plan in the CLI', () => {
  const scene = useScene();

  it('shows the moves, tests and proof of a plan typed by hand, and stops when its file is gone', async () => {
    scene.write(
      'p.md',
      '---\nfiles: [src/old.js, { path: src/cart.js, to: lib/cart.js }]\nproof: [node t.js]\n---\n# T\n## Steps\n- Do.\n## Tests\n```diff\n--- /dev/null\n+++ b/t.js\n+fail();\n```\n',
    );
    assert.match(
      ended(await scene.baton('implement', 'p.md', ...MODEL), 3).stderr,
      /move +src\/cart.js → lib\/cart.js.*Tests.*\+\+\+ b\/t.js.*\+fail\(\);\s+Proof.*node t.js/s,
    );
    const { stderr } = ended(await scene.baton('resume', '--yes', '--json'), 3, { waiting_for: 'stale' });
    assert.match(stderr, /src\/old.js is gone/);
  });

  it('widens files and limits with --widen alone, and never checks', async () => {
    scene.write('p.md', '---\nfiles: [src/cart.js]\nmax_changed_lines: 1\n---\n# T\n## Steps\n- Do.\n');
    const ask = (more) => call('request_scope', { why: 'More.', files: [{ path: 'n.js', action: 'create' }], ...more });
    for (const [flags, expected] of [
      [[], /cart.js\]\nmax_changed_lines: 1\n---/],
      [['--widen'], /n.js, action: create }\nmax_changed_lines: 5\n---/],
    ] as const) {
      scene.server.script = byModel({
        model: [{ calls: [ask({ checks: ['touch ran'] }), ask({ max_changed_lines: 5 })] }, { text: 'Done.' }],
      });
      const { stderr } = await scene.baton('implement', 'p.md', '--yes', ...flags, ...MODEL);
      assert.match(stderr, /Refused to add a check/);
      assert.match(scene.read('p.md'), expected);
    }
  });
});
