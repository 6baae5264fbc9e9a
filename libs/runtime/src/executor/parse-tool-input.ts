import { TickwrightError, explainIssues, faultsOf, messageOf, parseInput } from '@tickwright/core';
import { z } from 'zod';
import type { LoadedTool } from '../loaded-tool.ts';
import { type Failed, failed } from './outcomes.ts';

export type Input = { kind: 'input'; value: unknown };

/** The schema has an asynchronous refinement or transform, which has begun. */
export type PendingInput = { kind: 'pending'; parsed: Promise<Input | Failed> };

/** Makes a promise only if the tool's schema does. */
export function parseToolInput(
  { validator, mayWait }: LoadedTool,
  value: unknown,
  at: string,
): Input | Failed | PendingInput {
  if (!validator) return { kind: 'input', value };
  try {
    if (!mayWait) return { kind: 'input', value: parseInput(validator, value, [at]) };
    // `safeParse` would abandon a refinement that has begun, and leave its rejection unhandled. `safeParseAsync` always waits.
    const result = validator._zod.run({ value, issues: [] }, { async: true });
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
