import { randomBytes } from 'node:crypto';
import { LOOPBACK, findFreePort } from './ports.ts';
import { type ServerProcess, startServer } from './server-process.ts';

export interface LaunchOptions {
  /** An existing folder for the append-only file. */
  dir: string;
  port?: number;
  /** Letters and digits; generated when it is not given. */
  password?: string;
  /** Further arguments of redis-server, which override the defaults. */
  args?: readonly string[];
}

export interface LocalRedis extends ServerProcess {
  url: string;
  port: number;
  password: string;
}

function configOf(port: number, password: string): string {
  return [
    `bind ${LOOPBACK}`,
    `port ${port}`,
    `requirepass ${password}`,
    'appendonly yes',
    'appendfsync everysec',
    'save ""',
    'maxmemory-policy noeviction',
    'hz 100',
    '',
  ].join('\n');
}

/** Starts a durable Redis on loopback, and resolves once it has loaded its data. */
export async function launchRedis(options: LaunchOptions): Promise<LocalRedis> {
  const { dir, args = [], password = randomBytes(24).toString('hex') } = options;
  const port = options.port ?? (await findFreePort());
  const server = await startServer({
    dir,
    args: ['-', ...args],
    input: configOf(port, password),
    readyWhen: 'Ready to accept connections',
  });
  return { ...server, url: `redis://:${password}@${LOOPBACK}:${port}`, port, password };
}
