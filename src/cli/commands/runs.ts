import { aligned } from '../../core/aligned';
import type { RunSummary } from '../../core/engine';
import { type Context, findRun } from '../context';
import { money } from '../describe';
import { DONE, type Result } from '../outcome';
import { masked } from '../../privacy/redact';
import { oneLine, print, printJson, say } from '../terminal';

function rowOf({
  id,
  updatedAt,
  status,
  unapplied,
  verdict,
  proven,
  outdated,
  undone,
  cost,
  chain,
  title,
  damage,
}: RunSummary): string[] {
  // This locale writes local time as `2026-01-31 14:05`.
  const when = new Date(updatedAt).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' });
  return [
    id,
    when,
    unapplied ? `${status}, not applied` : status,
    proven ? 'proven' : (verdict ?? (undone ? 'undone' : outdated ? 'outdated' : '-')),
    money(cost),
    chain,
    oneLine(title, 60) + (damage ? ` (${damage})` : ''),
  ];
}

export async function runs({ engine, flags, guard }: Context): Promise<Result> {
  if (flags.delete !== undefined) {
    const { id } = findRun(engine, flags.delete);
    const rescued = await engine.delete(id);
    say(`Deleted run ${id}. The workspace is as it was.`);
    if (rescued) say(`It had the only copy of some files of yours. They are now in ${rescued}`);
    return { ...DONE, run: id };
  }
  await engine.refreshVerdicts();
  const all = await masked(engine.runs(), guard);
  if (all.length === 0) say('This folder has no runs. Start one with baton run REQUEST.');
  else if (flags.json) for (const run of all) printJson({ type: 'run', run: run.id, ...run });
  else print(aligned([['RUN', 'UPDATED', 'STATUS', 'VERDICT', 'COST', 'CHAIN', 'TITLE'], ...all.map(rowOf)]));
  return DONE;
}
