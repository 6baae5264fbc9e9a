import { expect, it } from 'vitest';
import { nearest, suggest } from './nearest.ts';

const STEP = 'id if tool tool_params max_retries retryDelay timeout_ms stop parallel sleep'.split(' ');
const SCHEDULE = 'type cron_expression at timezone startAt endAt maxRuns jitter'.split(' ');

it.each([
  ['TOOL', STEP, 'tool'],
  ['tolo', STEP, 'tool'],
  ['maxRetry', STEP, 'max_retries'],
  ['retry_dealy', STEP, 'retryDelay'],
  ['paralell', STEP, 'parallel'],
  ['params', STEP, 'tool_params'],
  ['arguments', STEP, 'tool_params'],
  ['until', SCHEDULE, 'endAt'],
  ['pattern', SCHEDULE, 'cron_expression'],
  ['time_zone', SCHEDULE, 'timezone'],
  ['recurring', ['cron', 'once'], 'cron'],
  ['Item', ['items', 'item'], 'item'],
])('takes %s for a known name', (name, known, meant) => {
  expect(nearest(name, known)).toBe(meant);
});

it.each([
  ['until', STEP],
  ['onFailure', STEP],
  ['on', STEP],
  ['as', SCHEDULE],
  ['minRuns', SCHEDULE],
  ['timeout', SCHEDULE],
  ['interval', ['cron', 'once']],
  ['delete', ['send']],
  ['bet', ['get', 'set']],
  ['', STEP],
  ['x'.repeat(1e6), STEP],
])('lists the choices for the name of row %#, and guesses none', (name, known) => {
  expect(suggest(name, known)).toBe(`known: ${known.join(', ')}`);
});

it('cuts a long list', () => {
  const known = Array.from({ length: 100 }, (_, index) => `tool${index}`);
  expect(suggest('other', known)).toMatch(/^known: tool0, .*, tool29 and 70 more$/);
});
