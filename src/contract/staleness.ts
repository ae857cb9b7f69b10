import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { diffArrays } from 'diff';
import { withLf } from '../checkout/encoding';
import { tryLocate } from '../checkout/locate';
import { BatonError } from '../core/baton-error';
import { sha256 } from '../core/hash';
import type { PlanFile, StaleFile } from '../core/plan';
import type { Workspace } from '../core/workspace';
import { defined } from '../definitions/field';
import { writeAtomic } from '../checkout/atomic';
import { globMatcher, isGlob } from '../checkout/globs';
import { unifiedDiff } from '../checkout/line-diff';
import { currentHash } from '../checkout/revert';
import { takenTargets, withResolvedMove } from './moves';
import { testPatches, withTests } from './plan-tests';

const MOST_KEPT_CHARACTERS = 1024 * 1024;
const MOST_KEPT_TEXTS = 1000;
const DIFF_TIMEOUT_MS = 500;

/** A file's current content. Binary and oversized files have a hash and no text. */
interface FileVersion {
  path: string;
  sha: string;
  text?: string;
}

/** Fills in each file's `sha`, and stores its text in `folder`, so that a later change can be shown as a diff. */
export async function stampFiles(
  files: readonly PlanFile[],
  workspace: Workspace,
  folder: string,
): Promise<PlanFile[]> {
  const stamped: PlanFile[] = [];
  for (const file of files) {
    const now = await currentVersion(file, workspace);
    if (now) storeText(now, folder);
    stamped.push(defined({ ...file, sha: now?.sha }));
  }
  prune(folder);
  return stamped;
}

/** Compares the plan's files with the workspace. The `files` that it returns have current hashes and line ranges. */
export async function findStale(
  files: readonly PlanFile[],
  workspace: Workspace,
  folder: string,
): Promise<{ stale: StaleFile[]; files: PlanFile[] }> {
  const stale = new Map<string, StaleFile>();
  const fresh: PlanFile[] = [];
  const resolved = files.map((file) => withResolvedMove(file, workspace));
  let listed: Promise<string[]> | undefined;
  const matchesAny = async (glob: string): Promise<boolean> =>
    (await (listed ??= workspace.list())).some(globMatcher([glob], { loose: false })) ||
    (await workspace.findAll([glob])).length > 0;
  for (const file of resolved) {
    const now = await currentVersion(file, workspace);
    const absent = !now && !(isGlob(file.path) ? await matchesAny(file.path) : isFolder(file.path, workspace));
    const change = absent && file.action !== 'create' ? 'missing' : changeOf(file, now);
    for (const path of await targetsInTheWay(file, resolved, workspace)) stale.set(path, { path, change: 'exists' });
    const before = change === 'changed' && now ? storedText(now.path, file.sha, folder) : undefined;
    const texts = before !== undefined && now?.text !== undefined ? ([before, now.text] as const) : undefined;
    if (change)
      stale.set(file.path, defined({ path: file.path, change, diff: texts && unifiedDiff(file.path, ...texts) }));
    if (now) storeText(now, folder);
    const lines = texts && file.lines !== undefined ? followLines(file.lines, ...texts) : file.lines;
    fresh.push(defined({ ...file, lines, sha: now?.sha }));
  }
  prune(folder);
  return { stale: [...stale.values()], files: fresh };
}

/** The files that a plan's tests no longer fit. `applied` is an earlier plan's diff, which would be taken back first. */
export async function staleTests(
  tests: string | undefined,
  applied: string | undefined,
  workspace: Workspace,
): Promise<StaleFile[]> {
  const earlier = new Map(testPatches(applied).map((patch) => [patch.path, patch]));
  const stale: StaleFile[] = [];
  for (const patch of testPatches(tests)) {
    const { path } = patch;
    const now = await currentVersion({ path, action: 'read' }, workspace);
    const text = now ? now.text : isFolder(path, workspace) ? undefined : null;
    if (text !== undefined && withTests(text, earlier.get(path), patch) !== undefined) continue;
    stale.push({ path, change: text === null ? 'missing' : patch.creates ? 'exists' : 'changed' });
  }
  return stale;
}

/** Where a move would put a file on top of another. */
export async function targetsInTheWay(
  { path, to }: PlanFile,
  files: readonly PlanFile[],
  workspace: Workspace,
): Promise<string[]> {
  try {
    return to === undefined ? [] : await takenTargets({ path, to }, files, workspace);
  } catch (error) {
    if (error instanceof BatonError) return [];
    throw error;
  }
}

const isFolder = (path: string, workspace: Workspace): boolean => tryLocate(workspace, path)?.kind === 'folder';

/** How one file has changed since the plan was written. Unlike `findStale`, it stores nothing. */
export async function staleChange(file: PlanFile, workspace: Workspace): Promise<StaleFile['change'] | undefined> {
  return changeOf(file, await currentVersion(file, workspace));
}

function changeOf(file: PlanFile, now: FileVersion | undefined): StaleFile['change'] | undefined {
  if (file.sha === undefined) return now && file.action === 'create' ? 'exists' : undefined;
  if (!now) return file.action === 'create' ? undefined : 'missing';
  return now.sha === file.sha ? undefined : 'changed';
}

/** Undefined for whatever is not one file in the workspace: a glob, a folder, nothing. */
async function currentVersion(file: PlanFile, workspace: Workspace): Promise<FileVersion | undefined> {
  const located = tryLocate(workspace, file.path);
  if (located?.kind !== 'file') return undefined;
  try {
    const { text, hash } = await workspace.readText(located);
    return { path: located.path, sha: hash, text: withLf(text) };
  } catch (error) {
    if (!(error instanceof BatonError)) throw error;
    const sha = currentHash(workspace, located.path)?.slice(0, 12);
    return sha ? { path: located.path, sha } : undefined;
  }
}

/** The name depends on both path and hash, so that a plan cannot get one file's text by giving it another's hash. */
function keptFile(path: string, sha: string | undefined, folder: string): string {
  return join(folder, sha256(`${path}\n${sha}`));
}

function storeText({ path, sha, text }: FileVersion, folder: string): void {
  const file = keptFile(path, sha, folder);
  if (text !== undefined && text.length <= MOST_KEPT_CHARACTERS && !existsSync(file)) writeAtomic(file, text, 0o600);
}

function storedText(path: string, sha: string | undefined, folder: string): string | undefined {
  const file = keptFile(path, sha, folder);
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

function prune(folder: string): void {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  if (names.length <= MOST_KEPT_TEXTS * 2) return;
  const newestFirst = names
    .map((name) => join(folder, name))
    .map((file) => ({ file, time: statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((one, other) => other.time - one.time);
  for (const { file } of newestFirst.slice(MOST_KEPT_TEXTS)) rmSync(file, { force: true });
}

/** Where the code of a line range is now, or undefined if it is gone. */
export function followLines(range: string, before: string, after: string): string | undefined {
  const [first = 1, last = first] = range.split('-').map(Number);
  const was = before.split('\n');
  const now = after.split('\n');
  const format = (from: number, to: number): string => (from === to ? String(from) : `${from}-${to}`);

  // Code that moved whole is found by its text; a diff would call it deleted.
  const block = was.slice(first - 1, last);
  const needle = `\n${block.join('\n')}\n`;
  const haystack = `\n${after}\n`;
  const at = haystack.indexOf(needle);
  if (needle.trim() !== '' && at >= 0 && !haystack.includes(needle, at + 1)) {
    const from = haystack.slice(0, at + 1).split('\n').length - 1;
    return format(from, from + block.length - 1);
  }

  const changes = diffArrays(was, now, { timeout: DIFF_TIMEOUT_MS });
  if (!changes) return undefined;
  const landed: number[] = [];
  let [oldLine, newLine, replacing] = [1, 1, false];
  for (const { added, removed, count } of changes) {
    const from = Math.max(first, oldLine);
    const to = Math.min(last, oldLine + count - 1);
    if (added && replacing) landed.push(newLine, newLine + count - 1);
    if (!added && !removed && from <= to) landed.push(from + newLine - oldLine, to + newLine - oldLine);
    replacing = removed && from <= to;
    if (!added) oldLine += count;
    if (!removed) newLine += count;
  }
  return landed.length > 0 ? format(Math.min(...landed), Math.max(...landed)) : undefined;
}
