import { globMatcher } from '../checkout/globs';
import { lineChanges } from '../checkout/line-diff';
import { firstMatch } from '../checkout/patterns';
import type { FileAction, Plan, PlanFile } from '../core/plan';
import type { Contract, RunState } from '../core/state';
import type { Blobs, Workspace } from '../core/workspace';
import { type NetChange, netChanges, textOrStandIn } from '../journal/changes';
import { ruleKeys } from './accepted';
import type { TextChange } from './change';
import { countChangedLines, joinMoves, patchesOf } from './changed-lines';
import { breaksLock } from './locked-lines';
import { limitRule } from './rule-findings';
import { entriesFor, namesMany, scopeOf } from './scope';

const reserved = globMatcher(['.git', '.baton'], { loose: true });
const HAND_BACK = 'If a test is wrong, hand back to the planner and say why.';

/** An empty text stands for no file. */
interface Write {
  path: string;
  beforeText: string;
  afterText: string;
}

const tidiedPlans = new WeakMap<Plan, Plan>();
/** Each write is judged against all earlier ones, whose texts are read and compared only once. */
const knownTexts = new WeakMap<RunState, Map<string, { hashes: string; change: TextChange }>>();

/** Judges writes against the approved plan and the user's `protect` list. Each judge gives the reason to refuse. */
export class Rules {
  private readonly contract: Contract | undefined;
  private firstChanges: Map<string, { atStart: boolean; atApproval?: boolean }> | undefined;

  constructor(
    private readonly state: RunState,
    private readonly workspace: Workspace,
    private readonly blobs: Blobs,
    private readonly userProtect: readonly string[],
  ) {
    this.contract = state.contract;
  }

  get protectedGlobs(): string[] {
    return [...this.userProtect, ...(this.contract?.plan.protect ?? [])];
  }

  /** Entries are tidied, never resolved: a link made after approval must not move the plan's scope. */
  tidied(plan: Plan): Plan {
    const spell = (entry: string): string => {
      try {
        return namesMany(entry)
          ? entry.replace(/^\.\//, '').replace(/\/$/, '/**')
          : this.workspace.locate(entry).spelled;
      } catch {
        return entry;
      }
    };
    const tidied = tidiedPlans.get(plan) ?? {
      ...plan,
      files: plan.files.map((file) => ({ ...file, path: spell(file.path), to: file.to && spell(file.to) })),
    };
    tidiedPlans.set(plan, tidied);
    return tidied;
  }

  /** The approved plan's entries that name this file. */
  entriesAt(path: string): PlanFile[] {
    const plan = this.contract?.plan;
    const files = plan ? this.tidied(plan).files : [];
    return scopeOf(files)
      .at.find(path)
      .flatMap((entry) => plan?.files[files.indexOf(entry)] ?? []);
  }

  /** What no plan can allow. */
  judgeStanding(path: string): string | undefined {
    return barred(this.withinRoots([path]), this.userProtect);
  }

  /** What no amendment can allow. `spellings` are all the names that the file was reached by. */
  judgeProtection(...spellings: string[]): string | undefined {
    return barred(this.withinRoots(spellings), this.protectedGlobs);
  }

  /** A file of the plan's `## Tests` that is not among its `files` too. */
  isLocked(path: string): boolean {
    const plan = this.contract && this.tidied(this.contract.plan);
    return plan !== undefined && patchesOf(plan).has(path) && entriesFor(plan.files, path).length === 0;
  }

  /** `existed` and `remains` say whether the file is there before and after. */
  judgeScope(path: string, existed: boolean, remains: boolean): string | undefined {
    if (!this.contract) return undefined;
    if (this.isLocked(path)) return `${path} holds the plan's approved tests, and is locked. ${HAND_BACK}`;
    const { at, movedTo } = scopeOf(this.tidied(this.contract.plan).files);
    const entries = at.find(path);
    const actions = new Set(entries.map(({ action }) => action));
    const { atStart = existed, atApproval = existed } = this.existedBefore(path) ?? {};
    const needed: FileAction = remains ? (atApproval ? 'edit' : 'create') : 'delete';
    if (actions.has(needed) || (actions.has('move') && atApproval)) return undefined;
    // A file that the plan creates may be edited, and taken away again. One that is named outright may exist already.
    const makers = [...entries.filter(({ action }) => action === 'create'), ...movedTo.find(path)];
    if (makers.some((entry) => !atStart || (remains && (entry.to ?? entry.path) === path))) return undefined;
    const said =
      actions.size > 0
        ? `The plan allows only "${[...actions].join('", "')}" for ${path}`
        : `${path} is not in the plan`;
    return `${said}, so it was not changed. If it must be, call request_scope with action "${needed}".`;
  }

  /** `alongside` are writes that land together with this one and are not yet recorded. */
  judgeContent(write: Write, alongside: readonly Write[] = []): string | undefined {
    if (!this.contract) return undefined;
    const { path, beforeText, afterText } = write;
    const { accepted, approval } = this.contract;
    const plan = this.tidied(this.contract.plan);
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
        const what = approval.private ? 'one of its patterns' : `/${broken}/`;
        return `The plan forbids added lines that match ${what}, so ${path} was not changed. Write it another way.`;
      }
    }
    const limit = plan.maxChangedLines;
    if (limit === undefined || isWaived(limitRule(limit))) return undefined;
    const total = countChangedLines(plan, this.texts([...alongside, write]));
    if (total <= limit || total <= countChangedLines(plan, this.texts(alongside))) return undefined;
    return `This would make ${total} changed lines, and max_changed_lines is ${limit}. Make a smaller change, or ask for a higher limit with request_scope.`;
  }

  /** The changes under this plan and its earlier versions, without Baton's own files and the ignored ones that commands made. */
  changes(): NetChange[] {
    const files = this.contract ? this.tidied(this.contract.plan).files : [];
    return netChanges(this.state, this.contract?.since).filter(({ path, steps }) => {
      const byTool = steps.some((step) => step.command === undefined);
      if (steps.every((step) => step.ignored && !step.outside))
        return entriesFor(files, path).some((entry) => entry.path === path);
      return steps.some((step) => step.command !== undefined) || (byTool && !isReserved(path));
    });
  }

  /** The text of those changes, once `pending` has landed. */
  texts(pending: readonly Write[] = []): TextChange[] {
    const known = knownTexts.get(this.state) ?? new Map<string, { hashes: string; change: TextChange }>();
    knownTexts.set(this.state, known);
    const texts = new Map<string, TextChange>();
    for (const { path, before, after } of this.changes()) {
      const [hashes, earlier] = [`${before} ${after}`, known.get(path)];
      const change =
        earlier?.hashes === hashes
          ? earlier.change
          : { path, before: textOrStandIn(this.blobs, before), after: textOrStandIn(this.blobs, after) };
      known.set(path, { hashes, change });
      texts.set(path, change);
    }
    for (const change of pending.map(asChange))
      texts.set(change.path, { ...change, ...texts.get(change.path), after: change.after });
    return [...texts.values()];
  }

  /** Whether a file that has been changed was there at the first approval, and at the latest. */
  private existedBefore(path: string): { atStart: boolean; atApproval?: boolean } | undefined {
    if (!this.firstChanges) {
      this.firstChanges = new Map();
      for (const { path: changed, before, seq, undone } of this.state.changes) {
        if (undone || !this.contract || seq < this.contract.since) continue;
        const first = this.firstChanges.get(changed) ?? { atStart: before !== null };
        if (seq > this.contract.approval.seq) first.atApproval ??= before !== null;
        this.firstChanges.set(changed, first);
      }
    }
    return this.firstChanges.get(path);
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

/** The first test spares most paths the slower match. */
export const isReserved = (path: string): boolean => /\.(?:git|baton)/i.test(path) && reserved(path);

function barred(spellings: readonly string[], protect: readonly string[]): string | undefined {
  if (spellings.some(isReserved)) return `${spellings[0]} is under .git or .baton, which agents never write.`;
  if (protect.length === 0 || !spellings.some(globMatcher(protect, { loose: true }))) return undefined;
  return `${spellings[0]} is protected and cannot be changed. Do the work without it, or tell the user.`;
}
