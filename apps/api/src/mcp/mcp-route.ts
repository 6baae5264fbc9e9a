import { isIP } from 'node:net';
import { TickwrightError, fieldError } from '@tickwright/core';
import { surfaceFor, troubleLog } from '@tickwright/engine';
import { type OptionNames, bind, serveOverHttp } from '@tickwright/mcp/server';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { OWNER_HEADER } from '../access/owner-header.ts';
import { acceptJsonBodies } from '../http/json-body.ts';
import type { Services } from '../services.ts';

export const HEADERS: OptionNames = {
  owner: OWNER_HEADER,
  runtime: 'Tickwright-Runtime',
  timezone: 'Tickwright-Timezone',
};

/** MCP over HTTP, in a scope of its own, so that a foreign page is refused before any key is tried. */
export async function mcpRoute(scope: FastifyInstance, { engine, gate, logger }: Services): Promise<void> {
  const reportTrouble = troubleLog(logger);
  const publicOrigin = new URL(engine.settings.publicUrl).origin;
  scope.addHook('onRequest', async (request) => refuseForeignOrigin(request, publicOrigin));
  gate.guard(scope);
  // The tools refuse a long number themselves, in a reply that the model gets to see.
  acceptJsonBodies(scope, engine, JSON.parse);
  scope.route({
    method: ['POST', 'GET', 'DELETE'],
    url: '/mcp',
    onRequest: requireBearer,
    async handler(request, reply) {
      if (Array.isArray(request.body)) gate.limits.countBatch(request.caller, request.body.length);
      const options = {
        runtime: asciiHeader(request, HEADERS.runtime),
        timezone: asciiHeader(request, HEADERS.timezone),
      };
      const binding = await bind(surfaceFor(engine, request.caller), options, HEADERS);
      // The SDK writes the response itself, so it needs the headers that the guard has set.
      for (const [name, value = ''] of Object.entries(reply.getHeaders())) reply.raw.setHeader(name, value);
      reply.hijack();
      const exchange = { request: request.raw, response: reply.raw, body: request.body };
      await serveOverHttp(binding, exchange, (error) => {
        reportTrouble('an MCP call failed', error);
      });
    },
  });
}

/** Under DNS rebinding a foreign page's `Origin` agrees with `Host`, so that counts only where no DNS is involved. */
function refuseForeignOrigin({ headers: { origin, host } }: FastifyRequest, publicOrigin: string): void {
  if (origin === undefined || origin === publicOrigin) return;
  const page = URL.canParse(origin) ? new URL(origin) : undefined;
  const needsNoDns =
    page?.hostname === 'localhost' || isIP(page?.hostname.replace(/^\[|\]$/g, '') ?? '') !== 0;
  if (needsNoDns && page?.host === host) return;
  throw new TickwrightError(
    'forbidden',
    '/mcp takes no request from a page of another origin; send no Origin header, or that of TICKWRIGHT_PUBLIC_URL',
  );
}

/** A session's cookie travels with whatever a browser sends, so it must not let a page act as a model. */
async function requireBearer({ headers }: FastifyRequest): Promise<void> {
  if (/^Bearer /i.test(headers.authorization ?? '')) return;
  throw new TickwrightError('unauthorized', '/mcp takes only an API key, as "Authorization: Bearer <key>"');
}

function asciiHeader({ headers }: FastifyRequest, name: string): string | undefined {
  const value = headers[name.toLowerCase()]?.toString();
  // Other bytes have no agreed encoding in a header, and a guess could name another runtime.
  if (value === undefined || /^[ -~]*$/.test(value)) return value;
  throw fieldError('invalid_request', name, 'takes only ASCII text');
}
