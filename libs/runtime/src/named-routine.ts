import { createHash } from 'node:crypto';
import {
  Budget,
  type Exact,
  type Routine,
  type RoutineBody,
  type RoutineInfo,
  type RoutineLimits,
  type RuntimeInfo,
  checkRoutine,
  failureFields,
  routineSchema,
} from '@tickwright/core';
import { z } from 'zod';
import { refusingUnknownFields, toJsonSchema, zodSchemaField } from './zod-input.ts';

/** Steps that live in the config, and that tasks and runs refer to by name. */
export interface NamedRoutine<Input = unknown, Steps extends Routine = Routine> {
  description?: string;
  /** Checked when a task is registered, and again when a run starts. Expressions read what it gives as `input`. */
  input?: z.ZodType<unknown, Input>;
  steps: Steps;
  /** Run once after a failure. They read `failure.step`, `failure.reason` and `failure.error`. */
  onFailure?: Routine;
  /** Fails a run that is still open after this long, waits included. */
  runTimeout?: string;
}

/** Only adds types. */
export function defineRoutine<Input, const Steps extends Routine = Routine>(
  routine: Omit<NamedRoutine<Input>, 'steps'> & { steps: Exact<Steps, Routine> },
): NamedRoutine<Input, Steps>;
export function defineRoutine(routine: NamedRoutine): NamedRoutine {
  return routine;
}

export const namedRoutineSchema = z.strictObject({
  description: z.string().optional(),
  input: zodSchemaField('must be a zod 4 schema').optional(),
  steps: routineSchema,
  ...failureFields,
});

export interface LoadedRoutine {
  info: RoutineInfo;
  body: RoutineBody;
  validator: z.ZodType | undefined;
}

export function loadRoutine(name: string, routine: NamedRoutine): LoadedRoutine {
  const { description, input, ...rest } = namedRoutineSchema.parse(routine);
  const body = { ...rest, inputSchema: input && toJsonSchema(input) };
  const version = createHash('sha256').update(JSON.stringify(body)).digest('hex').slice(0, 16);
  return {
    info: { name, description, version, totalSteps: body.steps.length, inputSchema: body.inputSchema },
    body,
    validator: input && refusingUnknownFields(input),
  };
}

/** `isSupplied` says that a tool is an MCP server's. Such a server may be down, which must not stop a worker. */
export function checkNamedRoutine(
  { info, body }: LoadedRoutine,
  runtime: RuntimeInfo,
  limits: RoutineLimits,
  isSupplied: (tool: string) => boolean,
): void {
  const supplied = [...body.steps, ...(body.onFailure ?? [])]
    .flatMap(({ tool, parallel = [] }) => tool ?? parallel.map((branch) => branch.tool))
    .filter(isSupplied)
    .map((name) => ({ name, idempotent: false }));
  const known = { ...runtime, tools: [...runtime.tools, ...supplied] };
  checkRoutine(body.steps, known, limits, ['routines', info.name, 'steps'], new Budget(), body.onFailure);
}
