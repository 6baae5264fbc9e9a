import {
  type Credential,
  type Keyring,
  type McpServerConfig,
  PermanentError,
  notForOrigin,
} from '@tickwright/runtime';

/** The credential that a server names. It need not list origins, since the config chose this server; if it does, they count. */
export async function credentialFor(
  server: McpServerConfig,
  lookUp: (name: string) => Promise<Credential | undefined>,
): Promise<Credential | undefined> {
  if (!('url' in server) || server.credential === undefined) return undefined;
  const credential = await lookUp(server.credential);
  const url = new URL(server.url);
  if (credential?.origins?.includes(url.origin) === false)
    throw new PermanentError(notForOrigin(server.credential, url));
  return credential;
}

const SECRET_NAME =
  /(^|[-_])(auth|authorization|cookie|pass|password|pat|secret|token|(access|api|private|secret)[-_]?key)$/i;
const SHORTEST_SECRET = 8;

/** Goes by name, because blanking every value of `env` and `headers` would spoil outputs. */
export function concealSettings(server: McpServerConfig, keyring: Keyring): void {
  for (const [name, value] of Object.entries(('url' in server ? server.headers : server.env) ?? {}))
    if (SECRET_NAME.test(name) && value.trim().length >= SHORTEST_SECRET) keyring.conceal(value);
}
