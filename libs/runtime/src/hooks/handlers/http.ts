import { messageOf } from '@tickwright/core';
import { z } from 'zod';
import { headersSchema, webUrlSchema } from '../../http/request-schema.ts';
import { handlerEnvironment } from './environment.ts';
import { defineHandlerType } from './handler-type.ts';
import { HandlerOutput, parseReply } from './output.ts';

export const httpHandler = defineHandlerType({
  fields: {
    url: webUrlSchema,
    headers: headersSchema.optional(),
    /** The environment variables that `$NAME` may stand for in a header. */
    allowedEnvVars: z.array(z.string()).optional(),
  },

  async call({ url, headers = {}, allowedEnvVars = [] }, { context, message }) {
    const sent = new Headers({ 'content-type': 'application/json' });
    for (const [name, value] of Object.entries(headers)) sent.set(name, fillVariables(value, allowedEnvVars));
    // A redirect would carry the context and the headers to an address that the file does not name.
    const request = { method: 'POST', headers: sent, redirect: 'manual', signal: context.signal } as const;
    const response = await fetch(url, { ...request, body: JSON.stringify(message) }).catch((error: Error) => {
      throw new Error(`${new URL(url).origin} gave no answer: ${messageOf(error.cause ?? error)}`, {
        cause: error,
      });
    });
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`${new URL(url).origin} answered with status ${response.status}`);
    }
    const output = new HandlerOutput();
    for await (const chunk of response.body ?? []) output.add(chunk as Uint8Array);
    const text = output.text();
    return text ? parseReply(text) : undefined;
  },
});

function fillVariables(value: string, allowed: string[]): string {
  return value.replace(/\$\{(\w+)\}|\$([A-Za-z_]\w*)/g, (_match, braced?: string, bare?: string) => {
    const name = braced ?? bare ?? '';
    const filled = allowed.includes(name) ? handlerEnvironment()[name]?.trim() : undefined;
    // Checked here, because the error that `Headers` throws would quote the secret.
    if (filled !== undefined && /^[\x20-\x7e]*$/.test(filled)) return filled;
    throw new Error(`a header uses $${name}, which must be in allowedEnvVars and set to one line of ASCII`);
  });
}
