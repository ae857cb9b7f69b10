import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'baton', 'live');

/** A released package, as `REGISTRY:NAME@VERSION`. */
export type Release = `${'npm' | 'pypi' | 'go' | 'crates'}:${string}@${string}`;

/** Runs a program, and gives what it printed. */
export function execute(cwd: string, [program, ...args]: string[], env = process.env): string {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    cwd,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  if (status === 0) return stdout;
  throw new Error(`${[program, ...args].join(' ')} failed in ${cwd}:\n${error?.message ?? stdout + stderr}`);
}

/** Builds a folder once. `build` gets an empty one, which takes the name only when it is complete. */
export function cached(path: string, build: (draft: string) => void): string {
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  const draft = mkdtempSync(`${path}.`);
  try {
    build(draft);
    // Another run may have been quicker.
    if (!existsSync(path)) renameSync(draft, path);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return path;
}

function unpack(folder: string): string {
  const [archive] = readdirSync(folder);
  mkdirSync(join(folder, 'files'));
  execute(folder, ['tar', '-xzf', archive, '-C', 'files', '--strip-components=1', '--no-same-owner']);
  return join(folder, 'files');
}

/** Each works in an empty folder, and says where the package's files are. */
const CLIENTS: Record<string, (folder: string, name: string, version: string) => string> = {
  npm(folder, name, version) {
    execute(folder, ['npm', 'pack', `${name}@${version}`]);
    return unpack(folder);
  },
  pypi(folder, name, version) {
    execute(folder, ['python3', '-m', 'pip', 'download', '--no-deps', '--no-binary', name, `${name}==${version}`]);
    return unpack(folder);
  },
  go(folder, name, version) {
    // A module cache of its own keeps later releases out of the agents' sight.
    const env = { ...process.env, GOMODCACHE: join(folder, 'modules'), GOFLAGS: '-modcacherw' };
    return JSON.parse(execute(folder, ['go', 'mod', 'download', '-json', `${name}@${version}`], env)).Dir;
  },
  crates(folder, name, version) {
    const manifest = `[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[workspace]\n`;
    writeFileSync(join(folder, 'Cargo.toml'), `${manifest}[dependencies]\n${name} = "=${version}"\n`);
    writeFileSync(join(folder, 'lib.rs'), '');
    execute(folder, ['cargo', 'vendor']);
    for (const note of ['.cargo-checksum.json', 'Cargo.toml.orig', '.cargo_vcs_info.json'])
      rmSync(join(folder, 'vendor', name, note), { force: true });
    return join(folder, 'vendor', name);
  },
};

/** The folder that holds a release's files. */
export function fetchRelease(release: Release): string {
  const [, registry, name, version] = /^(\w+):(.+)@(.+)$/.exec(release)!;
  return cached(join(CACHE, 'releases', release.replace(/[:/]/g, '+')), (draft) => {
    const folder = mkdtempSync(`${draft}.`);
    try {
      cpSync(CLIENTS[registry](folder, name, version), draft, { recursive: true });
      execute(draft, ['chmod', '-R', 'u+w', '.']);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  });
}
