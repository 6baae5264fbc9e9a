import { fileURLToPath } from 'node:url';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';
import { reserveForOperators } from './page-policy.ts';

export const CONSOLE_PATH = '/console';

/** The build puts the console beside this file's chunk. Run from source, the API serves the last build. */
const FILES = new URL(
  import.meta.url.endsWith('.ts') ? '../../../../dist/console' : './console',
  import.meta.url,
);

/** Stricter than bull-board's: nothing inline, and no string ever becomes markup. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

export async function consoleRoutes(scope: FastifyInstance): Promise<void> {
  reserveForOperators(scope);
  scope.addHook('onRequest', async (_request, reply) => {
    reply.header('content-security-policy', POLICY);
  });
  await scope.register(fastifyStatic, {
    root: fileURLToPath(FILES),
    prefix: `${CONSOLE_PATH}/assets/`,
    index: false,
    cacheControl: false,
  });
  // The page reads its own address, so every deep link gets the same file.
  for (const path of [CONSOLE_PATH, `${CONSOLE_PATH}/*`])
    scope.get(path, (_request, reply) => reply.sendFile('index.html'));
}
