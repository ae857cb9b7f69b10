import { createHash } from 'node:crypto';

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** The twelve-digit form that plans and references carry. */
export function shortHash(content: string | Uint8Array): string {
  return sha256(content).slice(0, 12);
}
