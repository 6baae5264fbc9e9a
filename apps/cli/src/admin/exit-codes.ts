import { type ErrorCode, TickwrightError } from '@tickwright/core';

export const EXIT = { ok: 0, failed: 1, badInput: 2, notFound: 3, notAllowed: 4, unreachable: 5 } as const;

const EXIT_BY_CODE: Record<ErrorCode, number> = {
  conflict: EXIT.failed,
  quota_exceeded: EXIT.failed,
  internal: EXIT.failed,
  malformed: EXIT.badInput,
  too_large: EXIT.badInput,
  invalid_request: EXIT.badInput,
  invalid_cron: EXIT.badInput,
  unknown_runtime: EXIT.badInput,
  unknown_tool: EXIT.badInput,
  unknown_routine: EXIT.badInput,
  not_found: EXIT.notFound,
  unauthorized: EXIT.notAllowed,
  forbidden: EXIT.notAllowed,
  rate_limited: EXIT.unreachable,
  unavailable: EXIT.unreachable,
};

export function exitCodeOf(error: unknown): number {
  return error instanceof TickwrightError ? EXIT_BY_CODE[error.code] : EXIT.failed;
}

export function badInput(message: string): TickwrightError {
  return new TickwrightError('invalid_request', message);
}
