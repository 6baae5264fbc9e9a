import { type Operation, allOperations, pathParamsOf, waitOf } from '@tickwright/core';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Services } from '../services.ts';
import { inputReader } from './read-input.ts';

interface OperationRequest {
  Params: Record<string, string>;
  Headers: { 'idempotency-key'?: string };
}

export function operationRoutes(scope: FastifyInstance, { engine, gate }: Services): void {
  for (const operation of allOperations) {
    const paramNames = pathParamsOf(operation);
    const readInput = inputReader(operation);
    const staysOpen = ({ query }: FastifyRequest): boolean => waitOf(operation, { ...(query as object) }) > 0;
    scope.route<OperationRequest>({
      method: operation.method,
      url: operation.path,
      config: { staysOpen },
      async handler(request, reply) {
        const call = {
          operation,
          params: paramNames.map((name) => request.params[name] ?? ''),
          input: readInput(request),
          idempotencyKey: operation.method === 'POST' ? request.headers['idempotency-key'] : undefined,
        };
        const output = await engine.call(call, request.caller);
        if (staysOpen(request)) await gate.limits.awaitTurn(request.caller, true, reply.raw);
        reply.status(statusOf(operation, output));
        return output;
      },
    });
  }
}

function statusOf({ status }: Operation, output: unknown): number {
  const { change = 'created', dryRun } = output as { change?: string; dryRun?: boolean };
  return status === 201 && (dryRun || change !== 'created') ? 200 : (status ?? 200);
}
