import type { Privacy } from '../core/privacy';
import type { RunState } from '../core/state';

/**
 * The events that a new privacy mark reaches back to: results that hold a file now private, and all that a local
 * model said or did from then on. What a cloud model has read is out already; it is only not sent again.
 */
export function newlyPrivate(state: RunState, privacy: Privacy): number[] {
  const found: number[] = [];
  const localSteps = new Set<string>();
  let exposed = false;
  const covered = (path: string): boolean => !path.includes('://') && privacy.isPrivate(path);
  for (const event of state.events) {
    const step = event.type === 'handoff' ? event.from : 'step' in event ? event.step : undefined;
    const byLocal = localSteps.has(`${event.task} ${step}`);
    const isPrivate = 'private' in event && event.private === true;
    if (event.type === 'thread_started') localSteps[event.local ? 'add' : 'delete'](`${event.task} ${event.step}`);
    else if (isPrivate) continue;
    else if (event.type === 'request' && byLocal) {
      exposed ||=
        event.shown?.some((key) => key.startsWith('file:') && covered(key.slice(5).replace(/:[^:]*:[^:]*$/, ''))) ??
        false;
    } else if (event.type === 'tool_result' && event.sources?.some(covered)) {
      found.push(event.seq);
      exposed ||= byLocal;
    } else if (exposed && byLocal && ['reply', 'tool_result', 'compacted'].includes(event.type)) found.push(event.seq);
    else if (exposed && byLocal && event.type === 'handoff' && !event.released) found.push(event.seq);
  }
  return found;
}
