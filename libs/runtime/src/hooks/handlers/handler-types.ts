import { z } from 'zod';
import { commandHandler } from './command.ts';
import { type HandlerType, defineHandlerType } from './handler-type.ts';
import { httpHandler } from './http.ts';
import { mcpHandler, mcpToolHandler } from './mcp.ts';

const denyHandler = defineHandlerType({
  fields: { reason: z.string().optional() },
  // A deferral denies too, and arms an `asyncRewake` that would otherwise never be used.
  call: async ({ reason }, { context }) => ({ decision: context.rewake ? 'deny' : 'defer', reason }),
});

/** By their `type` in a hooks file. */
export const HANDLER_TYPES: Record<string, HandlerType> = {
  command: commandHandler,
  http: httpHandler,
  mcp: mcpHandler,
  mcp_tool: mcpToolHandler,
  deny: denyHandler,
};
