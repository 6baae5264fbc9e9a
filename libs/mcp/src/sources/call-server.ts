import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client';
import { SECOND, messageOf } from '@tickwright/core';
import {
  LONGEST_TIMEOUT,
  OutcomeUnknownError,
  PermanentError,
  RetryAfterError,
  type SourceCall,
  concealSettings,
} from '@tickwright/runtime';
import type { Connection } from './connection.ts';
import { type Access, RejectedError, withCredential } from './credential.ts';
import { CUT_OFF } from './http-transport.ts';
import { markLongIntegers } from './long-numbers.ts';
import type { Session } from './session.ts';

const OWN_SESSION_TIMEOUT = 10 * SECOND;

const NEVER_ACCEPTED = new Set<number>([ProtocolErrorCode.InvalidParams, ProtocolErrorCode.MethodNotFound]);

export async function callServer(connection: Connection, call: SourceCall): Promise<unknown> {
  const [{ server }, { keyring }] = [connection, call];
  concealSettings(server, keyring);
  return withCredential(server, { keyring, lookUp: 'require' }, (access) =>
    callWith(access, connection, call),
  );
}

async function callWith(access: Access, connection: Connection, call: SourceCall): Promise<unknown> {
  const { tool: name, input, signal, onSend } = call;
  const session = await sessionFor(connection, access);
  // Without the output schema: the SDK would report a call that had its effect as one with bad params.
  const { inputSchema = { type: 'object' as const } } = connection.definitions.get(name) ?? {};
  const options = { signal, timeout: LONGEST_TIMEOUT, toolDefinition: { name, inputSchema } };
  const params = { name, arguments: markLongIntegers(inputSchema, input) };
  onSend?.();
  const result = await session
    .use((client) => client.callTool(params, options))
    .catch((error: unknown) => {
      // The server has forgotten the session, or no longer takes its credential.
      if (error instanceof SdkHttpError && [400, 401, 404].includes(error.status))
        session.retire(session.reasonOf(error));
      throw explainFailure(`the MCP server ${connection.name}: ${session.reasonOf(error)}`, error, session);
    })
    .finally(() => access.credential && session.retire('its call has ended'));
  return outputOf(result);
}

/** A call with a credential gets a session of its own, so nothing of one owner's can reach another. */
async function sessionFor(connection: Connection, access: Access): Promise<Session> {
  try {
    return await (access.credential
      ? connection.open(access, OWN_SESSION_TIMEOUT)
      : connection.awaitSession());
  } catch (error) {
    const message = `the MCP server ${connection.name} is out of reach, so the call was not sent: ${messageOf(error)}`;
    if (error instanceof RejectedError) throw new RejectedError(message);
    // It gets no cause, since a broken connection there would make the outcome unknown.
    throw error instanceof RetryAfterError
      ? new RetryAfterError(message, `${error.delayMs}ms`)
      : new Error(message);
  }
}

/** The outcome is unknown unless the failure shows that the server did not act. */
function explainFailure(message: string, error: unknown, session: Session): Error {
  if (error instanceof ProtocolError && error.code !== CUT_OFF) {
    return NEVER_ACCEPTED.has(error.code) ? new PermanentError(message) : new Error(message);
  }
  if (error instanceof SdkHttpError && (error.status < 500 || error.status === 503))
    return session.refusal(message);
  // The executor tells from the cause whether the connection ever opened.
  if (error instanceof TypeError && error.message === 'fetch failed')
    return new Error(message, { cause: error });
  return new OutcomeUnknownError(message);
}

/** A step's output: the structured content, else the text, else the content blocks as they came. */
function outputOf({ content, structuredContent, isError }: CallToolResult): unknown {
  const texts = content.flatMap((block) => (block.type === 'text' ? [block.text] : []));
  if (isError) {
    throw new Error(
      texts.join('\n') || `the tool reported an error: ${JSON.stringify(structuredContent ?? content)}`,
    );
  }
  if (structuredContent !== undefined) return structuredContent;
  return texts.length === content.length ? texts.join('\n') : content;
}
