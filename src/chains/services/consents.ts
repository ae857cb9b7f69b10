import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../core/hash';
import type { Answer } from '../../core/question';
import { writeAtomic } from '../../checkout/atomic';

/** What the user lets this workspace do. A key holds the hash of exactly what was shown. */
export class Consents {
  /** A plain yes or no lasts as long as this process. */
  private readonly answered = new Map<string, boolean>();

  constructor(private readonly folder: string) {}

  has(key: string): boolean {
    return this.answered.get(key) ?? existsSync(join(this.folder, sha256(key)));
  }

  decided(key: string): boolean {
    return this.answered.has(key) || this.has(key);
  }

  decide(key: string, { choice }: Answer): void {
    if (choice === 'always') writeAtomic(join(this.folder, sha256(key)), `${key}\n`, 0o600);
    this.answered.set(key, choice === 'yes' || choice === 'always');
  }
}
