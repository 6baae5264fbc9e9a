import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { cleanUpLater } from '../support/index.ts';

const CLI = fileURLToPath(new URL('../../../../dist/cli.js', import.meta.url));

export interface Access {
  url: string;
  key: string;
  owner?: string;
  runtime?: string;
  timezone?: string;
}

const given = (options: object) => Object.entries(options).filter(([, value]) => value !== undefined);

export const transports = {
  stdio: ({ url, key, ...options }: Access) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp', ...given(options).flatMap(([name, value]) => [`--${name}`, value])],
      env: { TICKWRIGHT_URL: url, TICKWRIGHT_KEY: key },
    }),
  http: ({ url, key, ...options }: Access, fetch?: typeof globalThis.fetch) => {
    const headers = Object.fromEntries(given(options).map(([name, value]) => [`tickwright-${name}`, value]));
    return new StreamableHTTPClientTransport(new URL('/mcp', url), {
      fetch,
      requestInit: { headers: { ...headers, authorization: `Bearer ${key}` } },
    });
  },
};

/** The SDK's client. `call` gives a tool's reply as a model reads it, and throws a refusal's text. */
export async function connect(transport, mode: 'legacy' | 'auto' = 'legacy') {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  cleanUpLater(() => client.close());
  await client.connect(transport);
  async function call(name: string, input = {}) {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const [{ text }] = content as any;
    if (isError) throw new Error(text);
    return JSON.parse(text);
  }
  return { client, call, errors };
}
