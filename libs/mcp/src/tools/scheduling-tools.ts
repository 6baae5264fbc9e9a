import type { JsonObject, Tickwright } from '@tickwright/core';
import { type BindingOptions, bind } from './binding.ts';
import { toolsFor } from './model-tools.ts';

export interface SchedulingTool {
  name: string;
  description: string;
  /** JSON Schema. */
  inputSchema: JsonObject & { type: 'object' };
  /** Takes the model's arguments unchecked. A refusal is a `TickwrightError` whose message is meant for the model. */
  execute: (input: unknown) => Promise<JsonObject>;
}

/** The tools for a host's own tool loop, bound to one owner and one runtime. */
export async function createSchedulingTools(
  tickwright: Tickwright,
  options: BindingOptions = {},
): Promise<SchedulingTool[]> {
  const binding = await bind(tickwright, options);
  return toolsFor(binding).map((tool) => ({
    name: tool.name,
    description: tool.description,
    // Model SDKs rewrite the schemas that they are given.
    inputSchema: structuredClone(tool.inputSchema),
    execute: (input) => tool.call(binding, input),
  }));
}
