import { expect, test } from 'vitest';
import { createWorld, eventually, serveLocally, spawnWorker } from '../support/index.ts';

const EXAMPLE = new URL('../../../../examples/noisy-owner/', import.meta.url);
const { NOISY_TASKS, print, printer, registerTasks } = await import(new URL('storm.js', EXAMPLE).href);

test('one task is not held up by 10,000 of another owner, and three workers never make six calls at once', async () => {
  const world = createWorld({ lease: '30s' });
  const origin = await serveLocally(async (_, response, owner) => response.end(await print(owner)));
  const env = { ...world.process.env, PRINTER_URL: origin };
  const config = new URL('tickwright.config.ts', EXAMPLE);
  await Promise.all([1, 2, 3].map(() => spawnWorker({ ...world.process, env, config })));
  const tasks = await registerTasks(world.engine, world.cron);
  await world.fire(tasks);

  const [quiet] = await world.settled(tasks.at(-1));
  expect(quiet!.status).toBe('SUCCESS');
  expect(printer.owners.indexOf('user:quiet')).toBeLessThan(NOISY_TASKS / 20);

  // The whole line would take minutes to print, so it is enough that all have joined it and that it still moves.
  const [line] = await eventually(async () => {
    const lines = await world.redis.keys(world.keyOf(quiet!.id, 'line:*:user:noisy'));
    return lines.length > 0 && lines;
  });
  await eventually(async () => (await world.redis.zcard(line!)) + printer.owners.length > NOISY_TASKS - 5, {
    timeout: 45_000,
  });
  const calls = printer.owners.length;
  await eventually(() => printer.owners.length > calls + 50);
  expect(printer.mostAtOnce).toBe(5);
}, 120_000);
