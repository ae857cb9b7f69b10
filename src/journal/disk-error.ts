import { BatonError, messageOf } from '../core/baton-error';
import { t } from '../core/l10n';

export function diskError(folder: string, cause: unknown): BatonError {
  return new BatonError(
    'disk',
    t(
      'Could not write to {0} ({1}). Free some space or fix its permissions, then resume the run.',
      folder,
      messageOf(cause),
    ),
  );
}
