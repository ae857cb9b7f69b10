import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { realFolder } from './home';
import type { Mirror } from './mirror';
import { pathBelow } from './roots';
import { entriesOf } from './walk';

const PYTHON_MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg'];
export const MANIFESTS: ReadonlySet<string> = new Set([...PYTHON_MANIFESTS, 'Cargo.toml', 'pnpm-lock.yaml']);

/** uv and pnpm may install before they run a command, which would write through the links to the user's dependencies. */
export function withoutInstalls(manifests: readonly string[]): Record<string, string> {
  const pnpm = manifests.some((manifest) => basename(manifest) === 'pnpm-lock.yaml');
  return {
    UV_NO_SYNC: '1',
    ...(pnpm && { npm_config_verify_deps_before_run: 'false', pnpm_config_verify_deps_before_run: 'false' }),
  };
}

const NODE_CACHES = /^\.(?:cache|tmp|vite.*)$/;
const NOT_A_PROJECT = /(?:^|\/)(?:tests?|testing|testdata|fixtures|examples?|docs?|vendor)(?:\/|$)/;

/** A folder of links, one for each package, so that a link to a package of the workspace can lead into the copy. */
export async function borrowNodeModules(mirror: Mirror, folder: string): Promise<void> {
  mirror.folder(folder);
  const real = realFolder(folder);
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (NODE_CACHES.test(entry.name)) continue;
    if (real !== folder && entry.isSymbolicLink()) mirror.link(path, realFolder(path));
    else if (!entry.isDirectory())
      await (basename(folder) === '.bin' ? mirror.copyRedirected(path) : mirror.copy(path));
    else if (entry.name === '.bin' || entry.name.startsWith('@')) await borrowNodeModules(mirror, path);
    else await mirror.borrow(path);
  }
}

/** A venv of its own, whose packages are links and whose launchers and editable installs name the copy. */
export async function borrowVenv(mirror: Mirror, venv: string, folder = venv): Promise<void> {
  mirror.folder(folder);
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    const below = pathBelow(venv, path) ?? '';
    if (entry.name === '__pycache__') continue;
    if (/^(?:bin|Scripts)\/|\.(?:pth|egg-link)$|\/_+editable[^/]*\.py$/.test(below) || below === 'pyvenv.cfg')
      await mirror.copyRedirected(path);
    else if (entry.isSymbolicLink()) await mirror.copy(path);
    else if (entry.isDirectory() && /^(?:bin|Scripts|lib(?:64)?(?:\/py[^/]+)?(?:\/site-packages)?)$/i.test(below))
      await borrowVenv(mirror, venv, path);
    else await mirror.borrow(path);
  }
}

/** An editable install in an environment outside the workspace names the user's files; PYTHONPATH comes before it. */
export function pythonEnvironment(
  mirror: Mirror,
  manifests: readonly string[],
  inherited: string | undefined,
): Record<string, string> {
  const folders = manifests
    .filter((manifest) => PYTHON_MANIFESTS.includes(basename(manifest)))
    .map((manifest) => dirname(manifest))
    .filter((project) => !mirror.sources.some((source) => NOT_A_PROJECT.test(pathBelow(source, project) ?? '')))
    .map((project) => {
      const src = join(project, 'src');
      return mirror.to(existsSync(src) && !existsSync(join(src, '__init__.py')) ? src : project);
    });
  return {
    // Bytecode is trusted by size and whole seconds, and would be written into the user's packages.
    PYTHONDONTWRITEBYTECODE: '1',
    ...(folders.length > 0 && { PYTHONPATH: [...(inherited ? [inherited] : []), ...new Set(folders)].join(delimiter) }),
  };
}

/**
 * Cargo judges freshness by times, so a build folder shared with the user would keep the copy's code as if it were
 * theirs. The copy gets its own, which starts with the dependencies that the user has built.
 */
export async function cargoEnvironment(mirror: Mirror, manifests: readonly string[]): Promise<Record<string, string>> {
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
      await borrowCrates(mirror, crates, join(built, profile), join(target, profile));
  }
  return { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target };
}

/** The names that the lockfile has only from registries and git, whose sources never change. */
function fetchedCrates(lockfile: string): Set<string> {
  const packages = lockfile
    .split('[[package]]')
    .map((text) => ({ name: /^name = "(.+)"/m.exec(text)?.[1] ?? '', fetched: /^source = /m.test(text) }));
  const names = new Set(packages.map(({ name }) => name));
  for (const { name, fetched } of packages) if (!fetched) names.delete(name);
  return names;
}

async function borrowCrates(mirror: Mirror, crates: ReadonlySet<string>, from: string, to: string): Promise<void> {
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
      await (/\.(?:rlib|rmeta)$/.test(name) ? mirror.borrow(path, copy) : mirror.copy(path, copy));
    }
  }
}
