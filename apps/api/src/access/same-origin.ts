import { TickwrightError } from '@tickwright/core';
import type { FastifyRequest } from 'fastify';

export function isRead({ method }: FastifyRequest): boolean {
  return method === 'GET' || method === 'HEAD';
}

/** SameSite is not enough: another port or a sibling subdomain counts as the same site. */
export function requireSameOrigin({ headers }: FastifyRequest): void {
  const { origin, host, 'sec-fetch-site': site } = headers;
  // Browsers leave Sec-Fetch-Site out over plain HTTP. A write with neither header is from no browser.
  const isOurs = site
    ? site === 'same-origin'
    : origin === undefined || (URL.canParse(origin) && new URL(origin).host === host);
  if (!isOurs) throw new TickwrightError('forbidden', 'a page from another origin may not make this request');
}
