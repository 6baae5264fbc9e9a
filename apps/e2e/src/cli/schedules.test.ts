import { expect, test } from 'vitest';
import { runCli } from '../support/index.ts';

test.each([
  [['0 9 * * *', '30 17 * * *', '--except', '2030-01-01'], '2030-01-02T09:00:00.000Z'],
  [['--every', '90m', '--start-at', '2029-12-31T23:00:00Z'], '2030-01-01T00:30:00.000Z'],
  [['--rrule', 'FREQ=MONTHLY;BYDAY=1MO;BYHOUR=9', '--timezone', 'Asia/Seoul'], '2030-01-07T00:00:00.000Z'],
])('cron previews %j', async (args, fire) => {
  const { stdout } = await runCli([
    'cron',
    ...args,
    '--after',
    '2030-01-01T00:00:00Z',
    '--count',
    '1',
    '--json',
  ]);
  expect(JSON.parse(stdout).fires).toEqual([fire]);
});

test('cron says so when no tick is left', async () => {
  const { stdout } = await runCli([
    'cron',
    '--rrule',
    'FREQ=DAILY;COUNT=1',
    '--start-at',
    '2020-01-01T09:00:00Z',
  ]);
  expect(stdout).toContain('It has no tick to come');
});
