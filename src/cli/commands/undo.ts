import { relative, resolve, sep } from 'node:path';
import { resolveLinks } from '../../checkout/home';
import type { Engine, UndoResult } from '../../core/engine';
import { changesFoundGone, isVerifyOnly, redoesFailedAttempt } from '../../core/state-facts';
import { describeLeft } from '../../core/undo-words';
import { usage } from '../arguments';
import { type Context, openRunWithChanges } from '../context';
import { ordinal } from '../options';
import { DONE, type Result } from '../outcome';
import { confirms } from '../read-line';
import { print, say } from '../terminal';

export function printUndo({ restored, deleted, left, git }: UndoResult, write: (line: string) => void): void {
  for (const path of restored) write(`Restored ${path}`);
  for (const path of deleted) write(`Deleted ${path}`);
  for (const line of [...left.map(describeLeft), ...git]) write(line);
}

const hasChanged = ({ restored, deleted }: UndoResult): boolean => restored.length + deleted.length > 0;

function report({ flags }: Context, run: string, result: UndoResult, verb: string): Result & UndoResult {
  const { left, conflicts, git } = result;
  printUndo(result, flags.json ? say : print);
  if (!hasChanged(result) && left.length + git.length === 0) say(`Run ${run} has no file to ${verb}.`);
  return { ...DONE, status: conflicts.length + git.length > 0 ? 'failed' : 'done', run, ...result };
}

/** The changed files at or below each operand, which need not exist any more. */
function filesNamed({ workspace }: Engine, changed: readonly string[], operands: readonly string[]): string[] {
  const root = resolveLinks(workspace.roots[0]?.path ?? '.');
  return operands.flatMap((operand) => {
    const named = workspace.inFirstRoot(relative(root, resolve(operand)).replaceAll(sep, '/'));
    const found = changed.filter((path) => named === '' || `${path}/`.startsWith(`${named}/`));
    if (found.length > 0) return found;
    throw usage(`This run has no change left in "${operand}". Name a file that it changed, or a run with --run ID.`);
  });
}

export async function undo(context: Context): Promise<Result & UndoResult> {
  const { engine, flags, operands } = context;
  const seq = ordinal(flags.to, 'to');
  const run = openRunWithChanges(context);
  const { id, changes } = run.state;
  const changed = changes.flatMap(({ undone, path }) => (undone ? [] : path));
  changed.push(...changesFoundGone(run.state).map(({ path }) => path));
  const paths = operands.length > 0 ? filesNamed(engine, changed, operands) : undefined;
  const result = await run.undo(seq, { paths, unknown: flags['include-unknown'] });
  const reported = report(context, id, result, 'undo');
  if (!hasChanged(result) && isVerifyOnly(run.state.approvedPlan))
    say('That run only verified changes. Choose another with --run ID; baton runs lists them.');
  else if (result.foundGone) say('If its changes are in a stash or on another branch, bring them back and undo again.');
  const unknown = new Set(changes.flatMap(({ author, undone, path }) => (author && !undone ? path : [])));
  if (result.left.some(({ path }) => unknown.has(path)))
    say(`To take back the changes of unknown author too, name the files, or: baton undo --run ${id} --include-unknown`);
  if (hasChanged(result)) say(`To bring it all back: baton redo --run ${id}`);
  return reported;
}

export async function redo(context: Context): Promise<Result & Partial<UndoResult>> {
  const run = openRunWithChanges(context, { forRedo: true });
  const { id } = run.state;
  if (redoesFailedAttempt(run.state) && !context.flags.yes) {
    say('Redo would bring back the attempt that failed, which was taken back when another model took over.', 'yellow');
    if (!(await confirms('Merge it into the files as they are now?', context.interrupted))) {
      say(`Nothing was changed. To go on: baton redo --run ${id} --yes`);
      return { status: 'paused', waiting_for: 'approval', run: id, cost: 0 };
    }
  }
  return report(context, id, await run.redo(), 'redo');
}
