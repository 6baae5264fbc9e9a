import { parseInput, positiveDurationSchema, toMillis } from '@tickwright/core';
import { z } from 'zod';

/** The part of a `Response` that the client reads. */
export interface FetchReply extends Pick<Response, 'ok' | 'status' | 'text' | 'body'> {
  headers: { get(name: string): string | null };
}

/** The part of `fetch` that the client calls. */
export type Fetch = (
  url: string,
  init: {
    method: string;
    headers: Record<string, string>;
    body?: string;
    redirect: 'manual';
    signal: AbortSignal;
  },
) => Promise<FetchReply>;

export interface ClientOptions {
  /** Default: `TICKWRIGHT_URL`, the page's origin in a browser, else `http://127.0.0.1:7420`. */
  url?: string;
  /** Default: `TICKWRIGHT_KEY`. A browser that has signed in needs none. */
  key?: string;
  /** How long each attempt may take. Default `30s`. */
  timeout?: string;
  /** Further attempts after a network error, a 429 or a 503. Default 3. */
  retries?: number;
  fetch?: Fetch;
}

export const LONGEST_TIMER = 2 ** 31 - 1;

// No message quotes the URL or the key: either may hold a secret.
const optionsSchema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, abort: true, error: 'must be an address such as "http://127.0.0.1:7420"' })
    .refine((url) => !/[@?#]/.test(url), 'must hold no user name, password, query or fragment')
    .transform((url) => url.replace(/\/$/, '')),
  key: z
    .string()
    .trim()
    .regex(/^[ -~]+$/, 'must be one line of ASCII text, and not empty')
    .optional(),
  timeout: positiveDurationSchema
    .transform((timeout) => Math.min(toMillis(timeout), LONGEST_TIMER))
    .prefault('30s'),
  retries: z.int().min(0).max(100).default(3),
  fetch: z.custom<Fetch>((value) => typeof value === 'function', 'must be a function').optional(),
});

export type Connection = z.output<typeof optionsSchema>;

interface Host {
  process?: { env?: Record<string, string | undefined> };
  location?: { origin: string };
}

export function resolveOptions(options: ClientOptions): Connection {
  const { process, location } = globalThis as Host;
  const variable = (name: string): string | undefined => {
    const value = process?.env?.[name]?.trim();
    return value === '' ? undefined : value;
  };
  return parseInput(optionsSchema, {
    ...options,
    url: options.url ?? variable('TICKWRIGHT_URL') ?? location?.origin ?? 'http://127.0.0.1:7420',
    key: options.key ?? variable('TICKWRIGHT_KEY'),
  });
}
