import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { TickwrightError, messageOf } from '@tickwright/core';
import type { RedisOptions } from 'ioredis';

export interface RedisNode {
  host: string;
  port: number;
}

export interface RedisAddress {
  topology: 'single' | 'sentinel' | 'cluster';
  /** The server, the Sentinels, or the Cluster nodes to ask first. */
  nodes: RedisNode[];
  /** For a connection to a server that holds data. */
  options: RedisOptions;
}

// `URL` cannot read a list of hosts.
const FORM =
  /^redis(s?)(?:\+(sentinel|cluster))?:\/\/(?:([^/?#\s]*)@)?([^/?#@\s]+)(\/[^?#@\s]*)?(?:\?([^#\s]*))?$/i;
const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;

const SHAPES = {
  single: { port: 6379, path: /^(?<db>\d+)?$/, example: 'redis://:password@host:6379/0' },
  sentinel: {
    port: 26379,
    path: /^(?<name>[^/]+)(?:\/(?<db>\d+))?$/,
    example: 'redis+sentinel://:password@host1:26379,host2:26379/mymaster',
  },
  cluster: { port: 6379, path: /^0?$/, example: 'redis+cluster://:password@host1:6379,host2:6379' },
};
const TLS_PARAMETERS = ['ca', 'cert', 'key', 'servername'];
const SENTINEL_PARAMETERS = ['sentinelUsername', 'sentinelPassword'];

/** A refusal starts with `label`. It never quotes the URL, any part of which may be a misplaced password. */
export function parseRedisUrl(url: string, label = 'the Redis URL'): RedisAddress {
  try {
    return readAddress(url);
  } catch (error) {
    const fault =
      error instanceof URIError ? 'has a % that starts no escape; write it as %25' : messageOf(error);
    throw new TickwrightError('invalid_request', `${label} ${fault}`);
  }
}

function readAddress(url: string): RedisAddress {
  const [, secure, kind = 'single', login = '', hosts, path = '', query = ''] = FORM.exec(url) ?? [];
  const topology = kind.toLowerCase() as RedisAddress['topology'];
  const shape = SHAPES[topology];
  const nodes = (hosts ?? '').split(',').map((host) => readNode(host, shape.port));
  const target = shape.path.exec(path.replace(/^\/|\/$/g, ''));
  if (!target || !nodes.every((node) => node !== undefined) || (topology === 'single' && nodes.length > 1)) {
    throw new Error(
      `takes the form ${shape.example}, with any / ? # in the password percent-encoded; ` +
        'the schemes are redis, redis+sentinel and redis+cluster, with rediss for TLS',
    );
  }

  const [username, ...password] = login.split(':').map(decodeURIComponent);
  const parameters = readParameters(query, [
    ...(secure ? TLS_PARAMETERS : []),
    ...(topology === 'sentinel' ? SENTINEL_PARAMETERS : []),
  ]);
  const tls = secure ? readTls(parameters, topology === 'single' ? nodes[0] : undefined) : undefined;
  const { name, db = 0 } = target.groups ?? {};
  const options: RedisOptions = { username, password: password.join(':'), db: Number(db), tls };
  if (name === undefined) return { topology, nodes, options };
  const { sentinelUsername, sentinelPassword } = parameters;
  const sentinel = { sentinelUsername, sentinelPassword, sentinelTLS: tls, enableTLSForSentinelMode: !!tls };
  return { topology, nodes, options: { ...options, ...sentinel, name: decodeURIComponent(name) } };
}

function readNode(text: string, defaultPort: number): RedisNode | undefined {
  const [, ipv6, name, port = defaultPort] = HOST.exec(text) ?? [];
  const host = ipv6 ?? name;
  return host && Number(port) > 0 && Number(port) <= 65_535 ? { host, port: Number(port) } : undefined;
}

/** Not `URLSearchParams`, which would read a + in a password as a space. */
function readParameters(query: string, known: string[]): Partial<Record<string, string>> {
  const entries = query
    .split('&')
    .filter(Boolean)
    .map((pair) => pair.split('=').map(decodeURIComponent))
    .map(([name = '', ...value]): [string, string] => [name, value.join('=')]);
  if (entries.every(([name, value]) => known.includes(name) && value)) return Object.fromEntries(entries);
  throw new Error(
    `has an empty or unknown parameter; rediss takes ${TLS_PARAMETERS.join(', ')}, ` +
      `and Sentinel takes ${SENTINEL_PARAMETERS.join(', ')}`,
  );
}

function readTls(parameters: Partial<Record<string, string>>, server?: RedisNode): ConnectionOptions {
  const readPem = (name: string): string | undefined => {
    const file = parameters[name];
    if (file === undefined) return undefined;
    let text: string;
    try {
      text = new TextDecoder().decode(readFileSync(file));
    } catch (error) {
      throw new Error(`names a ${name} file that cannot be read: ${messageOf(error)}`, { cause: error });
    }
    if (text.includes('-----BEGIN ')) return text;
    throw new Error(`names a ${name} file that is not PEM in UTF-8: ${file}`);
  };
  const files = { ca: readPem('ca'), cert: readPem('cert'), key: readPem('key') };
  if (!files.cert !== !files.key) throw new Error('needs both cert and key, or neither');
  try {
    createSecureContext(files);
  } catch (error) {
    throw new Error(`names a cert and key that cannot be used: ${messageOf(error)}`, { cause: error });
  }
  // Node sends no name by itself, and some hosted services route by it.
  const { servername = server && !isIP(server.host) ? server.host : undefined } = parameters;
  return { ...files, servername };
}
