import type { ErrorCode, Failure } from './errors';

/** An expected failure. Its message names the cause and the next step. */
export class BatonError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly provider?: string,
  ) {
    super(message);
  }
}

/** The user has said no to something that the action needed, so no error need be shown. */
export class Declined extends BatonError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Node system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export const isDiskFull = (error: unknown): boolean => ['ENOSPC', 'EDQUOT'].includes(systemCode(error) ?? '');

export function failureOf(error: unknown): Failure {
  if (error instanceof BatonError) return { code: error.code, message: error.message, provider: error.provider };
  return { code: isDiskFull(error) ? 'disk' : 'internal', message: messageOf(error) };
}
