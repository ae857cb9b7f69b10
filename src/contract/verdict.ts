import type { CheckResult, Diagnostic, Verdict } from '../core/verdict';
import type { Contract, RunState } from '../core/state';
import type { Blobs, Workspace } from '../core/workspace';
import { blobText, type NetChange } from '../journal/changes';
import { globMatcher } from '../checkout/globs';
import { lineChanges } from '../checkout/line-diff';
import { firstMatch } from '../checkout/patterns';
import { currentHash } from '../checkout/revert';
import type { Rules } from './rules';

export interface Findings {
  state: RunState;
  contract: Contract;
  rules: Rules;
  workspace: Workspace;
  blobs: Blobs;
  checks: CheckResult[];
  /** The editor's errors in the changed files, now. */
  errors: Diagnostic[];
}

/** Changes outside the plan that the user has neither kept nor reverted, under this plan or an earlier one. */
export function unsettledChanges(state: RunState, workspace: Workspace): Verdict['outside'] {
  const firsts = new Map<string, RunState['changes'][number]>();
  for (const change of state.changes)
    if (change.outside && !change.undone && !firsts.has(change.path)) firsts.set(change.path, change);
  return [...firsts.values()]
    .filter(({ path, before, after }) => before === after || currentHash(workspace, path) !== before)
    .map(({ path, command = '' }) => ({ path, command }));
}

export function buildVerdict({ state, contract, rules, workspace, blobs, checks, errors }: Findings): Verdict {
  const { plan } = contract;
  const changes = rules.changes();
  const diffs = changes.map(({ path, before, after }) => ({
    path,
    ...lineChanges(blobText(blobs, before), blobText(blobs, after)),
  }));
  const outside = unsettledChanges(state, workspace);
  const ran = checks.filter((check) => !check.refused);
  const failed = outside.length > 0 || ran.some((check) => check.exitCode !== 0);
  return {
    state: failed ? 'failed' : ran.length === 0 || ran.length < checks.length ? 'unverified' : 'clean',
    steps: plan.steps.map(({ text }, index) => ({ text, ticked: contract.ticks.has(index + 1) })),
    changed: diffs.map(({ path, added, removed }) => ({ path, added: added.length, removed: removed.length })),
    untouched: plan.files
      .filter((file) => file.action !== 'read' && !changes.some(({ path }) => rules.covers(file.path, path)))
      .map((file) => file.path),
    outside,
    rules: ruleFindings(contract, rules, changes, blobs, diffs),
    checks: checks.map((check) => {
      const before = contract.baseline?.find(({ command, refused }) => command === check.command && !refused);
      return { ...check, failedBefore: before && before.exitCode !== 0 };
    }),
    newErrors: newErrors(contract.approval.errors, errors),
    refused: [...contract.refused],
    unchecked: plan.constraints,
  };
}

function ruleFindings(
  { plan }: Contract,
  rules: Rules,
  changes: readonly NetChange[],
  blobs: Blobs,
  diffs: readonly { path: string; added: string[]; removed: string[] }[],
): Verdict['rules'] {
  const finding = (rule: string, offenders: readonly { path: string }[]): Verdict['rules'][number] => ({
    rule,
    held: offenders.length === 0,
    detail: offenders.map(({ path }) => path).join(', ') || undefined,
  });
  // Lines that the user typed between two of the run's edits are not the run's.
  const ownLines = diffs.map(({ path, added }, index) => {
    const steps = plan.forbid.length > 0 ? (changes[index]?.steps ?? []) : [];
    const written = new Set(
      steps.flatMap(({ before, after }) => lineChanges(blobText(blobs, before), blobText(blobs, after)).added),
    );
    return { path, lines: added.filter((line) => written.has(line)) };
  });
  const total = diffs.reduce((sum, { added, removed }) => sum + added.length + removed.length, 0);
  const limit = plan.maxChangedLines;
  return [
    ...rules.protectedGlobs.map((glob) =>
      finding(
        `protect: ${glob}`,
        changes.filter(({ path }) => globMatcher([glob], { loose: true })(path)),
      ),
    ),
    ...plan.forbid.map((pattern) =>
      finding(
        `forbid: ${pattern}`,
        ownLines.filter(({ lines }) => firstMatch(pattern, '', lines) >= 0),
      ),
    ),
    ...(limit === undefined
      ? []
      : [{ rule: `max_changed_lines: ${limit}`, held: total <= limit, detail: `${total} / ${limit}` }]),
  ];
}

/** Edits move lines, so errors are told apart by file and message, and counted. */
function newErrors(before: readonly Diagnostic[], now: readonly Diagnostic[]): Diagnostic[] {
  const old = new Map<string, number>();
  const keyOf = ({ path, message }: Diagnostic): string => `${path}\n${message}`;
  for (const error of before) old.set(keyOf(error), (old.get(keyOf(error)) ?? 0) + 1);
  return now.filter((error) => {
    const left = old.get(keyOf(error)) ?? 0;
    old.set(keyOf(error), left - 1);
    return left <= 0;
  });
}
