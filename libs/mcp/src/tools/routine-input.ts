import {
  type JsonObject,
  type Routine,
  callerList,
  isJsonObject,
  stepSchema,
  toMillis,
  toolStepSchema,
} from '@tickwright/core';
import { z } from 'zod';

/** The fields of a step that the tools name differently from the API. Every other field is the API's own. */
const TOOL_NAMES = new Map([
  ['params', 'tool_params'],
  ['maxRetries', 'max_retries'],
  ['timeout', 'timeout_ms'],
]);
const API_NAMES = new Map(Array.from(TOOL_NAMES, ([api, tool]) => [tool, api]));

const toolParams = z
  .unknown()
  .refine(isJsonObject, 'must be a JSON object, or a string that holds one, such as {"to": "alice"}')
  .meta({
    anyOf: [{ type: 'object', additionalProperties: true }, { type: 'string' }],
    description: `The tool's input, as a JSON object. ${toolStepSchema.shape.params.description}`,
  });

const timeoutMs = z
  .int()
  .min(1)
  .transform((millis) => `${millis}ms`)
  .describe('Milliseconds allowed for each attempt; default 300000');

function fieldInput(name: string, field: z.ZodType): z.ZodType {
  if (name === 'params') return toolParams.optional();
  if (name === 'timeout') return timeoutMs.optional();
  if (name !== 'parallel') return field;
  return callerList(z.array(stepInput(toolStepSchema)))
    .optional()
    .meta({ description: field.description });
}

/** Takes a step as a model writes it, and gives it as the API takes it. */
function stepInput(step: z.ZodObject): z.ZodType {
  const shape: Record<string, z.ZodType> = {};
  for (const [name, field] of Object.entries<z.ZodType>(step.shape)) {
    shape[TOOL_NAMES.get(name) ?? name] = fieldInput(name, field);
  }
  return z
    .strictObject(shape)
    .meta({ description: step.description })
    .transform((given) =>
      Object.fromEntries(Object.entries(given).map(([name, value]) => [API_NAMES.get(name) ?? name, value])),
    );
}

export const routineInput = callerList(
  z.array(stepInput(stepSchema)).min(1, 'needs at least one step'),
).describe(
  'Steps that run in order; the first failure stops the run. Most are {tool, tool_params}',
) as z.ZodType<Routine>;

/** A stored step as a model would write it, so that it can be edited and sent back. */
export function showStep(step: JsonObject): JsonObject {
  const shown = Object.entries(step).map(([name, value]): [string, unknown] => {
    if (name === 'parallel') return [name, (value as JsonObject[]).map(showStep)];
    return [TOOL_NAMES.get(name) ?? name, name === 'timeout' ? toMillis(value as string) : value];
  });
  return Object.fromEntries(shown);
}

/** The path of a field in the API's input, as the tools name it. */
export function toolFieldOf(path: string): string {
  return path.replace(
    /^((?:routine|onFailure)\[\d+\](?:\.parallel\[\d+\])?\.)(\w+)/,
    (_match, step: string, name: string) => step + (TOOL_NAMES.get(name) ?? name),
  );
}
