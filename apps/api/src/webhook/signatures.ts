import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { TickwrightError, messageOf } from '@tickwright/core';
import { webhookSignerOf } from '@tickwright/engine';
import type { Webhook } from 'standardwebhooks';

const HEX_SIGNATURE = /^(?:sha256=)?([0-9a-f]{64})$/i;

/** One secret, ready for both schemes. */
export interface SigningKey {
  secret: string;
  standard: Webhook;
}

export function signingKeyOf(secret: string): SigningKey {
  return { secret, standard: webhookSignerOf(secret, 'webhookSecrets') };
}

function headerOf(headers: IncomingHttpHeaders, name: string): string {
  return String(headers[name] ?? '');
}

function hasHexSignature(keys: readonly SigningKey[], body: Buffer, header: string): boolean {
  const hex = HEX_SIGNATURE.exec(header)?.[1];
  if (hex === undefined) return false;
  const given = Buffer.from(hex, 'hex');
  return keys.some(({ secret }) =>
    timingSafeEqual(given, createHmac('sha256', secret).update(body).digest()),
  );
}

/** Undefined when one of the keys signed it. */
function standardFault(
  keys: readonly SigningKey[],
  body: Buffer,
  headers: IncomingHttpHeaders,
): string | undefined {
  let fault;
  for (const { standard } of keys) {
    try {
      standard.verify(body, headers as Record<string, string>, { jsonParse: false });
      return undefined;
    } catch (error) {
      fault = messageOf(error).toLowerCase();
    }
  }
  return fault;
}

/** Refuses bytes that none of the keys signed. Returns the key by which a repeat of the request is known, if any. */
export function checkSignature(
  keys: readonly [SigningKey, ...SigningKey[]],
  body: Buffer,
  headers: IncomingHttpHeaders,
): string | undefined {
  const messageId = headerOf(headers, 'webhook-id');
  let fault = 'X-Rewake-Signature must be the hex HMAC-SHA256 of the exact bytes of the body';
  if (headers['webhook-signature'] !== undefined) {
    const standard = standardFault(keys, body, headers);
    // The signed id, so that a replay cannot pass as new under a header that anyone can add.
    if (standard === undefined) return messageId;
    fault = `the Standard Webhooks signature is refused: ${standard}`;
  }
  if (!hasHexSignature(keys, body, headerOf(headers, 'x-rewake-signature')))
    throw new TickwrightError('unauthorized', fault);
  return headerOf(headers, 'x-rewake-idempotency-key') || messageId || undefined;
}
