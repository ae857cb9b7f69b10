// Starting an editor costs as much as several tests, so `npm test` runs these files in turn in a few windows.
import { type EditorOptions, shareEditor } from '../harness';

/** Runs stay stored, so a file that counts them comes first. One that leaves unsaved text comes last. */
export const SHARED_WINDOWS = {
  chat: ['chat', 'verdict', 'checkouts', 'chat-cards'],
  recovery: ['recovery', 'privacy', 'auto-save', 'plan-card'],
  monitor: ['monitor', 'undo', 'language'],
  review: ['review', 'commands'],
};

export function inOneWindow(name: keyof typeof SHARED_WINDOWS, options?: EditorOptions): void {
  describe('in one window', function () {
    this.timeout(300_000);
    shareEditor(options);
    for (const suite of SHARED_WINDOWS[name]) require(`../${suite}.test`);
  });
}
