// A copy uses the dependencies that the user has installed, while the project's own packages resolve to the copy.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import * as z from 'zod';
import { findProgram, runProgram } from '../commands/programs';
import { entriesOf, tryReadText } from '../core/fs';
import { pace } from '../core/pace';
import { resolveLinks } from './home';
import type { Mirror } from './mirror';
import { pathBelow } from './roots';

export const PYTHON_MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg'];
/** The files that show which projects need variables of their own in a copy. */
export const MANIFESTS: ReadonlySet<string> = new Set([...PYTHON_MANIFESTS, 'Cargo.toml', 'pnpm-lock.yaml']);

/** A folder of the user's whose changes in the copy would not take effect: in any command, or under one `program`. */
export const Unresolved = z.object({ folder: z.string(), program: z.string().optional() });
export type Unresolved = z.infer<typeof Unresolved>;

/** The folders of installed packages, and the projects' manifests, the outermost first. */
export interface Dependencies {
  nodeModules: string[];
  venvs: string[];
  manifests: string[];
}

type Environment = NodeJS.ProcessEnv;

interface Shared {
  /** To be laid over the environment of commands in the copy. */
  env: Record<string, string>;
  unresolved: Unresolved[];
}

export async function shareDependencies(
  mirror: Mirror,
  { nodeModules, venvs, manifests }: Dependencies,
  env: Environment,
): Promise<Shared> {
  for (const folder of nodeModules) await shareNodeModules(mirror, folder);
  for (const folder of venvs) await shareVenv(mirror, folder);
  const python = await pythonEnvironment(mirror, { manifests, venvs }, env);
  return {
    env: { ...withoutInstalls(manifests), ...python.env, ...(await cargoEnvironment(mirror, manifests)) },
    unresolved: [...python.unresolved, ...(await packagesLoadedByOthers(mirror, nodeModules))],
  };
}

/** uv and pnpm may install before they run a command, which would write through the links to the user's dependencies. */
function withoutInstalls(manifests: readonly string[]): Record<string, string> {
  const pnpm = manifests.some((manifest) => basename(manifest) === 'pnpm-lock.yaml');
  return {
    UV_NO_SYNC: '1',
    ...(pnpm && { npm_config_verify_deps_before_run: 'false', pnpm_config_verify_deps_before_run: 'false' }),
  };
}

const NODE_CACHES = /^\.(?:cache|tmp|vite.*)$/;
const NOT_A_PROJECT = /(?:^|\/)(?:tests?|testing|testdata|fixtures|examples?|docs?|vendor)(?:\/|$)/;

/** A folder of links, one for each package, so that a link to a package of the workspace can lead into the copy. */
async function shareNodeModules(mirror: Mirror, folder: string): Promise<void> {
  mirror.folder(folder);
  const real = resolveLinks(folder);
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (NODE_CACHES.test(entry.name)) continue;
    if (real !== folder && entry.isSymbolicLink()) mirror.link(path, resolveLinks(path));
    else if (!entry.isDirectory())
      await (basename(folder) === '.bin' ? mirror.copyRedirected(path) : mirror.copy(path));
    else if (entry.name === '.bin' || entry.name.startsWith('@')) await shareNodeModules(mirror, path);
    else await mirror.share(path);
  }
}

/** A venv of its own, whose packages are links and whose launchers and editable installs name the copy. */
async function shareVenv(mirror: Mirror, venv: string, folder = venv): Promise<void> {
  mirror.folder(folder);
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    const below = pathBelow(venv, path) ?? '';
    if (entry.name === '__pycache__') continue;
    if (/^(?:bin|Scripts)\/|\.(?:pth|egg-link)$|\/_+editable[^/]*\.py$/.test(below) || below === 'pyvenv.cfg')
      await mirror.copyRedirected(path);
    else if (entry.isSymbolicLink()) await mirror.copy(path);
    else if (entry.isDirectory() && /^(?:bin|Scripts|lib(?:64)?(?:\/py[^/]+)?(?:\/site-packages)?)$/i.test(below))
      await shareVenv(mirror, venv, path);
    else await mirror.share(path);
  }
}

/** Third-party packages stay where the user has them, so a workspace package that one of them loads is the user's too. */
async function packagesLoadedByOthers(mirror: Mirror, folders: readonly string[]): Promise<Unresolved[]> {
  const isOwnCode = (real: string): boolean =>
    mirror.sources.some((source) => pathBelow(source, real)?.includes('node_modules') === false);
  const namesIn = (folder: string): string[] =>
    entriesOf(folder).flatMap(({ name }) => {
      if (name.startsWith('@')) return entriesOf(join(folder, name)).map((entry) => `${name}/${entry.name}`);
      return name.startsWith('.') ? [] : name;
    });
  const installed = folders.flatMap((folder) =>
    namesIn(folder).map((name) => ({ name, real: resolveLinks(join(folder, name)) })),
  );
  const own = installed.filter(({ real }) => isOwnCode(real));
  const unresolved: Unresolved[] = [];
  for (const { real } of own.length > 0 ? installed.filter((each) => !own.includes(each)) : []) {
    await pace(mirror.signal);
    const manifest = readText(join(real, 'package.json'));
    const needs = [...manifest.matchAll(/"(?:d|peerD|optionalD)ependencies"\s*:\s*\{[^}]*/g)].join();
    for (const { name } of own.filter((each) => needs.includes(`"${each.name}"`))) {
      const found = createRequire(join(real, 'index.js'))
        .resolve.paths(name)
        ?.find((folder) => existsSync(join(folder, name)));
      const folder = found && resolveLinks(join(found, name));
      if (folder && isOwnCode(folder)) unresolved.push({ folder });
    }
  }
  return unresolved;
}

/** An editable install in an environment outside the workspace names the user's files. PYTHONPATH comes before it. */
async function pythonEnvironment(
  mirror: Mirror,
  { manifests, venvs }: Omit<Dependencies, 'nodeModules'>,
  env: Environment,
): Promise<Shared> {
  const projects = manifests
    .filter((manifest) => PYTHON_MANIFESTS.includes(basename(manifest)))
    .map((manifest) => dirname(manifest))
    .filter((project) => !mirror.sources.some((source) => NOT_A_PROJECT.test(pathBelow(source, project) ?? '')));
  const folders = projects.map((project) => {
    const src = join(project, 'src');
    return mirror.to(existsSync(src) && !existsSync(join(src, '__init__.py')) ? src : project);
  });
  const unresolved: Unresolved[] = [];
  for (const { name, path } of projects.length > 0 && venvs.length === 0 ? await editableInstalls(mirror) : []) {
    const copy = mirror.counterpart(path);
    if (copy === undefined) continue;
    if (name === undefined) folders.push(copy);
    else if (name === basename(path)) folders.push(dirname(copy));
    else unresolved.push({ folder: resolveLinks(path) });
  }
  // These tools find a project's environment by the project's path, unless it lies in the project or is active.
  for (const folder of projects)
    if (!env.VIRTUAL_ENV && !existsSync(join(folder, '.venv')))
      unresolved.push(...['poetry', 'pipenv'].map((program) => ({ folder, program })));
  const path = [...(env.PYTHONPATH ? [env.PYTHONPATH] : []), ...new Set(folders)].join(delimiter);
  // Python trusts bytecode by its source's size and time in whole seconds, and would write it into the user's packages.
  return { env: { PYTHONDONTWRITEBYTECODE: '1', ...(folders.length > 0 && { PYTHONPATH: path }) }, unresolved };
}

const PRINT_SITE_FOLDERS = 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\\n")';

/** Where the Python on PATH has its packages. A venv's are found by its layout, so that none of its programs is started. */
async function siteFolders({ signal, sources }: Mirror): Promise<string[]> {
  const venv = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => dirname(folder))
    .find((folder) => isAbsolute(folder) && existsSync(join(folder, 'pyvenv.cfg')));
  if (venv !== undefined) {
    const libraries = ['Lib', ...entriesOf(join(venv, 'lib')).map(({ name }) => join('lib', name))];
    return libraries.map((library) => join(venv, library, 'site-packages'));
  }
  const python = findProgram('python') ?? findProgram('python3');
  if (!python || sources.some((source) => pathBelow(source, resolveLinks(dirname(python))) !== undefined)) return [];
  const { stdout } = await runProgram(python, ['-I', '-c', PRINT_SITE_FOLDERS], { cwd: sources[0] ?? '.', signal });
  return stdout.toString().split(/\r?\n/);
}

/** With a `name`, `path` is that one package. Without, it is a folder of packages. */
async function editableInstalls(mirror: Mirror): Promise<{ name?: string; path: string }[]> {
  const files = (await siteFolders(mirror)).flatMap((folder) =>
    entriesOf(folder).map(({ name }) => join(folder, name)),
  );
  return files.flatMap((file): { name?: string; path: string }[] => {
    if (file.endsWith('.pth'))
      return readText(file)
        .split(/\r?\n/)
        .flatMap((path) => (isAbsolute(path) ? { path } : []));
    const mapping = /__editable__.*\.py$/.test(file) ? /^MAPPING.*/m.exec(readText(file))?.[0] : undefined;
    return [...(mapping ?? '').matchAll(/'([\w.]+)': '([^']+)'/g)].map(([, name, path = '']) => ({ name, path }));
  });
}

const readText = (file: string): string => tryReadText(file) ?? '';

/**
 * Cargo decides what to rebuild by file times, so in a shared build folder it would take the copy's code for the user's.
 * The copy gets a folder of its own, which starts with the dependencies that the user has built.
 */
async function cargoEnvironment(mirror: Mirror, manifests: readonly string[]): Promise<Record<string, string>> {
  const projects = manifests.filter((manifest) => basename(manifest) === 'Cargo.toml').map((path) => dirname(path));
  if (!projects[0]) return {};
  const usual = mirror.to(join(projects[0], 'target'));
  // What is there already may be a link to the user's build folder.
  const taken = entriesOf(dirname(usual)).some(({ name }) => name === 'target');
  const target = taken ? join(mirror.home, '.cargo-target') : usual;
  for (const project of projects.filter((folder) => existsSync(join(folder, 'Cargo.lock')))) {
    const built = resolve(project, process.env.CARGO_TARGET_DIR || 'target');
    const crates = fetchedCrates(readFileSync(join(project, 'Cargo.lock'), 'utf8'));
    for (const profile of ['debug', 'release'])
      await shareCrates(mirror, crates, join(built, profile), join(target, profile));
  }
  return { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target };
}

/** The crates that come from a registry or from git, and so are the same in the copy. */
function fetchedCrates(lockfile: string): Set<string> {
  const packages = lockfile
    .split('[[package]]')
    .map((text) => ({ name: /^name = "(.+)"/m.exec(text)?.[1] ?? '', fetched: /^source = /m.test(text) }));
  const names = new Set(packages.map(({ name }) => name));
  for (const { name, fetched } of packages) if (!fetched) names.delete(name);
  return names;
}

async function shareCrates(mirror: Mirror, crates: ReadonlySet<string>, from: string, to: string): Promise<void> {
  const hashes = new Set<string>();
  for (const { name } of entriesOf(join(from, '.fingerprint'))) {
    const [, crate = '', hash = ''] = /^(.+)-(\w{16})$/.exec(name) ?? [];
    if (crates.has(crate) && !existsSync(join(to, '.fingerprint', name))) hashes.add(hash);
  }
  if (hashes.size === 0) return;
  for (const part of ['.fingerprint', 'build', 'deps']) {
    mkdirSync(join(to, part), { recursive: true });
    for (const { name } of entriesOf(join(from, part))) {
      if (!hashes.has(/-(\w{16})(?:\.\w+)?$/.exec(name)?.[1] ?? '')) continue;
      const [path, copy] = [join(from, part, name), join(to, part, name)];
      // rustc replaces these two by renaming, so that a rebuild never writes through the link.
      await (/\.(?:rlib|rmeta)$/.test(name) ? mirror.share(path, copy) : mirror.copy(path, copy));
    }
  }
}
