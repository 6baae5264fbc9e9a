import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createClient } from '@tickwright/client';
import type { Tickwright } from '@tickwright/core';
import { type Engine, createEngine } from '@tickwright/engine';
import { launchRedis } from '@tickwright/local-redis';
import { Redis } from 'ioredis';

export const CLI = fileURLToPath(new URL('../../../dist/cli.js', import.meta.url));

export async function until<Result>(
  check: () => Promise<Result | false | undefined>,
  interval = 50,
): Promise<Result> {
  const deadline = Date.now() + 600_000;
  while (Date.now() < deadline) {
    const result = await check();
    if (result) return result;
    await sleep(interval);
  }
  throw new Error(`gave up waiting for ${check.toString()}`);
}

/** A fresh Redis, and the processes of one measurement. */
export class Rig {
  readonly url: string;
  readonly redis: Redis;
  readonly key = randomBytes(16).toString('hex');
  apiUrl = '';
  /** The build whose API and workers it starts. */
  cli = CLI;
  readonly #folder: string;
  readonly #closers: (() => Promise<void>)[] = [];
  readonly #children: ChildProcess[] = [];

  private constructor(url: string, folder: string) {
    this.url = url;
    this.#folder = folder;
    this.redis = new Redis(url);
  }

  static async with<Result>(
    measure: (rig: Rig) => Promise<Result>,
    redisArgs: string[] = [],
  ): Promise<Result> {
    const folder = await mkdtemp(join(tmpdir(), 'tickwright-bench-'));
    const server = await launchRedis({ dir: folder, args: redisArgs });
    const rig = new Rig(server.url, folder);
    try {
      return await measure(rig);
    } finally {
      await Promise.all(rig.#closers.map((close) => close()));
      rig.redis.disconnect();
      const running = rig.#children.filter((child) => child.exitCode === null && child.kill('SIGKILL'));
      await Promise.all([...running.map((child) => once(child, 'exit')), server.kill()]);
      await rm(folder, { recursive: true });
    }
  }

  /** Logs go to a file, as they would in production, at the default level. */
  async start(args: string[], readyMessage: string): Promise<{ child: ChildProcess; url?: string }> {
    const path = join(this.#folder, `${this.#children.length}.log`);
    const log = openSync(path, 'w');
    const env = { PATH: process.env.PATH, REDIS_URL: this.url, PORT: '0', TICKWRIGHT_ADMIN_KEY: this.key };
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', log, log] });
    closeSync(log);
    this.#children.push(child);
    const line = await until(async () => {
      const text = await readFile(path, 'utf8');
      if (child.exitCode !== null) throw new Error(`${args.join(' ')} exited: ${text}`);
      return text.split('\n').find((each) => each.includes(readyMessage));
    });
    return { child, ...(JSON.parse(line) as { url?: string }) };
  }

  async startApi(): Promise<Tickwright> {
    this.apiUrl = (await this.start([this.cli, 'api'], 'api listening')).url ?? '';
    return createClient({ url: this.apiUrl, key: this.key });
  }

  createEngine(): Engine {
    const engine = createEngine({ redis: this.url });
    this.#closers.push(() => engine.close());
    return engine;
  }

  async startWorker(): Promise<ChildProcess> {
    // Another build may refuse this one's config, so it takes its own.
    const config = join(this.cli, '../../apps/bench/src/bench.config.js');
    return (await this.start([this.cli, 'worker', '--config', config], 'worker ready')).child;
  }

  async info(...fields: string[]): Promise<number> {
    const text = await this.redis.info();
    return fields.reduce(
      (total, field) => total + Number(new RegExp(`^${field}:(\\S+)`, 'm').exec(text)?.[1]),
      0,
    );
  }

  /** Without client buffers and the append-only file's, which come and go. */
  async storedBytes(): Promise<number> {
    return (await this.info('used_memory')) - (await this.info('mem_clients_normal', 'mem_aof_buffer'));
  }

  cpuSeconds(): Promise<number> {
    return this.info('used_cpu_sys', 'used_cpu_user');
  }
}
