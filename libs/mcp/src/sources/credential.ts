import { type Credential, type McpServerConfig, PermanentError, notForOrigin } from '@tickwright/runtime';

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
