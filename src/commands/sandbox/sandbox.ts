import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isWithin } from '../../core/fs';
import { shortHash } from '../../core/hash';
import type { Denial } from '../../core/sandbox';
import { bubblewrapLauncher, holdNamespaces, openSockets, upperFolder } from './bubblewrap';
import { blankQuotes } from '../shell-steps';
import { denial, denialsIn, firstFilesIn, hasName } from './denials';
import { hideFiles, makeFolder, showFiles, withoutHardLinks } from './file-rules';
import { parentsOf, type Policy, realPath, View } from './policy';
import { listeningPorts, SANDBOX_EXEC, seatbeltProfile } from './seatbelt';
import { findToolchains } from './toolchains';

const STALE_MS = 3 * 24 * 60 * 60 * 1000;

/**
 * Runs first in the sandbox, and reports on descriptor 3 that it got there. Its exit kills every other process, so after
 * SIGTERM it waits for them. The test reporters follow a process's parents up to BATON_PID.
 */
const FIRST_PROCESS = `echo >&3; exec 3>&-
trap 'while kill -0 -1 2>/dev/null; do sleep 0.02; done' TERM
BATON_PID=$$ "$@"`;

/** A sandbox that is ready for one command. */
export interface Sandbox {
  /** The start of a command line that runs the rest inside. */
  launcher: string[];
  /** Where the launcher starts, and what is laid over its environment. */
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** False if the launcher failed, so that the command never ran. */
  started(): boolean;
  denials(result: { command: string; output: string; failed: boolean }): Denial[];
  close(): Promise<void>;
}

/** What several running commands share. The first of them opens it, and the last closes it. */
class Shared<Value> {
  private readonly open = new Map<string, { users: number; value: Value }>();

  constructor(private readonly close: (value: Value) => void) {}

  has(key: string): boolean {
    return this.open.has(key);
  }

  use(key: string, make: () => Value, cleanups: (() => unknown)[]): Value {
    const entry = this.open.get(key) ?? { users: 0, value: make() };
    this.open.set(key, entry);
    entry.users += 1;
    cleanups.push(() => {
      if (--entry.users > 0) return;
      this.open.delete(key);
      this.close(entry.value);
    });
    return entry.value;
  }
}

const namespaces = new Shared<ReturnType<typeof holdNamespaces>>(
  (held) => void held.then(({ close }) => close(), ignore),
);
const closedPorts = new Shared<Promise<string[]>>(ignore);
/** Empty folders that were made only to be mounted on. They are removed again, unless they now hold something. */
const mountPoints = new Shared<string>((folder) => {
  try {
    fs.rmdirSync(folder);
  } catch {
    // It is in use now.
  }
});

function ignore(): void {}

export async function openSandbox(policy: Policy, cwd: string, env: NodeJS.ProcessEnv): Promise<Sandbox> {
  const cleanups: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };
  try {
    return { ...(await prepare(policy, cwd, env, cleanups)), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function prepare(
  asNamed: Policy,
  cwd: string,
  env: NodeJS.ProcessEnv,
  cleanups: (() => unknown)[],
): Promise<Omit<Sandbox, 'close'>> {
  const policy = { ...asNamed, folders: asNamed.folders.map(realPath) };
  const { system, store, group } = policy;
  const isLinux = system.name === 'bubblewrap';
  const held = isLinux ? namespaces.use(group, () => holdNamespaces(system), cleanups) : undefined;
  held?.catch(ignore);
  const temporary = join(store, 'tmp', shortHash(group));
  if (fs.mkdirSync(temporary, { recursive: true, mode: 0o700 })) await removeStale(dirname(temporary));
  fs.utimesSync(temporary, new Date(), new Date());
  const scratch = realPath(fs.mkdtempSync(join(dirname(temporary), 'command-')));
  cleanups.push(() => removeAll(scratch));

  const toolchains = findToolchains(env, policy.folders);
  const view = new View();
  const dockerSocket = policy.docker ? findDockerSocket(env) : undefined;
  showFiles(view, asNamed, toolchains, temporary);
  lockFiles(view, policy, cleanups);
  const blanks = hideFiles(view, policy, toolchains, scratch);
  const linking = isLinux ? withoutHardLinks(view, toolchains, env, scratch) : {};
  if (isLinux) for (const path of openSockets()) if (view.shows(realPath(path))) view.add({ path, access: 'hidden' });
  if (dockerSocket) view.add({ path: dockerSocket, access: 'read' });

  // The launcher runs outside the sandbox, and must not load a library from the workspace.
  const loader = Object.entries(env).flatMap(([name, value]) =>
    isLinux && name.startsWith('LD_') && value ? { name, value } : [],
  );
  const startedFile = join(scratch, 'started');
  const launcher = held
    ? [
        ...bubblewrapLauncher(policy, view, { pid: (await held).pid, cwd: realPath(cwd), scratch, variables: loader }),
        '/bin/sh',
        '-c',
        FIRST_PROCESS,
        'sh',
      ]
    : [
        SANDBOX_EXEC,
        '-p',
        seatbeltProfile(policy, view, {
          closedPorts: await closedPorts.use(group, listeningPorts, cleanups),
          sockets: [temporaryFolderOnMac(group), dockerSocket ?? []].flat().map(realPath),
        }),
        '/bin/sh',
        '-c',
        'echo >&3; exec "$@" 3>&-',
        'sh',
      ];
  const overlays = view.rules.filter(({ access }) => access === 'overlay');
  const inside = isLinux ? '/tmp' : temporaryFolderOnMac(group);
  const isReadOnly = policy.kind === 'look' && policy.folders.some((path) => view.ruleFor(path)?.access === 'read');
  return {
    launcher: ['/bin/sh', '-c', 'exec "$@" 3>"$0"', startedFile, ...launcher],
    cwd: isLinux ? '/' : cwd,
    env: {
      ...Object.fromEntries(loader.map(({ name }) => [name, undefined])),
      ...linking,
      TMPDIR: inside,
      TMP: undefined,
      TEMP: undefined,
      XDG_RUNTIME_DIR: undefined,
      SSH_AUTH_SOCK: undefined,
      GIT_OPTIONAL_LOCKS: '0',
      // Otherwise uv fails when it cannot ask the index whether its cache is still fresh.
      ...(!policy.network && { UV_OFFLINE: env.UV_OFFLINE ?? '1' }),
      ...(dockerSocket && { DOCKER_HOST: `unix://${dockerSocket}` }),
      ...(isReadOnly && buildingIn(inside)),
    },
    started: () => Boolean(fs.statSync(startedFile, { throwIfNoEntry: false })?.size),
    denials({ command, output, failed }) {
      const written = overlays.flatMap(({ path }, index) =>
        policy.folders.includes(path) ? firstFilesIn(upperFolder(scratch, index)).map((file) => join(path, file)) : [],
      );
      // The exit code of `test | tail` or `test; ls` hides how the tests ended.
      const mayHaveFailed = failed || /[|;\n]/.test(blankQuotes(command));
      // Many tools read `.env` unasked, which is worth a word only if the command may have failed, or named it.
      const wanted = [...blanks].flatMap(([path, blank]) => {
        const { atimeMs, mtimeMs } = fs.statSync(blank);
        return mtimeMs > 0 || (atimeMs > 0 && mayHaveFailed) || hasName(command, basename(path)) ? path : [];
      });
      const seen = [denial('write', written), denial('private', wanted)].filter(({ paths }) => paths);
      const suspected = failed ? denialsIn(output, policy, view) : [];
      return [...seen, ...suspected.filter(({ kind }) => !seen.some((each) => each.kind === kind))];
    },
  };
}

function lockFiles(view: View, policy: Policy, cleanups: (() => unknown)[]): void {
  for (const path of (policy.locked ?? []).map(realPath)) {
    const around = view.ruleFor(path);
    if (around?.access !== 'write') continue;
    const between = parentsOf(path).filter((folder) => folder !== around.path && isWithin(around.path, folder));
    for (const folder of [...between.reverse(), path]) {
      if (policy.system.name === 'bubblewrap' && (mountPoints.has(folder) || !fs.existsSync(folder)))
        mountPoints.use(folder, () => (makeFolder(folder), folder), cleanups);
    }
    view.add({ path, access: 'read' });
  }
  for (const path of policy.forbidden ?? []) {
    if (view.ruleFor(realPath(path))?.access === 'write' && !fs.existsSync(path))
      cleanups.push(() => fs.promises.rename(path, `${path}.blocked-${Date.now()}`).catch(ignore));
  }
}

/** Lets compilers work where neither the workspace nor their caches can be written. */
function buildingIn(folder: string): Record<string, string> {
  return {
    GOCACHE: join(folder, 'go-build'),
    CARGO_TARGET_DIR: join(folder, 'cargo-target'),
    UV_CACHE_DIR: join(folder, 'uv'),
    UV_NO_SYNC: '1',
    npm_config_cache: join(folder, 'npm'),
  };
}

/** Short, since the path of a socket in it may have only 104 bytes. */
function temporaryFolderOnMac(group: string): string {
  const folder = join(tmpdir(), `baton-${shortHash(group).slice(0, 6)}`);
  makeFolder(folder);
  return folder;
}

function findDockerSocket(env: NodeJS.ProcessEnv): string | undefined {
  if (env.DOCKER_HOST) return /^unix:\/\/(\/.*)/.exec(env.DOCKER_HOST)?.[1];
  const own = ['.docker/run', '.docker/desktop', '.colima/default'].map((folder) => join(homedir(), folder));
  return ['/var/run', env.XDG_RUNTIME_DIR ?? [], own]
    .flat()
    .map((folder) => join(folder, 'docker.sock'))
    .find((path) => fs.existsSync(path));
}

async function removeStale(folder: string): Promise<void> {
  for (const path of fs.readdirSync(folder).map((name) => join(folder, name)))
    if (Date.now() - (fs.lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > STALE_MS) await removeAll(path);
}

/** Overlays and Go leave folders that not even their owner may change. What still resists is tried again when stale. */
async function removeAll(folder: string): Promise<void> {
  const unlock = (path: string): void => {
    fs.chmodSync(path, 0o700);
    for (const entry of fs.readdirSync(path, { withFileTypes: true }))
      if (entry.isDirectory()) unlock(join(path, entry.name));
  };
  try {
    unlock(folder);
    await fs.promises.rm(folder, { recursive: true, force: true });
  } catch {
    // It is no reason to lose the command's result.
  }
}
