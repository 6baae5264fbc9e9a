import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { createClient } from '@tickwright/client';
import { expect, test } from 'vitest';
import { cleanUpLater, createWorld, runCli, spawnApi, spawnWorker } from '../support/index.ts';

const EXAMPLE = new URL('../../../../examples/web-handler/', import.meta.url);

const envOf = (api) => ({ TICKWRIGHT_URL: api.url, TICKWRIGHT_KEY: api.adminKey });

async function serve(api) {
  const script = fileURLToPath(new URL('server.js', EXAMPLE));
  const server = spawn(process.execPath, [script], { env: { ...envOf(api), PORT: '0' } });
  cleanUpLater(() => void server.kill('SIGKILL'));
  const url = String(await once(server.stdout, 'data')).trim();
  return async (body, key) => {
    const response = await fetch(url, { method: 'POST', body, headers: { 'idempotency-key': key } });
    return { status: response.status, ...(await response.json()) };
  };
}

test('one call, sent three times to two APIs, is one run whose result all three get', async () => {
  const world = createWorld();
  const [worker, ...apis] = await Promise.all([
    spawnWorker({ ...world.process, config: new URL('tickwright.config.ts', EXAMPLE) }),
    spawnApi(world.process),
    spawnApi(world.process),
  ]);
  const [left, right] = await Promise.all(apis.map(serve));
  const { runs } = createClient({ url: apis[0].url, key: apis[0].adminKey });

  expect(await left('', 'empty')).toMatchObject({
    status: 422,
    error: expect.stringContaining('input.text'),
  });
  expect((await runs.list()).items).toEqual([]);

  const summary = 'Pay ${{ run.id }} and $step.0.result now!';
  const replies = await Promise.all([left, right, left].map((post) => post(`${summary} Or later.`, 'first')));
  const { items } = await runs.list();
  expect(items).toMatchObject([{ owner: 'user:alice', taskId: null, steps: [{ attempts: 1 }] }]);
  expect(replies).toEqual(Array(3).fill({ status: 200, id: items[0].id, summary }));

  const metadata = { 'a[b]': 'x&y=z' };
  const flags = [
    '--runtime',
    'agent:writer',
    '--tool',
    'summarize',
    '--input',
    '{"text": "Hi."}',
    '--metadata',
    JSON.stringify(metadata),
  ];
  const cli = await runCli(['runs', 'start', ...flags, '--wait', '--json'], { env: envOf(apis[1]) });
  expect((await runs.list({ metadata })).items).toEqual([JSON.parse(cli.stdout)]);

  await worker.stop();
  expect(worker.logs.filter(({ msg }) => msg === 'summarized')).toHaveLength(2);
});
