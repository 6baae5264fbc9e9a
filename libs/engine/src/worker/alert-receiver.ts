import { fieldError, messageOf, parseInput } from '@tickwright/core';
import { webUrlSchema } from '@tickwright/runtime';
import { Webhook } from 'standardwebhooks';
import { z } from 'zod';

export interface AlertOptions {
  url: string;
  /** `whsec_` and base64, or any text of 16 characters or more. */
  secret: string;
}

const optionsSchema = z.strictObject({ url: webUrlSchema, secret: z.string() });

/** Where alerts go. Its errors never name the URL's path, which is often a secret too. */
export class Receiver {
  readonly #url: string;
  readonly #signer: Webhook;

  constructor(options: AlertOptions) {
    const { url, secret } = parseInput(optionsSchema, options, ['alerts']);
    this.#url = url;
    this.#signer = webhookSignerOf(secret, 'alerts.secret');
  }

  /** Resolves to why the message was not accepted, or to undefined if it was. */
  async post(id: string, body: string, signal: AbortSignal): Promise<string | undefined> {
    const sentAt = new Date();
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
      'webhook-signature': this.#signer.sign(id, sentAt, body),
    };
    try {
      // A redirect would carry the message to an address that nobody configured.
      const response = await fetch(this.#url, { method: 'POST', headers, body, signal, redirect: 'manual' });
      await response.body?.cancel();
      return response.ok ? undefined : `status ${response.status}`;
    } catch (error) {
      return messageOf((error as Error).cause ?? error);
    }
  }
}

const SHORTEST_SECRET = 16;

/** Standard Webhooks writes its secrets as `whsec_` and base64. Any other secret is its own bytes. */
export function webhookSignerOf(secret: string, field: string): Webhook {
  if (secret.length < SHORTEST_SECRET)
    throw fieldError('invalid_request', field, `a secret needs at least ${SHORTEST_SECRET} characters`);
  if (!secret.startsWith('whsec_')) return new Webhook(Buffer.from(secret), { format: 'raw' });
  try {
    return new Webhook(secret);
  } catch {
    throw fieldError('invalid_request', field, 'a secret that starts with whsec_ must go on in base64');
  }
}
