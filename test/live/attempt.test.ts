import assert from 'node:assert/strict';
import { useFolders } from '../checkout/project';
import { useScene } from '../cli/scene';
import { CART_REQUEST } from '../support/cart-job';
import { attempt } from './attempt';
import { type Task, Tree } from './task';

(process.platform === 'win32' ? describe.skip : describe)('a live attempt', () => {
  const scene = useScene();
  const make = useFolders();

  for (const [rounding, finished] of [
    ['Math.round', true],
    ['Math.floor', false],
  ] as const)
    it(`approves the plan, and ${finished ? 'agrees' : 'disagrees'} with a judge that wants ${rounding}`, async () => {
      const judge = (tree: Tree) => assert.ok(tree.read('src/cart.js').includes(rounding));
      const task = { name: 'cart', prompt: CART_REQUEST, judge } as Task;
      const tree = Object.create(new Tree(scene.cwd), { env: { value: { ...process.env, ...scene.env } } });
      const flags = ['--endpoint', `chat=${scene.server.urls.chat}`, '--model', 'chat/model'];
      const row = await attempt(task, tree, make(), flags);
      assert.deepEqual(
        [row.verdict?.state, row.finished, row.agree, row.questions, row.calls],
        ['clean', finished, finished, { approval: 1 }, scene.server.requests.length],
      );
      assert.ok(row.characters > row.calls * CART_REQUEST.length);
    });
});
