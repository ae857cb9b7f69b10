import { type Line, median, spread } from '../figures';
import type { Stage } from '../stage';
import { codeFiles, editTotal, submitPlan } from '../workspaces';

/** Edits under an approved plan, on the disk that holds the temporary folder. */
export async function fsyncCost(stage: Stage): Promise<Line[]> {
  const [warmUp, edits] = stage.size([20, 100], [2, 5]);
  const baton = stage.baton();
  const replies = [submitPlan('Count up.'), ...Array.from({ length: warmUp + edits }, (_, from) => editTotal(from))];
  const work = { ...stage.place(codeFiles(2)), team: 'code' };
  const { gaps, value } = await stage.play(replies, () => baton.call('fsyncs', work));
  const fsyncs = value.slice(-edits - 1, -1);
  if (fsyncs.some((durations) => durations.length === 0)) throw new Error('An edit was made without an fsync.');
  const waits = fsyncs.map((durations) => durations.reduce((sum, ms) => sum + ms));
  return [
    {
      what: 'fsyncs around one edit',
      figure: `${median(fsyncs.map(({ length }) => length))} calls, ${spread(waits)} of a step of ${spread(gaps.slice(-edits))}`,
    },
  ];
}
