import { SHORTEST_KEY } from '../../core/constants';
import { MARKER } from '../../privacy/guard/marker';
import type { Keys } from '../../core/host';

/** The user's keys as last read, to keep them out of journals, views and child processes. */
export class KeyRing {
  values: string[] = [];

  constructor(private readonly keys: Keys) {}

  async refresh(): Promise<void> {
    this.values = await this.keys.all();
  }

  readonly redact = (text: string): string =>
    this.values.reduce(
      (rest, key) => (key.length >= SHORTEST_KEY && rest.includes(key) ? rest.replaceAll(key, MARKER) : rest),
      text,
    );
}
