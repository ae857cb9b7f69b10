import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Policy, Rule, SandboxSystem, View } from './policy';

/** PATH is not searched, as it may lead into the workspace, where a command could have left a program of that name. */
const SYSTEM_PATH = ['/usr/bin', '/bin', '/usr/local/bin', '/run/current-system/sw/bin'];
const PROGRAMS = ['bwrap', 'nsenter', 'unshare', 'mount', 'rm'] as const;
/** What root needs to work on files that other users own. None of them can undo a mount. */
const ROOT_CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN'];

const pathOf = (program: (typeof PROGRAMS)[number]): string =>
  SYSTEM_PATH.map((folder) => join(folder, program)).find((path) => existsSync(path)) ?? '';

export const missingPrograms = (): string[] => PROGRAMS.filter((program) => !pathOf(program));

/** An idle process whose user and network namespaces the commands of one group join. */
export async function holdNamespaces({ privileged }: SandboxSystem): Promise<{ pid: string; close: () => void }> {
  const user = privileged ? [] : ['--unshare-user', '--uid', '0', '--gid', '0'];
  const args = [...user, '--unshare-net', '--dev-bind', '/', '/', '/bin/sh', '-c', 'echo $$; read -r line'];
  const child = spawn(pathOf('bwrap'), args, { cwd: '/', env: {}, detached: true });
  let errors = '';
  child.stderr.on('data', (chunk: Buffer) => (errors += chunk.toString()));
  const pid = await new Promise<string>((resolve, reject) => {
    child.stdout.once('data', (chunk: Buffer) => resolve(chunk.toString().trim()));
    child
      .once('error', reject)
      .once('close', (code, signal) => reject(new Error(errors.trim() || `bwrap: exit ${code ?? signal}`)));
  });
  return { pid, close: () => child.stdin.destroy() };
}

export function mountedFolders(): string[] {
  return readFileSync('/proc/self/mounts', 'utf8')
    .split('\n')
    .map((line) => line.split(' ')[1] ?? '')
    .map((path) => path.replace(/\\(\d{3})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 8))));
}

/** The Unix sockets that are in use outside the sandbox. A read-only mount does not stop a connection to one. */
export function openSockets(): string[] {
  const paths = readFileSync('/proc/net/unix', 'utf8').match(/(?<=\d )\/.*$/gm);
  return [...new Set(paths)].filter(
    (path) => existsSync(path) && statSync(path, { throwIfNoEntry: false })?.isSocket(),
  );
}

/** Where the writes to each overlay go. */
export const upperFolder = (scratch: string, index: number): string => join(scratch, `overlay-${index}`, 'upper');

/**
 * The start of a command line that runs the rest in the sandbox. bubblewrap mounts overlays only from version 0.11, so
 * `mount` does that first. Where it fails, the folder stays read-only.
 */
export function bubblewrapLauncher(
  { system, network }: Policy,
  view: View,
  {
    pid,
    cwd,
    scratch,
    variables,
  }: { pid: string; cwd: string; scratch: string; variables: { name: string; value: string }[] },
): string[] {
  const { rules } = view;
  const overlays = rules.filter(({ access }) => access === 'overlay');
  const merged = new Map(overlays.map(({ path }, index) => [path, prepareOverlay(path, upperFolder(scratch, index))]));
  const mountOverlays = `mount=$1 rm=$2; shift 2
for folder in "$0"/overlay-*; do
  cd "$folder" && "$mount" -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile overlay merged 2>/dev/null ||
    "$rm" "$folder/mounted"
done
exec "$@"`;
  const namespaces = [...(system.privileged ? [] : ['-U', '--preserve-credentials']), ...(network ? [] : ['-n'])];
  const identity = system.privileged
    ? ROOT_CAPABILITIES.flatMap((capability) => ['--cap-add', capability])
    : ['--unshare-user', '--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())];
  const isAbsent = (path: string): boolean => (view.ruleFor(path)?.access ?? 'empty') === 'empty';
  const { fixedFolders } = view;
  // Linux renames no folder that has a mount on it. These mounts are then covered, so that files still move across them.
  const fixingMounts = (rule: Rule): string[] => {
    const fixed = fixedFolders.filter((path) => path !== rule.path && view.ruleFor(path) === rule);
    return fixed.length > 0 ? [rule.path, ...fixed].flatMap((path) => ['--ro-bind', path, path]) : [];
  };
  const sealed = rules.filter((rule) => (rule.access === 'empty' ? !rule.writable : isHiddenFolder(rule)));
  return [
    ...(namespaces.length > 0 ? [pathOf('nsenter'), '-t', pid, ...namespaces, '--'] : []),
    ...(overlays.length > 0
      ? [pathOf('unshare'), '-m', '/bin/sh', '-c', mountOverlays, scratch, pathOf('mount'), pathOf('rm')]
      : []),
    [pathOf('bwrap'), '--die-with-parent', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL', ...identity],
    ['--proc', '/proc', '--dev', '/dev'],
    ...rules.flatMap((rule) => [...fixingMounts(rule), ...mountFor(rule, merged)]),
    ...[...view.links].flatMap(([path, target]) => (isAbsent(path) ? ['--symlink', target, path] : [])),
    ...[...sealed.map(({ path }) => path), '/'].flatMap((path) => ['--remount-ro', path]),
    ...variables.flatMap(({ name, value }) => ['--setenv', name, value]),
    ['--chdir', cwd, '--'],
  ].flat();
}

const isHiddenFolder = ({ access, path }: Rule): boolean =>
  access === 'hidden' && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

function mountFor(rule: Rule, merged: ReadonlyMap<string, string>): string[] {
  const { path } = rule;
  switch (rule.access) {
    case 'read':
      return ['--ro-bind-try', path, path];
    case 'write':
      return ['--bind', path, path];
    case 'overlay':
      return ['--ro-bind', path, path, '--bind-try', merged.get(path) ?? '', path];
    case 'empty':
      return ['--tmpfs', path];
    case 'replaced':
      return [rule.writable ? '--bind' : '--ro-bind', rule.source, path];
    case 'hidden':
      // Devices cannot be opened on this mount, so even root is denied.
      return isHiddenFolder(rule) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  }
}

/** The options of `mount` cannot hold every path, so they name links. Gives the link to the mounted overlay. */
function prepareOverlay(lower: string, upper: string): string {
  const folder = dirname(upper);
  for (const name of ['upper', 'work', 'merged']) mkdirSync(join(folder, name), { recursive: true });
  symlinkSync(lower, join(folder, 'lower'));
  symlinkSync('merged', join(folder, 'mounted'));
  return join(folder, 'mounted');
}
