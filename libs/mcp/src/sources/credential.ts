import {
  type Credential,
  type Keyring,
  type McpServerConfig,
  PermanentError,
  notForOrigin,
  urlWith,
} from '@tickwright/runtime';

/** A server's 401, which says that it did not act on the request. */
export class RejectedError extends Error {}

/** A server, with its credential in the URL if that is where it goes. */
export interface Access {
  server: McpServerConfig;
  credential?: Credential;
}

/**
 * Does the work with the credential that the server names, and once more with a renewed one after a 401. A credential
 * need not list origins, since the config chose this server; if it does, they count.
 */
export async function withCredential<Result>(
  server: McpServerConfig,
  { keyring, lookUp }: { keyring: Keyring; lookUp: 'require' | 'find' },
  work: (access: Access) => Promise<Result>,
): Promise<Result> {
  if (!('url' in server) || server.credential === undefined) return work({ server });
  const [name, url] = [server.credential, new URL(server.url)];
  const accessWith = (credential: Credential): Access => {
    if (credential.origins?.includes(url.origin) === false) throw new PermanentError(notForOrigin(name, url));
    return { server: { ...server, url: urlWith(name, credential, url).href }, credential };
  };
  const first = await keyring[lookUp](name);
  if (!first) return work({ server });
  try {
    return await work(accessWith(first));
  } catch (error) {
    const fresh = error instanceof RejectedError ? await keyring.renew(name, first) : undefined;
    if (!fresh) throw error;
    return work(accessWith(fresh));
  }
}
