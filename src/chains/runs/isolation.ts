// A run's own checkout, from the copy that is made before its first edit to Apply, which merges it into the workspace.
import { cpSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { planApply, reversed } from '../../checkout/apply';
import { buildFingerprinter } from '../../checkout/built-code';
import type { Checkout } from '../../checkout/checkout';
import type { Copy } from '../../checkout/checkouts';
import { literalPath } from '../../checkout/literal-path';
import { PACKAGE_LISTS } from '../../checkout/package-lists';
import { renamedSince } from '../../checkout/renamed';
import { applyChange, currentHash } from '../../checkout/revert';
import { prefixOf } from '../../checkout/roots';
import { currentVersion, changeOf } from '../../checkout/versions';
import { commandsOfPlan } from '../../contract/proof';
import { hasUnappliedChanges, isRacing } from '../../core/attempts';
import { BatonError } from '../../core/baton-error';
import { byPath } from '../../core/group-by';
import type { EventOf } from '../../core/events';
import { t } from '../../core/l10n';
import type { RunState } from '../../core/state';
import { agentRanCommand } from '../../core/state-facts';
import type { LeftFile, Restoration } from '../../core/undo';
import type { Blobs, FileChange } from '../../core/workspace';
import { WRITE_TOOLS } from '../../definitions/tool-names';
import { addUpTo } from '../../journal/changes';
import { acquireLock } from '../../journal/lock';
import type { Recorder } from '../../journal/recorder';
import { modelOf } from '../calling/model-choice';
import { agentOf, canSubmitPlan, notify, record, type RunContext, type TaskContext } from '../context';
import { requireConsentToSave, unsavedAmong } from '../effects/unsaved';
import { scopeOf } from '../effects/watched';
import { rulesOf } from '../plan-progress';
import type { Services } from '../services/services';

/** The files that the run works on, or why they cannot be reached. */
export function findCheckout({ workspace, checkouts }: Services, state: RunState): Checkout | BatonError {
  if (state.checkout === undefined) return workspace;
  const copy = checkouts.open(state.id);
  if (!copy)
    return new BatonError('disk', t('The checkout of this run has been deleted. Resume the run to start a new one.'));
  const prefixes = ({ roots }: Checkout): string => roots.map((root) => prefixOf(roots, root)).join();
  if (prefixes(copy) === prefixes(workspace)) return copy;
  return new BatonError(
    'usage',
    t('The checkout of this run was made with other folders open. Open the same folders again.'),
  );
}

export function checkoutOf(services: Services, state: RunState): Checkout {
  const found = findCheckout(services, state);
  if (found instanceof BatonError) throw found;
  return found;
}

/** Undefined while the run works in the workspace. */
export const copyOf = ({ services, state }: Pick<RunContext, 'services' | 'state'>): Copy | undefined =>
  state.checkout === undefined ? undefined : services.checkouts.open(state.id);

/** Copies the files that the run works on. Without `withPrivate`, no private file is in the copy or in its git. */
export async function makeCopy(run: RunContext, id: string, { withPrivate }: { withPrivate: boolean }): Promise<Copy> {
  const { services, checkout, signal } = run;
  const { privacy } = services;
  privacy.refresh();
  const found = new Set((await privacy.files()).map(({ absolute }) => absolute));
  // Rules and marks name the user's own files, and the source may itself be a copy.
  const [from = '', to = ''] = [checkout.roots[0]?.path, privacy.paths.roots[0]?.real];
  const original = (absolute: string): string => (checkout.isCopy ? join(to, relative(from, absolute)) : absolute);
  const isPrivate = (absolute: string): boolean => found.has(absolute) || privacy.coversName(original(absolute));
  return services.checkouts.make(id, checkout, { signal, scope: await scopeOf(run), isPrivate, withPrivate });
}

/** An isolated run plans in the workspace, and moves to a checkout of its own before an agent can change anything. */
export async function enterCheckout(context: TaskContext): Promise<void> {
  const { run } = context;
  const { state, services } = run;
  if (state.checkout === undefined) {
    const agent = agentOf(context);
    const onlyPlans = canSubmitPlan(agent) && !WRITE_TOOLS.some((tool) => agent.tools.includes(tool));
    if (!(state.isolate || isRacing(state)) || onlyPlans || !services.host.trusted()) return;
    await run.exclusive(async () => {
      if (state.checkout !== undefined) return;
      await makeCopy(run, state.id, { withPrivate: await readsPrivate(context) });
      record(context, { type: 'checkout_made' });
    });
    // The editor knows nothing of the copy, so its tools are no longer offered.
    run.tools.clear();
  } else if (await readsPrivate(context)) await addPrivateFiles(run);
}

/** They are then kept from cloud agents just as in the workspace. */
async function readsPrivate(context: TaskContext): Promise<boolean> {
  return context.run.state.approvedPlan?.plan.needs?.includes('private') === true || (await modelOf(context)).local;
}

/** For a checkout that was made for a cloud agent, once a local one takes over or the plan's checks need them. */
async function addPrivateFiles(run: RunContext): Promise<void> {
  const { privacy } = run.services;
  const changed = new Set(run.state.changes.map(({ path }) => path));
  const missing = (await privacy.files())
    .filter(({ absolute }) => privacy.paths.inWorkspace(absolute) && basename(dirname(absolute)) !== '.git')
    .flatMap(({ path }) => (changed.has(path) || literalPath(run.checkout.roots, path).stats ? [] : path));
  if (missing.length === 0) return;
  await run.exclusive(() => copyOf(run)?.addMissing(missing));
  run.boundary.filesChanged();
}

/** How the copy now differs from the files that were copied: by the run's work, and by what the user edited there. */
async function changesIn(copy: Copy, state: RunState, blobs: Blobs): Promise<FileChange[]> {
  const histories = stepsInCheckout(state);
  const found = new Map((await copy.changes(blobs)).map((change) => [change.path, change]));
  const changes: FileChange[] = [];
  // An ignored file that the plan gained later is not in the snapshot, so the run's own steps count too.
  for (const path of new Set([...found.keys(), ...histories.keys()])) {
    const steps = histories.get(path) ?? [];
    const first = found.get(path) ?? steps[0];
    if (!first || (steps.length > 0 && steps.every(({ byproduct }) => byproduct))) continue;
    // This takes in text that the user has typed in Review and not saved.
    const { version: now } = await currentVersion(copy, path);
    if (first.before === now.hash && (first.beforeMode ?? now.mode) === now.mode) continue;
    changes.push(changeOf(path, { hash: first.before, mode: first.beforeMode, bytes: undefined }, now, blobs));
  }
  return changes;
}

const stepsInCheckout = ({ changes, checkout = 0 }: RunState): Map<string, RunState['changes']> =>
  byPath(changes.filter(({ seq, undone }) => seq > checkout && !undone));

/** Those of the copy's changes that the run's own steps do not account for. */
function editedByHand(state: RunState, changes: readonly FileChange[]): FileChange[] {
  const histories = stepsInCheckout(state);
  return changes.filter((change) => !addUpTo(histories.get(change.path) ?? [], change));
}

/** With `unattended`, nothing is applied unless all of it merges, as the user may be at work in those files. */
export async function applyCheckout(context: TaskContext, { unattended = false } = {}): Promise<void> {
  const { run } = context;
  const { state, services, blobs } = run;
  const copy = run.checkout.isCopy ? copyOf(run) : undefined;
  if (!copy) return;
  if (!services.host.trusted())
    throw new BatonError('untrusted', t('Nothing can be edited in Restricted Mode. Trust this workspace, then go on.'));
  const made = await changesIn(copy, state, blobs);
  const renamed = await renamesToFollow(run, copy, made);
  const pathNow = (path: string): string => renamed.get(path) ?? path;
  const moved = made.map((change) => ({ ...change, path: pathNow(change.path) }));
  const plan = await planApply(services.workspace, blobs, moved);
  const unsaved = await unsavedAmong(services, services.workspace, plan.changes);
  if (unattended && plan.conflicts.length + plan.left.length + renamed.size + unsaved.length > 0)
    return notify(
      context,
      'warning',
      t('The change was not applied, because it conflicts with your own edits. Review it, then apply it.'),
    );
  await requireConsentToSave(services, unsaved);
  const edited = new Set(editedByHand(state, made).map(({ path }) => pathNow(path)));
  const changes = plan.changes.map((change) => (edited.has(change.path) ? { ...change, byHand: true } : change));
  const moves = renamed.size > 0 ? [...renamed].map(([from, path]) => ({ from, path })) : undefined;
  await land(context, record(context, { type: 'applying', ...plan, changes, renamed: moves }), { afterCrash: false });
}

/** A file is private by its path, so a private one must not land under another. */
async function renamesToFollow(run: RunContext, copy: Copy, made: readonly FileChange[]): Promise<Map<string, string>> {
  const { workspace, privacy } = run.services;
  const rules = rulesOf(run);
  const found = await renamedSince(copy, workspace, made);
  return new Map([...found].filter(([from, to]) => !privacy.isPrivate(from) && rules.whyProtected(to) === undefined));
}

async function land(
  context: TaskContext,
  plan: EventOf<'applying'>,
  { afterCrash }: { afterCrash: boolean },
): Promise<void> {
  const { run } = context;
  const { state, services, blobs } = run;
  const { workspace } = services;
  const copy = copyOf(run);
  const changes: Restoration[] = [];
  const left: LeftFile[] = [...plan.left];
  // A release holds for one content, so that of a file which the user released in the checkout must be renewed.
  const hasReleased = state.events.some((event) => event.type === 'handoff' && event.released);
  const released = plan.changes.filter(({ path }) => hasReleased && !services.privacy.isPrivate(path));
  for (const change of plan.changes) {
    try {
      await applyChange(workspace, blobs, change);
      changes.push(change);
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
      left.push({ path: change.path, reason: error.code === 'conflict' ? 'edited' : 'failed' });
      // It may have landed before the crash, and been edited since. Undo must then know of it.
      if (afterCrash && error.code === 'conflict') changes.push(change);
    }
  }
  const pathsInCopy = new Map(plan.renamed?.map(({ from, path }) => [path, from]));
  record(context, {
    type: 'applied',
    changes,
    renamed: plan.renamed,
    conflicts: plan.conflicts.filter((path) => !left.some((each) => each.path === path)),
    left: left.map(({ path, reason }) => ({
      path,
      reason,
      detail: copy && keepAside(services, state, copy, pathsInCopy.get(path) ?? path),
    })),
    files: copy && (await fingerprintIfAsJudged(run, copy)),
    needsSetUp: (copy && (await leavesSetUpBehind(run, copy, changes))) || undefined,
  });
  for (const { path } of released) run.boundary.release(path);
  await services.checkouts.remove(state.id);
  run.boundary.filesChanged();
}

/** The workspace's fingerprint, if its files are now those that the verdict judged, but for private ones not copied. */
async function fingerprintIfAsJudged(run: RunContext, copy: Copy): Promise<string | undefined> {
  const { workspace, privacy } = run.services;
  const judged = run.state.verdict?.files;
  if (judged === undefined) return undefined;
  const scope = await scopeOf(run);
  const privatePaths = new Set((await privacy.files()).map(({ path }) => path));
  const wasOmitted = (path: string): boolean => privatePaths.has(path) && currentHash(copy, path) === null;
  const whole = await workspace.snapshots.fingerprint(scope);
  const isSame = whole === judged || (await workspace.snapshots.fingerprint(scope, wasOmitted)) === judged;
  return isSame ? whole : undefined;
}

/** Whether an agent installed packages or built code in the copy. The checks had those, and the workspace does not. */
async function leavesSetUpBehind(run: RunContext, copy: Copy, changes: readonly Restoration[]): Promise<boolean> {
  const { state, services } = run;
  const ofPlan = state.approvedPlan ? commandsOfPlan(state.approvedPlan.plan) : [];
  if (!agentRanCommand(state.events.slice(state.checkout), ofPlan)) return false;
  if (changes.some(({ path }) => PACKAGE_LISTS.test(path))) return true;
  // The files have landed, so Stop must not keep that from being recorded.
  const { signal } = new AbortController();
  const buildOf = ({ roots }: Checkout): Promise<string> =>
    buildFingerprinter(
      roots.map(({ path }) => path),
      signal,
    )();
  return (await buildOf(copy)) !== (await buildOf(services.workspace));
}

/** Saves the copy's version of a file where it outlives the copy. Undefined if the copy has none. */
function keepAside(services: Services, state: RunState, copy: Copy, path: string): string | undefined {
  const { absolute, stats } = literalPath(copy.roots, path);
  if (!stats || stats.isDirectory()) return undefined;
  const kept = join(services.rescuedFolder, state.id, `checkout-${state.checkout}`, path);
  cpSync(absolute, kept, { verbatimSymlinks: true });
  return kept;
}

/** Saves the files that someone else than the run has edited in its checkout, which is about to go. Gives where. */
async function keepHandEdits(services: Services, state: RunState, blobs: Blobs): Promise<string[]> {
  const copy = copyOf({ services, state });
  if (!copy) return [];
  const edited = editedByHand(state, await changesIn(copy, state, blobs));
  return edited.flatMap(({ path }) => keepAside(services, state, copy, path) ?? []);
}

/** Deletes the checkout with the run's changes in it. The workspace stays as it is. */
export async function discardCheckout(context: TaskContext): Promise<void> {
  const { services, state, blobs, boundary } = context.run;
  if (state.checkout === undefined) return;
  const kept = await keepHandEdits(services, state, blobs);
  if (kept.length > 0)
    notify(
      context,
      'info',
      t('The checkout is deleted. The files that you edited in it are kept: {0}', kept.join(', ')),
    );
  const changes = [...stepsInCheckout(state).values()].flat();
  record(context, { type: 'checkout_discarded' });
  boundary.afterUndo(changes.map(reversed));
  await services.checkouts.removeAllOf(state.id);
}

/** For a run that is about to be deleted, whose journal may be damaged. True if edits of the user's were saved. */
export async function abandonCheckout(services: Services, { state, blobs, journal }: Recorder): Promise<boolean> {
  // Another process may be at work there.
  acquireLock(journal.folder)();
  const kept = await keepHandEdits(services, state, blobs);
  const inWorkspace = new Set(state.changes.flatMap(({ seq, path }) => (seq < (state.checkout ?? 0) ? path : [])));
  for (const path of state.checkout === undefined ? [] : stepsInCheckout(state).keys())
    if (!inWorkspace.has(path)) services.privacy.undo(path, state.id);
  return kept.length > 0;
}

/** Undo works in the checkout while that holds any change. After that it goes on in the workspace. */
export async function leaveCheckoutForUndo(context: TaskContext, since: number): Promise<void> {
  const { state } = context.run;
  const { checkout = 0 } = state;
  const hasEarlier = state.changes.some(({ seq, undone }) => !undone && seq > since && seq < checkout);
  if (hasEarlier && !hasUnappliedChanges(state)) await discardCheckout(context);
}

/** After a crash: finishes an Apply, and brings the journal and the folder of the checkout into agreement. */
export async function recoverCheckout(context: TaskContext): Promise<void> {
  const { state, services, recorder } = context.run;
  if (state.applying) await land(context, state.applying, { afterCrash: true });
  else if (state.checkout === undefined) {
    if (state.isolate || state.race) await services.checkouts.remove(state.id);
  } else if (!copyOf(context.run)) {
    for (const [id, { started, ended }] of state.effects)
      if (!ended && started.intent.kind === 'write')
        recorder.record({ type: 'effect_ended', id, changes: [] }, started.task);
    record(context, { type: 'checkout_discarded' });
    notify(context, 'warning', t('The checkout of this run was deleted, with the changes that had not been applied.'));
  }
}
