import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { launchRedis } from '@tickwright/local-redis';
import type { TestProject } from 'vitest/node';

declare module 'vitest' {
  interface ProvidedContext {
    redisUrl: string;
  }
}

async function startLocal() {
  const dir = await mkdtemp(join(tmpdir(), 'tickwright-redis-'));
  const redis = await launchRedis({ dir });
  return { url: redis.url, stop: () => redis.kill().then(() => rm(dir, { recursive: true, force: true })) };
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
  await build();
  project.onTestsRerun(async () => void (await build()));
  const redis = await (process.env.TEST_REDIS === 'container' ? startContainer() : startLocal());
  project.provide('redisUrl', redis.url);
  return async () => void (await redis.stop());
}
