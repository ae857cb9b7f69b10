import { setImmediate } from 'node:timers/promises';

const BUSY_MS = 15;
const ITEMS_PER_LOOK = 64;

/** Awaiting this between the steps of long synchronous work keeps the process, and so the editor, responsive. */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  let rested = performance.now();
  return () => {
    signal?.throwIfAborted();
    if (performance.now() - rested < BUSY_MS) return undefined;
    return setImmediate().then(() => void (rested = performance.now()));
  };
}

/** Like `map`, for a list that may be a whole history. A short one never waits. */
export async function mapPaced<From, To>(items: readonly From[], convert: (item: From) => To): Promise<To[]> {
  const pace = pacer();
  const converted: To[] = [];
  for (const item of items) {
    if (converted.push(convert(item)) % ITEMS_PER_LOOK === 0) await pace();
  }
  return converted;
}
