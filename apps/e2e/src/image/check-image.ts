// Builds what infra/Dockerfile builds, with no Docker engine, and starts an API and a worker from it.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findFreePort, launchRedis } from '@tickwright/local-redis';
import { type Stage, buildImage, copyContext, outsideEnv } from './build-image.ts';

const START_LIMIT = 60_000;

const scratch = mkdtempSync(join(tmpdir(), 'tickwright-image-'));
const started: ChildProcess[] = [];

async function startUntilReady(image: Stage, command: string[], portVariable: string, settings: object) {
  const port = await findFreePort();
  const [program = '', ...args] = [...image.entrypoint, ...command];
  // A container has a network of its own, and this process has not.
  const env = { ...outsideEnv(), ...image.env, ...settings, HOST: '127.0.0.1', [portVariable]: String(port) };
  const child = spawn(program, args, { cwd: join(image.root, image.workdir), env, stdio: 'inherit' });
  started.push(child);
  const deadline = Date.now() + START_LIMIT;
  while (isRunning(child) && Date.now() < deadline) {
    const probe = fetch(`http://127.0.0.1:${port}/readyz`, { signal: AbortSignal.timeout(5000) });
    if ((await probe.catch(() => undefined))?.ok) return;
    await sleep(50);
  }
  throw new Error(`"${command.join(' ')}" did not become ready`);
}

function isRunning(child: ChildProcess) {
  return child.exitCode === null && child.signalCode === null;
}

process.env.PATH = [process.env.PATH, resolve('.redis/bin')].join(delimiter);
const redis = await launchRedis({ dir: scratch });
try {
  const context = join(scratch, 'context');
  copyContext('.', context);
  const image = buildImage('infra/Dockerfile', context, scratch);
  // As docker-compose.yml mounts it.
  cpSync('examples/quickstart', join(image.root, image.workdir, 'config'), { recursive: true });
  const settings = { REDIS_URL: redis.url, TICKWRIGHT_ADMIN_KEY: randomUUID(), LOG_LEVEL: 'warn' };
  await startUntilReady(image, image.command, 'PORT', settings);
  await startUntilReady(
    image,
    ['worker', '--config', 'config/tickwright.config.ts'],
    'TICKWRIGHT_WORKER_PORT',
    settings,
  );
  console.log('The API and a worker of the image are ready.');
} finally {
  for (const child of started.filter(isRunning)) if (child.kill('SIGKILL')) await once(child, 'exit');
  await redis.kill();
  rmSync(scratch, { recursive: true, force: true });
}
