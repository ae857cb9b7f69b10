import * as vscode from 'vscode';
import type { Session } from './session';

export const walkthroughId = ({ extension }: Session): string => `${extension.extension.id}#baton.start`;

/**
 * VS Code listens for a step's `completionEvents` only once a walkthrough has been opened, and never ticks a step whose
 * condition held before that. So each step is also ticked from here, the first time that it is done.
 */
export function tickStep(session: Session, step: 'models' | 'plan' | 'handoff' | 'review'): void {
  const { globalState } = session.extension;
  const key = `walkthrough.${step}`;
  if (globalState.get(key)) return;
  void globalState.update(key, true);
  // It stores the tick, and then throws if the walkthrough is not loaded yet.
  vscode.commands
    .executeCommand('welcome.markStepComplete', `${walkthroughId(session)}#${step}`)
    .then(undefined, () => {});
}
