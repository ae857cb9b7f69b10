import type { FileAction, Plan } from '../core/plan';
import type { Contract, RunState } from '../core/state';
import type { Blobs, Workspace } from '../core/workspace';
import { blobText, type NetChange, netChanges } from '../journal/changes';
import { globMatcher } from '../checkout/globs';
import { lineChanges } from '../checkout/line-diff';
import { firstMatch } from '../checkout/patterns';

const reserved = globMatcher(['.git', '.baton'], { loose: true });

export interface TextChange {
  path: string;
  beforeText: string;
  afterText: string;
}

/** Judges changes against the approved plan and the user's `protect` list. Each judge gives the reason to refuse. */
export class Rules {
  private readonly contract: Contract | undefined;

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

  /** What no plan can allow. */
  judgeStanding(path: string): string | undefined {
    return barred(this.withinRoots([path]), this.userProtect);
  }

  /** What no amendment can allow. `spellings` are all the names that the file was reached by. */
  judgeProtection(...spellings: string[]): string | undefined {
    return barred(this.withinRoots(spellings), this.protectedGlobs);
  }

  /** `existed` and `remains` say whether the file is there before and after. */
  judgeScope(path: string, existed: boolean, remains: boolean): string | undefined {
    if (!this.contract) return undefined;
    const actions = this.actionsFor(this.contract.plan, path);
    const first = this.changes().find((change) => change.path === path);
    const existedAtApproval = first ? first.before !== null : existed;
    const needed: FileAction = remains ? (existedAtApproval ? 'edit' : 'create') : 'delete';
    if (actions.has(needed)) return undefined;
    // A file that the plan creates may be edited, and taken away again. One that is named outright may exist already.
    if (actions.has('create') && !existedAtApproval) return undefined;
    if (remains && this.contract.plan.files.some((file) => file.action === 'create' && this.pathOf(file.path) === path))
      return undefined;
    const said =
      actions.size > 0
        ? `The plan allows only "${[...actions].join('", "')}" for ${path}`
        : `${path} is not in the plan`;
    return `${said}, so it was not changed. If it must be, call request_scope with action "${needed}".`;
  }

  /** `alongside` are changes that land together with this one and are not yet recorded. */
  judgeContent(change: TextChange, alongside: readonly TextChange[] = []): string | undefined {
    if (!this.contract) return undefined;
    const { forbid, maxChangedLines } = this.contract.plan;
    const { added } = forbid.length > 0 ? lineChanges(change.beforeText, change.afterText) : { added: [] };
    const broken = forbid.find((pattern) => firstMatch(pattern, '', added) >= 0);
    if (broken !== undefined) {
      const what = this.contract.approval.private ? 'one of its patterns' : `/${broken}/`;
      return `The plan forbids added lines that match ${what}, so ${change.path} was not changed. Write it another way.`;
    }
    if (maxChangedLines === undefined) return undefined;
    const total = this.changedLines([...alongside, change]);
    if (total <= maxChangedLines || total <= this.changedLines(alongside)) return undefined;
    return `This would make ${total} changed lines, and the plan allows ${maxChangedLines}. Make a smaller change, or hand back to the planner.`;
  }

  /** The run's changes under this plan, without the artifacts that the engine saved. */
  changes(): NetChange[] {
    return netChanges(this.state, this.contract?.approval.seq).filter(
      ({ path, steps }) => !reserved(path) || steps.some((step) => step.command !== undefined),
    );
  }

  /** Added plus removed lines against the files at approval, once `pending` has landed. */
  changedLines(pending: readonly TextChange[] = []): number {
    const texts = new Map(
      this.changes().map(({ path, before, after }) => [
        path,
        [blobText(this.blobs, before), blobText(this.blobs, after)] as const,
      ]),
    );
    for (const { path, beforeText, afterText } of pending)
      texts.set(path, [texts.get(path)?.[0] ?? beforeText, afterText]);
    let total = 0;
    for (const [before, after] of texts.values()) {
      const { added, removed } = lineChanges(before, after);
      total += added.length + removed.length;
    }
    return total;
  }

  /** Whether a `files` entry stands for this file. */
  covers(entry: string, path: string): boolean {
    return (
      this.pathOf(entry) === path ||
      globMatcher([entry.replace(/^\.\//, '').replace(/\/$/, '/**')], { loose: false })(path)
    );
  }

  /** With several roots, a glob that names none protects its match in each. */
  private withinRoots(paths: readonly string[]): readonly string[] {
    return this.workspace.roots.length > 1
      ? [...paths, ...paths.map((path) => path.slice(path.indexOf('/') + 1))]
      : paths;
  }

  private actionsFor(plan: Plan, path: string): Set<FileAction> {
    return new Set(plan.files.filter((file) => this.covers(file.path, path)).map((file) => file.action));
  }

  /** Entries are tidied, never resolved: a link made after approval must not move the plan's scope. */
  private pathOf(entry: string): string {
    try {
      return this.workspace.locate(entry).spelled;
    } catch {
      return entry;
    }
  }
}

function barred(spellings: readonly string[], protect: readonly string[]): string | undefined {
  if (spellings.some(reserved)) return `${spellings[0]} is under .git or .baton, which agents never write.`;
  if (!spellings.some(globMatcher(protect, { loose: true }))) return undefined;
  return `${spellings[0]} is protected and cannot be changed. Do the work without it, or tell the user.`;
}
