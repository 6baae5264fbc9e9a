import { HOUR, SECOND, TickwrightError, quote } from '@tickwright/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';

// Lets pages of the listed origins call /v1 with a key. Access-Control-Allow-Credentials is never sent, so a browser
// shows them no answer to a request that carried the console's cookie.

const PREFLIGHT_HEADERS = {
  'access-control-allow-methods': 'GET, POST, PUT, PATCH, DELETE',
  'access-control-max-age': (2 * HOUR) / SECOND,
};

const isForApi = ({ url }: FastifyRequest): boolean => url.startsWith('/v1/');

/** Says whether the request's page may read the answer. Node's own response takes the headers, so a stream has them too. */
export function shareWithOrigin(
  request: FastifyRequest,
  { raw }: FastifyReply,
  origins: string[] = [],
): boolean {
  if (origins.length === 0 || !isForApi(request)) return false;
  const { origin = '' } = request.headers;
  const allowed = origins.find((each) => each === origin || each === '*');
  raw.setHeader('vary', 'Origin');
  if (allowed === undefined) return false;
  raw.setHeader('access-control-allow-origin', allowed);
  raw.setHeader('access-control-expose-headers', 'Retry-After');
  return true;
}

export function allowOrigins(server: FastifyInstance, origins: string[] | undefined): void {
  server.addHook('onRequest', async (request, reply) => {
    const isAllowed = shareWithOrigin(request, reply, origins);
    const { origin, 'access-control-request-headers': asked = '' } = request.headers;
    if (request.method !== 'OPTIONS' || origin === undefined || !isForApi(request)) return;
    if (!isAllowed)
      throw new TickwrightError(
        'forbidden',
        `a page of ${quote(origin)} may not call this API; add it to TICKWRIGHT_CORS_ORIGINS`,
      );
    return reply
      .status(204)
      .headers({ ...PREFLIGHT_HEADERS, 'access-control-allow-headers': asked })
      .send();
  });
}
