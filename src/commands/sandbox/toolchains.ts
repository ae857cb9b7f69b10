import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { isWithin } from '../../core/fs';
import { parentsOf, realPath, userHome } from './policy';

const words = (text: string): string[] => text.trim().split(/\s+/);

/** Where version managers and installers keep programs, from the home folder. */
const INSTALLED = words(`
  .nvm .fnm .volta .nodenv .bun/bin .deno/bin .yarn/releases .local/share/fnm .local/share/pnpm Library/pnpm
  .pyenv .virtualenvs .conda/envs .local/lib .local/pipx/venvs .local/share/pipx/venvs .local/share/virtualenvs
  .local/share/uv/python .local/share/uv/tools .cache/pypoetry/virtualenvs Library/Caches/pypoetry/virtualenvs
  .local/share/pypoetry/venv Library/Python .rustup .goenv sdk .sdkman/candidates .jdks .jenv .m2/toolchains.xml
  .rbenv .rvm .gem/ruby .local/share/gem/ruby .asdf .tool-versions .local/share/mise .config/mise/config.toml .ghcup
  .opam .cache/ms-playwright Library/Caches/ms-playwright .cache/puppeteer .cache/Cypress .docker/cli-plugins
`);
const INSTALLED_VARIABLES = words(`
  NVM_DIR FNM_DIR VOLTA_HOME PNPM_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX UV_PYTHON_INSTALL_DIR RUSTUP_HOME GOROOT
  JAVA_HOME MAVEN_HOME M2_HOME DOTNET_ROOT ANDROID_HOME ASDF_DATA_DIR MISE_DATA_DIR PLAYWRIGHT_BROWSERS_PATH
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
`);
/** They name the user's registries and mirrors, and may hold logins too. */
const SETTINGS = words(`
  .npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/go/env
  .m2/settings.xml .gradle/gradle.properties
`);

export interface Toolchains {
  readable: string[];
  settings: string[];
  /** Also those that do not exist yet, if their program is installed. */
  caches: string[];
  /** Those of them that a build writes even without the network. */
  buildCaches: string[];
  pnpmStore: string | undefined;
}

/** What the user's development tools need outside `folders`. A command could change what lies inside, so that is not followed. */
export function findToolchains(env: NodeJS.ProcessEnv, folders: readonly string[]): Toolchains {
  const home = homedir();
  const named = (variable: string): string | undefined =>
    env[variable]?.split(delimiter).find((path) => isAbsolute(path));
  const isOutside = (path: string): boolean =>
    !folders.some((folder) => [path, ...parentsOf(path)].some((part) => isWithin(folder, realPath(part))));
  const onPath = [...new Set(env.PATH?.split(delimiter))].filter((folder) => isAbsolute(folder) && isOutside(folder));
  const has = (program: string): boolean => onPath.some((folder) => existsSync(join(folder, program)));

  const cargo = named('CARGO_HOME') ?? join(home, '.cargo');
  const cache = named('XDG_CACHE_HOME') ?? join(home, process.platform === 'darwin' ? 'Library/Caches' : '.cache');
  const data = named('XDG_DATA_HOME') ?? join(home, process.platform === 'darwin' ? 'Library' : '.local/share');
  const pnpmStore = join(named('PNPM_HOME') ?? join(data, 'pnpm'), 'store');
  const goCache = named('GOCACHE') ?? join(cache, 'go-build');
  const goPath = named('GOPATH') ?? join(home, 'go');
  const caches: Record<string, (string | undefined)[]> = {
    npm: [named('npm_config_cache') ?? join(home, '.npm')],
    pnpm: [pnpmStore, join(cache, 'pnpm')],
    yarn: [join(cache, 'yarn'), join(home, '.yarn/berry')],
    corepack: [named('COREPACK_HOME') ?? join(home, '.cache/node/corepack')],
    bun: [join(home, '.bun/install/cache')],
    deno: [named('DENO_DIR') ?? join(cache, 'deno')],
    pip: [named('PIP_CACHE_DIR') ?? join(cache, 'pip')],
    uv: [named('UV_CACHE_DIR') ?? join(home, '.cache/uv')],
    go: [goCache, named('GOMODCACHE') ?? join(goPath, 'pkg/mod'), join(goPath, 'pkg/sumdb')],
    cargo: [join(cargo, 'registry'), join(cargo, 'git'), named('CARGO_TARGET_DIR')],
    mvn: [join(home, '.m2/repository'), join(home, '.m2/wrapper')],
    gradle: [join(home, '.gradle/caches'), join(home, '.gradle/wrapper')],
    dotnet: [join(home, '.nuget/packages')],
    ccache: [join(cache, 'ccache')],
  };

  const offline = ['npm', 'uv', 'cargo', 'mvn', 'gradle', 'ccache'].map((program) => caches[program]?.[0]);
  // The test reporters run on Baton's own Node.
  const programs = [
    dirname(process.execPath),
    ...onPath.flatMap((folder) => [folder, ...linkedProgramFolders(folder)]),
  ];
  const readable = [
    ...INSTALLED.map((path) => join(home, path)),
    ...INSTALLED_VARIABLES.flatMap((variable) => named(variable) ?? []),
    ...programs.flatMap((folder) => [folder, ...installationOf(realPath(folder))]),
  ];
  const isUsable = (path: string): boolean => !isWithin(realPath(path), userHome()) && isOutside(path);
  return {
    readable: [...new Set(readable)].filter((path) => existsSync(path) && isUsable(path)),
    settings: [...SETTINGS.map((path) => join(home, path)), join(cargo, 'config.toml'), join(cargo, 'config')].filter(
      (path) => existsSync(path) && isUsable(path),
    ),
    caches: Object.entries(caches).flatMap(([program, paths]) =>
      paths.flatMap((path) => (path && (existsSync(path) || has(program)) && isUsable(path) ? path : [])),
    ),
    buildCaches: [goCache, named('CARGO_TARGET_DIR'), ...offline].filter((path) => path !== undefined),
    pnpmStore: has('pnpm') ? pnpmStore : undefined,
  };
}

/** A folder such as `~/.local/bin` holds links to programs that are installed elsewhere. */
function linkedProgramFolders(folder: string): string[] {
  if (!isWithin(userHome(), realPath(folder)) || !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink())
    .map(({ name }) => realPath(join(folder, name)))
    .map((program) => (basename(dirname(program)) === 'bin' ? dirname(program) : program));
}

/** The folder above a `bin`, if it is an installation. A project of the user's with a `bin` on PATH is not. */
function installationOf(bin: string): string[] {
  const above = dirname(bin);
  if (bin.endsWith('/node_modules/.bin')) return [above];
  if (basename(bin) !== 'bin' || basename(above) === '.local' || existsSync(join(above, '.git'))) return [];
  return ['lib', 'libexec', 'pkg/tool'].some((name) => existsSync(join(above, name))) ? [above] : [];
}

/** Dependencies that a workspace folder only links to. The names are checked, since a command can make such a link. */
export function linkedDependencies(folder: string): string[] {
  const modules = realPath(join(folder, 'node_modules'));
  const environments = ['.venv', 'venv'].map((name) => realPath(join(folder, name)));
  return [
    ...(basename(modules) === 'node_modules' ? [modules] : []),
    ...environments.filter((path) => existsSync(join(path, 'pyvenv.cfg'))),
  ].filter((path) => !isWithin(folder, path));
}

/** The file's text without passwords and tokens, or undefined if it has none. */
export function withoutLogins(file: string): Buffer | undefined {
  const text = readFileSync(file, 'latin1');
  const redacted = text
    .replace(/<(password|passphrase|privateKey|httpHeaders)>[^]*?<\/\1>/g, '')
    .replace(/(\bhttps?:\/\/)[^\s/]+@/g, '$1')
    .replace(/^[^=\n<]*(?:_auth|token|pass(?:word)?|secret|key|authident|extraheader)["']?[ \t]*[=:].*$/gim, '');
  return redacted === text ? undefined : Buffer.from(redacted, 'latin1');
}
