import { type Caller, type ErrorCode, OPERATORS, TickwrightError } from '@tickwright/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { isRead } from '../access/same-origin.ts';
import { SIGN_IN_PATH, unavailablePage } from './pages.ts';

/** Pages load from this origin alone and are never framed. bull-board needs its inline styles. */
export const PAGE_HEADERS = {
  'content-security-policy': [
    "default-src 'self'",
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "base-uri 'self'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ].join('; '),
  // Stricter, and a form's Origin header would be "null".
  'referrer-policy': 'same-origin',
};

export function sendPage(reply: FastifyReply, html: string, headers = PAGE_HEADERS): FastifyReply {
  return reply.headers(headers).type('text/html; charset=utf-8').send(html);
}

/** The code of a refusal that a person will read in a browser. */
export function refusalForPage(error: unknown, { headers }: FastifyRequest): ErrorCode | undefined {
  return error instanceof TickwrightError && headers.accept?.includes('text/html') ? error.code : undefined;
}

export function isOperator({ role }: Caller): boolean {
  return OPERATORS.some((each) => each === role);
}

export function mayChange({ role, readOnly }: Caller): boolean {
  return role === 'admin' && !readOnly;
}

/** For pages inside a guarded scope: admins do anything, viewers read, and a browser with no session signs in. */
export function reserveForOperators(scope: FastifyInstance): void {
  scope.addHook('onRequest', async (request, reply) => {
    const { caller } = request;
    if (!isOperator(caller)) throw new TickwrightError('forbidden', 'this page needs an admin or viewer key');
    if (!mayChange(caller) && !isRead(request)) {
      throw new TickwrightError(
        'forbidden',
        'a viewer or read-only key can change nothing; sign in with an admin key',
      );
    }
    reply.headers(PAGE_HEADERS);
  });

  scope.setErrorHandler((error, request, reply) => {
    const code = isRead(request) ? refusalForPage(error, request) : undefined;
    if (code === 'unavailable') return sendPage(reply.status(503), unavailablePage());
    if (code !== 'unauthorized') throw error;
    return reply.redirect(`${SIGN_IN_PATH}?next=${encodeURIComponent(request.url)}`);
  });
}
