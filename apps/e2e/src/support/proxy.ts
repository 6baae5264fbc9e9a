import { once } from 'node:events';
import { type AddressInfo, type Socket, connect, createServer } from 'node:net';
import { parseRedisUrl } from '@tickwright/engine';
import { cleanUpLater } from './cleanup.ts';
import { connectRedis, sharedRedisUrl } from './redis.ts';

/** A command's words, with its name in lower case: `['evalsha', sha, '2', ...]`. */
type Command = string[];

interface Trap {
  matches: (command: Command) => boolean;
  /** Gets the connection to Redis, on which the command has just gone out. */
  spring: (redis: Socket, command: Command) => void;
}

/** The first command in `bytes` and its length, once all of it has arrived. */
function readCommand(bytes: Buffer) {
  let offset = 0;
  const readCount = () => {
    const end = bytes.indexOf('\r\n', offset);
    if (end < 0) return undefined;
    const count = Number(bytes.toString('ascii', offset + 1, end));
    offset = end + 2;
    return count;
  };
  const wordCount = readCount();
  if (wordCount === undefined) return undefined;
  const command: Command = [];
  while (command.length < wordCount) {
    const size = readCount();
    if (size === undefined || offset + size + 2 > bytes.length) return undefined;
    const word = bytes.toString('utf8', offset, offset + size);
    command.push(command.length === 0 ? word.toLowerCase() : word);
    offset += size + 2;
  }
  return { command, length: offset };
}

/** The server to which a Sentinel URL leads. */
async function primaryBehind(url: string) {
  const redis = connectRedis(url);
  const port = Number(/^tcp_port:(\d+)/m.exec(await redis.info('server'))![1]);
  redis.disconnect();
  return { host: '127.0.0.1', port };
}

/** A loopback proxy in front of a Redis, for faults of the network. Give its `url` to the code under test. */
export async function startProxy(redisUrl = sharedRedisUrl()) {
  const { topology, nodes } = parseRedisUrl(redisUrl);
  const ports = new Map<number, number>();
  const clients = new Set<Socket>();
  const silenced = new WeakSet<Socket>();
  let refusing = false;
  let trap: Trap | undefined;

  /** A Cluster or a Sentinel tells its clients where the servers are, which must be the proxy's ports. All have five digits. */
  const readdress = (chunk: Buffer) =>
    Buffer.from(
      chunk
        .toString('latin1')
        .replace(topology === 'cluster' ? /(?<=:)\d{5}(?=\r\n)/g : /(?<=\n)\d{5}(?=\r\n)/g, (port) =>
          String(ports.get(Number(port)) ?? port),
        ),
      'latin1',
    );

  function relay(client: Socket, node: { host: string; port: number }) {
    const redis = connect({ ...node, noDelay: true });
    const reply = (chunk: Buffer) =>
      silenced.has(client) ||
      client.write(topology !== 'single' && nodes.includes(node) ? readdress(chunk) : chunk);
    clients.add(client);
    client.on('error', () => {}).on('close', () => (clients.delete(client), redis.destroy()));
    redis.on('error', () => {}).on('close', () => silenced.has(client) || client.destroy());
    redis.on('data', reply);

    let pending = Buffer.alloc(0);
    client.on('data', (chunk: Buffer) => {
      if (silenced.has(client)) return;
      pending = Buffer.concat([pending, chunk]);
      for (let next; redis.writable && (next = readCommand(pending));) {
        const { command, length } = next;
        redis.write(pending.subarray(0, length));
        pending = pending.subarray(length);
        if (!trap?.matches(command)) continue;
        const { spring } = trap;
        trap = undefined;
        spring(redis, command);
      }
    });
  }

  const cut = () => clients.forEach((client) => client.destroy());
  for (const node of topology === 'sentinel' ? [...nodes, await primaryBehind(redisUrl)] : nodes) {
    const server = createServer({ noDelay: true }, (client) =>
      refusing ? client.destroy() : relay(client, node),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    cleanUpLater(() => (server.close(), cut()));
    ports.set(node.port, (server.address() as AddressInfo).port);
  }

  const hosts = nodes.map(({ port }) => `127.0.0.1:${ports.get(port)}`).join();
  return {
    url: redisUrl.replace(/(\/\/(?:[^/]*@)?)[^/?]+/, `$1${hosts}`),
    /** Makes every open connection swallow what it gets, without closing; new ones work. */
    silence: () => clients.forEach((client) => silenced.add(client)),
    /** Breaks every open connection; new ones are accepted. */
    cut,
    /** Breaks every open connection, and each new one until `accept()`. */
    refuse() {
      refusing = true;
      cut();
    },
    accept() {
      refusing = false;
    },
    /** Lets the next matching command run, then cuts its connection instead of replying. */
    dropNextReply: (matches: Trap['matches']) =>
      new Promise<Command>((sprung) => {
        // Redis runs what it was sent before it sees the end, so the command takes effect unheard.
        const spring = (redis, command) =>
          redis
            .removeAllListeners('data')
            .end()
            .on('close', () => sprung(command));
        trap = { matches, spring };
      }),
    /** Lets the next matching command run, and holds its connection's replies until the result is called. */
    holdNextReply: (matches: Trap['matches']) =>
      new Promise<() => void>((sprung) => {
        trap = { matches, spring: (redis) => (redis.pause(), sprung(() => redis.resume())) };
      }),
  };
}
