import type { Socket } from 'node:net';
import { type Problem, TickwrightError, formatBytes, messageOf, quote } from '@tickwright/core';
import { troubleLog } from '@tickwright/engine';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { RateLimitedError } from '../access/rate-limits.ts';

export const PROBLEM_TYPE = 'application/problem+json';

type ErrorHandler = (error: unknown, request: FastifyRequest, reply: FastifyReply) => void;

function sendDocument(reply: FastifyReply, problem: Problem): FastifyReply {
  return reply.type(PROBLEM_TYPE).send(problem);
}

export function problemHandler(logger: Logger, send = sendDocument): ErrorHandler {
  const reportTrouble = troubleLog(logger);
  return (error, request, reply) => {
    const problem = refusalFor(error, request).toProblem();
    if (problem.status === 500) {
      const route = `${request.method} ${request.routeOptions.url ?? 'an unknown route'}`;
      reportTrouble(`${route} failed`, error instanceof Error ? error.stack : error);
    }
    if (problem.status === 503) reportTrouble('Requests are being refused', error);
    if (problem.status === 401) reply.header('www-authenticate', 'Bearer');
    if (error instanceof RateLimitedError) reply.header('retry-after', error.retryAfter);
    else if (problem.status === 503 || problem.status === 429) reply.header('retry-after', '1');
    // Fastify would hang up on an oversize body, and a client that is still sending would never read why.
    if (problem.status === 413) reply.removeHeader('connection');
    void send(reply.status(problem.status), problem);
  };
}

function refusalFor(error: unknown, request: FastifyRequest): TickwrightError {
  if (error instanceof TickwrightError) return error;
  const { statusCode = 500 } = (error ?? {}) as Partial<FastifyError>;
  if (statusCode === 413) {
    const limit = formatBytes(request.routeOptions.bodyLimit);
    return new TickwrightError('too_large', `the body is over the limit of ${limit}; send less at a time`);
  }
  if (statusCode === 415) {
    const type = quote(request.headers['content-type']);
    return new TickwrightError('malformed', `this route cannot read a body with Content-Type ${type}`);
  }
  if (statusCode < 500) return new TickwrightError('malformed', messageOf(error));
  return new TickwrightError('internal', "something went wrong in the API; the server's log has the cause");
}

export function unknownRoute({ method, url }: FastifyRequest): never {
  const path = quote(url.split('?')[0]);
  throw new TickwrightError('not_found', `there is no route ${method} ${path}; /openapi.json lists them`);
}

/** For bytes that never became a request. */
export function answerBrokenRequest(error: Error & { code?: string }, socket: Socket): void {
  if (socket.writable) {
    const code = error.code === 'HPE_HEADER_OVERFLOW' ? 'too_large' : 'malformed';
    const problem = new TickwrightError(code, `the request cannot be read: ${error.message}`).toProblem();
    const body = JSON.stringify(problem);
    const head = [
      `HTTP/1.1 ${problem.status} ${problem.title}`,
      `Content-Type: ${PROBLEM_TYPE}`,
      `Content-Length: ${Buffer.byteLength(body)}`,
      'Connection: close',
    ];
    socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
  }
  socket.destroy();
}
