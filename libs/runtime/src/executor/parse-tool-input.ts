import { TickwrightError, explainIssues, faultsOf, messageOf } from '@tickwright/core';
import { z } from 'zod';
import { type Failed, failed } from './outcomes.ts';

export type Input = { kind: 'input'; value: unknown };

/** The schema has an asynchronous refinement or transform, which has begun. */
export type PendingInput = { kind: 'pending'; parsed: Promise<Input | Failed> };

/**
 * Runs a schema once, and makes a promise only if the schema does. zod's own methods cannot: `safeParse` abandons a
 * refinement that has begun, whose rejection then goes unhandled, and `safeParseAsync` would slow every call.
 */
export function parseToolInput(schema: z.ZodType, value: unknown, at: string): Input | Failed | PendingInput {
  try {
    const result = schema._zod.run({ value, issues: [] }, { async: true });
    return result instanceof Promise ? pending(result, at) : verdictOf(result, at);
  } catch (error) {
    return failed('invalid_input', messageOf(error));
  }
}

function pending(result: Promise<z.core.ParsePayload>, at: string): PendingInput {
  const parsed = result.then((payload) => verdictOf(payload, at));
  // It may fail before it is awaited, or after its run has stopped.
  parsed.catch(() => undefined);
  return { kind: 'pending', parsed };
}

function verdictOf({ value, issues }: z.core.ParsePayload, at: string): Input | Failed {
  return issues.length === 0 ? { kind: 'input', value } : refusalOf(issues, at);
}

/** Replays the issues, to word them like those of any other input without asking the schema again. */
function refusalOf(issues: z.core.$ZodRawIssue[], at: string): Failed {
  const replay = z.unknown().check((payload) => void (payload.issues = issues));
  const faults = faultsOf(explainIssues(replay, undefined), [at]);
  return failed('invalid_input', TickwrightError.fromFaults('invalid_request', faults).message);
}
