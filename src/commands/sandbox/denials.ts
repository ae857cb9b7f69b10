import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entriesOf } from '../../core/fs';
import type { Denial } from '../../core/sandbox';
import { parentsOf, type Policy, realPath, type View } from './policy';

const MAX_PATHS = 5;
const NO_NETWORK =
  /\b(?:ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|UnknownHostException|ConnectionRefusedError|gaierror|fetch failed)\b|connection refused|network is unreachable|network (?:connectivity is|was) disabled|(?:could not|couldn't|unable to) (?:resolve (?:host|proxy)|connect to server)|temporary failure (?:in name resolution|resolving)|name or service not known|no such host|dns error|dial (?:tcp|udp)|nodename nor servname|connect EPERM/i;
const NO_DOCKER = /docker\.sock|docker daemon|valid Docker environment|working container runtime/i;
const NOT_WRITABLE = /read-only file system|\bEROFS\b|\bEBUSY\b|device or resource busy/i;
/** macOS gives this one error for all that it denies. */
const NOT_PERMITTED = /operation not permitted/i;
const NOT_READABLE =
  /permission denied|no such file|not permitted|not found|does not exist|(?:cannot|can't|could not|failed to|unable to) (?:find|open|read|load|access)|\b(?:ENOENT|EACCES|EPERM)\b/i;

/** What a failed command's output suggests. The system does not tell which error was the sandbox's doing. */
export function denialsIn(output: string, policy: Policy, view: View): Denial[] {
  const complaints = output.split('\n').filter((line) => NOT_READABLE.test(line) || NOT_WRITABLE.test(line));
  const text = complaints.join('\n');
  const hidden = [...(policy.hidden ?? []), ...(policy.blanked ?? [])].filter((path) => hasName(text, basename(path)));
  const outside = complaints
    .flatMap((line) => line.match(/(?<![\w.:/-])\/[^\s'"`:,;()]+/g) ?? [])
    .slice(0, 200)
    .flatMap((path) => missingFolderOf(realPath(path), view) ?? []);
  const isReadOnly = policy.kind === 'look' && policy.folders.some((path) => view.ruleFor(path)?.access === 'read');
  const wrote = (policy.system.name === 'bubblewrap' ? NOT_WRITABLE : NOT_PERMITTED).test(text) && hidden.length === 0;
  const denials: (Denial | false)[] = [
    !policy.network && NO_NETWORK.test(output) && { kind: 'network' },
    !policy.docker && NO_DOCKER.test(output) && { kind: 'docker' },
    hidden.length > 0 && denial('private', hidden),
    wrote && isReadOnly && { kind: 'write' },
    (outside.length > 0 || (wrote && !isReadOnly)) && denial('outside', outside),
  ];
  return denials.filter((each) => each !== false);
}

export function denial(kind: Denial['kind'], paths: readonly string[]): Denial {
  return paths.length === 0 ? { kind } : { kind, paths: [...new Set(paths)].slice(0, MAX_PATHS) };
}

export function hasName(text: string, name: string): boolean {
  return text.includes(name) && new RegExp(`(?<![\\w.-])${name.replace(/\W/g, '\\$&')}(?![\\w-]|\\.\\w)`).test(text);
}

/** The outermost part of the path that the user has and the command does not. Nothing deeper is looked at. */
function missingFolderOf(path: string, view: View): string | undefined {
  if (view.shows(path) || /^\/(?:proc\/|dev\/(?!shm\/))/.test(path)) return undefined;
  const present = new Set(view.rules.flatMap((rule) => [rule.path, ...parentsOf(rule.path)]));
  const first = [path, ...parentsOf(path)].findLast((part) => !present.has(part));
  return first !== undefined && view.ruleFor(first)?.access !== 'hidden' && existsSync(first) ? first : undefined;
}

/** Tools write these whenever they run, and nobody misses them. */
const CACHES = /^(?:__pycache__|\.(?:\w+_)?cache|\.vite(?:-temp)?|\.hypothesis)$/;

/** One file from each of the first few entries of what a command wrote, as relative paths. Caches are passed over. */
export function firstFilesIn(folder: string, count = MAX_PATHS): string[] {
  const found: string[] = [];
  for (const entry of entriesOf(folder)) {
    if (found.length === count) break;
    if (CACHES.test(entry.name)) continue;
    const path = join(folder, entry.name);
    const inner = entry.isDirectory() && entriesOf(path).length > 0 ? firstFilesIn(path, 1) : [''];
    found.push(...inner.map((file) => join(entry.name, file)));
  }
  return found;
}
