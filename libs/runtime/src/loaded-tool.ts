import { type ToolInfo, declaredStepsParam } from '@tickwright/core';
import type { z } from 'zod';
import { type ToolLimit, limitOf } from './tool-limit.ts';
import { outputJsonSchema, parsingOutput } from './tool-output.ts';
import type { Tool } from './tool.ts';
import { refusingUnknownFields, toJsonSchema } from './zod-input.ts';

/** A tool with what the executor and the catalogue need, worked out once. */
export interface LoadedTool {
  tool: Tool;
  info: ToolInfo;
  limit: ToolLimit | undefined;
  /** Without one, the params are checked against `info.inputSchema` and go as they are. */
  validator: z.ZodType | undefined;
  /** The form in which the tool asks for earlier outputs, if it does. */
  stepsParam: 'array' | 'object' | undefined;
  /** Its params leave as JSON, so a long integer that we carry as text can reach it as a number. */
  takesLongIntegers?: boolean;
}

export function loadTool(name: string, tool: Tool, limit = limitOf(tool)): LoadedTool {
  const inputSchema = tool.input ? toJsonSchema(tool.input) : tool.inputSchema;
  const outputSchema = tool.output && outputJsonSchema(tool.output);
  const info = {
    name,
    description: tool.description,
    idempotent: tool.idempotent === true,
    inputSchema,
    outputSchema,
  };
  const steps = declaredStepsParam(info);
  return {
    tool: tool.output ? parsingOutput(tool, tool.output) : tool,
    info,
    limit,
    validator: tool.input && refusingUnknownFields(tool.input),
    stepsParam: steps && (steps.type === 'array' ? 'array' : 'object'),
  };
}
