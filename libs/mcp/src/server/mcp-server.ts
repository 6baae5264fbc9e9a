import {
  type CallToolResult,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Tool,
} from '@modelcontextprotocol/server';
import { TickwrightError, quote, suggest } from '@tickwright/core';
import type { Binding } from '../tools/binding.ts';
import type { ModelTool } from '../tools/model-tool.ts';
import { modelTools, toolsFor } from '../tools/model-tools.ts';

/** Is told of failures that are not the model's to mend. */
export type ReportFailure = (error: unknown) => void;

function listingOf({ name, description, inputSchema, readOnly, idempotent }: ModelTool): Tool {
  return {
    name,
    description,
    inputSchema,
    annotations: { readOnlyHint: readOnly, idempotentHint: idempotent },
  };
}

export function createMcpServer(binding: Binding, report: ReportFailure): McpServer {
  const zone = binding.timezone ? ` The user's timezone is ${binding.timezone}.` : '';
  const mcp = new McpServer(
    { name: 'tickwright', version: '1' },
    { instructions: `Schedules tool calls to run later, once or repeatedly, without a model.${zone}` },
  );
  // Not `registerTool`, which would refuse bad arguments in the SDK's words before our check could name the fix.
  mcp.server.registerCapabilities({ tools: {} });
  mcp.server.setRequestHandler('tools/list', () => ({ tools: toolsFor(binding).map(listingOf) }));
  mcp.server.setRequestHandler('tools/call', async ({ params }): Promise<CallToolResult> => {
    // One that is not listed is called too, since the key's own refusal names the cause.
    const tool = modelTools.find(({ name }) => name === params.name);
    if (!tool) throw unknownTool(binding, params.name);
    try {
      const reply = await tool.call(binding, params.arguments);
      return { content: [{ type: 'text', text: JSON.stringify(reply) }], structuredContent: reply };
    } catch (error) {
      const isRefusal = error instanceof TickwrightError;
      if (!isRefusal || error.status >= 500) report(error);
      const text = isRefusal ? error.message : 'something went wrong in Tickwright; its log has the cause';
      return { content: [{ type: 'text', text }], isError: true };
    }
  });
  return mcp;
}

function unknownTool(binding: Binding, name: string): ProtocolError {
  const known = toolsFor(binding).map((tool) => tool.name);
  const message = `there is no tool ${quote(name)}; ${suggest(name, known)}`;
  return new ProtocolError(ProtocolErrorCode.InvalidParams, message);
}
