import { z } from 'zod';
import { headerNameSchema } from '../credentials/credential.ts';
import { formFault } from './request-body.ts';

export const HTTP_TOOL = 'http.request';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'] as const;

// `Host` could steer a credential to another site behind the same front end; the rest frame the message.
const RESERVED_HEADER = /^(host|connection|content-length|expect|keep-alive|transfer-encoding|upgrade)$/i;

export function isSafeMethod(method: string): boolean {
  return method === 'GET' || method === 'HEAD';
}

export function isWebUrl(text: string, base?: string): boolean {
  if (!URL.canParse(text, base)) return false;
  const { protocol, username, password } = new URL(text, base);
  return /^https?:$/.test(protocol) && !username && !password;
}

/** A value that is filled into the path or the query stays one segment or one value. One before them is the base. */
export function escapeInUrl(value: string, literalBefore: string): string {
  if (!/[?#]|(?<!:|:\/)\//.test(literalBefore)) return value;
  if (/^\.\.?$/.test(value) && !literalBefore.includes('?'))
    throw new RangeError(`url: "${value}" cannot be filled into a path, since it would name another one`);
  return encodeURIComponent(value);
}

export const webUrlSchema = z
  .string()
  .refine((text) => isWebUrl(text), 'must be an http:// or https:// URL with no user name or password');

export const headersSchema = z.record(
  headerNameSchema,
  z.string().regex(/^[\t\x20-\x7e\xa0-\xff]*$/, 'must be one line of Latin-1 text'),
);

export const requestSchema = z
  .strictObject({
    url: webUrlSchema.describe('An http:// or https:// URL'),
    method: z.enum(METHODS).default('GET'),
    query: z
      .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
      .optional()
      .describe('Encoded and added to the URL'),
    headers: headersSchema.optional(),
    body: z
      .unknown()
      .optional()
      .describe('Text is sent as it is, any other value as JSON, or as a form under a form content-type'),
    credential: z.string().optional().describe("The name of one of the owner's credentials, never a secret"),
    acceptStatus: z
      .array(z.int().min(300).max(599))
      .optional()
      .describe('Statuses besides 2xx that count as success'),
  })
  .superRefine(({ method, body, headers = {} }, context) => {
    const refuse = (path: PropertyKey[], message: string): void =>
      context.addIssue({ code: 'custom', path, message });
    if (body !== undefined && isSafeMethod(method))
      refuse(['body'], `${method} takes none; set method to POST or use query`);
    const fault = formFault(body, headers);
    if (fault) refuse(['body', ...fault[0]], fault[1]);
    const reserved = Object.keys(headers).find((name) => RESERVED_HEADER.test(name));
    if (reserved) refuse(['headers', reserved], 'is set by the connection; remove it');
  });

export type HttpRequest = z.output<typeof requestSchema>;
