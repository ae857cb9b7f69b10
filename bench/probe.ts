import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Editor, eventually } from '../test/editor/harness';

const COMMANDS = { modules: 'Probe: List loaded modules', watch: 'Probe: Start timing', wait: 'Probe: Stop timing' };

/** An extension in the same host as Baton, which writes down what that host has loaded, and how long it stalls. */
export const PROBE = {
  'package.json': JSON.stringify({
    name: 'probe',
    publisher: 'bench',
    version: '1.0.0',
    engines: { vscode: '^1.99.0' },
    main: 'probe.js',
    contributes: { commands: Object.entries(COMMANDS).map(([name, title]) => ({ command: `probe.${name}`, title })) },
  }),
  'probe.js': `exports.activate = () => {
    let timer, waits;
    const answer = (name, value) => require('vscode').commands.registerCommand('probe.' + name, () =>
      require('node:fs').writeFileSync(__dirname + '/answer.json', JSON.stringify(value())));
    answer('modules', () => Object.keys(require.cache));
    answer('watch', () => {
      let last = Date.now();
      waits = [];
      timer = setInterval(() => waits.push({ ms: Date.now() - last, until: (last = Date.now()) }), 1);
      return true;
    });
    answer('wait', () => (clearInterval(timer), waits));
  };`,
};

/** Makes the workbench at this address load the probe, whose files are in `folder`. */
export function addProbe(address: URL, folder: string): void {
  const payload = [['extensionDevelopmentPath', `vscode-remote://${address.host}${folder}`]];
  address.searchParams.set('payload', JSON.stringify(payload));
}

async function ask<Answer>(editor: Editor, folder: string, name: keyof typeof COMMANDS): Promise<Answer> {
  const file = join(folder, 'answer.json');
  rmSync(file, { force: true });
  await editor.command(COMMANDS[name]);
  return eventually(() => JSON.parse(readFileSync(file, 'utf8')) as Answer);
}

export const loadedModules = (editor: Editor, folder: string): Promise<string[]> => ask(editor, folder, 'modules');

/** How long the extension host kept a 1 ms timer waiting each time during `work`, and when each wait ended. */
export async function withHostWaits<Value>(editor: Editor, folder: string, work: () => Promise<Value>) {
  await ask(editor, folder, 'watch');
  const value = await work();
  return { value, waits: await ask<{ ms: number; until: number }[]>(editor, folder, 'wait') };
}
