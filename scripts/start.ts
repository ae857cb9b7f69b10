import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { CART_REQUEST, cartScriptWithTests, copyCart } from '../test/support/cart-job';
import { CLI } from '../test/support/cli';
import { startModelServer } from '../test/support/model-server';
import { findModel, type Place } from './find-model';

const root = resolve(__dirname, '..');
const COST_CAP = '1.00';

async function runCartJob(flags: string[], place: Place): Promise<number> {
  const args = ['run', CART_REQUEST, '--yes', ...flags];
  console.log(`\n$ cd ${place.cwd}\n$ baton run "${CART_REQUEST}" ${args.slice(2).join(' ')}\n`);
  // The progress holds the last reply, which stdout would repeat in a log.
  const child = spawn(process.execPath, [CLI, ...args], { ...place, stdio: ['inherit', 'ignore', process.stdout] });
  const [code] = await once(child, 'close');
  return typeof code === 'number' ? code : 1;
}

async function runOnModel(model: string, place: Place): Promise<number> {
  const paid = !model.startsWith('ollama/');
  console.log(`Found ${model}. It plans and implements${paid ? `, for at most $${COST_CAP}` : ''}.`);
  return runCartJob(['--model', model, ...(paid ? ['--max-cost', COST_CAP] : [])], place);
}

async function runScripted(place: Place): Promise<number> {
  console.log('Found no model: no working OPENAI_API_KEY or ANTHROPIC_API_KEY, and no Ollama with a model.');
  console.log('Playing a SCRIPTED model instead. Its replies are canned; the engine, the edit and the tests are real.');
  const server = await startModelServer({ script: cartScriptWithTests });
  try {
    const flags = ['--endpoint', `scripted=${server.urls.chat}`, '--local', 'scripted'];
    const models = ['planner', 'implementer'].flatMap((agent) => ['--model', `${agent}=scripted/${agent}`]);
    const code = await runCartJob([...flags, ...models], {
      ...place,
      env: { ...place.env, SCRIPTED_API_KEY: server.key },
    });
    console.log('\nThat was the scripted model. Set a key or start Ollama, and npm start uses a real one.');
    return code;
  } finally {
    await server.close();
  }
}

async function demonstrate(): Promise<number> {
  // A home of its own keeps the demonstration out of the user's runs and settings.
  const home = mkdtempSync(join(tmpdir(), 'baton-home-'));
  const place = { cwd: copyCart(), env: { ...process.env, BATON_HOME: home } };
  const model = findModel(place);
  const code = await (model ? runOnModel(model, place) : runScripted(place));
  console.log(`\nThe scratch copy of examples/cart, with its plan in .baton/plans, is in ${place.cwd}`);
  console.log(`To resume or undo there, run node ${CLI} with BATON_HOME=${home}`);
  return code;
}

function packageExtension(): boolean {
  console.log('\nBuilding the extension…');
  const { status, stdout, stderr } = spawnSync('npm run package', { cwd: root, shell: true, encoding: 'utf8' });
  if (status === 0) {
    console.log(`To install it: code --install-extension "${join(root, 'baton.vsix')}"`);
    console.log('Or run "Extensions: Install from VSIX…" in the editor, and then open Baton in the activity bar.');
  } else console.error(`${stdout}${stderr}\nbaton.vsix could not be built. Run npm run package to try again.`);
  return status === 0;
}

async function main(): Promise<void> {
  const code = await demonstrate();
  process.exitCode = packageExtension() ? code : 1;
}

void main();
