import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createClient } from '@tickwright/client';
import { isPortFree } from '@tickwright/local-redis';
import { expect, test } from 'vitest';
import { connectRedis, eventually, runCli, spawnCli, tempFolder } from '../support/index.ts';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));
const example = pathOf('../../../../examples/quickstart/');
const env = { PORT: '0' };

async function startDev(cwd, args) {
  const dev = spawnCli(['dev', ...args], { cwd, env });
  const { msg } = await dev.waitForLog((line) => line.msg?.includes('Dashboard'));
  const dashboard = new URL(msg.split(' ').at(-1));
  const state = (name) => readFileSync(join(cwd, '.tickwright', name), 'utf8').trim();
  const client = createClient({ url: dashboard.origin, key: state('admin-key') });
  return { ...dev, dashboard, client, redisUrl: new URL(state('redis-url')) };
}

test('dev runs the example, keeps its state private, refuses a twin, and comes back after kill -9', async () => {
  const cwd = await tempFolder();
  const args = ['--config', `${example}tickwright.config.ts`, '--task', `${example}task.json`];
  const first = await startDev(cwd, args);
  const { items: tasks } = await first.client.tasks.list();
  expect(first.stdout()).toMatch(/SUCCESS, 2 of 2 steps\n.*"Hello, Alice"/);
  expect(first.dashboard.pathname).toBe('/admin/queues');

  const modeOf = (path) => statSync(join(cwd, path)).mode & 0o777;
  expect([modeOf('.tickwright'), modeOf('.tickwright/admin-key')]).toEqual([0o700, 0o600]);
  expect(readFileSync(join(cwd, '.tickwright/.gitignore'), 'utf8')).toBe('*\n');
  const redis = connectRedis(first.redisUrl.href);
  expect(await redis.config('GET', 'bind')).toContain('127.0.0.1');

  const twin = await runCli(['dev'], { cwd, env });
  expect(twin).toMatchObject({ code: 1, stderr: expect.stringContaining('another "tickwright dev"') });

  await first.kill();
  const second = await startDev(cwd, args);
  expect(second.redisUrl.port).toBe(first.redisUrl.port);
  expect((await second.client.tasks.list()).items.map(({ id }) => id)).toEqual([tasks[0].id]);
});

test('Ctrl-C lets a step finish and be stored before Redis goes', async () => {
  const cwd = await tempFolder();
  const args = ['--config', pathOf('./tools.config.js')];
  const dev = await startDev(cwd, args);
  const until = join(cwd, 'go');
  const routine = [{ tool: 'hold', params: { until } }];
  const task = await dev.client.tasks.register({
    name: 'hold',
    runtime: 'agent:commands',
    schedule: { cron: '0 0 29 2 *' },
    routine,
  });
  const run = await dev.client.tasks.run(task.id);
  await dev.waitForLog(({ msg }) => msg?.includes('holding'));

  // A terminal signals the whole process group.
  process.kill(-dev.pid, 'SIGINT');
  await dev.waitForLog(({ msg }) => msg?.includes('stopping'));
  writeFileSync(until, '');
  expect(await dev.exited).toBe(0);
  await eventually(() => isPortFree(Number(dev.redisUrl.port)));

  const again = await startDev(cwd, args);
  expect(await again.client.runs.get(run.id)).toMatchObject({ status: 'SUCCESS', steps: [{ attempts: 1 }] });
});
