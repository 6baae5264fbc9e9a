import { DAY, SECOND } from '@tickwright/core';
import { OutcomeUnknownError, PermanentError, RetryAfterError } from '../tool-errors.ts';

const LONGEST_WAIT = DAY;

/** Whether a status comes from a gateway that lost sight of the request, which may have gone through. */
function isGatewayFailure(status: number): boolean {
  return status === 502 || status === 504;
}

function isPassing(status: number): boolean {
  return status >= 500 ? status !== 501 && status !== 505 : [408, 425, 429].includes(status);
}

function waitOf(retryAfter: string | null, now: number): number {
  if (retryAfter === null) return NaN;
  // `Date.parse` finds a date in nearly any digits, so it gets only what starts like an HTTP date.
  if (/^[a-z]{3,9},? /i.test(retryAfter)) return Date.parse(`${retryAfter.replace(/ GMT$/, '')} GMT`) - now;
  return /^\d+(\.\d+)?$/.test(retryAfter) ? Number(retryAfter) * SECOND : NaN;
}

interface Answer {
  status: number;
  retryAfter: string | null;
  isSafe: boolean;
  now: number;
}

/** The error that tells the executor what a failing status means for another attempt. */
export function statusError(message: string, { status, retryAfter, isSafe, now }: Answer): Error {
  if (isGatewayFailure(status) && !isSafe) return new OutcomeUnknownError(message);
  // Some APIs report a rate limit as 403 with Retry-After.
  const delayed = isPassing(status) || status === 403 ? retryAfterError(message, retryAfter, now) : undefined;
  return delayed ?? (isPassing(status) ? new Error(message) : new PermanentError(message));
}

/** Undefined unless the `Retry-After` header is there and can be read. */
export function retryAfterError(
  message: string,
  retryAfter: string | null,
  now: number,
): RetryAfterError | undefined {
  const wait = waitOf(retryAfter, now);
  if (Number.isNaN(wait)) return undefined;
  return new RetryAfterError(message, `${Math.round(Math.min(Math.max(wait, 0), LONGEST_WAIT))}ms`);
}
