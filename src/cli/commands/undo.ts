import type { UndoResult } from '../../core/engine';
import { type Context, findRun } from '../context';
import { ordinal } from '../options';
import { DONE, type Result } from '../outcome';
import { print, say } from '../terminal';

export function tellUndo({ restored, conflicts }: UndoResult, write: (line: string) => void): void {
  for (const path of restored) write(`Restored ${path}`);
  for (const path of conflicts)
    write(`Left ${path} as it is: your later edits conflict with the undo. Mend it by hand.`);
}

export async function undo({ engine, flags }: Context): Promise<Result & UndoResult> {
  const seq = ordinal(flags.to, 'to');
  const run = engine.open(findRun(engine, flags.run).id);
  const undone = await run.undo(seq);
  tellUndo(undone, flags.json ? say : print);
  if (undone.restored.length + undone.conflicts.length === 0) say(`Run ${run.state.id} has nothing to undo.`);
  return { ...DONE, status: undone.conflicts.length > 0 ? 'failed' : 'done', run: run.state.id, ...undone };
}
