import { isDeepStrictEqual } from 'node:util';
import { type JsonObject, messageOf, parseInput } from '@tickwright/core';
import { z } from 'zod';
import type { Execution } from './execution.ts';
import { type Failed, failed } from './outcomes.ts';
import { completeStep } from './settle-step.ts';
import { INPUT_PATH } from './step-path.ts';

/**
 * Puts a run's input through its named routine's schema. That happens once, before the first step, so a default or a
 * transform gives the same value after a wait or a deploy.
 */
export function parseRoutineInput(
  execution: Execution,
  name: string,
  inputSchema: JsonObject,
): Failed | undefined {
  const { run, records, runtime } = execution;
  const parsed = records.get(INPUT_PATH)?.output;
  if (parsed !== undefined) run.input = JSON.parse(parsed);
  if (records.size > 0) return undefined;
  try {
    const own = runtime.routines.get(name);
    const isSame = JSON.stringify(own?.body.inputSchema) === JSON.stringify(inputSchema);
    // After a deploy, only the JSON Schema is left of the version that the run was created with.
    const validator = (isSame ? own?.validator : undefined) ?? z.fromJSONSchema(inputSchema);
    const output = JSON.stringify(parseInput(validator, run.input ?? {}, ['input']) ?? null);
    const given = run.input;
    run.input = JSON.parse(output);
    if (!isDeepStrictEqual(run.input, given)) completeStep(execution, INPUT_PATH, { output });
    return undefined;
  } catch (error) {
    return failed('invalid_input', messageOf(error));
  }
}
