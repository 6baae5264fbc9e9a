import type { FastifyInstance } from 'fastify';
import { RateLimitedError } from '../access/rate-limits.ts';
import { requireSameOrigin } from '../access/same-origin.ts';
import { SIGNED_OUT_COOKIE } from '../access/session.ts';
import { acceptFormBodies } from '../http/form-body.ts';
import type { Services } from '../services.ts';
import { CONSOLE_PATH } from './console.ts';
import { isOperator, refusalForPage, sendPage } from './page-policy.ts';
import { SIGN_IN_PATH, SIGN_OUT_PATH, notSignedOutPage, signInPage, signOutPage } from './pages.ts';

const FORM = { bodyLimit: 4096 };
const SEE_OTHER = 303;

interface SignIn {
  Querystring: { next?: unknown };
  Body: URLSearchParams | undefined;
}

export function signInRoutes(scope: FastifyInstance, { gate }: Services, done: () => void): void {
  acceptFormBodies(scope);

  scope.setErrorHandler((error, request, reply) => {
    const code = refusalForPage(error, request);
    if (code === 'unavailable') {
      const isLeaving = request.routeOptions.url === SIGN_OUT_PATH;
      return sendPage(reply.status(503), isLeaving ? notSignedOutPage() : signInPage(code));
    }
    if (!code || !(error instanceof RateLimitedError)) throw error;
    return sendPage(reply.status(429).header('retry-after', error.retryAfter), signInPage('rate_limited'));
  });

  scope.get('/', (_request, reply) => reply.redirect(CONSOLE_PATH));
  scope.get(SIGN_IN_PATH, (_request, reply) => sendPage(reply, signInPage()));
  scope.get(SIGN_OUT_PATH, (_request, reply) => sendPage(reply, signOutPage()));

  scope.post<SignIn>(SIGN_IN_PATH, FORM, async (request, reply) => {
    requireSameOrigin(request);
    const caller = await gate.holderOf(request.body?.get('key')?.trim() ?? '', request);
    if (!caller) return sendPage(reply.status(401), signInPage('unauthorized'));
    if (!isOperator(caller)) return sendPage(reply.status(403), signInPage('forbidden'));
    // The browser's own word for the scheme holds behind a proxy that ends TLS.
    const secure = request.headers.origin?.startsWith('https:') ?? false;
    reply.header('set-cookie', gate.sessions.issue(caller, { now: Date.now(), secure }));
    return reply.redirect(localPath(request.query.next) ?? CONSOLE_PATH, SEE_OTHER);
  });

  scope.post(SIGN_OUT_PATH, FORM, async (request, reply) => {
    requireSameOrigin(request);
    await gate.endSession(request);
    return reply.header('set-cookie', SIGNED_OUT_COOKIE).redirect(SIGN_IN_PATH, SEE_OTHER);
  });
  done();
}

/** A browser reads "//host" and "/\host" as another site. */
function localPath(next: unknown): string | undefined {
  return typeof next === 'string' && /^\/\w[!-~]*$/.test(next) ? next : undefined;
}
