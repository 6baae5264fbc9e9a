import { jsonObjectSchema, messageOf, nameSchema, quote, suggest } from '@tickwright/core';
import { Keyring } from '../../credentials/keyring.ts';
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

  async call({ server, tool, input }, { runtime, context, message }) {
    const source = runtime.sources.get(server);
    if (!source) {
      throw new Error(
        `the runtime has no MCP server ${quote(server)}; ${suggest(server, [...runtime.sources.keys()])}`,
      );
    }
    const keyring = new Keyring(context.owner, runtime.credentials);
    const output = await source
      .call({ tool, input: { ...message, ...input }, keyring, signal: context.signal })
      .catch((error: unknown) => {
        const Failure = classifyFailure(error).kind === 'unknown' ? OutcomeUnknownError : Error;
        throw new Failure(keyring.redactText(messageOf(error)));
      });
    if (typeof output !== 'string') return keyring.redact(output);
    return output.trim() ? keyring.redact(parseReply(output)) : undefined;
  },
});
