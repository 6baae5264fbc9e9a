import {
  type JsonObject,
  type Path,
  fieldError,
  formatPath,
  isJsonObject,
  jsonObjectSchema,
  messageOf,
  nameSchema,
  quote,
  suggest,
} from '@tickwright/core';
import { z } from 'zod';
import { Keyring } from '../../credentials/keyring.ts';
import type { ToolSource } from '../../sources/tool-source.ts';
import { OutcomeUnknownError, classifyFailure } from '../../tool-errors.ts';
import { replyOfText } from './exit-code.ts';
import { type HandlerRequest, type HookRuntime, defineHandlerType } from './handler-type.ts';
import { parseReply } from './output.ts';

/** Calls a tool of one of the runtime's MCP servers, with the hook's context as its arguments. */
export const mcpHandler = defineHandlerType({
  fields: {
    server: nameSchema(64),
    tool: nameSchema(200),
    /** Fixed arguments, which win over the context's. */
    input: jsonObjectSchema.optional(),
  },

  check({ server }, runtime, path) {
    sourceOf(runtime, server, path);
  },

  call({ server, tool, input }, request) {
    return callTool({ server, tool, input: { ...request.message, ...input } }, request, parseReply);
  },
});

/** Claude Code's form: the arguments are `input` alone, with `${tool_input.file_path}` and the like filled in. */
export const mcpToolHandler = defineHandlerType({
  fields: { server: z.string(), tool: nameSchema(200), input: jsonObjectSchema.optional() },

  check({ server }, runtime, path) {
    sourceOf(runtime, unscopedServer(server), path);
  },

  call({ server, tool, input = {} }, request) {
    const { context, message, onFailure } = request;
    const call = { server: unscopedServer(server), tool, input: fillPaths(input, message) as JsonObject };
    return callTool(
      call,
      request,
      onFailure === 'block' ? parseReply : (text) => replyOfText(text, context.event),
    );
  },
});

/** A plugin calls its own server `plugin:<plugin>:<server>`. */
export function unscopedServer(server: string): string {
  return server.replace(/^plugin:[^:]+:/, '');
}

async function callTool(
  { server, ...call }: { server: string; tool: string; input: JsonObject },
  { runtime, context }: HandlerRequest,
  readText: (text: string) => unknown,
): Promise<unknown> {
  const keyring = new Keyring(context.owner, runtime.credentials);
  const output = await sourceOf(runtime, server)
    .call({ ...call, keyring, signal: context.signal })
    .catch((error: unknown) => {
      const Failure = classifyFailure(error).kind === 'unknown' ? OutcomeUnknownError : Error;
      throw new Failure(keyring.redactText(messageOf(error)));
    });
  if (typeof output !== 'string') return keyring.redact(output);
  return output.trim() ? keyring.redact(readText(output.trim())) : undefined;
}

function fillPaths(value: unknown, message: JsonObject): unknown {
  if (Array.isArray(value)) return value.map((item) => fillPaths(item, message));
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fillPaths(item, message)]));
  if (typeof value !== 'string') return value;
  return value.replace(/\$\{([\w.]+)\}/g, (_placeholder, path: string) => {
    const found = path
      .split('.')
      .reduce<unknown>((parent, key) => (parent as JsonObject | undefined)?.[key], message);
    return typeof found === 'string' ? found : (JSON.stringify(found) ?? '');
  });
}

function sourceOf({ sources, config }: HookRuntime, server: string, path: Path = []): ToolSource {
  const source = sources.get(server);
  if (source) return source;
  const message = config.mcpServers?.[server]?.disabled
    ? `the MCP server ${quote(server)} is disabled; enable it, or remove this hook`
    : `the runtime has no MCP server ${quote(server)}; ${suggest(server, [...sources.keys()])}`;
  throw fieldError('invalid_request', formatPath([...path, 'server']), message);
}
