import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseRedisUrl } from '@tickwright/engine';
import { createClient } from '@tickwright/client';
import { beforeAll, expect, test } from 'vitest';
import {
  ADMIN_KEY,
  eventually,
  runCli,
  sharedRedisUrl,
  spawnApi,
  spawnCli,
  spawnWorker,
  startProxy,
  startRedis,
  tempFolder,
  uniquePrefix,
} from '../support/index.ts';

const config = fileURLToPath(new URL('./tools.config.js', import.meta.url));
const prefix = uniquePrefix();
let api;
let client;

beforeAll(async () => {
  const keyFile = join(await tempFolder(), 'key');
  writeFileSync(keyFile, `\uFEFF${ADMIN_KEY}\r\n`);
  api = await spawnApi({
    prefix,
    env: { TICKWRIGHT_ADMIN_KEY: undefined, TICKWRIGHT_ADMIN_KEY_FILE: keyFile },
  });
  client = createClient({ url: api.url, key: ADMIN_KEY });
});

async function runTool(tool, params = {}) {
  const schedule = { cron: '0 0 29 2 *' };
  const task = await client.tasks.register({
    name: tool,
    runtime: 'agent:commands',
    schedule,
    routine: [{ tool, params }],
  });
  return client.tasks.run(task.id);
}

const succeeds = (run) => eventually(async () => (await client.runs.get(run.id)).status === 'SUCCESS');

function expectOneLine({ code, stderr }, message) {
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(code).toBe(1);
}

test('a worker outlives a stray rejection, and on SIGTERM turns unready and finishes its step', async () => {
  const worker = await spawnWorker({ config, prefix, env: { TICKWRIGHT_WORKER_PORT: '0' } });
  const probe = async (path) => (await fetch(worker.probesUrl + path)).status;
  await succeeds(await runTool('careless'));
  const logged = await worker.waitForLog(({ msg }) => msg === 'unhandled rejection');
  expect(logged.err).toMatchObject({ message: 'forgotten promise' });
  expect([await probe('/livez'), await probe('/readyz'), await probe('/other')]).toEqual([200, 200, 404]);

  const until = join(await tempFolder(), 'go');
  const run = await runTool('hold', { until });
  await worker.waitForLog(({ msg }) => msg === 'holding');
  const exited = worker.stop();
  await eventually(async () => (await probe('/readyz')) === 503);
  expect(await probe('/livez')).toBe(200);
  writeFileSync(until, '');
  expect(await exited).toBe(0);
  expect(worker.logs.at(-1).msg).toBe('stopped');
  await succeeds(run);
});

test('a second signal ends a draining worker at once', async () => {
  const worker = await spawnWorker({ config, prefix });
  expect(worker.probesUrl).toBeUndefined();
  await runTool('hold', { until: join(await tempFolder(), 'never') });
  await worker.waitForLog(({ msg }) => msg === 'holding');
  const again = setInterval(worker.stop, 100);
  expect(await worker.exited.finally(() => clearInterval(again))).toBe(143);
});

test('a worker that waits for Redis keeps the password to itself and can be stopped', async () => {
  const proxy = await startProxy();
  proxy.refuse();
  const worker = spawnCli(['worker', '--config', config], { env: { REDIS_URL: proxy.url } });
  await worker.waitForLog(({ level }) => level >= 40);
  expect(await worker.stop()).toBe(0);
  expect(worker.stdout() + worker.stderr()).not.toContain(parseRedisUrl(proxy.url).options.password);
});

test('a worker refuses a Redis that evicts', async () => {
  const redis = await startRedis({ args: ['--maxmemory-policy', 'allkeys-lru'] });
  expectOneLine(
    await runCli(['worker', '--config', config], { env: { REDIS_URL: redis.url } }),
    /maxmemory-policy/,
  );
});

test('the API says so when its port is taken, or when it has no admin key', async () => {
  const env = { REDIS_URL: sharedRedisUrl(), TICKWRIGHT_PREFIX: prefix, PORT: new URL(api.url).port };
  const [busy, keyless] = await Promise.all([
    runCli(['api'], { env: { ...env, TICKWRIGHT_ADMIN_KEY: ADMIN_KEY } }),
    runCli(['api'], { env }),
  ]);
  expectOneLine(busy, new RegExp(`127.0.0.1:${env.PORT}.* in use`));
  expectOneLine(keyless, 'TICKWRIGHT_ADMIN_KEY is not set');
});

test('a config that does not parse is named in one line', async () => {
  const cwd = await tempFolder();
  writeFileSync(join(cwd, 'broken.ts'), 'export default {\n  runtimes: [;\n');
  const result = await runCli(['worker', '--config', 'broken.ts'], {
    cwd,
    env: { REDIS_URL: sharedRedisUrl() },
  });
  expectOneLine(result, /cannot load broken\.ts.*broken\.ts:2/);
});
