import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { quote } from 'shell-quote';
import * as z from 'zod';
import { parseJson } from '../core/json';
import { shownName } from './material';

/** A file that says how a project is tested. */
export interface Manifest {
  /** The workspace path. */
  path: string;
  text: string;
  /** Its folder, then each one above it up to its root; absolute. */
  folders: string[];
  /** The path from the folder where commands run to the manifest's folder, with `/`. Empty if they are the same. */
  relativeFolder: string;
}

const PYTHON = /^(?:pyproject\.toml|pytest\.ini|tox\.ini|setup\.cfg|setup\.py|requirements[\w-]*\.txt)$/;
const SCRIPT = /^(?:test|check|lint|type-?check|types|build)(?:[:-].*)?$/;
const SCRIPTS_A_PACKAGE = 8;
const SCRIPT_CHARACTERS = 120;
const LOCKFILES = [
  ['pnpm-lock.yaml', 'pnpm'],
  ['pnpm-workspace.yaml', 'pnpm'],
  ['yarn.lock', 'yarn'],
  ['bun.lock', 'bun'],
  ['bun.lockb', 'bun'],
  ['package-lock.json', 'npm'],
] as const;
const VENVS = ['.venv', 'venv', 'env'];
const windows = process.platform === 'win32';

const Package = z.object({
  scripts: z.record(z.string(), z.string().catch('')).catch({}),
  packageManager: z.string().catch(''),
  workspaces: z
    .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform((w) => w.packages)])
    .catch([]),
  dependencies: z.record(z.string(), z.unknown()).catch({}),
  devDependencies: z.record(z.string(), z.unknown()).catch({}),
});

type Describe = (manifest: Manifest, all: readonly Manifest[]) => string[];

const KINDS: readonly (readonly [RegExp, Describe])[] = [
  [/^package\.json$/, packageScripts],
  [PYTHON, python],
  [/^go\.mod$/, (manifest) => [run(manifest, 'go test ./...')]],
  [/^Cargo\.toml$/, cargo],
  [/^pom\.xml$/, maven],
  [/^(?:GNUmakefile|[Mm]akefile)$/, make],
];

const nameOf = ({ path }: Manifest): string => posix.basename(path);

export const isManifest = (name: string): boolean => KINDS.some(([pattern]) => pattern.test(name));

/** The commands that a manifest defines, each as it would be typed at the workspace's root, and what to know of them. */
export function testCommands(manifest: Manifest, all: readonly Manifest[]): string[] {
  return KINDS.find(([pattern]) => pattern.test(nameOf(manifest)))?.[1](manifest, all) ?? [];
}

const word = (text: string): string => (/^[\w@+:./-]+$/.test(text) ? text : windows ? `"${text}"` : quote([text]));
const run = ({ relativeFolder }: Manifest, command: string): string =>
  `\`${relativeFolder && `cd ${word(relativeFolder)} && `}${command}\``;
const has = (folder: string, name: string): boolean => existsSync(join(folder, name));

/** Manifests of the same name in the folders above, the nearest first. */
function above(manifest: Manifest, all: readonly Manifest[]): Manifest[] {
  return manifest.folders
    .slice(1)
    .flatMap((folder) => all.filter((other) => other.folders[0] === folder && nameOf(other) === nameOf(manifest)));
}

const parsePackage = ({ text }: Manifest): z.infer<typeof Package> | undefined =>
  Package.safeParse(parseJson(text)).data;

function packageScripts(manifest: Manifest, all: readonly Manifest[]): string[] {
  const own = parsePackage(manifest);
  if (!own) return [];
  const declared = [manifest, ...above(manifest, all)].flatMap(
    (each) => /^(?:npm|pnpm|yarn|bun)(?=@)/.exec(parsePackage(each)?.packageManager ?? '') ?? [],
  );
  const locked = manifest.folders.flatMap((folder) => LOCKFILES.filter(([name]) => has(folder, name)));
  const manager = declared[0] ?? locked[0]?.[1] ?? 'npm';
  const scripts = Object.entries(own.scripts)
    .filter(([name, body]) => SCRIPT.test(name) && !/watch/.test(name) && !body.includes('no test specified'))
    .sort(([a], [b]) => Number(/[:-]/.test(a)) - Number(/[:-]/.test(b)))
    .slice(0, SCRIPTS_A_PACKAGE)
    .map(([name, body]) => {
      // `bun test` is Bun's own runner, not the script.
      const command = name === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${word(name)}`;
      const cut = body.length > SCRIPT_CHARACTERS ? `${body.slice(0, SCRIPT_CHARACTERS).replace(/\S*$/, '')}…` : body;
      return `${run(manifest, command)} runs ${JSON.stringify(cut)}`;
    });
  const needsInstall =
    Object.keys({ ...own.dependencies, ...own.devDependencies }).length > 0 &&
    !manifest.folders.some((folder) => has(folder, 'node_modules') || has(folder, '.pnp.cjs'));
  return [
    ...scripts,
    ...(own.workspaces.length > 0 ? [`workspaces ${own.workspaces.slice(0, 10).map(shownName).join(' ')}`] : []),
    ...(needsInstall && scripts.length > 0 ? ['its dependencies are not installed'] : []),
  ];
}

/** A folder's Python manifests are read together, and the commands are listed under the first. */
function python(manifest: Manifest, all: readonly Manifest[]): string[] {
  const own = all.filter((other) => other.folders[0] === manifest.folders[0] && PYTHON.test(nameOf(other)));
  const projects = own.filter((each) => !nameOf(each).startsWith('requirements'));
  const [folder = ''] = manifest.folders;
  const usesPytest =
    own.some((each) => /\bpytest\b/.test(`${nameOf(each)} ${each.text}`)) ||
    ['conftest.py', 'tests/conftest.py', 'test/conftest.py'].some((name) => has(folder, name));
  if ((projects[0] ?? own[0]) !== manifest || (projects.length === 0 && !usesPytest)) return [];
  const usesTox = own.some((each) => /^\[(?:tox|tool\.tox|testenv)\b/m.test(each.text));
  const venv = manifest.folders
    .flatMap((each) => VENVS.map((name) => join(each, name)))
    .find((path) => has(path, 'pyvenv.cfg'));
  // The venv is a better guide than a manifest, which may list pytest only for tox or CI.
  const hasPytest = venv === undefined ? usesPytest : has(venv, 'bin/pytest') || has(venv, 'Scripts/pytest.exe');
  const test = run(manifest, `${interpreter(manifest)} -m ${hasPytest ? 'pytest' : 'unittest'}`);
  return [
    hasPytest ? test : `${test} (${usesPytest ? 'pytest is named, but not installed' : 'no runner is named'})`,
    ...(usesTox ? [run(manifest, 'tox')] : []),
  ];
}

function interpreter({ folders }: Manifest): string {
  for (const [depth, folder] of folders.entries()) {
    const venv = VENVS.find((name) => has(folder, `${name}/pyvenv.cfg`));
    const path = venv && `${'../'.repeat(depth)}${venv}`;
    if (path) return windows ? `${path.replaceAll('/', '\\')}\\Scripts\\python` : `${path}/bin/python`;
    if (has(folder, 'uv.lock')) return 'uv run python';
    if (has(folder, 'poetry.lock')) return 'poetry run python';
  }
  return windows ? 'python' : 'python3';
}

function cargo(manifest: Manifest, all: readonly Manifest[]): string[] {
  const isWorkspace = ({ text }: Manifest): boolean => /^\[workspace[\].]/m.test(text);
  if (isWorkspace(manifest)) return [run(manifest, 'cargo test --workspace')];
  const unlisted = /^autotests *= *false/m.test(manifest.text)
    ? ['a new file in tests/ is not run, as autotests is off']
    : [];
  return above(manifest, all).some(isWorkspace) ? [] : [run(manifest, 'cargo test'), ...unlisted];
}

function maven(manifest: Manifest, all: readonly Manifest[]): string[] {
  if (above(manifest, all).some(({ text }) => text.includes('<modules>'))) return [];
  const wrapper = windows ? 'mvnw.cmd' : './mvnw';
  return [run(manifest, `${has(manifest.folders[0] ?? '', wrapper) ? wrapper : 'mvn'} test`)];
}

function make(manifest: Manifest): string[] {
  const targets = manifest.text.match(/^(?:tests?|check|lint|typecheck)(?:[-_][\w-]+)?(?= *:(?!:?=))/gm) ?? [];
  return [...new Set(targets)].slice(0, SCRIPTS_A_PACKAGE).map((target) => run(manifest, `make ${target}`));
}
