import { createClient } from '@tickwright/client';
import { expect, test } from 'vitest';
import { SECRET, postSigned, postWebhook, sign } from '../rewakes/rig.ts';
import {
  ADMIN_KEY,
  createWorld,
  eventually,
  runCli,
  spawnApi,
  spawnWorker,
  startRedis,
} from '../support/index.ts';
import { samplesIn } from './scrape.ts';

const [TOKEN, BAD_KEY, BAD_PASSWORD, PARAM] = ['mail-token', 'bad-key', 'bad-password', 'param'].map(
  (name) => `${name}-5f1c9e7a2b`,
);

test('at the most talkative level, logs name the task and the run and hold no secret', async () => {
  const redis = await startRedis();
  const env = {
    LOG_LEVEL: 'trace',
    MAIL_TOKEN: TOKEN,
    TICKWRIGHT_WEBHOOK_SECRET: SECRET,
    TICKWRIGHT_WORKER_PORT: '0',
    TICKWRIGHT_FAILED_KEY_RATE: '1',
  };
  const wrongUrl = Object.assign(new URL(redis.url), { password: BAD_PASSWORD }).href;
  const [api, worker, refused] = await Promise.all([
    spawnApi({ redis: redis.url, env }),
    spawnWorker({ redis: redis.url, env, config: new URL('leaky.config.js', import.meta.url) }),
    runCli(['api'], { env: { ...env, REDIS_URL: wrongUrl, TICKWRIGHT_ADMIN_KEY: ADMIN_KEY, PORT: '0' } }),
  ]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('WRONGPASS') });

  const admin = createClient({ url: api.url, key: ADMIN_KEY });
  const routine = [{ tool: 'leaky', params: { text: PARAM }, maxRetries: 0 }];
  const task = await admin.tasks.register({
    name: 'x',
    runtime: 'agent:test',
    schedule: { at: 'now' },
    routine,
  });
  const ended = await worker.waitForLog(({ msg }) => msg === 'run ended');
  const ids = { taskId: task.id, runId: (await admin.tasks.history(task.id)).items[0].id };
  expect(ended).toMatchObject({ ...ids, status: 'FAILURE' });
  expect(worker.logs).toContainEqual(expect.objectContaining({ ...ids, msg: 'calling with [redacted]' }));

  const { key } = await admin.keys.create({ role: 'viewer' });
  const signIn = (key) =>
    fetch(`${api.url}/admin/sign-in`, {
      method: 'POST',
      body: new URLSearchParams({ key }),
      redirect: 'manual',
    });
  const cookie = (await signIn(key)).headers.get('set-cookie').split(';')[0];
  const event = { eventType: 'a', eventKey: 'b' };
  const useEverySecret = async () => {
    const responses = await Promise.all([
      ...[{ cookie }, { authorization: `Bearer ${key}` }, { authorization: `Bearer ${BAD_KEY}` }].map(
        (headers) => fetch(`${api.url}/v1/tasks`, { headers }),
      ),
      signIn(BAD_KEY),
      postSigned(api.url, event),
      postWebhook(api.url, '{}', { 'x-rewake-signature': SECRET }),
    ]);
    return responses.map(({ status }) => status).sort();
  };
  expect(await useEverySecret()).toEqual([200, 200, 200, 401, 401, 429]);
  await redis.kill();
  // Until the API has noticed, it can still refuse a key that is not even well formed.
  await eventually(async () => (await signIn(key)).status === 503);
  expect(await useEverySecret()).toEqual([401, 503, 503, 503, 503, 503]);
  const metrics = await eventually(async () => {
    const text = await (await fetch(`${worker.probesUrl}/metrics`)).text();
    return samplesIn(text).tickwright_redis_up === 0 && text;
  });
  await api.waitForLog(({ msg }) => msg === 'Requests are being refused');
  await worker.waitForLog(({ msg }) => msg === 'Redis is out of reach');
  await Promise.all([api.kill(), worker.kill()]);

  const output =
    [api, worker].map((each) => each.stdout() + each.stderr()).join() + refused.stdout + refused.stderr;
  expect(output).toContain('An address keeps sending unknown keys');
  const secrets = [TOKEN, BAD_KEY, BAD_PASSWORD, PARAM, ADMIN_KEY, SECRET, new URL(redis.url).password];
  const derived = [key.slice(-48), cookie.slice(-64), sign(JSON.stringify(event))];
  expect([...secrets, ...derived].filter((secret) => (output + metrics).includes(secret))).toEqual([]);
});

test('a credential is blanked out of a stray rejection and an uncaught exception, even after its run', async () => {
  const world = createWorld();
  const worker = await spawnWorker({
    ...world.process,
    env: { ...world.process.env, MAIL_TOKEN: `"a/b ${TOKEN}` },
    config: new URL('leaky.config.js', import.meta.url),
  });
  const failLate = async (how, isLogged) => {
    const task = await world.register([{ tool: 'stray', params: { how } }], { schedule: { at: 'now' } });
    await world.settled(task);
    process.kill(worker.pid, 'SIGUSR2');
    return worker.waitForLog(isLogged);
  };
  const err = { message: 'refused: [redacted]: GET /?key=[redacted]', headers: { token: '[redacted]' } };
  expect(await failLate('reject', ({ msg }) => msg === 'unhandled rejection')).toMatchObject({ err });
  expect(await failLate('text', ({ err }) => typeof err === 'string')).toMatchObject({ err: '[redacted]' });
  expect(await failLate('throw', ({ msg }) => msg === 'uncaught exception')).toMatchObject({ err });
  expect(worker.stdout() + worker.stderr()).not.toContain(TOKEN);
});
