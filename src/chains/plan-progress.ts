// What a run has changed under its plan, in the form in which the plan's rules and the judge take it.
import { decodeText } from '../checkout/encoding';
import { storedVersion, withoutChanges } from '../checkout/versions';
import type { TextChange } from '../contract/change';
import { isReserved, type PlanProgress, Rules } from '../contract/rules';
import { entriesFor } from '../contract/scope';
import type { ApprovedPlan, RunState } from '../core/state';
import type { Blobs } from '../core/workspace';
import { isUnbroken, type NetChange, netChanges, textOrStandIn } from '../journal/changes';
import type { RunContext } from './context';

/** A cache. Each write is checked against all earlier changes, whose texts should be read only once. */
const knownTexts = new WeakMap<RunState, Map<string, { hashes: string; change: TextChange }>>();

export function rulesOf(run: RunContext): Rules {
  const { approvedPlan } = run.state;
  return new Rules(approvedPlan && progressOf(run, approvedPlan), run.checkout, run.services.settings().protect);
}

function progressOf(run: RunContext, approvedPlan: ApprovedPlan): PlanProgress {
  let existed: ReturnType<typeof existedBefore> | undefined;
  return {
    get plan() {
      return approvedPlan.plan;
    },
    accepted: approvedPlan.accepted,
    isPrivate: approvedPlan.approval.private === true,
    changes: () => changedTexts(run),
    existedBefore: (path) => (existed ??= existedBefore(run.state, approvedPlan)).get(path),
  };
}

/** The changes under this plan and its earlier versions, without Baton's own files and the ignored ones that commands made. */
export function changesUnderPlan(run: RunContext): NetChange[] {
  const { approvedPlan } = run.state;
  const files = approvedPlan ? rulesOf(run).normalized(approvedPlan.plan).files : [];
  return netChanges(run.state, approvedPlan?.since).filter(({ path, steps }) => {
    if (steps.every((step) => step.ignored && !step.outside))
      return entriesFor(files, path).some((entry) => entry.path === path);
    return steps.some((step) => step.command !== undefined) || !isReserved(path);
  });
}

/** The same changes, as text. */
export function changedTexts(run: RunContext): TextChange[] {
  const { state, blobs } = run;
  const known = knownTexts.get(state) ?? new Map<string, { hashes: string; change: TextChange }>();
  knownTexts.set(state, known);
  return changesUnderPlan(run).map((net) => {
    const { path, before, after, steps } = net;
    const [hashes, earlier] = [`${before} ${after} ${steps.length}`, known.get(path)];
    const change =
      earlier?.hashes === hashes
        ? earlier.change
        : {
            path,
            before: withOthersLines(net, blobs) ?? textOrStandIn(blobs, before),
            after: textOrStandIn(blobs, after),
          };
    known.set(path, { hashes, change });
    return change;
  });
}

/**
 * The earlier text, with what others wrote between the run's edits, so that their lines do not count as the run's.
 * Undefined if nobody did, or if their lines cannot be told apart.
 */
function withOthersLines({ after, steps }: NetChange, blobs: Blobs): string | undefined {
  if (isUnbroken(steps)) return undefined;
  const { version, stuck } = withoutChanges(storedVersion(after, steps.at(-1)?.afterMode, blobs), steps, blobs);
  return stuck || !version.bytes ? undefined : decodeText(version.bytes)?.text;
}

function existedBefore(
  { changes }: RunState,
  approvedPlan: ApprovedPlan,
): Map<string, { atStart: boolean; atApproval?: boolean }> {
  const existed: ReturnType<typeof existedBefore> = new Map();
  for (const { path, before, seq, undone } of changes) {
    if (undone || seq < approvedPlan.since) continue;
    const first = existed.get(path) ?? { atStart: before !== null };
    if (seq > approvedPlan.approval.seq) first.atApproval ??= before !== null;
    existed.set(path, first);
  }
  return existed;
}
