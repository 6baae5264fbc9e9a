import { createHash, timingSafeEqual } from 'node:crypto';
import {
  type Caller,
  HOUR,
  TickwrightError,
  actingFor,
  callerOf,
  fieldError,
  toInstant,
} from '@tickwright/core';
import { type Engine, expiryInSecret } from '@tickwright/engine';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { namedOwner } from './owner-header.ts';
import { RateLimits } from './rate-limits.ts';
import { isRead, requireSameOrigin } from './same-origin.ts';
import { type Session, Sessions } from './session.ts';

declare module 'fastify' {
  interface FastifyRequest {
    /** Set on guarded routes, before the body is read. */
    caller: Caller;
  }
  interface FastifyContextConfig {
    /** Whether the request waits for something. It holds little meanwhile, and has a limit of its own. */
    staysOpen?: (request: FastifyRequest) => boolean;
  }
}

const ADMIN: Caller = { role: 'admin' };
const SHORTEST_ADMIN_KEY = 16;
/** Each node judges a session's expiry by its own clock. */
const CLOCK_MARGIN = HOUR;
const SMALL_BODY = 64 * 1024;

export const digest = (secret: string): Buffer => createHash('sha256').update(secret).digest();

const hasExpired = (secret: string): boolean => expiryInSecret(secret) <= Date.now();

/** A proxy in front may add a Basic header of its own to a browser's requests. */
export function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^Bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1];
}

/** Whether the request's body, or its response, may be megabytes. */
function mayBeLarge(request: FastifyRequest): boolean {
  const { 'content-length': length, 'transfer-encoding': encoding } = request.headers;
  return isRead(request) || encoding !== undefined || Number(length) > SMALL_BODY;
}

export async function createGate(
  engine: Engine,
  givenKey: string | undefined,
  logger: Logger,
): Promise<Gate> {
  const adminKey = givenKey?.trim() ?? '';
  if (adminKey.length < SHORTEST_ADMIN_KEY || !/^[ -~]+$/.test(adminKey)) {
    const fix = `must be one line of at least ${SHORTEST_ADMIN_KEY} ASCII characters; "openssl rand -hex 24" makes one`;
    throw fieldError('invalid_request', 'adminKey', fix);
  }
  const limits = new RateLimits(engine.settings, logger);
  return new Gate(engine, digest(adminKey), await Sessions.signedBy(adminKey), limits);
}

/** Finds out who is calling. What they may do is the engine's to decide. */
export class Gate {
  constructor(
    private readonly engine: Engine,
    private readonly adminDigest: Buffer,
    readonly sessions: Sessions,
    readonly limits: RateLimits,
  ) {}

  /** Every route of the scope then needs a key or a session. */
  guard(scope: FastifyInstance): void {
    scope.decorateRequest('caller');
    scope.addHook('onRequest', async (request, reply) => {
      reply.header('cache-control', 'no-store').header('x-content-type-options', 'nosniff');
      const caller = await this.identify(request);
      this.limits.countRequests(caller);
      request.caller = actingFor(caller, namedOwner(request));
      if (!request.routeOptions.config.staysOpen?.(request))
        await this.limits.awaitTurn(caller, mayBeLarge(request), reply.raw);
    });
  }

  /** An unknown key counts against the address that sent it. An expired one does not, since pages send those daily. */
  async holderOf(secret: string, { ip }: FastifyRequest): Promise<Caller | undefined> {
    if (timingSafeEqual(digest(secret), this.adminDigest)) return ADMIN;
    const caller = await this.engine.authenticate(secret);
    if (!caller && !hasExpired(secret)) this.limits.countFailure(ip);
    return caller;
  }

  async identify(request: FastifyRequest): Promise<Caller> {
    const secret = bearerOf(request);
    if (secret !== undefined) {
      const caller = await this.holderOf(secret, request);
      if (caller) return caller;
      if (hasExpired(secret))
        throw new TickwrightError(
          'unauthorized',
          `this key expired at ${toInstant(expiryInSecret(secret))}; get a new one`,
        );
      throw new TickwrightError(
        'unauthorized',
        'this key is unknown or was revoked; ask an admin for another',
      );
    }

    const session = this.sessions.read(request.headers.cookie, Date.now());
    const caller = session && (await this.holderOfSession(session));
    if (!caller)
      throw new TickwrightError('unauthorized', 'send an API key as "Authorization: Bearer <key>"');
    if (!isRead(request)) requireSameOrigin(request);
    return caller;
  }

  /** No copy of the request's cookie works from now on. */
  async endSession({ headers }: FastifyRequest): Promise<void> {
    const now = Date.now();
    const session = this.sessions.read(headers.cookie, now);
    if (session) await this.engine.endSession(session.id, session.expiresAt - now + CLOCK_MARGIN);
  }

  private async holderOfSession({ id, keyId }: Session): Promise<Caller | undefined> {
    if (await this.engine.hasSessionEnded(id)) return undefined;
    if (keyId === undefined) return ADMIN;
    try {
      return callerOf(await this.engine.keys.get(keyId));
    } catch (error) {
      if (error instanceof TickwrightError && error.code === 'not_found') return undefined;
      throw error;
    }
  }
}
