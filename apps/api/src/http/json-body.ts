import {
  type Caller,
  TickwrightError,
  formatBytes,
  messageOf,
  ownerOf,
  parseCallerJson,
} from '@tickwright/core';
import type { Engine } from '@tickwright/engine';
import type { FastifyInstance, FastifyRequest } from 'fastify';

type ParseJson = (text: string) => unknown;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Undefined for an empty body. `JSON.parse` keeps a `__proto__` key as ordinary data, where Fastify's parser refuses it. */
export function parseJsonBody(bytes: Buffer, parse: ParseJson): unknown {
  try {
    const text = utf8.decode(bytes);
    return text.trim() === '' ? undefined : parse(text);
  } catch (error) {
    if (error instanceof TickwrightError) throw error;
    throw new TickwrightError('malformed', `the body is not JSON in UTF-8: ${messageOf(error)}`);
  }
}

/** Parsing cannot be interrupted, so an owner's key may send less than the others, and it goes in that owner's turn. */
function parseInTurn(
  { settings, timeShare }: Engine,
  caller: Caller,
  bytes: Buffer,
  parse: ParseJson,
): unknown {
  if (caller.role === 'owner' && bytes.length > settings.ownerBodyBytes) {
    const limit = formatBytes(settings.ownerBodyBytes);
    throw new TickwrightError(
      'too_large',
      `the body is ${bytes.length} bytes, over the limit of ${limit} for an owner's key; send several requests`,
    );
  }
  return timeShare.run(ownerOf(caller), () => parseJsonBody(bytes, parse));
}

/** Reads every body as JSON, whatever its Content-Type, so that a plain `curl -d` works. */
export function acceptJsonBodies(
  scope: FastifyInstance,
  engine: Engine,
  parse: ParseJson = parseCallerJson,
): void {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', { parseAs: 'buffer' }, async ({ caller }: FastifyRequest, bytes: Buffer) =>
    parseInTurn(engine, caller, bytes, parse),
  );
}
