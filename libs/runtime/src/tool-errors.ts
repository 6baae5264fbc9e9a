import { toMillis } from '@tickwright/core';

/** Fails the step at once, with no retry. */
export class PermanentError extends Error {
  override readonly name = 'PermanentError';
}

/** Says when to try again: at a date, or after a duration such as `90s`. It uses an attempt like any other error. */
export class RetryAfterError extends Error {
  override readonly name = 'RetryAfterError';
  readonly delayMs: number;

  constructor(message: string, after: string | Date, options?: ErrorOptions) {
    super(message, options);
    this.delayMs = after instanceof Date ? after.getTime() - Date.now() : toMillis(after);
  }
}

/** The call may or may not have taken effect. It is made again only if the tool is idempotent. */
export class OutcomeUnknownError extends Error {
  override readonly name = 'OutcomeUnknownError';
}

/** What a durable tool's call throws once it has failed for good. Left uncaught, it fails the tool with no retry. */
export class StepFailedError extends Error {
  override readonly name = 'StepFailedError';
  /** The call's name. */
  readonly step: string;
  /** A code, as in a run's `reason`, such as `step_failed` or `wait_timeout`. */
  readonly reason: string;

  constructor(step: string, reason: string, message: string) {
    super(message);
    this.step = step;
    this.reason = reason;
  }

  /** The worker throws it and a tool catches it, and a config may have loaded its own copy of this package. */
  static override [Symbol.hasInstance](error: unknown): boolean {
    return error instanceof Error && error.name === 'StepFailedError' && 'step' in error && 'reason' in error;
  }
}

export type Failure = { kind: 'permanent' } | { kind: 'unknown' } | { kind: 'retry'; delay?: number };

const BROKE_AFTER_OPENING = new Set([
  'ECONNABORTED',
  'ECONNRESET',
  'EPIPE',
  'ERR_HTTP2_STREAM_ERROR',
  'ERR_SOCKET_TIMEOUT',
  'ERR_STREAM_PREMATURE_CLOSE',
  'ESOCKETTIMEDOUT',
  'ETIMEDOUT',
  'UND_ERR_BODY_TIMEOUT',
  'UND_ERR_HEADERS_TIMEOUT',
  'UND_ERR_RES_CONTENT_LENGTH_MISMATCH',
  'UND_ERR_SOCKET',
]);

const CAUSES_READ = 8;

interface Thrown {
  name?: string;
  code?: string;
  syscall?: string;
  delayMs?: number;
  isPermanent?: boolean;
  cause?: unknown;
  errors?: unknown;
}

/** Goes by name, not by class: a config may have loaded its own copy of this package. */
export function classifyFailure(error: unknown): Failure {
  try {
    return classifyChain(error);
  } catch {
    // Reading what was thrown can itself throw.
    return { kind: 'retry' };
  }
}

function classifyChain(error: unknown): Failure {
  const chain = [error];
  for (const link of chain) {
    if (typeof link !== 'object' || link === null) continue;
    const { name, code = '', syscall, delayMs, isPermanent, cause, errors } = link as Thrown;
    if (
      name === 'PermanentError' ||
      name === 'StepFailedError' ||
      (name === 'TickwrightError' && isPermanent)
    )
      return { kind: 'permanent' };
    if (name === 'RetryAfterError')
      return { kind: 'retry', delay: Number.isFinite(delayMs) ? delayMs : undefined };
    if (name === 'OutcomeUnknownError' || name === 'TimeoutError') return { kind: 'unknown' };
    if (Array.isArray(errors))
      chain.push(...(errors as unknown[]).slice(0, Math.max(0, CAUSES_READ - chain.length)));
    else if (BROKE_AFTER_OPENING.has(code) && syscall !== 'connect') return { kind: 'unknown' };
    if (chain.length < CAUSES_READ) chain.push(cause);
  }
  return { kind: 'retry' };
}
