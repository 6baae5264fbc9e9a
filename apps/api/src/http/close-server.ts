import { SECOND } from '@tickwright/core';
import type { FastifyInstance } from 'fastify';

const GRACE = 5 * SECOND;
const SWEEP_INTERVAL = 50;

/** Node closes only the connections that are idle at the start; the others would stay for their keep-alive time. */
export async function closeServer(server: FastifyInstance): Promise<void> {
  const deadline = performance.now() + GRACE;
  const sweeper = setInterval(() => {
    if (performance.now() < deadline) server.server.closeIdleConnections();
    else server.server.closeAllConnections();
  }, SWEEP_INTERVAL);
  try {
    await server.close();
  } finally {
    clearInterval(sweeper);
  }
}
