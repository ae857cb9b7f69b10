// Decides when a change needs a verdict, and runs its proof and checks for the judge.
import { buildFingerprinter } from '../../checkout/built-code';
import { type Evidence, judge } from '../../contract/judge';
import { oldFailuresFromCopy } from '../../contract/old-build';
import { commandsOfPlan, provingCommands, type Results, testsWereAltered } from '../../contract/proof';
import { failedTests, failsInNewSubtest, hasFailed, hasPassed, runsOf, tally } from '../../contract/test-results';
import { isCheckEffect, isTestsEffect } from '../../core/effect-ids';
import type { RunEvent, EventOf } from '../../core/events';
import type { ApprovedPlan, PhaseOf } from '../../core/state';
import { agentRanCommand, currentVerdict, isVerifyOnly } from '../../core/state-facts';
import type { Verdict } from '../../core/verdict';
import { type RunContext, record, type TaskContext } from '../context';
import { mayRepeat, scopeOf } from '../effects/watched';
import { revert } from '../runs/undo';
import { type RecordedRun, recordedRuns, runCheck } from './checks';
import type { Differences } from './differences';
import {
  baselineInCopy,
  type CopyRuns,
  othersAloneInCopy,
  proveInCopy,
  unbuiltInCopy,
  withScratchCopy,
} from './scratch-proof';

type Verifying = PhaseOf<'verifying'>;

/**
 * If a check changes files that an earlier one tested, the checks run again. This stops one that always does from
 * looping.
 */
const MAX_PASSES = 2;

const idsOf = (runs: readonly RecordedRun[]): string[] => runs.map(({ id }) => id);

/** `Results` whose runs can be found in the journal again. */
interface RecordedResults extends Results {
  after: RecordedRun[];
  lateBaseline?: RecordedRun[];
  copy?: CopyRuns;
}

/** `files` is the fingerprint of the files that the results hold for. */
interface Tested {
  results: RecordedResults;
  files: string;
}

/** Runs the proof and the checks on the files as they finally are. Results are reused while the files are the same. */
export async function runAfterChange(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  phase: Verifying,
): Promise<Tested> {
  const { run } = context;
  await run.baseline?.done;
  await run.commands.stopAll('checks');
  const baseline = await recordedRuns(run, approvedPlan.baseline);
  const withTests = await recordedRuns(run, approvedPlan.withTests);
  const reused = await reusableResults(run, phase);
  const { after, files } = await runOnFinalFiles(context, approvedPlan, phase, [...baseline, ...withTests], reused);
  return { results: { baseline, withTests, after, copy: reused?.files === files ? reused.copy : undefined }, files };
}

/** Runs the tests in a scratch copy without the change, if the runs from before the change are no longer enough. */
export async function runWithoutChange(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  { tested, differences, evidence }: { tested: Tested; differences: Differences; evidence: Omit<Evidence, 'results'> },
): Promise<RecordedResults> {
  const { run } = context;
  const results = { ...tested.results };
  // What others wrote meanwhile stays in the copy, so that the run gets neither the credit nor the blame for it.
  const alone = { ...differences, files: differences.ofRunAlone ?? differences.files };
  await withScratchCopy(context, async (scratch) => {
    if (needsLateBaseline(run, approvedPlan, results) && differences.files.length > 0)
      results.lateBaseline = await baselineInCopy(scratch, approvedPlan, differences);
    else if (othersMayBeToBlame(judge({ ...evidence, results }), differences)) {
      const { since, plan } = approvedPlan;
      const withControl = agentRanCommand(run.state.events.slice(since), commandsOfPlan(plan));
      Object.assign(results, await othersAloneInCopy(scratch, approvedPlan, differences, { withControl }));
    }
    const baseline = differences.ofRunAlone ? undefined : results.lateBaseline;
    if (!results.copy && needsCopy(run, approvedPlan, judge({ ...evidence, results }), differences, results))
      results.copy = await proveInCopy(scratch, approvedPlan, alone, { thenWithChange: true, baseline });
    if (results.lateBaseline && oldFailuresFromCopy(judge({ ...evidence, results }), results).length > 0)
      results.unbuilt = await unbuiltInCopy(scratch, approvedPlan, differences);
  });
  return results;
}

export function recordVerdict(
  context: TaskContext,
  verdict: Verdict,
  files: string,
  { after, copy }: RecordedResults,
): void {
  const { signal, privacy } = context.run;
  signal.throwIfAborted();
  const runs = { after: idsOf(after), ...(copy && { copy: { without: idsOf(copy.without), with: idsOf(copy.with) } }) };
  const weakened = verdict.weakened.map((each) =>
    each.path && privacy.isPrivate(each.path) ? { ...each, private: true } : each,
  );
  record(context, { type: 'verdict', verdict: { ...verdict, weakened }, files, runs });
}

async function fingerprint(run: RunContext): Promise<string> {
  run.tookSnapshots = true;
  return run.checkout.snapshots.fingerprint(await scopeOf(run));
}

/** Journals whether the files still match the last verdict, if that has changed. */
export async function compareWithVerdict(run: RunContext): Promise<void> {
  const { state, recorder } = run;
  const { verdict } = state;
  if (verdict?.files === undefined) return;
  const outdated = (await fingerprint(run)) !== verdict.files;
  if (state.verdict === verdict && outdated !== verdict.outdated)
    recorder.holding(() => recorder.record({ type: 'files_compared', outdated }));
}

interface Reusable {
  files: string;
  after: RecordedRun[];
  copy?: CopyRuns;
}

async function reusableResults(run: RunContext, { anew }: Verifying): Promise<Reusable | undefined> {
  const { verdict, events } = run.state;
  if (anew || !verdict?.runs || verdict.files === undefined || agentRanCommand(events.slice(verdict.seq)))
    return undefined;
  if (events.slice(verdict.seq).some((event) => event.type === 'plan_amended' && event.needs)) return undefined;
  const { after, copy } = verdict.runs;
  return {
    files: verdict.files,
    after: await recordedRuns(run, after),
    copy: copy && { without: await recordedRuns(run, copy.without), with: await recordedRuns(run, copy.with) },
  };
}

async function runOnFinalFiles(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  { seq }: Verifying,
  earlier: readonly RecordedRun[],
  reused: Reusable | undefined,
): Promise<{ after: RecordedRun[]; files: string }> {
  const { run } = context;
  const commands = commandsOfPlan(approvedPlan.plan);
  const past = tally(earlier);
  // A check may rebuild ignored code that an earlier one tested, which the fingerprint of the files does not cover.
  const folders = commands.length > 1 ? run.checkout.roots.map(({ path }) => path) : [];
  const fingerprintBuild = buildFingerprinter(folders, run.signal);
  let build = await fingerprintBuild();
  const latest = new Map<string, { runs: RecordedRun[]; files: string; build: string }>();
  for (const command of commands) {
    const runs = reused?.after.filter((run) => run.command === command) ?? [];
    if (reused && runs.length > 0) latest.set(command, { runs, files: reused.files, build });
  }
  let files = await fingerprint(run);
  for (let pass = 0; pass < MAX_PASSES; pass += 1) {
    for (const [index, command] of commands.entries()) {
      const last = latest.get(command);
      if (last?.files === files && last.build === build) continue;
      // One check may undo another's build, so a repeat must really run, even from a build that was seen before.
      const repeat = last?.files === files ? '-again' : '';
      // The id names the files, so that after a crash a result is taken from the journal only if they are the same.
      const id = `check:${seq}:${index}:${files.slice(0, 12)}-${build.slice(0, 8)}${repeat}`;
      const check = { id, command, signal: run.signal };
      const allowed = await mayRepeatInterrupted(context, `check:${seq}:${index}:`);
      const first = allowed
        ? await runCheck(context, approvedPlan, check)
        : { id, command, exitCode: null, output: '', refused: true };
      const hasNewFailure =
        first.exitCode !== null &&
        failedTests(first).some(
          (test) => past.get(test.name)?.passed !== 0 || failsInNewSubtest(test, past.get(test.name)?.test),
        );
      const runs = hasNewFailure
        ? [first, await runCheck(context, approvedPlan, { ...check, id: `${id}:1` })]
        : [first];
      build = await fingerprintBuild();
      latest.set(command, { runs, files, build });
      await revertRepeatedOutput(context, command);
      files = await fingerprint(run);
    }
  }
  const results = [...latest.values()];
  const after = results.flatMap(({ runs }) => runs);
  const checksKeepWriting = after.some(({ id }) =>
    run.state.effects.get(id)?.ended?.changes.some((change) => !change.ignored),
  );
  // If someone else kept changing files, the verdict gets the fingerprint of what was tested, so it shows as outdated.
  return { after, files: checksKeepWriting ? files : (results.find((each) => each.files !== files)?.files ?? files) };
}

async function mayRepeatInterrupted(context: TaskContext, prefix: string): Promise<boolean> {
  for (const id of context.run.state.effects.keys())
    if (id.startsWith(prefix) && !(await mayRepeat(context, id))) return false;
  return true;
}

/** If the user has reverted a file that this check writes, reverts it again without asking. */
async function revertRepeatedOutput(context: TaskContext, command: string): Promise<void> {
  const { changes } = context.run.state;
  const isOutput = (change: (typeof changes)[number]): boolean =>
    change.command === command && change.author === 'unknown' && change.outside === true;
  const reverted = new Set(changes.flatMap((change) => (change.undone && isOutput(change) ? change.path : [])));
  if (reverted.size > 0)
    await context.run.exclusive(() => revert(context, (change) => isOutput(change) && reverted.has(change.path)));
}

/**
 * Whether a check needs a baseline that it did not get before the change, such as a failing one that was added later.
 */
function needsLateBaseline({ state }: RunContext, approvedPlan: ApprovedPlan, { baseline, after }: Results): boolean {
  const { plan, since } = approvedPlan;
  if (isVerifyOnly(approvedPlan)) return commandsOfPlan(plan).length > 0;
  // A copy includes whatever the agent's commands installed or built, so a test that they broke would look like an old
  // failure.
  if (agentRanCommand(state.events.slice(since), commandsOfPlan(plan))) return false;
  const proofPasses = plan.proof?.length && plan.proof.every((command) => runsOf(after, command).every(hasPassed));
  const isUnexplained = (command: string): boolean =>
    runsOf(baseline, command).length === 0 && runsOf(after, command).some((run) => failedTests(run).length > 0);
  return Boolean(proofPasses) && plan.checks.some(isUnexplained);
}

/** Whether a check fails that someone else's edit, or the test of another run's plan, may have made fail. */
function othersMayBeToBlame({ reasons, lostTests }: Verdict, { byOthers, ofRunAlone }: Differences): boolean {
  return byOthers.length > 0 && ofRunAlone !== undefined && reasons.includes('check') && !lostTests;
}

/** Whether the proof must run again in a scratch copy, because its run before the change no longer shows enough. */
function needsCopy(
  { state }: RunContext,
  approvedPlan: ApprovedPlan,
  verdict: Verdict,
  { files, testCommands, othersChanged, isHalfMoved }: Differences,
  { baseline, withTests }: Results,
): boolean {
  const { plan } = approvedPlan;
  if (verdict.state !== 'clean') return false;
  // Such a copy fails whatever the run did, so it can only confirm a failure that was seen in the real files.
  const failedInPlace = (command: string): boolean => runsOf([...baseline, ...withTests], command).some(hasFailed);
  if (isHalfMoved && !provingCommands(plan).some(failedInPlace)) return false;
  if (isVerifyOnly(approvedPlan) || testsWereAltered({ plan, differences: files, testCommands })) return true;
  const isUntried = (command: string): boolean => runsOf(withTests, command).length === 0;
  if (!verdict.proven) return Boolean(plan.tests || plan.proof?.length) && provingCommands(plan).some(isUntried);
  // Something other than the change may have fixed the failure.
  return othersChanged || agentRanCommand(state.events.slice(approvedPlan.since), commandsOfPlan(plan));
}

/** An agent changed or ran something, or was asked to repair. */
const callsForVerdict = (event: RunEvent): boolean =>
  (event.type === 'effect_started' &&
    event.intent.kind !== 'look' &&
    !isCheckEffect(event.id) &&
    !isTestsEffect(event.id) &&
    event.intent.kind !== 'agent' &&
    !event.id.startsWith('output:')) ||
  event.type === 'escalated' ||
  (event.type === 'note' && event.repair === true);

/** Whether the implementer worked before this reply, and did not just answer a question about an earlier verdict. */
export function endsWork(
  { run: { state } }: TaskContext,
  approvedPlan: ApprovedPlan,
  reply: EventOf<'reply'>,
): boolean {
  const earlier = state.events.findLast(
    (event) => event.type === 'verdict' && event.seq < reply.seq && event.seq > approvedPlan.approval.seq,
  );
  return !earlier || state.events.slice(earlier.seq).some(callsForVerdict);
}

/** Whether this reply needs a new verdict. It does not while the last one still matches the files. */
export async function needsVerdict(
  context: TaskContext,
  approvedPlan: ApprovedPlan,
  reply: EventOf<'reply'>,
): Promise<boolean> {
  const { state } = context.run;
  if (state.verdict && state.verdict.seq > reply.seq) return state.verdict.seq < state.changedAt;
  if (endsWork(context, approvedPlan, reply)) return true;
  await compareWithVerdict(context.run);
  return currentVerdict(state) === undefined;
}
