import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { cleanUpLater } from './cleanup.ts';
import { sharedRedisUrl } from './redis.ts';

export const ADMIN_KEY = 'admin-key-for-tests-only';
const CLI = fileURLToPath(new URL('../../../../dist/cli.js', import.meta.url));

type Env = Record<string, string | undefined>;
export type LogLine = { msg?: string; level?: number } & Record<string, unknown>;

interface StoreOptions {
  /** A Redis URL; the shared server by default. */
  redis?: string;
  prefix?: string;
  env?: Env;
}

/** The developer's own settings must never point a test at their data. */
function inheritedEnv() {
  const isOurs = (name: string) => /^(TICKWRIGHT_.*|REDIS_URL.*|HOST|PORT|LOG_LEVEL)$/.test(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOurs(name)));
}

function parseLog(line: string): LogLine {
  try {
    return line.startsWith('{') ? JSON.parse(line) : { msg: line };
  } catch {
    return { msg: line };
  }
}

/** Starts the built `tickwright` command, leading its own process group. It is killed when the test ends. */
export function spawnCli(
  args: string[],
  { env, cwd, bin = CLI }: { env?: Env; cwd?: string; bin?: string } = {},
) {
  const child = spawn(process.execPath, [bin, ...args], {
    cwd,
    env: { ...inheritedEnv(), ...env },
    detached: true,
  });
  const logs: LogLine[] = [];
  const text = { stdout: '', stderr: '' };
  const listeners = new Set<(line: LogLine) => void>();
  for (const name of ['stdout', 'stderr'] as const) {
    createInterface({ input: child[name] }).on('line', (line) => {
      const log = parseLog(line);
      text[name] += `${line}\n`;
      logs.push(log);
      for (const listener of listeners) listener(log);
    });
  }
  const exited = new Promise<number | null>((resolve) => child.once('close', resolve));
  const end = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return exited;
  };
  cleanUpLater(() => end('SIGKILL'));

  return {
    pid: child.pid!,
    /** Every line so far, parsed; one that is not JSON is `{ msg }`. */
    logs,
    stdout: () => text.stdout,
    stderr: () => text.stderr,
    /** The exit code, or null after death by a signal. */
    exited,
    stop: () => end('SIGTERM'),
    kill: () => end('SIGKILL'),
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
    /** The first line that matches, past or future. Rejects with the output if the process ends first. */
    waitForLog: (matches: (line: LogLine) => unknown) =>
      new Promise<LogLine>((resolve, reject) => {
        const listener = (line: LogLine) => matches(line) && resolve(line);
        logs.forEach(listener);
        listeners.add(listener);
        void exited.then((code) => reject(new Error(`exited with ${code}:\n${text.stdout}${text.stderr}`)));
      }),
  };
}

/** Runs a command to its end. */
export async function runCli(...args: Parameters<typeof spawnCli>) {
  const cli = spawnCli(...args);
  const code = await cli.exited;
  return { code, stdout: cli.stdout(), stderr: cli.stderr() };
}

function envOf({ redis = sharedRedisUrl(), prefix, env }: StoreOptions): Env {
  return { REDIS_URL: redis, TICKWRIGHT_PREFIX: prefix, ...env };
}

export async function spawnApi({
  adminKey = ADMIN_KEY,
  ...store
}: StoreOptions & { adminKey?: string } = {}) {
  const api = spawnCli(['api'], { env: { PORT: '0', TICKWRIGHT_ADMIN_KEY: adminKey, ...envOf(store) } });
  const { url } = await api.waitForLog(({ msg }) => msg === 'api listening');
  return { ...api, url: url as string, adminKey };
}

interface WorkerOptions extends StoreOptions {
  config: string | URL;
  concurrency?: number;
  pools?: string[];
}

export async function spawnWorker({ config, concurrency, pools = [], ...store }: WorkerOptions) {
  const args = ['worker', '--config', config instanceof URL ? fileURLToPath(config) : config];
  if (concurrency) args.push('--concurrency', String(concurrency));
  if (pools.length > 0) args.push('--pool', ...pools);
  const worker = spawnCli(args, { env: envOf(store) });
  const { workerId, probesUrl } = await worker.waitForLog(({ msg }) => msg === 'worker ready');
  return { ...worker, id: workerId as string, probesUrl: probesUrl as string | undefined };
}
