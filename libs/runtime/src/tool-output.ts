import { FAULTS_REPORTED, type JsonObject, formatPath, messageOf } from '@tickwright/core';
import { z } from 'zod';
import type { DurableContext, Tool } from './tool.ts';

/**
 * Stands for an output that its schema refused. The call has happened, so this must not look like an error, which
 * could be retried. Like any value that JSON cannot carry, it ends the step as `bad_output` when it is to be stored.
 */
class RefusedOutput {
  constructor(readonly why: string) {}

  toJSON(): never {
    throw new TypeError(this.why);
  }
}

async function parseOutput(schema: z.ZodType, value: unknown): Promise<unknown> {
  try {
    const { success, data, error } = await schema.safeParseAsync(value);
    if (success) return data;
    // These are zod's own messages, since ours quote the value, which no hook has seen.
    const faults = error.issues
      .slice(0, FAULTS_REPORTED)
      .map(({ path, message }) => `${formatPath(['output', ...path])}: ${message}`);
    return new RefusedOutput(faults.join('; '));
  } catch (error) {
    return new RefusedOutput(`its schema failed: ${messageOf(error)}`);
  }
}

/** The same tool, returning what the schema makes of its output. */
export function parsingOutput(tool: Tool, schema: z.ZodType): Tool {
  const run = async (input: unknown, context: DurableContext): Promise<unknown> =>
    parseOutput(schema, await tool.run(input, context));
  return { ...tool, run };
}

/** What the catalogue shows, and registration checks references against. */
export function outputJsonSchema(schema: z.ZodType): JsonObject {
  return z.toJSONSchema(schema, { io: 'output', unrepresentable: 'any' });
}
