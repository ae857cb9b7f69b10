import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { projectRules } from '../../src/definitions/project-rules';
import { createWorkspace } from '../../src/checkout/workspace';
import { useScratch } from './scratch';

describe('project rules', () => {
  const scratch = useScratch();
  const rules = (files) => projectRules(scratch(files).workspace);

  it('takes the first file that has any text, in any letter case', async () => {
    const copilot = { '.github/copilot-instructions.md': 'three' };
    assert.deepEqual(await rules({ 'agents.md': '\uFEFFone\r\n', 'CLAUDE.md': 'two', ...copilot }), [
      { path: 'agents.md', text: 'one' },
    ]);
    assert.deepEqual(await rules({ 'AGENTS.md': '\n', 'CLAUDE.md': 'two', ...copilot }), [
      { path: 'CLAUDE.md', text: 'two' },
    ]);
    assert.deepEqual(await rules(copilot), [{ path: '.github/copilot-instructions.md', text: 'three' }]);
    assert.deepEqual(await rules({}), []);
  });

  it('follows imports of Markdown files in the workspace, each once', async () => {
    const found = await rules({
      'CLAUDE.md': 'See @docs/a.md, @.env, @../user/x.md and `@docs/code.md`.',
      'docs/a.md': '@b.md',
      'docs/b.md': '@../CLAUDE.md',
      'docs/code.md': 'x',
      '.env': 'x',
      '../user/x.md': 'x',
    });
    assert.deepEqual(
      found.map(({ path }) => path),
      ['CLAUDE.md', 'docs/a.md', 'docs/b.md'],
    );
  });

  it('does not follow a link to a secret', async function () {
    if (process.platform === 'win32') this.skip();
    const project = scratch({ '.env': 'TOKEN=CANARY' });
    symlinkSync('.env', join(project.folder, 'AGENTS.md'));
    assert.deepEqual(await projectRules(project.workspace), []);
  });

  it('cuts a very long file, and says where the rest is', async () => {
    const [{ text }] = await rules({ 'AGENTS.md': 'x'.repeat(40_000) });
    assert.equal(text, `${'x'.repeat(32_000)}\n[Cut short. The rest is in AGENTS.md.]`);
  });

  it('reads each root', async () => {
    const { folder } = scratch({ 'web/AGENTS.md': 'w', 'api/CLAUDE.md': 'a' });
    const workspace = createWorkspace({ roots: ['web', 'api'].map((name) => ({ name, path: join(folder, name) })) });
    assert.deepEqual(
      (await projectRules(workspace)).map(({ path }) => path),
      ['web/AGENTS.md', 'api/CLAUDE.md'],
    );
  });
});
