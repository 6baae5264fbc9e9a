import { lookup } from 'node:dns';
import { type LookupFunction, isIP } from 'node:net';
import { Agent, type RequestInit, type Response, buildConnector, fetch } from 'undici';
import { PermanentError } from '../tool-errors.ts';
import { refusedRange } from './address-rule.ts';
import { listsHost } from './http-options.ts';

/** Makes one request and follows no redirect. */
export type GuardedFetch = (url: URL, init: RequestInit) => Promise<Response>;

function refusalOf(host: string, addresses: string[]): PermanentError | null {
  const range = addresses.map(refusedRange).find(Boolean);
  if (!range) return null;
  // It names no resolved address, which would map the private network for whoever wrote the task.
  return new PermanentError(
    `${host} is a ${range} address; to allow it, list it in the runtime's http.allowHosts`,
  );
}

/** The socket gets the very addresses that were checked, so a name cannot change its answer in between. */
const lookUpPublic: LookupFunction = (host, options, done) => {
  lookup(host, options, (error, found, family) => {
    const addresses = error
      ? []
      : [found].flat().map((each) => (typeof each === 'string' ? each : each.address));
    done(error ?? refusalOf(host, addresses), found, family);
  });
};

export function guardedFetch(allowHosts: readonly string[]): GuardedFetch {
  const connectListed = buildConnector({});
  const connectPublic = buildConnector({ lookup: lookUpPublic });
  const dispatcher = new Agent({
    // The step's timeout is the only one.
    headersTimeout: 0,
    bodyTimeout: 0,
    connect: (target, done) => {
      const { hostname, protocol } = target;
      const port = Number(target.port || (protocol === 'https:' ? 443 : 80));
      if (listsHost(allowHosts, hostname, port)) return connectListed(target, done);
      // A socket looks up no literal address.
      const refusal = isIP(hostname) ? refusalOf(hostname, [hostname]) : null;
      return refusal ? done(refusal, null) : connectPublic(target, done);
    },
  });
  return (url, init) => fetch(url, { ...init, dispatcher, redirect: 'manual' });
}
