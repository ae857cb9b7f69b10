import { posix } from 'node:path';
import { currentHash } from '../../checkout/revert';
import { isInOpenFolder } from '../../checkout/literal-path';
import { byPath } from '../../core/group-by';
import type { RecordedChange } from '../../core/state';
import type { RunContext } from '../context';
import { changesSinceStart } from '../verifying/differences';

/** The files that these steps created and that seem to live on elsewhere, with the same content or the same name. */
export async function createdThenMoved(run: RunContext, steps: readonly RecordedChange[]): Promise<string[]> {
  const { state, checkout } = run;
  const gone = [...byPath(steps)].flatMap(([path, history]) => {
    const content = history.at(-1)?.after;
    const isCreated = history[0]?.before === null && !history[0].byproduct;
    return isCreated && content && isInOpenFolder(checkout.roots, path) && currentHash(checkout, path) === null
      ? { path, content }
      : [];
  });
  if (gone.length === 0 || !state.approvedPlan) return [];
  const own = new Set(state.changes.map(({ path }) => path));
  const changes = (await changesSinceStart(run, state.approvedPlan)) ?? [];
  const appeared = changes.filter(({ path, before }) => before === null && !own.has(path));
  const contents = new Set(appeared.map(({ after }) => after));
  const names = new Set(appeared.map(({ path }) => posix.basename(path)));
  return gone.flatMap(({ path, content }) => (contents.has(content) || names.has(posix.basename(path)) ? path : []));
}
