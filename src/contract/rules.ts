import { globMatcher } from '../checkout/globs';
import { lineChanges } from '../checkout/line-diff';
import { tryLocate } from '../checkout/locate';
import { merge } from '../checkout/merge';
import { firstMatch } from '../checkout/patterns';
import type { FileAction, Plan, PlanFile } from '../core/plan';
import type { Workspace } from '../core/workspace';
import { ruleKeys } from './accepted';
import type { TextChange } from './change';
import { countChangedLines, joinMoves, patchesOf } from './changed-lines';
import { breaksLock } from './locked-lines';
import { limitRule } from './rule-findings';
import { entriesFor, namesMany, scopeOf } from './scope';

const reserved = globMatcher(['.git', '.baton'], { loose: true });
const HAND_BACK = 'If a test is wrong, hand back to the planner and say why.';

/** An empty text stands for no file. */
export interface Write {
  path: string;
  beforeText: string;
  afterText: string;
}

const normalizedPlans = new WeakMap<Plan, Plan>();
/** An approved plan, and what has been done under it so far. */
export interface PlanProgress {
  plan: Plan;
  /** Keys of the findings that the user has accepted. */
  accepted: ReadonlySet<string>;
  /** The plan is private, so refusals must not quote it. */
  isPrivate: boolean;
  changes(): TextChange[];
  /** Whether a file that has been changed was there at the first approval, and at the latest. */
  existedBefore(path: string): { atStart: boolean; atApproval?: boolean } | undefined;
}

/**
 * Checks writes against the approved plan and the user's `protect` list. Each `why…` returns the reason to refuse, if
 * any.
 */
export class Rules {
  constructor(
    private readonly progress: PlanProgress | undefined,
    private readonly workspace: Workspace,
    private readonly userProtect: readonly string[],
  ) {}

  get protectedGlobs(): string[] {
    return [...this.userProtect, ...(this.progress?.plan.protect ?? [])];
  }

  /** The plan with normalized paths. Symbolic links are not followed, so that a new link cannot widen its scope. */
  normalized(plan: Plan): Plan {
    const spell = (entry: string): string =>
      namesMany(entry)
        ? entry.replace(/^\.\//, '').replace(/\/$/, '/**')
        : (tryLocate(this.workspace, entry)?.spelled ?? entry);
    const normalized = normalizedPlans.get(plan) ?? {
      ...plan,
      files: plan.files.map((file) => ({ ...file, path: spell(file.path), to: file.to && spell(file.to) })),
    };
    normalizedPlans.set(plan, normalized);
    return normalized;
  }

  /** The approved plan's entries that name this file. */
  entriesAt(path: string): PlanFile[] {
    const plan = this.progress?.plan;
    const files = plan ? this.normalized(plan).files : [];
    return scopeOf(files)
      .at.find(path)
      .flatMap((entry) => plan?.files[files.indexOf(entry)] ?? []);
  }

  /** Refuses `.git`, `.baton` and the user's own `protect` list, which no plan can override. */
  whyNeverWritable(path: string): string | undefined {
    return protectionOf(this.withinRoots([path]), this.userProtect);
  }

  /**
   * Also refuses the plan's `protect` list, which no amendment can override. `spellings` are all of the file's paths.
   */
  whyProtected(...spellings: string[]): string | undefined {
    return protectionOf(this.withinRoots(spellings), this.protectedGlobs);
  }

  /** Whether the file belongs to the plan's `## Tests`, and is not also listed in its `files`. */
  isLocked(path: string): boolean {
    const plan = this.progress && this.normalized(this.progress.plan);
    return plan !== undefined && patchesOf(plan).has(path) && entriesFor(plan.files, path).length === 0;
  }

  /** `existed` and `remains` say whether the file is there before and after. */
  whyOutOfScope(path: string, existed: boolean, remains: boolean): string | undefined {
    if (!this.progress) return undefined;
    if (this.isLocked(path)) return `${path} holds the plan's approved tests, and is locked. ${HAND_BACK}`;
    const { at, movedTo } = scopeOf(this.normalized(this.progress.plan).files);
    const entries = at.find(path);
    const actions = new Set(entries.map(({ action }) => action));
    const { atStart = existed, atApproval = existed } = this.progress.existedBefore(path) ?? {};
    const needed: FileAction = remains ? (atApproval ? 'edit' : 'create') : 'delete';
    if (actions.has(needed) || (actions.has('move') && atApproval)) return undefined;
    // A file that the plan creates may also be edited or deleted. If it is named without a glob, it may exist already.
    const makers = [...entries.filter(({ action }) => action === 'create'), ...movedTo.find(path)];
    if (makers.some((entry) => !atStart || (remains && (entry.to ?? entry.path) === path))) return undefined;
    const said =
      actions.size > 0
        ? `The plan allows only "${[...actions].join('", "')}" for ${path}`
        : `${path} is not in the plan`;
    return `${said}, so it was not changed. If it must be, call request_scope with action "${needed}".`;
  }

  /**
   * Checks locked lines, `forbid` and `max_changed_lines`. `alongside` are other writes that are made with this one.
   */
  whyContentRefused(write: Write, alongside: readonly Write[] = []): string | undefined {
    if (!this.progress) return undefined;
    const { path, beforeText, afterText } = write;
    const { accepted, isPrivate } = this.progress;
    const plan = this.normalized(this.progress.plan);
    const isWaived = (rule: string, paths?: string[]): boolean =>
      ruleKeys({ rule, paths }).every((key) => accepted.has(key));
    const patch = patchesOf(plan).get(path);
    const movesAway = afterText === '' && entriesFor(plan.files, path).some(({ action }) => action === 'move');
    if (patch && !movesAway && breaksLock(patch, beforeText, afterText))
      return `The lines that the plan's tests added to ${path} are locked, so it was not changed. Edit around them. ${HAND_BACK}`;

    if (plan.forbid.length > 0) {
      const own = joinMoves(plan, [...alongside, write].map(asChange)).find((change) => change.path === path);
      const { added } = lineChanges(own?.before ?? '', own?.after ?? '');
      const broken = plan.forbid.find(
        (pattern) => !isWaived(`forbid: ${pattern}`, [path]) && firstMatch(pattern, '', added) >= 0,
      );
      if (broken !== undefined) {
        const what = isPrivate ? 'one of its patterns' : `/${broken}/`;
        return `The plan forbids added lines that match ${what}, so ${path} was not changed. Write it another way.`;
      }
    }
    const limit = plan.maxChangedLines;
    if (limit === undefined || isWaived(limitRule(limit))) return undefined;
    const total = countChangedLines(plan, this.changesAfter([...alongside, write]));
    if (total <= limit || total <= countChangedLines(plan, this.changesAfter(alongside))) return undefined;
    return `This would make ${total} changed lines, and max_changed_lines is ${limit}. Make a smaller change, or ask for a higher limit with request_scope.`;
  }

  /** The changes so far, as they will be once `pending` has been written. */
  private changesAfter(pending: readonly Write[]): TextChange[] {
    const changes = new Map(this.progress?.changes().map((change) => [change.path, change]));
    for (const change of pending.map(asChange)) {
      const earlier = changes.get(change.path);
      changes.set(change.path, earlier ? { ...earlier, ...combined(earlier, change) } : change);
    }
    return [...changes.values()];
  }

  /** With several roots, a glob that names none protects its match in each. */
  private withinRoots(paths: readonly string[]): readonly string[] {
    return this.workspace.roots.length > 1
      ? [...paths, ...paths.map((path) => path.slice(path.indexOf('/') + 1))]
      : paths;
  }
}

const asChange = ({ path, beforeText, afterText }: Write): TextChange => ({
  path,
  before: beforeText || null,
  after: afterText || null,
});

/** Two changes to a file as one. What others wrote in between is put on both sides, so that it does not count. */
function combined(first: TextChange, second: TextChange): Pick<TextChange, 'before' | 'after'> {
  const { before, after } = first;
  const withOthers =
    before && after && second.before && after !== second.before
      ? merge(Buffer.from(after), Buffer.from(second.before), Buffer.from(before))
      : undefined;
  return { before: withOthers?.toString() ?? before, after: second.after };
}

/** Whether the path is under `.git` or `.baton`. The regular expression spares most paths the slower glob match. */
export const isReserved = (path: string): boolean => /\.(?:git|baton)/i.test(path) && reserved(path);

function protectionOf(spellings: readonly string[], protect: readonly string[]): string | undefined {
  if (spellings.some(isReserved)) return `${spellings[0]} is under .git or .baton, which agents never write.`;
  if (protect.length === 0 || !spellings.some(globMatcher(protect, { loose: true }))) return undefined;
  return `${spellings[0]} is protected and cannot be changed. Do the work without it, or tell the user.`;
}
