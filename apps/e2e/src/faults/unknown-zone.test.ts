import { HOUR } from '@tickwright/core';
import { expect, test } from 'vitest';
import { createWorld, outline, spawnWorker } from '../support/index.ts';

test("a zone that a worker's Node.js lacks holds up only its own timetable, until a peer comes", async () => {
  const world = createWorld({ partitions: 1 });
  const config = new URL('../commands/tools.config.js', import.meta.url);
  const env = {
    ...world.process.env,
    NODE_OPTIONS: `--import=${new URL('lack-zone.js', import.meta.url).href}`,
  };
  const old = await spawnWorker({ ...world.process, env, config });
  const inSeoul = new Date(world.tick + 9 * HOUR);
  const register = (schedule) => world.register([{ sleep: '1ms' }], { runtime: 'agent:commands', schedule });
  const unknown = await register({
    cron: `${inSeoul.getUTCMinutes()} ${inSeoul.getUTCHours()} * * *`,
    timezone: 'Asia/Seoul',
  });
  const known = await register({ cron: world.cron });
  await world.fire([unknown, known]);
  const oneOff = await register({ at: '100ms' });

  for (const task of [known, oneOff]) expect(outline(await world.settled(task))).toEqual(['SUCCESS']);
  const report = await old.waitForLog(({ msg }) => msg?.includes('cannot read a timetable'));
  expect(JSON.stringify(report)).toContain('Asia/Seoul');
  expect(await world.history(unknown)).toEqual([]);

  await old.stop();
  await world.startWorker((await import(config.href)).default);
  expect(outline(await world.settled(unknown))).toEqual(['SUCCESS']);
});
