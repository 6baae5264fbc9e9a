import { expect, test } from 'vitest';
import { NOOP, createIdleWorld, createWorld, eventually, noop, startRedis } from '../support/index.ts';

const dataFinding = async ({ engine }) =>
  (await engine.doctor.check()).items.find(({ check }) => check === 'data');

test('doctor fails after Redis was emptied under a live fleet, also through a process that started since', async () => {
  const { url } = await startRedis();
  const world = await createIdleWorld({ noop }, { url, lease: '600ms' });
  await world.start();
  await world.register(NOOP);
  expect((await dataFinding(world)).status).toBe('ok');

  const emptiedAt = Date.now();
  await world.redis.flushall();
  expect((await dataFinding(world)).status).toBe('fail');
  const later = createWorld({ url, prefix: world.settings.prefix });
  await eventually(async () => expect((await dataFinding(later)).status).toBe('fail'));
  const finding = await dataFinding(later);
  const remadeAt = Date.parse(/made anew at (\S+);/.exec(finding.message)[1]);
  expect(remadeAt).toBeGreaterThanOrEqual(emptiedAt);
  expect(remadeAt).toBeLessThanOrEqual(Date.now());
  expect(await dataFinding(world)).toEqual(finding);
});
