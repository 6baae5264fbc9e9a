import { execFile } from 'node:child_process';
import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { launchRedis } from '@tickwright/local-redis';
import type { TestProject } from 'vitest/node';
import { launchCluster } from './cluster.ts';
import { launchSentinelDeployment } from './sentinel.ts';

declare module 'vitest' {
  interface ProvidedContext {
    redisUrl: string;
  }
}

async function startLocal(dir: string) {
  const redis = await launchRedis({ dir });
  return { url: redis.url, stop: () => redis.kill() };
}

async function startSentinel(dir: string) {
  const { url, kill } = await launchSentinelDeployment(dir);
  return { url, stop: kill };
}

async function startCluster(dir: string) {
  const cluster = await launchCluster(dir);
  const stop = async () => {
    const scripts = await cluster.scriptCalls();
    await cluster.kill();
    console.log(`Script calls on each primary: ${scripts.join(', ')}`);
  };
  return { url: cluster.url, stop };
}

/** Puts a program first on PATH, so that the servers which tests start for themselves use it too. */
async function chooseServer(program: string, dir: string) {
  const { stdout } = await promisify(execFile)(resolve(program), ['--version']);
  console.log(stdout.trim());
  await symlink(resolve(program), join(dir, 'redis-server'));
  process.env.PATH = [dir, process.env.PATH].join(delimiter);
}

async function startContainer() {
  const { RedisContainer } = await import('@testcontainers/redis');
  const container = await new RedisContainer('redis:8-alpine').withPassword(crypto.randomUUID()).start();
  await container.exec(['redis-cli', '-a', container.getPassword(), 'config', 'set', 'hz', '100']);
  return { url: container.getConnectionUrl(), stop: () => container.stop() };
}

const build = () => promisify(execFile)('npm', ['run', '--silent', 'build:fast']);

/** Builds the bundle that tests spawn and starts the Redis that they share, which is never REDIS_URL. */
export default async function setup(project: TestProject) {
  // A `dev` that a test starts in another folder must also find the Redis that was installed into this one.
  process.env.PATH = [process.env.PATH, resolve('.redis/bin')].join(delimiter);
  await build();
  project.onTestsRerun(async () => void (await build()));
  const { TEST_REDIS: kind, TEST_REDIS_SERVER: program } = process.env;
  const starts = {
    local: startLocal,
    sentinel: startSentinel,
    cluster: startCluster,
    container: startContainer,
  };
  const start = starts[kind || 'local'];
  if (!start) throw new Error(`TEST_REDIS is ${kind} but takes local, sentinel, cluster or container`);
  const dir = await mkdtemp(join(tmpdir(), 'tickwright-redis-'));
  if (program) await chooseServer(program, dir);
  const redis = await start(dir);
  project.provide('redisUrl', redis.url);
  return async () => {
    await redis.stop();
    await rm(dir, { recursive: true, force: true });
  };
}
