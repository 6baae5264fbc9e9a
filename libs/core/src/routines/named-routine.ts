import { z } from 'zod';
import { type JsonObject, jsonObjectSchema } from '../input/json.ts';
import { nameSchema } from '../input/text.ts';
import { type Routine, routineSchema } from './routine-schema.ts';

export const routineNameSchema = nameSchema(200);

/** What a run executes: a task's own steps, or one version of a named routine. */
export interface RoutineBody {
  steps: Routine;
  onFailure?: Routine;
  runTimeout?: string;
  inputSchema?: JsonObject;
}

/** A named routine as the catalogue shows it. Its steps are left out, since their params may be the operator's secrets. */
export const routineInfoSchema = z.object({
  name: z.string(),
  description: z.string().optional(),
  version: z.string().describe('Changes with its steps or its input schema'),
  totalSteps: z.number(),
  inputSchema: jsonObjectSchema.optional().describe('JSON Schema'),
});
export type RoutineInfo = z.infer<typeof routineInfoSchema>;

export const nameOrStepsSchema = z
  .union(
    [routineNameSchema, routineSchema],
    "takes a list of steps, or the name of one of the runtime's routines",
  )
  .describe("A list of steps, or the name of one of the runtime's routines");
