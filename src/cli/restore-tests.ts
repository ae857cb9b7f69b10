import type { Run } from '../core/engine';
import { say } from './terminal';

export async function restoreTests(run: Run): Promise<void> {
  const paths = await run.restoreTests();
  say(`Restored the tests in: ${paths.join(', ') || 'no file'}`);
  if (paths.length > 0) say(`To bring back the lines that this took out: baton redo --run ${run.state.id}`);
}
