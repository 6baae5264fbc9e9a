import {
  type JsonObject,
  type ToolInfo,
  TickwrightError,
  fieldError,
  formatLocal,
  quote,
  suggest,
  callerList,
} from '@tickwright/core';
import { z } from 'zod';
import { findRuntime } from './binding.ts';
import { defineModelTool } from './model-tool.ts';
import { shorten } from './shorten.ts';

/** Past this many characters, the list leaves the schemas out. */
const LIST_BUDGET = 16_000;
const SUMMARY_LENGTH = 120;

export const listRoutineTools = defineModelTool({
  name: 'list_routine_tools',
  description:
    "List the tools that a routine's steps may call, with the schema of each one's tool_params. " +
    'They may differ from the tools that you have now. Also gives the current time and the default timezone.',
  readOnly: true,
  idempotent: true,
  input: z.strictObject({
    names: callerList(z.array(z.string()).min(1), 20)
      .optional()
      .describe('Only these tools, always with their schemas'),
  }),
  async run(binding, { names }) {
    const runtime = await findRuntime(binding);
    if (!runtime) {
      const message = `no worker has published ${quote(binding.runtime)}, so nothing can be scheduled yet; tell the user`;
      throw new TickwrightError('unknown_runtime', message);
    }
    const zone = binding.timezone ?? runtime.taskDefaults?.timezone ?? 'UTC';
    const { tools } = runtime;
    const listed = names ? { tools: pick(tools, names).map(showTool) } : overview(tools);
    return {
      now: formatLocal(Date.now(), zone),
      default_timezone: zone,
      ...listed,
      named_routines: names ? undefined : runtime.routines?.map(showTool),
    };
  },
});

function showTool({
  name,
  description,
  inputSchema,
  outputSchema,
}: Omit<ToolInfo, 'idempotent'>): JsonObject {
  const shown = ({ $schema, ...schema }: JsonObject): JsonObject => schema;
  return {
    name,
    description,
    input_schema: shown(inputSchema ?? { type: 'object' }),
    output_schema: outputSchema && shown(outputSchema),
  };
}

function pick(tools: ToolInfo[], names: string[]): ToolInfo[] {
  const known = tools.map(({ name }) => name);
  for (const [index, name] of names.entries()) {
    if (known.includes(name)) continue;
    throw fieldError('unknown_tool', `names[${index}]`, `${quote(name)} is no tool; ${suggest(name, known)}`);
  }
  return tools.filter(({ name }) => names.includes(name));
}

function overview(tools: ToolInfo[]): JsonObject {
  const whole = tools.map(showTool);
  if (JSON.stringify(whole).length <= LIST_BUDGET) return { tools: whole };
  return {
    tools: tools.map(({ name, description }) => ({
      name,
      description: description && shorten(description, SUMMARY_LENGTH),
    })),
    note: 'The schemas are too long to list together. Call again with the names that you mean to use.',
  };
}
