// What the judge is told besides the results of commands: the changes, what lies outside the plan, and new errors.
import { lineChanges } from '../../checkout/line-diff';
import { hasMarkers } from '../../checkout/merge';
import { currentHash } from '../../checkout/revert';
import { workspacePath } from '../../checkout/locate';
import { ruleKeys } from '../../contract/accepted';
import type { TextChange } from '../../contract/change';
import type { Evidence } from '../../contract/judge';
import { entriesFor, namesMany } from '../../contract/scope';
import { isTestsEffect, checkStageOf, isCheckEffect } from '../../core/effect-ids';
import { t } from '../../core/l10n';
import type { Plan, PlanFile } from '../../core/plan';
import type { ApprovedPlan, RunState } from '../../core/state';
import type { Verdict, Diagnostic } from '../../core/verdict';
import type { Workspace } from '../../core/workspace';
import { isVerifyOnly } from '../../core/state-facts';
import { blobText, isUnbroken, type NetChange } from '../../journal/changes';
import { type RunContext, notify, type TaskContext } from '../context';
import { changedTexts, changesUnderPlan, rulesOf } from '../plan-progress';
import { asWorkTreeEvidence } from './work-tree';
import type { Differences } from './differences';

const MAX_BY_OTHERS = 20;

/** All that the judge needs from the journal, the disk and the editor, beside the results of commands. */
export async function gatherEvidence(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  { files, testCommands, byOthers, ownPaths, remaining, renamed, lostTests }: Differences,
): Promise<Omit<Evidence, 'results'>> {
  const { run } = context;
  const { state, checkout } = run;
  const rules = rulesOf(run);
  const plan = { ...rules.normalized(approvedPlan.plan), protect: rules.protectedGlobs };
  const required = plan.files.slice(0, approvedPlan.approval.plan.files.length);
  const changes = changesUnderPlan(run);
  const differs = new Set(
    files.flatMap(({ path, before, after, stored }) =>
      before !== after || stored.beforeMode !== stored.afterMode ? path : [],
    ),
  );
  const edited = changes.filter(({ after, steps }) => after !== null && !steps.some((step) => step.outside));
  const errors = await editorErrors(
    run,
    edited.map(({ path }) => path),
  ).catch(() => {
    notify(context, 'warning', t("The editor's errors could not be read, so the verdict leaves them out."));
    return [];
  });
  // A protected file changes only outside the plan, so to keep that change is to waive the rule for it.
  const kept = plan.protect.flatMap((glob) => ruleKeys({ rule: `protect: ${glob}`, paths: [...state.kept] }));
  const named = byOthers.filter((path) => !run.privacy.isPrivate(path)).slice(0, MAX_BY_OTHERS);
  const createdThenRenamed = changes.flatMap(({ path, before }) => (before === null && renamed.has(path) ? path : []));
  const evidence = {
    plan,
    required,
    changes: changedTexts(run)
      .filter(({ path }) => (differs.has(path) && ownPaths.has(path)) || renamed.has(path))
      .map((change) => remaining.get(change.path) ?? change)
      // If the run's lines were reverted or taken out by hand, all that still differs is someone else's.
      .filter(({ path, before, after }) => before !== after || !byOthers.includes(path))
      .map((change) => asResolved(change, files)),
    differences: files,
    testCommands,
    changedByChecks: changedByChecks(plan, changes, files),
    existing: new Set([...(await existingEntries(run, required)), ...createdThenRenamed, ...appliedElsewhere(run)]),
    renamed: new Map([...renamed].map(([path, to]) => [path, { to, isPrivate: run.privacy.isPrivate(to) }])),
    typedLines: new Set(plan.forbid.length > 0 ? changes.flatMap((change) => linesTypedByUser(run, change)) : []),
    lostTests: lostTests.map(({ path, to }) =>
      to === undefined || run.privacy.isPrivate(to) ? { path } : { path, to },
    ),
    errors: { before: approvedPlan.errors, now: errors },
    accepted: new Set([...approvedPlan.accepted, ...kept]),
    noted: {
      outside: unsettledChanges(state, checkout),
      failedTasks: failedTasks(run, approvedPlan, files),
      byOthers: named.length > 0 && !isVerifyOnly(approvedPlan) ? named : undefined,
      refused: [...approvedPlan.refused],
      steps: plan.steps.map(({ text }, index) => ({ text, ticked: approvedPlan.ticks.has(index + 1) })),
    },
  };
  const differing = files.filter(
    ({ stored }) => stored.before !== stored.after || stored.beforeMode !== stored.afterMode,
  );
  return isVerifyOnly(approvedPlan) ? asWorkTreeEvidence(run, approvedPlan, evidence, differing) : evidence;
}

/** Where Apply wrote conflict markers, the change is what the user has put in their place. */
function asResolved(change: TextChange, files: Differences['files']): TextChange {
  const isMarked = (text: string | null): boolean => text !== null && hasMarkers(Buffer.from(text));
  const now = isMarked(change.after) && !isMarked(change.before) && files.find(({ path }) => path === change.path);
  return now ? { ...change, after: now.after } : change;
}

function changedByChecks(plan: Plan, changes: readonly NetChange[], files: Differences['files']): Set<string> {
  const onDisk = new Map(files.map(({ path, stored }) => [path, stored.after]));
  const byChecksAlone = ({ path, after, steps }: NetChange): boolean =>
    onDisk.get(path) === after &&
    isUnbroken(steps) &&
    steps.every(({ effect = '' }, index) => {
      if (!isCheckEffect(effect) && !isTestsEffect(effect)) return false;
      if (index > 0) return true;
      // The baseline run left this planned file alone, so a change during a later check is the user's own edit.
      return checkStageOf(effect) !== 'check' || entriesFor(plan.files, path).length === 0;
    });
  return new Set(changes.filter(byChecksAlone).map(({ path }) => path));
}

async function existingEntries({ checkout, signal }: RunContext, entries: readonly PlanFile[]): Promise<Set<string>> {
  const existing = new Set<string>();
  for (const { path, to, action } of entries) {
    for (const entry of action === 'edit' || action === 'read' ? [] : [path, to ?? []].flat()) {
      const exists = namesMany(entry)
        ? (await checkout.list({ glob: entry, signal })).length > 0
        : currentHash(checkout, entry) !== null;
      if (exists) existing.add(entry);
    }
  }
  return existing;
}

/** The paths of the files that Apply put under a name which the user had given them or their folder, and that are there. */
function appliedElsewhere({ state, checkout }: RunContext): string[] {
  return state.events
    .flatMap((event) => (event.type === 'applied' && event.renamed) || [])
    .flatMap(({ from, path }) => (currentHash(checkout, path) === null ? [] : from));
}

/** The lines that the user added to a file between the run's own changes to it. */
function linesTypedByUser({ blobs }: RunContext, { steps }: NetChange): string[] {
  const addedBy = (before: string | null, after: string | null): string[] =>
    before === after ? [] : lineChanges(blobText(blobs, before), blobText(blobs, after)).added;
  const typed = steps.slice(1).flatMap((step, index) => addedBy(steps[index]?.after ?? null, step.before));
  const written = new Set(typed.length > 0 ? steps.flatMap(({ before, after }) => addedBy(before, after)) : []);
  return typed.filter((line) => !written.has(line));
}

/**
 * The steps of delegated tasks that failed. A failure is dropped once a later task succeeds, or the supervisor or the
 * user changes a file.
 */
function failedTasks({ state }: RunContext, { since }: ApprovedPlan, files: Differences['files']): string[] {
  const ends = [...state.tasks.values()].flatMap(({ ended, readOnly, parent, step, history }) =>
    ended && !readOnly && ended.seq > since ? { ...ended, parent, step, began: history[0]?.event.seq ?? 0 } : [],
  );

  if (ends.every(({ ok }) => ok)) return [];
  const lastWritten = new Map(
    state.changes.flatMap(({ path, after, undone }) => (undone ? [] : [[path, after] as const])),
  );
  if (files.some(({ path, stored }) => lastWritten.get(path) !== stored.after)) return [];
  const wasFinished = ({ seq, parent }: (typeof ends)[number]): boolean =>
    ends.some((later) => later.ok && later.began > seq) ||
    state.changes.some(
      (change) => change.seq > seq && change.task === parent && change.author !== 'unknown' && !change.undone,
    );
  return ends.filter((end) => !end.ok && !wasFinished(end)).map(({ step }) => step);
}

/** Changes outside the plan that the user has neither kept nor reverted, under this plan or an earlier one. */
export function unsettledChanges(state: RunState, checkout: Workspace): Verdict['outside'] {
  const firsts = new Map<string, RunState['changes'][number]>();
  for (const change of state.changes)
    if (change.outside && !change.undone && !firsts.has(change.path)) firsts.set(change.path, change);
  return [...firsts.values()]
    .filter(({ path, before, after }) => before === after || currentHash(checkout, path) !== before)
    .map(({ path, command = '' }) => ({ path, command }));
}

/** The editor's errors, in these files or in all. */
export async function editorErrors(
  { services, checkout }: RunContext,
  paths?: readonly string[],
): Promise<Diagnostic[]> {
  const { intelligence } = services.host;
  // The editor analyses the workspace, not a run's copy of it.
  if (!intelligence || checkout.isCopy || paths?.length === 0) return [];
  const errors = await intelligence.errors(paths?.map((path) => checkout.locate(path).absolute));
  return errors.flatMap((error) => {
    const path = workspacePath(checkout, error.path);
    return path === undefined ? [] : { ...error, path };
  });
}
