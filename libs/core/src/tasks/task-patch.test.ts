import { expect, test } from 'vitest';
import { applyTaskPatch } from './task-patch.ts';

const endAt = '2100-01-01T00:00:00.000Z';
const schedule = { cron: '0 7 * * *', timezone: 'Asia/Seoul', endAt, maxRuns: 10, jitter: '5m' };
const stored = {
  name: 'Digest',
  runtime: 'agent:a',
  schedule,
  routine: [{ tool: 'send', params: { to: null } }],
  retention: { runs: 5, age: '1d' },
  since: Date.parse('2030-01-01T00:00:00Z'),
};

test.each([
  [{ schedule: { cron: '0 8 * * *' } }, { schedule: { ...schedule, cron: '0 8 * * *' } }],
  [{ schedule: { timezone: 'UTC', cron: undefined } }, { schedule: { ...schedule, timezone: 'UTC' } }],
  [{ schedule: { endAt: null } }, { schedule: { ...schedule, endAt: undefined } }],
  [{ schedule: {} }, {}],
  [{ schedule: { at: '1h' } }, { schedule: { at: '1h' } }],
  [{ schedule: { at: '1h', cron: null, timezone: null } }, { schedule: { at: '1h' } }],
  [{ retention: { runs: 7 } }, { retention: { runs: 7, age: '1d' } }],
  [{ retention: { age: null } }, { retention: { runs: 5 } }],
  [{ retention: { age: null, runs: null } }, { retention: undefined }],
  [{ retention: null }, { retention: undefined }],
  [{ routine: [{ tool: 'other' }] }, { routine: [{ tool: 'other' }] }],
])('%j changes only what it names', (patch, changed) => {
  expect(applyTaskPatch(stored, patch).content).toEqual({ ...stored, ...changed });
});

test('a default fills only what the update cleared or brought in', () => {
  const defaults = { timezone: 'Europe/Paris', jitter: '1m', overlap: 'queue', pauseAfterFailures: 2 };
  const applied = (patch, task = stored) => applyTaskPatch(task, patch, defaults).defaults;
  expect(applied({ name: 'Other', schedule: { cron: '0 8 * * *' } })).toEqual({});
  expect(applied({ overlap: null, schedule: { timezone: null } })).toEqual({
    overlap: 'queue',
    timezone: 'Europe/Paris',
  });
  expect(applied({ schedule: { cron: '0 8 * * *' } }, { ...stored, schedule: { at: endAt } })).toEqual({
    timezone: 'Europe/Paris',
    jitter: '1m',
  });
});

test('a jitter that came from the default is fitted again to a new cron', () => {
  const patched = applyTaskPatch(stored, { schedule: { cron: '* * * * *' } }, { jitter: '5m' });
  expect(patched.content.schedule.jitter).toBeUndefined();
  expect(patched.defaults).toEqual({ jitter: '5m' });
});
