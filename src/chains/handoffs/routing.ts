import { currentVerdict } from '../../core/state-facts';
import type { Route } from '../../core/definitions';
import { firstMatch } from '../../checkout/patterns';
import { propose } from './handoff';
import { record, stepOf, type Work } from '../work';

/** The first route that holds for `text`, the variables and the verdict. */
export function firstRoute({ drive, task }: Work, routes: readonly Route[], text: string): Route | undefined {
  return routes.find(({ match, variable, verdict }) => {
    if (verdict !== undefined && currentVerdict(drive.state)?.state !== verdict) return false;
    const subject = variable === undefined ? text : new Map(Object.entries(task.variables)).get(variable);
    if (subject === undefined) return false;
    return match === undefined || firstMatch(match.normalize(), 'i', [subject.normalize()]) === 0;
  });
}

/** On entry to a step: the user's `@agent`, else its routes, else its own turn. No model is called. */
export function route(work: Work): void {
  const { drive, task } = work;
  const arrival = task.history.at(-1)?.event;
  if (arrival?.type === 'user_message' && arrival.to !== undefined && arrival.to !== task.step) {
    propose(work, arrival.to, 'user');
    return;
  }
  const byHand =
    arrival?.type === 'handoff' ? arrival.via === 'user' : arrival?.type === 'user_message' && arrival.to !== undefined;
  const text = arrival?.type === 'task_started' ? arrival.brief : (drive.state.latestMessage?.text ?? '');
  const found = byHand ? undefined : firstRoute(work, stepOf(task).routes, text);
  if (!found) record(work, { type: 'turn_started' });
  else if (arrival?.type === 'handoff')
    propose(work, found.to, 'route', {
      brief: arrival.brief,
      decisions: arrival.decisions,
      files: arrival.files,
      private: arrival.private,
    });
  else
    propose(
      work,
      found.to,
      'route',
      arrival?.type === 'task_started' ? { brief: arrival.brief, private: arrival.private } : {},
    );
}
