import { z } from 'zod';

const statusByCode = {
  malformed: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  quota_exceeded: 409,
  too_large: 413,
  invalid_request: 422,
  invalid_cron: 422,
  unknown_runtime: 422,
  unknown_tool: 422,
  unknown_routine: 422,
  rate_limited: 429,
  internal: 500,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof statusByCode;

const faultSchema = z.object({ field: z.string(), message: z.string() });
export type Fault = z.infer<typeof faultSchema>;

/** An RFC 9457 problem. */
export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  code: z.enum(Object.keys(statusByCode) as [ErrorCode, ...ErrorCode[]]),
  detail: z.string(),
  field: z.string().optional().describe('The path of the first field at fault, such as routine[0].tool'),
  errors: z.array(faultSchema).optional().describe('Every field at fault'),
});
export type Problem = z.infer<typeof problemSchema>;

/** Every refusal that Tickwright gives, the same over HTTP and in process. */
export class TickwrightError extends Error {
  override readonly name = 'TickwrightError';
  readonly code: ErrorCode;
  readonly errors: Fault[];

  constructor(code: ErrorCode, message: string, options: { errors?: Fault[]; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.errors = options.errors ?? [];
  }

  static fromFaults(code: ErrorCode, errors: Fault[]): TickwrightError {
    const lines = errors.map(({ field, message }) => (field ? `${field}: ${message}` : message));
    return new TickwrightError(code, lines.join('; '), { errors });
  }

  static fromProblem({ code, detail, errors }: Problem): TickwrightError {
    return new TickwrightError(code, detail, { errors });
  }

  get status(): number {
    return statusByCode[this.code];
  }

  get field(): string | undefined {
    return this.errors[0]?.field;
  }

  toProblem(): Problem {
    const { code, status, field, errors } = this;
    return {
      type: `urn:tickwright:problem:${code}`,
      title: code.replaceAll('_', ' '),
      status,
      code,
      detail: this.message,
      ...(field ? { field, errors } : {}),
    };
  }
}

export function fieldError(code: ErrorCode, field: string, message: string): TickwrightError {
  return TickwrightError.fromFaults(code, [{ field, message }]);
}

export function notFound(kind: string, id: string): TickwrightError {
  return new TickwrightError('not_found', `there is no ${kind} ${quote(id)}`);
}

/** Shows a caller's value in a message: escaped, and short enough that it cannot flood a log. */
export function quote(value: unknown): string {
  const text = typeof value === 'string' ? JSON.stringify(value.slice(0, 100)) : String(value);
  return text.length > 80 ? `${text.slice(0, 79)}…` : text;
}

/** Text for anything that can be thrown. It never throws itself. */
export function messageOf(error: unknown): string {
  try {
    if (typeof error !== 'object' || error === null) return String(error);
    const { message, name } = error as { message?: unknown; name?: unknown };
    if (typeof message === 'string' && message) return message;
    if (message != null && message !== '') return JSON.stringify(message) ?? typeof message;
    return error instanceof Error ? String(name) : 'an object that is not an Error was thrown';
  } catch {
    return 'something was thrown whose message cannot be read';
  }
}
