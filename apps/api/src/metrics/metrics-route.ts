import { MINUTE, TickwrightError } from '@tickwright/core';
import { METRICS_TYPE } from '@tickwright/engine';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { bearerOf, digest } from '../access/gate.ts';
import { isOperator } from '../dashboard/page-policy.ts';
import type { Services } from '../services.ts';

const SCRAPER_KNOWN_FOR = 5 * MINUTE;

/**
 * A viewer's key is checked in Redis, and a scrape matters most when Redis is away. So during an outage a key that
 * keeps scraping stays good for this one route, which then shows nothing of the store.
 */
export function metricsRoute(server: FastifyInstance, { engine, gate }: Services): void {
  const lastScrapes = new Map<string, number>();

  async function admit(request: FastifyRequest): Promise<void> {
    const secret = bearerOf(request);
    const scraper = secret && digest(secret).toString('hex');
    for (const [each, at] of lastScrapes)
      if (performance.now() - at > SCRAPER_KNOWN_FOR) lastScrapes.delete(each);
    try {
      const caller = await gate.identify(request);
      gate.limits.countRequests(caller);
      if (!isOperator(caller))
        throw new TickwrightError('forbidden', '/metrics needs an admin or viewer key');
    } catch (error) {
      const isOutage = error instanceof TickwrightError && error.code === 'unavailable';
      if (scraper && !isOutage) lastScrapes.delete(scraper);
      if (!scraper || !lastScrapes.has(scraper)) throw error;
    }
    if (scraper) lastScrapes.set(scraper, performance.now());
  }

  server.get('/metrics', { onRequest: admit }, async (_request, reply) => {
    const text = await engine.metrics();
    return reply.header('cache-control', 'no-store').type(METRICS_TYPE).send(text);
  });
}
