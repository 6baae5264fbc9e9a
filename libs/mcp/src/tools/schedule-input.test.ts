import { formatLocal } from '@tickwright/core';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { withOffset } from './schedule-input.ts';

it.each([
  ['2030-01-31T07:00', 'Asia/Seoul', '2030-01-31T07:00:00+09:00'],
  [' 2030-01-01 00:00:30 ', 'Pacific/Kiritimati', '2030-01-01T00:00:30+14:00'],
  ['2032-02-29t23:59', 'Etc/GMT+12', '2032-02-29T23:59:00-12:00'],
  ['2030-03-10T02:30', 'America/New_York', '2030-03-10T02:30:00-05:00'],
  ['2030-11-03T01:30', 'America/New_York', '2030-11-03T01:30:00-04:00'],
  ['2030-01-31T07:00+01:00', 'Asia/Seoul', '2030-01-31T07:00:00+01:00'],
  ['90m', undefined, '90m'],
])('reads %j in %s as %s', (text, zone, instant) => {
  expect(withOffset(text, zone, 'at')).toBe(instant);
});

it.each(['2031-02-29T07:00', '2030-13-01T07:00', '2030-01-01T24:00'])('refuses %s', (text) => {
  expect(() => withOffset(text, 'UTC', 'at')).toThrow(/^at: .* is not a date and time that exists/);
});

it('keeps every local time that exists, and takes its first pass', () => {
  const seconds = fc.integer({ min: Date.UTC(2020, 0) / 1000, max: Date.UTC(2060, 0) / 1000 });
  const zones = fc.constantFrom('UTC', 'Europe/London', 'Australia/Lord_Howe', 'America/Santiago');
  const property = fc.property(seconds, zones, (second, zone) => {
    const local = formatLocal(second * 1000, zone).slice(0, 19);
    const read = withOffset(local, zone, 'at');
    expect(read.slice(0, 19)).toBe(local);
    expect(Date.parse(read)).toBeLessThanOrEqual(second * 1000);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
