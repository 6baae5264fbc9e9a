import type { RuntimeConfig } from './config.ts';
import { httpOptionsSchema } from './http/http-options.ts';
import { httpTool } from './http/http-tool.ts';
import { HTTP_TOOL } from './http/request-schema.ts';
import type { Tool } from './tool.ts';

/** A mock replaces what a tool does. The real one's schemas, and whether it may be repeated, still apply. */
export function withMocks(
  { tools = {}, http }: RuntimeConfig,
  mocks: Record<string, Tool> = {},
): Record<string, Tool> {
  const real: Record<string, Tool> = {
    ...(http && { [HTTP_TOOL]: httpTool(httpOptionsSchema.parse(true)) }),
    ...tools,
  };
  const merged = Object.entries(mocks).map(([name, mock]): [string, Tool] => {
    const { input, inputSchema, output, idempotent, routineParam } = real[name] ?? {};
    const schema = (input ?? inputSchema) && { input, inputSchema };
    return [name, { idempotent, routineParam, ...mock, ...schema, ...(output && { output }) }];
  });
  return { ...tools, ...Object.fromEntries(merged) };
}
