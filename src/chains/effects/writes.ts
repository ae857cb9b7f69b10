import { BatonError } from '../../core/baton-error';
import type { PendingWrite } from '../../core/workspace';
import { recordWrite } from '../../checkout/revert';
import { refuse } from './permit';
import { agreed, ask, wasAgreed } from '../questions';
import { isTainted, record, type Work } from '../work';

const CONFLICT_RETRIES = 3;

export function describeWrite({ path, before, after }: { path: string; before: unknown; after: unknown }): string {
  return `${after === null ? 'Deleted' : before === null ? 'Created' : 'Edited'} ${path}.`;
}

/** Lands a write in its turn, its intent journalled first. If the user types meanwhile, it is worked out again. */
export async function landWrite(work: Work, id: string, prepare: () => Promise<PendingWrite>): Promise<string> {
  const { drive } = work;
  for (let attempt = 0; ; attempt += 1) {
    const outcome = await drive.exclusive(async () => {
      drive.signal.throwIfAborted();
      const write = await prepare();
      if (write.savesUserText && !wasAgreed(work, 'save')) return { unsaved: write.file.path };
      try {
        return { text: await apply(work, id, write) };
      } catch (error) {
        if (error instanceof BatonError && error.code === 'conflict' && attempt < CONFLICT_RETRIES) return {};
        throw error;
      }
    });
    if (outcome.text !== undefined) return outcome.text;
    if (
      outcome.unsaved !== undefined &&
      !agreed(await ask(work, `save:${id}`, { kind: 'save', path: outcome.unsaved }))
    ) {
      refuse(
        `${outcome.unsaved} has unsaved text that the user does not want saved, so it was not changed. Tell the user.`,
      );
    }
  }
}

async function apply(work: Work, id: string, write: PendingWrite): Promise<string> {
  const { drive } = work;
  const change = recordWrite(write, drive.blobs);
  if (change.before === change.after) return `${change.path} already has that text.`;
  if (isTainted(work)) drive.privacy.markBorn(change.path);
  record(work, { type: 'effect_started', id, intent: { kind: 'write', change } });
  drive.guardIsStale ||= drive.privacy.isPrivate(change.path);
  try {
    await drive.workspace.apply(write);
  } catch (error) {
    record(work, { type: 'effect_ended', id, changes: [] });
    throw error;
  }
  const output = describeWrite(change);
  record(work, { type: 'effect_ended', id, changes: [change], exitCode: 0, output });
  return output;
}
