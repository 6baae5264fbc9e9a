import { TickwrightError, messageOf } from '@tickwright/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/**
 * Reads every body as JSON, whatever its Content-Type, so that a plain `curl -d` works.
 * `JSON.parse` keeps a `__proto__` key as ordinary data, where Fastify's parser refuses it.
 */
export function acceptJsonBodies(scope: FastifyInstance): void {
  scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_request: FastifyRequest, bytes: Buffer, done) => {
    let body: unknown;
    try {
      const text = utf8.decode(bytes);
      body = text.trim() === '' ? undefined : JSON.parse(text);
    } catch (error) {
      done(new TickwrightError('malformed', `the body is not JSON in UTF-8: ${messageOf(error)}`));
      return;
    }
    done(null, body);
  });
}
