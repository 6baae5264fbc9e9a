import { type JsonObject, TickwrightError, isJsonObject, notFound, parseOutsideJson } from '@tickwright/core';
import type { FastifyInstance } from 'fastify';
import { parseJsonBody } from '../http/json-body.ts';
import type { Services } from '../services.ts';
import { checkSignature } from './signatures.ts';

/** Room for the other fields, and for a payload that its sender indents or escapes. */
const bodyLimitFor = (payloadBytes: number): number => 4 * payloadBytes + 16 * 1024;

function objectIn(bytes: Buffer): JsonObject {
  const body = parseJsonBody(bytes, parseOutsideJson);
  if (isJsonObject(body)) return body;
  throw new TickwrightError(
    'malformed',
    'the body is not a JSON object; send {"eventType": ..., "eventKey": ...}',
  );
}

/** Takes events from systems that have no API key. The body stays bytes until its signature is checked. */
export function webhookRoute(
  scope: FastifyInstance,
  { engine, signingKeys, webhookSources }: Services,
  done: () => void,
): void {
  // The type plays no part here, and Fastify would refuse a malformed one before the signature is checked.
  scope.addHook('onRequest', async ({ headers }) => {
    delete headers['content-type'];
  });
  scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, bytes, parsed) => {
    parsed(null, bytes);
  });
  const bodyLimit = Math.min(bodyLimitFor(engine.settings.maxEventBytes), engine.settings.maxBodyBytes);
  scope.post<{ Body?: Buffer }>('/rewake/events', { bodyLimit }, ({ body = Buffer.alloc(0), headers }) => {
    const [current, ...others] = signingKeys;
    if (!current)
      throw new TickwrightError(
        'unavailable',
        'the webhook is off; set TICKWRIGHT_WEBHOOK_SECRET on the API',
      );
    const idempotencyKey = checkSignature([current, ...others], body, headers);
    return engine.acceptWebhook(objectIn(body), idempotencyKey);
  });
  scope.post<{ Body?: Buffer; Params: { name: string } }>(
    '/webhooks/:name',
    { bodyLimit },
    async ({ body = Buffer.alloc(0), headers, params: { name } }, reply) => {
      const source = webhookSources.get(name);
      if (!source) throw notFound('webhook source', name);
      const received = source.receive({ bytes: body, headers });
      if ('answer' in received) return received.answer;
      // No header holds a line break, so this cannot be a key of the other route.
      const receipt = await engine.acceptWebhook(
        received.event,
        `${name}\n${received.id}`,
        engine.settings.deliveryIdAge,
      );
      // Slack shows the body of an answer to the user who gave the command.
      return source.scheme === 'slack' ? reply.send() : receipt;
    },
  );
  done();
}
