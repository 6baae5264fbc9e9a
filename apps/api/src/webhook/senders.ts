import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import {
  type JsonObject,
  MINUTE,
  SECOND,
  TickwrightError,
  isJsonObject,
  parseOutsideJson,
} from '@tickwright/core';
import { parseJsonBody } from '../http/json-body.ts';
import { headerOf, isSignedBy, signingKeyOf, standardFault } from './signatures.ts';

// How each sender signs, encodes and identifies a delivery.

export const SCHEMES = ['github', 'stripe', 'slack', 'standard'] as const;

export interface Delivery {
  bytes: Buffer;
  headers: IncomingHttpHeaders;
}

interface Sender {
  /** Gives the check of a delivery, which says what is wrong with its signature, if anything is. */
  verifier(secrets: string[]): (delivery: Delivery) => string | undefined;
  read(bytes: Buffer): JsonObject;
  /** The answer to a delivery that only tests the address. */
  handshake?(body: JsonObject, delivery: Delivery): JsonObject | undefined;
  /** The same for a redelivery. */
  idOf(body: JsonObject, delivery: Delivery): unknown;
}

const TOLERANCE = 5 * MINUTE;

function ageOf(seconds: string): number {
  return /^\d+$/.test(seconds) ? Date.now() - Number(seconds) * SECOND : Infinity;
}

function readJson(bytes: Buffer): JsonObject {
  const body = parseJsonBody(bytes, parseOutsideJson);
  if (isJsonObject(body)) return body;
  throw new TickwrightError('malformed', 'the body is not a JSON object');
}

/** A form either has the JSON in its `payload` field, or is itself the data, as a Slack command is. */
function readJsonOrForm(bytes: Buffer): JsonObject {
  if (!/^\w+=/.test(bytes.toString('latin1', 0, 100))) return readJson(bytes);
  const fields = Object.fromEntries(new URLSearchParams(bytes.toString()));
  return fields.payload === undefined ? fields : readJson(Buffer.from(fields.payload));
}

export const SENDERS: Record<(typeof SCHEMES)[number], Sender> = {
  github: {
    verifier:
      (secrets) =>
      ({ bytes, headers }) =>
        isSignedBy(secrets, [bytes], /^sha256=(.*)/.exec(headerOf(headers, 'x-hub-signature-256'))?.[1])
          ? undefined
          : "X-Hub-Signature-256 is missing, or was not made with this source's secret",
    read: readJsonOrForm,
    handshake: (_body, { headers }) => (headers['x-github-event'] === 'ping' ? {} : undefined),
    idOf: (_body, { headers }) => headers['x-github-delivery'],
  },
  stripe: {
    verifier:
      (secrets) =>
      ({ bytes, headers }) => {
        const elements = headerOf(headers, 'stripe-signature').split(',');
        const valuesOf = (prefix: string): string[] =>
          elements.flatMap((each) => (each.startsWith(prefix) ? each.slice(prefix.length) : []));
        const [timestamp = ''] = valuesOf('t=');
        // While a secret is being rolled, there is a signature for each.
        if (!isSignedBy(secrets, [`${timestamp}.`, bytes], ...valuesOf('v1=')))
          return "Stripe-Signature is missing, or has no v1 made with this source's secret";
        return ageOf(timestamp) > TOLERANCE ? 'Stripe-Signature is over five minutes old' : undefined;
      },
    read: readJson,
    idOf: ({ id }) => id,
  },
  slack: {
    verifier:
      (secrets) =>
      ({ bytes, headers }) => {
        const timestamp = headerOf(headers, 'x-slack-request-timestamp');
        const signature = /^v0=(.*)/.exec(headerOf(headers, 'x-slack-signature'))?.[1];
        if (!isSignedBy(secrets, [`v0:${timestamp}:`, bytes], signature))
          return "X-Slack-Signature is missing, or was not made with this source's secret";
        return Math.abs(ageOf(timestamp)) > TOLERANCE
          ? "X-Slack-Request-Timestamp is over five minutes from the API's clock"
          : undefined;
      },
    read: readJsonOrForm,
    handshake: ({ type, challenge, ssl_check: sslCheck }) =>
      type === 'url_verification' ? { challenge } : sslCheck === undefined ? undefined : {},
    idOf: (body) => body.event_id ?? body.trigger_id,
  },
  standard: {
    verifier(secrets) {
      const keys = secrets.map((secret) => signingKeyOf(secret, 'secret'));
      return ({ bytes, headers }) => standardFault(keys, bytes, headers);
    },
    read: readJson,
    idOf: (_body, { headers }) => headers['webhook-id'],
  },
};

/** A delivery that has no id is known by its bytes. */
export function deliveryIdOf(sender: Sender, body: JsonObject, delivery: Delivery): string {
  const id = sender.idOf(body, delivery);
  return typeof id === 'string' && id ? id : createHash('sha256').update(delivery.bytes).digest('hex');
}
