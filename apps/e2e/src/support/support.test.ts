import { expect, test } from 'vitest';
import { connectRedis, eventually, startProxy, startRedis, uniquePrefix } from './index.ts';

test('a private Redis restarts at its address, with or without its data', async () => {
  const server = await startRedis({ args: ['--maxmemory', '64mb'] });
  const redis = connectRedis(server.url);
  expect(await redis.info()).toMatch(/configured_hz:100\b[^]*maxmemory:67108864[^]*noeviction/);
  await redis.set('kept', 'yes');
  await server.restart();
  expect(await redis.get('kept')).toBe('yes');
  await server.restart({ keepData: false });
  expect(await redis.get('kept')).toBeNull();
});

test('a command whose reply the proxy drops runs twice', async () => {
  const proxy = await startProxy();
  const key = uniquePrefix();
  const dropped = proxy.dropNextReply(([name]) => name === 'incr');
  expect(await connectRedis(proxy.url).incr(key)).toBe(2);
  expect(await dropped).toEqual(['incr', key]);
});

test('the proxy refuses connections until it accepts them again', async () => {
  const proxy = await startProxy((await startRedis()).url);
  const redis = connectRedis(proxy.url);
  await redis.ping();
  let closes = 0;
  redis.on('close', () => closes++);
  proxy.refuse();
  await eventually(() => closes >= 2);
  proxy.accept();
  expect(await redis.ping()).toBe('PONG');
});
