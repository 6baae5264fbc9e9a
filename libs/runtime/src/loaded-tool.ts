import { type JsonObject, type ToolInfo, declaredStepsParam, validatorFor } from '@tickwright/core';
import { z } from 'zod';
import { mayBeAsync } from './may-be-async.ts';
import { type ToolLimit, limitOf } from './tool-limit.ts';
import type { Tool } from './tool.ts';

/** A tool with what the executor and the catalogue need, worked out once. */
export interface LoadedTool {
  tool: Tool;
  info: ToolInfo;
  limit: ToolLimit | undefined;
  validator: z.ZodType | undefined;
  /** Whether the validator may have to be waited for. */
  mayWait: boolean;
  /** The form in which the tool asks for earlier outputs, if it does. */
  stepsParam: 'array' | 'object' | undefined;
}

export function loadTool(name: string, tool: Tool, limit = limitOf(tool)): LoadedTool {
  const inputSchema = tool.input ? toJsonSchema(tool.input) : tool.inputSchema;
  const info = { name, description: tool.description, idempotent: tool.idempotent === true, inputSchema };
  const steps = declaredStepsParam(info);
  return {
    tool,
    info,
    limit,
    validator: tool.input ?? (inputSchema && validatorFor(inputSchema)),
    mayWait: mayBeAsync(tool.input),
    stepsParam: steps && (steps.type === 'array' ? 'array' : 'object'),
  };
}

function toJsonSchema(input: z.ZodType): JsonObject {
  return z.toJSONSchema(input, {
    io: 'input',
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema, path }) => {
      // `z.object` drops a misspelt param in silence; registration should refuse it instead.
      const { def } = zodSchema._zod;
      if (def.type === 'object' && !def.catchall && !path.includes('allOf'))
        jsonSchema.additionalProperties = false;
      // JSON Schema cannot say "anything that converts", nor carry a pattern's flags.
      if ('coerce' in def && def.coerce) delete jsonSchema.type;
      if (def.type === 'string' && hasPatternWithFlags(zodSchema)) delete jsonSchema.pattern;
    },
  });
}

function hasPatternWithFlags(schema: z.core.$ZodType): boolean {
  return (schema._zod.def.checks ?? []).some(
    (check) => (check._zod.def as { pattern?: RegExp }).pattern?.flags,
  );
}
