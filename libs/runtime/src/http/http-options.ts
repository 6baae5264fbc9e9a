import { z } from 'zod';
import { type LimitOptions, toolLimitFields } from '../tool-limit.ts';

export interface HttpOptions extends LimitOptions {
  /** Hosts that may be reached whatever their address: `wiki.internal`, or `127.0.0.1:8080` for one port. */
  allowHosts?: string[];
  /** After decompression. Default 1 MiB. */
  maxResponseBytes?: number;
  /** Default 5. */
  maxRedirects?: number;
}

const HOST = /^([^\s/\\?#@*:[\]]+|\[[\da-f:.]+\])(?::(\d+))?$/i;

const hostSchema = z
  .string()
  .refine(
    (text) => HOST.test(text) && URL.canParse(`http://${text}`),
    'must be a host with an optional port, such as "wiki.internal" or "[::1]:8080", with no scheme, path or wildcard',
  );

export const httpOptionsSchema = z.preprocess(
  (value) => (typeof value === 'boolean' ? {} : value),
  z.strictObject({
    allowHosts: z.array(hostSchema).default([]),
    maxResponseBytes: z
      .int()
      .min(1)
      .default(2 ** 20),
    maxRedirects: z.int().min(0).default(5),
    ...toolLimitFields,
  }),
);

export type HttpSettings = z.output<typeof httpOptionsSchema>;

/** `hostname` is as the URL parser spells it, without brackets. */
export function listsHost(allowHosts: readonly string[], hostname: string, port: number): boolean {
  return allowHosts.some((entry) => {
    const listedPort = HOST.exec(entry)?.[2];
    const listedName = new URL(`http://${entry}`).hostname.replace(/[[\]]/g, '');
    return listedName === hostname && (listedPort === undefined || Number(listedPort) === port);
  });
}
