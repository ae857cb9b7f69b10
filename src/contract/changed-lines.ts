import { posix } from 'node:path';
import { lineChanges } from '../checkout/line-diff';
import { groupBy } from '../core/group-by';
import type { Plan } from '../core/plan';
import type { TextChange } from './change';
import { moveTarget } from './moves';
import { applyTestPatch, type TestPatch, testPatches } from './plan-tests';
import { scopeOf } from './scope';

const LOCKFILE =
  /(?:^|\/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb?|go(?:\.work)?\.sum|packages\.lock\.json|Package\.resolved|pylock\.toml|[^/]+\.lock|[^/]+\.lockfile)$/;

const patches = new WeakMap<Plan, Map<string, TestPatch>>();

/** The plan's `## Tests`, by path. */
export function patchesOf(plan: Plan): Map<string, TestPatch> {
  const found = patches.get(plan) ?? new Map(testPatches(plan.tests).map((patch) => [patch.path, patch]));
  patches.set(plan, found);
  return found;
}

/** The changes measured from the plan's approved `## Tests`, so that those tests do not count as changes. */
export function excludingPlanTests(plan: Plan, changes: readonly TextChange[]): TextChange[] {
  return changes.flatMap((change) => {
    const patch = patchesOf(plan).get(change.path);
    const approved = patch && applyTestPatch(patch, change.before);
    if (approved === undefined) return change;
    return withLf(approved) === withLf(change.after) ? [] : { ...change, before: approved };
  });
}

const withLf = (text: string | null): string | undefined => text?.replaceAll('\r\n', '\n');

/** Joins each file that was deleted in one place and created in another into one change, at its new path. */
export function joinMoves(plan: Plan, changes: readonly TextChange[]): TextChange[] {
  const sources = moveSources(plan, changes);
  const moved = new Set(sources.values());
  return changes
    .filter((change) => !moved.has(change))
    .map((change) => {
      const source = sources.get(change);
      return source ? { ...change, before: source.before } : change;
    });
}

/** Maps each created file that came from a deleted one to that deletion. */
export function moveSources(plan: Plan, changes: readonly TextChange[]): Map<TextChange, TextChange> {
  const sources = new Map<TextChange, TextChange>();
  const deleted = new Map(changes.flatMap((change) => (change.after === null ? [[change.path, change]] : [])));
  if (deleted.size === 0) return sources;
  const created = changes.filter(({ before }) => before === null);
  const pairBy = (oldKey: (old: TextChange) => unknown, newKey: (now: TextChange) => unknown): void => {
    const candidates = groupBy([...deleted.values()], oldKey);
    for (const now of created) {
      const old = sources.has(now) ? undefined : candidates.get(newKey(now))?.pop();
      if (!old) continue;
      sources.set(now, old);
      deleted.delete(old.path);
    }
  };
  const nameOf = ({ path }: TextChange): string => posix.basename(path);
  pairBy(
    ({ path }) => plannedTarget(plan, path),
    ({ path }) => path,
  );
  pairBy(
    ({ before }) => before,
    ({ after }) => after,
  );
  pairBy(nameOf, nameOf);
  return sources;
}

function plannedTarget(plan: Plan, file: string): string | undefined {
  const { path, to } =
    scopeOf(plan.files)
      .at.find(file)
      .find(({ action }) => action === 'move') ?? {};
  return path === undefined || to === undefined ? undefined : moveTarget({ path, to }, file);
}

const sizes = new WeakMap<TextChange, number>();

/** What counts towards `max_changed_lines`: not the `## Tests`, lockfiles, or lines that only moved with their file. */
export function countChangedLines(plan: Plan, changes: readonly TextChange[]): number {
  let total = 0;
  for (const change of joinMoves(plan, excludingPlanTests(plan, changes))) {
    const { path, before, after } = change;
    // The file's new path may not have been written yet.
    if (LOCKFILE.test(path) || before === after || (after === null && plannedTarget(plan, path) !== undefined))
      continue;
    if (!sizes.has(change)) {
      const { added, removed } = lineChanges(before ?? '', after ?? '');
      sizes.set(change, added.length + removed.length);
    }
    total += sizes.get(change) ?? 0;
  }
  return total;
}
