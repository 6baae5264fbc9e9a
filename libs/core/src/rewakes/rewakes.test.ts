import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toMillis } from '../input/time.ts';
import { resolveSettings, settingsFromEnv } from '../settings.ts';
import { describeTrigger, firstDueOf, formatPendingRewakes, rewakeSpecSchema } from './index.ts';

const NOW = Date.parse('2030-01-01T00:01:30.900Z');

const envelope = {
  id: 'review',
  hookId: 'approve-deploys',
  runtime: 'agent:demo',
  trigger: { event: { type: 'deploy.reviewed', key: 'deploy-42' } },
  attempt: 1,
  maxAttempts: 3,
  firstScheduledAt: '2030-01-01T00:00:00.000Z',
  reason: 'needs a review',
};

test.each([
  [{ delay: '5m' }, 'delay PT5M'],
  [{ delay: '0s' }, 'delay PT0S'],
  [{ delay: '2d90500ms' }, 'delay PT48H1M30.5S'],
  [{ event: { type: 'a', key: 'b:c' } }, 'event a:b:c'],
  [{ cron: '0 7 * * *', zone: 'Asia/Seoul' }, "cron '0 7 * * *' (Asia/Seoul)"],
  [{ cron: '0 7 * * *' }, "cron '0 7 * * *' (UTC)"],
])('%j is shown as %s', (trigger, text) => {
  expect(describeTrigger(trigger)).toBe(text);
});

test('a delay reads back as the same duration', () => {
  const property = fc.property(fc.nat(), (millis) => {
    expect(toMillis(describeTrigger({ delay: `${millis}ms` }).slice('delay '.length))).toBe(millis);
  });
  fc.assert(property, { seed: 1 });
});

test('the pending list is the table that the manual shows', () => {
  const page = readFileSync(new URL('../../../../docs/rewakes.md', import.meta.url), 'utf8');
  expect(page).toContain(`text\n${formatPendingRewakes([envelope], NOW)}\n\``);
  expect(formatPendingRewakes([], NOW)).toBe('No pending rewakes.');
});

test('a reason cannot add a row or steer a terminal', () => {
  const text = formatPendingRewakes([{ ...envelope, reason: 'one\r\ntwo\u001b[2J\u2028three' }], NOW);
  expect(text.split('\n')).toEqual([expect.any(String), expect.stringMatching(/ one two \[2J three$/)]);
});

test('a cron may fire at its timeout, but not only after it', () => {
  const dueWith = (timeout) =>
    firstDueOf(rewakeSpecSchema.parse({ trigger: { cron: '* * * * *' }, timeout, reason: '' }), NOW);
  expect(dueWith('29100ms')).toEqual({ at: Date.parse('2030-01-01T00:02:00Z') });
  expect(() => dueWith('29099ms')).toThrow(/give at least 29s100ms/);
});

test('a trigger field that is undefined counts as absent', () => {
  const { trigger } = rewakeSpecSchema.parse({
    trigger: { delay: undefined, cron: '* * * * *' },
    reason: '',
  });
  expect(Object.keys(trigger)).toEqual(['cron']);
});

test('the quota is off, on or a number', () => {
  const quotaFor = (value) =>
    resolveSettings(settingsFromEnv({ TICKWRIGHT_REWAKE_QUOTA: value })).rewakeQuota;
  expect(['', 'off', 'ON', 'true', '1', '0'].map(quotaFor)).toEqual([undefined, undefined, 64, 64, 1, 0]);
  expect(() => quotaFor('many')).toThrow(/TICKWRIGHT_REWAKE_QUOTA: takes on, off or a whole number/);
});
