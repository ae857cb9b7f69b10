import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import { messageOf } from '../../core/baton-error';

type Kind =
  /** The service said what is wrong, with a status or inside a stream. */
  | 'refused'
  | 'connection'
  | 'dropped'
  | 'silent'
  | 'redirect'
  /** Something answered, but not in this wire format. */
  | 'foreign';

interface Details {
  status?: number;
  /** The service's error type and code, or the system's. */
  code?: string;
  retryAfterMs?: number;
}

/** A failed request, in one shape for every service. Its text may hold a key, so it is never shown as it is. */
export class ServiceError extends Error {
  constructor(
    readonly kind: Kind,
    message: string,
    readonly details: Details = {},
  ) {
    super(message);
  }

  says(pattern: RegExp): boolean {
    return pattern.test(`${this.details.code ?? ''} ${this.message}`);
  }
}

const optionalText = z.string().optional().catch(undefined);

const Fault = z.object({
  message: optionalText,
  type: optionalText,
  param: optionalText,
  code: z.union([z.string(), z.number()]).optional().catch(undefined),
  details: z.object({ error_code: optionalText }).optional().catch(undefined),
  /** OpenRouter wraps the words of the service behind it. */
  metadata: z.object({ raw: optionalText }).optional().catch(undefined),
});

/** Services put their error in an array, under `error` or `detail`, or in both. */
function innermost(body: unknown): unknown {
  if (Array.isArray(body)) return innermost(body[0]);
  if (typeof body !== 'object' || body === null) return body;
  if ('error' in body && body.error) return innermost(body.error);
  return 'detail' in body && typeof body.detail === 'string' ? body.detail : body;
}

function retryAfterMs(headers: IncomingHttpHeaders): number | undefined {
  const header = headers['retry-after'] ?? '';
  const waits = [
    Number.parseFloat(String(headers['retry-after-ms'])),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
  ];
  return waits.find((wait) => wait >= 0);
}

export function refusalOf(body: unknown, status?: number, headers: IncomingHttpHeaders = {}): ServiceError {
  const inner = innermost(body);
  const fault = Fault.safeParse(inner).data ?? {};
  const words = fault.message ?? (typeof inner === 'string' ? inner : JSON.stringify(inner ?? ''));
  return new ServiceError('refused', [words, fault.metadata?.raw].join(' ').trim(), {
    status: status ?? (typeof fault.code === 'number' ? fault.code : undefined),
    code: [fault.type, fault.code, fault.details?.error_code, fault.param].join(' '),
    retryAfterMs: retryAfterMs(headers),
  });
}

/** What an SDK threw while it read a reply. */
export function fromSdk(error: unknown): ServiceError {
  if (error instanceof ServiceError) return error;
  if (error instanceof z.ZodError || error instanceof TypeError) return new ServiceError('foreign', messageOf(error));
  return refusalOf(error instanceof Error && 'error' in error && error.error ? error.error : messageOf(error));
}

export const endedEarly = (): ServiceError => new ServiceError('dropped', 'The stream ended before the reply did.');
