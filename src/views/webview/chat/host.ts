import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Failure } from '../../../core/errors';
import type { Command, Intent, PageMessage } from '../../chat/intents';
import type { HostMessage } from '../../chat/protocol';
import { startPage } from '../shared/boot';

/** Besides the host's messages: why the user's last action did not work, and that they have had their say. */
type News = HostMessage | { type: 'failure'; failure: Failure | undefined } | { type: 'sent' };

/** What the user has done on a release card. An edit counts only while the text that it was made to is shown. */
export interface ReleaseDraft {
  edits: Record<string, { original: string; edited: string }>;
  chosen: Record<string, boolean>;
}

const api = startPage<PageMessage, { release?: ReleaseDraft & { run: string | undefined } }>();
const listeners = new Set<(news: News) => void>();
const waiting = new Map<number, (failure: Failure | undefined) => void>();
let lastId = 0;
let shownRun: string | undefined;

window.addEventListener('message', ({ data }: MessageEvent<HostMessage>) => {
  if (data.type === 'run' && data.run?.id !== shownRun) {
    shownRun = data.run?.id;
    showFailure(undefined);
  }
  // The draft holds private text, so it is kept no longer than it is needed.
  if (
    data.type === 'run' &&
    data.run?.activity === 'idle' &&
    data.run.questions.length === 0 &&
    api.getState()?.release?.run === shownRun
  )
    api.setState({});
  if (data.type === 'done') {
    waiting.get(data.id)?.(data.failure);
    waiting.delete(data.id);
  }
  broadcast(data);
});

/** It outlasts a reload, after which a name that the user had deleted must not be back. */
export function keepRelease(draft: ReleaseDraft): void {
  api.setState({ release: { ...draft, run: shownRun } });
}

export function keptRelease(): ReleaseDraft {
  const { release } = api.getState() ?? {};
  return { edits: release?.edits ?? {}, chosen: release && release.run === shownRun ? release.chosen : {} };
}

export function broadcast(news: News): void {
  for (const listener of listeners) listener(news);
}

export function useNews(listener: (news: News) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const forward = (news: News): void => latest.current(news);
    listeners.add(forward);
    return () => {
      listeners.delete(forward);
    };
  }, []);
}

export function showFailure(failure: Failure | undefined): void {
  broadcast({ type: 'failure', failure });
}

/** For the page's housekeeping, whose outcome the user need not hear of. */
export function tell(intent: Intent): number {
  api.postMessage({ id: ++lastId, run: shownRun, intent });
  return lastId;
}

/** For the user's own actions. Resolves to whether it worked, having shown the failure if not. */
export async function ask(intent: Intent): Promise<boolean> {
  showFailure(undefined);
  const failure = await new Promise<Failure | undefined>((resolve) => waiting.set(tell(intent), resolve));
  if (failure) showFailure(failure);
  return failure === undefined;
}

/** An event handler. */
export function does(intent: Intent): () => void {
  return () => void ask(intent);
}

/** An event handler that runs one of the editor's commands. */
export function runs(...command: Command): () => void {
  return does({ type: 'command', command });
}
