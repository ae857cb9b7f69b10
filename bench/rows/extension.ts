import { readFileSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { vsix } from '../../test/editor/code-server';
import { type Editor, eventually, startEditor } from '../../test/editor/harness';
import { type Line, MB, median, megabytes, spread, under } from '../figures';
import { PROJECT, type Stage } from '../stage';

const LIST_MODULES = 'List loaded modules';

/** An extension in the same host as Baton, which writes down what that host has loaded. */
const PROBE = {
  'package.json': JSON.stringify({
    name: 'probe',
    publisher: 'bench',
    version: '1.0.0',
    engines: { vscode: '^1.99.0' },
    main: 'probe.js',
    contributes: { commands: [{ command: 'probe.list', title: LIST_MODULES }] },
  }),
  'probe.js': `exports.activate = () => require('vscode').commands.registerCommand('probe.list', () =>
    require('node:fs').writeFileSync(__dirname + '/loaded.json', JSON.stringify(Object.keys(require.cache))));`,
};

/** The editor's own figure: loading the code, and the call of `activate`. */
async function activationMs(editor: Editor): Promise<number> {
  await editor.command('Developer: Show Running Extensions');
  const row = editor.page.locator('.runtime-extensions-editor .monaco-list-row', { hasText: 'Baton' });
  return eventually(async () => {
    const ms = /(\d+)\s*ms/.exec(await row.locator('.activation-time').innerText())?.[1];
    if (ms === undefined) throw new Error('The editor shows no activation time for Baton.');
    return Number(ms);
  });
}

async function loadedBundles(editor: Editor, probe: string): Promise<string[]> {
  const list = join(probe, 'loaded.json');
  rmSync(list, { force: true });
  await editor.command(LIST_MODULES);
  const modules = await eventually(() => JSON.parse(readFileSync(list, 'utf8')) as string[]);
  const bundles = modules.filter((file) => /baton\.baton[^/]*\/dist\//.test(file)).map((file) => basename(file));
  if (!bundles.includes('extension.js')) throw new Error('The probe does not share a host with Baton.');
  return bundles;
}

/** The installed `.vsix` in code-server. Each sample is a new extension host. */
export async function activation(stage: Stage): Promise<Line[]> {
  const probe = stage.folder(PROBE);
  const editor = await startEditor({
    copyOf: join(PROJECT, 'examples/cart'),
    async prepare(_page, address) {
      const payload = [['extensionDevelopmentPath', `vscode-remote://${address.host}${probe}`]];
      address.searchParams.set('payload', JSON.stringify(payload));
    },
  });
  const times: number[] = [];
  const bundles = new Set<string>();
  try {
    for (let round = 0; round < stage.size(7, 2); round++) {
      if (round > 0) await editor.reload();
      times.push(await activationMs(editor));
      for (const bundle of await loadedBundles(editor, probe)) bundles.add(bundle);
    }
  } finally {
    await editor.close();
  }
  return [
    { what: 'activation, as the editor reports it', figure: spread(times), ...under(50, 'ms', median(times)) },
    {
      what: 'bundles loaded by activation',
      figure: [...bundles].join(', '),
      target: 'no SDK',
      met: ![...bundles].some((name) => /openai|anthropic|ollama|sdk/.test(name)),
    },
  ];
}

export async function packageSize(): Promise<Line[]> {
  const { size } = statSync(await vsix());
  return [{ what: '.vsix', figure: megabytes(size), ...under(5, 'MB', size / MB) }];
}
