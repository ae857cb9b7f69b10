import assert from 'node:assert/strict';
import { relative } from 'node:path';
import { checkFiles } from '../../src/language/findings';
import { useScratch } from '../definitions/scratch';

describe('checkFiles', () => {
  const scratch = useScratch();
  async function check(contents, files?: string[]) {
    const project = scratch(contents);
    return (await checkFiles({ ...project, files })).map(
      ({ file, start, severity, message }) =>
        `${relative(project.folder, file).replaceAll('\\', '/')}:${start.line + 1}:${start.character + 1} ${severity}: ${message}`,
    );
  }

  it('finds nothing in a folder with no files of its own', async () => {
    assert.deepEqual(await check({ '.baton/plans/README.md': 'Plans live here.' }), []);
  });

  it('checks every kind of file, and gives each fault once', async () => {
    assert.deepEqual(
      await check({
        '../home/config.yaml': 'models: gpt',
        '.baton/config.yaml': 'allow: [rm]',
        '.baton/agents/a.md': '---\ntools: [serach]\nhandoffs: [planer]\n---\nWork.',
        '.baton/agents/planner.md': '---\ndelegates: [a, reserch]\n---\nPlan.',
        '.claude/agents/A.md': '---\ntools: Read\n---\nWork.',
        '.claude/agents/c.md': '---\ntools: TodoWrite\n---\nWork.',
        '.baton/chains/x.yaml': 'steps:\n  first: { agent: a, next: frist, carry: breif }',
        '.baton/plans/p.md': 'Just words.',
      }),
      [
        '../home/config.yaml:1:9 error: Write the model "gpt" as PROVIDER/MODEL, such as ollama/qwen3.',
        '.baton/config.yaml:1:1 warning: "allow" is ignored in a workspace. Put it in your own settings.',
        '.baton/agents/a.md:2:9 error: There is no tool "serach". Did you mean "search"?',
        '.baton/agents/a.md:3:12 error: There is no agent "planer". Did you mean "planner"?',
        '.baton/agents/planner.md:2:16 error: There is no agent "reserch". Did you mean "research"?',
        '.claude/agents/A.md:1:1 warning: This file is not used: .baton/agents/a.md has the same name.',
        '.claude/agents/c.md:2:8 info: Baton has no equivalent of "TodoWrite", and ignores it.',
        '.baton/chains/x.yaml:2:28 error: There is no agent "frist". Did you mean "first"?',
        '.baton/chains/x.yaml:2:42 error: "carry" cannot be "breif". Did you mean "brief"?',
        '.baton/plans/p.md:1:1 error: A plan starts with the files that it may change: "---", then "files: [src/app.js]", then "---", each on its own line.',
      ],
    );
  });

  const PLAN = `---
files:
  - src/crat.js
  - { path: src/cart.js, sha: 000000000000 }
  - { path: src/cart.js, action: create }
  - { path: src/cart.js, action: read, lines: 9-12 }
  - src
  - lib/*.js
  - ../outside.js
  - .git/config
  - LICENSE
  - { path: src/new.js, action: create }
  - src/*.js
protect: [license]
---
## Steps
- [ ] Do it.
`;

  it('holds a plan against the workspace, wherever the plan lies', async () => {
    assert.deepEqual(await check({ 'p.md': PLAN, 'src/cart.js': 'a\nb\n' }, ['p.md']), [
      'p.md:3:5 error: There is no file src/crat.js. Did you mean "src/cart.js"?',
      'p.md:4:13 warning: src/cart.js has changed since this plan was made.',
      'p.md:5:13 warning: src/cart.js is to be created, but already exists.',
      'p.md:6:47 warning: src/cart.js ends at line 2.',
      'p.md:7:5 warning: src is a folder. To cover its files, write src/**.',
      'p.md:8:5 warning: No file matches lib/*.js.',
      'p.md:9:5 error: ../outside.js is outside the workspace.',
      'p.md:10:5 error: Agents never change files in .git or .baton.',
      'p.md:11:5 warning: LICENSE is also under "protect", so it cannot be changed.',
    ]);
  });

  it('does not call a plan stale for its own edits', async () => {
    const found = await check({ 'p.md': PLAN.replace('[ ]', '[x]'), 'src/cart.js': '' }, ['p.md']);
    assert.deepEqual(
      found.map((line) => Number(line.split(':')[1])),
      [7, 9, 10, 11],
    );
  });

  it('says so when a named file is not there', async () => {
    assert.match((await check({}, ['none.md'])).join(), /^none\.md:1:1 error: There is no file/);
  });
});
