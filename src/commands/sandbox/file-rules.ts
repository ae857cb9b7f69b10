// Which files a command sees, and which of them it can write.
import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { assetPath } from '../../core/assets';
import { isWithin } from '../../core/fs';
import { mountedFolders } from './bubblewrap';
import { parentsOf, type Policy, realPath, type View } from './policy';
import { linkedDependencies, type Toolchains, withoutLogins } from './toolchains';

const SYSTEM_FOLDERS = {
  bubblewrap:
    '/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /sys /nix /gnu /run/current-system /var/cache/fontconfig',
  'sandbox-exec':
    '/usr /bin /sbin /etc /opt /nix /System/Library /System/Cryptexes /Library /Applications /var/db /var/select',
};
const BUILD_FOLDERS = { 'package.json': 'node_modules', 'Cargo.lock': 'target' };

/** The system, the toolchains and the workspace. All else is absent. */
export function showFiles(view: View, policy: Policy, toolchains: Toolchains, temporary: string): void {
  const { system, kind, background } = policy;
  const folders = policy.folders.map(realPath);
  const read = (path: string): void => {
    const isElsewhere = isWithin(policy.store, path) || !folders.some((folder) => isWithin(folder, realPath(path)));
    if (isElsewhere && fs.existsSync(path)) view.add({ path, access: 'read' });
  };
  const mounts = system.overlays ? mountedFolders() : [];
  // An overlay would hide what is mounted below its folder.
  const discarding = (path: string): 'overlay' | 'read' =>
    system.overlays && !mounts.some((mount) => isWithin(realPath(path), dirname(mount))) ? 'overlay' : 'read';
  const changeable = (path: string): 'write' | 'overlay' | 'read' => (kind === 'work' ? 'write' : discarding(path));

  for (const path of SYSTEM_FOLDERS[system.name].split(' ')) read(path);
  if (system.name === 'bubblewrap') {
    for (const path of [homedir(), '/var/tmp']) if (path !== '/') view.add({ path, access: 'empty', writable: true });
    view.add({ path: '/tmp', access: 'replaced', source: temporary, writable: true });
  } else {
    // Apple's tools use the user's temporary and cache folders whatever TMPDIR says.
    for (const path of [tmpdir(), join(tmpdir(), '../C')]) view.add({ path, access: 'write' });
  }
  const { readable, settings, caches, buildCaches } = toolchains;
  for (const path of [assetPath('reporters'), ...readable, ...settings, ...(policy.readable ?? [])]) read(path);
  for (const path of [...folders, ...(policy.readable ?? [])].flatMap(linkedDependencies))
    if (!folders.some((folder) => isWithin(folder, path)) && fs.existsSync(path))
      view.add({ path, access: discarding(path) });
  for (const path of caches) {
    const isWritten = policy.network === true || buildCaches.includes(path);
    // What goes into a cache must still be there for the next command.
    if (kind === 'work' && isWritten) makeFolder(path);
    // Each overlay costs some milliseconds, so a look gets only those that it is likely to write.
    if (fs.existsSync(path)) view.add({ path, access: kind === 'work' || isWritten ? changeable(path) : 'read' });
  }
  // An overlay need not show later edits, which a server in the background must see.
  for (const path of policy.folders)
    view.add({ path, access: background && kind === 'look' ? 'read' : changeable(path) });
  // Tools keep caches in these, which in a monorepo lie above the package that is open.
  for (const folder of folders.flatMap((each) => [each, ...parentsOf(each)])) {
    for (const [manifest, name] of Object.entries(BUILD_FOLDERS)) {
      const path = join(folder, name);
      if (!fs.existsSync(join(folder, manifest))) continue;
      if (view.ruleFor(path)?.access !== 'read' || realPath(path) !== path) continue;
      if (kind === 'work' && name === 'target') makeFolder(path);
      if (fs.existsSync(path)) view.add({ path, access: changeable(path) });
    }
  }
  for (const path of policy.writable ?? []) view.add({ path, access: 'write' });

  // Mounts below `/tmp` must not stand on folders that an earlier command could have swapped for links. And a write
  // beside the workspace should fail, not vanish.
  const aroundWorkspace = new Set(folders.flatMap(parentsOf));
  for (const path of new Set([...view.rules.map((rule) => rule.path), ...view.links.keys()].flatMap(parentsOf))) {
    const above = view.ruleFor(path);
    if (system.name !== 'bubblewrap' || above?.path !== dirname(path)) continue;
    if (above.access === 'replaced' || (above.access === 'empty' && aroundWorkspace.has(path) && !/\/\./.test(path)))
      view.add({ path, access: 'empty', writable: false });
  }
}

export function makeFolder(path: string): void {
  try {
    fs.mkdirSync(path, { recursive: true });
  } catch {
    // The tool could not have made it either, and will say so.
  }
}

/** Gives, for each blanked file, the empty file that the command sees. Its times show whether it was read or written. */
export function hideFiles(view: View, policy: Policy, toolchains: Toolchains, scratch: string): Map<string, string> {
  const shown = (paths: readonly string[] = []): string[] =>
    paths.map(realPath).filter((path) => view.shows(path) && fs.existsSync(path));
  let count = 0;
  const replace = (path: string, content: Buffer | string, writable: boolean): string => {
    const source = join(scratch, `file-${count++}`);
    fs.writeFileSync(source, content);
    fs.utimesSync(source, 0, 0);
    view.add({ path, access: 'replaced', source, writable });
    return source;
  };
  for (const path of shown(policy.concealed)) if (!policy.folders.includes(path)) view.add({ path, access: 'hidden' });
  for (const path of shown(policy.hidden)) view.add({ path, access: 'hidden' });
  for (const path of shown([...(policy.redacted ?? []), ...(policy.logins ? [] : toolchains.settings)])) {
    const redacted = withoutLogins(path);
    if (redacted) replace(path, redacted, false);
  }
  for (const { path, source } of policy.replaced ?? []) {
    if (shown([path]).length > 0 && policy.system.name === 'bubblewrap')
      view.add({ path, access: 'replaced', source, writable: false });
  }
  return new Map(shown(policy.blanked).map((path) => [path, replace(path, '', true)]));
}

/** A hard link cannot cross from a cache's mount to the workspace's. uv would warn, and pnpm start a store in the workspace. */
export function withoutHardLinks(
  view: View,
  { pnpmStore }: Toolchains,
  env: NodeJS.ProcessEnv,
  scratch: string,
): NodeJS.ProcessEnv {
  const uv = { UV_LINK_MODE: env.UV_LINK_MODE ?? 'copy' };
  if (!pnpmStore) return uv;
  // Up to version 10, pnpm takes only npm's variables, of which npm would complain. So it gets a settings file.
  const path = join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'pnpm', 'rc');
  const own = fs.existsSync(path) ? (withoutLogins(path) ?? fs.readFileSync(path)).toString() : '';
  const source = join(scratch, 'pnpm');
  fs.writeFileSync(source, `store-dir=${pnpmStore}\n${own}`);
  if (own || view.ruleFor(realPath(path))?.access === 'empty')
    view.add({ path, access: 'replaced', source, writable: false });
  return { ...uv, pnpm_config_store_dir: env.pnpm_config_store_dir ?? pnpmStore };
}
