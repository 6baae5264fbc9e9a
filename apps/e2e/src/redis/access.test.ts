import { readFileSync, writeFileSync } from 'node:fs';
import { createEngine } from '@tickwright/engine';
import { findFreePort } from '@tickwright/local-redis';
import { expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.ts';
import { greeting, startPlatform } from '../support/api.ts';
import {
  NOOP,
  cleanUpLater,
  configWith,
  connectRedis,
  createWorld,
  eventually,
  gate,
  noop,
  outline,
  startRedis,
} from '../support/index.ts';
import { addDocumentedUser, denialsOf } from './servers.ts';

test('TLS trusts the given authority and name alone, and shows a client certificate', async () => {
  const { ca, cert, key } = await makeCertificates();
  const port = await findFreePort();
  const { password } = await startRedis({
    args: ['--tls-port', `${port}`, '--tls-ca-cert-file', ca, '--tls-cert-file', cert, '--tls-key-file', key],
  });
  const savedOnWindows = `${ca}.txt`;
  writeFileSync(savedOnWindows, `\uFEFF${readFileSync(ca, 'utf8').replaceAll('\n', '\r\n')}`);
  const urlWith = (query) => `rediss://:${password}@127.0.0.1:${port}?cert=${cert}&key=${key}&${query}`;
  const world = createWorld({ url: urlWith(`ca=${savedOnWindows}&servername=redis.test`) });
  await world.startWorker(configWith({ noop }));
  const task = await world.register(NOOP);
  await world.fire(task);
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);

  await Promise.all(
    [`ca=${cert}&servername=redis.test`, `ca=${ca}&servername=other.test`].map((query) => {
      const engine = createEngine({ redis: urlWith(query), logger: world.logger });
      cleanUpLater(() => engine.close());
      return eventually(() => expect(engine.start()).rejects.toThrow('a TLS certificate was refused'));
    }),
  );
});

test('the documented ACL user is denied nothing that Tickwright does, and a wrong password is named', async () => {
  const server = await startRedis();
  const admin = connectRedis(server.url);
  await addDocumentedUser(admin);
  const url = `redis://tickwright:password@127.0.0.1:${server.port}/2`;
  const api = await startPlatform({ redis: url, settings: { prefix: 'tw' } });
  const world = createWorld({ url, prefix: 'tw' });
  const hold = gate();
  await world.startWorker({ runtimes: [{ id: 'agent:test', tools: { hold: hold.tool } }] });
  const heard = [];
  await world.engine.activity.follow(({ type }) => heard.push(type));

  const [greet, held] = [
    await api.admin.tasks.register(greeting({ schedule: { at: 'now' } })),
    await world.register([{ tool: 'hold' }]),
  ];
  await world.fire(held);
  const { context } = await hold.entered();
  await world.engine.runs.cancel(context.runId);
  await eventually(() => context.signal.aborted && heard.includes('task.started'));
  expect(outline(await world.settled(greet))).toEqual(['SUCCESS']);
  await world.engine.tasks.cancel(held.id);
  await world.engine.events.send({ eventType: 'build', eventKey: 'main' });
  await api.admin.keys.create({ role: 'viewer' });
  expect((await api.request('GET', '/admin/queues/api/queues')).status).toBe(200);
  expect(await denialsOf(admin)).toEqual([]);

  await expect(world.redis.get('other:key')).rejects.toThrow('NOPERM');
  await expect(world.redis.flushall()).rejects.toThrow('NOPERM');
  const intruder = createWorld({ url: url.replace(':password', ':wrong') });
  await expect(intruder.startWorker(configWith({ noop }))).rejects.toThrow(
    'refused the user name or password',
  );
  expect(JSON.stringify(intruder.logs)).not.toContain('out of reach');
});
