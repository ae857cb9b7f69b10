import { BatonError, messageOf } from '../core/baton-error';
import { createKeys } from './keys';
import type { Session } from './session';

/** Services and servers may echo a key, so every line is searched for the user's own. */
export function log(session: Session, level: 'info' | 'error', message: string): void {
  createKeys(session.extension)
    .all()
    .then((keys) => session.log[level](keys.reduce((text, key) => text.replaceAll(key, '[key]'), message)))
    .catch(() => session.log.warn('A line was left out of the log: the stored keys could not be read to mask it.'));
}

export function logError(session: Session, error: unknown): void {
  const unexpected = error instanceof Error && !(error instanceof BatonError);
  log(session, 'error', (unexpected && error.stack) || messageOf(error));
}
