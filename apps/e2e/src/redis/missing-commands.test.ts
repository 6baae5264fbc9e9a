import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, test } from 'vitest';
import {
  NOOP,
  cleanUpLater,
  configWith,
  connectRedis,
  createWorld,
  noop,
  outline,
  startRedis,
} from '../support/index.ts';

async function expectToWork(url) {
  const world = createWorld({ url, waitForReplicas: 0 });
  await world.startWorker(configWith({ noop }));
  const task = await world.register(NOOP, { schedule: { at: 'now' } });
  expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
}

async function expectToBeRefused(settings, message) {
  const world = createWorld(settings);
  await expect(world.engine.start()).rejects.toThrow(message);
  await expect(world.startWorker(configWith({ noop }))).rejects.toThrow(message);
}

/** The URL of a user with these rules, on a server of its own. */
async function userWith(...rules) {
  const { url, port } = await startRedis();
  await connectRedis(url).call('ACL', 'SETUSER', 'hosted', 'on', '>secret', '~*', '&*', '+@all', ...rules);
  return `redis://hosted:secret@127.0.0.1:${port}`;
}

test('a Redis without WAIT is named, with a setting that works', async () => {
  const { url } = await startRedis({ args: ['--rename-command', 'WAIT', ''] });
  const message = /refuses WAIT.*TICKWRIGHT_WAIT_FOR_REPLICAS to 0/;
  await expectToBeRefused({ url, waitForReplicas: 1 }, message);
  await expectToBeRefused({ url: await userWith('-wait'), waitForReplicas: 1 }, message);
  await expectToWork(url);
});

test('a Redis that refuses INFO is named', async () => {
  await expectToBeRefused({ url: await userWith('-info') }, /refuses INFO, .*allow the command/);
});

test('a Redis that refuses INFO to scripts is named, with a setting that works', async () => {
  // Redis cannot deny a command to scripts alone, so this proxy renames it in their source.
  const { port, password } = await startRedis();
  const proxy = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    client.on('data', (data) =>
      server.write(data.toString('latin1').replaceAll("'INFO'", "'NOPE'"), 'latin1'),
    );
    server.pipe(client);
    for (const socket of [client, server])
      socket.on('error', () => {}).on('close', () => [client, server].forEach((each) => each.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  cleanUpLater(() => void proxy.close());
  const url = `redis://:${password}@127.0.0.1:${proxy.address().port}`;
  await expectToBeRefused({ url }, /refuses INFO inside scripts.*TICKWRIGHT_WAIT_FOR_REPLICAS/);
  await expectToWork(url);
});
