import type { FastifyInstance, FastifyRequest } from 'fastify';

/** The scope's routes get a form's fields as `URLSearchParams`. Each must set a small `bodyLimit`. */
export function acceptFormBodies(scope: FastifyInstance): void {
  scope.addContentTypeParser(
    'application/x-www-form-urlencoded',
    { parseAs: 'string' },
    (_request: FastifyRequest, body: string) => Promise.resolve(new URLSearchParams(body)),
  );
}
