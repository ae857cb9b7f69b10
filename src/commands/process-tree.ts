import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { win32 } from 'node:path';

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
}

/** Undefined for a dead process. A later process that is given the same pid has another identity. */
export function processIdentity(pid: number): string | undefined {
  if (!Number.isInteger(pid) || pid <= 0) return undefined;
  if (process.platform === 'linux') {
    const fields = statFields(pid);
    if (!fields || fields[0] === 'Z' || fields[0] === 'X') return undefined;
    return `${readProc('sys/kernel/random/boot_id')?.trim() ?? ''}:${fields[19]}`;
  }
  if (process.platform === 'win32') {
    const query = `(Get-Process -Id ${pid} -ErrorAction Stop).StartTime.ToFileTimeUtc()`;
    const powershell = systemProgram('WindowsPowerShell\\v1.0\\powershell.exe');
    return outputOf(powershell, ['-NoProfile', '-NonInteractive', '-Command', query]) || undefined;
  }
  const [state, ...started] = outputOf('/bin/ps', ['-o', 'stat=,lstart=', '-p', String(pid)]).split(/\s+/);
  return !state || state.startsWith('Z') ? undefined : started.join(' ');
}

/** Ends a command that outlived the Baton that started it, unless its pid has gone to another process. */
export function endProcess(pid: number, identity: string): void {
  if (processIdentity(pid) === identity) signalTree(pid, 'SIGKILL');
  endMarked(markOf(pid, identity));
}

/** The name of a variable that all which a command starts inherits, even a daemon that has left its group and parent. */
export function markOf(pid: number, identity: string): string {
  return `BATON_COMMAND_${createHash('sha256').update(`${pid} ${identity}`).digest('hex').slice(0, 16)}`;
}

export function endMarked(mark: string): void {
  if (process.platform === 'win32') return;
  const ended = new Set<number>();
  // A process can start another between the look and the signal.
  for (let before = -1; before < ended.size; ) {
    before = ended.size;
    for (const pid of marked(`${mark}=1`)) {
      send(pid, 'SIGKILL');
      ended.add(pid);
    }
  }
}

function marked(variable: string): number[] {
  if (process.platform === 'linux') {
    return readdirSync('/proc')
      .map(Number)
      .filter((pid) => Number.isInteger(pid) && readProc(`${pid}/environ`)?.includes(variable));
  }
  return outputOf('/bin/ps', ['-x', '-E', '-ww', '-o', 'pid=,command='])
    .split('\n')
    .filter((row) => row.includes(variable))
    .map((row) => Number.parseInt(row, 10));
}

/** Signals a process, its group and their descendants, also those that left the group. Gives the pids that it found. */
export function signalTree(leader: number, signal: NodeJS.Signals): number[] {
  if (process.platform === 'win32') {
    outputOf(systemProgram('taskkill.exe'), ['/pid', String(leader), '/t', '/f']);
    return [];
  }
  const table = processTable();
  const tree = new Set([leader, ...table.filter(({ group }) => group === leader).map(({ pid }) => pid)]);
  for (const member of tree) for (const { pid, parent } of table) if (parent === member) tree.add(pid);
  signalGroup(leader, signal);
  for (const pid of tree) send(pid, signal);
  return [...tree];
}

export function signalGroup(leader: number, signal: NodeJS.Signals): void {
  if (process.platform !== 'win32') send(-leader, signal);
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
}

function processTable(): ProcessRow[] {
  if (process.platform !== 'linux') {
    return outputOf('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid='])
      .split('\n')
      .map((row) => row.trim().split(/\s+/).map(Number))
      .map(([pid = 0, parent = 0, group = 0]) => ({ pid, parent, group }));
  }
  return readdirSync('/proc')
    .map(Number)
    .flatMap((pid) => {
      const fields = Number.isInteger(pid) ? statFields(pid) : undefined;
      return fields ? [{ pid, parent: Number(fields[1]), group: Number(fields[2]) }] : [];
    });
}

/** The fields after the program's name, which can itself hold spaces and parentheses. */
function statFields(pid: number): string[] | undefined {
  const stat = readProc(`${pid}/stat`);
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
}

function readProc(path: string): string | undefined {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return undefined;
  }
}

/** By its full path, as Windows looks for a bare name in the current folder first. */
function systemProgram(name: string): string {
  return win32.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', name);
}

function outputOf(program: string, args: string[]): string {
  // `ps` prints start times in the caller's language and time zone.
  const env = { SystemRoot: process.env.SystemRoot, LC_ALL: 'C', TZ: 'UTC' };
  const limits = { timeout: 10_000, maxBuffer: Number.POSITIVE_INFINITY };
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', windowsHide: true, env, ...limits });
  return status === 0 ? stdout.trim() : '';
}
