import { afterEach, expect, it, vi } from 'vitest';
import { Budget, evaluateExpression } from './index.ts';

const scope = { run: { tick: '2030-03-10T02:30:05.120Z' }, task: { timezone: 'America/New_York' } };
const evaluate = (source) => evaluateExpression(source, scope, new Budget());

afterEach(() => vi.unstubAllEnvs());

it.each([
  ['format(timestamp(run.tick), "yyyy-MM-dd HH:mm:ss.SSS")', '2030-03-10 02:30:05.120'],
  ['format(run.tick, "EEEE, d MMMM y, h:mm a", task.timezone)', 'Saturday, 9 March 2030, 9:30 PM'],
  [`format(run.tick, "yyyy-MM-dd'T'HH:mmXXX", "Asia/Kolkata")`, '2030-03-10T08:00+05:30'],
  [`format(run.tick, "XXX O 'o''clock'", "-02:30")`, "-02:30 GMT-2:30 o'clock"],
  [`format("2029-12-31T00:00:00Z", "YYYY-'W'ww QQQ")`, '2030-W01 Q4'],
  ['format(run.tick, "yyyy년 M월 d일")', '2030년 3월 10일'],
  ['format(run.tick, "yyyy-DDD")', '2030-069'],
])('%s is %s on any host', (source, text) => {
  for (const host of ['UTC', 'America/New_York']) {
    vi.stubEnv('TZ', host);
    expect(evaluate(source)).toBe(text);
  }
});

it.each([
  ['"YYYY-MM-dd"', 'write yyyy'],
  ['"yyyy-MM-DD"', 'write dd'],
  ['"%Y-%m-%d"', 'with no %'],
  ['"yyyy-MM-ddTHH"', 'T is not a field'],
  [`"h o'clock"`, 'not closed'],
  ['"yyyy", "Asia/Seol"', 'Asia/Seoul'],
])('refuses %s', (operands, fix) => {
  expect(() => evaluate(`format(run.tick, ${operands})`)).toThrow(fix);
});
