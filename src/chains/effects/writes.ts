import { BatonError } from '../../core/baton-error';
import type { PendingWrite } from '../../core/workspace';
import { isReadOnly } from '../../checkout/in-place';
import { currentHash, recordWrite } from '../../checkout/revert';
import { refuse } from './permit';
import { agreed, ask, wasAgreed } from '../questions';
import { isTainted, record, type Work } from '../work';

const CONFLICT_RETRIES = 3;

export function describeWrite({ path, before, after }: { path: string; before: unknown; after: unknown }): string {
  return `${after === null ? 'Deleted' : before === null ? 'Created' : 'Edited'} ${path}.`;
}

/** Lands a write in its turn, its intent journalled first. If the user types meanwhile, it is worked out again. */
export async function landWrite(
  work: Work,
  id: string,
  prepare: () => Promise<PendingWrite>,
  { moving = false } = {},
): Promise<string> {
  const { drive } = work;
  for (let attempt = 0; ; attempt += 1) {
    const outcome = await drive.exclusive(async () => {
      drive.signal.throwIfAborted();
      const write = await prepare();
      // A file that moves stays read-only, and unchanged.
      if (!moving && write.before && isReadOnly(write.mode) && !mayChangeReadOnly(work, write.file.path))
        return { readOnly: write.file.path };
      if (write.savesUserText && !wasAgreed(work, 'save')) return { unsaved: write.file.path };
      try {
        return { text: await apply(work, id, write) };
      } catch (error) {
        if (error instanceof BatonError && error.code === 'conflict' && attempt < CONFLICT_RETRIES) return {};
        throw error;
      }
    });
    if (outcome.text !== undefined) return outcome.text;
    if (outcome.readOnly !== undefined) await askAboutReadOnly(work, outcome.readOnly);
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

/** A yes holds for the run, and a no until the user's next message. */
function mayChangeReadOnly({ drive }: Work, path: string): boolean {
  return [...drive.state.answers].some(
    ([key, answer]) => /^readonly:\d+:(.*)$/s.exec(key)?.[1] === path && agreed(answer),
  );
}

async function askAboutReadOnly(work: Work, path: string): Promise<void> {
  const key = `readonly:${work.drive.state.latestMessage?.seq ?? 0}:${path}`;
  if (!agreed(await ask(work, key, { kind: 'readonly', path })))
    refuse(`${path} is read-only, and the user has not allowed changing it. Go on without that, and say so.`);
}

async function apply(work: Work, id: string, write: PendingWrite): Promise<string> {
  const { drive } = work;
  const change = recordWrite(write, drive.blobs);
  if (change.before === change.after) return `${change.path} already has that text.`;
  if (isTainted(work)) drive.privacy.markBorn(change.path, drive.state.id);
  record(work, { type: 'effect_started', id, intent: { kind: 'write', change } });
  drive.guardIsStale ||= drive.privacy.isPrivate(change.path);
  try {
    await drive.workspace.apply(write);
  } catch (error) {
    // What is on the disk must be in the verdict and in Undo, whatever failed after it got there.
    const conflict = error instanceof BatonError && error.code === 'conflict';
    if (conflict || currentHash(drive.workspace, change.path) !== change.after) {
      record(work, { type: 'effect_ended', id, changes: [] });
      throw error;
    }
  }
  const output = describeWrite(change);
  record(work, { type: 'effect_ended', id, changes: [change], exitCode: 0, output });
  return output;
}
