import { createHmac, randomUUID, scrypt, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import { HOUR, SECOND } from '@tickwright/core';
import { parseCookie, stringifySetCookie } from 'cookie';

const COOKIE = 'tickwright_session';
const LIFETIME = 12 * HOUR;
const ATTRIBUTES = { path: '/', httpOnly: true, sameSite: 'strict' } as const;
const TOKEN = /^(?<claim>(?<id>[\w-]+)\.(?<keyId>[\w-]*)\.(?<expiry>\d{1,15}))\.(?<signature>[0-9a-f]{64})$/;

export interface Session {
  id: string;
  expiresAt: number;
  /** Absent for the admin key of the API's own settings. */
  keyId?: string;
}

export const SIGNED_OUT_COOKIE = stringifySetCookie(COOKIE, '', { ...ATTRIBUTES, maxAge: 0 });

/**
 * A session is an id, a key's id and an expiry, signed with a secret derived from the admin key.
 * Signing in stores nothing, so every node accepts it and it works while Redis is full.
 */
export class Sessions {
  private constructor(private readonly secret: Buffer) {}

  /** A slow derivation, since any viewer could test guesses of the admin key against their own cookie. */
  static async signedBy(adminKey: string): Promise<Sessions> {
    return new Sessions((await promisify(scrypt)(adminKey, COOKIE, 32)) as Buffer);
  }

  /** The value of a Set-Cookie header. */
  issue({ keyId = '' }: Pick<Session, 'keyId'>, { now, secure }: { now: number; secure: boolean }): string {
    const claim = `${randomUUID()}.${keyId}.${now + LIFETIME}`;
    const token = `${claim}.${this.sign(claim).toString('hex')}`;
    return stringifySetCookie(COOKIE, token, { ...ATTRIBUTES, secure, maxAge: LIFETIME / SECOND });
  }

  read(cookieHeader: string | undefined, now: number): Session | undefined {
    const token = parseCookie(cookieHeader ?? '')[COOKIE] ?? '';
    const { claim, id = '', keyId, expiry, signature } = TOKEN.exec(token)?.groups ?? {};
    if (!claim || !signature || Number(expiry) <= now) return undefined;
    if (!timingSafeEqual(this.sign(claim), Buffer.from(signature, 'hex'))) return undefined;
    return { id, expiresAt: Number(expiry), keyId: keyId === '' ? undefined : keyId };
  }

  private sign(claim: string): Buffer {
    return createHmac('sha256', this.secret).update(claim).digest();
  }
}
