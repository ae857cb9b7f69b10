import { execFile, spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { uptime } from 'node:os';
import { win32 } from 'node:path';
import { systemCode } from '../core/baton-error';
import { tryReadText } from '../core/fs';
import { sha256, shortHash } from '../core/hash';

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
}

/** Begins the identity of a process whose start time could not be read. The time at which it was seen alive follows. */
export const SEEN = 'seen:';

/** Undefined for a dead process. A later process that is given the same pid has another identity. */
export function processIdentity(pid: number): string | undefined {
  if (!Number.isInteger(pid) || pid <= 0) return undefined;
  if (process.platform === 'linux') {
    const fields = statFields(pid);
    if (fields?.[0] === 'Z' || fields?.[0] === 'X') return undefined;
    if (fields) return `${readProc('sys/kernel/random/boot_id')?.trim() ?? ''}:${fields[19]}`;
  } else if (process.platform !== 'win32') {
    const [state, ...started] = outputOf('/bin/ps', ['-o', 'stat=,lstart=', '-p', String(pid)]).split(/\s+/);
    if (state) return state.startsWith('Z') ? undefined : started.join(' ');
  }
  // On Windows only PowerShell knows a start time, and it is too slow to wait for.
  return exists(pid) ? `${SEEN}${Date.now()}` : undefined;
}

/** A short form of a process's identity, for the name of a file that it owns. */
export function ownerTag(pid: number): string {
  const identity = processIdentity(pid);
  return identity === undefined || identity.startsWith(SEEN) ? 'unknown' : shortHash(identity);
}

/** Whether the process that made `file` still runs. One that cannot be told from another with its pid counts as alive. */
export function isOwnerAlive(pid: number, tag: string, file: string): boolean {
  const identity = processIdentity(pid);
  if (identity === undefined) return false;
  if (tag !== 'unknown' && !identity.startsWith(SEEN)) return tag === shortHash(identity);
  const bootTime = Date.now() - uptime() * 1000;
  return (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) > bootTime;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) !== 'ESRCH';
  }
}

/** Ends a process and all that it started, unless its pid has gone to another process. */
export function endProcess(pid: number, identity: string): void {
  if (process.platform === 'win32') return void endOnWindows(pid, identity);
  if (processIdentity(pid) === identity) signalTree(pid, 'SIGKILL');
  endMarked(markOf(pid, identity));
}

/** Windows has no process groups, but a process there keeps the pid of a parent that has ended. */
export async function endOnWindows(pid: number, identity: string, ranSince?: number): Promise<void> {
  if (process.platform !== 'win32' || !identity.startsWith(SEEN)) return;
  const query =
    'Get-CimInstance Win32_Process | Where-Object CreationDate | ForEach-Object { ' +
    '$_.ProcessId, $_.ParentProcessId, ([DateTimeOffset]$_.CreationDate).ToUnixTimeMilliseconds() -join [char]32 }';
  const powershell = systemProgram('WindowsPowerShell\\v1.0\\powershell.exe');
  const table = await new Promise<string>((resolve) => {
    const options = { windowsHide: true, timeout: 10_000 };
    execFile(powershell, ['-NoProfile', '-NonInteractive', '-Command', query], options, (_error, out) => resolve(out));
  });
  const seen = Number(identity.slice(SEEN.length));
  for (const member of windowsTree(table, pid, seen, ranSince)) send(member, 'SIGKILL');
}

/**
 * The process that had `pid` at the time `seen`, and its descendants, in a table of `PID PARENT STARTED` lines. If it
 * has just ended, `ranSince` finds its orphans. Pids are reused, so a child counts only if it is not older than its parent.
 */
export function windowsTree(table: string, pid: number, seen: number, ranSince?: number): number[] {
  const rows = table
    .split('\n')
    .map((row) => row.trim().split(' ').map(Number))
    .map(([id = 0, parent = 0, started = 0]) => ({ id, parent, started }));
  const holder = rows.find(({ id }) => id === pid);
  const root = holder && holder.started <= seen ? holder : undefined;
  const since = root?.started ?? ranSince;
  if (since === undefined) return [];
  const until = holder && !root ? holder.started : Number.POSITIVE_INFINITY;
  const tree = new Set(rows.filter((row) => row.parent === pid && row.started >= since && row.started < until));
  for (const member of tree)
    for (const row of rows) if (row.parent === member.id && row.started >= member.started) tree.add(row);
  return [...(root ? [root] : []), ...tree].map(({ id }) => id);
}

/** The name of a variable that every process of a command inherits, even a daemon that has left its group and parent. */
export function markOf(pid: number, identity: string): string {
  return `BATON_COMMAND_${sha256(`${pid} ${identity}`).slice(0, 16)}`;
}

/** Kills every process that has this variable in its environment. */
export function endMarked(mark: string): void {
  if (process.platform === 'win32') return;
  const ended = new Set<number>();
  // A process can start another between being listed and being killed.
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
export function signalTree(leader: number, signal: NodeJS.Signals, spareLeader = false): number[] {
  if (process.platform === 'win32') {
    execFile(systemProgram('taskkill.exe'), ['/pid', String(leader), '/t', '/f'], { windowsHide: true }, () => {});
    return [];
  }
  const table = processTable();
  const tree = new Set([leader, ...table.filter(({ group }) => group === leader).map(({ pid }) => pid)]);
  for (const member of tree) for (const { pid, parent } of table) if (parent === member) tree.add(pid);
  if (!spareLeader) signalGroup(leader, signal);
  for (const pid of tree) if (pid !== leader || !spareLeader) send(pid, signal);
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

const readProc = (path: string): string | undefined => tryReadText(`/proc/${path}`);

/** By its full path, as Windows looks for a bare name in the current folder first. */
function systemProgram(name: string): string {
  return win32.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', name);
}

function outputOf(program: string, args: string[]): string {
  // `ps` prints start times in the caller's language and time zone.
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  const limits = { timeout: 10_000, maxBuffer: Number.POSITIVE_INFINITY };
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', env, ...limits });
  return status === 0 ? stdout.trim() : '';
}
