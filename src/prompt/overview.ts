// What a thread's first request says of the workspace. It names no private file, whoever reads it.
import { basename, dirname, posix, relative, sep } from 'node:path';
import { type GitStatus, gitStatus } from '../checkout/git-state';
import { resolveLinks } from '../checkout/home';
import { prefixOf } from '../checkout/roots';
import { posixShell } from '../commands/process';
import { withTimeLimit } from '../core/abort';
import { BatonError } from '../core/baton-error';
import { estimateTokens } from '../core/tokens';
import type { Workspace } from '../core/workspace';
import type { Files, PrivacyFilter } from '../privacy/filter';
import { labelled, shownName } from './material';
import { repositoryMap } from './repository-map';
import { fileKey } from './shown-lines';
import { isManifest, type Manifest, testCommands } from './test-commands';

const MAX_TOKENS = 1500;
const TIME_LIMIT_MS = 5000;
const MAX_MANIFESTS = 40;
const MAX_UNCOMMITTED = 20;
const CODING_TOOLS = ['submit_plan', 'edit_file', 'write_file', 'run_command'];
const OWN_FOLDER = /(?:^|\/)\.baton\//;
const NO_PROJECT = /(?:^|\/)(?:\.[^/]+|_*fixtures_*|testdata|examples?|vendor|third_party|templates)\/|\p{Cc}/u;
const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = { linux: 'Linux', darwin: 'macOS', win32: 'Windows' };

const IN_SANDBOX =
  "Commands are sandboxed, and ask nobody. They have no network, and leave the workspace as it was, unless they are the plan's checks or the user has allowed them. Setting `writes` or `network` asks the user.";
const NO_SANDBOX =
  'There is no sandbox, so commands change files for real, and each asks the user unless it is a check of the plan or allowed. Run few.';
const PRIVATE_FILES =
  'Private files, such as `*.env`, are not listed. A command that names one, also by a glob, is refused. Tests that read one fail unless the plan\'s needs has "private".';

/** What was found in the workspace, private or not. A part that took too long is missing. */
interface Survey {
  paths: string[];
  manifests: (Manifest & { hash: string })[];
  repositories: (GitStatus & { prefix: string })[];
}

/** Cached until the run next ends or waits, however many threads and delegates start meanwhile. */
const surveys = new WeakMap<Files, Promise<Survey>>();

/** Empty for an agent whose tools neither list files nor work on code. */
export async function overview(
  filter: PrivacyFilter,
  { tools, sandboxed }: { tools: readonly string[]; sandboxed: boolean },
  room: number,
  signal: AbortSignal,
): Promise<string> {
  const codes = tools.some((name) => CODING_TOOLS.includes(name));
  const lists = tools.includes('list_files');
  if (!codes && !lists) return '';
  const { sources } = filter;
  const pending = surveys.get(sources) ?? survey(sources, signal);
  surveys.set(sources, pending);
  const found = await pending;
  signal.throwIfAborted();

  let leftOut = false;
  const mayName = (path: string): boolean => {
    const isPrivate = sources.privacy.isPrivate(path);
    leftOut ||= isPrivate;
    return !isPrivate;
  };
  const budget = Math.min(room, MAX_TOKENS);
  const facts = codes
    ? [
        systemLine(),
        ...(tools.includes('run_command') ? [sandboxed ? IN_SANDBOX : NO_SANDBOX] : []),
        ...found.repositories.flatMap((each) =>
          firstThatFit(gitLines(each, mayName), budget / 4 / found.repositories.length),
        ),
        ...commandLines(
          filter,
          found.manifests.filter(({ path }) => mayName(path)),
          budget * 0.4,
        ),
      ]
    : [];
  const warning = sandboxed && !filter.local && tools.includes('run_command') ? [PRIVATE_FILES] : [];
  const roomForMap = budget - estimateTokens([...facts, ...warning].join('\n'));
  const map = lists ? repositoryMap(found.paths, mayName, roomForMap) : [];
  const lines = map.length > 0 ? [...facts, 'Folders, with their number of files:', ...map] : facts;
  if (leftOut) lines.push(...warning);
  return lines.length > 0 ? labelled('workspace', {}, lines.join('\n')) : '';
}

async function survey({ checkout, privacy }: Files, stop: AbortSignal): Promise<Survey> {
  const signal = withTimeLimit(stop, TIME_LIMIT_MS);
  const unlessLate = (error: unknown): undefined => {
    if (!signal.aborted) throw error;
  };
  const [listed = [], statuses] = await Promise.all([
    checkout.list({ signal }).catch(unlessLate),
    Promise.all(checkout.roots.map((root) => gitStatus(root, signal).catch(unlessLate))),
  ]);
  const paths = listed.filter((path) => !OWN_FOLDER.test(path));
  const manifests = await readManifests(checkout, paths);
  // Another window marks a derived file before writing it, so refreshing now covers every file that was listed.
  privacy.refresh();
  const repositories = checkout.roots.flatMap((root, index) => {
    const status = statuses[index];
    return status ? { ...status, prefix: prefixOf(checkout.roots, root) } : [];
  });
  return { paths, manifests, repositories };
}

async function readManifests(checkout: Workspace, paths: readonly string[]): Promise<Survey['manifests']> {
  const { roots } = checkout;
  const depth = (path: string): number => path.split('/').length - (roots.length > 1 ? 1 : 0);
  const shallowest = paths
    .filter((path) => isManifest(path.slice(path.lastIndexOf('/') + 1)) && !NO_PROJECT.test(path))
    .sort((a, b) => depth(a) - depth(b))
    .slice(0, MAX_MANIFESTS);
  const manifests: Survey['manifests'] = [];
  for (const path of shallowest) {
    try {
      const file = checkout.locate(path);
      if (file.path !== path) continue;
      let folder = file.absolute;
      const folders = Array.from({ length: depth(path) }, () => (folder = dirname(folder)));
      const relativeFolder = relative(resolveLinks(roots[0]?.path ?? ''), resolveLinks(dirname(file.absolute)));
      manifests.push({
        path,
        folders,
        relativeFolder: relativeFolder.replaceAll(sep, posix.sep),
        ...(await checkout.readText(file)),
      });
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
    }
  }
  return manifests;
}

function systemLine(): string {
  const { platform, arch } = process;
  const shell = platform === 'win32' ? 'cmd.exe' : basename(posixShell());
  return `System: ${SYSTEMS[platform] ?? platform} on ${arch}. Commands run in ${shell}, at the workspace's root.`;
}

function gitLines(
  { prefix, branch, uncommitted }: Survey['repositories'][number],
  mayName: (path: string) => boolean,
): string[] {
  const files = uncommitted.filter(({ path }) => !OWN_FOLDER.test(path));
  const named = files.slice(0, MAX_UNCOMMITTED).filter(({ path }) => mayName(prefix + path));
  const head = branch === undefined ? 'a detached HEAD' : `branch ${shownName(branch)}`;
  return [
    `Git${prefix && ` in ${shownName(prefix)}`}: on ${head}. Uncommitted files: ${files.length || 'none'}.`,
    ...named.map(({ state, path }) => `${state} ${shownName(prefix + path)}`),
  ];
}

function commandLines(filter: PrivacyFilter, manifests: Survey['manifests'], room: number): string[] {
  const lines = manifests.flatMap((manifest) => {
    const commands = testCommands(manifest, manifests);
    if (commands.length === 0) return [];
    // If the manifest is marked private later, this lets the mark reach what a local model derived from it.
    filter.markShown(fileKey(manifest.path, 'commands', manifest.hash));
    return `${shownName(manifest.path)}: ${commands.join('; ')}`;
  });
  const kept = firstThatFit(lines, room);
  if (kept.length < lines.length) kept.push(`${lines.length - kept.length} more manifests are not shown.`);
  return kept.length > 0 ? ['Commands, by the manifest that defines them:', ...kept] : [];
}

function firstThatFit(lines: readonly string[], room: number): string[] {
  let left = room;
  return lines.filter((line) => (left -= estimateTokens(line) + 1) >= 0);
}

/** The commands that run the project's tests, those of its top folder first. */
export async function projectTestCommands(workspace: Workspace): Promise<string[]> {
  const manifests = await readManifests(workspace, await workspace.list());
  const described = manifests.flatMap((manifest) => testCommands(manifest, manifests));
  return described.flatMap((text) => /^`([^`]*(?:test|tox|check)[^`]*)`/.exec(text)?.[1] ?? []);
}
