// Small real projects for real test runners.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { runTests } from '../../src/commands/run-tests';

// Maven ends before the JVM's optimising compiler has paid for itself. Two test files may download the same plugin at
// once, so they must not share a partial file.
process.env.MAVEN_OPTS ??= '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Daether.connector.resumeDownloads=false';

const PROBES = {
  node: 'node --version',
  pnpm: 'command -v pnpm',
  uv: 'command -v uv',
  make: 'make --version',
  python: 'python3 --version',
  pytest: 'python3 -c "import importlib.util as u; assert u.find_spec(\'pytest\')"',
  go: 'go version',
  cargo: 'cargo --version',
  maven: 'command -v mvn',
};

export type Toolchain = keyof typeof PROBES;

/** In a `describe`: skips it loudly without the toolchain, which under CI is a failure. */
export function needs(toolchain: Toolchain): void {
  before(function () {
    if (process.platform !== 'win32' && spawnSync(PROBES[toolchain], { shell: true }).status === 0) return;
    assert.ok(!process.env.CI, `${toolchain} is missing. .ci/run installs it.`);
    console.warn(`SKIPPED: ${toolchain} is missing, so "${this.test?.parent?.title}" was not tested.`);
    this.skip();
  });
}

export const packageJson = (scripts: Record<string, string>, more = {}) =>
  JSON.stringify({ name: 'p', scripts, ...more });
export const GO_MOD = 'module example.com/p\n\ngo 1.19\n';
export const cargoToml = (name = 'p') => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
export const POM = `<project>
  <modelVersion>4.0.0</modelVersion><groupId>p</groupId><artifactId>p</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version><scope>test</scope>
  </dependency></dependencies>
  <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>
</project>`;

/** In a `describe`: gives a maker of projects, which can use Baton's own Jest, Vitest and Mocha. */
export function useProjects() {
  let parent: string;
  before(() => {
    parent = realpathSync(mkdtempSync(join(tmpdir(), 'baton runners ')));
    symlinkSync(join(__dirname, '../../node_modules'), join(parent, 'node_modules'));
  });
  after(() => parent && rmSync(parent, { recursive: true, force: true }));

  return (files: Record<string, string> = {}) => {
    const cwd = mkdtempSync(join(parent, 'p'));
    const write = (more: Record<string, string>) => {
      for (const [path, text] of Object.entries(more)) {
        mkdirSync(dirname(join(cwd, path)), { recursive: true });
        writeFileSync(join(cwd, path), text);
      }
    };
    write(files);
    const run = async (command: string, { env = {}, ...options }: any = {}) => {
      const result = await runTests({
        command,
        cwd,
        timeoutMs: 240_000,
        signal: new AbortController().signal,
        secrets: [],
        env: { CI: undefined, PATH: `${join(parent, 'node_modules/.bin')}:${process.env.PATH}`, ...env },
        ...options,
      });
      const { tests = [], errors = [], partial = false } = result.report ?? {};
      return {
        ...result,
        partial,
        statuses: Object.fromEntries(tests.map(({ name, status }) => [name, status])),
        errorFiles: [...new Set(errors.map(({ file }) => file ?? ''))].sort(),
        test: (name: string) => tests.find((test) => test.name === name),
      };
    };
    return { cwd, write, run };
  };
}
