import { newlyPrivate } from '../privacy/concealment';
import type { Work } from './work';

/** A mark made since the last request also covers what was read before it. */
export function refreshPrivacy({ drive }: Work): void {
  const { privacy, state, recorder } = drive;
  privacy.refresh();
  const fingerprint = privacy.fingerprint();
  if (fingerprint === drive.privacyFingerprint) return;
  drive.privacyFingerprint = fingerprint;
  drive.guardIsStale = true;
  if (!state.events.some((event) => event.type === 'thread_started' && event.privacy !== fingerprint)) return;
  const { events, paths } = newlyPrivate(state, privacy);
  for (const path of paths) privacy.markBorn(path, state.id);
  if (events.length > 0) recorder.record({ type: 'concealed', events });
}
