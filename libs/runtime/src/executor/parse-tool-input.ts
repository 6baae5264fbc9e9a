import {
  type Fault,
  TickwrightError,
  explainIssues,
  faultsOf,
  messageOf,
  paramFaults,
} from '@tickwright/core';
import { z } from 'zod';
import type { LoadedTool } from '../loaded-tool.ts';
import { parseOnce } from '../zod-input.ts';
import { type Failed, failed } from './outcomes.ts';

export type Input = { kind: 'input'; value: unknown };

/** The schema has an asynchronous refinement or transform, which has begun. */
export type PendingInput = { kind: 'pending'; parsed: Promise<Input | Failed> };

/** Makes a promise only if the tool's schema does. */
export function parseToolInput(
  { validator, info }: LoadedTool,
  value: unknown,
  at: string,
): Input | Failed | PendingInput {
  try {
    if (!validator) {
      const faults = paramFaults(info, value, [], [at]);
      return faults.length > 0 ? invalidInput(faults) : { kind: 'input', value };
    }
    const result = parseOnce(validator, value);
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
  return invalidInput(faultsOf(explainIssues(replay, undefined), [at]));
}

function invalidInput(faults: Fault[]): Failed {
  return failed('invalid_input', TickwrightError.fromFaults('invalid_request', faults).message);
}
