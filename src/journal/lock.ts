import { randomBytes } from 'node:crypto';
import { closeSync, openSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { BatonError } from '../core/baton-error';
import { shortHash } from '../core/hash';
import { t } from '../core/l10n';
import { processIdentity } from '../workspace/process';

let ownIdentity: string | undefined;

function fingerprint(pid: number): string | undefined {
  const identity = processIdentity(pid);
  return identity === undefined ? undefined : shortHash(identity);
}

/**
 * Each claimant creates an empty file that names its process, then looks for another living claimant. Two
 * can never both miss each other, and a dead holder is known at once. Lock libraries go by a file's age,
 * which makes a resume wait after a crash and steals the lock from a process that merely slept.
 */
export function acquireLock(folder: string): () => void {
  ownIdentity ??= fingerprint(process.pid);
  const own = `lock.${process.pid}.${ownIdentity}.${randomBytes(4).toString('hex')}`;
  const release = (): void => rmSync(join(folder, own), { force: true });
  closeSync(openSync(join(folder, own), 'wx', 0o600));
  for (const name of readdirSync(folder)) {
    const [prefix, pid, identity] = name.split('.');
    if (prefix !== 'lock' || name === own) continue;
    if (fingerprint(Number(pid)) === identity) {
      release();
      throw new BatonError(
        'locked',
        t(
          'Another window or terminal (process {0}) is working on this run. Stop it there, or wait for it to end.',
          String(pid),
        ),
      );
    }
    rmSync(join(folder, name), { force: true });
  }
  return release;
}
