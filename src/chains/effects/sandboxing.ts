// What the sandbox lets one command reach, from what the user permitted, the plan's needs and the private files.
import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, resolve, sep } from 'node:path';
import { gitSettings, type Repository, repositoryAt, userGitFiles } from '../../checkout/git-folders';
import { resolveLinks } from '../../checkout/home';
import { pathBelow } from '../../checkout/roots';
import type { Policy } from '../../commands/sandbox/policy';
import { findSandbox, type SandboxStatus } from '../../commands/sandbox/probe';
import { BatonError } from '../../core/baton-error';
import type { Access, Denial } from '../../core/sandbox';
import { isVerifyOnly } from '../../core/state-facts';
import { HiddenFiles } from '../../privacy/hidden-files';
import { modelOf } from '../calling/model-choice';
import { notify, type RunContext, type TaskContext } from '../context';
import type { Services } from '../services/services';

const storeOf = ({ host }: Services): string => join(resolveLinks(host.home), 'sandbox');

/** The result is empty if the user has turned the sandbox off. */
export function sandboxStatus(services: Services): Promise<Partial<SandboxStatus>> {
  return services.settings().sandbox ? findSandbox(storeOf(services)) : Promise.resolve({});
}

/** False if the system has no working sandbox, or the user has turned it off. No command can then be kept read-only. */
export async function hasSandbox(services: Services): Promise<boolean> {
  return (await sandboxStatus(services)).system !== undefined;
}

export interface SandboxRequest {
  /** By default, it may write the workspace but not use the network. */
  access?: Access;
  /** Its agent has read private text, or is a local one that names a private file in it. */
  tainted: boolean;
  /** For a check or a proof. `cwd` is the first folder of the scratch copy that it runs in, if any. */
  check?: { cwd?: string };
}

/** The sandbox keeps a look from changing the run's files, and so it does a check in a scratch copy, unless it has Docker. */
export async function canChangeCheckout({ run }: TaskContext, { access, check }: SandboxRequest): Promise<boolean> {
  if (access?.kind === 'look') return false;
  if (check?.cwd === undefined || run.state.approvedPlan?.plan.needs?.includes('docker')) return true;
  return !(await hasSandbox(run.services));
}

const hiddenFiles = new WeakMap<Services, HiddenFiles>();

/** The `sandbox` option of `runCommand`, or undefined if there is no sandbox. */
export async function sandboxFor(context: TaskContext, command: SandboxRequest): Promise<Policy | undefined> {
  const { access = { kind: 'work' }, tainted, check } = command;
  const { services, checkout, state } = context.run;
  const { system } = await sandboxStatus(services);
  if (!system && access.kind === 'look')
    throw new BatonError('tool', 'The sandbox has just been turned off, so the command did not run. Try it again.');
  if (!system) return undefined;
  const { privacy, host } = services;
  const { localOnly, sandboxRead } = services.settings();
  const needs = (check && state.approvedPlan?.plan.needs) || [];
  const readsPrivate = tainted || needs.includes('private') || (check !== undefined && (await staysLocal(context)));
  const network = access.network && !localOnly;

  // A copy keeps the workspace folders' relative positions, and links to the dependencies in the original.
  const [root = '/'] = privacy.paths.roots.map(({ real }) => real);
  const copies = [checkout.isCopy && checkout.roots[0]?.path, check?.cwd].flatMap((path) =>
    path ? resolveLinks(path) : [],
  );
  const here = (path: string, first = copies.at(-1) ?? root): string => resolve(first, relative(root, path));
  const trees = [root, ...copies].flatMap((first) => privacy.paths.tops.map((top) => here(top, first)));
  const folders =
    copies.length > 0 ? privacy.paths.roots.map(({ real }) => here(real)) : checkout.roots.map(({ path }) => path);

  privacy.refresh();
  const files = (await privacy.files()).map(({ absolute }) => absolute);
  const tops = new Set([...trees, ...privacy.repositories()]);
  const all = [...tops].flatMap((top) => repositoryAt(top, trees) ?? []);
  const ownTrees = privacy.paths.tops.map((top) => here(top));
  const repositories = all.filter(({ top }) => ownTrees.some((tree) => pathBelow(tree, top) !== undefined));
  const git = await gitRules(repositories, access.git === true && access.kind === 'work');
  const hidden = readsPrivate
    ? undefined
    : await hiddenFilesOf(services).find({
        files: [...files, ...changedPrivateFiles(context.run)],
        copies,
        repositories,
        writesGit: git.writable.length > 0,
      });
  const { problem } = hidden ?? {};
  if (problem && !state.events.some((event) => event.type === 'notice' && event.text === problem))
    notify(context, 'warning', problem);
  const otherHistories = all.filter((each) => !repositories.includes(each)).map(({ commonDir }) => commonDir);
  return {
    ...access,
    network,
    system,
    store: storeOf(services),
    // Commands of one group share `/tmp` and loopback, so those that can read private files get their own.
    group: `${checkout.roots[0]?.path} ${state.id} ${readsPrivate}`,
    folders,
    readable: [
      ...trees,
      ...git.readable,
      ...sandboxRead.map((path) => (/^~(?:\/|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(root, path))),
      ...(hidden?.readable ?? []),
    ],
    writable: git.writable,
    locked: [...folders.map((folder) => join(folder, '.baton')), ...git.locked, ...(hidden?.locked ?? [])],
    forbidden: git.forbidden,
    hidden: hidden?.hidden,
    blanked: hidden?.blanked,
    concealed: [host.home, ...otherHistories, ...(hidden?.concealed ?? [])],
    replaced: hidden?.replaced,
    redacted: readsPrivate && network ? [] : git.configs,
    logins: readsPrivate && network,
    // Docker can reach the network by itself.
    docker: needs.includes('docker') && !localOnly,
  };
}

/** Makes the paths in the denials relative to the workspace, as the user and the model know them. */
export function withRelativePaths(
  { run }: TaskContext,
  denied: readonly Denial[] = [],
  policy: Policy | undefined,
): Denial[] | undefined {
  if (denied.length === 0) return undefined;
  // A private file is hidden in the workspace and in each copy of it, and has the same name in all of them.
  const origins = [policy?.folders[0], run.checkout.roots[0]?.path, run.services.privacy.paths.roots[0]?.real].flatMap(
    (path) => (path ? resolveLinks(path) : []),
  );
  const steps = (path: string): number => path.split(sep).filter((name) => name === '..').length;
  const nearest = (path: string): string =>
    origins.map((origin) => relative(origin, path)).sort((a, b) => steps(a) - steps(b))[0] ?? path;
  const shorten = (denial: Denial): Denial =>
    denial.kind === 'outside' || !denial.paths ? denial : { ...denial, paths: [...new Set(denial.paths.map(nearest))] };
  return denied.map(shorten);
}

/** Whether no cloud model will read a check's output. `baton verify` has no model at all. */
async function staysLocal(context: TaskContext): Promise<boolean> {
  if (isVerifyOnly(context.run.state.approvedPlan)) return true;
  return modelOf(context).then(
    ({ local }) => local,
    () => false,
  );
}

function hiddenFilesOf(services: Services): HiddenFiles {
  const store = storeOf(services);
  const folders = { lasting: join(store, 'history'), temporary: join(store, 'tmp') };
  const found = hiddenFiles.get(services) ?? new HiddenFiles(services.privacy, folders);
  hiddenFiles.set(services, found);
  return found;
}

/** A scratch copy may have a private file that the run has since deleted or moved. */
function changedPrivateFiles({ state, services: { privacy } }: RunContext): string[] {
  const paths = new Set(state.changes.map(({ path }) => path));
  return [...paths].filter((path) => privacy.isPrivate(path)).map((path) => privacy.paths.fileOf(path));
}

type GitRules = Record<'readable' | 'writable' | 'locked' | 'forbidden' | 'configs', string[]>;

/** Git runs what its hooks and its config name, later and outside the sandbox, so no command may change either. */
async function gitRules(repositories: readonly Repository[], writesGit: boolean): Promise<GitRules> {
  const rules: GitRules = {
    readable: userGitFiles(),
    writable: [],
    locked: [],
    forbidden: [],
    configs: userGitFiles(),
  };
  for (const repository of repositories) {
    const { top, gitDir, commonDir } = repository;
    const { global, configs, hooks } = await gitSettings(repository);
    const link = join(top, '.git');
    const guarded = [...configs, join(gitDir, 'gitdir'), join(commonDir, 'worktrees')];
    rules.readable.push(commonDir, ...global);
    rules.configs.push(
      ...[...configs, ...global].filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile()),
    );
    rules[writesGit ? 'writable' : 'locked'].push(commonDir, gitDir);
    rules.locked.push(
      ...hooks,
      ...guarded.filter((path) => existsSync(path)),
      ...(resolveLinks(link) === gitDir ? [] : [link]),
    );
    rules.forbidden.push(...configs);
  }
  return rules;
}
