import { hasMarkers } from '../../checkout/merge';
import { currentVersion } from '../../checkout/versions';
import type { LeftFile } from '../../core/undo';
import { describeConflicts, describeRenames } from '../../core/undo-words';
import type { Workspace } from '../../core/workspace';
import { usage } from '../arguments';
import { describeAttempts } from '../attempts';
import { type Context, findRun } from '../context';
import { DONE, type Result } from '../outcome';
import { print, say } from '../terminal';

export async function apply({
  engine,
  flags,
  startedAt,
}: Context): Promise<Result & { applied: string[]; conflicts: string[]; left: LeftFile[] }> {
  const run = engine.open(findRun(engine, flags.run).id);
  const { id, race } = run.state;
  if (flags.run === undefined && race && !race.winner)
    throw usage(
      `No attempt of this race was proven. Choose one with baton apply --run ID.\n${describeAttempts(run.attempts())}`,
    );
  const event = await run.apply();
  const { changes, left, time, files } = event;
  const isRepeat = time < startedAt;
  // Since then the user may have resolved a conflict, or undone it.
  const conflicts = isRepeat ? await withMarkers(engine.workspace, event.conflicts) : event.conflicts;
  const applied = changes.flatMap(({ path }) => (event.conflicts.includes(path) ? [] : path));
  const problems = describeConflicts({ conflicts, left });
  const result = {
    ...DONE,
    status: problems.length > 0 ? 'failed' : 'done',
    run: id,
    applied,
    conflicts,
    left,
  } as const;
  if (isRepeat) {
    say([`Run ${id} has been applied already.`, ...problems].join('\n'));
    if (run.state.undos.length > 0) say(`To bring back what was undone since: baton redo --run ${id}`);
    return result;
  }
  for (const line of [...applied.map((path) => `Applied ${path}`), ...problems]) (flags.json ? say : print)(line);
  for (const line of describeRenames(event)) say(line, 'yellow');
  if (changes.length + left.length === 0) say(`Run ${id} had no change that the workspace lacks.`);
  else if (run.state.verdict && event.needsSetUp)
    say(
      `What was installed or built in the checkout is not applied. Install or build here, then check again: baton resume --run ${id}`,
      'yellow',
    );
  else if (run.state.verdict && files === undefined)
    say(
      `The workspace now differs from what the verdict judged. To check it again: baton resume --run ${id}`,
      'yellow',
    );
  if (changes.length > 0) say(`Take it back: baton undo --run ${id}`, 'dim');
  return result;
}

async function withMarkers(workspace: Workspace, paths: readonly string[]): Promise<string[]> {
  const versions = await Promise.all(paths.map((path) => currentVersion(workspace, path)));
  return paths.filter((_, index) => hasMarkers(versions[index]?.version.bytes));
}
