import { BatonError } from '../../core/baton-error';
import type { UndoResult } from '../../core/engine';
import type { EventOf } from '../../core/events';
import { t } from '../../core/l10n';
import type { LeftFile, Restoration } from '../../core/undo';
import { gitState, planUnstaging, setIndex } from '../../checkout/git-state';
import { literalPath } from '../../checkout/literal-path';
import { applyChange } from '../../checkout/revert';
import { realRoots } from '../../checkout/watches';
import { record, type TaskContext } from '../context';
import { requireConsentToSave, unsavedAmong } from './unsaved';

type Intent = Omit<EventOf<'reverting'>, 'type' | 'seq' | 'time' | 'task'>;

export function undoResult(changes: readonly Restoration[], left: LeftFile[], git: string[] = []): UndoResult {
  return {
    restored: changes.flatMap(({ path, after }) => (after === null ? [] : path)),
    deleted: changes.flatMap(({ path, after }) => (after === null ? path : [])),
    left,
    conflicts: left.flatMap(({ path, reason }) => (reason === 'unknown' || reason === 'unwatched' ? [] : path)),
    git,
  };
}

/**
 * Applies an Undo, a Revert or a Redo. The content that it replaces is stored and journalled before any file changes.
 */
export async function applyRevert(
  context: TaskContext,
  intent: Pick<Intent, 'changes' | 'paths'> & Partial<Intent>,
): Promise<UndoResult> {
  const { services, checkout } = context.run;
  await requireConsentToSave(services, await unsavedAmong(services, checkout, intent.changes));
  const event = record(context, { type: 'reverting', undone: [], left: [], index: [], git: [], ...intent });
  return land(context, event, false);
}

/** Finishes an Undo, a Revert or a Redo that a crash interrupted, in the files that nobody has changed since. */
export async function recoverRevert(context: TaskContext): Promise<void> {
  const { reverting } = context.run.state;
  if (reverting) await land(context, reverting, true);
}

async function land(context: TaskContext, intent: Intent, again: boolean): Promise<UndoResult> {
  const { checkout, blobs, privacy, state } = context.run;
  const roots = realRoots(checkout.roots);
  const note = (): void =>
    checkout.watches.note(() =>
      intent.changes.map(({ path, before, after }) => ({ path: literalPath(roots, path).absolute, before, after })),
    );
  const left = new Map(intent.left.map((each) => [each.path, each]));
  const landed: Restoration[] = [];
  const changes: Restoration[] = [];
  if (intent.redoes !== undefined) for (const { path } of intent.changes) privacy.redo(path, state.id);
  // If the user has copied a private file, the copy can only be recognised while the original still exists.
  else await privacy.follow();
  note();
  for (const change of intent.changes) {
    const { path } = change;
    try {
      await applyChange(checkout, blobs, change);
      landed.push(change);
      changes.push(change);
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
      left.set(
        path,
        error.code === 'conflict' ? { path, reason: 'edited' } : { path, reason: 'failed', detail: error.message },
      );
      // It may have been written before the crash, and then Redo must know what it replaced.
      if (again) changes.push(change);
    }
  }
  note();

  const git = [...intent.git];
  const [root] = checkout.roots;
  const now = root && intent.index.length > 0 ? await gitState(root) : undefined;
  let index = now ? planUnstaging(now, intent.index) : [];
  if (root && index.length > 0 && !(await setIndex(root, index))) {
    git.push(t('Left in git: the index could not be changed. To see what is staged: {0}', 'git status'));
    index = [];
  }
  const result = undoResult(landed, [...left.values()], git);
  // What stays in the workspace does not keep a file from counting as undone in the checkout.
  const { conflicts } = undoResult(
    [],
    [...left.values()].filter(({ reason }) => reason !== 'in_workspace'),
  );
  const stuck = new Set(conflicts);
  const ending = {
    changes,
    paths: intent.paths.filter((path) => !stuck.has(path)),
    conflicts,
    left: result.left,
    git,
    index,
  };
  if (intent.redoes !== undefined) record(context, { type: 'redone', of: intent.redoes, ...ending });
  else
    record(context, {
      type: 'reverted',
      ...ending,
      undone: intent.undone,
      since: stuck.size > 0 ? undefined : intent.since,
    });
  if (intent.redoes === undefined) context.run.boundary.afterUndo(landed);
  return result;
}
