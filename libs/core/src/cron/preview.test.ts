import { expect, it } from 'vitest';
import { previewCron } from '../tasks/preview.ts';
import { describeCron, formatLocal } from './index.ts';

it.each([
  ['* * * * *', 'Every minute'],
  ['0 7 * * *', 'At 07:00, every day'],
  ['0 * * * *', 'At minute 0 of every hour'],
  ['*/25 * * * *', 'At minutes 0, 25 and 50 of every hour'],
  ['*/15 9-17 * * 1-5', 'Every 15 minutes from 09:00 to 17:45, on Monday to Friday'],
  ['30 6-16,20 * * *', 'At minute 30 of every hour from 06:30 to 16:30 and at 20:30, every day'],
  ['0 */5 * * *', 'At 00:00, 05:00, 10:00, 15:00 and 20:00, every day'],
  ['0 1-17/2 * * *', 'At 01:00, 03:00, 05:00, 07:00, 09:00, 11:00, 13:00, 15:00 and 17:00, every day'],
  ['0 9 * * 1/2', 'At 09:00, on Monday, Wednesday, Friday and Sunday'],
  ['0 9 * * FRI-SUN', 'At 09:00, on Friday to Sunday'],
  ['0 9 * * 0-7', 'At 09:00, every day'],
  ['0 9 * JUN-AUG *', 'At 09:00, every day in June to August'],
  ['0 0 */10 * *', 'At 00:00, on days 1, 11, 21 and 31 of the month'],
  ['0 9 1-7 * MON', 'At 09:00, on days 1 to 7 of the month and also on every Monday'],
  ['0 0 15 2 MON', 'At 00:00, on day 15 of February and also on every Monday in February'],
])('puts %s in words', (cron, words) => {
  expect(describeCron(cron)).toBe(words);
});

it('tells the two passes of a repeated hour apart', () => {
  const after = Date.parse('2027-11-07T05:00:00Z');
  expect(previewCron({ cron: '30 * * * *', timezone: 'america/new_york', after, count: 2 })).toMatchObject({
    timezone: 'America/New_York',
    localFires: ['2027-11-07T01:30:00-04:00', '2027-11-07T01:30:00-05:00'],
  });
});

it.each([
  ['2027-01-04T00:00:00Z', 'Asia/Kathmandu', '2027-01-04T05:45:00+05:45'],
  ['2027-01-04T00:00:00Z', 'America/St_Johns', '2027-01-03T20:30:00-03:30'],
  ['1960-01-01T12:00:00Z', 'Africa/Monrovia', '1960-01-01T11:16:00-00:44'],
])('writes %s in %s as the same instant', (instant, zone, local) => {
  expect(formatLocal(Date.parse(instant), zone)).toBe(local);
  expect(Date.parse(local)).toBe(Date.parse(instant));
});
