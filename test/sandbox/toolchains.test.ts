// Real projects, each with a test that passes and one that fails, under a policy that names no toolchain.
import assert from 'node:assert/strict';
import { exec, execSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { strToU8, zipSync } from 'fflate';
import type { Policy } from '../../src/commands/sandbox/policy';
import { cargoToml, GO_MOD, needs, packageJson, POM, type Toolchain, useProjects } from '../runners/project';
import { needsSandbox, useEnvironment } from './support';

interface Project {
  toolchains: Toolchain[];
  files: Record<string, string | Uint8Array>;
  /** Runs in the sandbox, before the tests. */
  install?: string;
  command: string;
  /** All that the tools add to the top of the workspace. */
  makes: string[];
}

const NODE_FILES = {
  'package.json': packageJson({ test: 'mocha' }, { dependencies: { one: 'file:one' } }),
  'one/package.json': '{ "name": "one", "version": "1.0.0" }',
  'one/index.js': 'module.exports = 1;',
  'test/a.js': "it('a', () => { require('one') }); it('b', () => { throw 1 })",
};
const pytestFile = (passing: string) => `def test_a(): ${passing}\ndef test_b(): assert False\n`;
const WHEEL_NAME = 'one-1-py3-none-any.whl';
const WHEEL = zipSync({
  'one.py': strToU8(''),
  'one-1.dist-info/METADATA': strToU8('Metadata-Version: 2.1\nName: one\nVersion: 1\n'),
  'one-1.dist-info/WHEEL': strToU8('Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n'),
  'one-1.dist-info/RECORD': strToU8(''),
});

const PROJECTS: Record<string, Project> = {
  npm: {
    toolchains: ['node'],
    files: NODE_FILES,
    install: 'npm install --install-links --no-audit',
    command: 'npm test',
    makes: ['node_modules', 'package-lock.json'],
  },
  pnpm: {
    toolchains: ['pnpm'],
    files: NODE_FILES,
    install: 'pnpm install',
    command: 'pnpm test',
    makes: ['node_modules', 'pnpm-lock.yaml'],
  },
  'pytest in a venv': {
    toolchains: ['pytest'],
    files: { 'test_a.py': pytestFile('import sys; assert sys.prefix.endswith(".venv")') },
    install: 'python3 -m venv --without-pip --system-site-packages .venv',
    command: '.venv/bin/python -m pytest',
    makes: ['.pytest_cache', '.venv'],
  },
  uv: {
    toolchains: ['uv', 'pytest'],
    files: {
      'pyproject.toml': `[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["one"]\n[tool.uv.sources]\none = { path = "${WHEEL_NAME}" }\n`,
      [WHEEL_NAME]: WHEEL,
      'test_a.py': pytestFile('import one'),
    },
    // The machine's own pytest saves a download.
    install: 'uv venv --system-site-packages --python "$(command -v python3)" && uv sync',
    command: 'uv run python -m pytest',
    makes: ['.pytest_cache', '.venv', 'uv.lock'],
  },
  go: {
    toolchains: ['go'],
    files: {
      'go.mod': GO_MOD,
      'a_test.go': 'package p\nimport "testing"\nfunc TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { t.Fail() }\n',
    },
    command: 'go test ./...',
    makes: [],
  },
  cargo: {
    toolchains: ['cargo'],
    files: { 'Cargo.toml': cargoToml(), 'src/lib.rs': '#[test] fn a() {}\n#[test] fn b() { panic!() }\n' },
    command: 'cargo test --lib',
    makes: ['Cargo.lock', 'target'],
  },
};

/** For a test with a home folder of its own, where a pytest from `pip install --user` would be lost. */
const UNITTEST: Project = {
  toolchains: ['python'],
  files: {
    'test_a.py':
      'import unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n  def test_b(self): self.fail()\n',
  },
  command: 'python3 -m unittest',
  makes: [],
};

const MAVEN: Project = {
  toolchains: ['maven'],
  files: {
    'pom.xml': POM,
    'src/test/java/ATest.java':
      'import org.junit.jupiter.api.*; class ATest { @Test void a() {} @Test void b() { Assertions.fail(); } }',
  },
  command: 'mvn -q test',
  makes: ['target'],
};

/** In a `describe`: gives a maker of the project, whose commands run in the sandbox. */
function useSandboxed({ toolchains, files, install, command, makes }: Project) {
  for (const toolchain of toolchains) needs(toolchain);
  const system = needsSandbox();
  const project = useProjects();
  return () => {
    const { cwd, run } = project();
    writeAll(cwd, files);
    // Whether Python writes this one depends on the user's environment.
    const given = [...readdirSync(cwd), '__pycache__'];
    const added = () => readdirSync(cwd).filter((name) => !given.includes(name));
    const store = join(dirname(cwd), 'store');
    const inside = (line: string, kind: Policy['kind'], env = {}) =>
      run(line, {
        env,
        sandbox: { kind, system: system(), store, group: cwd, folders: [cwd], locked: [join(cwd, '.baton')] },
      });
    return {
      cwd,
      inside,
      async install(env = {}) {
        if (!install) return;
        const { exitCode, output } = await inside(install, 'work', env);
        assert.equal(exitCode, 0, output);
      },
      async look() {
        const before = added();
        const { statuses, output } = await inside(command, 'look');
        assert.deepEqual([Object.values(statuses).sort(), added()], [['failed', 'passed'], before], output);
      },
      /** An ordinary failure must not be blamed on the sandbox. */
      async check(env = {}) {
        const { statuses, partial, denied, output } = await inside(command, 'work', env);
        assert.deepEqual([Object.values(statuses).sort(), partial, denied], [['failed', 'passed'], false, []], output);
        assert.deepEqual(added().sort(), makes);
        return output;
      },
    };
  };
}

function writeAll(folder: string, files: Project['files']): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    if (typeof content === 'string' && content.startsWith('#!')) chmodSync(path, 0o755);
  }
}

for (const [name, project] of Object.entries(PROJECTS)) {
  describe(`${name} in the sandbox`, () => {
    const make = useSandboxed(project);

    it('reports each test with no settings, in a look and in a check', async () => {
      const made = make();
      await made.install();
      await made.look();
      await made.check();
    });
  });
}

describe('uv in the sandbox, with no network', () => {
  const make = useSandboxed(PROJECTS.uv);
  const index = createServer(({ url }, response) => {
    if (url!.endsWith('.whl')) response.setHeader('cache-control', 'max-age=0').end(WHEEL);
    else
      response
        .setHeader('content-type', 'text/html')
        .setHeader('cache-control', 'max-age=0')
        .end(`<a href="/${WHEEL_NAME}">${WHEEL_NAME}</a>`);
  });
  after(() => index.close());

  // `uv run` installs a project's build backend again after any edit of pyproject.toml.
  it('installs what its cache holds, however old, and is seen to need the network for the rest', async () => {
    const { cwd, inside } = make();
    await once(index.listen(0, '127.0.0.1'), 'listening');
    const env = { UV_CACHE_DIR: join(dirname(cwd), 'cache'), UV_HTTP_RETRIES: '0' };
    const url = `http://127.0.0.1:${(index.address() as AddressInfo).port}`;
    const install = (name: string) =>
      `uv pip install --python python3 --default-index ${url} --target "$(mktemp -d -p .)" ${name}`;
    await promisify(exec)(install('one'), { cwd, env: { ...process.env, ...env } });
    const cached = await inside(install('one'), 'work', env);
    assert.equal(cached.exitCode, 0, cached.output);
    for (const missing of ['two', `${url}/two-1-py3-none-any.whl`]) {
      const { denied, output } = await inside(install(missing), 'work', env);
      assert.deepEqual(denied, [{ kind: 'network' }], output);
    }
  });
});

const printed = (command: string) => execSync(command, { encoding: 'utf8' }).trim();
/** Says that it was reached, and runs the machine's real program. */
const relay = (program: string) => `#!/bin/sh\necho from the home folder >&2\nexec '${program}' "$@"\n`;

/** Each manager's folders, and its way from the program on PATH to the chosen version, which is not on PATH. */
const MANAGERS = {
  nvm: {
    project: PROJECTS.npm,
    real: () => printed('command -v npm'),
    onPath: '.nvm/versions/node/v22/bin',
    files: (real: string) => ({
      '.nvm/.git/HEAD': '',
      '.nvm/versions/node/v22/lib/node_modules/npm/bin/npm-cli.js':
        '#!/bin/sh\nexec "$HOME/.nvm/versions/node/v22/lib/node_modules/npm/lib/cli" "$@"\n',
      '.nvm/versions/node/v22/lib/node_modules/npm/lib/cli': relay(real),
    }),
    links: { npm: '../lib/node_modules/npm/bin/npm-cli.js' },
  },
  pyenv: {
    project: UNITTEST,
    real: () => printed('python3 -c "import sys; print(sys.executable)"'),
    onPath: '.pyenv/shims',
    files: (real: string) => ({
      '.pyenv/.git/HEAD': '',
      '.pyenv/version': '3.12.1\n',
      '.pyenv/shims/python3': '#!/bin/sh\nexec "$HOME/.pyenv/libexec/pyenv" python3 "$@"\n',
      '.pyenv/libexec/pyenv':
        '#!/bin/sh\nname=$1; shift\nexec "$HOME/.pyenv/versions/$(cat ~/.pyenv/version)/bin/$name" "$@"\n',
      '.pyenv/versions/3.12.1/bin/python3': relay(real),
    }),
    links: {},
  },
  rustup: {
    project: PROJECTS.cargo,
    real: () => printed('rustup which cargo 2>/dev/null || command -v cargo'),
    onPath: '.cargo/bin',
    files: (real: string) => ({
      '.cargo/bin/rustup': `#!/bin/sh\nexec "$HOME/.rustup/toolchains/$(cut -d'"' -f2 ~/.rustup/settings.toml)/bin/\${0##*/}" "$@"\n`,
      '.rustup/settings.toml': 'default_toolchain = "stable"\n',
      '.rustup/toolchains/stable/bin/cargo': relay(real),
    }),
    links: { cargo: 'rustup' },
  },
};

for (const [name, { project, real, onPath, files, links }] of Object.entries(MANAGERS)) {
  describe(`a toolchain in the folders of ${name}`, () => {
    const make = useSandboxed(project);
    const setEnvironment = useEnvironment();

    it('runs a project’s tests in the sandbox, where the rest of the home folder is absent', async () => {
      const made = make();
      const home = join(dirname(made.cwd), 'user');
      const program = real();
      writeAll(home, { ...files(program), diary: '' });
      mkdirSync(join(home, onPath), { recursive: true });
      for (const [link, target] of Object.entries<string>(links)) symlinkSync(target, join(home, onPath, link));
      // The real program is put on PATH only so that the sandbox shows it to the relay.
      setEnvironment({ HOME: home, PATH: `${join(home, onPath)}:${dirname(program)}:${process.env.PATH}` });
      const unset = { NVM_DIR: undefined, PYENV_ROOT: undefined, RUSTUP_HOME: undefined, CARGO_HOME: undefined };
      await made.install(unset);
      assert.match(await made.check(unset), /^from the home folder$/m);
      assert.equal((await made.inside('test -e ~/diary', 'work')).exitCode, 1);
    });
  });
}

// Maven takes some seconds to start, and needs the registry the first time, which is too much for `test:fast`.
if (Number(process.env.SAMPLE ?? 1) >= 1) {
  describe('Maven in the sandbox', function () {
    this.timeout(480_000);
    const make = useSandboxed(MAVEN);

    it('reports each test with no settings, from the plugins that the user has downloaded', async () => {
      const made = make();
      execSync(`${MAVEN.command} -Dmaven.test.failure.ignore`, { cwd: made.cwd, stdio: 'pipe' });
      rmSync(join(made.cwd, 'target'), { recursive: true });
      await made.check();
    });
  });
}
