import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { strFromU8, unzipSync } from 'fflate';
import { PROJECT, vsix } from './editor/code-server';
import { CART_REQUEST, cartScript } from './support/cart-job';
import { startModelServer } from './support/model-server';

const run = promisify(execFile);
const TOOLS =
  /^(?:@types\/|@biomejs\/|@vscode\/(?:vsce|test)|@modelcontextprotocol\/server|ox|jest|vitest|mocha|knip|playwright|selfsigned|typescript)/;

function editManifest(folder: string, edit: (manifest: any) => unknown): void {
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  edit(manifest);
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
}

describe('what ships', function () {
  this.timeout(900_000);
  let scratch: string;
  beforeEach(() => (scratch = mkdtempSync(join(tmpdir(), 'baton-ship-'))));
  afterEach(() => rmSync(scratch, { recursive: true, force: true }));

  it('is a .vsix with only what runs, its icon and its notices', async () => {
    const files = unzipSync(readFileSync(await vsix()));
    const names = Object.keys(files).flatMap((name) => /^extension\/(.*)/.exec(name)?.[1] ?? []);
    const runs =
      /^(?:dist\/.*\.(?:js|css|ttf|wasm|txt)|presets\/.*|reporters\/.*\.(?:cjs|py)|media\/.*\.(?:png|svg)|l10n\/.*\.json|package(?:\.nls.*)?\.json|readme\.md|license\.txt)$/i;
    assert.deepEqual(
      names.filter((name) => !runs.test(name)),
      [],
    );
    assert.ok(names.includes('media/icon.png'));
    assert.ok(names.includes('reporters/python/sitecustomize.py'));
    const notices = strFromU8(files['extension/dist/THIRD-PARTY-NOTICES.txt']);
    for (const name of ['openai', 'zod', 'sql.js', '@vscode/codicons']) assert.ok(notices.includes(`\n${name} `), name);
  });

  it('has a page with no link or picture that needs the repository', async () => {
    const files = unzipSync(readFileSync(await vsix()));
    const page = strFromU8(files['extension/readme.md']);
    assert.match(page, /Baton: Set up models/);
    assert.doesNotMatch(page, /\]\((?!https:)|<img/);
    const { publisher, name } = JSON.parse(strFromU8(files['extension/package.json']));
    assert.equal(`${publisher}.${name}`, 'baton.baton');
  });

  /** Installs `source` into an empty project, and does the cart job with the `baton` that it gives. */
  async function installAndRun(source: string) {
    const [user, cwd] = [join(scratch, 'user'), join(scratch, 'cart')];
    mkdirSync(user);
    writeFileSync(join(user, 'package.json'), '{}');
    const certificates = { NODE_EXTRA_CA_CERTS: process.env.INSTALL_CA_CERTS, ...process.env };
    await run('npm', ['install', '--prefer-offline', '--no-audit', source], { cwd: user, env: certificates });
    cpSync(join(PROJECT, 'examples/cart'), cwd, { recursive: true });
    const server = await startModelServer({ script: cartScript });
    const env = { PATH: process.env.PATH, HOME: scratch, BATON_HOME: join(scratch, 'home'), ...server.env };
    const args = [
      'run',
      CART_REQUEST,
      '--yes',
      '--json',
      '--model',
      'planner=anthropic/model',
      '--model',
      'openai/model',
    ];
    const { stdout } = await run(join(user, 'node_modules/.bin/baton'), args, { cwd, env }).finally(() =>
      server.close(),
    );
    assert.equal(JSON.parse(stdout.trimEnd().split('\n').at(-1)!).verdict.state, 'clean');
  }

  function copyProject(...left: string[]): string {
    const copy = join(scratch, 'repository');
    const filter = (path: string) => !['node_modules', '.git', '.vscode-test', ...left].includes(basename(path));
    cpSync(PROJECT, copy, { recursive: true, filter });
    return copy;
  }

  it('gives a working baton from a tarball with a name and a description for the npm registry', async () => {
    const script = ['--import', 'tsx', 'scripts/package-cli.ts', scratch];
    const { stdout } = await run(process.execPath, script, { cwd: PROJECT });
    await installAndRun(join(scratch, stdout.trim()));
    const manifest = readFileSync(join(scratch, 'user/node_modules/baton-handoff/package.json'), 'utf8');
    assert.match(JSON.parse(manifest).description, /^Coding agents/);
  });

  it('gives a working baton from npm pack', async () => {
    // npm runs `prepare` even with --ignore-scripts, which would rebuild the `dist/` that other tests are running.
    const cwd = copyProject();
    editManifest(cwd, ({ scripts }) => delete scripts.prepare);
    const { stdout } = await run('npm', ['pack', '--pack-destination', scratch], { cwd });
    await installAndRun(join(scratch, stdout.trimEnd().split('\n').at(-1)!));
  });

  // It installs the libraries again and builds, which is too long for `test:fast`.
  if (Number(process.env.SAMPLE) < 1) return;
  it('gives a working baton from a git URL', async () => {
    const repository = copyProject('dist');
    // Most of the files to install belong to the tools that test and lint, which a build must not need.
    editManifest(repository, ({ devDependencies }) => {
      for (const name of Object.keys(devDependencies)) if (TOOLS.test(name)) delete devDependencies[name];
    });
    const git = (...args: string[]) =>
      run('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.org', '-c', 'commit.gpgsign=false', ...args], {
        cwd: repository,
      });
    await git('init');
    await git('add', '.');
    await git('commit', '-m', 'Copy');
    await installAndRun(`git+${pathToFileURL(repository).href}`);
  });
});
