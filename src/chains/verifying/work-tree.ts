// `baton verify`: a run with no agent, which judges how the work tree differs from a commit.
import { type BaseCommits, changesSinceBase, mergeBases, textAtBase } from '../../checkout/git-base';
import { patchesOf } from '../../contract/changed-lines';
import type { Evidence } from '../../contract/judge';
import { parsePlan, readPlan, renderPlan } from '../../contract/plan-file';
import { isTestPath } from '../../contract/weakening/paths';
import { altersTests } from '../../contract/weakening/test-files';
import type { VerifyOptions } from '../../core/engine';
import type { EventDraft } from '../../core/events';
import { t } from '../../core/l10n';
import type { Plan, PlanFile, PlanVersion } from '../../core/plan';
import type { ApprovedPlan } from '../../core/state';
import type { Blobs, FileChange, Workspace } from '../../core/workspace';
import { parseWorkspaceConfig } from '../../definitions/config-file';
import { badFile } from '../../definitions/source';
import { blobText } from '../../journal/changes';
import type { RunContext } from '../context';
import { rulesOf } from '../plan-progress';
import type { Services } from '../services/services';

/** Plans and artifacts are Baton's own notes. Its other files are rules, and changing them is a change. */
export const BATON_NOTES = /(?:^|\/)\.baton\/(?:plans\/|artifacts\/|\.gitignore$)/;

/**
 * The approval event for `baton verify`: the plan file as it is in the base commit, or a plan of just the given
 * commands.
 */
export async function approvalForWorkTree(
  { workspace, privacy }: Services,
  { plan: path, base: ref = 'HEAD', checks = [], proof = [] }: VerifyOptions,
): Promise<Extract<EventDraft, { type: 'plan_approved' }>> {
  const [commits, rules] = await Promise.all([mergeBases(workspace, ref), workspace.snapshots.freezeRules()]);
  const file = path === undefined ? undefined : await planAtBase(workspace, commits, path);
  const config = workspace.inFirstRoot('.baton/config.yaml');
  // A change must not be able to lift the protection that it breaks.
  const protect = parseWorkspaceConfig((await textAtBase(workspace, commits, config)) ?? '', config).value?.protect;
  const given = file?.plan ?? emptyPlan(ref === 'HEAD' ? t('Uncommitted changes') : t('Changes since {0}', ref));
  const plan: Plan = {
    ...given,
    protect: [...new Set([...given.protect, ...(protect ?? [])])],
    checks: [...new Set([...given.checks, ...checks])],
    proof: [...new Set([...(given.proof ?? []), ...proof])],
  };
  privacy.refresh();
  return {
    type: 'plan_approved',
    path: file?.path ?? '',
    text: file?.text ?? renderPlan(plan),
    plan,
    base: commits,
    quick: false,
    rules,
    errors: [],
    private: (file && privacy.isPrivate(file.path)) || undefined,
  };
}

function emptyPlan(title: string): Plan {
  return {
    title,
    summary: '',
    files: [],
    steps: [],
    constraints: [],
    decisions: [],
    protect: [],
    forbid: [],
    checks: [],
  };
}

export async function plansToVerify(workspace: Workspace, ref: string): Promise<PlanVersion[]> {
  const commits = await mergeBases(workspace, ref);
  const paths = await workspace.findAll([workspace.inFirstRoot('.baton/plans/*.md')]);
  // A broken plan shows its faults in its own file, and must not hide the others.
  const plans = await Promise.allSettled(paths.map((path) => planAtBase(workspace, commits, path)));
  return plans.flatMap((plan) => (plan.status === 'fulfilled' ? plan.value : []));
}

/** If the base commit has the plan file, that version is used, so that a change cannot loosen its own plan. */
async function planAtBase(workspace: Workspace, commits: BaseCommits, spelling: string): Promise<PlanVersion> {
  const path = workspace.locate(spelling).spelled;
  const text = await textAtBase(workspace, commits, path);
  if (text === undefined) return readPlan(workspace, path);
  const { plan, problems } = parsePlan(text, path);
  if (!plan) throw badFile(problems);
  return { path, text, plan };
}

/** How the files differ from the base, less new ones that this run's own checks left behind, such as a report. */
export async function changesToVerify(run: RunContext, base: BaseCommits, blobs: Blobs): Promise<FileChange[]> {
  const leftByChecks = new Set(
    run.state.changes.flatMap(({ path, before, command }) => (command !== undefined && before === null ? path : [])),
  );
  const isTest = ({ path, after }: FileChange): boolean =>
    altersTests({ path, before: null, after: blobText(blobs, after) }, []);
  return (await changesSinceBase(run.checkout, base, blobs, isTestPath)).filter(
    (change) =>
      !BATON_NOTES.test(change.path) &&
      change.path !== run.state.approvedPlan?.approval.path &&
      !(change.before === null && leftByChecks.has(change.path) && !isTest(change)),
  );
}

/** Every difference from the base is part of the change, and is held to the plan if there is one. */
export function asWorkTreeEvidence(
  run: RunContext,
  { approval }: ApprovedPlan,
  evidence: Omit<Evidence, 'results'>,
  changes: Evidence['changes'],
): Omit<Evidence, 'results'> {
  const rules = rulesOf(run);
  const hasPlan = approval.path !== '';
  const isOutside = ({ path, before, after }: Evidence['changes'][number]): boolean =>
    !run.state.kept.has(path) &&
    !patchesOf(evidence.plan).has(path) &&
    (rules.whyProtected(path) ?? rules.whyOutOfScope(path, before !== null, after !== null)) !== undefined;
  const everyFile = changes.map(({ path }): PlanFile => ({ path, action: 'edit' }));
  return {
    ...evidence,
    plan: hasPlan ? evidence.plan : { ...evidence.plan, files: everyFile },
    changes,
    changedByChecks: new Set(),
    noted: {
      ...evidence.noted,
      // Only a model ticks steps.
      steps: [],
      outside: hasPlan ? changes.filter(isOutside).map(({ path }) => ({ path, command: '' })) : [],
    },
  };
}
