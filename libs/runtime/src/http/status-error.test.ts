import { expect, test } from 'vitest';
import { classifyFailure } from '../tool-errors.ts';
import { statusError } from './status-error.ts';

const now = Date.parse('2030-01-06T08:00:00Z');

test.each([
  [429, '90', 90_000],
  [403, '1', 1000],
  [503, 'Sun, 06 Jan 2030 08:02:00 GMT', 120_000],
  [503, 'Sunday, 06-Jan-30 08:02:00 GMT', 120_000],
  [503, 'Sun Jan  6 08:02:00 2030', 120_000],
  [503, 'Sun, 06 Jan 2030 07:00:00 GMT', 0],
  [429, '9'.repeat(400), 86_400_000],
  [429, '-5', undefined],
  [429, 'soon', undefined],
])('status %i with a Retry-After is retried after the right delay (%#)', (status, retryAfter, delay) => {
  expect(classifyFailure(statusError('', { status, retryAfter, isSafe: false, now }))).toEqual({
    kind: 'retry',
    delay,
  });
});
