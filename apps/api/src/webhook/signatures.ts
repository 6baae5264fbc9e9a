import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { TickwrightError, messageOf } from '@tickwright/core';
import { webhookSignerOf } from '@tickwright/engine';
import type { Webhook } from 'standardwebhooks';

const HEX_SHA256 = /^[0-9a-f]{64}$/i;

/** One secret, ready for both schemes. */
export interface SigningKey {
  secret: string;
  standard: Webhook;
}

export function signingKeyOf(secret: string, field: string): SigningKey {
  return { secret, standard: webhookSignerOf(secret, field) };
}

export function headerOf(headers: IncomingHttpHeaders, name: string): string {
  return String(headers[name] ?? '');
}

/** Whether one of the signatures is the hex HMAC-SHA256 of these parts under one of the secrets. */
export function isSignedBy(
  secrets: readonly string[],
  parts: (string | Buffer)[],
  ...signatures: (string | undefined)[]
): boolean {
  const given = signatures.flatMap((hex = '') => (HEX_SHA256.test(hex) ? [Buffer.from(hex, 'hex')] : []));
  return secrets.some((secret) => {
    const expected = parts.reduce((hmac, part) => hmac.update(part), createHmac('sha256', secret)).digest();
    return given.some((signature) => timingSafeEqual(signature, expected));
  });
}

/** Undefined when one of the keys signed it. */
export function standardFault(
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
      fault = `the Standard Webhooks signature is refused: ${messageOf(error).toLowerCase()}`;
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
    fault = standard;
  }
  const signature = headerOf(headers, 'x-rewake-signature').replace(/^sha256=/i, '');
  if (
    !isSignedBy(
      keys.map(({ secret }) => secret),
      [body],
      signature,
    )
  )
    throw new TickwrightError('unauthorized', fault);
  return headerOf(headers, 'x-rewake-idempotency-key') || messageId || undefined;
}
