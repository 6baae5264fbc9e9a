import { type Path, fieldError, formatPath, nameSchema, parseInput } from '@tickwright/core';
import { z } from 'zod';
import type { Keyring } from '../credentials/keyring.ts';
import { headersSchema, webUrlSchema } from '../http/request-schema.ts';
import { type LimitOptions, toolLimitFields } from '../tool-limit.ts';

/** A limit counts the calls to all of the server's tools together. */
interface McpServerOptions extends LimitOptions {
  /** Take the server's word that a tool is read-only or idempotent. */
  trustHints?: boolean;
  /** Uris of resources whose updates become events. */
  subscribe?: string[];
  disabled?: boolean;
}

export interface StdioMcpServer extends McpServerOptions {
  type?: 'stdio';
  command: string;
  args?: string[];
  /** Added to a few basics such as PATH and HOME. Nothing else of the worker's environment is passed on. */
  env?: Record<string, string>;
  cwd?: string;
}

export interface HttpMcpServer extends McpServerOptions {
  type?: 'http' | 'streamable-http';
  url: string;
  headers?: Record<string, string>;
  /** The name of the credential with which each owner's calls are made. */
  credential?: string;
}

export type McpServerConfig = StdioMcpServer | HttpMcpServer;

const options = {
  trustHints: z.boolean().optional(),
  subscribe: z.array(nameSchema(2000)).optional(),
  disabled: z.boolean().optional(),
  ...toolLimitFields,
};

const stdioSchema = z.strictObject({
  type: z.literal('stdio', 'must be "stdio" for a server with a command').optional(),
  command: z.string('is required, unless the server has a url').min(1, 'must not be empty'),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
  cwd: z.string().optional(),
  ...options,
});

const httpSchema = z.strictObject({
  type: z
    .enum(
      ['http', 'streamable-http'],
      'must be "http" for a server with a url; the older SSE transport is not supported',
    )
    .optional(),
  url: webUrlSchema,
  headers: headersSchema.optional(),
  credential: nameSchema(200).optional(),
  ...options,
});

/** Picks each server's schema by hand, because a union's error would not name the field at fault. */
export function checkMcpServers(servers: Record<string, object>, at: Path): void {
  for (const [name, server] of Object.entries(servers)) {
    if (!/^[\w-]{1,64}$/.test(name)) {
      throw fieldError(
        'invalid_request',
        formatPath([...at, name]),
        "a server's name takes up to 64 letters, digits, dashes and underscores",
      );
    }
    parseInput('url' in server ? httpSchema : stdioSchema, server, [...at, name]);
  }
}

const SECRET_NAME =
  /(^|[-_])(auth|authorization|cookie|pass|password|pat|secret|token|(access|api|private|secret)[-_]?key)$/i;
const SHORTEST_SECRET = 8;

/** Goes by name, because blanking every value of `env` and `headers` would spoil outputs. */
export function concealSettings(server: McpServerConfig, keyring: Keyring): void {
  for (const [name, value] of Object.entries(('url' in server ? server.headers : server.env) ?? {}))
    if (SECRET_NAME.test(name) && value.trim().length >= SHORTEST_SECRET) keyring.conceal(value);
}
