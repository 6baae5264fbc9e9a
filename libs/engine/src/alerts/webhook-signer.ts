import { fieldError } from '@tickwright/core';
import { Webhook } from 'standardwebhooks';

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
