import type { Weakening } from '../../core/weakening';
import type { TextChange } from '../change';
import { altersTests } from './test-files';

/** The ways in which `changes` make the tests say less. `commands` are the plan's checks and proofs. */
export function findWeakenings(changes: readonly TextChange[], commands: readonly string[]): Weakening[] {
  const lines = (text: string | null): string[] => (text ?? '').split('\n').map((line) => line.trim());
  const kept = new Set(changes.flatMap(({ after }) => lines(after)));
  return changes
    .filter((change) => altersTests(change, commands))
    .flatMap(({ path, before }): Weakening[] => {
      const removed = lines(before).filter((line) => /assert|expect/.test(line) && !kept.has(line));
      return removed.length > 0 ? [{ path, kind: 'assertion_removed', removed, added: [] }] : [];
    });
}
