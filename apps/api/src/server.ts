import { maxHeaderSize } from 'node:http';
import { MINUTE } from '@tickwright/core';
import fastify, { type FastifyInstance } from 'fastify';
import { allowOrigins, shareWithOrigin } from './access/cors.ts';
import { approvalLinkRoutes } from './approval-link/routes.ts';
import { bullBoardRoutes } from './dashboard/bull-board.ts';
import { consoleRoutes } from './dashboard/console.ts';
import { signInRoutes } from './dashboard/sign-in.ts';
import { acceptJsonBodies } from './http/json-body.ts';
import { answerBrokenRequest, problemHandler, unknownRoute } from './http/problems.ts';
import { mcpRoute } from './mcp/mcp-route.ts';
import { metricsRoute } from './metrics/metrics-route.ts';
import type { Services } from './services.ts';
import { activityRoute } from './v1/activity-route.ts';
import { describeApi } from './v1/openapi.ts';
import { operationRoutes } from './v1/operation-routes.ts';
import { webhookRoute } from './webhook/webhook-route.ts';

export function buildServer(services: Services): FastifyInstance {
  const { engine, logger } = services;
  const answerWithProblem = problemHandler(logger);
  const server = fastify({
    bodyLimit: engine.settings.maxBodyBytes,
    trustProxy: engine.settings.trustedProxies ?? false,
    requestTimeout: 2 * MINUTE,
    // The schemas limit ids and owners, and say so better than the router.
    routerOptions: { maxParamLength: maxHeaderSize },
    // Fastify's own 503 is not a problem document; a request that arrives during shutdown is served.
    return503OnClosing: false,
    // No hook runs for these.
    frameworkErrors(error, request, reply) {
      shareWithOrigin(request, reply, engine.settings.corsOrigins);
      answerWithProblem(error, request, reply);
    },
    clientErrorHandler: answerBrokenRequest,
  });
  server.setErrorHandler(answerWithProblem);
  server.setNotFoundHandler(unknownRoute);
  allowOrigins(server, engine.settings.corsOrigins);
  // Only routes that check their caller first, or set a small limit, may read a body.
  server.removeAllContentTypeParsers();

  const description = describeApi();
  server.get('/openapi.json', () => description);
  server.get('/livez', () => ({ status: 'ok' }));
  server.get('/readyz', async () => {
    await engine.ping();
    return { status: 'ok' };
  });

  metricsRoute(server, services);
  void server.register(signInRoutes, services);
  void server.register(approvalLinkRoutes, services);
  void server.register(webhookRoute, services);
  void server.register(mcpRoute, services);
  void server.register(async (guarded) => {
    services.gate.guard(guarded);
    acceptJsonBodies(guarded, engine);
    operationRoutes(guarded, services);
    activityRoute(guarded, services);
    await guarded.register(bullBoardRoutes, services);
    await guarded.register(consoleRoutes);
  });
  return server;
}
