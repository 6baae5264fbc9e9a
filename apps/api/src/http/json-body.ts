import { TickwrightError, messageOf, parseCallerJson } from '@tickwright/core';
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

/** Reads every body as JSON, whatever its Content-Type, so that a plain `curl -d` works. */
export function acceptJsonBodies(scope: FastifyInstance, parse: ParseJson = parseCallerJson): void {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', { parseAs: 'buffer' }, async (_request: FastifyRequest, bytes: Buffer) =>
    parseJsonBody(bytes, parse),
  );
}
