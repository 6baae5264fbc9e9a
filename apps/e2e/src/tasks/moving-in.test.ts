import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DAY, toInstant } from '@tickwright/core';
import { Queue } from 'bullmq';
import { expect, onTestFinished, test } from 'vitest';
import { RUNTIME, connectRedis, createIdleWorld, startRedis, tempFolder } from '../support/index.ts';
import { blockOf } from '../support/manual.ts';

async function importSnippet(name) {
  const file = join(await tempFolder(), 'snippet.mjs');
  await writeFile(file, blockOf('docs/moving-in.md', 'js', name));
  return (await import(file))[name];
}

test('job schedulers become tasks with the same next fire, and a refused one stays', async () => {
  const { engine, tasks } = await createIdleWorld();
  const queue = new Queue('reports', { connection: connectRedis((await startRedis()).url) });
  onTestFinished(() => queue.close());
  const startDate = Date.now() + DAY;
  const repeats = {
    daily: { pattern: '0 7 * * *', tz: 'Asia/Seoul', limit: 3, startDate },
    poll: { every: 5_400_000, startDate, endDate: startDate + DAY },
    last: { pattern: '0 0 9 L * *', tz: 'UTC' },
  };
  for (const [key, repeat] of Object.entries(repeats))
    await queue.upsertJobScheduler(key, repeat, { name: 'noop', data: { key } });
  const next = Object.fromEntries(
    (await queue.getJobSchedulers()).map((each) => [each.key, toInstant(each.next)]),
  );

  const refused = await (await importSnippet('moveSchedulers'))(queue, engine, RUNTIME);
  expect(refused).toEqual([{ key: 'last', reason: expect.stringContaining('BYMONTHDAY=-1') }]);
  expect((await queue.getJobSchedulers()).map(({ key }) => key)).toEqual(['last']);
  expect(Object.fromEntries((await tasks.list()).items.map((task) => [task.name, task]))).toMatchObject({
    daily: { nextRunAt: next.daily, schedule: { maxRuns: 3 }, routine: [{ params: { key: 'daily' } }] },
    poll: { nextRunAt: next.poll, schedule: { every: '5400000ms', endAt: toInstant(startDate + DAY) } },
  });
});

test('a crontab becomes tasks, once however often it is moved', async () => {
  const { engine, tasks } = await createIdleWorld();
  const crontab =
    '# Nightly\r\nMAILTO=ops\r\n\r\n30 2 * * 1-5\tbackup --all\r\nCRON_TZ=Asia/Seoul\n@daily digest\n@reboot warm\n';
  const options = {
    runtime: RUNTIME,
    timezone: 'Europe/Berlin',
    toolFor: (command) => ({ tool: 'noop', params: { command } }),
  };
  const moveCrontab = await importSnippet('moveCrontab');
  await moveCrontab(crontab, engine, options);
  expect(await moveCrontab(crontab, engine, options)).toMatchObject([{ line: '@reboot warm' }]);
  const moved = (await tasks.list()).items.map(({ schedule, routine }) => [
    routine[0].params.command,
    schedule,
  ]);
  expect(moved.sort()).toEqual([
    ['backup --all', { cron: '30 2 * * 1-5', timezone: 'Europe/Berlin' }],
    ['digest', { cron: '0 0 * * *', timezone: 'Asia/Seoul' }],
  ]);
});
