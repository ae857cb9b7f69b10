import { createHash, hash } from 'node:crypto';

export function sha256(content: string | Uint8Array): string {
  return hash('sha256', content);
}

/** The hash of the parts joined, without joining them. */
export function sha256OfParts(parts: readonly (string | Uint8Array)[]): string {
  return parts.reduce((digest, part) => digest.update(part), createHash('sha256')).digest('hex');
}

/** The twelve-digit form that plans and references carry. */
export function shortHash(content: string | Uint8Array): string {
  return sha256(content).slice(0, 12);
}
