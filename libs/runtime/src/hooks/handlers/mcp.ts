import {
  type Path,
  fieldError,
  formatPath,
  jsonObjectSchema,
  messageOf,
  nameSchema,
  quote,
  suggest,
} from '@tickwright/core';
import { Keyring } from '../../credentials/keyring.ts';
import type { Runtime } from '../../runtime.ts';
import type { ToolSource } from '../../sources/tool-source.ts';
import { OutcomeUnknownError, classifyFailure } from '../../tool-errors.ts';
import { defineHandlerType } from './handler-type.ts';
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

  async call({ server, tool, input }, { runtime, context, message }) {
    const keyring = new Keyring(context.owner, runtime.credentials);
    const output = await sourceOf(runtime, server)
      .call({ tool, input: { ...message, ...input }, keyring, signal: context.signal })
      .catch((error: unknown) => {
        const Failure = classifyFailure(error).kind === 'unknown' ? OutcomeUnknownError : Error;
        throw new Failure(keyring.redactText(messageOf(error)));
      });
    if (typeof output !== 'string') return keyring.redact(output);
    return output.trim() ? keyring.redact(parseReply(output)) : undefined;
  },
});

function sourceOf({ sources, config }: Runtime, server: string, path: Path = []): ToolSource {
  const source = sources.get(server);
  if (source) return source;
  const message = config.mcpServers?.[server]?.disabled
    ? `the MCP server ${quote(server)} is disabled; enable it, or remove this hook`
    : `the runtime has no MCP server ${quote(server)}; ${suggest(server, [...sources.keys()])}`;
  throw fieldError('invalid_request', formatPath([...path, 'server']), message);
}
