import { globMatcher, isGlob } from '../../checkout/globs';
import { currentHash } from '../../checkout/revert';
import { parsePlan, readPlan, renderPlan, withFiles } from '../../contract/plan-file';
import { testPatches } from '../../contract/plan-tests';
import { commandsOfPlan } from '../../contract/proof';
import { findStale, staleTests } from '../../contract/staleness';
import { BatonError } from '../../core/baton-error';
import type { EventOf } from '../../core/events';
import { shortHash } from '../../core/hash';
import { t } from '../../core/l10n';
import type { ModelInfo } from '../../core/model';
import type { Plan, PlanVersion, StaleFile } from '../../core/plan';
import { unsandboxedInWords } from '../../core/sandbox-words';
import type { PhaseOf } from '../../core/state';
import { pendingPlan, planRevisedBy } from '../../core/state-facts';
import { estimateTokens } from '../../core/tokens';
import { touchedFiles } from '../../journal/changes';
import { labelled } from '../../prompt/material';
import { costOf } from '../calling/budget';
import { agentOf, canSubmitPlan, notify, proposeHandoff, record, stepOf, type TaskContext } from '../context';
import { updatePlanFile } from '../effects/own-files';
import { hasSandbox, sandboxStatus } from '../effects/sandboxing';
import { agreed, ask } from '../questions';
import { measureHandoff } from '../runs/capture';
import { otherImplementers } from '../runs/escalation';
import { editorErrors } from '../verifying/evidence';
import { referencesFor } from './handoff';

/** An estimate for a preset's instructions and tools, and the overview of the workspace. */
const FIXED_PROMPT_TOKENS = 3000;
const OUTPUT_TOKENS_A_CALL = 500;

export const approvalKey = (proposal: number, planText = ''): string => `approval:${proposal}:${shortHash(planText)}`;

/** Whether two plans differ in nothing but which steps are ticked. */
export function isSamePlan(a: Plan, b: Plan): boolean {
  const terms = (plan: Plan): string =>
    renderPlan({ ...plan, steps: plan.steps.map(({ text }) => ({ text, done: false })) });
  return terms(a) === terms(b);
}

/** Reads the file of a plan that is not yet approved, and journals the user's edits to it. */
export async function rereadPlan(context: TaskContext): Promise<EventOf<'plan_saved'> | undefined> {
  const { run } = context;
  const saved = pendingPlan(run.state);
  if (!saved) return undefined;
  const now = await readPlan(run.services.workspace, saved.path);
  return now.text === saved.text
    ? saved
    : record(context, { type: 'plan_saved', ...now, by: 'user', private: saved.private });
}

/** The plan that this handoff would put into force, as its file now stands. */
export async function planToApprove(
  context: TaskContext,
  { intent }: PhaseOf<'handing'>,
): Promise<EventOf<'plan_saved'> | undefined> {
  const { approve, verify } = stepOf(context.task, intent.to);
  return context.task.parent === undefined && (approve || verify) ? rereadPlan(context) : undefined;
}

export function needsApproval(
  context: TaskContext,
  { intent }: PhaseOf<'handing'>,
  saved: EventOf<'plan_saved'> | undefined,
): boolean {
  if (saved) return !isQuick(context, saved);
  const { approve, verify } = stepOf(context.task, intent.to);
  // Going back to work under a plan that is already approved asks nothing again.
  return approve && intent.via !== 'user' && !(verify && context.run.state.approvedPlan);
}

/** `/quick` covers the first plan that answers that message, never a revision that could widen it. */
function isQuick({ run: { state } }: TaskContext, { by }: EventOf<'plan_saved'>): boolean {
  const message = state.latestMessage;
  return by === 'agent' && message?.quick === true && (state.approvedPlan?.approval.seq ?? 0) < message.seq;
}

/** Shows the user the plan, the receiver and a guess at the cost. */
export async function askApproval(
  context: TaskContext,
  { intent, seq: proposal }: PhaseOf<'handing'>,
  model: ModelInfo,
  plan: PlanVersion | undefined,
): Promise<boolean> {
  const { run, task } = context;
  const key = approvalKey(proposal, plan?.text);
  const stored = run.state.answers.get(key);
  if (stored) return agreed(stored);
  const words = task.history
    .map(({ event }) => (event.type === 'user_message' || event.type === 'reply' ? event.text : ''))
    .join('\n');
  const references = referencesFor(context, intent, plan);
  const attached = await measureHandoff(run, references, (plan ?? run.state.approvedPlan?.approval)?.plan);
  const tokens = FIXED_PROMPT_TOKENS + attached + estimateTokens(words + intent.brief + (plan?.text ?? ''));
  // A guess at the whole job: two calls for each step and one to finish, each resending the first request from the cache.
  const calls = (plan?.plan.steps.length ?? 0) * 2 + 1;
  const cost = await costOf(run, model, {
    input: tokens,
    cacheRead: tokens * (calls - 1),
    output: OUTPUT_TOKENS_A_CALL * calls,
  });
  const shown = plan && { path: plan.path, text: plan.text, plan: plan.plan };
  const previous = plan && planRevisedBy(run.state, plan.plan.title)?.approval.text;
  const { from, to, brief } = intent;
  return agreed(
    await ask(context, key, {
      kind: 'approval',
      from,
      to,
      brief,
      model: model.id,
      plan: shown,
      previous,
      unsandboxed: (plan && commandsOfPlan(plan.plan).length > 0 && !(await hasSandbox(run.services))) || undefined,
      isolated: run.state.isolate || run.state.checkout !== undefined || undefined,
      ...(plan && stepOf(task, to).verify && otherImplementers(run, model.id)),
      estimate: { tokens: (tokens + OUTPUT_TOKENS_A_CALL) * calls, cost },
    }),
  );
}

/**
 * Checks for files that changed since the plan was written. Returns the plan with updated line ranges, or those files
 * if the user wants a new plan.
 */
export async function resolveStalePlan(
  context: TaskContext,
  proposal: number,
  version: PlanVersion,
): Promise<PlanVersion | { replan: StaleFile[] }> {
  const { checkout, state, services, privacy } = context.run;
  const found = await findStale(version.plan.files, checkout, services.seenFolder);
  const revised = planRevisedBy(state, version.plan.title);
  const unfitTests = await staleTests(version.plan.tests, revised?.appliedTests, checkout);
  const sameMoves = found.files.every(({ path, to }, index) => {
    const typed = version.plan.files[index];
    return path === typed?.path && to === typed.to;
  });
  if (found.stale.length === 0 && unfitTests.length === 0 && sameMoves) return version;
  const touched = [...touchedFiles(state, revised)];
  const testPaths = new Set(testPatches(version.plan.tests).map(({ path }) => path));
  const isOwnEdit = ({ path }: StaleFile): boolean =>
    isGlob(path)
      ? touched.some(globMatcher([path], { loose: false }))
      : state.changes.findLast((change) => change.path === path && !change.undone)?.after ===
        currentHash(checkout, path);
  // The question is journalled and printed, so it holds no private file's lines.
  const files = found.stale
    .filter((file) => !(file.change === 'missing' && testPaths.has(file.path)) && !isOwnEdit(file))
    .map((file) => (privacy.isPrivate(file.path) ? { ...file, diff: undefined } : file));
  files.push(...unfitTests.filter((test) => !files.some(({ path }) => path === test.path)));
  if (files.length > 0) {
    const answer = await ask(context, `stale:${proposal}:${shortHash(JSON.stringify(files))}`, {
      kind: 'stale',
      files,
    });
    if (answer.choice !== 'continue') return { replan: files };
  }
  const text = withFiles(version.text, found.files);
  return { path: version.path, text, plan: parsePlan(text, version.path).plan ?? version.plan };
}

/** Puts the plan into force. The editor's current errors are recorded, so that the verdict can tell which are new. */
export async function recordApproval(
  context: TaskContext,
  saved: EventOf<'plan_saved'>,
  { path, text, plan }: PlanVersion,
  released: boolean,
): Promise<void> {
  const { run } = context;
  const quick = isQuick(context, saved);
  const planned = plan.files.flatMap((file) => (file.action === 'edit' && file.sha ? file.path : []));
  const [rules, known, own] = await Promise.all([
    run.checkout.snapshots.freezeRules(),
    editorErrors(run),
    editorErrors(run, planned).catch(() => []),
  ]);
  const errors = [...known.filter((error) => !planned.includes(error.path)), ...own];
  const isPrivate = released ? undefined : saved.private;
  record(context, { type: 'plan_approved', path, text, plan, quick, rules, errors, private: isPrivate });
  // The approval card has this warning too, but with `--yes` nobody sees the card.
  const { problem } = commandsOfPlan(plan).length > 0 ? await sandboxStatus(run.services) : {};
  if (problem) notify(context, 'info', `${unsandboxedInWords()} ${problem}`);
  if (text !== saved.text) await updatePlanFile(context, (now) => (now === saved.text ? text : now));
}

/** Sends a stale plan back to whoever plans in this chain. */
export function replan(context: TaskContext, stale: readonly StaleFile[]): void {
  const { task, run } = context;
  const changes = stale.map(({ path, change, diff }) => labelled('changed', { path, how: change }, diff ?? ''));
  const brief = `Files have changed since the plan was written. Read them again and submit a revised plan.\n${changes.join('\n')}`;
  const to = [task.step, ...Object.keys(task.chain.steps)].find((step) => canSubmitPlan(agentOf(context, step)));
  if (to === undefined)
    throw new BatonError(
      'usage',
      t('No agent of this chain writes plans. Edit the plan file, or go on with the current text.'),
    );
  if (to === task.step) record(context, { type: 'note', text: brief, private: run.state.plan?.private });
  else proposeHandoff(context, to, 'user', { brief });
}
