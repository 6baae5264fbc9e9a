import { type JsonObject, webhookBodySchema, webhookReceiptSchema } from '@tickwright/core';
import { HEADERS } from '../mcp/mcp-route.ts';
import { type Share, header, ownerHeader, problemResponse } from './openapi-parts.ts';

const json = (schema: JsonObject): JsonObject => ({ 'application/json': { schema } });

function describeWebhook(share: Share): JsonObject {
  return {
    operationId: 'webhook.send',
    tags: ['events'],
    summary: 'Send an event, signed with the webhook secret',
    description:
      'Takes no API key. Sign with `X-Rewake-Signature`, or with the three Standard Webhooks headers.',
    security: [],
    parameters: [
      header('X-Rewake-Signature', "The body's HMAC-SHA256 in hex, with or without `sha256=`"),
      header('X-Rewake-Idempotency-Key', 'An event repeated with the same key is sent once'),
      header('webhook-id', 'Standard Webhooks; also the idempotency key'),
      header('webhook-timestamp', 'Standard Webhooks'),
      header('webhook-signature', 'Standard Webhooks'),
    ],
    requestBody: { required: true, content: json(share('webhook.send.input', webhookBodySchema, 'input')) },
    responses: {
      200: {
        description: 'The event is stored',
        content: json(share('webhook.send.output', webhookReceiptSchema, 'output')),
      },
      default: problemResponse,
    },
  };
}

function describeWebhookSource(share: Share): JsonObject {
  return {
    operationId: 'webhook.deliver',
    tags: ['events'],
    summary: 'Take a delivery from GitHub, Stripe, Slack or a Standard Webhooks sender',
    description: "Takes no API key. The sender's own signature is checked with the source's secret.",
    security: [],
    parameters: [{ name: 'name', in: 'path', required: true, schema: { type: 'string' } }],
    requestBody: { required: true, content: json({ type: 'object' }) },
    responses: {
      200: {
        description: 'The event is stored. Slack gets no body, and a handshake gets its own answer.',
        content: json(share('webhook.send.output', webhookReceiptSchema, 'output')),
      },
      default: problemResponse,
    },
  };
}

function describeMcp(): JsonObject {
  const message = json({ type: ['object', 'array'], description: 'JSON-RPC 2.0' });
  return {
    operationId: 'mcp.send',
    tags: ['mcp'],
    summary: 'The scheduling tools for models, over MCP (Streamable HTTP)',
    parameters: [
      ownerHeader,
      header(HEADERS.runtime, 'The runtime that tasks are registered on'),
      header(HEADERS.timezone, 'The default zone of a schedule'),
    ],
    requestBody: { required: true, content: message },
    responses: {
      200: {
        description: 'The reply',
        content: { ...message, 'text/event-stream': { schema: { type: 'string' } } },
      },
      202: { description: 'A notification was accepted' },
      default: problemResponse,
    },
  };
}

function describeMetrics(): JsonObject {
  return {
    operationId: 'metrics.scrape',
    tags: ['metrics'],
    summary: "The store's metrics, for Prometheus",
    description: 'Roles: admin, viewer.',
    responses: {
      200: {
        description: "Prometheus's text format",
        content: { 'text/plain': { schema: { type: 'string' } } },
      },
      default: problemResponse,
    },
  };
}

/** The routes outside /v1, which no operation defines. */
export function describeOtherRoutes(share: Share): Record<string, JsonObject> {
  return {
    '/rewake/events': { post: describeWebhook(share) },
    '/webhooks/{name}': { post: describeWebhookSource(share) },
    '/mcp': { post: describeMcp() },
    '/metrics': { get: describeMetrics() },
  };
}
