import { expect, it } from 'vitest';
import { resolveSettings, settingsFromEnv } from './settings.ts';

it('fills in defaults, with durations in milliseconds', () => {
  expect(resolveSettings({ lease: '2s' })).toMatchObject({ lease: 2000, lateAfter: 60_000, taskQuota: 10 });
});

it.each([
  [{}, 86_400_000],
  [{ historyAge: '1h' }, 3_600_000],
  [{ historyAge: '1h', succeededRunAge: '2h' }, 7_200_000],
])('with %j keeps a succeeded run with no task for %i ms', (input, age) => {
  expect(resolveSettings(input).succeededRunAge).toBe(age);
});

it('reads variables, and takes a blank one as unset', () => {
  const env = {
    TICKWRIGHT_TASK_QUOTA: ' 0\r',
    TICKWRIGHT_LATE_AFTER: 'PT2M',
    TICKWRIGHT_LEASE: ' ',
    HOME: '/',
  };
  expect(resolveSettings(settingsFromEnv(env))).toEqual({
    ...resolveSettings(),
    taskQuota: 0,
    lateAfter: 120_000,
  });
});

it.each([
  ['TICKWRIGHT_LEASE', '30', 'ambiguous'],
  ['TICKWRIGHT_LEASE', '10ms', 'at least 300ms'],
  ['TICKWRIGHT_MAX_OUTPUT_BYTES', '1MB', '"1MB" is not a whole number'],
  ['TICKWRIGHT_PARTITIONS', '257', '256'],
  ['TICKWRIGHT_PREFIX', 'a{b}', 'letters, digits'],
])('refuses %s=%s under that name', (field, value, message) => {
  expect(() => settingsFromEnv({ [field]: value })).toThrow(
    expect.objectContaining({ field, message: expect.stringContaining(message) }),
  );
});

it.each([null, false, '', 1.5, -1])('does not read %j as a quota', (taskQuota) => {
  expect(() => resolveSettings({ taskQuota })).toThrow(/^settings\.taskQuota: /);
});

it('offers the nearest name for an unknown setting', () => {
  expect(() => resolveSettings({ taskQouta: 1 })).toThrow('did you mean "taskQuota"');
});

it.each(['true', 'proxy.internal', '10.0.0.0/33', '0.0.0.0/0', '10.0.0.1, ::/0'])(
  'refuses %j as trusted proxies',
  (value) => {
    expect(() => settingsFromEnv({ TICKWRIGHT_TRUSTED_PROXIES: value })).toThrow(
      'TICKWRIGHT_TRUSTED_PROXIES: takes IP addresses',
    );
  },
);

it('spells origins as a browser does', () => {
  const corsOrigins = 'HTTPS://App.Example.com:443/, http://localhost:5173 https://bücher.example';
  expect(resolveSettings({ corsOrigins }).corsOrigins).toEqual([
    'https://app.example.com',
    'http://localhost:5173',
    'https://xn--bcher-kva.example',
  ]);
});

it.each(['app.example.com', 'https://*.example.com', 'https://example.com/app', 'null', 'http://a:b'])(
  'refuses %j as an origin',
  (value) => {
    expect(() => settingsFromEnv({ TICKWRIGHT_CORS_ORIGINS: value })).toThrow(
      `TICKWRIGHT_CORS_ORIGINS: "${value}" is not an origin`,
    );
  },
);
