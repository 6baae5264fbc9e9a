import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { findServer } from './find-server.ts';
import { LOOPBACK, findFreePort } from './ports.ts';

export interface LaunchOptions {
  /** An existing folder for the append-only file. */
  dir: string;
  port?: number;
  /** Letters and digits; generated when it is not given. */
  password?: string;
  /** Further arguments of redis-server, which override the defaults. */
  args?: readonly string[];
}

export interface LocalRedis {
  url: string;
  port: number;
  password: string;
  pid: number;
  /** Resolves when the server has ended, for whatever reason. */
  exited: Promise<void>;
  stop(): Promise<void>;
  kill(): Promise<void>;
}

// The shell becomes Redis and leaves a watcher on descriptor 3. If we die, even by SIGKILL, the
// pipe closes with no line written and the watcher stops Redis, so no server outlives its owner.
const WITH_WATCHER = '(read -r _ <&3 || kill $$) >/dev/null 2>&1 & exec "$@" 3<&- 2>&1';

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

function untilReady(child: ChildProcessWithoutNullStreams): Promise<void> {
  return new Promise((resolve, reject) => {
    let lastLines: string[] = [];
    createInterface({ input: child.stdout })
      .on('line', (line) => {
        if (line.includes('Ready to accept connections')) resolve();
        lastLines = [...lastLines.slice(-1), line];
      })
      .on('close', () => reject(new Error(`Redis did not start: ${lastLines.join(' ')}`)));
    child.once('error', reject);
  });
}

/** Starts a durable Redis on loopback, and resolves once it has loaded its data. */
export async function launchRedis(options: LaunchOptions): Promise<LocalRedis> {
  const { dir, args = [], password = randomBytes(24).toString('hex') } = options;
  const program = await findServer();
  const port = options.port ?? (await findFreePort());
  // Detached, so that a terminal's Ctrl-C does not take Redis from a worker that is still draining.
  const child = spawn('/bin/sh', ['-c', WITH_WATCHER, 'sh', program, '-', ...args], {
    cwd: dir,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const watcher = child.stdio[3] as Duplex;
  const exited = new Promise<void>((resolve) => child.once('exit', () => resolve()));
  void exited.then(() => watcher.end('\n'));
  // A broken pipe only means that Redis has gone, which `untilReady` and `exited` report.
  for (const pipe of [child.stdin, watcher]) pipe.on('error', () => {});
  // Through standard input, because `ps` shows arguments to every user.
  child.stdin.end(configOf(port, password));
  await untilReady(child);

  const end = (signal: NodeJS.Signals) => (): Promise<void> => {
    child.kill(signal);
    return exited;
  };
  return {
    url: `redis://:${password}@${LOOPBACK}:${port}`,
    port,
    password,
    pid: child.pid as number,
    exited,
    stop: end('SIGTERM'),
    kill: end('SIGKILL'),
  };
}
